#include "engine/schedule/launch_shape.h"

#include <algorithm>
#include <array>

#include "engine/lower/tiling.h"
#include "engine/schedule/shape_draft.h"
#include "engine/schedule/shared_memory.h"
#include "engine/support/numbers.h"
#include "engine/support/text.h"

namespace fusescope {
namespace {

constexpr int kMostMixedResults = 32768;  // columns times column reductions, in one block's registers

std::optional<int> field_for(const LaunchShape& shape, Knob knob) {
  switch (knob) {
    case Knob::Block: return shape.block;
    case Knob::Vector: return shape.vector;
    case Knob::Unroll: return shape.unroll;
    case Knob::Tile: return shape.tile;
    case Knob::Cluster: return shape.cluster;
    case Knob::Split: return shape.split;
    case Knob::NumStages: return shape.stages;
    case Knob::Persistent: return static_cast<int>(shape.persistent);
    default: return std::nullopt;
  }
}

class ShapeChooser {
 public:
  ShapeChooser(const Graph& graph, const Body& body, const KnobValues& request, const Target& target)
      : graph_(graph), draft_{body, request, target, streams_of(graph, body)} {
    shape_.family = family_of(body);
  }

  std::variant<LaunchShape, Refusal> run() && {
    const std::vector<Knob> knobs = knobs_of(name_of(shape_.family));
    for (const auto& [knob, value] : draft_.request) {
      if (std::ranges::find(knobs, knob) == knobs.end()) {
        return Refusal{Rule::NotApplicable,
                       {},
                       fmt::format("is a {} kernel, which has no {}", name_of(shape_.family), name_of(knob))};
      }
      if (auto why = why_not_in_range(knob, value)) return shape_refusal(*why);
    }
    for (const Knob knob : knobs) {
      if (!field_for(shape_, knob)) shape_.others[knob] = draft_.asked_or(knob, info_of(knob).unset);
    }
    std::optional<Refusal> why = choose_vector();
    if (!why && shape_.family == Family::Pointwise) choose_pointwise();
    if (!why && shape_.family == Family::Tiled) why = choose_tiled();
    if (!why && shape_.family == Family::Column) why = choose_column_shape(draft_);
    if (!why && (shape_.family == Family::Row || shape_.family == Family::Mixed))
      why = choose_row_shape(draft_);
    if (!why) why = choose_stages();
    if (!why) why = why_too_much_shared();
    if (why) return *why;
    return shape_;
  }

 private:
  bool keeps_columns() const { return shape_.family == Family::Column || shape_.family == Family::Mixed; }
  bool vectors_fit(int width) const {
    return (!keeps_columns() && shape_.family != Family::Tiled) || body_.columns % width == 0;
  }

  // The widest vector that lets the most streams use wide accesses: 16 bytes of the narrowest type.
  // A thread of a tiled kernel has a square of elements, and each of these loads takes a register for each.
  std::int64_t scattered_loads() const {
    const Lanes lanes = lanes_of(body_, {.family = shape_.family, .vector = 2});
    std::int64_t count = 0;
    for (const ValueId id : live_values(body_)) {
      const Value& value = body_.values[id];
      if (value.kind != ValueKind::Load || !value.by_row ||
          lanes.stride_of(value.index, value.mask) != Stride::Scattered)
        continue;
      if (!is_direct_load(value)) {
        count += 2;  // with its address
      } else if (!runs_down_rows(body_, value.index, 2)) {
        ++count;
      }
    }
    return count;
  }

  // Overlapping windows read each element several times, so their loads are no streams, but they want vectors
  // too.
  std::vector<Stream> leading_accesses() const {
    std::vector<Stream> accesses = draft_.streams;
    if (!accesses.empty() || shape_.family != Family::Column) return accesses;
    for (const ValueId id : live_values(body_)) {
      const Value& value = body_.values[id];
      if (is_direct_load(value) && value.by_row && value.by_column)
        accesses.push_back({value.index, value.mask, value.dtype, true});
    }
    return accesses;
  }

  // In a small kernel, one thread's sines or logarithms in a row are all of its time.
  bool has_too_few_threads(int lanes) const {
    constexpr int kLeastFunctionCost = 16;
    constexpr int kMostCost = 64;
    if (shape_.family != Family::Pointwise && shape_.family != Family::Tiled) return false;
    const std::int64_t each = shape_.family == Family::Tiled ? lanes * lanes : lanes;
    if (body_.rows * body_.columns >= each * 256 * target_.multiprocessors) return false;
    std::int64_t cost = 0;
    for (const ValueId id : live_values(body_)) {
      const Value& value = body_.values[id];
      if (value.kind == ValueKind::Apply && value.by_column && info_of(value.op).cost >= kLeastFunctionCost)
        cost += info_of(value.op).cost;
    }
    return each * cost > kMostCost;
  }

