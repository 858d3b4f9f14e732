#include "app/core/attribution/graph_calls.h"

#include <algorithm>
#include <map>

namespace fusescope::step {
namespace {

using trace::kNoRange;

constexpr double kLeastFit = 0.9;

std::vector<GraphCall> marked_calls(const Activity& activity) {
  std::map<int, GraphCall> by_range;
  for (int index = 0; index < std::ssize(activity.dispatches); ++index) {
    const int range = activity.dispatches[index].context.call;
    if (range == kNoRange) continue;
    by_range[range].start = activity.trace.ranges[range].start;
    by_range[range].dispatches.push_back(index);
  }
  std::vector<GraphCall> calls;
  for (auto& [range, call] : by_range) calls.push_back(std::move(call));
  return calls;
}

/// Finds calls among the kernels that no call's range holds.
class UnmarkedCalls {
 public:
  UnmarkedCalls(const Activity& activity, const std::vector<Candidate>& candidates) : activity_(activity) {
    for (int index = 0; index < std::ssize(activity.dispatches); ++index) {
      if (activity.dispatches[index].context.call != kNoRange) continue;
      if (trace::is_generated(activity.name_of(activity.dispatches[index])))
        generated_.push_back(static_cast<int>(loose_.size()));
      loose_.push_back(index);
    }
    for (const Candidate& candidate : candidates) patterns_.push_back(pattern_of(candidate));
    std::ranges::stable_sort(patterns_, std::greater(),
                             [](const Pattern& each) { return each.kernels.size(); });
  }

  void add_to(std::vector<GraphCall>& calls) const {
    int free_from = 0;
    for (std::size_t at = 0; at < generated_.size();) {
      const auto pattern =
          std::ranges::find_if(patterns_, [&](const Pattern& each) { return starts_at(each, at); });
      if (pattern == patterns_.end()) {
        ++at;
        continue;
      }
      const int first = extended(generated_[at], pattern->calls_before, -1, free_from - 1);
      at += pattern->kernels.size();
      const int next = at < generated_.size() ? generated_[at] : static_cast<int>(loose_.size());
      free_from = 1 + extended(generated_[at - 1], pattern->calls_after, 1, next);
      calls.push_back({.start = activity_.dispatches[loose_[first]].time,
                       .dispatches = {loose_.begin() + first, loose_.begin() + free_from}});
    }
  }

 private:
  struct Pattern {
    std::vector<std::string_view> kernels;
    int calls_before = 0;  // of libraries, before its first generated kernel
    int calls_after = 0;
  };

  static Pattern pattern_of(const Candidate& candidate) {
    Pattern pattern;
    for (const GraphLaunch& launch : candidate.launches) {
      if (trace::is_generated(launch.name)) {
        pattern.kernels.push_back(launch.name);
        pattern.calls_after = 0;
      } else if (launch.name != "wait_tensor") {
        ++(pattern.kernels.empty() ? pattern.calls_before : pattern.calls_after);
      }
    }
    return pattern;
  }

  std::string_view name(int loose) const { return activity_.name_of(activity_.dispatches[loose_[loose]]); }

  bool starts_at(const Pattern& pattern, std::size_t at) const {
    if (pattern.kernels.empty() || at + pattern.kernels.size() > generated_.size()) return false;
    return std::ranges::all_of(pattern.kernels,
                               [&](std::string_view kernel) { return kernel == name(generated_[at++]); });
  }

  // Takes in so many calls, with the helpers beside them, short of `bound`.
  int extended(int edge, int calls, int direction, int bound) const {
    for (const bool has_calls = calls > 0; has_calls && edge + direction != bound; edge += direction) {
      const std::string_view next = name(edge + direction);
      if (trace::is_generated(next) || (!is_helper(next) && calls-- == 0)) break;
    }
    return edge;
  }

  const Activity& activity_;
  std::vector<int> loose_;      // dispatches
  std::vector<int> generated_;  // positions in loose_
  std::vector<Pattern> patterns_;
};

std::string_view marked_folder(const Activity& activity, const GraphCall& call) {
  for (const int index : call.dispatches) {
    const int mark = activity.dispatches[index].context.graph;
    if (mark != kNoRange)
      return std::string_view(activity.trace[activity.trace.ranges[mark].name])
          .substr(trace::kGraphMark.size());
  }
  return {};
}

// Calls with the same key are the same work, so a long trace is aligned once.
std::vector<trace::TextId> key_of(const Activity& activity, const GraphCall& call) {
  std::vector<trace::TextId> key;
  for (const int index : call.dispatches) {
    const Dispatch& dispatch = activity.dispatches[index];
    for (const int range : {dispatch.context.op, dispatch.context.graph}) {
      if (range != kNoRange)
        key.insert(key.end(), {activity.trace.ranges[range].name, activity.trace.ranges[range].shapes});
    }
    key.push_back(activity.runs[dispatch.runs[0]].name);
  }
  return key;
}

std::size_t identity_by_names(const Activity& activity, const GraphCall& call) {
  std::string names(marked_folder(activity, call));
  for (const int index : call.dispatches) {
    const std::string_view name = activity.name_of(activity.dispatches[index]);
    if (trace::is_generated(name) || name.ends_with("mm")) names += name;
  }
  return std::hash<std::string>()(names);
}

// The mark settles it for a graph that the trace is at all like. Two runs number their graphs alike, so it
// does not for any other.
void identify(const Activity& activity, const std::vector<Candidate>& candidates, GraphCall& call) {
  const std::string_view folder = marked_folder(activity, call);
  call.identity = identity_by_names(activity, call);
  std::tuple<bool, bool, double, bool> best;
  for (int index = 0; index < std::ssize(candidates); ++index) {
    const Candidate& candidate = candidates[index];
    Alignment alignment = align(activity, call.dispatches, candidate.launches);
    const bool is_marked = candidate.folder == folder;
    const bool is_like =
        alignment.fit >= kLeastFit || (is_marked && (alignment.fit >= 0.5 || candidate.launches.empty()));
    // Our kernels all have one name, so only the mark tells whose they are.
    const bool fits =
        candidate.is_ours ? is_marked : is_like && (candidate.has_symbols || !alignment.has_other_sizes);
    const std::tuple rank(fits, is_marked && fits, alignment.fit, !alignment.has_other_sizes);
    if (call.alignment && rank < best) continue;
    best = rank;
    call.alignment = std::make_shared<const Alignment>(std::move(alignment));
    if (fits) call.graph = index;
  }
  if (call.graph) call.identity = *call.graph;
}

}  // namespace

std::vector<GraphCall> graph_calls(const Activity& activity, const std::vector<Candidate>& candidates) {
  std::vector<GraphCall> calls = marked_calls(activity);
  UnmarkedCalls(activity, candidates).add_to(calls);
  std::ranges::stable_sort(calls, {}, &GraphCall::start);
  std::map<std::vector<trace::TextId>, const GraphCall*> known;
  for (GraphCall& call : calls) {
    const auto [earlier, is_new] = known.try_emplace(key_of(activity, call), &call);
    if (is_new) identify(activity, candidates, call);
    call.graph = earlier->second->graph;
    call.alignment = earlier->second->alignment;
    call.identity = earlier->second->identity;
  }
  return calls;
}

}  // namespace fusescope::step
