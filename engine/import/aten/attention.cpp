// Scaled dot-product attention: two matmuls in the operands' type, around a softmax in their compute type.

#include <cmath>
#include <limits>

#include "engine/import/aten/formula.h"
#include "engine/support/error.h"

namespace fusescope::aten {
namespace {

constexpr double kMasked = -std::numeric_limits<double>::infinity();

// left @ right. When right has fewer heads, the heads of left that share one become rows of one matrix, so
// that keys and values are never repeated.
NodeId grouped_matmul(GraphBuilder& b, NodeId left, NodeId right, std::string_view role) {
  Shape shape = b.shape(left);
  const Shape shared = b.shape(right);
  const std::size_t rank = shape.size();
  const std::int64_t heads = rank > 2 && shared.size() == rank ? shared[rank - 3] : 0;
  const bool grouped = heads > 0 && shape[rank - 3] > heads && shape[rank - 3] % heads == 0;
  if (grouped) {
    Shape folded = shape;
    folded[rank - 3] = heads;
    folded[rank - 2] *= shape[rank - 3] / heads;
    left = b.reshape(left, folded);
  }
  const NodeId product = general_matmul(b, left, right);
  b.with_role(base_of(b.graph(), product), role);
  if (!grouped) return product;
  Shape result = b.shape(product);
  result[rank - 3] = shape[rank - 3];
  result[rank - 2] = shape[rank - 2];
  return b.reshape(product, result);
}

Term masked_scores(GraphBuilder& b, const Arguments& a) {
  const NodeId query = a.tensor("query");
  const NodeId key = a.tensor("key");
  const int last = static_cast<int>(b.rank(key)) - 1;
  const NodeId products = grouped_matmul(b, query, b.transpose(key, last - 1, last), "scores");
  const Shape shape = b.shape(products);
  Term scores =
      wide(b, products) * a.real("scale", 1 / std::sqrt(static_cast<double>(b.shape(query).back())));
  if (a.has("attn_mask") || a.has("attn_bias")) {
    const NodeId mask = b.expand(a.tensor(a.has("attn_mask") ? "attn_mask" : "attn_bias"), shape);
    scores = b.dtype(mask) == DType::Bool ? Term(b, mask).where(scores, kMasked) : scores + mask;
  }
  if (!a.flag("is_causal")) return scores;
  const NodeId rows = b.unsqueeze(b.with_role(b.iota(DType::I32, shape[shape.size() - 2]), "row"), 1);
  const Term columns(b, b.with_role(b.iota(DType::I32, shape.back()), "column"));
  return columns.apply(Pointwise::Le, rows).where(scores, kMasked).with_role("causal");
}

struct Attention {
  NodeId output;
  Softmax softmax;
};

Attention attend(GraphBuilder& b, const Arguments& a) {
  if (a.real("dropout_p", 0) != 0 || a.flag("return_debug_mask")) throw Unsupported();
  for (const std::string_view name : {"query", "key", "value"}) {
    if (b.rank(a.tensor(name)) < 2) throw UserError(fmt::format("the {} needs at least two axes", name));
    if (element_count(b.shape(a.tensor(name))) == 0) throw Unsupported();
  }
  const DType dtype = float_type(b, a.tensor("query"));
  const Term scores = masked_scores(b, a);
  const Softmax steps = softmax_steps(scores, axes_from(b, scores.node(), b.rank(scores.node()) - 1));
  const bool may_hide_a_row = a.has("attn_mask") || a.has("attn_bias");
  const Term weights = may_hide_a_row ? safe_probabilities(steps) : steps.exponentials / steps.sum;
  const NodeId rounded =
      with_memory_format(b, b.with_role(weights.to(dtype), "weights"), "torch.contiguous_format");
  // The copy can take the layout that the dump states, which a matmul's result cannot.
  return {b.copy(grouped_matmul(b, rounded, a.tensor("value"), "values")), steps};
}

Results attention(GraphBuilder& b, const Arguments& a) { return attend(b, a).output; }

// The back ends differ in this result's shape: some keep the last axis, and some pad the rows.
NodeId log_sum_exp(GraphBuilder& b, const Softmax& steps, const std::optional<TensorType>& stated) {
  const NodeId kept = (steps.sum.apply(Pointwise::Log) + steps.maximum).node();
  Shape shape = b.shape(kept);
  if (stated && stated->shape == shape) return kept;
  shape.pop_back();
  const NodeId rows = b.reshape(kept, shape);
  if (!stated || stated->shape.size() != shape.size() || stated->shape.back() <= shape.back()) return rows;
  shape.back() = stated->shape.back() - shape.back();
  return b.cat({rows, b.full(b.dtype(rows), shape, -kMasked)}, static_cast<int>(shape.size()) - 1);
}

// After the output and the log-sum-exp come results that mean nothing without dropout, such as its seed.
template <std::int64_t kResults>
Results fused_attention(GraphBuilder& b, const Arguments& a) {
  const Attention made = attend(b, a);
  Tuple results(kResults);
  results[0] = made.output;
  for (const auto& [item, stated] : a.used_items()) {
    if (item == 1) results[1] = log_sum_exp(b, made.softmax, stated);
    if (item > 1 && item < std::ssize(results) && stated)
      results[item] = b.full(stated->dtype, stated->shape, false);
  }
  return results;
}

// Its causal mask is aligned with the last key, not the first, which differs when the lengths do.
Results flash_attention(GraphBuilder& b, const Arguments& a) {
  const Shape query = b.shape(a.tensor("query"));
  const Shape key = b.shape(a.tensor("key"));
  if (a.flag("is_causal") && query.size() == 4 && key.size() == 4 && query[2] != key[2]) throw Unsupported();
  return fused_attention<9>(b, a);
}

constexpr OpRow kAttentionRows[]{
    {"scaled_dot_product_attention", "query key value attn_mask dropout_p is_causal scale enable_gqa",
     attention},
    {"_scaled_dot_product_flash_attention", "query key value dropout_p is_causal return_debug_mask scale",
     flash_attention},
    {"_scaled_dot_product_flash_attention_for_cpu", "query key value dropout_p is_causal attn_mask scale",
     fused_attention<2>},
    {"_scaled_dot_product_efficient_attention",
     "query key value attn_bias compute_log_sumexp dropout_p is_causal scale", fused_attention<4>},
    {"_scaled_dot_product_cudnn_attention",
     "query key value attn_bias compute_log_sumexp dropout_p is_causal return_debug_mask scale",
     fused_attention<9>},
};

}  // namespace

std::span<const OpRow> attention_rows() { return kAttentionRows; }

}  // namespace fusescope::aten
