#include "engine/graph/ops.h"

#include <array>

namespace fusescope {
namespace {

constexpr std::array kPointwiseOps{
#define POINTWISE(id, name, arity, rule, cost, cuda, ...) \
  PointwiseInfo{Pointwise::id, name, arity, TypeRule::rule, cost, cuda},
#include "engine/graph/pointwise_ops.def"
#undef POINTWISE
};

}  // namespace

std::string_view name_of(Op op) {
  constexpr std::array kNames{
      "input",          "full",       "iota",           "pointwise",   "copy_",       "reshape",
      "permute",        "expand",     "slice",          "flip",        "wait_tensor", "cat",
      "slice_scatter",  "gather",     "scatter",        "reduce",      "list_reduce", "scan",
      "sort",           "matmul",     "grouped_matmul", "convolution", "all_reduce",  "all_gather",
      "reduce_scatter", "all_to_all", "opaque",         "getitem"};
  static_assert(kNames.size() == static_cast<std::size_t>(Op::OpaqueItem) + 1);
  return kNames[static_cast<std::size_t>(op)];
}

std::span<const PointwiseInfo> pointwise_ops() { return kPointwiseOps; }

const PointwiseInfo& info_of(Pointwise op) { return kPointwiseOps[static_cast<std::size_t>(op)]; }

std::string_view name_of(Reduction reduction) {
  constexpr std::array kNames{"sum", "mean", "prod", "max", "min"};
  return kNames[static_cast<std::size_t>(reduction)];
}

}  // namespace fusescope
