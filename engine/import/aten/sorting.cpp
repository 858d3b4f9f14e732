// Sorts, and the ops that pick by rank. A Sort node gives positions, and values are gathered from those.

#include "engine/import/aten/formula.h"
#include "engine/support/error.h"

namespace fusescope::aten {
namespace {

/// A tensor with at least one axis, and the first positions of its order along one.
struct Ranking {
  NodeId x{};
  int axis = 0;
  NodeId positions{};
};

Ranking ranked(GraphBuilder& b, NodeId x, int axis, bool descending, std::optional<std::int64_t> count = {}) {
  constexpr std::int64_t kLongestSort = 1 << 30;  // the kernel counts in 32 bits
  x = with_an_axis(b, x);
  Shape shape = b.shape(x);
  const std::int64_t length = shape[axis];
  if (length > kLongestSort) throw Unsupported();
  shape[axis] = count.value_or(length);
  if (length == 1 || element_count(shape) == 0) return {x, axis, b.full(DType::I64, shape, std::int64_t{0})};
  x = b.strided_operand(x);
  return {x, axis,
          b.add({.op = Op::Sort,
                 .inputs = {x},
                 .type = contiguous(DType::I64, shape),
                 .axes = {axis},
                 .descending = descending})};
}

Tuple values_and_positions(GraphBuilder& b, const Ranking& ranking, const Shape& shape) {
  const NodeId values = element_count(shape) == 0 ? b.full(b.dtype(ranking.x), shape, false)
                                                  : b.gather(ranking.x, ranking.axis, ranking.positions);
  return Tuple{b.reshape(values, shape), b.reshape(ranking.positions, shape)};
}

Results sort_along(GraphBuilder& b, const Arguments& a) {
  const NodeId x = a.tensor();
  return values_and_positions(b, ranked(b, x, axis_of(b, x, a, -1), a.flag("descending")), b.shape(x));
}

Results sort_positions(GraphBuilder& b, const Arguments& a) {
  const NodeId x = a.tensor();
  return b.reshape(ranked(b, x, axis_of(b, x, a, -1), a.flag("descending")).positions, b.shape(x));
}

Results sort_first_axis(GraphBuilder& b, const Arguments& a) {
  return values_and_positions(b, ranked(b, a.tensor(), 0, false), b.shape(a.tensor())).front().value();
}

std::int64_t rank_argument(const GraphBuilder& b, const Arguments& a, int axis, std::int64_t least) {
  const std::int64_t length = b.rank(a.tensor()) == 0 ? 1 : b.shape(a.tensor())[axis];
  const std::int64_t k = a.integer("k");
  if (k < least || k > length)
    throw UserError(
        fmt::format("k is {}, but must be from {} to {}, the size of the axis", k, least, length));
  return k;
}

// PyTorch leaves open which of equal elements it takes, and without `sorted` their order too.
Results top_k(GraphBuilder& b, const Arguments& a) {
  const NodeId x = a.tensor();
  const int axis = axis_of(b, x, a, -1);
  const std::int64_t k = rank_argument(b, a, axis, 0);
  if (b.rank(x) == 0) return values_and_positions(b, ranked(b, x, axis, false), {});
  const Ranking ranking = ranked(b, x, axis, a.flag("largest", true), k);
  return values_and_positions(b, ranking, b.shape(ranking.positions));
}

Shape shape_of_one_rank(const GraphBuilder& b, const Arguments& a, int axis) {
  Shape shape = b.shape(a.tensor());
  if (shape.empty()) return shape;
  shape[axis] = 1;
  if (!a.flag("keepdim")) shape.erase(shape.begin() + axis);
  return shape;
}

Results kth_value(GraphBuilder& b, const Arguments& a) {
  const int axis = axis_of(b, a.tensor(), a, -1);
  const std::int64_t k = rank_argument(b, a, axis, 1);
  Ranking ranking = ranked(b, a.tensor(), axis, false, k);
  ranking.positions = b.copy(b.slice(ranking.positions, axis, k - 1, 1));
  return values_and_positions(b, ranking, shape_of_one_rank(b, a, axis));
}

// The lower of two middle elements. NaNs sort last, so the first of them follows all the numbers.
template <bool kSkipsNan>
Tuple median_of(GraphBuilder& b, NodeId x, int axis, const Shape& shape) {
  Ranking ranking = ranked(b, x, axis, false);
  const std::int64_t length = b.shape(ranking.x)[axis];
  if (length == 0) throw UserError("an axis of size 0 has no median");
  const Term elements(b, ranking.x);
  const Term numbers =
      elements.apply(Pointwise::Eq, elements).reduce(Reduction::Sum, {axis}, true, DType::I64);
  const Term middle = (numbers - std::int64_t{1}).apply(Pointwise::TruncDiv, std::int64_t{2});
  const Term rank = kSkipsNan ? middle : (numbers < length).where(numbers, middle);
  ranking.positions = b.gather(ranking.positions, axis, rank.node());
  return values_and_positions(b, ranking, shape);
}

template <bool kSkipsNan>
Results median(GraphBuilder& b, const Arguments& a) {
  const NodeId x = a.tensor();
  if (a.has("dim")) {
    const int axis = axis_of(b, x, a);
    return median_of<kSkipsNan>(b, x, axis, shape_of_one_rank(b, a, axis));
  }
  if (element_count(b.type(x)) == 0)
    return b.full(float_type(b, x), {}, std::numeric_limits<double>::quiet_NaN());
  return median_of<kSkipsNan>(b, flattened(b, x), 0, {}).front().value();
}

}  // namespace

const OpRows kSortingRows{
    {"sort", "self dim descending stable", sort_along},
    {"argsort", "self dim descending stable", sort_positions},
    {"msort", "self", sort_first_axis},
    {"topk", "self k dim largest sorted", top_k},
    {"kthvalue", "self k dim keepdim", kth_value},
    {"median", "self dim keepdim", median<false>},
    {"nanmedian", "self dim keepdim", median<true>},
};

}  // namespace fusescope::aten
