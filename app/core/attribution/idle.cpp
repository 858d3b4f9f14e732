#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <utility>

#include "app/core/attribution/attribution.h"
#include "app/core/attribution/intervals.h"
#include "engine/support/scan.h"

namespace fusescope::step {
namespace {

// A queued kernel starts within this of the one before.
constexpr double kQueuedGapUs = 3;
constexpr std::size_t kCauses = 6;

struct Gaps {
  std::array<double, kCauses> by_cause{};
  std::array<std::map<int, double>, kCauses> by_line;  // by the range of the line

  double total() const { return std::accumulate(by_cause.begin(), by_cause.end(), 0.0); }
  double& operator[](IdleCause cause) { return by_cause[static_cast<std::size_t>(cause)]; }
};

/// Finds why the GPU had nothing to run before each kernel.
class GapFinder {
 public:
  explicit GapFinder(const Attribution& attribution)
      : attribution_(attribution), activity_(attribution.activity), trace_(activity_.trace) {
    for (int index = 0; index < std::ssize(trace_.ranges); ++index) {
      const trace::Range& range = trace_.ranges[index];
      if (activity_.host.inside(index).call == index) in_graphs_.add(range.start, range.end);
      if (trace_[range.name].starts_with("enumerate(DataLoader)")) {
        loading_.add(range.start, range.end);
        loading_line_ = activity_.host.inside(index).line;
      }
    }
    for (const trace::ApiCall& call : trace_.api_calls) {
      // A wait after the last launch only ends the profile.
      const bool waits = has(trace_[call.name], "Synchronize") || trace_[call.name] == "cudaMemcpy";
      if (waits && call.start < activity_.dispatches.back().time) waits_.push_back(&call);
    }
    // The GPU's clock is mapped to the host's only roughly, and no kernel starts before its launch.
    for (const KernelRun& run : activity_.runs) {
      if (run.api_call >= 0) skew_ = std::min(skew_, run.start - trace_.api_calls[run.api_call].start);
    }
  }

  /// By step. The first has no gap before it, and begins with an empty queue.
  std::vector<Gaps> run() const {
    std::vector<Gaps> steps(attribution_.steps.count());
    const KernelRun* last = nullptr;
    for (const KernelRun& run : activity_.runs) {
      const int step = attribution_.step_of(run);
      if (step != kNoStep && last != nullptr && run.start > last->end) explain(*last, run, steps[step]);
      if (last == nullptr || run.end > last->end) last = &run;
    }
    blame_waits(steps);
    return steps;
  }

 private:
  void explain(const KernelRun& last, const KernelRun& run, Gaps& gaps) const {
    const double gap = run.start - last.end;
    const double start = last.end - skew_;
    if (activity_.on_gpu && was_queued(last, run))
      return add(gaps, IdleCause::BetweenKernels, gap, trace::kNoRange);
    const double loading = loading_.within(start, start + gap);
    add(gaps, IdleCause::DataLoading, loading, loading_line_);
    const double launching = std::min(gap - loading, in_graphs_.within(start, start + gap));
    const int line = activity_.dispatches[run.dispatch].context.line;
    add(gaps, IdleCause::GraphLaunches, launching, line);
    add(gaps, IdleCause::EagerLaunches, gap - loading - launching, line);
  }

  bool was_queued(const KernelRun& last, const KernelRun& run) const {
    return run.start - last.end <= kQueuedGapUs || run.api_call < 0 || run.api_call == last.api_call ||
           trace_.api_calls[run.api_call].end + skew_ + kQueuedGapUs < last.end;
  }

  // Had the host not waited for the GPU, it would have been that far ahead, and as much of its slowness
  // hidden. A wait may end the step before.
  void blame_waits(std::vector<Gaps>& steps) const {
    std::vector<Gaps> waits(steps.size());
    for (const trace::ApiCall* wait : waits_) {
      const int step = attribution_.steps.at(wait->start);
      if (step != kNoStep)
        add(waits[step], IdleCause::Synchronise, wait->end - wait->start,
            activity_.host.at(wait->thread, wait->start).line);
    }
    constexpr auto kCause = static_cast<std::size_t>(IdleCause::Synchronise);
    for (std::size_t step = 0; step < steps.size(); ++step) {
      const Gaps& waited =
          step > 0 && waits[step - 1].total() > waits[step].total() ? waits[step - 1] : waits[step];
      Gaps& gaps = steps[step];
      const double launching = gaps[IdleCause::GraphLaunches] + gaps[IdleCause::EagerLaunches];
      const double hidden = std::min(waited.total(), launching);
      if (hidden <= 0) continue;
      gaps[IdleCause::GraphLaunches] *= 1 - hidden / launching;
      gaps[IdleCause::EagerLaunches] *= 1 - hidden / launching;
      gaps.by_cause[kCause] = hidden;
      gaps.by_line[kCause] = waited.by_line[kCause];
    }
  }

