#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "app/cli/commands.h"
#include "app/cli/inductor_report.h"
#include "app/cli/json.h"
#include "app/cli/report.h"
#include "app/cli/terminal.h"
#include "app/core/run/caveats.h"
#include "app/core/run/count_text.h"
#include "engine/compile.h"
#include "engine/explain/residency.h"
#include "engine/support/text.h"

namespace fusescope::cli {
namespace {

constexpr std::size_t kNamesShown = 12;
constexpr std::size_t kSourceLinesShown = 6;
constexpr std::size_t kLargestShown = 4;

/// The file's op calls that the launch has a part of, in order and without repeats. `with_items` adds the
/// file's names for the items of their tuple results.
std::vector<std::string> call_names(const Graph& graph, const Launch& launch, bool with_items) {
  std::vector<std::string> names;
  std::set<std::string> seen;
  for (const NodeId id : launch.nodes) {
    const std::string& call = graph[id].call ? graph.calls[*graph[id].call].name : graph[id].name;
    for (const std::string& name : {call, with_items ? stem_of(graph[id].name) : call})
      if (seen.insert(name).second) names.push_back(name);
  }
  return names;
}

/// The lines of the user's model that the launch computes, in order and without repeats.
std::vector<SourceLine> source_lines(const Graph& graph, const Launch& launch) {
  std::vector<SourceLine> lines;
  std::set<std::pair<std::string, int>> seen;
  for (const NodeId id : launch.nodes) {
    if (!graph[id].call) continue;
    const SourceLine& source = graph.calls[*graph[id].call].source;
    if (!source.file.empty() && seen.emplace(source.file, source.line).second) lines.push_back(source);
  }
  return lines;
}

std::string_view role_name(BufferRole role) {
  constexpr std::array kNames{"input", "output", "intermediate", "inspected", "scratch"};
  static_assert(kNames.size() == static_cast<std::size_t>(BufferRole::Scratch) + 1);
  return kNames[static_cast<std::size_t>(role)];
}

void add_source_lines(Table& table, const std::vector<SourceLine>& lines) {
  for (std::size_t i = 0; i < std::min(lines.size(), kSourceLinesShown); ++i) {
    const std::string& file = lines[i].file;
    table.add_detail(
        fmt::format("  {}:{}  {}", file.substr(file.rfind('/') + 1), lines[i].line, lines[i].code));
  }
  if (lines.size() > kSourceLinesShown) {
    table.add_detail("  and " + counted(lines.size() - kSourceLinesShown, "more line"));
  }
}

void print_launches(const Graph& graph, const Program& program) {
  Table table({{"#", kRight},
               {"launch"},
               {"kind"},
               {"traffic", kRight},
               {"flops", kRight},
               {"workspace", kRight},
               {"estimate", kRight},
               {"shape"}});
  int index = 0;
  for (const Launch& launch : program.launches) {
    table.add_row(
        {std::to_string(index++), launch.name, std::string(launch.facts.kind),
         format_bytes(launch.facts.bytes),
         launch.facts.calls.empty() || launch.facts.flops == 0 ? "" : format_count(launch.facts.flops),
         launch.facts.workspace_bytes > 0 ? format_bytes(launch.facts.workspace_bytes) : "",
         (launch.facts.runs ? "" : "over ") + format_time(launch.facts.estimate_us), launch.facts.summary});
    if (!launch.nodes.empty())
      table.add_detail("  nodes: " + abridged(call_names(graph, launch, false), kNamesShown));
    add_source_lines(table, source_lines(graph, launch));
  }
  table.print();
}

/// A row for each kind, as a model has the same in every layer.
void print_rewrites(const Graph& graph, const Program& program) {
  if (program.rewrites.empty()) return;
  std::map<std::string_view, std::vector<const ListedRewrite*>> by_name;
  for (const ListedRewrite& rewrite : program.rewrites) by_name[rewrite.name].push_back(&rewrite);
  Table table({{"rewrite"}, {"times", kRight}, {"at"}});
  for (const auto& [name, rewrites] : by_name) {
    std::vector<std::string> places;
    for (const ListedRewrite* rewrite : rewrites) {
      const std::string& place = graph[rewrite->nodes[0]].name;
      if (std::ranges::count(places, place) == 0) places.push_back(place);
    }
    table.add_row(
        {std::string(name), std::to_string(rewrites.size()), abridged(std::move(places), kLargestShown)});
    table.add_detail("  " + rewrites[0]->why);
  }
  table.print();
  print();
}

std::string place_of(const Program& program, const Buffer& buffer) {
  if (buffer.role == BufferRole::Input) return buffer.donated ? "donated" : "";
  const std::string storage = buffer.storage ? program.buffers[*buffer.storage].name : "arena";
  std::string place = fmt::format("{} + {}", storage, buffer.offset);
  if (!buffer.inplace_of) return place;
  return fmt::format("{}, in place of {}", place, program.buffers[*buffer.inplace_of].name);
}

void print_buffers(const Program& program) {
  Table table({{"buffer"}, {"role"}, {"type"}, {"size", kRight}, {"launches"}, {"where"}});
  for (const Buffer& buffer : program.buffers) {
    table.add_row({buffer.name, std::string(role_name(buffer.role)), to_string(buffer.type),
                   format_bytes(buffer.bytes), fmt::format("{}-{}", buffer.first, buffer.last),
                   place_of(program, buffer)});
  }
  table.print();
}

void print_fullest_launch(const Program& program) {
  const Residency residency = residency_of(program);
  const auto fullest = std::ranges::max_element(residency.arena_bytes);
  const int launch = static_cast<int>(fullest - residency.arena_bytes.begin());
  std::vector<std::string> held;
  for (const LiveBuffer& alive : alive_during(program, residency, launch)) {
    const Buffer& buffer = program.buffers[alive.buffer];
    if (!buffer.storage) held.push_back(fmt::format("{} ({})", buffer.name, format_bytes(buffer.bytes)));
  }
  if (!held.empty())
    print(fmt::format("The arena is fullest in launch {}, with {}", launch, abridged(held, kLargestShown)));
}

void print_heaviest_launches(const Program& program) {
  std::vector<const Launch*> launches;
  launches.reserve(program.launches.size());
  for (const Launch& launch : program.launches) launches.push_back(&launch);
  std::ranges::stable_sort(launches, std::greater<>(), [](const Launch* each) { return each->facts.bytes; });
  std::vector<std::string> names;
  for (const Launch* launch : std::span(launches).first(kLargestShown))
    names.push_back(fmt::format("{} ({})", launch->name, format_bytes(launch->facts.bytes)));
  print("The most traffic: " + join(names, ", "));
}

Json name_of_buffer(const Program& program, std::optional<BufferId> id) {
  return id ? Json(program.buffers[*id].name) : Json();
}

Json encode_launch(const Graph& graph, const Program& program, const Launch& launch) {
  const auto buffer = [&](BufferId id) { return name_of_buffer(program, id); };
  const auto line = [](const SourceLine& source) {
    return Json{{"file", source.file}, {"line", source.line}, {"code", source.code}};
  };
  return {{"name", launch.name},
          {"kind", launch.facts.kind},
          {"impl", nullable(launch.facts.impl)},
          {"summary", launch.facts.summary},
          {"nodes", call_names(graph, launch, true)},
          {"arguments", list(launch.arguments, buffer)},
          {"reads", list(launch.reads, buffer)},
          {"writes", list(launch.writes, buffer)},
          {"bytes", launch.facts.bytes},
          {"flops", launch.facts.runs ? Json(launch.facts.flops) : Json()},
          {"workspace_bytes", launch.facts.workspace_bytes},
          {"estimate_us", launch.facts.estimate_us},
          {"source_lines", list(source_lines(graph, launch), line)}};
}

Json encode_buffer(const Program& program, const Buffer& buffer) {
  return {{"name", buffer.name},
          {"role", role_name(buffer.role)},
          {"dtype", name_of(buffer.type.dtype)},
          {"shape", buffer.type.shape},
          {"bytes", buffer.bytes},
          {"first", buffer.first},
          {"last", buffer.last},
          {"inplace_of", name_of_buffer(program, buffer.inplace_of)},
          {"donated", buffer.donated},
          {"storage", name_of_buffer(program, buffer.storage)},
          {"offset", buffer.offset}};
}

Json encode_rewrites(const Graph& graph, const std::vector<ListedRewrite>& rewrites) {
  return list(rewrites, [&](const ListedRewrite& rewrite) {
    return Json{{"name", rewrite.name},
                {"nodes", list(rewrite.nodes, [&](NodeId node) { return Json(graph[node].name); })},
                {"why", rewrite.why}};
  });
}

void print_plan_json(const Session& session) {
  const Graph& graph = session.graph();
  const Program& program = session.program();
  const auto launch = [&](const Launch& each) { return encode_launch(graph, program, each); };
  const auto buffer = [&](const Buffer& each) { return encode_buffer(program, each); };
  print_answer(session, {{"nodes", graph.calls.size()},
                         {"peak_bytes", program.peak_bytes},
                         {"total_peak_bytes", program.total_peak_bytes},
                         {"estimate_us", estimate_us(program)},
                         {"launches", list(program.launches, launch)},
                         {"rewrites", encode_rewrites(graph, program.rewrites)},
                         {"suggested_rewrites", encode_rewrites(graph, program.suggested)},
                         {"buffers", list(program.buffers, buffer)},
                         {"inductor", inductor_plan_json(session)},
                         {"saved_for_backward", saved_tensors_json(session)}});
}

}  // namespace

void print_plan(const Session& session) {
  const Program& program = session.program();
  print_heading(session);
  print_launches(session.graph(), program);
  print();
  print_rewrites(session.graph(), program);
  print_buffers(program);
  print();
  print(fmt::format("{}, peak memory {} beyond the inputs, {}{} by the cost model's estimate",
                    counted(program.launches.size(), "launch", "launches"), format_bytes(program.peak_bytes),
                    bound_prefix(program), format_time(estimate_us(program))));
  print("Memory: " + describe_total_peak(program));
  if (program.launches.size() > kLargestShown) {  // fewer can be read off the tables
    print_fullest_launch(program);
    print_heaviest_launches(program);
  }
  print_notes(session);
  print_inductor_plan(session);
}

ExitStatus plan_command(const Arguments& arguments) {
  const Session session(arguments, "plan", Session::Device::IfNamed);
  if (arguments.json) {
    print_plan_json(session);
  } else {
    print_plan(session);
  }
  return ExitStatus::Fine;
}

}  // namespace fusescope::cli
