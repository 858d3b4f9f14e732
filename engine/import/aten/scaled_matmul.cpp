// Grouped matrix products, and products of FP8 matrices with scales.

#include <algorithm>

#include "engine/graph/layout.h"
#include "engine/import/aten/formula.h"
#include "engine/import/aten/picks.h"
#include "engine/support/error.h"
#include "engine/support/numbers.h"

namespace fusescope::aten {
namespace {

/// The generated kernels count along an axis in 32 bits.
void require_short_axes(const Shape& shape) {
  if (std::ranges::any_of(shape, [](std::int64_t size) { return size > 1 << 30; })) throw Unsupported();
}

UserError product_refusal(const GraphBuilder& b, NodeId left, NodeId right, std::string_view why) {
  return UserError(
      fmt::format("cannot multiply {} by {}: {}", to_string(b.type(left)), to_string(b.type(right)), why));
}

// ---- Groups ----

Shape grouped_shape(const GraphBuilder& b, NodeId left, NodeId right, NodeId ends) {
  const Shape rows = b.shape(left);
  const Shape columns = b.shape(right);
  if (b.dtype(ends) != DType::I32 || b.rank(ends) != 1)
    throw UserError(fmt::format("offs must be a vector of i32, not {}", to_string(b.type(ends))));
  const std::int64_t groups = b.shape(ends)[0];
  if (rows.back() != columns[columns.size() - 2])
    throw product_refusal(b, left, right, "the inner sizes do not match");
  if (rows.size() == columns.size()) return {groups, rows[0], columns[1]};
  if ((rows.size() == 3 ? rows : columns)[0] != groups)
    throw product_refusal(b, left, right, fmt::format("offs has {} groups", groups));
  return {rows[rows.size() - 2], columns.back()};
}

NodeId grouped_product(GraphBuilder& b, NodeId left, NodeId right, const Arguments& a) {
  const DType dtype = b.dtype(left);
  if (std::min(b.rank(left), b.rank(right)) < 2 || std::max(b.rank(left), b.rank(right)) > 3)
    throw product_refusal(b, left, right, "each needs two or three axes");
  if (dtype != b.dtype(right) || (!is_half(dtype) && dtype != DType::F32))
    throw product_refusal(b, left, right, "both must be bf16, f16 or f32");
  const bool are_batches = b.rank(left) == 3 && b.rank(right) == 3;
  if (are_batches == a.has("offs"))
    throw product_refusal(b, left, right, are_batches ? "two batches take no offs" : "a matrix needs offs");
  if (are_batches) return b.matmul(left, right);

  const Shape shape = grouped_shape(b, left, right, a.tensor("offs"));
  check_shape(shape);
  require_short_axes(with_axes(shape, 0, {shape[0], b.shape(left).back(), b.shape(a.tensor("offs"))[0]}));
  if (element_count(b.type(left)) == 0 || element_count(b.type(right)) == 0 || element_count(shape) == 0)
    return b.full(dtype, shape, 0.0);
  return b.add({.op = Op::GroupedMatmul,
                .inputs = {b.matmul_operand(left, "lhs"), b.matmul_operand(right, "rhs"),
                           b.row_major(a.tensor("offs"))},
                .type = contiguous(dtype, shape)});
}

Results grouped_mm(GraphBuilder& b, const Arguments& a) {
  const DType dtype = b.dtype(a.tensor());
  if (a.has("bias") || a.dtype("out_dtype", dtype) != dtype)
    throw Unsupported();  // as PyTorch has neither yet
  return grouped_product(b, a.tensor(), a.tensor("mat2"), a);
}

// ---- Scales ----

/// One operand, with k as its last axis, and its scales likewise.
struct ScaledMatrix {
  NodeId matrix{};
  NodeId scale{};
};

/// Along an axis of a scale, how many elements share one: all, one or 128.
std::int64_t scale_block(std::int64_t size, std::int64_t scales) {
  if (scales == 1) return size;
  return scales == size ? 1 : scales == ceil_div(size, 128) ? 128 : 0;
}

ScaledMatrix scaled_operand(GraphBuilder& b, NodeId matrix, NodeId scale, bool transposed) {
  if (b.dtype(scale) != DType::F32) throw Unsupported();  // MX formats, whose scales are swizzled
  const TensorType given = b.type(scale);
  if (element_count(given) == 1) scale = b.reshape(scale, {1, 1});
  if (b.rank(scale) == 1) scale = b.unsqueeze(scale, transposed ? 0 : 1);
  const Shape shape = b.shape(matrix);
  if (b.rank(scale) != 2 || scale_block(shape[0], b.shape(scale)[0]) == 0 ||
      scale_block(shape[1], b.shape(scale)[1]) == 0) {
    throw UserError(fmt::format("{} cannot scale {}: it needs one scale, or one for each {} or block of 128",
                                to_string(given), to_string(b.type(matrix)), transposed ? "column" : "row"));
  }
  return transposed ? ScaledMatrix{b.transpose(matrix, 0, 1), b.transpose(scale, 0, 1)}
                    : ScaledMatrix{matrix, scale};
}

/// The scale of each of `size` elements along an axis.
NodeId repeated_scale(GraphBuilder& b, NodeId scale, int axis, std::int64_t size) {
  const std::int64_t count = b.shape(scale)[axis];
  if (count == size) return scale;
  const std::int64_t block = scale_block(size, count);
  const Shape shape = b.shape(scale);
  const NodeId blocks = b.expand(b.unsqueeze(scale, axis + 1), with_axes(shape, axis, {count, block}));
  return b.slice(b.reshape(blocks, with_axes(shape, axis, {count * block})), axis, 0, size);
}

NodeId dequantized(GraphBuilder& b, const ScaledMatrix& x) {
  const Shape shape = b.shape(x.matrix);
  const NodeId scales = repeated_scale(b, repeated_scale(b, x.scale, 0, shape[0]), 1, shape[1]);
  return (wide(b, x.matrix) * scales).node();
}

/// x, or a copy, in row-major order from a multiple of 16 bytes.
NodeId aligned_operand(GraphBuilder& b, NodeId x) {
  const std::optional<StridedView> view = strided_view(b.graph(), x);
  const bool fits = view && is_row_major(view->type) && view->offset * size_of(b.dtype(x)) % 16 == 0;
  return fits ? x : b.with_role(row_major_copy(b, x), "dense");
}

NodeId library_scaled_product(GraphBuilder& b, const ScaledMatrix& left, const ScaledMatrix& right,
                              DType dtype, bool fast_accumulation) {
  constexpr std::int64_t kProductsBeforeF32 = 128;
  const bool are_numbers = element_count(b.type(left.scale)) == 1 && element_count(b.type(right.scale)) == 1;
  const auto scale_of = [&](const ScaledMatrix& x, const Shape& shape) {
    const NodeId each = are_numbers ? x.scale : repeated_scale(b, x.scale, 0, b.shape(x.matrix)[0]);
    return aligned_operand(b, b.reshape(each, are_numbers ? Shape{} : shape));
  };
  const std::int64_t m = b.shape(left.matrix)[0];
  const std::int64_t n = b.shape(right.matrix)[0];
  const std::int64_t k = b.shape(left.matrix)[1];
  require_short_axes({m, n, k});
  return b.add(
      {.op = Op::Matmul,
       .inputs = {aligned_operand(b, left.matrix), b.transpose(aligned_operand(b, right.matrix), 0, 1),
                  scale_of(left, {m, 1}), scale_of(right, {1, n})},
       .type = contiguous(dtype, {m, n}),
       .step = fast_accumulation ? k : kProductsBeforeF32});
}

/// In `dtype`, or else in f32.
NodeId scaled_product(GraphBuilder& b, const Arguments& a, NodeId left_scale, NodeId right_scale,
                      DType dtype) {
  const NodeId left = a.tensor();
  const NodeId right = a.tensor("mat2");
  if (b.rank(left) != 2 || b.rank(right) != 2 || !is_fp8(b.dtype(left)) || !is_fp8(b.dtype(right)))
    throw product_refusal(b, left, right, "both must be matrices of 8-bit floats");
  if (b.shape(left)[1] != b.shape(right)[0])
    throw product_refusal(b, left, right, "the inner sizes do not match");
  const Shape shape{b.shape(left)[0], b.shape(right)[1]};
  check_shape(shape);
  if (element_count(b.type(left)) == 0 || element_count(b.type(right)) == 0) return b.full(dtype, shape, 0.0);

  const ScaledMatrix rows = scaled_operand(b, left, left_scale, false);
  const ScaledMatrix columns = scaled_operand(b, right, right_scale, true);
  if (b.shape(rows.scale)[1] == 1 && b.shape(columns.scale)[1] == 1)
    return library_scaled_product(b, rows, columns, is_half(dtype) ? dtype : DType::F32,
                                  a.flag("use_fast_accum"));
  // Scales that change along k cannot be applied afterwards.
  const NodeId wide_rows = dequantized(b, rows);
  return b.matmul(wide_rows, b.transpose(dequantized(b, columns), 0, 1));
}

NodeId biased_scaled_product(GraphBuilder& b, const Arguments& a, NodeId left_scale, NodeId right_scale) {
  const DType dtype = a.dtype("out_dtype", b.dtype(a.tensor()));
  if (!is_float(dtype) || dtype == DType::F64)
    throw UserError(fmt::format("a scaled product cannot be {}", name_of(dtype)));
  if (!a.has("bias")) return b.cast(scaled_product(b, a, left_scale, right_scale, dtype), dtype);
  const NodeId product = b.with_role(scaled_product(b, a, left_scale, right_scale, DType::F32), "product");
  if (element_count(b.type(a.tensor("bias"))) != b.shape(product)[1]) {
    throw UserError(fmt::format("the bias {} needs an element for each of {} columns",
                                to_string(b.type(a.tensor("bias"))), b.shape(product)[1]));
  }
  const NodeId bias = flattened(b, a.tensor("bias"));
  return b.cast(b.pointwise(Pointwise::Add, {product, bias}, is_half(dtype) ? dtype : DType::F32), dtype);
}

Results scaled_mm(GraphBuilder& b, const Arguments& a) {
  // It applies only to an FP8 result, and PyTorch's devices disagree on how.
  if (a.has("scale_result") && is_fp8(a.dtype("out_dtype", b.dtype(a.tensor())))) throw Unsupported();
  return biased_scaled_product(b, a, a.tensor("scale_a"), a.tensor("scale_b"));
}

Results scaled_mm_with_recipes(GraphBuilder& b, const Arguments& a) {
  constexpr std::int64_t kRowWise = 1;  // the recipes after it have blocks, in layouts of their own
  const auto scale = [&](std::string_view name, std::string_view recipe) {
    if (a.tensors(name).size() != 1 || a.integers(recipe).size() != 1 || a.integers(recipe)[0] > kRowWise)
      throw Unsupported();
    return a.tensors(name)[0];
  };
  if (a.has("contraction_dim") && !a.integers("contraction_dim").empty()) throw Unsupported();
  const NodeId left_scale = scale("scale_a", "recipe_a");
  return biased_scaled_product(b, a, left_scale, scale("scale_b", "recipe_b"));
}

// ---- Groups with scales ----

/// An operand's scale for each element of a grouped product. `axis`, the product's last or last but one, is
/// the one that the operand has too.
NodeId scale_of_groups(GraphBuilder& b, const Arguments& a, std::string_view name, NodeId matrix,
                       const Shape& product, int axis) {
  const NodeId scale = a.tensor(name);
  if (b.dtype(scale) != DType::F32) throw Unsupported();  // MX formats, whose scales are swizzled
  const bool has_groups = product.size() == 3 || b.rank(matrix) == 3;
  const Shape shape{product.size() == 3 ? product[0] : has_groups ? b.shape(matrix)[0] : 1, product[axis]};
  if (element_count(b.type(scale)) != element_count(shape))
    throw UserError(
        fmt::format("{} is {}, but needs {} scales", name, to_string(b.type(scale)), to_string(shape)));
  const NodeId table = b.reshape(scale, shape);
  if (product.size() == 3) return b.unsqueeze(table, 3 - axis);
  const NodeId by_group = axis == 0 ? b.transpose(table, 0, 1) : table;
  if (!has_groups) return by_group;
  // The groups divide the product's other axis.
  const Term group(b, sorted_position(b, a.tensor("offs"), b.iota(DType::I32, product[1 - axis]), true));
  const NodeId inside = b.unsqueeze(group.apply(Pointwise::Minimum, shape[0] - 1).node(), axis);
  return b.gather(by_group, 1 - axis, b.expand(inside, product));
}

// Bf16 holds every FP8 value. The product is rounded before its scales too, as the kernel has no epilogue.
Results scaled_grouped_mm(GraphBuilder& b, const Arguments& a) {
  const NodeId left = a.tensor();
  const NodeId right = a.tensor("mat2");
  if (!is_fp8(b.dtype(left)) || !is_fp8(b.dtype(right)))
    throw product_refusal(b, left, right, "both must have 8-bit floats");
  if (a.has("bias") || a.has("scale_result") || a.dtype("out_dtype", DType::BF16) != DType::BF16)
    throw Unsupported();
  const NodeId rows = b.cast(left, DType::BF16);
  const NodeId product = b.with_role(grouped_product(b, rows, b.cast(right, DType::BF16), a), "product");
  if (element_count(b.type(left)) == 0 || element_count(b.type(right)) == 0) return product;
  const Shape shape = b.shape(product);
  const int last = static_cast<int>(shape.size()) - 1;
  const Term scaled(
      b, b.pointwise(Pointwise::Mul, {product, scale_of_groups(b, a, "scale_a", left, shape, last - 1)}));
  return b.pointwise(Pointwise::Mul, {scaled, scale_of_groups(b, a, "scale_b", right, shape, last)},
                     DType::BF16);
}

}  // namespace

const OpRows kScaledMatmulRows{
    {"_grouped_mm", "self mat2 offs bias out_dtype", grouped_mm},
    {"_scaled_grouped_mm", "self mat2 scale_a scale_b offs bias scale_result out_dtype use_fast_accum",
     scaled_grouped_mm},
    {"_scaled_mm", "self mat2 scale_a scale_b bias scale_result out_dtype use_fast_accum", scaled_mm},
    {"_scaled_mm_v2",
     "self mat2 scale_a recipe_a swizzle_a scale_b recipe_b swizzle_b bias out_dtype contraction_dim "
     "use_fast_accum",
     scaled_mm_with_recipes},
};

}  // namespace fusescope::aten
