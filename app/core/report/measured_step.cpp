#include "app/core/report/measured_step.h"

#include <algorithm>

#include "app/core/attribution/attribution.h"
#include "app/core/report/card.h"
#include "engine/support/text.h"

namespace fusescope::step {
namespace {

/// One process's trace, read. What is in it points to the rest, so it does not move.
struct Process {
  explicit Process(const ProcessFiles& files)
      : record(files.record.empty() ? trace::StepRecord() : trace::read_step_record(files.record)),
        trace(trace::read_trace(files.trace)),
        host(trace),
        activity(activity_of(trace, host)) {
    // The record's own times are of the steps that `capture` profiled.
    if (!files.are_a_pair) {
      record.step_us.clear();
      record.resident.clear();
      record.allocated_bytes = 0;
      record.notes.clear();
    }
    rank = files.are_a_pair ? record.rank : trace.rank.value_or(0);
  }

  Attribution attribute(std::vector<Candidate> candidates) const {
    Attribution attribution{.activity = activity, .record = record, .candidates = std::move(candidates)};
    attribution.calls = graph_calls(activity, attribution.candidates);
    attribution.steps = find_steps(activity, attribution.calls);
    return attribution;
  }

  trace::StepRecord record;
  const trace::Trace trace;
  const trace::Host host;
  const Activity activity;
  int rank = 0;
};

// The ranks' steps take equally long, so the slowest is the one that spends least of its step waiting.
double own_time(const RankSummary& rank) { return rank.step_us - rank.exposed_us; }

// A trace may be large, so only the one to show is kept.
std::unique_ptr<Process> choose_process(const OpenOptions& options,
                                        const std::vector<ProcessFiles>& processes, Report& report) {
  std::unique_ptr<Process> chosen;
  double slowest = 0;
  std::size_t failures = 0;
  for (const ProcessFiles& files : processes) {
    std::unique_ptr<Process> process;
    try {
      process = std::make_unique<Process>(files);
    } catch (const UserError& error) {
      // A rank that died leaves the others' traces worth reading.
      if (++failures == processes.size()) throw;
      report.notes.push_back(fmt::format("Left out: {}.", error.what()));
      continue;
    }
    if (std::ranges::count(report.ranks, process->rank, &RankSummary::rank) > 0) {
      report.notes.push_back(fmt::format("{} is another trace of rank {}, and is left out; --trace names it.",
                                         files.trace, process->rank));
      continue;
    }
    RankSummary summary = processes.size() > 1 ? summarise_rank(process->attribute({})) : RankSummary();
    summary.rank = process->rank;
    report.ranks.push_back(summary);
    const bool is_slowest = report.ranks.size() == 1 || own_time(summary) > slowest;
    if (is_slowest) std::tie(slowest, report.slowest_rank) = std::pair(own_time(summary), summary.rank);
    if (options.rank ? summary.rank == *options.rank : is_slowest) chosen = std::move(process);
  }
  if (!chosen)
    throw UserError(fmt::format("{}: --rank {}: there is no readable trace of that rank", options.graph,
                                options.rank.value_or(0)));
  std::ranges::sort(report.ranks, {}, &RankSummary::rank);
  if (report.ranks.size() == 1) report.ranks.clear();
  return chosen;
}

std::vector<Candidate> candidates_of(const std::vector<StepGraph>& graphs) {
  std::vector<Candidate> candidates;
  for (const StepGraph& graph : graphs)
    candidates.push_back({graph.title, launches_of(graph),
                          graph.document && !graph.document->report.symbols.empty(), graph.is_ours()});
  return candidates;
}

std::string describe_mismatch(const Attribution& attribution) {
  for (const GraphCall& call : attribution.calls) {
    if (!call.graph && call.alignment && call.alignment->has_other_sizes && call.alignment->fit > 0.5)
      return "its tensors have other sizes";
  }
  std::set<std::string_view> known;
  for (const Candidate& candidate : attribution.candidates) {
    for (const GraphLaunch& launch : candidate.launches) known.insert(launch.name);
  }
  for (const Dispatch& dispatch : attribution.activity.dispatches) {
    const std::string_view name = attribution.activity.name_of(dispatch);
    if (trace::is_generated(name) && !known.contains(name))
      return fmt::format("it runs {}, which none of them has", name);
  }
  return attribution.calls.empty() ? "it calls no compiled graph"
                                   : "it launches other kernels, or in another order";
}

void check_same_run(const Attribution& attribution, Report& report) {
  const auto is_known = [](const GraphCall& call) { return call.graph.has_value(); };
  const auto has_launches = [](const Candidate& candidate) { return !candidate.launches.empty(); };
  if (std::ranges::none_of(attribution.candidates, has_launches)) {
    report.notes.emplace_back(
        "There are no graphs with Inductor's output to join the kernels to. `fusescope capture` records "
        "them.");
  } else if (std::ranges::none_of(attribution.calls, is_known) &&
             std::ranges::none_of(attribution.candidates, &Candidate::is_ours)) {
    throw UserError(
        fmt::format("{}: the trace is from another run than the graphs in {}: {}. Record both in one run, as "
                    "`fusescope capture` does",
                    report.trace, report.source, describe_mismatch(attribution)));
  } else if (const auto unknown = std::ranges::count_if(attribution.calls, std::not_fn(is_known));
             unknown > 0) {
    report.notes.push_back(
        fmt::format("{} of the trace's {} of a graph that is not here, or from another run: {}.", unknown,
                    counted(attribution.calls.size(), "call") + (unknown == 1 ? " is" : " are"),
                    describe_mismatch(attribution)));
  }
}

// The trace's shapes settle whether a graph with symbols ran at the sizes that it was opened with.
void check_sizes(const Attribution& attribution, Report& report) {
  std::map<int, std::pair<bool, bool>> same_and_other;
  for (const GraphCall& call : attribution.calls) {
    if (!call.graph || !attribution.candidates[*call.graph].has_symbols) continue;
    same_and_other[*call.graph].first |= call.alignment->has_same_sizes;
    same_and_other[*call.graph].second |= call.alignment->has_other_sizes;
  }
  for (const auto& [index, found] : same_and_other) {
    StepGraph& graph = report.graphs[index];
    graph.sizes_are_known = (graph.sizes_are_known || found.first) && !found.second;
    if (!graph.sizes_are_known)
      report.notes.push_back(
          fmt::format("The sizes of {} vary or are unknown, so its kernels have no limit.", graph.title));
  }
}

void add_notes(const Attribution& attribution, Report& report) {
  std::vector<std::string>& notes = report.notes;
  notes.insert(notes.end(), attribution.record.notes.begin(), attribution.record.notes.end());
  notes.insert(notes.end(), attribution.steps.notes.begin(), attribution.steps.notes.end());
  if (const auto ours = std::ranges::count_if(report.graphs, &StepGraph::is_ours); ours > 0)
    notes.push_back(fmt::format("Fusescope's back end ran {} of the {}, so those kernels are not Inductor's.",
                                ours, counted(report.graphs.size(), "graph")));
  constexpr double kUsuallyUnattributed = 0.03;
  if (report.unattributed_us > kUsuallyUnattributed * report.kernels_us && !report.graphs.empty()) {
    notes.push_back(
        fmt::format("{:.0f}% of the time belongs to none of these graphs, and to no op. The trace may be "
                    "from another run.",
                    100 * report.unattributed_us / report.kernels_us));
  }
  const auto is_unchecked = [](const GraphCall& call) {
    return call.graph && !call.alignment->has_same_sizes;
  };
  if (attribution.record.step_us.empty() && !attribution.calls.empty() &&
      std::ranges::all_of(attribution.calls, is_unchecked))
    notes.emplace_back(
        "The trace has no shapes, so it is taken on trust that it ran the graphs' sizes. record_shapes=True "
        "records them.");
  if (!report.memory)
    notes.emplace_back(
        "The trace has no allocations, so the peak is not known. `capture` records them, as "
        "profile_memory=True does.");
  if (attribution.record.world_size > std::max<int>(1, static_cast<int>(report.ranks.size())))
    notes.push_back(fmt::format("Only {} of the {} ranks are here.",
                                std::max<std::size_t>(1, report.ranks.size()),
                                attribution.record.world_size));
}

}  // namespace

Report measured_report(const OpenOptions& options, const std::vector<ProcessFiles>& processes) {
  Report report{.source = options.graph, .figures = Figures::PyTorch};
  const std::unique_ptr<Process> process = choose_process(options, processes, report);
  report.trace = process->trace.file;
  report.rank = process->rank;
  report.torch = process->record.torch;
  report.timed_us = process->record.step_us;
  report.graph_breaks = process->record.graph_breaks;
  report.recompilations = process->record.recompilations;
  report.uses_cuda_graphs = std::ranges::any_of(
      process->trace.texts, [](const std::string& text) { return text.starts_with("cudaGraphLaunch"); });
  describe_card(process->activity, process->record, report);
  report.graphs = open_graphs(options, process->record, report.notes);

  Attribution attribution = process->attribute(candidates_of(report.graphs));
  report.steps = attribution.steps.count();
  check_same_run(attribution, report);
  check_sizes(attribution, report);
  attribution.work_of_dispatch = add_work(attribution, report);
  const int typical = add_idle_time(attribution, report);
  add_memory(attribution, add_timeline(attribution, typical, report), report);
  add_notes(attribution, report);
  return report;
}

}  // namespace fusescope::step
