// The launch shape of a column kernel.

#include <algorithm>

#include "engine/schedule/shape_draft.h"
#include "engine/schedule/shared_memory.h"
#include "engine/support/numbers.h"

namespace fusescope {
namespace {

// One block reads this many bytes of partial results sooner than a second kernel starts.
constexpr int kMostCombinedBytes = 98304;
constexpr int kMostHeldDown = 64;  // elements in one thread's registers
constexpr int kRingStages = 4;

bool has_statistic(const Body& body) {
  return std::ranges::any_of(body.values,
                             [](const Value& value) { return value.statistic != Statistic::None; });
}

std::int64_t result_bytes(const Body& body) {
  std::int64_t bytes = 0;
  for (const Value& value : body.values) bytes += value.kind == ValueKind::Reduce ? element_bytes(value) : 0;
  return bytes;
}

// A tile that divides the row leaves no thread idle. A narrow one needs fewer partial results for each block.
int widest_even_tile(std::int64_t vectors, int most) {
  for (int tile = power_of_two(vectors, most); tile >= 8; tile /= 2) {
    if (round_up(vectors, std::int64_t{tile}) * 8 <= vectors * 9) return tile;
  }
  return power_of_two(vectors, std::min(most, 8));
}

// Registers for several rows of four or more tensors would leave too few threads to keep the memory busy.
bool wants_ring(const ShapeDraft& draft) {
  constexpr std::int64_t kLeastRows = 4096;
  const Body& body = draft.body;
  if (draft.asked(Knob::NumStages) || draft.asked(Knob::Unroll) || body.rows < kLeastRows) return false;
  std::int64_t bytes = 0;
  for (const ValueId id : ring_loads(body, draft.shape))
    bytes += size_of(body.values[id].dtype) * draft.shape.vector;
  const auto is_large = [&](ValueId id) {
    return is_direct_load(body.values[id]) && body.values[id].by_row && body.values[id].by_column;
  };
  const auto tensors = std::ranges::count_if(live_values(body), is_large) +
                       std::ranges::count(body.stores, Level::Full, &StoreOp::level);
  const bool fits_twice =
      bytes * kRingStages * draft.shape.block <= draft.target.shared_bytes_per_block * 2 / 5;
  return tensors >= 4 && bytes >= 32 && fits_twice;
}

std::optional<Refusal> choose_one_pass(ShapeDraft& draft) {
  const Body& body = draft.body;
  LaunchShape& shape = draft.shape;
  const bool may_split = draft.asked_or(Knob::Split, 2) > 1 && body.rows * body.columns >= 1 << 18;
  // Larger blocks leave fewer partial results. Stores, rings and statistics need the registers instead.
  const bool is_light = std::ranges::all_of(draft.streams, &Stream::is_load) &&
                        !draft.asked(Knob::NumStages) && !has_statistic(body);
  const int block = may_split && is_light && body.rows >= 4096 ? 512 : 256;
  shape.block = draft.asked_or(Knob::Block, std::max(block, draft.asked_or(Knob::Tile, 0)));
  // With no one large operand, as under a cat, there are several that each need registers.
  const auto vector_bytes =
      static_cast<int>(draft.load_streams() == 0 ? 32 : std::max<std::int64_t>(draft.loaded_bytes(), 2));
  // A few rows are best left to one thread. Otherwise a warp spans the tile, or less when that gives more
  // blocks.
  int tile =
      body.rows <= 16
          ? power_of_two(draft.vectors, shape.block)
          : widest_even_tile(draft.vectors,
                             std::min(std::max(power_of_two(256 / vector_bytes, 128), kWarp), shape.block));
  while (!may_split && tile > 4 && draft.vectors / tile < draft.target.multiprocessors &&
         shape.block / tile < body.rows)
    tile /= 2;
  const bool has_ring = may_split && wants_ring(draft);
  shape.tile = draft.asked_or(Knob::Tile, has_ring ? std::min(tile, 16) : tile);
  if (auto why = why_tile_too_wide(shape)) return why;

  const std::int64_t rows_each = ceil_div(body.rows, shape.block / shape.tile);
  const std::int64_t in_flight = has_ring ? 1 : may_split ? std::clamp(64 / vector_bytes, 2, 16) : 8;
  shape.unroll = draft.asked_or(Knob::Unroll, std::min(rows_each, draft.vectors_in_registers(in_flight)));
  const std::int64_t threads =
      draft.resident_threads() * (!has_ring && vector_bytes * in_flight < 64 ? 2 : 1);
  const std::int64_t wanted = threads / shape.block / ceil_div(draft.vectors, shape.tile);
  const std::int64_t useful = rows_each / (std::int64_t{2} * shape.unroll);
  shape.split = draft.asked_or(Knob::Split,
                               may_split ? std::clamp<std::int64_t>(std::min(wanted, useful), 1, 4096) : 1);
  shape.last_block_combines =
      shape.split > 1 && result_bytes(body) * shape.tile * shape.vector * shape.split <= kMostCombinedBytes;
  if (has_ring) shape.stages = kRingStages;
  return std::nullopt;
}

// A block has whole columns. The narrower its tile, the longer the columns that its registers can hold.
std::optional<Refusal> choose_several_passes(ShapeDraft& draft) {
  const Body& body = draft.body;
  LaunchShape& shape = draft.shape;
  if (draft.asked_or(Knob::Split, 1) > 1 || draft.asked(Knob::NumStages)) {
    return shape_refusal(
        "goes down its columns again with a reduction's result, so it takes no split and no ring");
  }
  // Each thread's results cost as much to combine as dozens of elements, so it takes as many rows as it can
  // hold.
  const auto streams = static_cast<int>(std::max<std::int64_t>(draft.load_streams(), 1));
  const int most_held = std::clamp(kMostHeldDown / shape.vector / streams, 1, 16);
  const int down = power_of_two(ceil_div(body.rows, draft.asked_or(Knob::Unroll, most_held)), 128);
  const int sector =
      power_of_two(32 * streams / std::max<std::int64_t>(draft.loaded_bytes(), 2), kWarp);  // in vectors
  int tile = std::min(std::max({draft.asked_or(Knob::Block, 128) / down, sector, 4}),
                      power_of_two(draft.vectors, kLargestBlock));
  while (tile > sector && draft.vectors / tile < 2 * std::int64_t{draft.target.multiprocessors} &&
         tile * down > 64)
    tile /= 2;
  shape.tile = draft.asked_or(Knob::Tile, tile);
  shape.block = draft.asked_or(Knob::Block, std::clamp(shape.tile * down, kWarp, std::max(shape.tile, 512)));
  if (auto why = why_tile_too_wide(shape)) return why;

  const std::int64_t needed = ceil_div(body.rows, shape.block / shape.tile);
  shape.unroll = draft.asked_or(Knob::Unroll, needed <= most_held ? needed : std::min(most_held, 4));
  shape.persistent = needed <= shape.unroll;
  return std::nullopt;
}

}  // namespace

std::optional<Refusal> choose_column_shape(ShapeDraft& draft) {
  return pass_count(draft.body) > 1 ? choose_several_passes(draft) : choose_one_pass(draft);
}

}  // namespace fusescope
