// Constants, sequences, copies and casts.

#include <cmath>
#include <numbers>

#include "engine/import/aten/formula.h"
#include "engine/support/error.h"

namespace fusescope::aten {
namespace {

// `kFill` is the value of an op that has no fill_value. Any value will do for `empty`, so it is zeros.
template <int kFill>
Results filled(GraphBuilder& b, const Arguments& a) {
  const Operand value = a.operand("fill_value", static_cast<double>(kFill));
  const DType dtype =
      a.dtype("dtype", a.has("self") ? b.dtype(a.tensor()) : promoted_type(b.graph(), {value}));
  const NodeId result = b.full(dtype, a.has("size") ? a.integers("size") : b.shape(a.tensor()), value);
  if (!a.has("size")) b.prefer_strides(result, b.type(a.tensor()).strides);
  if (a.has("stride")) b.prefer_strides(result, a.integers("stride"));
  return with_memory_format(b, result, a.word("memory_format"));
}

Results scalar_tensor(GraphBuilder& b, const Arguments& a) {
  return b.full(a.dtype("dtype", DType::F32), {}, a.operand("s"));
}

// The value of `source` in the type and layout of `self`.
NodeId copied_like(GraphBuilder& b, NodeId self, NodeId source) {
  const TensorType type = b.type(self);
  const NodeId result = b.copy(b.expand(b.cast(source, type.dtype), type.shape));
  b.prefer_strides(result, type.strides);
  return result;
}

Results copy(GraphBuilder& b, const Arguments& a) {
  const NodeId self = a.tensor();
  return copied_like(b, self, a.tensor("src"));
}

Results convert(GraphBuilder& b, const Arguments& a) {
  const NodeId x = a.tensor();
  const DType dtype = a.dtype("dtype", b.dtype(x));
  return with_memory_format(b, dtype == b.dtype(x) ? b.copy(x) : b.cast(x, dtype), a.word("memory_format"));
}

Results iota(GraphBuilder& b, const Arguments& a) {
  return b.iota(a.dtype("dtype", DType::I64), a.integer("length"), a.integer("start", 0),
                a.integer("step", 1));
}

Results arange(GraphBuilder& b, const Arguments& a) {
  const Operand start = a.number("start", std::int64_t{0});
  const Operand step = a.number("step", std::int64_t{1});
  const DType natural = promoted_type(b.graph(), {start, a.number("end"), step});
  const DType dtype = a.dtype("dtype", natural);
  const double steps = std::ceil((a.real("end") - a.real("start", 0)) / a.real("step", 1));
  if (!(steps >= 0 && steps < 0x1p53)) throw UserError("the step does not lead from the start to the end");
  const auto count = static_cast<std::int64_t>(steps);
  if (!is_float(natural)) {
    const DType whole = is_float(dtype) ? DType::I64 : dtype;
    return b.cast(b.iota(whole, count, a.integer("start", 0), a.integer("step", 1)), dtype);
  }
  if (!is_float(dtype)) throw Unsupported();
  return Term(b, b.cast(b.iota(DType::I64, count), compute_type(dtype))).fma(step, start).to(dtype);
}

Term evenly_spaced(GraphBuilder& b, const Arguments& a, DType dtype) {
  if (!is_float(dtype)) throw Unsupported();
  const std::int64_t count = a.integer("steps");
  const Term position(b, b.cast(b.iota(DType::I64, count), compute_type(dtype)));
  if (count < 2) return position + a.real("start");
  // From the nearer end, so that both ends are exact.
  const auto last = static_cast<double>(count - 1);
  const double step = (a.real("end") - a.real("start")) / last;
  const Term from_start = position.fma(step, a.real("start"));
  const Term from_end = (position - last).fma(step, a.real("end"));
  return (position < count / 2).where(from_start, from_end);
}

Results linspace(GraphBuilder& b, const Arguments& a) {
  const DType dtype = a.dtype("dtype", DType::F32);
  return evenly_spaced(b, a, dtype).to(dtype);
}

Results logspace(GraphBuilder& b, const Arguments& a) {
  const DType dtype = a.dtype("dtype", DType::F32);
  return b.cast(b.pointwise(Pointwise::Pow, {a.real("base", 10), evenly_spaced(b, a, dtype)}), dtype);
}

// Hann's window is Hamming's with alpha and beta of a half.
template <bool kIsHann>
Results cosine_window(GraphBuilder& b, const Arguments& a) {
  const std::int64_t length = a.integer("window_length");
  const DType dtype = a.dtype("dtype", DType::F32);
  if (!is_float(dtype)) throw UserError("a window must be of floats");
  if (length == 1) return b.full(dtype, {1}, true);
  const Term position(b, b.cast(b.iota(DType::I64, length), compute_type(dtype)));
  const auto period = static_cast<double>(a.flag("periodic", true) ? length : length - 1);
  const Term wave = (position * (2 * std::numbers::pi / period)).apply(Pointwise::Cos);
  return wave.fma(-a.real("beta", kIsHann ? 0.5 : 0.46), a.real("alpha", kIsHann ? 0.5 : 0.54)).to(dtype);
}

Results eye(GraphBuilder& b, const Arguments& a) {
  const NodeId rows = b.unsqueeze(b.iota(DType::I64, a.integer("n")), 1);
  const Term columns(b, b.iota(DType::I64, a.integer("m", a.integer("n"))));
  return columns.apply(Pointwise::Eq, rows).to(a.dtype("dtype", DType::F32));
}

Results empty_permuted(GraphBuilder& b, const Arguments& a) {
  const Shape shape = a.integers("size");
  const std::vector<int> order = normalized_axes(a.integers("physical_layout"), shape.size());
  if (order.size() != shape.size()) throw UserError("the layout must name each axis");
  const NodeId result = b.full(a.dtype("dtype", DType::F32), shape, false);
  b.prefer_strides(result, dense(b.dtype(result), shape, order).strides);
  return result;
}

Results with_strides(GraphBuilder& b, const Arguments& a) {
  const NodeId result = b.copy(a.tensor());
  b.prefer_strides(result, a.integers("stride"));
  return result;
}

// An assertion computes nothing. Types and sizes are static, and one about values is left out.
Results assertion(GraphBuilder&, const Arguments&) { return Tuple{}; }

}  // namespace

const OpRows kCreationRows{
    {"full", "size fill_value dtype", filled<0>},
    {"zeros empty _efficientzerotensor", "size dtype", filled<0>},
    {"ones", "size dtype", filled<1>},
    {"empty_strided", "size stride dtype", filled<0>},
    {"full_like", "self fill_value dtype", filled<0>},
    {"zeros_like empty_like zero", "self dtype", filled<0>, OpKind::Elementwise},
    {"ones_like", "self dtype", filled<1>},
    {"new_full", "self size fill_value dtype", filled<0>},
    {"new_zeros new_empty", "self size dtype", filled<0>},
    {"new_ones", "self size dtype", filled<1>},
    {"new_empty_strided", "self size stride dtype", filled<0>},
    {"scalar_tensor", "s dtype", scalar_tensor},
    {"fill", "self fill_value", filled<0>},
    {"copy", "self src non_blocking", copy, OpKind::Elementwise},
    {"clone lift_fresh_copy _lazy_clone", "self", convert, OpKind::Elementwise},
    {"_to_copy prims::convert_element_type", "self dtype", convert},
    {"prims::device_put", "self device non_blocking", convert},
    {"_assert_tensor_metadata", "self size stride dtype", assertion},
    {"_assert_async _assert_scalar sym_constrain_range sym_constrain_range_for_size",
     "self assert_msg min max", assertion},
    {"prims::inductor_force_stride_order", "self stride", with_strides},
    {"empty_permuted", "size physical_layout dtype", empty_permuted},
    {"linspace", "start end steps dtype", linspace},
    {"logspace", "start end steps base dtype", logspace},
    {"hann_window", "window_length periodic dtype", cosine_window<true>},
    {"hamming_window", "window_length periodic alpha beta dtype", cosine_window<false>},
    {"eye", "n m dtype", eye},
    {"prims::iota", "length start step dtype", iota},
    {"arange.default", "end dtype", arange},
    {"arange.start arange.start_step", "start end step dtype", arange},
};

}  // namespace fusescope::aten
