#include "app/core/document/call_origins.h"

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "engine/support/json_limits.h"
#include "engine/support/read_content.h"

namespace fusescope {
namespace {

/// The file is an object with an entry for some of the calls.
template <typename Apply>
void read_entries(const char* name, Graph& graph, inductor::Record& record, const Apply& apply) {
  const std::string path = record.folder + "/" + name;
  if (std::error_code missing; !std::filesystem::is_regular_file(path, missing)) return;
  try {
    const std::string text = read_content(path);
    check_json_limits(text, path);
    const auto entries = nlohmann::json::parse(text).get<nlohmann::json::object_t>();
    for (Call& call : graph.calls) {
      if (const auto entry = entries.find(call.name); entry != entries.end()) apply(call, entry->second);
    }
  } catch (const UserError& error) {
    record.notes.push_back(fmt::format("Left out: {}.", error.what()));
  } catch (const nlohmann::json::exception&) {
    record.notes.push_back(fmt::format("{} is left out: it is not the JSON that `capture` writes.", name));
  }
}

std::string quote_in(const nlohmann::json& text) {
  return text.get<std::string>().substr(0, limits::kLongestQuote);
}

}  // namespace

void read_call_origins(Graph& graph, inductor::Record& record) {
  read_entries("modules.json", graph, record,
               [](Call& call, const nlohmann::json& path) { call.module = quote_in(path); });
  read_entries("lines.json", graph, record, [](Call& call, const nlohmann::json& line) {
    call.source = {quote_in(line.at("file")),
                   static_cast<int>(std::clamp(line.at("line").get<double>(), 0.0, 1e9)),
                   quote_in(line.at("function")), quote_in(line.at("code"))};
  });
}

}  // namespace fusescope
