#include "app/core/report/our_plan.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "app/core/run/caveats.h"
#include "app/core/step/origin.h"
#include "engine/explain/residency.h"
#include "engine/explain/work.h"
#include "engine/inductor/compare.h"
#include "engine/inductor/folder.h"
#include "engine/program/roofs.h"
#include "engine/support/text.h"

namespace fusescope::step {
namespace {

Work work_of_launch(const Report& report, int graph, const Outcome& outcome, int index) {
  const Launch& launch = outcome.program->launches[index];
  const LaunchFacts& facts = launch.facts;
  const bool is_call = !facts.library.empty() || !facts.calls.empty() || facts.uses_tensor_cores;
  Work work{.kind = facts.communicates ? WorkKind::Collective
                    : is_call          ? WorkKind::Library
                                       : WorkKind::Generated,
            .name = launch.name,
            .what = describe_nodes(*report.graphs[graph].document->graph, launch.nodes, is_call),
            .origin = origin_of(report, graph, launch.nodes),
            .launch = index,
            .count = 1,
            .time_us = report.figures == Figures::Ours ? outcome.launch_time_us(index) : facts.estimate_us};
  const double least =
      roofs_of(report.target, 0)
          .least_us(facts.flops, static_cast<double>(facts.bytes), pipe_of(*outcome.program, launch));
  if (!facts.communicates) work.limit_us = std::min(least, work.time_us);
  work.kernels = {{launch.name, 1, work.time_us}};
  return work;
}

// Where the arena is fullest. What is left of the peak is gaps and kernels' tables.
Memory memory_of_plan(const Report& report, int graph, const Program& program) {
  Memory memory{.peak_bytes = program.peak_bytes};
  if (program.launches.empty()) return memory;
  const Residency residency = residency_of(program);
  const auto fullest = std::ranges::max_element(residency.arena_bytes);
  const int at = static_cast<int>(fullest - residency.arena_bytes.begin());
  memory.peak_at = program.launches[at].name;
  memory.origin = origin_of(report, graph, program.launches[at].nodes);
  for (const Buffer& buffer : program.buffers) {
    if (buffer.storage || at < buffer.first + (buffer.inplace_of ? 1 : 0) || at > buffer.last) continue;
    memory.alive.push_back({fmt::format("{} {}", buffer.name, to_string(buffer.type)),
                            origin_of(report, graph, {buffer.node}), buffer.bytes, 1});
  }
  if (program.peak_bytes > *fullest)
    memory.alive.push_back({.name = "gaps between buffers", .bytes = program.peak_bytes - *fullest});
  std::ranges::stable_sort(memory.alive, std::greater(), &Holder::bytes);
  return memory;
}

// A call may take us more launches than the one with its product, as to unfold its operand. It cannot be
// timed by itself if a launch that stands for other work prepares it.
std::optional<std::vector<int>> with_own_launches(std::vector<int> launches, const Work& work,
                                                  const Graph& graph, const Program& program,
                                                  const std::map<int, std::set<std::vector<int>>>& claims) {
  bool has_called = false;
  for (const NodeId node : work.origin.nodes | std::views::reverse) {
    has_called = has_called || is_barrier(graph[node].op);
    const std::optional<int> home = program.home[node];
    if (!home || graph[node].inputs.empty() || std::ranges::count(launches, *home) > 0) continue;
    if (!claims.contains(*home)) {
      launches.push_back(*home);
    } else if (has_called) {
      return std::nullopt;
    }
  }
  std::ranges::sort(launches);
  return launches;
}

/// For each set of our launches, the graph's work that those launches alone stand for.
std::map<std::vector<int>, std::vector<int>> work_by_launches(int graph, const Program& program,
                                                              const Report& report) {
  const Document& document = *report.graphs[graph].document;
  const inductor::Differences differences =
      inductor::compare(*document.graph, document.debug->record, program);
  std::map<int, std::set<std::vector<int>>> claims;
  for (const inductor::Contrast& step : differences.steps) {
    for (const int launch : step.launches) claims[launch].insert(step.launches);
  }
  const auto is_shared = [&](int launch) { return claims.at(launch).size() > 1; };
  const auto is_timed = [&](int launch) {
    return program.launches[launch].facts.runs && !program.launches[launch].facts.communicates;
  };
  std::map<std::vector<int>, std::vector<int>> found;
  for (int index = 0; index < std::ssize(report.work); ++index) {
    const Work& work = report.work[index];
    if (work.origin.graph != graph || !work.launch) continue;
    std::optional<std::vector<int>> launches = differences.steps[*work.launch].launches;
    if (launches->empty() || std::ranges::any_of(*launches, is_shared)) continue;
    if (work.kind == WorkKind::Library)
      launches = with_own_launches(*launches, work, *document.graph, program, claims);
    if (launches && std::ranges::all_of(*launches, is_timed)) found[*launches].push_back(index);
  }
  return found;
}

/// Layers that share a graph each have their own work for one of Inductor's launches.
std::map<int, double> runs_by_launch(const Report& report, const std::vector<int>& work) {
  std::map<int, double> runs;
  for (const int index : work) runs[report.work[index].launch.value()] += report.work[index].count;
  return runs;
}

double time_of(const Outcome& outcome, const std::vector<int>& launches) {
  double time = 0;
  for (const int launch : launches) time += outcome.launch_time_us(launch);
  return time;
}

}  // namespace

void fill_from_plans(const std::vector<std::shared_ptr<const Outcome>>& outcomes, Report& report) {
  const bool is_measured =
      std::ranges::all_of(outcomes, [](const auto& outcome) { return !outcome || outcome->measured(); });
  report.figures =
      is_measured && std::ranges::any_of(outcomes, [](const auto& outcome) { return outcome != nullptr; })
          ? Figures::Ours
          : Figures::Estimate;
  report.work.clear();
  report.memory.reset();
  report.kernels_us = 0;
  for (int graph = 0; graph < std::ssize(outcomes); ++graph) {
    if (!outcomes[graph]) continue;
    const Program& program = *outcomes[graph]->program;
    report.graphs[graph].calls = 1;
    for (int launch = 0; launch < std::ssize(program.launches); ++launch) {
      if (!program.launches[launch].facts.runs) continue;
      report.work.push_back(work_of_launch(report, graph, *outcomes[graph], launch));
      report.kernels_us += report.work.back().time_us;
    }
    if (!report.memory || program.peak_bytes > report.memory->peak_bytes)
      report.memory = memory_of_plan(report, graph, program);
    const std::vector<std::string> opaque = opaque_ops(*report.graphs[graph].document->graph);
    const std::string note =
        fmt::format("The times leave out ops that Fusescope cannot run: {}.", join(opaque, ", "));
    if (has_opaque_launch(program) && std::ranges::count(report.notes, note) == 0)
      report.notes.push_back(note);
  }
  report.busy_us = report.kernels_us;
}

void add_merges(int graph, const Outcome& outcome, Report& report) {
  std::erase_if(report.merges,
                [&](const Merge& merge) { return report.work[merge.work[0]].origin.graph == graph; });
  const auto is_generated = [&](int work) { return report.work[work].kind == WorkKind::Generated; };
  for (const auto& [launches, work] : work_by_launches(graph, *outcome.program, report)) {
    const Launch& last = outcome.program->launches[launches.back()];
    const std::map<int, double> runs = runs_by_launch(report, work);
    if (runs.size() <= launches.size() || !std::ranges::all_of(work, is_generated) || last.writes.empty())
      continue;
    const NodeId stored = outcome.program->buffers[last.writes.back()].node;
    report.merges.push_back({.work = work,
                             .kernels = static_cast<int>(runs.size()),
                             .node = (*report.graphs[graph].document->graph)[stored].name,
                             .time_us = time_of(outcome, launches) * runs.begin()->second,
                             .is_measured = outcome.measured()});
  }
}

void add_our_times(int graph, const Outcome& outcome, Report& report) {
  for (const auto& [launches, work] : work_by_launches(graph, *outcome.program, report)) {
    const int slowest = std::ranges::max(work, {}, [&](int index) { return report.work[index].time_us; });
    for (const int index : work) {
      Work& each = report.work[index];
      each.ours_us = each.launch == report.work[slowest].launch ? time_of(outcome, launches) * each.count : 0;
    }
  }
}

}  // namespace fusescope::step
