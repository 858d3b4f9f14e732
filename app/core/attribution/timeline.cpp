#include <algorithm>
#include <map>

#include "app/core/attribution/attribution.h"

namespace fusescope::step {
namespace {

// The graphs' calls, the eager ops outside them, and the waits for the data loader.
std::vector<Span> host_spans(const Attribution& attribution, int step, const Report& report) {
  const trace::Trace& trace = attribution.activity.trace;
  std::map<int, Span> by_range;
  const auto add = [&](int range, std::string name, std::optional<int> work) {
    by_range.try_emplace(range,
                         Span{0, std::move(name), trace.ranges[range].start, trace.ranges[range].end, work});
  };
  for (int index = 0; index < std::ssize(attribution.activity.dispatches); ++index) {
    if (attribution.steps.of_dispatch[index] != step) continue;
    const trace::Context& context = attribution.activity.dispatches[index].context;
    const int work = attribution.work_of_dispatch[index];
    const std::optional<int> graph = work == kNoWork ? std::nullopt : report.work[work].origin.graph;
    if (context.call != trace::kNoRange) {
      add(context.call, graph ? report.graphs[*graph].title : "a compiled graph", std::nullopt);
    } else if (context.op != trace::kNoRange && report.on_gpu && work != kNoWork) {
      add(context.op, trace[trace.ranges[context.op].name], work);
    }
  }
  for (int range = 0; range < std::ssize(trace.ranges); ++range) {
    if (attribution.steps.at(trace.ranges[range].start) == step &&
        trace[trace.ranges[range].name].starts_with("enumerate(DataLoader)"))
      add(range, "DataLoader", std::nullopt);
  }
  std::vector<Span> spans;
  for (auto& [range, span] : by_range) spans.push_back(std::move(span));
  return spans;
}

}  // namespace

double add_timeline(const Attribution& attribution, int step, Report& report) {
  const Activity& activity = attribution.activity;
  Timeline& timeline = report.timeline;
  timeline.lanes = {"host"};
  timeline.spans = host_spans(attribution, step, report);
  std::map<int, int> lanes;
  for (const KernelRun& run : activity.runs) {
    const int work = attribution.work_of_dispatch[run.dispatch];
    if (attribution.step_of(run) != step || work == kNoWork) continue;
    const auto [lane, is_new] = lanes.try_emplace(run.stream, static_cast<int>(timeline.lanes.size()));
    if (is_new)
      timeline.lanes.push_back(report.on_gpu ? fmt::format("stream {}", run.stream)
                                             : fmt::format("thread {}", lanes.size()));
    timeline.spans.push_back({lane->second, activity.trace[run.name], run.start, run.end, work});
  }
  if (timeline.spans.empty()) return 0;
  std::ranges::stable_sort(timeline.spans, {},
                           [](const Span& span) { return std::pair(span.lane, span.start_us); });
  const double start = std::ranges::min(timeline.spans, {}, &Span::start_us).start_us;
  for (Span& span : timeline.spans) {
    span.start_us -= start;
    span.end_us -= start;
    timeline.length_us = std::max(timeline.length_us, span.end_us);
  }
  return start;
}

}  // namespace fusescope::step
