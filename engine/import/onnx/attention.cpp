// Attention and rotary embeddings, from opset 23.

#include "engine/import/onnx/attention.h"

#include <cmath>
#include <limits>

#include "engine/support/error.h"

namespace fusescope::onnx {
namespace {

constexpr double kMasked = -std::numeric_limits<double>::infinity();

Tensor with_past(const Step& s, std::size_t position, std::size_t past_position) {
  const Tensor present = split_heads(s, s.input(position), "kv_num_heads");
  return s.optional_input(past_position) ? s.call("cat", {Tensors{s.input(past_position), present}, 2})
                                         : present;
}

/// Which keys each query sees, by their positions: causality, a window, and each sequence's length.
std::optional<Tensor> visible_keys(const Step& s, std::int64_t queries, std::int64_t keys) {
  std::optional<Tensor> visible;
  const auto require = [&](const Tensor& t) { visible = visible ? s.call("logical_and", {*visible, t}) : t; };
  const Tensor key = s.call("arange", {keys});
  Tensor query = positions(s, queries, 0, 2);
  if (s.optional_input(4)) query = s.call("add", {query, s.input(4).size(2)});
  if (s.optional_input(6)) {
    const Tensor lengths = along_axis(s, s.input(6), 0, 4);
    query = s.call("add", {query, s.call("sub", {lengths, queries})});
    require(s.call("lt", {key, lengths}));
  }
  if (s.flag("is_causal")) require(s.call("le", {key, query}));
  if (const std::int64_t left = s.integer("left_window_size", -1); left >= 0)
    require(s.call("le", {s.call("sub", {query, key}), left}));
  if (const std::int64_t right = s.integer("right_window_size", -1); right >= 0)
    require(s.call("le", {s.call("sub", {key, query}), right}));
  return visible;
}

bool is_only_causal(const Step& s) {
  return s.flag("is_causal") && !s.optional_input(3) && !s.optional_input(4) && !s.optional_input(6) &&
         s.integer("left_window_size", -1) < 0 && s.integer("right_window_size", -1) < 0;
}

/// What is added to the scores.
std::optional<Tensor> score_bias(const Step& s, const Tensor& q, const Tensor& k) {
  std::optional<Tensor> bias = s.optional_input(3);
  if (bias) bias = bias->dtype == DType::Bool ? hiding(s, *bias, {}, q.dtype) : s.tracer.cast(*bias, q.dtype);
  if (bias && s.opset >= 24 && bias->rank() > 0 && bias->size(-1) < k.size(2)) {
    bias = s.call("constant_pad_nd", {*bias, Shape{0, k.size(2) - bias->size(-1)}, kMasked});
  }
  const std::optional<Tensor> visible = visible_keys(s, q.size(2), k.size(2));
  return visible ? hiding(s, *visible, bias, q.dtype) : bias;
}

/// What ATen's attention cannot do: cap the scores, or return them. Gives the scores in the compute type, as
/// they are when scaled, capped, biased and normalized, and then the result.
Tensors attention_stages(const Step& s, const AttentionOperands& operands) {
  const auto& [q, k, v, bias, scale, cap, is_causal] = operands;
  const auto for_each_head = [&, heads = q.size(1)](const Tensor& x) {
    if (x.size(1) == 0 || x.size(1) == heads) return x;
    return s.call("repeat_interleave.self_int", {x, heads / x.size(1), 1});
  };
  const Tensor scores =
      s.call("mul", {wide_product(s, q, s.call("transpose", {for_each_head(k), 2, 3})), scale});
  const Tensor capped =
      cap > 0 ? s.call("mul", {s.call("tanh", {s.call("div", {scores, cap})}), cap}) : scores;
  const Tensor biased = bias ? s.call("add", {capped, *bias}) : capped;
  const Tensor weights = s.call("_safe_softmax", {biased, -1});
  return {scores, capped, biased, weights,
          s.call("matmul", {s.tracer.cast(weights, v.dtype), for_each_head(v)})};
}

Tensors attention(const Step& s) {
  s.ignore("q_num_heads kv_num_heads softmax_precision");  // shapes say the same, and f32 is the least used
  const Tensor q = split_heads(s, s.input(0), "q_num_heads");
  const Tensor k = with_past(s, 1, 4);
  const Tensor v = with_past(s, 2, 5);
  const AttentionOperands operands{q,
                                   k,
                                   s.tracer.cast(v, q.dtype),
                                   score_bias(s, q, k),
                                   s.real("scale", 1 / std::sqrt(static_cast<double>(q.size(3)))),
                                   s.real("softcap", 0),
                                   is_only_causal(s)};
  const std::int64_t stage = s.integer("qk_matmul_output_mode", 0);
  if (s.output_count <= 3) return {join_heads(s, attend(s, operands)), k, v};
  if (stage < 0 || stage > 3) throw UserError("its 'qk_matmul_output_mode' must be from 0 to 3");
  const Tensors stages = attention_stages(s, operands);
  return {join_heads(s, stages.back()), k, v, s.tracer.cast(stages[stage], q.dtype)};
}

Tensor rotary_embedding(const Step& s) {
  s.ignore("num_heads");  // if they are split already
  const Tensor x = split_heads(s, s.input(0), "num_heads");
  const std::int64_t width = s.flag("rotary_embedding_dim") ? s.count("rotary_embedding_dim") : x.size(3);
  const auto table = [&](std::size_t position) {
    return s.optional_input(3) ? s.call("embedding", {s.input(position), s.input(3)}) : s.input(position);
  };
  const Tensor cos = table(1);
  const Tensor sin = table(2);
  return join_heads(s, rotated(s, x, cos, sin, width, s.flag("interleaved")));
}

}  // namespace

Tensor split_heads(const Step& step, const Tensor& x, std::string_view head_count) {
  return x.rank() == 4 ? x : split_heads(step, x, step.count(head_count));
}

Tensor split_heads(const Step& step, const Tensor& x, std::int64_t heads) {
  if (x.rank() == 4) return x;
  if (x.rank() != 3 || heads < 1) throw UserError("it needs tensors with 4 axes, or with 3 and some heads");
  return step.call("transpose",
                   {step.tracer.reshape(x, {x.size(0), x.size(1), heads, x.size(2) / heads}), 1, 2});
}

Tensor join_heads(const Step& step, const Tensor& x) {
  if (step.input(0).rank() == 4) return x;
  return step.tracer.reshape(step.call("transpose", {x, 1, 2}),
                             {x.size(0), x.size(2), x.size(1) * x.size(3)});
}

Tensor hiding(const Step& step, const Tensor& visible, const std::optional<Tensor>& bias, DType dtype) {
  return step.where(visible, bias ? *bias : step.call("zeros", {Shape{}, keyword("dtype", dtype)}), kMasked);
}

Tensor attend(const Step& step, const AttentionOperands& operands) {
  const auto& [q, k, v, bias, scale, cap, is_causal] = operands;
  if (cap > 0 || element_count(q.shape) == 0 || element_count(k.shape) == 0)
    return attention_stages(step, operands).back();
  return step.call("scaled_dot_product_attention",
                   {q, k, v, bias, keyword("is_causal", is_causal), keyword("scale", scale),
                    keyword("enable_gqa", q.size(1) != k.size(1))});
}

Tensor rotated(const Step& step, const Tensor& x, const Tensor& cos, const Tensor& sin, std::int64_t width,
               bool interleaved) {
  const auto turned = [&](const Tensor& half, const Tensor& table) {
    return step.call("mul",
                     {half, step.call("unsqueeze", {step.call("slice", {table, -1, 0, width / 2}), -3})});
  };
  const Tensor wide = step.tracer.widen(x);
  const int stride = interleaved ? 2 : 1;
  const Tensor first = step.call("slice", {wide, 3, 0, interleaved ? width : width / 2, stride});
  const Tensor second = step.call("slice", {wide, 3, interleaved ? 1 : width / 2, width, stride});
  Tensors parts{step.call("sub", {turned(first, cos), turned(second, sin)}),
                step.call("add", {turned(first, sin), turned(second, cos)})};
  if (interleaved) parts = {step.call("flatten", {step.call("stack", {parts, 4}), 3})};
  if (width < x.size(3)) parts.push_back(step.call("slice", {wide, 3, width}));
  return step.tracer.cast(parts.size() == 1 ? parts[0] : step.call("cat", {parts, 3}), x.dtype);
}

const Translations kAttentionTranslations{
    {"Attention", attention},
    {"RotaryEmbedding", single<rotary_embedding>},
};

}  // namespace fusescope::onnx
