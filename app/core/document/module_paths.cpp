#include "app/core/document/module_paths.h"

#include <filesystem>
#include <nlohmann/json.hpp>

#include "engine/support/json_limits.h"
#include "engine/support/read_content.h"

namespace fusescope {

void read_module_paths(Graph& graph, inductor::Record& record) {
  const std::string path = record.folder + "/modules.json";
  if (std::error_code missing; !std::filesystem::is_regular_file(path, missing)) return;
  try {
    const std::string text = read_content(path);
    check_json_limits(text, path);
    const auto modules = nlohmann::json::parse(text).get<std::map<std::string, std::string>>();
    for (Call& call : graph.calls) {
      const auto module = modules.find(call.name);
      if (module != modules.end()) call.module = module->second.substr(0, limits::kLongestQuote);
    }
  } catch (const UserError& error) {
    record.notes.push_back(fmt::format("Left out: {}.", error.what()));
  } catch (const nlohmann::json::exception&) {
    record.notes.emplace_back("modules.json is left out: it is not the JSON that `capture` writes.");
  }
}

}  // namespace fusescope
