#include "app/core/findings/findings.h"
#include "app/core/report/make_report.h"
#include "app/core/report/our_plan.h"
#include "app/core/run/runner.h"
#include "engine/compile.h"
#include "engine/inductor/folder.h"
#include "engine/inductor/follow.h"

namespace fusescope::step {
namespace {

class OurTimer {
 public:
  OurTimer(Report& report, const OpenOptions& options, const std::function<void(std::string_view)>& progress,
           std::stop_token stop)
      : report_(report),
        cache_(options.cache),
        runner_(options, "report"),
        progress_(progress),
        stop_(std::move(stop)) {}

  void run() {
    const DeviceInfo device = runner_.client().device({}, stop_);
    if (!device.is_gpu) return note("Our kernels were not timed: that needs a GPU.");
    target_ = device.target;
    if (report_.figures != Figures::PyTorch) return replace_estimates(device);
    if (device.name != report_.device)
      return note(fmt::format("Our kernels were not timed: the trace is from {}, and the GPU here is {}.",
                              report_.device, device.name));
    for (int graph = 0; graph < std::ssize(report_.graphs); ++graph) time_beside_pytorch(graph, device);
  }

 private:
  void note(std::string sentence) { report_.notes.push_back(std::move(sentence)); }

  // Null, with a note, unless it was checked and measured.
  std::shared_ptr<const Outcome> measure(const StepGraph& graph, const Schedule& schedule) {
    if (progress_) progress_("timing our kernels for " + graph.title);
    std::string why_not;
    try {
      const Job job{
          .schedule = schedule,
          .program = std::make_shared<const Program>(compile(*graph.document->graph, schedule, target_)),
          .cache = cache_};
      auto outcome = std::make_shared<const Outcome>(runner_.run(*graph.document, job, {}, stop_));
      if (outcome->measured() && !outcome->failed()) return outcome;
      why_not = outcome->failed() ? "they failed their check: " + first_failure(outcome->result.check)
                                  : "nothing ran";
    } catch (const UserError& error) {
      why_not = error.what();
    } catch (const DeviceError& error) {
      why_not = error.what();
    }
    note(fmt::format("Our kernels for {} were not timed: {}.", graph.title, why_not));
    return nullptr;
  }

  // Our own grouping shows what fusing would win, and Inductor's gives a kernel of ours for each of
  // PyTorch's.
  void time_beside_pytorch(int index, const DeviceInfo& device) {
    const StepGraph& graph = report_.graphs[index];
    if (graph.calls == 0 || graph.is_ours() || !graph.sizes_are_known || !graph.document ||
        !graph.document->debug || graph.document->debug->record.steps.empty())
      return;
    const std::shared_ptr<const Outcome> ours = measure(graph, {});
    if (!ours) return;
    report_.ours_device = device.name;
    add_merges(index, *ours, report_);
    const Schedule theirs = follow_inductor(*graph.document, target_).schedule;
    const std::shared_ptr<const Outcome> followed = theirs.decisions.empty() ? ours : measure(graph, theirs);
    if (followed) add_our_times(index, *followed, report_);
  }

  void replace_estimates(const DeviceInfo& device) {
    std::vector<std::shared_ptr<const Outcome>> outcomes;
    for (const StepGraph& graph : report_.graphs) {
      outcomes.push_back(graph.document ? measure(graph, graph.document->schedule) : nullptr);
      if (graph.document && !outcomes.back()) return;
    }
    report_.device = device.name;
    report_.target = target_;
    fill_from_plans(outcomes, report_);
  }

  Report& report_;
  CacheMode cache_;
  Runner runner_;
  const std::function<void(std::string_view)>& progress_;
  std::stop_token stop_;
  Target target_;
};

}  // namespace

Report with_our_times(Report report, const OpenOptions& options,
                      const std::function<void(std::string_view)>& progress, const std::stop_token& stop) {
  if (!report.on_gpu) return report;
  try {
    OurTimer(report, options, progress, stop).run();
  } catch (const NoWorker& error) {
    report.notes.push_back(fmt::format("Our kernels were not timed: {}.", error.what()));
  }
  if (report.figures == Figures::Ours || !report.ours_device.empty()) report.findings = find_findings(report);
  return report;
}

}  // namespace fusescope::step
