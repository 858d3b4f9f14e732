#include "app/core/document/schedule_file.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <filesystem>
#include <limits>

#include "engine/support/error.h"
#include "engine/support/json_limits.h"
#include "engine/support/paths.h"
#include "engine/support/read_content.h"
#include "engine/support/scan.h"
#include "engine/support/text.h"
#include "profiler/support/atomic_write.h"

namespace fusescope {
namespace {

// The ordered kind keeps a saved file readable, but looks a name up by trying each.
using Json = nlohmann::ordered_json;
using ParsedJson = nlohmann::json;

constexpr int kVersion = 1;

Json encode(const Ordinal& ordinal) { return {{"index", ordinal.index}, {"count", ordinal.count}}; }

Json encode(const NodeSignature& signature) {
  const SourceLine& source = signature.source;
  return {
      {"op", signature.op},
      {"type", signature.type},
      {"source",
       {{"file", source.file}, {"line", source.line}, {"function", source.function}, {"code", source.code}}},
      {"among_equals", encode(signature.among_equals)},
      {"in_code", encode(signature.in_code)},
      {"neighbours", signature.neighbours}};
}

Json encode(const Schedule& schedule) {
  Json texts = Json::array();
  for (const auto& [key, value] : schedule.decisions) texts.push_back(to_string(Decision{key, value}));
  return texts;
}

// The library would cast any number, whether or not it fits.
int decode_count(const ParsedJson& json) {
  const std::uint64_t count = json.get_ref<const ParsedJson::number_unsigned_t&>();
  return static_cast<int>(std::min<std::uint64_t>(count, std::numeric_limits<int>::max()));
}

Ordinal decode_ordinal(const ParsedJson& json) {
  return {decode_count(json.at("index")), decode_count(json.at("count"))};
}

NodeSignature decode_signature(const ParsedJson& json) {
  const ParsedJson& source = json.at("source");
  return {.op = json.at("op"),
          .type = json.at("type"),
          .source = {shareable_path(source.at("file").get<std::string>()), decode_count(source.at("line")),
                     source.at("function"), without_absolute_paths(source.at("code").get<std::string>())},
          .among_equals = decode_ordinal(json.at("among_equals")),
          .in_code = decode_ordinal(json.at("in_code")),
          .neighbours = json.at("neighbours")};
}

/// The library's message, without the "[json.exception...]" before it.
std::string_view cause_of(const Json::exception& error) { return trim(after(error.what(), "]")); }

ParsedJson parse(const std::string& path, const std::string& content) {
  check_json_limits(content, path);
  try {
    return ParsedJson::parse(content);
  } catch (const Json::parse_error& error) {
    const std::string_view before = std::string_view(content).substr(0, error.byte - 1);
    const bool cut_off = error.byte > content.size();
    throw UserError(path, 1 + static_cast<int>(std::ranges::count(before, '\n')),
                    cut_off ? "the schedule ends early; the file is empty or cut off"
                            : "this is not valid JSON, so it is not a schedule");
  }
}

void check_header(const std::string& path, const ParsedJson& file) {
  if (!file.is_object() || file.value("format", ParsedJson()) != kScheduleFormat) {
    throw UserError(fmt::format(R"({}: this is not a Fusescope schedule: it lacks "format": "{}")", path,
                                kScheduleFormat));
  }
  const ParsedJson& version = file.at("version");
  if (!version.is_number_unsigned() || version == 0) {
    throw UserError(path + ": the schedule is damaged: its version must be a whole number from 1");
  }
  if (version > kVersion) {
    throw UserError(
        fmt::format("{}: the schedule is from a newer Fusescope: it has version {}, and this program "
                    "reads versions up to {}",
                    path, version.dump(), kVersion));
  }
}

Schedule decode_decisions(const std::string& path, const ParsedJson& decisions) {
  Schedule schedule;
  try {
    for (const std::string& text : decisions.get<std::vector<std::string>>()) {
      schedule = with_decision(std::move(schedule), parse_decision(text));
    }
  } catch (const UserError& error) {
    throw UserError(fmt::format("{}: {}", path, error.what()));
  }
  return schedule;
}

}  // namespace

std::string schedule_text(const Graph& graph, const AnchoredSchedule& decisions) {
  Json file{{"format", kScheduleFormat},
            {"version", kVersion},
            {"saved_by", FUSESCOPE_VERSION},
            {"graph", shareable_path(graph.file)},
            {"decisions", encode(decisions.schedule)}};
  if (!decisions.refused.decisions.empty()) file["refused"] = encode(decisions.refused);
  file["nodes"] = Json::object();
  for (const auto& [name, signature] : decisions.signatures) file["nodes"][name] = encode(signature);
  return file.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

void save_schedule(const std::string& path, const Graph& graph, const Schedule& schedule,
                   const AnchoredSchedule& dropped) {
  write_file_atomically(path, schedule_text(graph, anchor_schedule(graph, schedule, dropped)));
}

RemappedSchedule load_schedule(const std::string& path, const Graph& graph) {
  try {
    const ParsedJson file = parse(path, read_content(path));
    check_header(path, file);
    AnchoredSchedule saved{decode_decisions(path, file.at("decisions")),
                           decode_decisions(path, file.value("refused", ParsedJson::array()))};
    const ParsedJson nodes = file.value("nodes", ParsedJson::object());
    for (const auto& [name, node] : nodes.items()) saved.signatures[name] = decode_signature(node);
    RemappedSchedule remapped = remap_schedule(graph, saved);
    for (std::string& change : remapped.changes) change.insert(0, path + ": ");
    // One that was typed has no signatures, and 0.1 did not name itself.
    remapped.is_from_other_version =
        file.contains("nodes") && file.value("saved_by", "") != FUSESCOPE_VERSION;
    return remapped;
  } catch (const Json::exception& error) {
    throw UserError(fmt::format("{}: the schedule is damaged: {}", path, cause_of(error)));
  }
}

std::string schedule_path_for(const std::string& graph_file) {
  std::string_view stem = graph_file;
  for (const std::string_view ending : {".txt", ".py", ".fx"}) {
    if (stem.ends_with(ending)) stem.remove_suffix(ending.size());
  }
  std::string path = fmt::format("{}.schedule.json", stem);
  std::error_code reported_by_the_write;
  for (int number = 2; std::filesystem::exists(path, reported_by_the_write); ++number)
    path = fmt::format("{}.{}.schedule.json", stem, number);
  return path;
}

}  // namespace fusescope