  void add(Gaps& gaps, IdleCause cause, double time, int line) const {
    gaps[cause] += time;
    if (line == trace::kNoRange) return;
    const int first = first_of_line_.try_emplace(trace_.ranges[line].name, line).first->second;
    gaps.by_line[static_cast<std::size_t>(cause)][first] += time;
  }

  const Attribution& attribution_;
  const Activity& activity_;
  const trace::Trace& trace_;
  Intervals in_graphs_;
  Intervals loading_;
  int loading_line_ = trace::kNoRange;
  std::vector<const trace::ApiCall*> waits_;
  double skew_ = 0;
  mutable std::map<trace::TextId, int> first_of_line_;
};

template <typename Test>
double time_covered(const Attribution& attribution, const Test& counts) {
  Intervals covered;
  for (const KernelRun& run : attribution.activity.runs) {
    if (attribution.step_of(run) != kNoStep && counts(attribution.activity.trace[run.name]))
      covered.add(run.start, run.end);
  }
  return covered.total() / attribution.steps.count();
}

double busy_time(const Attribution& attribution) {
  return time_covered(attribution, [](std::string_view) { return true; });
}

// Of the steps after the first, the one with the median idle time; the lower of two, as a hiccup only adds.
int typical_step(const std::vector<Gaps>& steps) {
  if (steps.size() == 1) return 0;
  std::vector<int> later(steps.size() - 1);
  std::iota(later.begin(), later.end(), 1);
  std::ranges::stable_sort(later, {}, [&](int step) { return steps[step].total(); });
  return later[(later.size() - 1) / 2];
}

// A few steps are the first after compiling, when the host is still warming up, and then the fastest is
// typical.
std::optional<double> unprofiled_time(const trace::StepRecord& record) {
  if (record.step_us.empty()) return std::nullopt;
  std::vector<double> times = record.step_us;
  std::ranges::sort(times);
  return times[times.size() < kFewestForMedian ? 0 : (times.size() - 1) / 2];
}

// The profiler slows the host and not the GPU, so what it added is taken from the host's causes alike. No
// cause is given more than the trace shows.
void fit_to(double idle_us, Gaps& gaps) {
  const double queued = std::min(std::exchange(gaps[IdleCause::BetweenKernels], 0), idle_us);
  const double on_host = gaps.total();
  const double kept = std::min(on_host, idle_us - queued);
  for (double& time : gaps.by_cause) time *= on_host > 0 ? kept / on_host : 0;
  gaps[IdleCause::BetweenKernels] = queued;
  gaps[IdleCause::Unexplained] = idle_us - queued - kept;
}

}  // namespace

int add_idle_time(const Attribution& attribution, Report& report) {
  const std::vector<Gaps> steps = GapFinder(attribution).run();
  const int typical = typical_step(steps);
  Gaps gaps = steps[typical];
  const std::optional<double> unprofiled = unprofiled_time(attribution.record);
  report.busy_us = busy_time(attribution);
  report.step_is_profiled = !unprofiled;
  report.step_us = unprofiled.value_or(report.busy_us + gaps.total());
  if (unprofiled) fit_to(std::max(0.0, *unprofiled - report.busy_us), gaps);
  for (std::size_t cause = 0; cause < kCauses; ++cause) {
    if (gaps.by_cause[cause] <= 0) continue;
    const std::map<int, double>& lines = gaps.by_line[cause];
    const auto most = std::ranges::max_element(lines, {}, [](const auto& entry) { return entry.second; });
    const SourceLine source =
        most == lines.end() ? SourceLine() : attribution.origin_of({.line = most->first}).source;
    report.idle.push_back({static_cast<IdleCause>(cause), gaps.by_cause[cause], source});
  }
  std::ranges::stable_sort(report.idle, std::greater(), &Idle::time_us);
  return typical;
}

RankSummary summarise_rank(const Attribution& attribution) {
  const std::vector<Gaps> steps = GapFinder(attribution).run();
  const double busy = busy_time(attribution);
  const double compute =
      time_covered(attribution, [](std::string_view kernel) { return !is_communication(kernel); });
  return {.step_us = busy + steps[typical_step(steps)].total(),
          .compute_us = compute,
          .communication_us = time_covered(attribution, is_communication),
          .exposed_us = std::max(0.0, busy - compute)};
}

}  // namespace fusescope::step
