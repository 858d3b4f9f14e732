#include "profiler/trace/host.h"

#include <algorithm>
#include <limits>

#include "engine/support/scan.h"

namespace fusescope::trace {
namespace {

constexpr std::string_view kBackwardOp = "autograd::engine::evaluate_function";

bool is_op(std::string_view name) {
  return (has(name, "::") && !is_among(before(name, "::"), "autograd torch profiler fusescope")) ||
         is_generated(name);
}

}  // namespace

bool is_generated(std::string_view name) {
  return name.starts_with("triton_") || name.starts_with("cpp_") ||
         (name.starts_with("graph_") && has(name, "_cpp_"));
}

Host::Host(const Trace& trace) : trace_(trace), changes_(trace.threads) {
  contexts_.reserve(trace.ranges.size());
  std::vector<std::vector<int>> open_ranges(trace.threads);
  for (int range = 0; range < std::ssize(trace.ranges); ++range)
    open(range, open_ranges[trace.ranges[range].thread]);
  for (int thread = 0; thread < trace.threads; ++thread)
    close_until(std::numeric_limits<double>::infinity(), thread, open_ranges[thread]);
}

void Host::open(int range, std::vector<int>& open_ranges) {
  const Range& opened = trace_.ranges[range];
  close_until(opened.start, opened.thread, open_ranges);
  contexts_.push_back(within(open_ranges.empty() ? Context() : contexts_[open_ranges.back()], range));
  open_ranges.push_back(range);
  changes_[opened.thread].push_back({opened.start, range});
}

// A range that outlasts the one around it keeps that open, so the changes stay in order.
void Host::close_until(double time, int thread, std::vector<int>& open_ranges) {
  std::vector<Change>& changes = changes_[thread];
  while (!open_ranges.empty() && trace_.ranges[open_ranges.back()].end <= time) {
    const double end = std::max(changes.back().time, trace_.ranges[open_ranges.back()].end);
    open_ranges.pop_back();
    changes.push_back({end, open_ranges.empty() ? kNoRange : open_ranges.back()});
  }
}

Context Host::within(Context outer, int range) {
  const Range& opened = trace_.ranges[range];
  const std::string_view name = trace_[opened.name];
  Context context = outer;
  if (name == kStepMark) {
    main_thread_ = opened.thread;
  } else if (name.starts_with(kGraphMark) || name.starts_with("## Call CompiledFxGraph")) {
    if (outer.call == kNoRange) {
      context.call = range;
      context.op = kNoRange;
    }
    if (context.op == kNoRange && name.starts_with(kGraphMark)) context.graph = range;
  } else if (name.starts_with(kLineMark)) {
    context.line = range;
  } else if (name.starts_with(kModuleMark)) {
    context.module = range;
  } else if (name.starts_with(kBackwardOp)) {
    if (const auto forward = forward_ops_.find(opened.sequence); forward != forward_ops_.end()) {
      context.line = forward->second.line;
      context.module = forward->second.module;
    }
  } else if (is_op(name) || name.starts_with("gloo:")) {
    if (outer.op == kNoRange) context.op = range;
  } else if (!opened.is_annotation) {
    context.function = range;
  } else if (!name.starts_with("ProfilerStep#") && !name.starts_with("nccl:")) {
    context.region = range;
  }
  // The ops that make no autograd node have the number of the next that does, so the last one counts.
  if (opened.sequence >= 0 && outer.call == kNoRange) forward_ops_[opened.sequence] = context;
  return context;
}

Context Host::own_context(int thread, double time) const {
  const std::vector<Change>& changes = changes_[thread];
  const auto next = std::ranges::upper_bound(changes, time, {}, &Change::time);
  if (next == changes.begin() || std::prev(next)->innermost == kNoRange) return {};
  return contexts_[std::prev(next)->innermost];
}

Context Host::at(int thread, double time) const {
  Context context = own_context(thread, time);
  if (context.line == kNoRange && main_thread_ >= 0) context.line = own_context(main_thread_, time).line;
  return context;
}

}  // namespace fusescope::trace
