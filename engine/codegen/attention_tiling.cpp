#include "engine/codegen/attention_tiling.h"

#include <algorithm>
#include <numeric>

#include "engine/support/numbers.h"

namespace fusescope {
namespace {

std::int64_t shared_heads(const AttentionCall& call) {
  const std::int64_t heads = call.queries.type.shape[1];
  return std::gcd(heads / call.keys.type.shape[1], heads / call.values.type.shape[1]);
}

/// The columns of results that a block adds up.
std::int64_t result_columns(const AttentionProblem& problem, const AttentionTiling& tiling) {
  const std::int64_t of_keys = tiling.slice_of(problem.key_width);
  const std::int64_t of_values = tiling.slice_of(problem.value_width);
  switch (problem.pass) {
    case AttentionPass::Forward: return of_values;
    case AttentionPass::QueryGradient: return of_keys;
    case AttentionPass::KeyGradient: return of_keys + of_values;
    default: return tiling.streamed;
  }
}

/// The registers that a thread's scores and results take.
std::int64_t sum_registers(const AttentionProblem& problem, const AttentionTiling& tiling) {
  const int scores = tiling.streamed * (problem.pass == AttentionPass::Forward ? 1 : 2);
  return tiling.thread_rows * (result_columns(problem, tiling) + scores) / (tiling.tensor_cores ? 4 : 8) *
         size_of(compute_type(problem.dtype)) / 4;
}

/// Halves `number` while it is above `least` and `too_large` holds.
template <typename Test>
void halve_while(int& number, int least, const Test& too_large) {
  while (number > least && too_large()) number /= 2;
}

/// Starts from the tiles that reuse their operands most, and shrinks them until they fit.
AttentionTiling fitted_tiling(const AttentionProblem& problem, const Target& target, bool staged) {
  const bool tensor_cores = staged && is_half(problem.dtype);
  AttentionTiling tiling{.tensor_cores = tensor_cores, .staged = staged};
  // A mask or dropout takes registers for each score, and more warps hide its latency.
  if (tensor_cores && (problem.call.mask || problem.call.dropout > 0)) tiling.thread_rows = 2;
  const int fewest_rows = tensor_cores ? 2 : 1;
  const int fewest_streamed = tensor_cores ? 16 : 8;
  constexpr int kMostResultColumns = 256;
  tiling.slices = ceil_div(result_columns(problem, tiling), kMostResultColumns);

  const auto half_is_enough = [&] { return tiling.own() / 2 >= problem.own_length(); };
  halve_while(tiling.streamed, fewest_streamed,
              [&] { return tiling.streamed / 2 >= problem.streamed_length(); });
  const auto padded = [&](int step) { return round_up(problem.streamed_length(), step); };
  if (!tensor_cores) halve_while(tiling.streamed, 32, [&] { return padded(32) * 10 < padded(64) * 9; });
  halve_while(tiling.thread_rows, fewest_rows, half_is_enough);
  halve_while(tiling.warps, 1, half_is_enough);
  halve_while(tiling.thread_rows, 2,
              [&] { return block_count(problem, tiling) < 2 * target.multiprocessors; });

  const auto spills = [&] { return sum_registers(problem, tiling) > (tensor_cores ? 192 : 160); };
  if (tensor_cores) halve_while(tiling.thread_rows, 2, spills);
  halve_while(tiling.streamed, 32, spills);
  halve_while(tiling.thread_rows, fewest_rows, spills);

  const auto shared_bytes = [&](const AttentionTiling& of) {
    return lay_out_tiles(problem, of).shared_bytes;
  };
  // Smaller tiles are worth a second block on a multiprocessor, except in a forward without tensor cores.
  const std::int64_t half = target.shared_bytes_per_block / 2 - 1024;
  AttentionTiling smaller = tiling;
  halve_while(smaller.streamed, 32, [&] { return shared_bytes(smaller) > half; });
  if (tensor_cores) halve_while(smaller.thread_rows, 2, [&] { return shared_bytes(smaller) > half; });
  if (shared_bytes(smaller) <= half && (tensor_cores || problem.pass != AttentionPass::Forward))
    return smaller;

  const auto does_not_fit = [&] { return shared_bytes(tiling) > target.shared_bytes_per_block; };
  halve_while(tiling.streamed, 32, does_not_fit);
  halve_while(tiling.thread_rows, 2, does_not_fit);
  halve_while(tiling.streamed, 16, does_not_fit);
  halve_while(tiling.warps, 2, does_not_fit);
  return tiling;
}

/// Enough to give each multiprocessor some warps, if each split is worth the kernel that combines them.
std::int64_t split_count(const AttentionProblem& problem, const AttentionTiling& tiling,
                         const Target& target) {
  const std::int64_t warps = block_count(problem, tiling) * tiling.warps;
  const std::int64_t tiles = ceil_div(problem.streamed_length(), tiling.streamed);
  const std::int64_t wanted = std::int64_t{8} * target.multiprocessors / warps;
  if (problem.pass == AttentionPass::MaskGradient || wanted < 2 || tiles < 4) return 1;
  return ceil_div(tiles, ceil_div(tiles, std::min<std::int64_t>(wanted, 64)));
}

std::int64_t resident_blocks(const AttentionProblem& problem, const AttentionTiling& tiling,
                             const Target& target) {
  constexpr std::int64_t kRegisters = 65536;
  const bool drops = problem.call.dropout > 0;
  // For a thread's operands and addresses. A pass by key needs few, as its sums are not all live at once.
  const int others = tiling.tensor_cores && problem.by_key() && !drops ? 40 : 64;
  const std::int64_t by_registers =
      kRegisters / 32 / tiling.warps / (sum_registers(problem, tiling) + others);
  const std::int64_t by_memory =
      target.shared_bytes_per_block / (lay_out_tiles(problem, tiling).shared_bytes + 1024);
  return std::clamp<std::int64_t>(std::min(by_registers, by_memory), 1, drops ? 3 : 4);
}

}  // namespace

AttentionProblem::AttentionProblem(const AttentionCall& whole, AttentionPass which)
    : call(whole),
      pass(which),
      dtype(call.queries.type.dtype),
      batches(call.queries.type.shape[0]),
      queries(call.queries.type.shape[2]),
      keys(call.keys.type.shape[2]),
      key_width(call.keys.type.shape[3]),
      value_width(call.values.type.shape[3]),
      fold(pass == AttentionPass::MaskGradient ? 1 : shared_heads(call)),
      groups(call.queries.type.shape[1] / fold) {}

bool AttentionProblem::has_one_mask_row() const {
  return call.mask && (queries == 1 || call.mask->type.strides[2] == 0) &&
         (fold == 1 || call.mask->type.strides[1] == 0);
}

std::int64_t AttentionTiling::slice_of(std::int64_t width) const {
  return round_up(ceil_div(width, slices), 16);
}

AttentionTiling choose_tiling(const AttentionProblem& problem, const Target& target) {
  AttentionTiling tiling = fitted_tiling(problem, target, true);
  if (lay_out_tiles(problem, tiling).shared_bytes > target.shared_bytes_per_block)
    tiling = fitted_tiling(problem, target, false);
  tiling.splits = split_count(problem, tiling, target);
  tiling.resident = resident_blocks(problem, tiling, target);
  return tiling;
}

std::int64_t block_count(const AttentionProblem& problem, const AttentionTiling& tiling) {
  if (problem.pass != AttentionPass::MaskGradient) {
    return problem.batches * problem.groups * ceil_div(problem.own_length(), tiling.own()) * tiling.slices *
           tiling.splits;
  }
  const Shape& shape = problem.call.backward->grad_mask->type.shape;
  return shape[0] * shape[1] * ceil_div(shape[2], tiling.own()) * ceil_div(shape[3], tiling.streamed);
}

AttentionTiles lay_out_tiles(const AttentionProblem& problem, const AttentionTiling& tiling) {
  AttentionTiles all;
  // Rows that are an odd number of 16-byte vectors apart fall in different banks.
  const auto add = [&](AttentionTile tile, DType dtype, bool is_shared) {
    if (tile.pitch == 0) tile.pitch = (ceil_div(tile.columns * size_of(dtype), 16) | 1) * 16 / size_of(dtype);
    if (!is_shared) tile.rows = 0;
    tile.offset = all.shared_bytes;
    all.shared_bytes += tile.rows * tile.pitch * size_of(dtype);
    all.tiles.push_back(tile);
  };
  const auto columns = [&](std::int64_t width, bool is_sliced) {
    return is_sliced ? tiling.slices * tiling.slice_of(width) : round_up(width, 16);
  };
  const bool by_key = problem.by_key();
  const bool forward = problem.pass == AttentionPass::Forward;
  const int rows = by_key ? tiling.streamed : tiling.own();
  const int keys = by_key ? tiling.own() : tiling.streamed;
  const DType dtype = problem.dtype;
  add({"QueryTile", "Queries", rows, columns(problem.key_width, by_key)}, dtype, tiling.staged);
  add({"KeyTile", "Keys", keys, columns(problem.key_width, problem.pass == AttentionPass::QueryGradient)},
      dtype, tiling.staged);
  add({"ValueTile", "Values", keys,
       forward ? tiling.slice_of(problem.value_width) : columns(problem.value_width, false)},
      dtype, tiling.staged);
  if (!forward)
    add({"GradOutTile", "GradOut", rows, columns(problem.value_width, by_key)}, dtype, tiling.staged);
  if (by_key) add({"StatisticsTile", "Statistics", 2, rows}, compute_type(dtype), true);

  const std::optional<TensorRef>& mask = problem.call.mask;
  const bool is_one_row = problem.has_one_mask_row();
  add({"MaskTile", "Mask", is_one_row ? 1 : rows, round_up(keys, 16)}, mask ? mask->type.dtype : DType::Bool,
      mask && (tiling.tensor_cores || is_one_row));
  add({"ScratchTile", "Statistics", tiling.own(), tiling.streamed, tiling.streamed + 8}, compute_type(dtype),
      !tiling.tensor_cores || problem.pass == AttentionPass::MaskGradient);
  return all;
}

}  // namespace fusescope
