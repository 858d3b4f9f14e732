// Reductions, scans and softmax.

#include "engine/import/aten/formula.h"
#include "engine/import/onnx/step.h"
#include "engine/reference/numbers.h"
#include "engine/support/error.h"

namespace fusescope::onnx {
namespace {

/// The maximum of no elements is the least value of the type, and their minimum is the greatest.
Tensor extreme_of_nothing(const Step& s, bool is_maximum, DType dtype, const Shape& shape) {
  if (is_float(dtype))
    return s.call("full", {shape, is_maximum ? -aten::kInfinity : aten::kInfinity, keyword("dtype", dtype)});
  const auto least = static_cast<std::int64_t>(reference::range_of(dtype).least);
  const Tensor filled = s.call("full", {shape, least, keyword("dtype", dtype)});
  return is_maximum ? filled : s.call("bitwise_not", {filled});
}

Tensor reduce_over(const Step& s, std::string_view aten_op, Tensor x, const Shape& axes) {
  const bool keeps_axes = s.flag("keepdims", true);
  if (axes.empty()) return x;
  if ((aten_op == "amax" || aten_op == "amin") && element_count(x.shape) == 0)
    return extreme_of_nothing(s, aten_op == "amax", x.dtype, reduce_over(s, "sum", x, axes).shape);
  if (aten_op != "prod") return s.call(aten_op, {x, axes, keeps_axes});
  if (axes.size() > 1) x = s.tracer.widen(x);
  for (const std::int64_t axis : axes) x = s.call("prod.dim_int", {x, axis, true});
  return keeps_axes ? x : s.call("squeeze.dims", {x, axes});
}

/// ONNX leaves the mean of no elements open, and ONNX Runtime gives 0.
Tensor reduce(const Step& s) {
  Shape axes = s.setting("axes", 1).value_or(Shape{});
  if (axes.empty() && !s.flag("noop_with_empty_axes")) axes = axis_range(0, s.input(0).rank());
  const Tensor& x = s.input(0);
  const auto real = [&] { return is_float(x.dtype) ? x : s.tracer.cast(x, DType::F64); };
  const auto over = [&](std::string_view aten_op, const Tensor& terms) {
    return reduce_over(s, aten_op, terms, axes);
  };
  const auto result = [&] {
    if (s.op == "ReduceMean") return over(element_count(x.shape) > 0 ? "mean.dim" : "sum", real());
    if (s.op == "ReduceMax") return over("amax", x);
    if (s.op == "ReduceMin") return over("amin", x);
    if (s.op == "ReduceProd") return over("prod", x);
    if (s.op == "ReduceLogSumExp") return over("logsumexp", real());
    if (s.op == "ReduceL1") return over("sum", s.call("abs", {x}));
    if (s.op == "ReduceSum") return over("sum", x);
    if (s.op == "ReduceSumSquare") return over("sum", s.call("square", {s.tracer.widen(x)}));
    const Tensor wide = s.tracer.widen(real());
    if (s.op == "ReduceLogSum") return s.call("log", {over("sum", wide)});
    return s.call("sqrt", {over("sum", s.call("square", {wide}))});
  };
  return s.tracer.cast(result(), x.dtype);
}

Tensor extreme_position(const Step& s) {
  const std::string_view aten_op = s.op == "ArgMax" ? "argmax" : "argmin";
  const int axis = s.axis(0);
  if (!s.flag("select_last_index")) return s.call(aten_op, {s.input(0), axis, s.flag("keepdims", true)});
  const Tensor from_end =
      s.call(aten_op, {s.call("flip", {s.input(0), Shape{axis}}), axis, s.flag("keepdims", true)});
  return s.call("rsub", {from_end, s.input(0).size(axis) - 1});
}

Tensor scan(const Step& s) {
  const bool adds = s.op == "CumSum";
  const std::int64_t axis = s.integer_input(1);
  const auto turned = [&](const Tensor& t) {
    return s.flag("reverse") ? s.call("flip", {t, Shape{axis}}) : t;
  };
  Tensor x = turned(s.input(0));
  if (s.flag("exclusive") && x.size(axis) > 0) {
    const Tensor first = s.call("full_like", {s.call("slice", {x, axis, 0, 1}), adds ? 0 : 1});
    x = s.call("cat", {Tensors{first, s.call("slice", {x, axis, 0, -1})}, axis});
  }
  return turned(s.tracer.cast(s.call(adds ? "cumsum" : "cumprod", {x, axis}), x.dtype));
}

Tensor log_cum_sum_exp(const Step& s) { return s.call("logcumsumexp", {s.input(0), s.axis(0)}); }

Tensor softmax_along(const Step& s, const Tensor& x, int axis) {
  if (s.op != "Hardmax") return s.call(s.op == "Softmax" ? "softmax.int" : "log_softmax.int", {x, axis});
  if (element_count(x.shape) == 0) return x;
  const Tensor first = s.call("argmax", {x, axis, true});
  return s.tracer.cast(s.call("eq", {positions(s, x.size(axis), axis, x.rank()), first}), x.dtype);
}

/// Before opset 13 it runs over all the axes from `axis` on.
Tensor softmax(const Step& s) {
  const Tensor& x = s.input(0);
  if (s.opset >= 13) return softmax_along(s, x, s.axis(-1));
  const int axis = s.axis(x.rank() == 1 ? 0 : 1);
  Shape rows(x.shape.begin(), x.shape.begin() + axis);
  rows.push_back(element_count(Shape(x.shape.begin() + axis, x.shape.end())));
  return s.tracer.reshape(softmax_along(s, s.tracer.reshape(x, rows), axis), x.shape);
}

Tensor global_norm(const Step& s) {
  const Tensor& x = s.input(0);
  if (x.rank() < 3) return s.call("abs", {x});
  const double order = s.opset < 2 ? s.real("p", 2) : static_cast<double>(s.integer("p", 2));
  return s.call("linalg_vector_norm", {x, order, axis_range(2, x.rank()), true});
}

Tensor global_pool(const Step& s) {
  return reduce_over(s, s.op == "GlobalMaxPool" ? "amax" : "mean.dim", s.input(0),
                     axis_range(2, s.input(0).rank()));
}

Tensors top_k(const Step& s) {
  const Shape count = s.required_setting("k", 1);
  if (count.size() != 1) throw UserError("its 'k' must be one number");
  s.ignore("sorted");
  return s.tracer.call_for_items("topk", {s.input(0), count[0], s.axis(-1), s.flag("largest", true)}, 2);
}

}  // namespace

const Translations kReductionTranslations{
    {"ReduceSum ReduceMean ReduceMax ReduceMin ReduceProd ReduceL1 ReduceL2 ReduceSumSquare ReduceLogSum "
     "ReduceLogSumExp",
     single<reduce>},
    {"ArgMax ArgMin", single<extreme_position>},
    {"CumSum CumProd", single<scan>},
    {"LogCumSumExp", single<log_cum_sum_exp>},
    {"Softmax LogSoftmax Hardmax", single<softmax>},
    {"GlobalLpPool", single<global_norm>},
    {"GlobalAveragePool GlobalMaxPool", single<global_pool>},
    {"TopK", top_k},
};

}  // namespace fusescope::onnx
