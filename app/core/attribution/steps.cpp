#include "app/core/attribution/steps.h"

#include <algorithm>
#include <limits>

#include "engine/support/text.h"

namespace fusescope::step {
namespace {

constexpr double kForever = std::numeric_limits<double>::infinity();

std::vector<const trace::Range*> ranges_named(const trace::Trace& trace, std::string_view prefix) {
  std::vector<const trace::Range*> found;
  for (const trace::Range& range : trace.ranges) {
    if (trace[range.name].starts_with(prefix)) found.push_back(&range);
  }
  return found;
}

std::vector<double> marked_bounds(const trace::Trace& trace) {
  std::vector<double> bounds;
  for (const trace::Range* mark : ranges_named(trace, trace::kStepMark)) bounds.push_back(mark->start);
  if (bounds.size() > 1) return bounds;
  bounds.clear();
  const std::vector<const trace::Range*> steps = ranges_named(trace, "ProfilerStep#");
  for (const trace::Range* step : steps) bounds.push_back(step->start);
  if (!steps.empty()) bounds.push_back(steps.back()->end);
  return bounds;
}

// A step may have several optimizers, so the last one's are counted.
std::vector<double> optimizer_bounds(const trace::Trace& trace) {
  const std::vector<const trace::Range*> steps = ranges_named(trace, "Optimizer.step#");
  std::vector<double> bounds{-kForever};
  for (const trace::Range* step : steps) {
    if (step->name == steps.back()->name && step->start >= bounds.back()) bounds.push_back(step->end);
  }
  return bounds;
}

// The shortest run of calls that the sequence repeats, by the Knuth-Morris-Pratt borders.
std::size_t period_of(const std::vector<GraphCall>& calls) {
  std::vector<std::size_t> border(calls.size());
  for (std::size_t i = 1; i < calls.size(); ++i) {
    std::size_t length = border[i - 1];
    while (length > 0 && calls[i].identity != calls[length].identity) length = border[length - 1];
    border[i] = length + (calls[i].identity == calls[length].identity ? 1 : 0);
  }
  const std::size_t period = calls.size() - border.back();
  return 2 * period <= calls.size() ? period : calls.size();
}

std::vector<double> call_bounds(const std::vector<GraphCall>& calls) {
  std::vector<double> bounds{-kForever};
  if (calls.empty()) return {-kForever, kForever};
  const std::size_t period = period_of(calls);
  for (std::size_t next = period; next <= calls.size(); next += period)
    bounds.push_back(next < calls.size() ? calls[next].start : kForever);
  return bounds;
}

// A profiler that stops just after a step leaves an empty one.
void drop_empty_steps(const Activity& activity, std::vector<double>& bounds) {
  const auto launches_between = [&](double start, double end) {
    const auto first = std::ranges::lower_bound(activity.dispatches, start, {}, &Dispatch::time);
    return first != activity.dispatches.end() && first->time < end;
  };
  std::vector<double> kept;
  for (std::size_t i = 0; i + 1 < bounds.size(); ++i) {
    if (launches_between(bounds[i], bounds[i + 1])) kept.push_back(bounds[i]);
  }
  if (!kept.empty()) kept.push_back(bounds.back());
  bounds = std::move(kept);
}

// One optimizer step may follow several calls of the graphs. If all of those come before the last, the trace
// ends on a whole step.
std::vector<double> counted_bounds(const Activity& activity, const std::vector<GraphCall>& calls,
                                   std::string& counted_from) {
  std::vector<double> bounds = optimizer_bounds(activity.trace);
  if (bounds.size() > 1 && (calls.empty() || calls.back().start < bounds.back())) bounds.back() = kForever;
  drop_empty_steps(activity, bounds);
  counted_from = bounds.empty() ? "the graphs' calls" : "the optimizer's steps";
  return bounds.empty() ? call_bounds(calls) : bounds;
}

}  // namespace

int Steps::at(double time) const {
  const int step = static_cast<int>(std::ranges::upper_bound(bounds, time) - bounds.begin()) - 1;
  return step < count() ? step : kNoStep;
}

Steps find_steps(const Activity& activity, const std::vector<GraphCall>& calls) {
  Steps steps{.bounds = marked_bounds(activity.trace)};
  drop_empty_steps(activity, steps.bounds);
  const bool is_marked = !steps.bounds.empty();
  if (!is_marked) {
    std::string counted_from;
    steps.bounds = counted_bounds(activity, calls, counted_from);
    steps.note = fmt::format("The trace marks no steps. From {}, it holds {}.", counted_from,
                             counted(steps.count(), "step"));
  }
  // What was launched before the first mark is the tail of an earlier step.
  const auto first = std::ranges::find_if(activity.dispatches, &Dispatch::was_launched);
  const double first_start =
      first == activity.dispatches.end() ? -kForever : activity.runs[first->runs[0]].start;
  for (const Dispatch& dispatch : activity.dispatches) {
    const bool is_earlier = is_marked && !dispatch.was_launched && dispatch.time < first_start;
    steps.of_dispatch.push_back(is_earlier ? kNoStep : steps.at(dispatch.time));
  }
  return steps;
}

}  // namespace fusescope::step
