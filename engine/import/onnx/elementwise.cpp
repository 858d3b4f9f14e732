// Arithmetic, activations, casts and quantization.

#include <algorithm>
#include <cmath>
#include <limits>

#include "engine/import/onnx/step.h"
#include "engine/reference/numbers.h"
#include "engine/support/error.h"

namespace fusescope::onnx {
namespace {

/// The ATen op that does what the step's op does.
std::string aten_name(const Step& s) {
  constexpr std::pair<std::string_view, std::string_view> kRenamed[]{{"Not", "logical_not"},
                                                                     {"And", "logical_and"},
                                                                     {"Or", "logical_or"},
                                                                     {"Xor", "logical_xor"},
                                                                     {"Equal", "eq"},
                                                                     {"Less", "lt"},
                                                                     {"LessOrEqual", "le"},
                                                                     {"Greater", "gt"},
                                                                     {"GreaterOrEqual", "ge"},
                                                                     {"BitwiseNot", "bitwise_not"},
                                                                     {"BitwiseAnd", "bitwise_and"},
                                                                     {"BitwiseOr", "bitwise_or"},
                                                                     {"BitwiseXor", "bitwise_xor"},
                                                                     {"Max", "maximum"},
                                                                     {"Min", "minimum"},
                                                                     {"Sum", "add"},
                                                                     {"Mean", "add"}};
  for (const auto& [op, renamed] : kRenamed) {
    if (op == s.op) return std::string(renamed);
  }
  std::string name(s.op);
  for (char& c : name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return name;
}

Tensor unary(const Step& s) { return s.call(aten_name(s), {s.input(0)}); }

/// Before opset 7, the second operand could be aligned with any axis of the first.
Tensor second_operand(const Step& s) {
  const Tensor& b = s.input(1);
  if (!s.flag("broadcast") || !s.attribute("axis")) return b;
  Shape shape = b.shape;
  shape.resize(std::max(b.rank(), s.input(0).rank() - s.axis()), 1);
  return s.tracer.reshape(b, shape);
}

Tensor binary(const Step& s) {
  const Tensor b = second_operand(s);
  if (element_count(b.shape) == 1) return s.apply(aten_name(s), s.input(0), b);
  const bool is_arithmetic = s.op == "Add" || s.op == "Sub" || s.op == "Mul";
  return s.call(aten_name(s),
                {is_arithmetic ? s.tracer.number_or_tensor(s.input(0), b.rank()) : s.input(0), b});
}

Tensor variadic(const Step& s) {
  Tensor result = s.input(0);
  for (std::size_t i = 1; i < s.inputs.size(); ++i) result = s.apply(aten_name(s), result, s.input(i));
  return s.op == "Mean" ? s.call("div", {result, std::ssize(s.inputs)}) : result;
}

Tensor divide(const Step& s) {
  const Tensor& a = s.input(0);
  if (is_float(a.dtype)) return binary(s);
  return s.call(
      "div", {a, s.tracer.number_or_tensor(second_operand(s), a.rank()), keyword("rounding_mode", "trunc")});
}

Tensor power(const Step& s) { return s.tracer.cast(binary(s), s.input(0).dtype); }
Tensor modulo(const Step& s) {
  return s.apply(s.flag("fmod") ? "fmod" : "remainder", s.input(0), s.input(1));
}

Tensor bit_shift(const Step& s) {
  return s.apply(s.text("direction") == "LEFT" ? "bitwise_left_shift" : "bitwise_right_shift", s.input(0),
                 s.input(1));
}

Tensor where(const Step& s) { return s.call("where.self", {s.input(0), s.input(1), s.input(2)}); }

Tensor is_infinite(const Step& s) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const bool negative = s.flag("detect_negative", true);
  const bool positive = s.flag("detect_positive", true);
  if (negative && positive) return s.call("isinf", {s.input(0)});
  return s.call(negative || positive ? "eq" : "gt", {s.input(0), negative ? -kInfinity : kInfinity});
}

Tensor clip(const Step& s) {
  Tensor x = s.input(0);
  if (s.attribute("min")) x = s.call("clamp_min", {x, s.real("min", 0)});
  if (s.attribute("max")) x = s.call("clamp_max", {x, s.real("max", 0)});
  if (s.optional_input(1)) x = s.apply("clamp_min", x, s.input(1));
  return s.optional_input(2) ? s.apply("clamp_max", x, s.input(2)) : x;
}

Tensor gelu_of(const Step& s, const Tensor& x) {
  const bool by_tanh = s.op == "FastGelu" || s.text("approximate") == "tanh";
  return s.call("gelu", {x, keyword("approximate", by_tanh ? "tanh" : "none")});
}

Tensor gelu(const Step& s) {
  return gelu_of(s, s.optional_input(1) ? s.apply("add", s.input(0), s.input(1)) : s.input(0));
}

Tensor swish(const Step& s) {
  const Tensor& x = s.input(0);
  const double alpha = s.real("alpha", s.op == "QuickGelu" ? 1.702 : 1);
  if (alpha == 1) return s.call("silu", {x});
  return s.call("mul", {x, s.call("sigmoid", {s.call("mul", {x, alpha})})});
}

Tensor gated(const Step& s) {
  return s.call("mul", {s.op == "GeGLU" ? gelu_of(s, s.input(0)) : swish(s), s.input(1)});
}

Tensor leaky_relu(const Step& s) { return s.call("leaky_relu", {s.input(0), s.real("alpha", 0.01)}); }
Tensor elu(const Step& s) { return s.call("elu", {s.input(0), s.real("alpha", 1)}); }
Tensor celu(const Step& s) {
  return s.call("elu", {s.input(0), s.real("alpha", 1), 1, 1 / s.real("alpha", 1)});
}

Tensor selu(const Step& s) {
  return s.call("elu",
                {s.input(0), s.real("alpha", 1.6732631921768188), s.real("gamma", 1.0507010221481323)});
}

Tensor prelu(const Step& s) {
  const Tensor& x = s.input(0);
  const bool by_channel = s.opset < 7 && s.input(1).rank() == 1 && x.rank() > 1;
  const Tensor slope = by_channel ? along_axis(s, s.input(1), 1, x.rank()) : s.input(1);
  return s.call("where.self", {s.call("lt", {x, 0}), s.apply("mul", x, slope), x});
}

Tensor thresholded_relu(const Step& s) {
  return s.call("where.self", {s.call("gt", {s.input(0), s.real("alpha", 1)}), s.input(0), 0});
}

Tensor hard_sigmoid(const Step& s) {
  const Tensor line = s.call("add", {s.call("mul", {s.input(0), s.real("alpha", 0.2)}), s.real("beta", 0.5)});
  return s.call("clamp", {line, 0, 1});
}

Tensor softsign(const Step& s) {
  return s.call("div", {s.input(0), s.call("add", {s.call("abs", {s.input(0)}), 1})});
}

Tensor identity(const Step& s) { return s.input(0); }

Tensors dropout(const Step& s) {
  if (s.optional_input(2) && s.integer_input(2) != 0) {
    return s.opaque(
        {contiguous(s.input(0).dtype, s.input(0).shape), contiguous(DType::Bool, s.input(0).shape)});
  }
  return {s.input(0), s.call("ones", {s.input(0).shape, keyword("dtype", DType::Bool)})};
}

/// Unlike PyTorch, ONNX by default turns what overflows an 8-bit float into its largest number.
Tensor saturating_cast(const Step& s, Tensor x, DType dtype) {
  if (is_fp8(dtype) && x.dtype != dtype && s.flag("saturate", true)) {
    const double most = reference::format_of(dtype).most;
    x = s.call("clamp", {s.tracer.cast(x, DType::F32), -most, most});
  }
  return s.tracer.cast(x, dtype);
}

Tensor cast(const Step& s) { return saturating_cast(s, s.input(0), s.dtype("to")); }
Tensor cast_like(const Step& s) { return saturating_cast(s, s.input(0), s.input(1).dtype); }

/// A scale or a zero point as f32, which may be one for the tensor, for each position on an axis, or for each
/// block.
Tensor quantization_operand(const Step& s, std::size_t position) {
  const Tensor& x = s.input(0);
  const Tensor given = s.tracer.cast(s.input(position), DType::F32);
  if (element_count(given.shape) == 1) return s.tracer.reshape(given, {});
  const std::int64_t block = s.integer("block_size", 0);
  if (block <= 0) return along_axis(s, given, s.axis(1), x.rank());
  const Tensor blocks = s.call("floor_divide", {s.call("arange", {x.size(s.axis(1))}), block});
  return s.call("index_select", {given, s.axis(1), blocks});
}

Tensor quantize(const Step& s) {
  const DType dtype = s.optional_input(2) ? s.input(2).dtype : s.dtype("output_dtype", DType::U8);
  Tensor x = s.apply("div", s.tracer.cast(s.input(0), DType::F32), quantization_operand(s, 1));
  if (!is_float(dtype)) x = s.call("round", {x});
  if (s.optional_input(2)) x = s.apply("add", x, quantization_operand(s, 2));
  if (is_float(dtype)) return saturating_cast(s, x, dtype);
  const reference::IntegerRange range = reference::range_of(dtype);
  return s.tracer.cast(s.call("clamp", {x, range.least, range.beyond - 1}), dtype);
}

Tensor dequantize(const Step& s) {
  Tensor x = s.tracer.cast(s.input(0), DType::F32);
  if (s.optional_input(2)) x = s.apply("sub", x, quantization_operand(s, 2));
  return s.tracer.cast(s.apply("mul", x, quantization_operand(s, 1)),
                       s.dtype("output_dtype", s.input(1).dtype));
}

Tensors quantize_dynamically(const Step& s) {
  const Tensor& x = s.input(0);
  const auto to_byte = [&](const Tensor& rounded) {
    return s.tracer.cast(s.call("clamp", {rounded, 0, 255}), DType::U8);
  };
  const Tensor least = s.call("clamp_max", {s.call("min.default", {x}), 0});
  const Tensor range = s.call("sub", {s.call("clamp_min", {s.call("max.default", {x}), 0}), least});
  const Tensor scale = s.call("where.self", {s.call("eq", {range, 0}), 1, s.call("div", {range, 255})});
  const Tensor zero = s.call("round", {s.call("neg", {s.call("div", {least, scale})})});
  return {to_byte(s.call("add", {s.call("round", {s.call("div", {x, scale})}), zero})), scale, to_byte(zero)};
}

Tensors random_like(const Step& s) {
  return s.opaque({contiguous(s.dtype("dtype", s.input(0).dtype), s.input(0).shape)});
}

Tensors random_of_shape(const Step& s) {
  check_shape(s.integers("shape"));
  return s.opaque({contiguous(s.dtype("dtype", DType::F32), s.integers("shape"))});
}

constexpr Translation kElementwise[]{
    {"Abs Neg Sign Floor Ceil Round Reciprocal Sqrt Exp Log Erf Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh "
     "Asinh Acosh Atanh Sigmoid Relu Softplus Mish HardSwish Expm1 Log1p IsNaN Not BitwiseNot",
     single<unary>},
    {"Add Sub Mul And Or Xor Equal Less LessOrEqual Greater GreaterOrEqual BitwiseAnd BitwiseOr BitwiseXor",
     single<binary>},
    {"Sum Mean Max Min", single<variadic>},
    {"Div", single<divide>},
    {"Pow", single<power>},
    {"Mod", single<modulo>},
    {"BitShift", single<bit_shift>},
    {"Where", single<where>},
    {"IsInf", single<is_infinite>},
    {"Clip", single<clip>},
    {"Gelu com.microsoft::Gelu com.microsoft::BiasGelu com.microsoft::FastGelu", single<gelu>},
    {"Swish com.microsoft::QuickGelu", single<swish>},
    {"SwiGLU GeGLU", single<gated>},
    {"LeakyRelu", single<leaky_relu>},
    {"Elu", single<elu>},
    {"Celu", single<celu>},
    {"Selu", single<selu>},
    {"PRelu", single<prelu>},
    {"ThresholdedRelu", single<thresholded_relu>},
    {"HardSigmoid", single<hard_sigmoid>},
    {"Softsign", single<softsign>},
    {"Identity", single<identity>},
    {"Dropout", dropout},
    {"Cast", single<cast>},
    {"CastLike", single<cast_like>},
    {"QuantizeLinear", single<quantize>},
    {"DequantizeLinear", single<dequantize>},
    {"DynamicQuantizeLinear", quantize_dynamically},
    {"RandomNormalLike RandomUniformLike Bernoulli", random_like},
    {"RandomNormal RandomUniform", random_of_shape},
};

}  // namespace

std::span<const Translation> elementwise_translations() { return kElementwise; }

}  // namespace fusescope::onnx
