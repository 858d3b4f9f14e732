#include "engine/explain/shape_space.h"

#include <algorithm>
#include <set>
#include <utility>

#include "engine/impl/generated.h"
#include "engine/plan.h"
#include "engine/support/numbers.h"

namespace fusescope {
namespace {

/// Leaves a knob to the compiler.
constexpr int kOpen = -1;
/// Rows share a block only if each thread then has at most this many vectors of its row.
constexpr std::int64_t kLongestSharedRow = 16;
constexpr std::int64_t kResidentThreads = 2048;  // of a multiprocessor
/// Holding more of a row than this nearly always spills, and takes the longest to compile. A mixed kernel
/// also holds running results for each element.
constexpr int kMostHeldByBlock = 57344;
constexpr int kLargeStaging = 3072;  // vectors
constexpr int kMostMixedByBlock = 8192;
constexpr int kMostMixedByThread = 32;

bool is_free(Knob knob, const Task& task, const KnobChoices& only) {
  return !task.asked.contains(knob) && (only.empty() ? info_of(knob).tuned : only.contains(knob));
}

std::vector<int> listed_numbers(Knob knob) {
  return info_of(knob).numbers.empty() ? std::vector{0, 1} : info_of(knob).numbers;
}

std::vector<int> powers_of_two(std::int64_t least, std::int64_t most) {
  std::vector<int> values;
  for (int value = 1; value <= most; value *= 2) {
    if (value >= least) values.push_back(value);
  }
  return values;
}

class ShapeLister {
 public:
  ShapeLister(const Plan& plan, const Task& task, const KnobChoices& only)
      : plan_(plan),
        start_(task.shape),
        body_(shaped_body(task)),
        decided_(task.asked),
        request_(decided_),
        only_(only) {
    using enum Knob;
    const KnobValues own = knob_values(start_);
    // A shape that is refused with some of these asked for is not saved by asking for a later one.
    free_ = knobs_where([&](Knob knob) { return own.contains(knob) && is_free(knob, task, only); },
                        {Block, Vector, Tile, Cluster, Split, Persistent, Unroll});
  }

  std::vector<ShapePoint> run() && {
    add(start_);
    vary(0, start_);
    return std::move(points_);
  }

 private:
  void vary(std::size_t depth, const LaunchShape& so_far) {
    if (depth == free_.size()) {
      if (!only_.empty() || is_sensible(so_far)) add(so_far);
      return;
    }
    const Knob knob = free_[depth];
    for (const int value : only_.empty() ? values_for(knob, so_far) : only_.at(knob)) {
      if (value == kOpen) {
        vary(depth + 1, so_far);
        continue;
      }
      request_[knob] = value;
      const auto chosen = choose_shape(plan_.flow.graph, body_, request_, plan_.target);
      if (const auto* shape = std::get_if<LaunchShape>(&chosen)) vary(depth + 1, *shape);
      request_.erase(knob);
    }
  }

  /// Those that suit the kernel's size, or else the table's.
  std::vector<int> values_for(Knob knob, const LaunchShape& shape) const {
    const bool is_column = shape.family == Family::Column;
    switch (knob) {
      case Knob::Block: return powers_of_two(is_column ? 128 : 64, 1024);
      case Knob::Vector:
        if (shape.family == Family::Tiled)
          return powers_of_two(start_.vector / 2, std::max(start_.vector, 4));
        return powers_of_two(
            start_.vector / 2,
            is_column ? start_.vector : std::max(start_.vector, std::clamp(start_.vector * 2, 4, 8)));
      case Knob::Tile:
        if (shape.family == Family::Tiled) return powers_of_two(2, 32);
        if (is_column)
          return powers_of_two(std::min(start_.tile, 16),
                               std::max(start_.tile, start_.persistent ? 32 : 128));
        return powers_of_two(1, shape.block);
      case Knob::Cluster:
        return powers_of_two(1, std::clamp<std::int64_t>(vectors_in_row(shape) / shape.block, 1, 8));
      case Knob::Split: return splits_for(shape);
      case Knob::Unroll: return unrolls_for(shape);
      case Knob::NumStages:
        if (shape.family == Family::Row) return stages_for_row(shape);
        if (!is_column) return {kOpen, 2, 3, 4, 6, 8};
        return shape.unroll <= 2 ? std::vector{kOpen, 4} : std::vector{kOpen};
      default: return listed_numbers(knob);
    }
  }

  /// More than 64 elements in flight gain nothing, and take the longest to compile.
  std::vector<int> unrolls_for(const LaunchShape& shape) const {
    if (shape.persistent && shape.family != Family::Column) return {kOpen};
    std::vector<int> unrolls = powers_of_two(1, std::min(shape.vector <= 2 ? 16 : 8, 64 / shape.vector));
    if (shape.persistent) unrolls.push_back(kOpen);
    return unrolls;
  }

  /// A row that takes much shared memory may do better with more of it left to L2.
  static std::vector<int> stages_for_row(const LaunchShape& shape) {
    if (shape.stages < 2 || std::int64_t{shape.stages} * shape.unroll * shape.block < kLargeStaging)
      return {kOpen};
    return {kOpen, shape.stages * 2 / 3};
  }

