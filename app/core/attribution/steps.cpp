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

/// A graph's call, or an optimizer's step.
struct Landmark {
  double start = 0;
  bool is_optimizer = false;
  std::size_t identity = 0;

  bool is_like(const Landmark& other) const {
    return is_optimizer == other.is_optimizer && identity == other.identity;
  }
};

std::vector<Landmark> landmarks_of(const trace::Trace& trace, const std::vector<GraphCall>& calls) {
  std::vector<Landmark> landmarks;
  for (const GraphCall& call : calls) landmarks.push_back({call.start, false, call.identity});
  for (const trace::Range* step : ranges_named(trace, "Optimizer.step#"))
    landmarks.push_back({step->start, true, static_cast<std::size_t>(step->name)});
  std::ranges::stable_sort(landmarks, {}, &Landmark::start);
  return landmarks;
}

// The shortest run that the sequence repeats, by the Knuth-Morris-Pratt borders. With none, all of it.
std::size_t period_of(const std::vector<Landmark>& landmarks) {
  std::vector<std::size_t> border(landmarks.size());
  for (std::size_t i = 1; i < landmarks.size(); ++i) {
    std::size_t length = border[i - 1];
    while (length > 0 && !landmarks[i].is_like(landmarks[length])) length = border[length - 1];
    border[i] = length + (landmarks[i].is_like(landmarks[length]) ? 1 : 0);
  }
  const std::size_t period = landmarks.size() - border.back();
  return 2 * period <= landmarks.size() ? period : landmarks.size();
}

// Where nothing repeats, as when the sizes choose among graphs, a step ends with its optimizers.
std::vector<double> counted_bounds(const std::vector<Landmark>& landmarks) {
  std::vector<double> bounds{-kForever};
  const std::size_t period = landmarks.empty() ? 0 : period_of(landmarks);
  for (std::size_t next = 1; next < landmarks.size(); ++next) {
    const bool follows_update = landmarks[next - 1].is_optimizer && !landmarks[next].is_optimizer;
    if (period < landmarks.size() ? next % period == 0 : follows_update)
      bounds.push_back(landmarks[next].start);
  }
  if (period == 0 || landmarks.size() % period == 0) bounds.push_back(kForever);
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

void drop_compiling_steps(const trace::Trace& trace, Steps& steps) {
  constexpr double kLeastCompilationUs = 10'000;
  int last = kNoStep;
  for (const trace::Range& range : trace.ranges) {
    if (range.end - range.start > kLeastCompilationUs && trace[range.name].ends_with("(dynamo_timed)"))
      last = std::max(last, steps.at(range.start));
  }
  if (last == kNoStep) return;
  if (last + 1 == steps.count()) {
    steps.notes.emplace_back(
        "PyTorch was still compiling in the last step, so these times are far too long. Profile after a few "
        "warm steps.");
  } else {
    steps.notes.push_back(fmt::format("PyTorch was still compiling, so the first {} left out.",
                                      last == 0 ? "step is" : fmt::format("{} steps are", last + 1)));
    steps.bounds.erase(steps.bounds.begin(), steps.bounds.begin() + last + 1);
  }
}

// The ranks start their profilers at different times, and the early ones wait in their first collective.
void drop_unsynchronised_step(const Activity& activity, Steps& steps) {
  constexpr double kTimesTheOthers = 1.5;
  if (steps.count() < 2) return;
  std::vector<double> first(steps.count());
  for (const KernelRun& run : activity.runs) {
    const int step = steps.at(activity.dispatches[run.dispatch].time);
    if (step != kNoStep && first[step] == 0 && is_communication(activity.trace[run.name]))
      first[step] = run.end - run.start;
  }
  if (first[0] <= kTimesTheOthers * *std::max_element(first.begin() + 1, first.end())) return;
  steps.notes.emplace_back(
      "The first step is left out, as it waited for the other ranks to start their profilers.");
  steps.bounds.erase(steps.bounds.begin());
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
    steps.bounds = counted_bounds(landmarks_of(activity.trace, calls));
    steps.notes.push_back(
        fmt::format("The trace marks no steps. By the repeats of its graphs and optimizers, it holds {}.",
                    counted(steps.count(), "step")));
  }
  drop_compiling_steps(activity.trace, steps);
  drop_unsynchronised_step(activity, steps);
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
