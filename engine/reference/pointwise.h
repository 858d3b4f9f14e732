#pragma once

// The pointwise ops on the reference's numbers. Values come from the reference columns of the op table, and
// ranges from evaluating those at the ends of the operands' ranges.

#include "engine/reference/numbers.h"

namespace fusescope::reference {

// ---- What the op table calls ----

template <typename T>
ELEMENT T wrap_add(T a, T b) {
  return static_cast<T>(static_cast<Unsigned>(a) + static_cast<Unsigned>(b));
}
template <typename A, typename T>
ELEMENT T wrap_sub(A a, T b) {
  return static_cast<T>(static_cast<Unsigned>(a) - static_cast<Unsigned>(b));
}
template <typename T>
ELEMENT T wrap_mul(T a, T b) {
  return static_cast<T>(static_cast<Unsigned>(a) * static_cast<Unsigned>(b));
}

ELEMENT Unsigned int_trunc_div(Unsigned a, Unsigned b) { return b == 0 ? 0 : a / b; }
ELEMENT Unsigned int_floor_div(Unsigned a, Unsigned b) { return int_trunc_div(a, b); }
ELEMENT Int int_trunc_div(Int a, Int b) {
  if (b == -1) return wrap_sub(0, a);
  return b == 0 ? 0 : a / b;
}
ELEMENT Int int_floor_div(Int a, Int b) {
  const Int quotient = int_trunc_div(a, b);
  return b != 0 && wrap_mul(quotient, b) != a && (a < 0) != (b < 0) ? quotient - 1 : quotient;
}

ELEMENT Unsigned int_pow(Unsigned base, Unsigned exponent) {
  Unsigned result = 1;
  for (; exponent != 0; exponent /= 2, base *= base) {
    if (exponent % 2 == 1) result *= base;
  }
  return result;
}
ELEMENT Int int_pow(Int base, Int exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  return static_cast<Int>(int_pow(static_cast<Unsigned>(base), static_cast<Unsigned>(exponent)));
}

/// A count that is negative or too large shifts every bit out.
template <typename T>
ELEMENT T int_shift_left(T a, T count) {
  return static_cast<Unsigned>(count) < 64 ? static_cast<T>(static_cast<Unsigned>(a) << count) : 0;
}
template <typename T>
ELEMENT T int_shift_right(T a, T count) {
  return static_cast<Unsigned>(count) < 64 ? a >> count : a >> 63 >> 1;
}

constexpr Unsigned kGoldenRatio = 0x9e3779b97f4a7c15ULL;

/// SplitMix64's output function.
ELEMENT Unsigned scrambled(Unsigned x) {
  x += kGoldenRatio;
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9ULL;
  x = (x ^ x >> 27) * 0x94d049bb133111ebULL;
  return x ^ x >> 31;
}
ELEMENT Unsigned random_bits(Unsigned seed, Unsigned position) {
  return scrambled(seed + position * kGoldenRatio) >> 1;
}

ELEMENT double float_floor_mod(double a, double b) {
  const double rest = fmod(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}
ELEMENT double float_floor_div(double a, double b) {
  if (b == 0) return a / b;
  const double rest = fmod(a, b);
  return rint((a - rest) / b) - (rest != 0 && (rest < 0) != (b < 0) ? 1 : 0);
}

ELEMENT_OUTLINED double evaluate(Pointwise op, double a, double b = 0, double c = 0) {
  switch (op) {
#define POINTWISE(id, name, arity, rule, cost, cuda, real, whole) \
  case Pointwise::id: return (real);
#include "engine/graph/pointwise_ops.def"
#undef POINTWISE
  }
  return 0;
}

/// T is Int or Unsigned.
template <typename T>
ELEMENT_OUTLINED T evaluate_integer(Pointwise op, T a, T b, T c) {
  switch (op) {
#define POINTWISE(id, name, arity, rule, cost, cuda, real, whole) \
  case Pointwise::id: return (whole);
#include "engine/graph/pointwise_ops.def"
#undef POINTWISE
  }
  return 0;
}

// ---- Floats ----

/// Twice the most that CUDA documents for the functions of the table, lgamma aside.
constexpr double kFunctionUlps = 8;

/// How many points of a range stand for all of it, and each of them: its ends, and any zeros between them.
ELEMENT int sample_count(const Real& x) {
  if (!is_nan(x.low) && has_minus_sign(x.low) && !has_minus_sign(x.high)) return 4;
  return is_point(x) ? 1 : 2;
}
ELEMENT double sample(const Real& x, int index) {
  if (index < 2) return index == 0 ? x.low : x.high;
  return index == 2 ? -0.0 : 0.0;
}

/// The commonest ops need no samples, if every end is finite.
ELEMENT bool is_plain_arithmetic(Pointwise op, const Real& a, const Real& b) {
  return (op == Pointwise::Add || op == Pointwise::Sub || op == Pointwise::Mul) &&
         is_finite(fabs(a.low) + fabs(a.high) + fabs(b.low) + fabs(b.high));
}
ELEMENT Real plain_arithmetic(Pointwise op, const Real& a, const Real& b) {
  if (op == Pointwise::Add) return {a.value + b.value, a.low + b.low, a.high + b.high};
  if (op == Pointwise::Sub) return {a.value - b.value, a.low - b.high, a.high - b.low};
  const double p = a.low * b.low;
  const double q = a.low * b.high;
  const double r = a.high * b.low;
  const double s = a.high * b.high;
  return {a.value * b.value, lesser(lesser(p, q), lesser(r, s)), greater(greater(p, q), greater(r, s))};
}

/// The range of an op that is monotonic in each operand on either side of zero.
ELEMENT_OUTLINED Real sampled(Pointwise op, Real a, Real b) {
  if (is_plain_arithmetic(op, a, b)) return plain_arithmetic(op, a, b);
  const double value = evaluate(op, a.value, b.value);
  const int a_count = sample_count(a);
  const int b_count = sample_count(b);
  if (a_count == 1 && b_count == 1 && a.low == a.value && b.low == b.value) return exactly(value);
  Real result = exactly(value);
  NO_UNROLL
  for (int i = 0; i < a_count; ++i) {
    NO_UNROLL
    for (int j = 0; j < b_count; ++j) {
      const double point = evaluate(op, sample(a, i), sample(b, j));
      result = i + j == 0 ? Real{value, point, point} : including(result, point, point);
    }
  }
  return result;
}

/// Whether fp64 holds all of a * b, so that fusing it with an addition changes nothing.
ELEMENT bool is_exact_product(const Real& a, const Real& b) {
  if (!is_point(a) || !is_point(b)) return false;
  const double nearest = a.low * b.low;
  const bool may_underflow = fabs(nearest) < 1e-270 && a.low != 0 && b.low != 0;
  return !may_underflow && fma(a.low, b.low, -nearest) == 0;
}

/// A product may go on unrounded, even one that would overflow.
ELEMENT Real product(Pointwise op, const Real& a, const Real& b, DType dtype) {
  const Real x = sampled(op, a, b);
  if (dtype != DType::F64) return maybe_rounded(x, dtype);
  if (is_exact_product(a, op == Pointwise::Square ? a : b)) return x;
  const double most = is_finite(a.value) && is_finite(b.value) ? format_of(dtype).most : infinity();
  return with_ulps({x.value, lesser(x.low, most), greater(x.high, -most)}, 1, dtype);
}

/// Sin and cos move no faster than their operand.
ELEMENT Real wave(Pointwise op, const Real& a) {
  const Real ends = sampled(op, a, exactly(0));
  if (is_point(a)) return ends;
  const double width = a.high - a.low;
  if (!is_finite(width)) return any_real(ends.value);
  return {ends.value, greater(ends.low - width / 2, -1), lesser(ends.high + width / 2, 1)};
}

ELEMENT Real tangent(const Real& a) {
  const Real ends = sampled(Pointwise::Tan, a, exactly(0));
  if (is_point(a)) return ends;
  const bool no_pole =
      a.high - a.low < 1 && evaluate(Pointwise::Tan, a.low) <= evaluate(Pointwise::Tan, a.high);
  return no_pole ? ends : any_real(ends.value);
}

/// Near its zeros, lgamma's error is absolute.
ELEMENT Real log_gamma(const Real& a, DType dtype) {
  constexpr double kWhereLeast = 1.4616321449683623;
  constexpr double kLeast = -0.12148629053584961;
  Real x = sampled(Pointwise::Lgamma, a, exactly(0));
  if (!is_point(a) && a.low < 0) return any_real(x.value);
  if (a.low <= kWhereLeast && a.high >= kWhereLeast) x = including(x, kLeast, kLeast);
  const double error = 8 * kFunctionUlps * format_of(dtype).ulp;
  return with_ulps({x.value, x.low - error, x.high + error}, 2 * kFunctionUlps, dtype);
}

/// A negative base has a power only where the exponent is whole, -0 gives -inf only where it is odd, and 1
/// has a power even for NaN.
ELEMENT Real power(const Real& a, const Real& b) {
  const Real x = sampled(Pointwise::Pow, a, b);
  if (is_point(b)) return is_nan(b.low) && !is_point(a) ? any_real(x.value) : x;
  return a.low < 0 || (a.low == 0 && b.low < 0) ? any_real(x.value) : x;
}

/// A remainder is linear while its quotient stays the same.
ELEMENT Real modulo(Pointwise op, const Real& a, const Real& b) {
  const Real ends = sampled(op, a, b);
  if (is_point(a) && is_point(b)) return ends;
  const Real quotient = sampled(Pointwise::FloorDiv, a, b);
  if (is_point(quotient) && fabs(quotient.low) < 0x1p50 && is_point(sampled(Pointwise::TruncDiv, a, b))) {
    return ends;
  }
  const double divisor = greater(fabs(b.low), fabs(b.high));
  return including(ends, -divisor, divisor);
}

/// Exact, until the quotient is so large that dividing can miss it.
ELEMENT Real floor_quotient(const Real& a, const Real& b, DType dtype) {
  const Real x = sampled(Pointwise::FloorDiv, a, b);
  const bool exact = greater(fabs(x.low), fabs(x.high)) * format_of(dtype).ulp * 2 * kFunctionUlps < 1;
  return exact ? x : with_ulps(x, 2 * kFunctionUlps, dtype);
}

/// 1 or 0, and a range of both when the operands are too close to tell.
ELEMENT Real equality(Pointwise op, const Real& a, const Real& b) {
  const bool may_meet = a.low <= b.high && b.low <= a.high;
  if (may_meet && !(is_point(a) && is_point(b))) return {evaluate(op, a.value, b.value), 0, 1};
  return exactly(evaluate(op, a.low, b.low));
}

/// Any op but Cast and Where, computed in `dtype`, which is f32 or f64. Operands that it lacks are 0.
/// An op with no case of its own must be monotonic on either side of zero, and within kFunctionUlps.
ELEMENT Real apply(Pointwise op, const Real& a, const Real& b, const Real& c, DType dtype) {
  if (is_any(a) || is_any(b) || is_any(c)) return any_real(evaluate(op, a.value, b.value, c.value));
  switch (op) {
    case Pointwise::Copy: return a;
    case Pointwise::Div:
    case Pointwise::Sqrt:
    case Pointwise::Add:
    case Pointwise::Sub:
    case Pointwise::Maximum:
    case Pointwise::Minimum:
    case Pointwise::Neg:
    case Pointwise::Abs:
    case Pointwise::Sign:
    case Pointwise::Relu:
    case Pointwise::Floor:
    case Pointwise::Ceil:
    case Pointwise::Trunc:
    case Pointwise::Round:
    case Pointwise::Lt:
    case Pointwise::Le:
    case Pointwise::Gt:
    case Pointwise::Ge: return sampled(op, a, b);
    case Pointwise::CopySign:  // the sign of a NaN is not known
      return is_nan(b.low) ? including(sampled(op, a, exactly(1)), -greater(fabs(a.low), fabs(a.high)), 0)
                           : sampled(op, a, b);
    case Pointwise::Eq:
    case Pointwise::Ne: return equality(op, a, b);
    case Pointwise::Mul:
    case Pointwise::Square: return product(op, a, b, dtype);
    case Pointwise::Fma: {
      const Real term = product(Pointwise::Mul, a, b, dtype);
      return is_any(term) ? any_real(term.value + c.value) : sampled(Pointwise::Add, term, c);
    }
    case Pointwise::TruncDiv: {
      const Real x = maybe_rounded(sampled(Pointwise::Div, a, b), dtype);
      return {trunc(x.value), trunc(x.low), trunc(x.high)};
    }
    case Pointwise::FloorDiv: return floor_quotient(a, b, dtype);
    case Pointwise::Remainder:
    case Pointwise::Fmod: return modulo(op, a, b);
    case Pointwise::Sin:
    case Pointwise::Cos: return with_ulps(wave(op, a), kFunctionUlps, dtype);
    case Pointwise::Tan: return with_ulps(tangent(a), kFunctionUlps, dtype);
    case Pointwise::Lgamma: return log_gamma(a, dtype);
    case Pointwise::Pow: return with_ulps(power(a, b), kFunctionUlps, dtype);
    default: return with_ulps(sampled(op, a, b), kFunctionUlps, dtype);
  }
}

/// The bool that a comparison of floats gives.
ELEMENT Whole truth(const Real& x) { return is_point(x) ? Whole{x.low != 0, 0} : Whole{x.value != 0, 1}; }

ELEMENT Real select(const Whole& condition, const Real& a, const Real& b) {
  const Real& chosen = condition.value != 0 ? a : b;
  const Real& other = condition.value != 0 ? b : a;
  return condition.slack == 0 ? chosen : including(chosen, other.low, other.high);
}

// ---- Integers ----

ELEMENT double distance(Int a, Int b, DType dtype) {
  const bool less = dtype == DType::U64 ? static_cast<Unsigned>(a) < static_cast<Unsigned>(b) : a < b;
  return to_double(less ? wrap_sub(b, a) : wrap_sub(a, b), DType::U64);
}

/// Dropping low bits, as taking a float's exponent does, is certain unless a higher bit is uncertain too.
ELEMENT double slack_of_high_bits(Pointwise op, const Whole& a, const Whole& b) {
  if (b.slack != 0 || !(a.slack < 0x1p40)) return infinity();
  const auto slack = static_cast<Int>(a.slack);
  const Int unsure = wrap_sub(a.value, slack) ^ wrap_add(a.value, slack);
  const Int kept =
      op == Pointwise::BitwiseAnd ? b.value | wrap_sub(0, b.value) : int_shift_left(-1LL, b.value);
  return (unsure & kept) == 0 ? 0 : infinity();
}

ELEMENT double slack_of(Pointwise op, const Whole& a, const Whole& b, const Whole& c, DType dtype) {
  switch (op) {
    case Pointwise::Copy:
    case Pointwise::Add:
    case Pointwise::Sub:
    case Pointwise::Neg:
    case Pointwise::Relu:
    case Pointwise::Maximum:
    case Pointwise::Minimum: return a.slack + b.slack;
    case Pointwise::Where:
      if (a.slack == 0) return a.value != 0 ? b.slack : c.slack;
      return b.slack + c.slack + distance(b.value, c.value, dtype);
    case Pointwise::BitwiseAnd:
    case Pointwise::ShiftRight: return slack_of_high_bits(op, a, b);
    default: return a.slack + b.slack + c.slack == 0 ? 0 : infinity();
  }
}

/// Any op but Cast, on operands of `dtype`. The caller narrows the result.
ELEMENT Whole apply(Pointwise op, const Whole& a, const Whole& b, const Whole& c, DType dtype) {
  const Int value = dtype == DType::U64
                        ? static_cast<Int>(evaluate_integer<Unsigned>(op, a.value, b.value, c.value))
                        : evaluate_integer(op, a.value, b.value, c.value);
  return {value, slack_of(op, a, b, c, dtype)};
}

}  // namespace fusescope::reference