  int natural_vector() const {
    // Partial statistics are several words each, and combining them is slow enough to want more threads.
    const auto is_statistic = [](const Value& value) {
      return value.kind == ValueKind::Load && value.statistic != Statistic::None;
    };
    if (std::ranges::any_of(body_.values, is_statistic)) return 1;
    int longest = 1;
    int most_lanes = shape_.family == Family::Tiled && scattered_loads() > 4 ? 4 : 16;
    while (most_lanes > 1 && has_too_few_threads(most_lanes)) most_lanes /= 2;
    const std::vector<Stream> accesses = leading_accesses();
    for (const Stream& stream : accesses) {
      longest = std::max(longest, 16 / size_of(stream.dtype));
      // A wider store would take two instructions that each fill half of every sector.
      most_lanes = std::min(most_lanes, (stream.is_load ? 32 : 16) / size_of(stream.dtype));
      // Each lane has running results of its own, which are not worth doubling for a mask's sake.
      if (shape_.family == Family::Column && size_of(stream.dtype) > 1) most_lanes = std::min(most_lanes, 8);
    }
    int best = 1;
    std::int64_t most = 0;
    for (int width = std::min(std::max(longest, 2), most_lanes); width > 1; width /= 2) {
      if (!vectors_fit(width) || body_.columns < width || (shape_.family == Family::Tiled && width > 8))
        continue;
      const Lanes lanes = lanes_of(body_, {.family = shape_.family, .vector = width});
      const std::int64_t vectorised = std::ranges::count_if(accesses, [&](const Stream& stream) {
        return lanes.stride_of(stream.address, stream.mask) == Stride::Contiguous;
      });
      if (vectorised > most) std::tie(best, most) = std::pair(width, vectorised);
    }
    return best;
  }

  std::optional<Refusal> choose_vector() {
    shape_.vector = draft_.asked(Knob::Vector) ? draft_.request.at(Knob::Vector) : natural_vector();
    draft_.vectors = lanes_of(body_, shape_).vectors_per_row();
    if (vectors_fit(shape_.vector)) return std::nullopt;
    return shape_refusal(fmt::format("has {} rows of {}, which vectors of {} do not divide", body_.rows,
                                     body_.columns, shape_.vector));
  }

  void choose_pointwise() {
    shape_.block = draft_.asked_or(Knob::Block, std::max(kWarp, power_of_two(draft_.vectors, 256)));
    const int in_flight = shape_.vector == 1 ? 4 : 2;
    shape_.unroll = draft_.asked_or(
        Knob::Unroll,
        draft_.vectors < 4 * draft_.resident_threads() || draft_.load_streams() > 3 ? 1 : in_flight);
  }

  // A warp of 8 by 4 squares, or of 2 vectors by 16 rows, uses whole sectors in both directions.
  std::optional<Refusal> choose_tiled() {
    const int vector = shape_.vector;
    shape_.transposes = body_.rows % vector == 0 && draft_.asked_or(Knob::Unroll, vector) == vector &&
                        std::ranges::any_of(draft_.streams, [&](const Stream& stream) {
                          return stream.mask.empty() && runs_down_rows(body_, stream.address, vector);
                        });
    shape_.block = draft_.asked_or(
        Knob::Block, std::max(shape_.transposes && vector > 2 ? 128 : 256, draft_.asked_or(Knob::Tile, 0)));
    shape_.tile = draft_.asked_or(
        Knob::Tile, power_of_two(draft_.vectors, shape_.transposes ? 8 : std::clamp(16 / vector, 2, 8)));
    shape_.unroll = draft_.asked_or(Knob::Unroll, shape_.transposes ? vector : std::clamp(8 / vector, 1, 8));
    return why_tile_too_wide(shape_);
  }

  std::optional<Refusal> choose_stages() {
    if (!keeps_columns() && !draft_.asked(Knob::NumStages)) return std::nullopt;
    if (shape_.family == Family::Row && (shape_.persistent || pass_count(body_) == 1)) {
      return shape_refusal(shape_.persistent
                               ? "holds each row in registers, so it has no use for shared memory"
                               : "goes through each row once, so it has no use for shared memory");
    }
    const bool has_ring = !ring_loads(body_, shape_).empty();
    if (draft_.asked(Knob::NumStages)) {
      shape_.stages = draft_.request.at(Knob::NumStages);
      if (has_ring) return std::nullopt;
      return shape_refusal("has no load of 4 or more aligned bytes a thread, which cp.async needs");
    }
    // A mixed kernel waits at a barrier in every row, so it needs the next rows to be on their way.
    if (has_ring && shape_.family == Family::Mixed &&
        body_.rows >= std::int64_t{8} * shape_.tile * shape_.split) {
      shape_.stages = 3;
      while (shape_.stages > 0 && lay_out_shared(body_, shape_).bytes > target_.shared_bytes_per_block / 3)
        --shape_.stages;
    }
    return std::nullopt;
  }

