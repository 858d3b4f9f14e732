#pragma once

#include <cstdint>
#include <vector>

#include "engine/graph/groups.h"
#include "profiler/runtime/common/loaded_launch.h"

namespace fusescope {

/// One matrix of a matmul, as BLAS can take it. Strides are in elements.
struct Matrix {
  std::byte* data = nullptr;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  bool row_major = true;
  std::int64_t leading = 1;  ///< From one row to the next, or one column to the next.
  std::int64_t batch_stride = 0;
};

/// A MatmulCall on addresses, `batch` times. c is row-major.
struct BoundMatmul {
  DType dtype = DType::F32;         ///< Of a and b.
  DType result_dtype = DType::F32;  ///< The same, or f32 for 16-bit operands. A bias has it too.
  std::int64_t batch = 1;
  Matrix a;
  Matrix b;
  Matrix c;
  const std::byte* bias = nullptr;  ///< One row, or null.
  int algorithm = 0;
  const std::byte* addend = nullptr;  ///< These are as in MatmulCall, or null.
  Activation activation = Activation::None;
  std::byte* before_activation = nullptr;
};

BoundMatmul bind_matmul(const MatmulCall& matmul, const Addresses& addresses);

/// Bytes that an all-to-all moves between two positions in its group.
struct PeerCopy {
  int sender = 0;
  int receiver = 0;
  std::int64_t from_offset = 0;
  std::int64_t to_offset = 0;
  std::int64_t bytes = 0;
};

/// One tensor's collective.
struct BoundCollective {
  Op op = Op::AllReduce;
  /// Max for a sum of bools, as in PyTorch.
  Reduction reduction = Reduction::Sum;
  DType dtype = DType::F32;
  const std::byte* from = nullptr;
  std::int64_t from_bytes = 0;
  std::byte* to = nullptr;
  std::int64_t to_bytes = 0;
  GroupLayout group;
  std::vector<PeerCopy> copies;  ///< Of an all-to-all, for the whole group.
};

/// Leaves out empty tensors. Throws UserError for a call that NCCL could not make on `ranks` ranks.
std::vector<BoundCollective> bind_collectives(const CollectiveCall& collective, const Graph& graph, int ranks,
                                              const Addresses& addresses);

}  // namespace fusescope
