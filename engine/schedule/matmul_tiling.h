#pragma once

#include <cstdint>
#include <optional>

#include "engine/graph/graph.h"

namespace fusescope {

/// A product as the generated kernels take it (assets/kernels/matmul_tiles.cuh). A plain one has one group.
struct MatmulProblem {
  enum class Cut : std::uint8_t { Rows, Columns, Inner };

  /// In elements. The outer axis is a's rows or b's columns, and it or the inner one has a stride of 1.
  struct Strides {
    std::int64_t group = 0;
    std::int64_t outer = 0;
    std::int64_t inner = 0;
  };

  DType dtype = DType::F32;  ///< That is multiplied: f16 for FP8 operands, which it holds exactly.
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
  std::int64_t groups = 1;
  Cut cut = Cut::Inner;  ///< The axis that the groups divide.
  Strides a;
  Strides b;
  bool is_aligned = false;  ///< Every line of both operands starts at a whole vector.

  double flops() const;
};

/// The operands are matrices or batches that BLAS could take, and `offset`s are into aligned buffers.
MatmulProblem matmul_problem(const TensorType& a, std::int64_t a_offset, const TensorType& b,
                             std::int64_t b_offset, std::int64_t groups);
MatmulProblem grouped_problem(const Graph& graph, NodeId grouped_matmul);

/// The choices of assets/kernels/matmul_hopper.cuh.
struct HopperTiling {
  std::int64_t columns = 0;  ///< Of a tile.
  int stages = 0;
  int cluster = 1;
  std::int64_t blocks = 0;  ///< At most one for each multiprocessor.
};

/// Whether the copy engine and the warpgroup instructions can take it.
bool suits_hopper(const MatmulProblem& problem);
HopperTiling hopper_tiling(const MatmulProblem& problem, std::int64_t multiprocessors);

/// The tiles of 128 rows and these columns, if the groups' sizes are as awkward as they can be.
std::int64_t most_tiles(const MatmulProblem& problem, std::int64_t columns);

}  // namespace fusescope
