// Elementwise arithmetic, comparisons and logic.

#include <cmath>
#include <numbers>

#include "engine/import/aten/formula.h"
#include "engine/support/error.h"

namespace fusescope::aten {
namespace {

using enum Pointwise;

template <Pointwise kOp>
Results unary(GraphBuilder& b, const Arguments& a) {
  return b.pointwise(kOp, {a.tensor()});
}

template <Pointwise kOp>
Results binary(GraphBuilder& b, const Arguments& a) {
  return b.pointwise(kOp, {a.operand("self"), a.operand("other")});
}

// Integers are whole already, and keep their type.
template <Pointwise kOp>
Results rounding(GraphBuilder& b, const Arguments& a) {
  return b.pointwise(is_float(b.dtype(a.tensor())) ? kOp : Copy, {a.tensor()});
}

// left + alpha * right, or left - alpha * right.
NodeId scaled_sum(GraphBuilder& b, Pointwise op, const Operand& left, const Operand& right, Operand alpha) {
  if (number_in(alpha) == 1) return b.pointwise(op, {left, right});
  if (op == Sub) {
    const std::int64_t* whole = std::get_if<std::int64_t>(&alpha);
    alpha = whole ? Operand{static_cast<std::int64_t>(-static_cast<std::uint64_t>(*whole))}
                  : Operand{-number_in(alpha).value_or(0)};
  }
  return b.pointwise(Fma, {right, alpha, left});
}

template <Pointwise kOp>
Results add_or_sub(GraphBuilder& b, const Arguments& a) {
  const Operand self = a.operand("self");
  return scaled_sum(b, kOp, self, a.operand("other"), a.number("alpha", true));
}

Results rsub(GraphBuilder& b, const Arguments& a) {
  const NodeId self = a.tensor();
  return scaled_sum(b, Sub, a.operand("other"), self, a.number("alpha", true));
}

Results div(GraphBuilder& b, const Arguments& a) {
  const std::string_view mode = a.word("rounding_mode");
  if (mode == "floor") return binary<FloorDiv>(b, a);
  if (mode == "trunc") return binary<TruncDiv>(b, a);
  if (!mode.empty()) throw UserError(fmt::format("the rounding mode '{}' is not 'floor' or 'trunc'", mode));
  return binary<Div>(b, a);
}

Results pow(GraphBuilder& b, const Arguments& a) {
  const Operand base = a.operand("self");
  const Operand exponent = a.operand("exponent");
  const DType dtype = promoted_type(b.graph(), {base, exponent});
  constexpr std::pair<double, Pointwise> kCheaper[]{{1, Copy},   {2, Square},   {3, Cube},
                                                    {0.5, Sqrt}, {-0.5, Rsqrt}, {-1, Reciprocal}};
  const NodeId* tensor = std::get_if<NodeId>(&base);
  for (const auto& [power, op] : kCheaper) {
    if (tensor && number_in(exponent) == power && (is_float(dtype) || power >= 1)) {
      return b.pointwise(op, {b.cast(*tensor, dtype)});
    }
  }
  return b.pointwise(Pow, {base, exponent});
}

Results square(GraphBuilder& b, const Arguments& a) {
  const NodeId x = a.tensor();
  return b.pointwise(Square, {b.cast(x, promoted_type(b.graph(), {x, std::int64_t{2}}))});
}

Results clamp(GraphBuilder& b, const Arguments& a) {
  if (!a.has("min") && !a.has("max")) throw UserError("clamp needs a min or a max");
  Term x(b, a.tensor());
  if (a.has("min")) x = x.apply(Maximum, a.operand("min"));
  if (a.has("max")) x = x.apply(Minimum, a.operand("max"));
  return x.node();
}

// A 0-d tensor or a number as the operand of a composite op that computes in `dtype`.
Operand in_compute_type(GraphBuilder& b, const Operand& operand, DType dtype) {
  const NodeId* tensor = std::get_if<NodeId>(&operand);
  return tensor ? b.cast(*tensor, compute_type(dtype)) : operand;
}

// self + value * (tensor1 op tensor2)
template <Pointwise kOp>
Results add_combined(GraphBuilder& b, const Arguments& a) {
  const std::vector<Operand> tensors{a.tensor(), a.tensor("tensor1"), a.tensor("tensor2")};
  const DType dtype = promoted_type(b.graph(), tensors);
  if (kOp == Div && !is_float(dtype)) throw UserError("addcdiv is not defined for integers");
  const Term first(b, b.cast(a.tensor("tensor1"), compute_type(dtype)));
  const Term combined = first.apply(kOp, in_compute_type(b, tensors[2], dtype));
  const Operand value = in_compute_type(b, a.operand("value", true), dtype);
  return combined.fma(value, in_compute_type(b, tensors[0], dtype)).to(dtype);
}

Results lerp(GraphBuilder& b, const Arguments& a) {
  const DType dtype = promoted_type(b.graph(), {a.tensor(), a.tensor("end")});
  const Term start(b, b.cast(a.tensor(), compute_type(dtype)));
  const Term end(b, b.cast(a.tensor("end"), compute_type(dtype)));
  const Term span = end - start;
  const Operand weight = in_compute_type(b, a.operand("weight"), dtype);
  // From the nearer end, so that weights 0 and 1 give the ends exactly.
  if (const std::optional<double> fixed = number_in(weight)) {
    return (std::fabs(*fixed) < 0.5 ? span.fma(*fixed, start) : span.fma(*fixed - 1, end)).to(dtype);
  }
  const Term weights(b, std::get<NodeId>(weight));
  const Term from_start = span.fma(weights, start);
  const Term from_end = span.fma(weights - 1.0, end);
  return (weights.apply(Abs) < 0.5).where(from_start, from_end).to(dtype);
}

Results where(GraphBuilder& b, const Arguments& a) {
  if (!a.has("self")) throw Unsupported();  // the positions of the true elements
  NodeId condition = a.tensor("condition");
  if (b.dtype(condition) == DType::U8) condition = b.cast(condition, DType::Bool);
  return b.pointwise(Where, {condition, a.operand("self"), a.operand("other")});
}

Results masked_fill(GraphBuilder& b, const Arguments& a) {
  const NodeId self = a.tensor();
  const DType dtype = b.dtype(self);
  Operand value = a.operand("value");
  if (const NodeId* tensor = std::get_if<NodeId>(&value)) {
    value = b.cast(*tensor, dtype);
  } else if (promoted_type(b.graph(), {self, value}) != dtype) {
    value = b.full(dtype, {}, value);
  }
  return b.pointwise(Where, {a.tensor("mask"), value, self});
}

Results fma(GraphBuilder& b, const Arguments& a) {
  return b.pointwise(Fma, {a.operand("a"), a.operand("b"), a.operand("c")});
}

Results logical_xor(GraphBuilder& b, const Arguments& a) {
  return b.pointwise(Ne, {b.cast(a.tensor(), DType::Bool), b.cast(a.tensor("other"), DType::Bool)});
}

Results frac(GraphBuilder& b, const Arguments& a) {
  const Term x(b, a.tensor());
  return (x - x.apply(Trunc)).to(float_type(b, x.node()));
}

Results is_nan(GraphBuilder& b, const Arguments& a) { return b.pointwise(Ne, {a.tensor(), a.tensor()}); }

template <Pointwise kCompare>
Results compare_with_infinity(GraphBuilder& b, const Arguments& a) {
  return Term(b, a.tensor()).apply(Abs).apply(kCompare, kInfinity).node();
}

template <int kSign>
Results is_infinity(GraphBuilder& b, const Arguments& a) {
  return b.pointwise(Eq, {a.tensor(), kSign * kInfinity});
}

Results sign_bit(GraphBuilder& b, const Arguments& a) {
  const NodeId x = a.tensor();
  return (Term(b, is_float(b.dtype(x)) ? b.pointwise(CopySign, {1.0, x}) : x) < false).node();
}

// Unlike maximum and minimum, these pass over NaN.
template <Pointwise kCompare>
Results extreme_number(GraphBuilder& b, const Arguments& a) {
  const Term other(b, a.tensor("other"));
  const Term wins = Term(b, a.tensor()).apply(kCompare, other);
  return other.apply(Ne, other).apply(LogicalOr, wins).where(a.tensor(), other).node();
}

Results nan_to_num(GraphBuilder& b, const Arguments& a) {
  const DType dtype = b.dtype(a.tensor());
  if (!is_float(dtype)) return b.copy(a.tensor());
  if (is_fp8(dtype)) throw Unsupported();
  double most = dtype == DType::F64 ? std::numeric_limits<double>::max() : std::numeric_limits<float>::max();
  if (is_half(dtype)) most = dtype == DType::F16 ? 65504 : 0x1.fep127;
  const Term x(b, a.tensor());
  Term result = x.apply(Ne, x).where(a.real("nan", 0), x);
  result = x.apply(Eq, kInfinity).where(a.real("posinf", most), result);
  return x.apply(Eq, -kInfinity).where(a.real("neginf", -most), result).node();
}

Results round_to_decimals(GraphBuilder& b, const Arguments& a) {
  const std::int64_t decimals = a.integer("decimals", 0);
  if (decimals == 0) return rounding<Round>(b, a);
  const DType dtype = float_type(b, a.tensor());
  const double unit = std::pow(10.0, std::fabs(static_cast<double>(decimals)));
  const Term x = wide(b, a.tensor());
  return (decimals > 0 ? (x * unit).apply(Round) / unit : (x / unit).apply(Round) * unit).to(dtype);
}

// An op of several steps on "self" and perhaps "other", whose result is a float.
template <Term (*kFormula)(const Term& x, const Term& other, const Arguments& a)>
Results float_formula(GraphBuilder& b, const Arguments& a) {
  const Operand self = a.operand("self");
  const Operand other = a.operand("other", self);
  const DType dtype = promoted_type(b.graph(), {self, other, 0.0});
  const auto term = [&](const Operand& x) {
    const NodeId* tensor = std::get_if<NodeId>(&x);
    return Term(b, tensor ? b.cast(*tensor, compute_type(dtype)) : b.full(compute_type(dtype), {}, x));
  };
  const Term x = term(self);
  return kFormula(x, a.has("other") ? term(other) : x, a).to(dtype);
}

Term xlogy(const Term& x, const Term& y, const Arguments&) {
  const Term product = x * y.apply(Log);
  const Term is_number = y.apply(Eq, y);
  return x.apply(Eq, 0.0).apply(LogicalAnd, is_number).where(0.0, product);
}

Term logaddexp(const Term& x, const Term& y, const Arguments&) {
  const Term gap = (x - y).apply(Abs);
  const Term rest =
      x.apply(Eq, y).where(0.0, gap).apply(Neg).apply(Exp).apply(Log1p);  // inf - inf would be NaN
  return x.apply(Maximum, y) + rest;
}

Term logit(const Term& x, const Term&, const Arguments& a) {
  const Term p = a.has("eps") ? x.clamp(a.real("eps"), 1 - a.real("eps")) : x;
  return (p / p.subtracted_from(1.0)).apply(Log);
}

Term sinc(const Term& x, const Term&, const Arguments&) {
  const Term angle = x * std::numbers::pi;
  const Term ratio = angle.apply(Sin) / angle;
  return x.apply(Eq, 0.0).where(1.0, ratio);
}

Term to_radians(const Term& x, const Term&, const Arguments&) { return x * (std::numbers::pi / 180); }
Term to_degrees(const Term& x, const Term&, const Arguments&) { return x * (180 / std::numbers::pi); }

constexpr OpRow each(std::string_view names, std::string_view parameters, decltype(OpRow::build) build) {
  return {names, parameters, build, OpKind::Elementwise};
}

constexpr OpRow kPointwiseRows[]{
    each("add", "self other alpha", add_or_sub<Add>),
    each("sub subtract", "self other alpha", add_or_sub<Sub>),
    each("rsub", "self other alpha", rsub),
    each("mul multiply", "self other", binary<Mul>),
    each("div divide true_divide", "self other rounding_mode", div),
    each("floor_divide", "self other", binary<FloorDiv>),
    each("remainder", "self other", binary<Remainder>),
    each("fmod", "self other", binary<Fmod>),
    each("pow", "self exponent", pow),
    each("maximum max.other", "self other", binary<Maximum>),
    each("minimum min.other", "self other", binary<Minimum>),
    each("fmax", "self other", extreme_number<Gt>),
    each("fmin", "self other", extreme_number<Lt>),
    each("clamp clip clamp_min", "self min max", clamp),
    each("clamp_max", "self max", clamp),
    each("atan2 arctan2", "self other", binary<Atan2>),
    each("hypot", "self other", binary<Hypot>),
    each("copysign", "self other", binary<CopySign>),
    each("xlogy", "self other", float_formula<xlogy>),
    each("logaddexp", "self other", float_formula<logaddexp>),
    each("addcmul", "self tensor1 tensor2 value", add_combined<Mul>),
    each("addcdiv", "self tensor1 tensor2 value", add_combined<Div>),
    each("lerp", "self end weight", lerp),
    each("prims::fma", "a b c", fma),
    each("where", "condition self other", where),
    each("masked_fill", "self mask value", masked_fill),

    each("neg negative", "self", unary<Neg>),
    each("abs absolute", "self", unary<Abs>),
    each("sign sgn", "self", unary<Sign>),
    each("square", "self", square),
    each("relu", "self", unary<Relu>),
    each("floor", "self", rounding<Floor>),
    each("ceil", "self", rounding<Ceil>),
    each("trunc fix", "self", rounding<Trunc>),
    each("round", "self decimals", round_to_decimals),
    each("frac", "self", frac),
    each("reciprocal", "self", unary<Reciprocal>),
    each("sqrt", "self", unary<Sqrt>),
    each("rsqrt", "self", unary<Rsqrt>),
    each("exp", "self", unary<Exp>),
    each("exp2", "self", unary<Exp2>),
    each("expm1", "self", unary<Expm1>),
    each("log", "self", unary<Log>),
    each("log2", "self", unary<Log2>),
    each("log10", "self", unary<Log10>),
    each("log1p", "self", unary<Log1p>),
    each("sigmoid", "self", unary<Sigmoid>),
    each("tanh", "self", unary<Tanh>),
    each("erf", "self", unary<Erf>),
    each("erfc", "self", unary<Erfc>),
    each("lgamma", "self", unary<Lgamma>),
    each("sin", "self", unary<Sin>),
    each("cos", "self", unary<Cos>),
    each("tan", "self", unary<Tan>),
    each("asin", "self", unary<Asin>),
    each("acos", "self", unary<Acos>),
    each("atan", "self", unary<Atan>),
    each("sinh", "self", unary<Sinh>),
    each("cosh", "self", unary<Cosh>),
    each("asinh", "self", unary<Asinh>),
    each("acosh", "self", unary<Acosh>),
    each("atanh", "self", unary<Atanh>),
    each("logit", "self eps", float_formula<logit>),
    each("sinc", "self", float_formula<sinc>),
    each("deg2rad", "self", float_formula<to_radians>),
    each("rad2deg", "self", float_formula<to_degrees>),
    each("nan_to_num", "self nan posinf neginf", nan_to_num),

    each("eq", "self other", binary<Eq>),
    each("ne not_equal", "self other", binary<Ne>),
    each("lt less", "self other", binary<Lt>),
    each("le less_equal", "self other", binary<Le>),
    each("gt greater", "self other", binary<Gt>),
    each("ge greater_equal", "self other", binary<Ge>),
    each("isnan", "self", is_nan),
    each("isinf", "self", compare_with_infinity<Eq>),
    each("isfinite", "self", compare_with_infinity<Lt>),
    each("isposinf", "self", is_infinity<1>),
    each("isneginf", "self", is_infinity<-1>),
    each("signbit", "self", sign_bit),
    each("logical_and", "self other", binary<LogicalAnd>),
    each("logical_or", "self other", binary<LogicalOr>),
    each("logical_xor", "self other", logical_xor),
    each("logical_not", "self", unary<LogicalNot>),
    each("bitwise_and __and__", "self other", binary<BitwiseAnd>),
    each("bitwise_or __or__", "self other", binary<BitwiseOr>),
    each("bitwise_xor __xor__", "self other", binary<BitwiseXor>),
    each("bitwise_not", "self", unary<BitwiseNot>),
    each("bitwise_left_shift __lshift__", "self other", binary<ShiftLeft>),
    each("bitwise_right_shift __rshift__", "self other", binary<ShiftRight>),
};

}  // namespace

std::span<const OpRow> pointwise_rows() { return kPointwiseRows; }

}  // namespace fusescope::aten
