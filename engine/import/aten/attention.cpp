// Scaled dot-product attention: two matmuls around a softmax. As in flash attention, the products stay in the
// compute type, and only what enters a matmul is rounded to the operands' type.

#include <algorithm>

#include "engine/import/aten/attention_operands.h"
#include "engine/import/aten/random.h"
#include "engine/support/error.h"

namespace fusescope::aten {
namespace {

constexpr double kMasked = -kInfinity;

// When `shared` has fewer heads than x, the heads of x that share one become rows of one matrix, so that keys
// and values are never repeated.
NodeId with_heads_folded(GraphBuilder& b, NodeId x, const Shape& shared) {
  Shape shape = b.shape(x);
  const std::size_t rank = shape.size();
  const std::int64_t heads = rank > 2 && shared.size() == rank ? shared[rank - 3] : 0;
  if (heads == 0 || shape[rank - 3] <= heads || shape[rank - 3] % heads != 0) return x;
  shape[rank - 2] *= shape[rank - 3] / heads;
  shape[rank - 3] = heads;
  return b.reshape(x, shape);
}

NodeId transposed_matrices(GraphBuilder& b, NodeId x) {
  const int last = static_cast<int>(b.rank(x)) - 1;
  return b.transpose(x, last - 1, last);
}

NodeId named_matmul(GraphBuilder& b, NodeId left, NodeId right, DType result, std::string_view role) {
  const NodeId product = general_matmul(b, left, right, result);
  b.with_role(base_of(b.graph(), product), role);
  return product;
}

// left @ right, where right may have fewer heads.
NodeId grouped_matmul(GraphBuilder& b, NodeId left, NodeId right, DType dtype, std::string_view role) {
  const NodeId folded = with_heads_folded(b, left, b.shape(right));
  const NodeId product = named_matmul(b, folded, right, dtype, role);
  if (folded == left) return product;
  const Shape shape = b.shape(left);
  Shape result = b.shape(product);
  std::copy_n(shape.end() - 3, 2, result.end() - 3);
  return b.reshape(product, result);
}

bool may_hide_a_row(const GraphBuilder& b, const AttentionArguments& call) {
  const auto length = [&](NodeId x) { return b.shape(x)[b.rank(x) - 2]; };
  return call.mask || (call.causal == Causal::BottomRight && length(call.query) > length(call.key));
}

Term masked_scores(GraphBuilder& b, const AttentionOperands& call) {
  const NodeId products = grouped_matmul(b, call.query, transposed_matrices(b, call.key),
                                         compute_type(float_type(b, call.query)), "scores");
  const Shape shape = b.shape(products);
  Term scores = Term(b, products) * call.score_scale;
  if (call.mask) {
    const NodeId mask = b.expand(*call.mask, shape);
    scores = b.dtype(mask) == DType::Bool ? Term(b, mask).where(scores, kMasked) : scores + mask;
  }
  if (call.causal == Causal::No) return scores;
  const std::int64_t queries = shape[shape.size() - 2];
  const std::int64_t first = call.causal == Causal::BottomRight ? shape.back() - queries : 0;
  const NodeId rows = b.unsqueeze(b.with_role(b.iota(DType::I32, queries, first), "row"), 1);
  const Term columns(b, b.with_role(b.iota(DType::I32, shape.back()), "column"));
  return columns.apply(Pointwise::Le, rows).where(scores, kMasked).with_role("causal");
}

// What dropout multiplies each weight by, if there is any.
std::optional<Term> dropout_factors(GraphBuilder& b, const AttentionArguments& call, const Term& weights) {
  if (call.dropout == 0) return std::nullopt;
  const Operand seed = call.backward && call.backward->seed ? Operand{*call.backward->seed} : call.seed;
  return weights_kept_by_dropout(b, b.shape(weights.node()), seed, call.dropout) *
         dropout_scale(call.dropout);
}

NodeId matrix_of(GraphBuilder& b, const Term& x, DType dtype, std::string_view role) {
  return with_memory_format(b, b.with_role(x.to(dtype), role), "torch.contiguous_format");
}

// As in PyTorch, a result's heads lie as its operand's do, unless the file says otherwise.
NodeId laid_out_like(GraphBuilder& b, NodeId result, NodeId operand) {
  const bool has_inner_heads =
      b.rank(result) == 4 && b.rank(operand) == 4 && b.type(operand).strides[1] < b.type(operand).strides[2];
  const std::vector<int> order = has_inner_heads ? std::vector{0, 2, 1, 3} : axes_from(b, result);
  b.prefer_strides(result, dense(b.dtype(result), b.shape(result), order).strides);
  return result;
}

// What the op returns for a result that the call writes.
NodeId returned_item(GraphBuilder& b, const AttentionOperands& call, NodeId result) {
  if (!call.has_length_first) return result;
  b.prefer_strides(result, dense(b.dtype(result), b.shape(result), {0, 2, 1, 3}).strides);
  return b.transpose(result, 1, 2);
}

struct Attention {
  NodeId output;
  Softmax softmax;
};

Attention attend(GraphBuilder& b, const AttentionOperands& call) {
  const DType dtype = float_type(b, call.query);
  const Term scores = masked_scores(b, call);
  const Softmax steps = softmax_steps(scores, axes_from(b, scores.node(), b.rank(scores.node()) - 1));
  // 16-bit weights are divided by their sum after the product, so that those of a long row do not underflow.
  const bool divides_last = is_half(dtype);
  Term weights = divides_last ? steps.exponentials : steps.exponentials / steps.sum;
  const auto zero_if_hidden = [&](const Term& x) {
    return may_hide_a_row(b, call) ? steps.maximum.apply(Pointwise::Eq, kMasked).where(0.0, x) : x;
  };
  if (!divides_last) weights = zero_if_hidden(weights);
  const std::optional<Term> factors = dropout_factors(b, call, weights);
  const NodeId rounded = matrix_of(b, factors ? weights * *factors : weights, dtype, "weights");
  const Term values(b, grouped_matmul(b, rounded, call.value, compute_type(dtype), "values"));
  // The copy can take the layout that the dump states, which a matmul's result cannot.
  const NodeId output = divides_last ? zero_if_hidden(values / steps.sum).to(dtype) : b.copy(values.node());
  return {laid_out_like(b, output, call.query), steps};
}

void keep_composite(GraphBuilder& b, const AttentionArguments& call, Tuple results) {
  b.call().composite = Composite{call, std::move(results)};
}

Results attention(GraphBuilder& b, const Arguments& a) {
  const AttentionOperands call = attention_operands(b, a, AttentionApi::Standard);
  const NodeId output = attend(b, call).output;
  keep_composite(b, call, {output});
  return output;
}

NodeId log_sum_exp(GraphBuilder& b, const AttentionArguments& call, const Softmax& steps) {
  const Term sums = steps.sum.apply(Pointwise::Log) + steps.maximum;
  return (may_hide_a_row(b, call) ? steps.maximum.apply(Pointwise::Eq, kMasked).where(0.0, sums) : sums)
      .node();
}

// The back ends differ in the log-sum-exp's shape: some keep the last axis, and some pad the rows.
NodeId returned_sums(GraphBuilder& b, const Arguments& a, NodeId sums) {
  const std::optional<TensorType> stated = stated_item(a, 1);
  Shape shape = b.shape(sums);
  if (stated && stated->shape == shape) return sums;
  shape.pop_back();
  const NodeId rows = b.reshape(sums, shape);
  if (!stated || stated->shape.size() != shape.size() || stated->shape.back() <= shape.back()) return rows;
  shape.back() = stated->shape.back() - shape.back();
  return b.cat({rows, b.full(b.dtype(rows), shape, -kMasked)}, static_cast<int>(shape.size()) - 1);
}

// After the output and the log-sum-exp, only dropout's seed means anything. Its offset is the next item.
template <AttentionApi kApi, std::int64_t kResults, std::int64_t kSeedItem>
Results fused_attention(GraphBuilder& b, const Arguments& a) {
  const AttentionOperands call = attention_operands(b, a, kApi);
  const Attention made = attend(b, call);
  const std::optional<NodeId> sums =
      a.used_items().contains(1) ? std::optional(log_sum_exp(b, call, made.softmax)) : std::nullopt;
  Tuple results(kResults);
  results[0] = returned_item(b, call, made.output);
  if (sums) results[1] = returned_sums(b, a, *sums);
  for (const auto& [item, stated] : a.used_items()) {
    if (item < 2) continue;
    if (item >= kResults || !(stated || item == kSeedItem || item == kSeedItem + 1)) continue;
    const TensorType type = stated.value_or(contiguous(DType::I64, {}));
    results[item] = b.full(type.dtype, type.shape, item == kSeedItem ? call.seed : 0);
  }
  keep_composite(b, call, {made.output, sums});
  return results;
}

// The weights, from the scores and the forward's log-sum-exp.
Term recomputed_weights(GraphBuilder& b, const AttentionOperands& call) {
  const Term scores = masked_scores(b, call);
  Term offset(b, call.backward.value().log_sum_exp);
  if (may_hide_a_row(b, call)) offset = offset.apply(Pointwise::Eq, kMasked).where(0.0, offset);
  return (scores - offset).apply(Pointwise::Exp);
}

// The sum of x over the axes along which `like` was broadcast, which stay.
NodeId summed_like(GraphBuilder& b, const Term& x, NodeId like) {
  Shape shape = b.shape(like);
  shape.insert(shape.begin(), b.rank(x.node()) - shape.size(), 1);
  std::vector<int> axes = axes_from(b, x.node());
  std::erase_if(axes, [&](int axis) { return shape[axis] == b.shape(x.node())[axis]; });
  return x.reduce(Reduction::Sum, axes).to(b.dtype(like));
}

// Those of the query, the key and the value, and then of the scores.
std::pair<Tuple, Term> gradients_of(GraphBuilder& b, const AttentionOperands& call) {
  const NodeId grad = call.backward.value().grad_output;
  const DType dtype = float_type(b, call.query);
  const Term weights = recomputed_weights(b, call);
  const std::optional<Term> factors = dropout_factors(b, call, weights);
  const NodeId dropped = matrix_of(b, factors ? weights * *factors : weights, dtype, "weights");

  const NodeId by_value = transposed_matrices(b, call.value);
  Term of_weights(b, grouped_matmul(b, grad, by_value, compute_type(dtype), "grad_weights"));
  if (factors) of_weights = of_weights * *factors;
  const Term expected = (wide(b, grad) * call.backward.value().output)
                            .reduce(Reduction::Sum, axes_from(b, grad, b.rank(grad) - 1));
  const Term of_scores = (of_weights - expected) * weights;
  const NodeId of_products = matrix_of(b, of_scores * call.score_scale, dtype, "grad_scores");

  // Folding the heads that share a key also sums over them.
  const auto by_key = [&](NodeId left, NodeId right, std::string_view role) {
    const NodeId columns = transposed_matrices(b, with_heads_folded(b, left, b.shape(call.key)));
    return b.copy(named_matmul(b, columns, with_heads_folded(b, right, b.shape(call.key)), dtype, role));
  };
  return {
      {laid_out_like(b, b.copy(grouped_matmul(b, of_products, call.key, dtype, "grad_query")), call.query),
       laid_out_like(b, by_key(of_products, call.query, "grad_key"), call.key),
       laid_out_like(b, by_key(dropped, grad, "grad_value"), call.value)},
      of_scores};
}

template <AttentionApi kApi>
Results attention_backward(GraphBuilder& b, const Arguments& a) {
  const AttentionOperands call = attention_operands(b, a, kApi);
  auto [written, of_scores] = gradients_of(b, call);
  Tuple results;
  for (const std::optional<NodeId>& gradient : written)
    results.emplace_back(returned_item(b, call, gradient.value()));
  if (a.has("grad_input_mask") || kApi == AttentionApi::LowLevelEfficient) results.emplace_back();
  if (results.size() > written.size() && a.has("attn_bias") &&
      b.dtype(a.tensor("attn_bias")) != DType::Bool) {
    const NodeId bias = a.tensor("attn_bias");
    written.emplace_back(summed_like(b, of_scores, bias));
    results.back() = b.reshape(written.back().value(), b.shape(bias));
  }
  if (a.has("grad_input_mask")) results = masked_results(a, "grad_input_mask", results);
  keep_composite(b, call, written);
  return results;
}

using enum AttentionApi;

}  // namespace

// The rows give each parameter one name, whatever its op calls it.
const OpRows kAttentionRows{
    {"scaled_dot_product_attention", "query key value attn_mask dropout_p is_causal scale enable_gqa",
     attention},
    {"_scaled_dot_product_flash_attention", "query key value dropout_p is_causal return_debug_mask scale",
     fused_attention<Flash, 9, 6>},
    {"_scaled_dot_product_flash_attention_for_cpu", "query key value dropout_p is_causal attn_mask scale",
     fused_attention<Standard, 2, 2>},
    {"_scaled_dot_product_efficient_attention",
     "query key value attn_bias compute_log_sumexp dropout_p is_causal scale",
     fused_attention<Standard, 4, 2>},
    {"_scaled_dot_product_cudnn_attention",
     "query key value attn_bias compute_log_sumexp dropout_p is_causal return_debug_mask scale",
     fused_attention<Cudnn, 9, 6>},
    {"_flash_attention_forward",
     "query key value cum_seq_q cum_seq_k max_q max_k dropout_p is_causal return_debug_mask scale",
     fused_attention<LowLevelFlash, 5, 2>},
    {"_efficient_attention_forward",
     "query key value attn_bias cum_seq_q cum_seq_k max_q max_k dropout_p custom_mask_type "
     "compute_log_sumexp scale",
     fused_attention<LowLevelEfficient, 6, 2>},
    {"_scaled_dot_product_flash_attention_backward",
     "grad_out query key value out logsumexp cum_seq_q cum_seq_k max_q max_k dropout_p is_causal "
     "philox_seed philox_offset scale",
     attention_backward<Flash>},
    {"_scaled_dot_product_flash_attention_for_cpu_backward",
     "grad_out query key value out logsumexp dropout_p is_causal attn_mask scale",
     attention_backward<Standard>},
    {"_scaled_dot_product_efficient_attention_backward",
     "grad_out query key value attn_bias out logsumexp philox_seed philox_offset dropout_p grad_input_mask "
     "is_causal scale",
     attention_backward<Standard>},
    {"_scaled_dot_product_cudnn_attention_backward",
     "grad_out query key value out logsumexp philox_seed philox_offset attn_bias cum_seq_q cum_seq_k max_q "
     "max_k dropout_p is_causal scale",
     attention_backward<Cudnn>},
    {"_flash_attention_backward",
     "grad_out query key value out logsumexp cum_seq_q cum_seq_k max_q max_k dropout_p is_causal "
     "philox_seed philox_offset scale",
     attention_backward<LowLevelFlash>},
    {"_efficient_attention_backward",
     "grad_out query key value attn_bias out cum_seq_q cum_seq_k max_q max_k logsumexp dropout_p philox_seed "
     "philox_offset custom_mask_type bias_requires_grad scale",
     attention_backward<LowLevelEfficient>},
};

}  // namespace fusescope::aten
