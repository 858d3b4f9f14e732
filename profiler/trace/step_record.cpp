#include "profiler/trace/step_record.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "engine/support/json_limits.h"
#include "engine/support/read_content.h"
#include "engine/support/scan.h"
#include "profiler/trace/trace_builder.h"

namespace fusescope::trace {
namespace {

using nlohmann::json;

constexpr int kRecordVersion = 1;

template <typename T>
T field(const json& object, const char* name, const T& absent = {}) {
  const auto found = object.find(name);
  return found == object.end() || found->is_null() ? absent : found->get<T>();
}

double amount(double number) { return std::clamp(number, 0.0, 1e15); }

int count_of(const json& object, const char* name, double absent = 0) {
  return static_cast<int>(std::clamp(field(object, name, absent), 0.0, 1e9));
}

std::vector<CompileEvent> compile_events(const json& record, const char* name) {
  std::vector<CompileEvent> events;
  for (const json& each : field<std::vector<json>>(record, name)) {
    events.push_back({.reason = field<std::string>(each, "reason"),
                      .source = {.file = field<std::string>(each, "file"),
                                 .line = count_of(each, "line"),
                                 .code = field<std::string>(each, "code")},
                      .count = count_of(each, "count", 1),
                      .seconds = amount(field<double>(each, "seconds"))});
  }
  return events;
}

std::map<std::string, std::int64_t> whole_numbers(const json& object, const char* name) {
  std::map<std::string, std::int64_t> numbers;
  for (const auto& [key, value] : field<std::map<std::string, json>>(object, name)) {
    if (!value.is_null()) numbers[key] = whole(amount(value.get<double>()));
  }
  return numbers;
}

BackendGraph decode_backend(const json& from) {
  BackendGraph graph{.is_ours = field<std::string>(from, "by") == "fusescope",
                     .why = field<std::string>(from, "why")};
  for (const json& each : field<std::vector<json>>(from, "launches")) {
    graph.launches.push_back({field<std::string>(each, "name"), field<std::string>(each, "by"),
                              field<std::vector<std::string>>(each, "nodes"),
                              field<std::string>(each, "why")});
  }
  for (const json& each : field<std::vector<json>>(from, "decisions")) {
    graph.decisions.push_back({field<std::string>(each, "decision"), field<bool>(each, "followed"),
                               field<std::string>(each, "why")});
  }
  return graph;
}

StepRecord decode_record(const json& from) {
  StepRecord record{.rank = count_of(from, "rank"),
                    .world_size = count_of(from, "world_size", 1),
                    .memory_bytes_per_s = amount(field<double>(from, "memory_bytes_per_s")),
                    .step_us = field<std::vector<double>>(from, "step_us"),
                    .allocated_bytes = whole(amount(field<double>(from, "allocated_bytes"))),
                    .resident = whole_numbers(from, "resident"),
                    .code = field<std::map<std::string, std::string>>(from, "code"),
                    .graph_breaks = compile_events(from, "graph_breaks"),
                    .recompilations = compile_events(from, "recompilations"),
                    .notes = field<std::vector<std::string>>(from, "notes"),
                    .torch = field<std::string>(from, "torch"),
                    .compile_options = field<std::map<std::string, std::string>>(from, "compile_options")};
  std::ranges::transform(record.step_us, record.step_us.begin(), amount);
  for (const json& each : field<std::vector<json>>(from, "graphs")) {
    RecordedGraph& graph = record.graphs.emplace_back();
    graph.folder = field<std::string>(each, "folder");
    graph.module = field<std::string>(each, "module");
    if (!field<json>(each, "dims").is_null()) graph.dims = whole_numbers(each, "dims");
    if (const json backend = field<json>(each, "backend"); !backend.is_null())
      graph.backend = decode_backend(backend);
  }
  return record;
}

}  // namespace

StepRecord read_step_record(const std::string& path) {
  const std::string text = read_content(path);
  check_json_limits(text, path);
  try {
    const json record = json::parse(text);
    const int version = count_of(record, "version");
    if (version == 0) throw UserError(path + ": it is not a step's record: it has no \"version\"");
    if (version > kRecordVersion) throw UserError(path + ": a later Fusescope wrote it; upgrade to read it");
    return decode_record(record);
  } catch (const json::exception& error) {
    throw UserError(fmt::format("{}: the step's record is damaged: {}", path,
                                before(after(error.what(), "] "), "; last read")));
  }
}

}  // namespace fusescope::trace
