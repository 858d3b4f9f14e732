#include "app/core/report/make_report.h"

#include "app/core/findings/findings.h"
#include "app/core/report/measured_step.h"
#include "app/core/report/our_plan.h"
#include "engine/compile.h"
#include "engine/support/parallel.h"
#include "engine/support/safe_text.h"

namespace fusescope::step {
namespace {

/// Null for a graph that is not open, or that `is_wanted` turns down.
std::vector<std::shared_ptr<const Outcome>> plan_graphs(const Report& report,
                                                        bool (*is_wanted)(const StepGraph&)) {
  std::vector<std::shared_ptr<const Outcome>> plans(report.graphs.size());
  parallel_for(plans.size(), [&](std::size_t i) {
    const StepGraph& graph = report.graphs[i];
    if (!graph.document || !is_wanted(graph)) return;
    const Schedule& schedule = graph.document->schedule;
    auto program = std::make_shared<const Program>(compile(*graph.document->graph, schedule, report.target));
    plans[i] = std::make_shared<const Outcome>(Outcome{.schedule = schedule, .program = std::move(program)});
  });
  return plans;
}

Report estimated_report(const OpenOptions& options, const std::vector<ProcessFiles>& processes) {
  const trace::StepRecord record =
      processes.empty() ? trace::StepRecord() : trace::read_step_record(processes[0].record);
  Report report{.source = options.graph,
                .graph_breaks = record.graph_breaks,
                .recompilations = record.recompilations,
                .notes = record.notes};
  report.device = report.target.name;
  report.graphs = open_graphs(options, record, report.notes);
  if (report.graphs.empty() && processes.empty())
    throw UserError(
        options.graph +
        ": it is a folder with no graph and no trace in it; `fusescope capture` makes one that has");
  if (options.rank) throw UserError(options.graph + ": --rank needs a trace, and there is none");
  if (const std::string capture = enclosing_capture(options.graph); !capture.empty() && processes.empty())
    report.notes.push_back(
        fmt::format("It is a part of a capture. For the measured step, run `fusescope report {}`.",
                    shell_quoted(capture)));
  fill_from_plans(plan_graphs(report, [](const StepGraph&) { return true; }), report);
  return report;
}

void add_estimated_merges(Report& report) {
  if (!report.on_gpu) return;
  const auto plans = plan_graphs(report, [](const StepGraph& graph) {
    return graph.calls > 0 && graph.sizes_are_known && graph.document->debug && !graph.is_ours();
  });
  for (int graph = 0; graph < std::ssize(plans); ++graph) {
    if (plans[graph]) add_merges(graph, *plans[graph], report);
  }
}

}  // namespace

bool has_trace(const OpenOptions& options) {
  const std::vector<ProcessFiles> processes = find_process_files(options);
  return !processes.empty() && !processes[0].trace.empty();
}

Report make_report(const OpenOptions& named) {
  const OpenOptions options = with_capture_of_trace(named);
  const std::vector<ProcessFiles> processes = find_process_files(options);
  const bool is_measured = !processes.empty() && !processes[0].trace.empty();
  Report report = is_measured ? measured_report(options, processes) : estimated_report(options, processes);
  if (is_measured) add_estimated_merges(report);
  report.findings = find_findings(report);
  return report;
}

}  // namespace fusescope::step
