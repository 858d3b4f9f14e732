// Attention and rotary embeddings, from opset 23.

#include <cmath>
#include <limits>

#include "engine/import/onnx/step.h"
#include "engine/support/error.h"

namespace fusescope::onnx {
namespace {

constexpr double kMasked = -std::numeric_limits<double>::infinity();

/// [batch, heads, sequence, size], from that or from [batch, sequence, heads * size].
Tensor split_heads(const Step& s, const Tensor& x, std::string_view head_count) {
  if (x.rank() == 4) return x;
  if (x.rank() != 3) throw UserError("it needs tensors with 3 or 4 axes");
  return s.call("transpose", {s.tracer.reshape(x, {x.size(0), x.size(1), s.integer(head_count), -1}), 1, 2});
}

/// Undoes split_heads of the first input.
Tensor join_heads(const Step& s, const Tensor& x) {
  if (s.input(0).rank() == 4) return x;
  return s.tracer.reshape(s.call("transpose", {x, 1, 2}), {x.size(0), x.size(2), x.size(1) * x.size(3)});
}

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
  Tensor query = along_axis(s, s.call("arange", {queries}), 0, 2);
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

/// What is added to the scores.
std::optional<Tensor> score_bias(const Step& s, const Tensor& q, const Tensor& k) {
  std::optional<Tensor> bias = s.optional_input(3);
  const auto masked = [&](const Tensor& visible, const std::optional<Tensor>& base) {
    const Tensor kept = base ? *base : s.call("zeros", {Shape{}, keyword("dtype", q.dtype)});
    return s.call("where.self", {visible, kept, kMasked});
  };
  if (bias) bias = bias->dtype == DType::Bool ? masked(*bias, {}) : s.tracer.cast(*bias, q.dtype);
  if (bias && s.opset >= 24 && bias->size(-1) < k.size(2)) {
    bias = s.call("constant_pad_nd", {*bias, Shape{0, k.size(2) - bias->size(-1)}, kMasked});
  }
  const std::optional<Tensor> visible = visible_keys(s, q.size(2), k.size(2));
  return visible ? masked(*visible, bias) : bias;
}

/// What ATen's attention cannot do: cap the scores, or return them. Gives the result, and the scores at the
/// stage that the model asks for.
std::pair<Tensor, Tensor> attention_in_stages(const Step& s, const Tensor& q, const Tensor& k,
                                              const Tensor& v, double scale) {
  const auto for_each_head = [&](const Tensor& x) {
    if (x.size(1) == 0 || x.size(1) == q.size(1)) return x;
    return s.call("repeat_interleave.self_int", {x, q.size(1) / x.size(1), 1});
  };
  const auto capped = [&](const Tensor& x) {
    const double cap = s.real("softcap", 0);
    return cap > 0 ? s.call("mul", {s.call("tanh", {s.call("div", {x, cap})}), cap}) : x;
  };
  const Tensor keys = s.call("transpose", {for_each_head(k), 2, 3});
  Tensors stages{s.call("matmul", {s.call("mul", {q, scale}), keys})};
  stages.push_back(capped(stages.back()));
  const std::optional<Tensor> bias = score_bias(s, q, k);
  stages.push_back(bias ? s.call("add", {stages.back(), *bias}) : stages.back());
  stages.push_back(s.call("_safe_softmax", {stages.back(), -1}));
  const std::int64_t stage = s.integer("qk_matmul_output_mode", 0);
  if (stage < 0 || stage >= std::ssize(stages))
    throw UserError("its 'qk_matmul_output_mode' must be from 0 to 3");
  return {s.call("matmul", {stages.back(), for_each_head(v)}), stages[stage]};
}

Tensors attention(const Step& s) {
  const Tensor q = split_heads(s, s.input(0), "q_num_heads");
  const Tensor k = with_past(s, 1, 4);
  const Tensor v = with_past(s, 2, 5);
  const Tensor values = s.tracer.cast(v, q.dtype);
  const double scale = s.real("scale", 1 / std::sqrt(static_cast<double>(q.size(3))));
  if (s.real("softcap", 0) > 0 || s.output_count > 3) {
    const auto [result, scores] = attention_in_stages(s, q, k, values, scale);
    return {join_heads(s, result), k, v, scores};
  }
  const Tensor result =
      s.call("scaled_dot_product_attention", {q, k, values, score_bias(s, q, k), keyword("scale", scale),
                                              keyword("enable_gqa", q.size(1) != k.size(1))});
  return {join_heads(s, result), k, v};
}

Tensor rotary_embedding(const Step& s) {
  const Tensor x = split_heads(s, s.input(0), "num_heads");
  const std::int64_t width = s.flag("rotary_embedding_dim") ? s.integer("rotary_embedding_dim") : x.size(3);
  const auto table = [&](std::size_t position) {
    const Tensor rows =
        s.optional_input(3) ? s.call("embedding", {s.input(position), s.input(3)}) : s.input(position);
    return s.call("unsqueeze", {s.call("slice", {rows, -1, 0, width / 2}), -3});
  };
  const Tensor cos = table(1);
  const Tensor sin = table(2);
  const bool interleaved = s.flag("interleaved");
  const Tensor first = s.call("slice", {x, 3, 0, interleaved ? width : width / 2, interleaved ? 2 : 1});
  const Tensor second = s.call("slice", {x, 3, interleaved ? 1 : width / 2, width, interleaved ? 2 : 1});
  Tensors parts{s.call("sub", {s.call("mul", {first, cos}), s.call("mul", {second, sin})}),
                s.call("add", {s.call("mul", {first, sin}), s.call("mul", {second, cos})})};
  if (interleaved) parts = {s.call("flatten", {s.call("stack", {parts, 4}), 3})};
  if (width < x.size(3)) parts.push_back(s.call("slice", {x, 3, width}));
  return join_heads(s, parts.size() == 1 ? parts[0] : s.call("cat", {parts, 3}));
}

constexpr Translation kAttention[]{
    {"Attention", attention},
    {"RotaryEmbedding", single<rotary_embedding>},
};

}  // namespace

std::span<const Translation> attention_translations() { return kAttention; }

}  // namespace fusescope::onnx
