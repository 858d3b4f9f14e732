// Matrix products.

#include "engine/import/aten/formula.h"
#include "engine/support/error.h"

namespace fusescope::aten {
namespace {

bool library_multiplies(DType dtype) { return is_float(dtype) && !is_fp8(dtype); }

Shape with_tail(Shape shape, const Shape& tail) {
  shape.insert(shape.end(), tail.begin(), tail.end());
  return shape;
}

template <std::size_t kLeftRank, std::size_t kRightRank>
Results product(GraphBuilder& b, const Arguments& a) {
  const NodeId left = a.tensor("mat1");
  const NodeId right = a.tensor("mat2");
  if (b.rank(left) != kLeftRank || b.rank(right) != kRightRank) {
    throw UserError(fmt::format("cannot multiply {} by {}: they need {} and {} axes", to_string(b.type(left)),
                                to_string(b.type(right)), kLeftRank, kRightRank));
  }
  const bool plain = kLeftRank == kRightRank && kLeftRank > 1 && library_multiplies(b.dtype(left));
  return plain ? b.matmul(left, right) : general_matmul(b, left, right);
}

// beta * self + alpha * (mat1 @ mat2)
template <std::size_t kLeftRank, std::size_t kRightRank>
Results add_product(GraphBuilder& b, const Arguments& a) {
  const Term raw = Term(b, std::get<NodeId>(product<kLeftRank, kRightRank>(b, a))).with_role("product");
  const Shape shape = b.shape(raw.node());
  const NodeId self = a.tensor();
  if (b.dtype(self) != b.dtype(raw.node()) || broadcast_shapes(b.shape(self), shape) != shape) {
    throw UserError(fmt::format("{} cannot be added to the product, which is {}", to_string(b.type(self)),
                                to_string(b.type(raw.node()))));
  }
  const Term scaled = a.real("alpha", 1) == 1 ? raw : raw * a.real("alpha");
  const double beta = a.real("beta", 1);
  if (beta == 0) return scaled.node();  // not even a NaN in self has an effect
  return (beta == 1 ? scaled + self : Term(b, self).fma(beta, scaled)).node();
}

Results matmul(GraphBuilder& b, const Arguments& a) {
  const NodeId left = a.tensor();
  return general_matmul(b, left, a.tensor("other"));
}

Results linear(GraphBuilder& b, const Arguments& a) {
  const NodeId input = a.tensor("input");
  const NodeId weight = a.tensor("weight");
  const Term result(b, general_matmul(b, input, b.rank(weight) == 2 ? b.transpose(weight, 0, 1) : weight));
  return (a.has("bias") ? result + a.tensor("bias") : result).node();
}

Results outer(GraphBuilder& b, const Arguments& a) {
  if (b.rank(a.tensor()) != 1 || b.rank(a.tensor("vec2")) != 1)
    throw UserError("both operands must be vectors");
  return b.pointwise(Pointwise::Mul, {b.unsqueeze(a.tensor(), 1), a.tensor("vec2")});
}

constexpr OpRow kMatmulRows[]{
    {"mm.default", "mat1 mat2", product<2, 2>},
    {"bmm.default", "mat1 mat2", product<3, 3>},
    {"mv", "mat1 mat2", product<2, 1>},
    {"dot", "mat1 mat2", product<1, 1>},
    {"addmm.default", "self mat1 mat2 beta alpha", add_product<2, 2>},
    {"baddbmm.default", "self mat1 mat2 beta alpha", add_product<3, 3>},
    {"addmv", "self mat1 mat2 beta alpha", add_product<2, 1>},
    {"matmul", "self other", matmul},
    {"linear", "input weight bias", linear},
    {"outer", "self vec2", outer},
    {"einsum", "equation tensors path", einsum},
};

}  // namespace

NodeId general_matmul(GraphBuilder& builder, NodeId a, NodeId b) {
  if (!library_multiplies(builder.dtype(a)) && builder.dtype(a) == builder.dtype(b)) throw Unsupported();
  const Shape left = builder.shape(a);
  const Shape right = builder.shape(b);
  if (left.empty() || right.empty()) throw UserError("a 0-d tensor is not a matrix");
  if (right.size() <= 2) {  // the batch folds into the rows
    Shape result(left.begin(), left.end() - 1);
    const NodeId rows = builder.reshape(a, {element_count(result), left.back()});
    if (right.size() == 2) result.push_back(right[1]);
    return builder.reshape(builder.matmul(rows, right.size() == 2 ? b : builder.unsqueeze(b, 1)), result);
  }
  const Shape left_matrix = left.size() == 1 ? Shape{1, left[0]} : Shape(left.end() - 2, left.end());
  const Shape right_matrix(right.end() - 2, right.end());
  const Shape left_batch = left.size() == 1 ? Shape{} : Shape(left.begin(), left.end() - 2);
  const Shape batch = broadcast_shapes(left_batch, Shape(right.begin(), right.end() - 2));
  const auto batched = [&](NodeId x, const Shape& matrix) {
    const NodeId expanded = builder.expand(x, with_tail(batch, matrix));
    return builder.reshape(expanded, with_tail({element_count(batch)}, matrix));
  };
  const NodeId lefts = batched(a, left_matrix);
  const Shape result = left.size() == 1 ? Shape{right.back()} : Shape{left_matrix[0], right.back()};
  return builder.reshape(builder.matmul(lefts, batched(b, right_matrix)), with_tail(batch, result));
}

std::span<const OpRow> matmul_rows() { return kMatmulRows; }

}  // namespace fusescope::aten
