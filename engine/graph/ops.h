#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace fusescope {

/// The primitives that every imported op is decomposed into. Node (graph.h) says which attributes each uses.
enum class Op : std::uint8_t {
  Input,
  Full,
  Iota,
  Pointwise,
  Update,
  Reshape,
  Permute,
  Expand,
  Slice,
  Flip,
  Wait,
  Cat,
  SliceScatter,
  Gather,
  Scatter,
  Reduce,
  ListReduce,
  Scan,
  Sort,
  Matmul,
  GroupedMatmul,
  Convolution,
  AllReduce,
  AllGather,
  ReduceScatter,
  AllToAll,
  Opaque,
  OpaqueItem,
};

std::string_view name_of(Op op);

/// A view only changes how its operand is indexed.
constexpr bool is_view(Op op) { return op >= Op::Reshape && op <= Op::Wait; }
constexpr bool is_collective(Op op) { return op >= Op::AllReduce && op <= Op::AllToAll; }
/// Whether the op is a launch of its own, which takes its operands from memory.
constexpr bool is_barrier(Op op) { return op >= Op::ListReduce; }

enum class Pointwise : std::uint8_t {
#define POINTWISE(id, ...) id,
#include "engine/graph/pointwise_ops.def"
#undef POINTWISE
};

/// How an op's operand type and result type follow from PyTorch's promotion of its operands.
enum class TypeRule : std::uint8_t {
  Same,     ///< Both are the promoted type.
  Float,    ///< As Same, but integers and bools become f32.
  Integer,  ///< As Same, for integers and bools only.
  Compare,  ///< Promoted operands, and a bool result.
  Logical,  ///< Bool operands and result.
  Select,   ///< A bool, then operands as for Same.
  Cast,     ///< The operand keeps its type, and the result has the type asked for.
};

struct PointwiseInfo {
  Pointwise id;
  std::string_view name;
  int arity;
  TypeRule rule;
  int cost;
  std::string_view cuda;
};

std::span<const PointwiseInfo> pointwise_ops();
const PointwiseInfo& info_of(Pointwise op);

/// Max and Min pass NaN on. On bools, Max is "any" and Min is "all".
enum class Reduction : std::uint8_t { Sum, Mean, Prod, Max, Min };

std::string_view name_of(Reduction reduction);

}  // namespace fusescope