  /// The compiler's own, and those that give each multiprocessor a whole number of blocks, as nearly as can
  /// be.
  std::vector<int> splits_for(LaunchShape shape) const {
    const bool is_row = shape.family == Family::Row;
    const std::int64_t most = is_row ? vectors_in_row(shape) / shape.block : body_.rows / 2;
    std::set<int> splits{1, std::exchange(shape.split, 1)};
    for (const int each :
         shape.family == Family::Column ? std::vector{1, 2, 4, 8} : std::vector{1, 2, 3, 4, 6, 8, 16}) {
      const std::int64_t split = std::int64_t{each} * plan_.target.multiprocessors / blocks(shape);
      if (split > 1 && split <= most) splits.insert(static_cast<int>(split));
    }
    // With many long rows, a split only evens out the last wave.
    for (const int split : {2, 4}) {
      if (is_row && split <= most) splits.insert(split);
    }
    return {splits.begin(), splits.end()};
  }

  /// Leaves out shapes that give most threads or multiprocessors nothing to do, or that will spill.
  bool is_sensible(const LaunchShape& shape) const {
    const std::int64_t multiprocessors = plan_.target.multiprocessors;
    if (blocks(shape) * 4 <= std::min(blocks(start_), multiprocessors) &&
        iterations(shape) > iterations(start_))
      return false;
    // Blocks that cannot all be resident only make more partial results.
    const bool keeps_columns = shape.family == Family::Column || shape.family == Family::Mixed;
    if (keeps_columns && shape.split > 1 && blocks(shape) * shape.block > kResidentThreads * multiprocessors)
      return false;
    if (shape.family == Family::Row || shape.family == Family::Mixed) return suits_row(shape);
    return shape.tile <= std::max<std::int64_t>(2 * vectors_in_row(shape), start_.tile);
  }

  bool suits_row(const LaunchShape& shape) const {
    const std::int64_t each =
        std::max<std::int64_t>(ceil_div(vectors_in_row(shape), shape.threads_per_row()), 1);
    if (shape.unroll >= 2 * each || (shape.tile > 1 && each > kLongestSharedRow)) return false;
    if (shape.threads_per_row() > std::max<std::int64_t>(2 * vectors_in_row(shape), start_.threads_per_row()))
      return false;
    const int held = shape.unroll * shape.vector;
    const int held_now = start_.unroll * start_.vector;
    if (shape.family == Family::Row) return held * shape.block <= kMostHeldByBlock;
    return held <= std::max(kMostMixedByThread, held_now) &&
           held * shape.block <= std::max(kMostMixedByBlock, held_now * start_.block);
  }

  std::int64_t vectors_in_row(const LaunchShape& shape) const {
    return ceil_div(body_.columns, shape.vector);
  }

  /// The vectors that one thread goes through.
  std::int64_t iterations(const LaunchShape& shape) const {
    return ceil_div(body_.rows * vectors_in_row(shape), blocks(shape) * shape.block);
  }

  std::int64_t blocks(const LaunchShape& shape) const { return block_count(body_, shape); }

  void add(const LaunchShape& shape) {
    ShapePoint point{.asked = request_, .blocks = blocks(shape)};
    std::erase_if(point.asked, [&](const auto& entry) { return decided_.contains(entry.first); });
    point.resolved = knob_values(shape);
    if (seen_.insert(point.resolved).second) points_.push_back(std::move(point));
  }

  const Plan& plan_;
  const LaunchShape start_;
  const Body& body_;
  const KnobValues& decided_;
  KnobValues request_;
  const KnobChoices& only_;
  std::vector<Knob> free_;
  std::set<KnobValues> seen_;
  std::vector<ShapePoint> points_;
};

/// Every combination of a library call's knobs. Only the library can refuse one.
std::vector<ShapePoint> call_points(const Task& task, const KnobValues& own, const KnobChoices& only) {
  std::vector<ShapePoint> points{{.resolved = own}};
  for (const auto& [knob, now] : own) {
    if (!is_free(knob, task, only)) continue;
    const std::vector<int> values = only.empty() ? listed_numbers(knob) : only.at(knob);
    for (ShapePoint point : std::vector(points)) {
      for (const int value : std::set(values.begin(), values.end())) {
        point.asked[knob] = point.resolved[knob] = value;
        if (value != now) points.push_back(point);
      }
    }
  }
  return points;
}

}  // namespace

ShapeSpace shape_space(const Program& program, int group, const KnobChoices& only) {
  const Plan& plan = *program.plan;
  const LaunchFacts& facts = program.launches[plan.tasks.leader_of(group)].facts;
  if (facts.knob_numbers.empty()) return {"fixed", {}, std::vector<ShapePoint>(1)};
  const Task& task = plan.implemented.tasks.first_of(group);
  return {facts.family, facts.sizes,
          task.bodies.empty() ? call_points(task, facts.knobs(), only) : ShapeLister(plan, task, only).run()};
}

}  // namespace fusescope
