// A sort or a top-k, as one generated kernel.

#include "engine/codegen/sort.h"

#include <algorithm>
#include <cmath>

#include "engine/codegen/templates.h"
#include "engine/impl/cost.h"
#include "engine/impl/implementations.h"
#include "engine/schedule/sort_tiling.h"
#include "engine/support/numbers.h"
#include "engine/support/text.h"

namespace fusescope {
namespace {

// For each multiprocessor and microsecond, with keys of 4 bytes.
constexpr double kNetworkComparisonRate = 2.0e4;
constexpr double kMergeComparisonRate = 2.0e4;
constexpr double kLeastMergeUs = 6;  // its loads depend on each other

Cost sort_cost(const SortTiling& sort, const Traffic& traffic, const Target& target) {
  const auto as_real = [](std::int64_t count) { return static_cast<double>(count); };
  const double slowness = sort.item_bytes == 8 ? 1 : 1.5;
  const double levels = std::log2(as_real(sort.width));
  const double in_network = as_real(sort.blocks[0] * SortTiling::kThreads * sort.each) * levels *
                            (levels + 1) / 2 * (sort.folds > 1 ? 2 : 1);
  const double busy = as_real(std::min<std::int64_t>(sort.blocks[0], target.multiprocessors));
  Cost cost{traffic.bytes, kLaunchUs + memory_us(traffic, busy, target) +
                               slowness * in_network / (busy * kNetworkComparisonRate)};
  std::int64_t span = sort.width * sort.folds;
  for (const std::int64_t items : sort.merged) {
    const double comparisons =
        as_real(items * sort.ways) * std::log2(as_real(std::min(span, sort.wanted) + 1));
    cost.estimate_us +=
        kLeastMergeUs + slowness * comparisons / (target.multiprocessors * kMergeComparisonRate);
    span *= sort.ways;
  }
  return cost;
}

std::string sort_summary(const SortTiling& sort) {
  std::string summary = fmt::format("sort, {} x {}", sort.rows, sort.length);
  if (sort.wanted < sort.length) summary += fmt::format(", the first {}", sort.wanted);
  if (!sort.merged.empty())
    summary += fmt::format(", {} of {} runs", counted(sort.merged.size(), "merge"), sort.ways);
  return summary;
}

// The stages write two halves in turn, and the second stage writes no more than the first.
std::optional<TensorType> merge_scratch(const SortTiling& sort) {
  if (sort.merged.empty()) return std::nullopt;
  const std::int64_t items = sort.merged[0] + (sort.merged.size() > 1 ? sort.merged[1] : 0);
  return contiguous(DType::U8, {items, sort.item_bytes});
}

class GeneratedSort final : public Implementation {
  bool accepts(const Dataflow& flow, const Region& region) const override {
    return flow.graph[region.stored[0]].op == Op::Sort;
  }

  TasksOrRefusal make_tasks(const Problem& problem) const override {
    const Graph& graph = problem.flow.graph;
    const Region& region = problem.regions[0];
    return std::vector{one_op_task(graph, region, merge_scratch(sort_tiling(graph, region.stored[0])))};
  }

  Cost cost(const Graph& graph, const Task& task, const Target& target) const override {
    return sort_cost(sort_tiling(graph, task.calls[0]), traffic_of(graph, task), target);
  }

  void write(const Dataflow& flow, const Task& task, const Lifetimes& lifetimes, const LaunchContext& context,
             Launch& launch) const override {
    const NodeId sort = task.calls[0];
    launch.facts = {
        .kind = "generated", .impl = "generated", .summary = sort_summary(sort_tiling(flow.graph, sort))};
    write_template_kernel(context, launch,
                          [&](Writer& out) { return write_sort(out, flow.graph, sort, lifetimes); });
    launch.facts.bound_by_memory = false;
  }
};

}  // namespace

const Implementation& generated_sort() {
  static const GeneratedSort instance;
  return instance;
}

}  // namespace fusescope