  std::optional<Refusal> why_too_much_shared() const {
    const SharedLayout layout = lay_out_shared(body_, shape_);
    if (layout.bytes <= target_.shared_bytes_per_block) return std::nullopt;
    Refusal why{Rule::SharedMemory};
    std::vector<std::string> parts;
    if (layout.ring_bytes > 0) {
      parts.push_back(fmt::format("{} of {}", counted(shape_.stages, "stage"),
                                  format_bytes(layout.ring_bytes / shape_.stages)));
    }
    for (const auto& [id, area] : layout.areas) {
      if (!body_.values[id].shared) continue;
      why.culprits.push_back(body_.values[id].node);
      parts.push_back(
          fmt::format("{} for '{}'", format_bytes(area.bytes), graph_[body_.values[id].node].name));
    }
    why.why = fmt::format("needs {} of shared memory{}, and a block has {}", format_bytes(layout.bytes),
                          parts.empty() ? "" : " (" + join(parts, ", ") + ")",
                          format_bytes(target_.shared_bytes_per_block));
    return why;
  }

  const Graph& graph_;
  ShapeDraft draft_;
  const Body& body_ = draft_.body;
  const Target& target_ = draft_.target;
  LaunchShape& shape_ = draft_.shape;
};

}  // namespace

std::string_view name_of(Family family) {
  constexpr std::array kNames{"pointwise", "tiled", "row", "column", "mixed"};
  return kNames[static_cast<std::size_t>(family)];
}

Family family_of(const Body& body) {
  if (reduces_columns(body)) return reduces_rows(body) ? Family::Mixed : Family::Column;
  if (reduces_rows(body)) return Family::Row;
  if (body.by_rows) return Family::Row;
  return body.rows > 1 ? Family::Tiled : Family::Pointwise;
}

Lanes lanes_of(const Body& body, const LaunchShape& shape) {
  return {body, shape.vector, shape.family == Family::Row};
}

std::int64_t block_count(const Body& body, const LaunchShape& shape) {
  const std::int64_t vectors = ceil_div(body.columns, shape.vector);
  const std::int64_t vectors_per_iteration = std::int64_t{shape.block} * shape.unroll;
  switch (shape.family) {
    case Family::Pointwise: return ceil_div(vectors, vectors_per_iteration);
    case Family::Tiled:
      return ceil_div(vectors, shape.tile) * ceil_div(body.rows, vectors_per_iteration / shape.tile);
    case Family::Row: return ceil_div(body.rows, shape.tile) * shape.cluster * shape.split;
    case Family::Column: return ceil_div(vectors, shape.tile) * shape.split;
    case Family::Mixed: break;
  }
  return shape.split;
}

KnobValues knob_values(const LaunchShape& shape) {
  KnobValues values = shape.others;
  for (const Knob knob : knobs_of(name_of(shape.family))) {
    if (const std::optional<int> value = field_for(shape, knob)) values[knob] = *value;
  }
  return values;
}

std::variant<LaunchShape, Refusal> choose_shape(const Graph& graph, const Body& body,
                                                const KnobValues& request, const Target& target) {
  return ShapeChooser(graph, body, request, target).run();
}

std::optional<Refusal> why_no_shape(const Graph& graph, const Body& body) {
  if (family_of(body) != Family::Mixed) return std::nullopt;
  std::array<NodeId, 2> culprits{};
  std::int64_t results = 0;
  for (const Value& value : body.values) {
    if (value.kind != ValueKind::Reduce) continue;
    culprits[static_cast<int>(value.down_columns)] = value.node;
    if (value.down_columns) results += body.columns;
  }
  if (results <= kMostMixedResults && body.columns <= kMostMixedResults / 4) return std::nullopt;
  return Refusal{
      Rule::TooLarge,
      {culprits[0], culprits[1]},
      fmt::format(
          "to reduce rows for '{}' and columns for '{}' in one pass, a block must hold a row of {} and {} "
          "running results, which its registers cannot",
          graph[culprits[0]].name, graph[culprits[1]].name, body.columns, results)};
}

std::optional<std::string> why_shape_is_slow(const Body& body, const Target& target) {
  const Family family = family_of(body);
  const bool is_large = body.rows * body.columns >= 1 << 20;
  if (family == Family::Mixed && is_large && body.columns < 128) {
    return fmt::format("would give a whole warp to each row of only {} elements", body.columns);
  }
  const auto transposes = [](const StoreOp& store) {
    return store.level == Level::Full && !store.changes_part && is_strided(store.address);
  };
  if (is_large && std::ranges::any_of(body.stores, transposes))
    return "would also transpose a result, for which neighbouring threads write distant addresses";
  if (can_split(body)) return std::nullopt;
  // Narrower tiles than this waste half of each sector.
  if (family == Family::Column && (is_large || body.rows >= 2048) &&
      body.columns < std::int64_t{16} * target.multiprocessors) {
    return fmt::format("could not split its {} of {} elements, and would leave most of the GPU idle",
                       counted(body.columns, "column"), body.rows);
  }
  const int blocks_a_row = target.architecture >= 90 ? kLargestCluster : 1;
  if (family == Family::Row && is_large && body.rows * blocks_a_row < target.multiprocessors / 2 &&
      body.columns > 1 << 17) {
    return fmt::format("could not split its {} of {} elements, and would leave most of the GPU idle",
                       counted(body.rows, "row"), body.columns);
  }
  return std::nullopt;
}

}  // namespace fusescope
