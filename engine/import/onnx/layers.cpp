// Matrix products and normalizations.

#include <algorithm>
#include <array>

#include "engine/import/onnx/step.h"
#include "engine/support/error.h"

namespace fusescope::onnx {
namespace {

constexpr double kDefaultEpsilon = 1e-5;

/// Libraries multiply floats alone, so a product of integers stays opaque.
Tensors matmul(const Step& s) {
  const Tensor& a = s.input(0);
  const Tensor& b = s.input(1);
  if (is_float(a.dtype)) return {s.call("matmul", {a, b})};
  const Shape shape = s.call("matmul", {s.tracer.cast(a, DType::F32), s.tracer.cast(b, DType::F32)}).shape;
  return s.opaque({contiguous(s.op == "MatMulInteger" ? DType::I32 : a.dtype, shape)});
}

Tensor gemm(const Step& s) {
  const Tensor a = s.flag("transA") ? s.call("transpose", {s.input(0), -1, -2}) : s.input(0);
  const Tensor b = s.flag("transB") ? s.call("transpose", {s.input(1), -1, -2}) : s.input(1);
  const double alpha = s.real("alpha", 1);
  const double beta = s.real("beta", 1);
  if (s.optional_input(2) && a.rank() == 2 && b.rank() == 2) {
    return s.call("addmm", {s.input(2), a, b, keyword("beta", beta), keyword("alpha", alpha)});
  }
  Tensor product = s.call("matmul", {a, b});
  if (alpha != 1) product = s.call("mul", {product, alpha});
  return s.optional_input(2) && beta != 0 ? s.call("add", {product, s.input(2), keyword("alpha", beta)})
                                          : product;
}

Tensor einsum(const Step& s) {
  return s.call("einsum", {std::string(s.text("equation")).c_str(), s.given_inputs()});
}

/// Either may be absent. They broadcast, which the weights of ATen's norms do not.
Tensor scaled_and_shifted(const Step& s, Tensor x, const std::optional<Tensor>& scale,
                          const std::optional<Tensor>& shift) {
  if (scale) x = s.apply("mul", x, *scale);
  return shift ? s.apply("add", x, *shift) : x;
}

/// The result, the mean and the reciprocal of the deviation, over the axes from `axis` on.
Tensors layer_norm_of(const Step& s, const Tensor& x, int axis, const std::optional<Tensor>& scale,
                      const std::optional<Tensor>& shift, double epsilon) {
  const Shape inner(x.shape.begin() + axis, x.shape.end());
  const auto fits = [&](const std::optional<Tensor>& t) {
    return !t || (t->shape == inner && t->dtype == x.dtype);
  };
  if (fits(scale) && fits(shift))
    return s.tracer.call_for_items("native_layer_norm", {x, inner, scale, shift, epsilon}, 3);
  Tensors results = layer_norm_of(s, x, axis, {}, {}, epsilon);
  results[0] = scaled_and_shifted(s, results[0], scale, shift);
  return results;
}

Tensor rms_norm_of(const Step& s, const Tensor& x, int axis, const Tensor& scale, double epsilon) {
  const Shape inner(x.shape.begin() + axis, x.shape.end());
  const Tensor normalized = s.call("rms_norm", {x, inner, keyword("eps", epsilon)});
  return s.apply("mul", s.tracer.cast(normalized, scale.dtype), scale);
}

Tensors layer_norm(const Step& s) {
  Tensors results = layer_norm_of(s, s.input(0), s.axis(-1), s.input(1), s.optional_input(2),
                                  s.real("epsilon", kDefaultEpsilon));
  for (const int i : {1, 2}) results[i] = s.tracer.cast(results[i], s.dtype("stash_type", DType::F32));
  return results;
}

Tensor rms_norm(const Step& s) {
  return rms_norm_of(s, s.input(0), s.axis(-1), s.input(1), s.real("epsilon", kDefaultEpsilon));
}

/// ONNX Runtime's norms of a residual sum, which is their fourth result.
Tensors skip_norm(const Step& s) {
  const bool centres = s.op == "SkipLayerNormalization";
  const Tensor sum =
      scaled_and_shifted(s, s.apply("add", s.input(0), s.input(1)), {}, s.optional_input(centres ? 4 : 3));
  const double epsilon = s.real("epsilon", 1e-12);
  Tensors results =
      layer_norm_of(s, sum, s.axis(-1), s.input(2), centres ? s.optional_input(3) : std::nullopt, epsilon);
  if (!centres) results[0] = rms_norm_of(s, sum, s.axis(-1), s.input(2), epsilon);
  results.push_back(sum);
  return results;
}

/// Instance norm has a group for each channel. Before opset 21, a group's channels share their weights.
Tensor group_norm(const Step& s) {
  const Tensor& x = s.input(0);
  const std::int64_t groups = s.integer("num_groups", x.size(1));
  const Tensor grouped = s.tracer.reshape(x, {x.size(0), groups, -1});
  const Tensor normalized = layer_norm_of(s, grouped, 2, {}, {}, s.real("epsilon", kDefaultEpsilon))[0];
  const bool by_channel = element_count(s.input(1).shape) == x.size(1);
  const Tensor shaped = by_channel ? s.tracer.reshape(normalized, x.shape) : normalized;
  const auto weights = [&](std::size_t i) { return along_axis(s, s.input(i), 1, shaped.rank()); };
  return s.tracer.reshape(scaled_and_shifted(s, shaped, weights(1), weights(2)), x.shape);
}

Tensors batch_norm(const Step& s) {
  const Tensor& x = s.input(0);
  if (s.flag("training_mode") || s.output_count > 1 || !s.flag("spatial", true)) {
    std::vector<TensorType> types(s.output_count, contiguous(s.input(3).dtype, s.input(3).shape));
    types[0] = contiguous(x.dtype, x.shape);
    return s.opaque(types);
  }
  return s.tracer.call_for_items(
      "_native_batch_norm_legit_no_training",
      {x, s.input(1), s.input(2), s.input(3), s.input(4), 0.0, s.real("epsilon", kDefaultEpsilon)}, 1);
}

Tensor lp_normalization(const Step& s) {
  const Tensor norm = s.call("linalg_vector_norm", {s.input(0), s.integer("p", 2), Shape{s.axis(-1)}, true});
  return s.call("where.self", {s.call("eq", {norm, 0}), 0, s.call("div", {s.input(0), norm})});
}

/// The loss, and for SoftmaxCrossEntropyLoss the log-probabilities too.
Tensors loss(const Step& s) {
  constexpr std::array<std::string_view, 3> kReductions{"none", "mean", "sum"};  // as ATen numbers them
  const std::int64_t reduction =
      std::ranges::find(kReductions, s.text("reduction", "mean")) - kReductions.begin();
  const Tensor scores =
      s.op == "SoftmaxCrossEntropyLoss" ? s.call("log_softmax.int", {s.input(0), 1}) : s.input(0);
  const Tensor labels = s.tracer.cast(s.input(1), DType::I64);
  return {s.call("nll_loss_nd",
                 {scores, labels, s.optional_input(2), reduction, s.integer("ignore_index", -100)}),
          scores};
}

Tensors opaque_like_input(const Step& s) {
  return s.opaque({contiguous(s.input(0).dtype, s.input(0).shape)});
}

Tensors recurrent(const Step& s) {
  const Tensor& x = s.input(0);
  if (s.flag("layout")) throw aten::Unsupported();
  const Shape state{s.input(2).size(0), x.size(1), s.input(2).size(2)};
  const Shape all{x.size(0), state[0], state[1], state[2]};
  check_shape(all);
  return s.opaque({contiguous(x.dtype, all), contiguous(x.dtype, state), contiguous(x.dtype, state)});
}

constexpr Translation kLayers[]{
    {"MatMul MatMulInteger", matmul},
    {"Gemm", single<gemm>},
    {"Einsum", single<einsum>},
    {"LayerNormalization", layer_norm},
    {"RMSNormalization SimplifiedLayerNormalization", single<rms_norm>},
    {"com.microsoft::SkipLayerNormalization com.microsoft::SkipSimplifiedLayerNormalization", skip_norm},
    {"GroupNormalization InstanceNormalization", single<group_norm>},
    {"BatchNormalization", batch_norm},
    {"LpNormalization", single<lp_normalization>},
    {"SoftmaxCrossEntropyLoss NegativeLogLikelihoodLoss", loss},
    {"LogCumSumExp LRN Hardmax Shrink MeanVarianceNormalization ReverseSequence", opaque_like_input},
    {"RNN GRU LSTM", recurrent},
};

}  // namespace

std::span<const Translation> layer_translations() { return kLayers; }

}  // namespace fusescope::onnx
