#include "engine/reference/split_sums.h"

#include <algorithm>
#include <cmath>

#include "engine/graph/convolution_node.h"
#include "engine/reference/convolution.h"
#include "engine/reference/fields.h"
#include "engine/reference/numbers.h"

namespace fusescope::reference {
namespace {

bool is_pointwise_convolution(const Node& node, const std::vector<Value>& operands) {
  const Convolution& convolution = node.convolution.value();
  const Shape& weight = convolution.result == ConvolutionResult::WeightGradient
                            ? node.type.shape
                            : operands[convolution.result == ConvolutionResult::Output ? 1 : 0].type.shape;
  return element_count(weight) == weight[0] * weight[1] && element_count(convolution.stride) == 1;
}

/// For each element of the result, the sum of its terms' squares.
Value squared_terms(ReferenceMachine& machine, Node node, const std::vector<Value>& operands) {
  node.type.dtype = DType::BF16;  // it has the range for squares, and their last bits do not matter
  std::vector<Value> squares;
  squares.reserve(operands.size());
  for (const Value& x : operands)
    squares.push_back(
        PlainOps{machine, x.type.shape}(Pointwise::Square, {range_fields(x).value}, DType::BF16));
  return range_fields(convolved(machine, node, squares)).value;
}

/// A weight gradient is not cut into slabs, so its operands' squares are made for a part of the batch at a
/// time.
Value squared_terms_by_batch(ReferenceMachine& machine, const Node& node, const std::vector<Value>& operands,
                             double scratch_bytes) {
  const std::int64_t batch = operands[0].type.shape[0];
  const auto bytes = static_cast<double>(dense_bytes(operands[0].type) + dense_bytes(operands[1].type));
  Value sum = full(machine, DType::F64, node.type.shape, 0.0);
  for (const Box& piece : pieces_of(whole_box({batch}), static_cast<double>(batch) * scratch_bytes / bytes)) {
    const auto part = [&](const Value& x) { return sliced(x, 0, piece.start[0], piece.size[0]); };
    sum = PlainOps{machine, node.type.shape}(
        Pointwise::Add, {sum, squared_terms(machine, node, {part(operands[0]), part(operands[1])})});
  }
  return sum;
}

}  // namespace

void allow_rounded_parts(ReferenceMachine& machine, const Graph& graph, const Node& node,
                         const std::vector<Value>& operands, const Value& result, double scratch_bytes) {
  using enum Pointwise;
  constexpr std::int64_t kShortSum = 512;
  constexpr double kLeastTermsAPart = 64;
  constexpr double kMostParts = 132;
  const std::int64_t depth = convolution_depth(graph, node);
  if (!is_half(node.type.dtype) || depth <= kShortSum || !is_pointwise_convolution(node, operands)) return;
  const PlainOps plain{machine, result.type.shape};
  const Value squares = node.convolution.value().result == ConvolutionResult::WeightGradient
                            ? squared_terms_by_batch(machine, node, operands, scratch_bytes)
                            : squared_terms(machine, node, operands);
  // A running total is at most about the whole sum plus the terms' root sum of squares, and its roundings add
  // up as a random walk.
  const Value total = plain(Add, {plain(Sqrt, {squares}), plain(Abs, {range_fields(result).value})});
  const FloatFormat format = format_of(node.type.dtype);
  const double unit =
      format.ulp * std::sqrt(std::min(static_cast<double>(depth) / kLeastTermsAPart, kMostParts));
  add_margin(machine, result, plain(Fma, {total, unit, unit * format.least_normal}));
}

}  // namespace fusescope::reference
