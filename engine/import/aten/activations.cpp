// Activation functions and their gradients.

#include <numbers>

#include "engine/import/aten/formula.h"
#include "engine/support/error.h"

namespace fusescope::aten {
namespace {

using enum Pointwise;

constexpr double kSqrtHalf = std::numbers::sqrt2 / 2;
constexpr double kSqrtTwoOverPi = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
constexpr double kGeluCubic = 0.044715;

using Formula = Term (*)(const Term& x, const Arguments& a);

template <Formula kFormula>
Results activation(GraphBuilder& b, const Arguments& a) {
  const DType dtype = float_type(b, a.tensor());
  return kFormula(wide(b, a.tensor()), a).to(dtype);
}

// kSlope gives the derivative at "self".
template <Formula kSlope>
Results gradient(GraphBuilder& b, const Arguments& a) {
  const DType dtype = promoted_type(b.graph(), {a.tensor("grad_output"), a.tensor()});
  const Term slope = kSlope(wide(b, a.tensor()), a);
  return (slope * a.tensor("grad_output")).to(dtype);
}

bool uses_tanh(const Arguments& a) {
  const std::string_view how = a.word("approximate", "none");
  if (how != "none" && how != "tanh") throw UserError(fmt::format("'{}' is not 'none' or 'tanh'", how));
  return how == "tanh";
}

// The normal distribution function is (1 + this) / 2.
Term gelu_gate(const Term& x, const Arguments& a) {
  if (!uses_tanh(a)) return (x * kSqrtHalf).apply(Erf);
  return (x.apply(Cube).fma(kGeluCubic, x) * kSqrtTwoOverPi).apply(Tanh);
}

Term gelu(const Term& x, const Arguments& a) { return gelu_gate(x, a).fma(0.5, 0.5) * x; }

Term gelu_slope(const Term& x, const Arguments& a) {
  const Term gate = gelu_gate(x, a);
  const Term share = gate.fma(0.5, 0.5);
  const Term square = x.apply(Square);
  if (!uses_tanh(a)) return ((square * -0.5).apply(Exp) * (kSqrtTwoOverPi / 2)).fma(x, share);
  const Term inner_slope = square.fma(3 * kGeluCubic * kSqrtTwoOverPi, kSqrtTwoOverPi);
  return (gate.apply(Square).fma(-0.5, 0.5) * inner_slope).fma(x, share);
}

Term silu(const Term& x, const Arguments&) { return x * x.apply(Sigmoid); }

Term silu_slope(const Term& x, const Arguments&) {
  const Term gate = x.apply(Sigmoid);
  return gate.subtracted_from(1.0).fma(x, 1.0) * gate;
}

// These two are given the function's result, not its argument.
Term sigmoid_slope(const Term& y, const Arguments&) { return y.subtracted_from(1.0) * y; }
Term tanh_slope(const Term& y, const Arguments&) { return y.apply(Square).subtracted_from(1.0); }

Term leaky_relu(const Term& x, const Arguments& a) {
  const Term leak = x * a.real("negative_slope", 0.01);
  return (x > 0.0).where(x, leak);
}

Term elu(const Term& x, const Arguments& a) {
  const double scale = a.real("scale", 1);
  const Term above = x * scale;
  const Term below = (x * a.real("input_scale", 1)).apply(Expm1) * (a.real("alpha", 1) * scale);
  return (x > 0.0).where(above, below);
}

Term softplus(const Term& x, const Arguments& a) {
  const double beta = a.real("beta", 1);
  const Term scaled = x * beta;
  const Term smooth = scaled.apply(Exp).apply(Log1p) / beta;
  return (scaled > a.real("threshold", 20)).where(x, smooth);
}

Term mish(const Term& x, const Arguments&) { return x.apply(Exp).apply(Log1p).apply(Tanh) * x; }
Term hardsigmoid(const Term& x, const Arguments&) { return (x + 3.0).clamp(0.0, 6.0) / 6.0; }
Term hardswish(const Term& x, const Arguments& a) { return hardsigmoid(x, a) * x; }
Term relu6(const Term& x, const Arguments&) { return x.clamp(0.0, 6.0); }

Results hardtanh(GraphBuilder& b, const Arguments& a) {
  const Term x(b, a.tensor());
  return x.clamp(a.number("min_val", -1.0), a.number("max_val", 1.0)).to(b.dtype(x.node()));
}

Results threshold_backward(GraphBuilder& b, const Arguments& a) {
  const Term off = Term(b, a.tensor()).apply(Le, a.number("threshold"));
  return off.where(false, a.tensor("grad_output")).node();
}

Results dropout_backward(GraphBuilder& b, const Arguments& a) {
  const NodeId grad = a.tensor("grad_output");
  return (wide(b, grad) * a.tensor("mask") * a.real("scale")).to(b.dtype(grad));
}

// Dropout that drops nothing is its operand. Any other is random, and so opaque.
Results dropout(GraphBuilder& b, const Arguments& a) {
  if (a.real("p") != 0 && a.flag("train", true)) throw Unsupported();
  return b.copy(a.tensor("input"));
}

constexpr OpRow kActivationsRows[]{
    {"gelu", "self approximate", activation<gelu>},
    {"silu", "self", activation<silu>},
    {"mish", "self", activation<mish>},
    {"leaky_relu", "self negative_slope", activation<leaky_relu>},
    {"elu", "self alpha scale input_scale", activation<elu>},
    {"softplus", "self beta threshold", activation<softplus>},
    {"hardsigmoid", "self", activation<hardsigmoid>},
    {"hardswish", "self", activation<hardswish>},
    {"relu6", "self", activation<relu6>},
    {"hardtanh", "self min_val max_val", hardtanh},
    {"dropout", "input p train", dropout},
    {"gelu_backward", "grad_output self approximate", gradient<gelu_slope>},
    {"silu_backward", "grad_output self", gradient<silu_slope>},
    {"sigmoid_backward", "grad_output self", gradient<sigmoid_slope>},
    {"tanh_backward", "grad_output self", gradient<tanh_slope>},
    {"threshold_backward", "grad_output self threshold", threshold_backward},
    {"native_dropout_backward", "grad_output mask scale", dropout_backward},
};

}  // namespace

std::span<const OpRow> activation_rows() { return kActivationsRows; }

}  // namespace fusescope::aten
