#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "engine/program/attention_call.h"
#include "engine/program/target.h"

// How attention's kernels divide their work. assets/kernels/attention_scores.cuh explains the words.
namespace fusescope {

enum class AttentionPass : std::uint8_t { Forward, QueryGradient, KeyGradient, MaskGradient };

/// What one kernel has to do.
struct AttentionProblem {
  AttentionProblem(const AttentionCall& whole, AttentionPass which);

  const AttentionCall& call;
  AttentionPass pass;
  DType dtype;
  std::int64_t batches;
  std::int64_t queries;
  std::int64_t keys;
  std::int64_t key_width;
  std::int64_t value_width;
  std::int64_t fold;  ///< Heads that have the same keys and values, and so are rows of one matrix.
  std::int64_t groups;

  std::int64_t rows() const { return queries * fold; }
  /// Whether all rows of a matrix have the same mask.
  bool has_one_mask_row() const;
  bool by_key() const { return pass == AttentionPass::KeyGradient; }
  std::int64_t own_length() const { return by_key() ? keys : rows(); }
  std::int64_t streamed_length() const { return by_key() ? rows() : keys; }
};

struct AttentionTiling {
  bool tensor_cores = false;
  bool staged = true;  ///< Otherwise rows are too wide for shared memory, and are read where they lie.
  int warps = 4;
  int thread_rows = 4;
  int streamed = 64;
  std::int64_t slices = 1;    ///< Blocks that share the results' columns. Each works out the same scores.
  std::int64_t splits = 1;    ///< Blocks that share the streamed axis, and leave partial results.
  std::int64_t resident = 1;  ///< Blocks that a multiprocessor should have the registers for.

  int own() const { return warps * thread_rows * (tensor_cores ? 8 : 4); }
  std::int64_t slice_of(std::int64_t width) const;
};

AttentionTiling choose_tiling(const AttentionProblem& problem, const Target& target);

std::int64_t block_count(const AttentionProblem& problem, const AttentionTiling& tiling);

struct AttentionTile {
  std::string_view name;
  std::string_view matrix;
  std::int64_t rows = 0;  ///< 0 when it takes no shared memory.
  std::int64_t columns = 0;
  std::int64_t pitch = 0;
  std::int64_t offset = 0;  ///< In bytes.
};

struct AttentionTiles {
  std::vector<AttentionTile> tiles;
  std::int64_t shared_bytes = 0;
};

AttentionTiles lay_out_tiles(const AttentionProblem& problem, const AttentionTiling& tiling);

}  // namespace fusescope
