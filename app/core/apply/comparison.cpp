#include "app/core/apply/comparison.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <utility>

#include "app/core/apply/recorded_command.h"
#include "app/core/report/capture_files.h"
#include "app/core/report/make_report.h"
#include "engine/support/error.h"
#include "engine/support/text.h"

namespace fusescope::step {
namespace {

// The rank that the first report is about, if the second run has it.
ProcessFiles process_like(const Report& before, const std::string& folder) {
  const std::vector<ProcessFiles> processes = find_process_files({.graph = folder});
  const auto same = std::ranges::find_if(processes, [&](const ProcessFiles& each) {
    return each.record.ends_with(fmt::format("/rank{}.step.json", before.rank));
  });
  if (same != processes.end()) return *same;
  if (!processes.empty() && !processes[0].record.empty()) return processes[0];
  throw UserError(
      "the command compiled nothing that could be measured: it must call torch.compile with the Inductor "
      "back "
      "end, keep the PYTHONPATH that it is given, and run Python without -E, -I or -S");
}

std::optional<double> time_in_graph(const Report* report, const std::string& title) {
  if (report == nullptr) return std::nullopt;
  const auto graph = std::ranges::find(report->graphs, title, &StepGraph::title);
  if (graph == report->graphs.end() || graph->calls <= 0) return std::nullopt;
  double time_us = 0;
  for (const Work& work : report->work) {
    if (work.origin.graph == graph - report->graphs.begin()) time_us += work.time_us;
  }
  return time_us;
}

void add_graphs(const trace::StepRecord& record, Comparison& comparison) {
  for (const trace::RecordedGraph& graph : record.graphs) {
    if (!graph.backend) continue;
    const std::string title = std::filesystem::path(graph.folder).filename();
    comparison.graphs.push_back({*graph.backend, title, time_in_graph(comparison.before.get(), title),
                                 time_in_graph(comparison.after.get(), title)});
  }
}

bool is_for_another_graph(const trace::BackendDecision& decision) {
  return decision.why.starts_with("this graph has no node") ||
         decision.why.starts_with("its node was not found");
}

// The back end offers each decision to every graph, and most have no such node.
std::vector<ComparedDecision> decisions_in(const std::vector<ComparedGraph>& graphs) {
  std::vector<ComparedDecision> decisions;
  std::set<std::string> listed;
  for (const ComparedGraph& graph : graphs) {
    for (const trace::BackendDecision& each : graph.decisions) {
      if (is_for_another_graph(each)) continue;
      decisions.push_back({each, graph.title});
      listed.insert(each.decision);
    }
  }
  for (const ComparedGraph& graph : graphs) {
    for (const trace::BackendDecision& each : graph.decisions) {
      if (listed.insert(each.decision).second)
        decisions.push_back({{each.decision, false, "no graph has its node"}});
    }
  }
  return decisions;
}

std::optional<Verdict> wall_verdict(std::vector<double> before, std::vector<double> after) {
  constexpr std::size_t kFewestSteps = 3;
  if (std::min(before.size(), after.size()) < kFewestSteps) return std::nullopt;
  std::ranges::sort(before);
  std::ranges::sort(after);
  const auto low = [](const std::vector<double>& times) { return times[(times.size() - 1) / 4]; };
  const auto high = [](const std::vector<double>& times) { return times[3 * (times.size() - 1) / 4]; };
  if (high(after) < low(before)) return Verdict::Faster;
  return low(after) > high(before) ? Verdict::Slower : Verdict::Same;
}

double calls_in_step(const Report& report) {
  double calls = 0;
  for (const StepGraph& graph : report.graphs) calls += graph.calls;
  return calls;
}

void judge(const Report& before, const Report& after, Comparison& comparison) {
  std::vector<std::string>& notes = comparison.notes;
  comparison.is_comparable = devices_of(before) == devices_of(after);
  if (!comparison.is_comparable) {
    notes.push_back(fmt::format(
        "The runs were on different devices, {} and {}, so their difference is not the back end's. Capture "
        "again here.",
        devices_of(before), devices_of(after)));
    return;
  }
  comparison.verdict = wall_verdict(before.timed_us, after.timed_us);
  if (!read_recorded_command(before.source).is_own)
    notes.emplace_back("The capture may be from another machine, and the host changes a step's time too.");
  if (before.torch != after.torch && !before.torch.empty())
    notes.push_back(fmt::format("The runs used PyTorch {} and {}.", before.torch, after.torch));
  if (before.step_is_profiled != after.step_is_profiled)
    notes.emplace_back("Only one wall time includes the profiler, which slows the host.");
  else if ((before.timed_us.size() < kFewestForMedian) != (after.timed_us.size() < kFewestForMedian))
    notes.push_back(fmt::format(
        "The runs timed {} and {} steps, so one wall time is a median and the other the fastest step's.",
        before.timed_us.size(), after.timed_us.size()));
  if (calls_in_step(before) != calls_in_step(after))
    notes.push_back(fmt::format("The steps may differ: they have {:g} and {:g} calls to compiled graphs.",
                                calls_in_step(before), calls_in_step(after)));
}

}  // namespace

std::string devices_of(const Report& report) {
  const std::string device = report.on_gpu ? report.device : "the CPU";
  return report.ranks.empty() ? device : fmt::format("{} with {} ranks", device, report.ranks.size());
}

Comparison compare_runs(std::shared_ptr<const Report> before, const std::string& folder,
                        const BackendOptions& options, const std::string& run_in) {
  ensure(before->figures == Figures::PyTorch, "{} has no measured step to compare with", before->source);
  const ProcessFiles process = process_like(*before, folder);
  const trace::StepRecord record = trace::read_step_record(process.record);
  Comparison comparison{.before = std::move(before),
                        .folder = folder,
                        .python = python_line(options, run_in, record.compile_options)};
  if (!process.trace.empty()) {
    comparison.after = std::make_shared<const Report>(make_report({.graph = folder, .rank = record.rank}));
    judge(*comparison.before, *comparison.after, comparison);
  }
  comparison.notes.insert(comparison.notes.end(), record.notes.begin(), record.notes.end());
  add_graphs(record, comparison);
  comparison.decisions = decisions_in(comparison.graphs);
  if (comparison.graphs.empty())
    throw UserError("the back end compiled no graph of the command's. " + join(record.notes, " "));
  return comparison;
}

}  // namespace fusescope::step
