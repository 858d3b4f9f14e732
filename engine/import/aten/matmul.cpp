// Matrix products.

#include <algorithm>

#include "engine/import/aten/formula.h"
#include "engine/support/error.h"

namespace fusescope::aten {
namespace {

bool library_multiplies(DType dtype) { return is_float(dtype) && !is_fp8(dtype); }

Shape with_tail(Shape shape, const Shape& tail) {
  shape.insert(shape.end(), tail.begin(), tail.end());
  return shape;
}

// Of two matrices, or two batches. cuBLASLt multiplies floats, and a generated kernel integers.
NodeId matrix_product(GraphBuilder& b, NodeId left, NodeId right, std::optional<DType> result) {
  const DType dtype = b.dtype(left);
  if (dtype != b.dtype(right) || library_multiplies(dtype)) return b.matmul(left, right, result);
  if (is_float(dtype) || dtype == DType::Bool) throw Unsupported();
  const int inner = static_cast<int>(b.rank(left)) - 1;
  if (b.shape(left)[inner] != b.shape(right)[inner - 1]) {
    throw UserError(fmt::format("cannot multiply {} by {}: the inner sizes do not match",
                                to_string(b.type(left)), to_string(b.type(right))));
  }
  const Term rows(b, b.unsqueeze(left, inner + 1));
  return (rows * b.unsqueeze(right, inner - 1)).reduce(Reduction::Sum, {inner}, false).node();
}

DType product_type(const GraphBuilder& b, const Arguments& a) {
  const DType own = b.dtype(a.tensor("mat1"));
  const DType asked = a.dtype("out_dtype", own);
  if (asked != own && asked != compute_type(own))
    throw UserError(fmt::format("a product of {} cannot be {}", name_of(own), name_of(asked)));
  return asked;
}

using Product = NodeId (*)(GraphBuilder&, const Arguments&, DType result);

template <std::size_t kLeftRank, std::size_t kRightRank>
NodeId ranked_product(GraphBuilder& b, const Arguments& a, DType result) {
  const NodeId left = a.tensor("mat1");
  const NodeId right = a.tensor("mat2");
  if (b.rank(left) != kLeftRank || b.rank(right) != kRightRank) {
    throw UserError(fmt::format("cannot multiply {} by {}: they need {} and {} axes", to_string(b.type(left)),
                                to_string(b.type(right)), kLeftRank, kRightRank));
  }
  const bool plain = kLeftRank == kRightRank && kLeftRank > 1;
  return plain ? matrix_product(b, left, right, result) : general_matmul(b, left, right, result);
}

// The sum of a batch of products is one product, whose inner axis runs through the batch.
NodeId summed_products(GraphBuilder& b, const Arguments& a, DType result) {
  const Shape left = b.shape(a.tensor("mat1"));
  const Shape right = b.shape(a.tensor("mat2"));
  if (left.size() != 3 || right.size() != 3 || left[0] != right[0])
    throw UserError(
        fmt::format("{} and {} are not two batches of one size", to_string(left), to_string(right)));
  const NodeId rows = b.reshape(b.transpose(a.tensor("mat1"), 0, 1), {left[1], left[0] * left[2]});
  return matrix_product(b, rows, b.reshape(a.tensor("mat2"), {right[0] * right[1], right[2]}), result);
}

NodeId outer_product(GraphBuilder& b, const Arguments& a, DType result) {
  if (b.rank(a.tensor("mat1")) != 1 || b.rank(a.tensor("mat2")) != 1)
    throw UserError("both operands must be vectors");
  return b.pointwise(Pointwise::Mul, {b.unsqueeze(a.tensor("mat1"), 1), a.tensor("mat2")}, result);
}

template <Product kProduct>
Results product(GraphBuilder& b, const Arguments& a) {
  return kProduct(b, a, product_type(b, a));
}

// beta * self + alpha * product, which is rounded only at the end.
NodeId added_product(GraphBuilder& b, const Arguments& a, Product multiply, DType dtype) {
  const Operand alpha = a.operand("alpha", true);
  const Operand beta = a.operand("beta", true);
  const bool is_plain = number_in(alpha) == 1 && number_in(beta) == 0;
  NodeId scaled = b.with_role(multiply(b, a, is_plain ? dtype : compute_type(dtype)), "product");
  NodeId self = a.tensor();
  if (broadcast_shapes(b.shape(self), b.shape(scaled)) != b.shape(scaled)) {
    throw UserError(fmt::format("{} cannot be added to the product, which is {}", to_string(b.type(self)),
                                to_string(contiguous(dtype, b.shape(scaled)))));
  }
  if (number_in(alpha) != 1) scaled = b.pointwise(Pointwise::Mul, {scaled, alpha}, b.dtype(scaled));
  // With a beta of 0, not even a NaN in self has an effect.
  if (number_in(beta) == 0) return b.cast(scaled, dtype);
  if (number_in(beta) == 1) return b.pointwise(Pointwise::Add, {scaled, self}, dtype);
  if (!number_in(beta)) self = Term(b, b.pointwise(Pointwise::Eq, {beta, false})).where(false, self).node();
  return b.pointwise(Pointwise::Fma, {self, beta, scaled}, dtype);
}

template <Product kProduct>
Results add_product(GraphBuilder& b, const Arguments& a) {
  const DType dtype = product_type(b, a);
  const TensorType self = b.type(a.tensor());
  if (self.dtype != dtype && self.dtype != b.dtype(a.tensor("mat1")))
    throw UserError(
        fmt::format("{} cannot be added to the product, which is {}", to_string(self), name_of(dtype)));
  return added_product(b, a, kProduct, dtype);
}

Results add_outer(GraphBuilder& b, const Arguments& a) {
  return added_product(b, a, outer_product,
                       promoted_type(b.graph(), {a.tensor(), a.tensor("mat1"), a.tensor("mat2")}));
}

Results outer(GraphBuilder& b, const Arguments& a) {
  return outer_product(b, a, promoted_type(b.graph(), {a.tensor("mat1"), a.tensor("mat2")}));
}

Results matmul(GraphBuilder& b, const Arguments& a) {
  const NodeId left = a.tensor();
  return general_matmul(b, left, a.tensor("other"), a.dtype("out_dtype", b.dtype(left)));
}

Results linear(GraphBuilder& b, const Arguments& a) {
  const NodeId input = a.tensor("input");
  const NodeId weight = a.tensor("weight");
  const NodeId columns = b.rank(weight) == 2 ? b.transpose(weight, 0, 1) : weight;
  if (!a.has("bias")) return general_matmul(b, input, columns);
  const NodeId unrounded = general_matmul(b, input, columns, compute_type(b.dtype(input)));
  return b.pointwise(Pointwise::Add, {unrounded, a.tensor("bias")},
                     promoted_type(b.graph(), {input, a.tensor("bias")}));
}

// x as a matrix, whose columns are the axes `summed`. Appends the sizes of its other axes to `kept`.
NodeId matrix_over(GraphBuilder& b, NodeId x, const std::vector<int>& summed, Shape& kept) {
  const Shape shape = b.shape(x);
  std::vector<int> order = axes_but(b, x, summed);
  Shape matrix{1, 1};
  for (const int axis : order) matrix[0] *= kept.emplace_back(shape[axis]);
  for (const int axis : summed) matrix[1] *= shape[axis];
  order.insert(order.end(), summed.begin(), summed.end());
  return b.reshape(b.permute(x, order), matrix);
}

// Without any axes it is `inner`, over the last.
Results tensordot(GraphBuilder& b, const Arguments& a) {
  const NodeId left = a.tensor();
  const NodeId right = a.tensor("other");
  const auto axes = [&](NodeId x, std::string_view dims) {
    return normalized_axes(a.has(dims) ? a.integers(dims) : Shape{-1}, b.rank(x));
  };
  const std::vector<int> of_left = axes(left, "dims_self");
  const std::vector<int> of_right = axes(right, "dims_other");
  const auto are_alike = [&](int first, int second) {
    return b.shape(left)[first] == b.shape(right)[second];
  };
  if (!std::ranges::equal(of_left, of_right, are_alike)) throw Unsupported();  // PyTorch may broadcast them
  Shape shape;
  const NodeId rows = matrix_over(b, left, of_left, shape);
  const NodeId columns = matrix_over(b, right, of_right, shape);
  return b.reshape(matrix_product(b, rows, b.transpose(columns, 0, 1), {}), shape);
}

// What nn.Bilinear and its gradients come to: each operand gets new axes, and their product is summed.
Results trilinear(GraphBuilder& b, const Arguments& a) {
  const auto spread = [&](std::string_view name, std::string_view added) {
    NodeId x = b.widen(a.tensor(name));
    const Shape dims = a.integers(added);
    std::vector<int> axes = normalized_axes(dims, b.rank(x) + dims.size());
    std::ranges::sort(axes);
    for (const int axis : axes) x = b.unsqueeze(x, axis);
    return Term(b, x);
  };
  const Term all = spread("i1", "expand1")
                       .apply(Pointwise::Mul, spread("i2", "expand2"))
                       .apply(Pointwise::Mul, spread("i3", "expand3"));
  const std::vector<int> summed = normalized_axes(a.integers("sumdim"), b.rank(all.node()));
  return all.reduce(Reduction::Sum, summed, false).to(b.dtype(a.tensor("i1")));
}

// An f64 holds these sums exactly, and the library is far faster than a generated kernel.
Results byte_product(GraphBuilder& b, const Arguments& a) {
  const NodeId left = a.tensor();
  const NodeId right = a.tensor("mat2");
  if ((b.dtype(left) != DType::I8 && b.dtype(left) != DType::U8) || b.dtype(right) != DType::I8 ||
      b.rank(left) != 2) {
    throw UserError(fmt::format("cannot multiply {} by {}: both must be matrices of 8-bit integers",
                                to_string(b.type(left)), to_string(b.type(right))));
  }
  const NodeId rows = b.cast(left, DType::F64);
  return b.cast(b.cast(b.matmul(rows, b.cast(right, DType::F64)), DType::I64), DType::I32);
}

constexpr std::string_view kAddedProduct = "self mat1 mat2 beta alpha";
constexpr std::string_view kAddedTypedProduct = "self mat1 mat2 out_dtype beta alpha";

}  // namespace

NodeId general_matmul(GraphBuilder& builder, NodeId a, NodeId b, std::optional<DType> result) {
  const Shape left = builder.shape(a);
  const Shape right = builder.shape(b);
  if (left.empty() || right.empty()) throw UserError("a 0-d tensor is not a matrix");
  if (right.size() <= 2) {  // the batch folds into the rows
    Shape shape(left.begin(), left.end() - 1);
    const NodeId rows = builder.reshape(a, {element_count(shape), left.back()});
    if (right.size() == 2) shape.push_back(right[1]);
    return builder.reshape(
        matrix_product(builder, rows, right.size() == 2 ? b : builder.unsqueeze(b, 1), result), shape);
  }
  const Shape left_matrix = left.size() == 1 ? Shape{1, left[0]} : Shape(left.end() - 2, left.end());
  const Shape right_matrix(right.end() - 2, right.end());
  const Shape left_batch = left.size() == 1 ? Shape{} : Shape(left.begin(), left.end() - 2);
  const Shape batch = broadcast_shapes(left_batch, Shape(right.begin(), right.end() - 2));
  const auto batched = [&](NodeId x, const Shape& own) {
    const NodeId expanded = builder.expand(x, with_tail(batch, own));
    return builder.reshape(expanded, with_tail({element_count(batch)}, own));
  };
  const NodeId lefts = batched(a, left_matrix);
  const Shape matrix = left.size() == 1 ? Shape{right.back()} : Shape{left_matrix[0], right.back()};
  return builder.reshape(matrix_product(builder, lefts, batched(b, right_matrix), result),
                         with_tail(batch, matrix));
}

const OpRows kMatmulRows{
    {"mm.default mm.dtype", "mat1 mat2 out_dtype", product<ranked_product<2, 2>>},
    {"bmm.default bmm.dtype", "mat1 mat2 out_dtype", product<ranked_product<3, 3>>},
    {"_int_mm", "self mat2", byte_product},
    {"mv", "mat1 mat2", product<ranked_product<2, 1>>},
    {"dot vdot", "mat1 mat2", product<ranked_product<1, 1>>},
    {"addmm.default", kAddedProduct, add_product<ranked_product<2, 2>>},
    {"addmm.dtype", kAddedTypedProduct, add_product<ranked_product<2, 2>>},
    {"baddbmm.default", kAddedProduct, add_product<ranked_product<3, 3>>},
    {"baddbmm.dtype", kAddedTypedProduct, add_product<ranked_product<3, 3>>},
    {"addmv", kAddedProduct, add_product<ranked_product<2, 1>>},
    {"addbmm", kAddedProduct, add_product<summed_products>},
    {"addr", kAddedProduct, add_outer},
    {"matmul linalg_matmul", "self other out_dtype", matmul},
    {"linear", "input weight bias", linear},
    {"outer ger", "mat1 mat2", outer},
    {"tensordot inner", "self other dims_self dims_other", tensordot},
    {"_trilinear", "i1 i2 i3 expand1 expand2 expand3 sumdim unroll_dim", trilinear},
    {"einsum", "equation tensors path", einsum, OpKind::MayView},
};

}  // namespace fusescope::aten
