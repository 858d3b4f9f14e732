// Steps that compute new values.

#include "tests/profiler/property/generator.h"

namespace fusescope::testing {

namespace {

std::string torch_name(DType dtype) {
  constexpr const char* kNames[]{"bool",     "uint8",   "int8",    "uint16",        "int16",
                                 "uint32",   "int32",   "uint64",  "int64",         "float16",
                                 "bfloat16", "float32", "float64", "float8_e4m3fn", "float8_e5m2"};
  return std::string("torch.") + kNames[static_cast<int>(dtype)];
}

}  // namespace

void Generator::unary(const Tensor& x) {
  const std::string op =
      dice_.pick({"asinh", "neg", "abs", "relu", "sigmoid", "tanh", "exp", "sin", "erf", "sqrt", "floor",
                  "sign", "clone", "square", "logical_not", "bitwise_not", "reciprocal"});
  draft_.call("aten." + op + ".default", {x.name});
}

void Generator::binary(const Tensor& x) {
  const std::string op = dice_.percent(75)
                             ? dice_.pick({"add", "add", "sub", "mul", "mul", "maximum"})
                             : dice_.pick({"div", "minimum", "remainder", "fmod", "floor_divide", "lt", "ge",
                                           "ne", "bitwise_xor", "logical_and"});
  draft_.call("aten." + op + ".Tensor", {x.name, dice_.percent(20) ? number() : partner(x).name});
}

void Generator::select(const Tensor& x) {
  if (const auto mask = draft_.call("aten.gt.Scalar", {partner(x).name, "0"})) {
    draft_.call("aten.where.self", {mask->name, x.name, dice_.percent(40) ? number() : partner(x).name});
  }
}

void Generator::cast(const Tensor& x) {
  const DType to = dice_.percent(60) ? dice_.pick({DType::F32, DType::BF16, DType::F16}) : any_type();
  draft_.call("prims.convert_element_type.default", {x.name, torch_name(to)});
}

std::optional<Tensor> Generator::reduced(const Tensor& x, bool keep_axes) {
  const std::string op = dice_.pick({"sum.dim_IntList", "sum.dim_IntList", "sum.dim_IntList", "mean.dim",
                                     "mean.dim", "amax.default", "amin.default", "any.dims", "prod.dim_int"});
  return draft_.call("aten." + op, {x.name, some_axes(x), keep_axes ? "True" : "False"});
}

void Generator::reduce(const Tensor& x) { reduced(x, dice_.percent(50)); }

// A reduction whose result goes back to its operand, as in a norm.
void Generator::center(const Tensor& x) {
  if (const auto statistic = reduced(x, true)) {
    draft_.call(dice_.pick({"aten.sub.Tensor", "aten.mul.Tensor"}), {x.name, statistic->name});
  }
}

// Rows and columns of one tensor, as in a norm's backward.
void Generator::both_ways(const Tensor& x) {
  if (x.shape.size() < 2) return;
  const std::optional<Tensor> rows = draft_.call("aten.sum.dim_IntList", {x.name, "[-1]", "True"});
  const std::optional<Tensor> scaled = rows ? draft_.call("aten.mul.Tensor", {x.name, rows->name}) : rows;
  const Tensor summed = scaled && dice_.percent(50) ? *scaled : x;
  draft_.call(dice_.pick({"aten.sum.dim_IntList", "aten.amax.default"}),
              {summed.name, x.shape.size() == 2 ? "[0]" : "[0, 1]"});
}

void Generator::composite(const Tensor& x) {
  if (dice_.percent(60)) {
    draft_.call(dice_.pick({"aten._softmax.default", "aten._log_softmax.default"}),
                {x.name, to_string(any_axis(x)), "False"});
  } else {
    draft_.call_for_tuple("aten.var_mean.correction",
                          {x.name, some_axes(x), "correction = 0", "keepdim = True"}, 2);
  }
}

void Generator::scan(const Tensor& x) {
  const std::vector<std::string> arguments{x.name, to_string(any_axis(x))};
  if (dice_.percent(75)) {
    draft_.call(dice_.pick({"aten.cumsum.default", "aten.cumsum.default", "aten.cumprod.default"}),
                arguments);
  } else {
    draft_.call_for_tuple(dice_.pick({"aten.cummax.default", "aten.cummin.default"}), arguments, 2);
  }
}

void Generator::argmax(const Tensor& x) {
  const std::string op = dice_.pick({"aten.max.dim", "aten.min.dim"});
  draft_.call_for_tuple(op, {x.name, to_string(any_axis(x)), dice_.pick({"True", "False"})}, 2);
}

void Generator::random(const Tensor& x) {
  if (dice_.percent(60)) {
    draft_.call_for_tuple("aten.native_dropout.default", {x.name, "0.3", "True"}, 2);
  } else {
    draft_.call(dice_.pick({"aten.rand_like.default", "aten.randn_like.default"}), {x.name});
  }
}

void Generator::quantize(const Tensor& x) {
  const std::string cast = "prims.convert_element_type.default";
  const std::optional<Tensor> narrow =
      draft_.call(cast, {x.name, torch_name(dice_.pick({DType::F8E4M3, DType::F8E5M2}))});
  if (narrow) draft_.call(cast, {narrow->name, torch_name(usual_type_)});
}

void Generator::ramp(const Tensor& x) {
  const std::string length = to_string(x.shape.empty() ? 3 : x.shape.back());
  const std::optional<Tensor> made =
      dice_.percent(60) ? draft_.call("prims.iota.default", {length, "start = -2", "step = 3"})
                        : draft_.call("aten.full.default", {to_string(x.shape), number()});
  if (made) draft_.call("aten.add.Tensor", {x.name, made->name});
}

void Generator::matmul(const Tensor& x) {
  if (x.shape.size() < 2 || !is_float(x.dtype) || x.shape.back() > 1100) return;
  Shape other{x.shape.back(), x.shape.back() <= 64 && dice_.percent(50) ? x.shape.back() : small_size()};
  if (x.shape.size() == 3 && dice_.percent(60)) other.insert(other.begin(), x.shape[0]);
  if (element_count(x.shape) * other.back() > 1'000'000) return;
  draft_.call("aten.matmul.default", {x.name, with_shape(other, x.dtype).name});
}

void Generator::grouped_matmul(const Tensor& x) {
  const bool suits = x.shape.size() == 2 && is_half(x.dtype) && x.shape[1] % 8 == 0 && x.shape[1] <= 256;
  const Tensor rows = suits ? x : draft_.input(DType::BF16, {small_size(), 16});
  const std::int64_t groups = dice_.between(1, 3);
  const Tensor weights = draft_.input(rows.dtype, {groups, rows.shape[1], 8});
  const Tensor ends = draft_.input(DType::I32, {groups}, true);
  draft_.call("aten._grouped_mm.default", {rows.name, weights.name, ends.name});
}

void Generator::convolve(const Tensor& x) {
  if (x.shape.size() < 3 || !is_float(x.dtype) || x.shape[1] > 40) return;
  const std::size_t axes = x.shape.size() - 2;
  Shape filter{dice_.between(1, 4), x.shape[1]};
  filter.insert(filter.end(), axes, dice_.between(1, 3));
  const Tensor weights = draft_.input(x.dtype, filter);
  const std::string stride = to_string(Shape(axes, dice_.between(1, 2)));
  const std::string ones = to_string(Shape(axes, 1));
  draft_.call("aten.convolution.default",
              {x.name, weights.name, "None", stride, ones, ones, "False", to_string(Shape(axes, 0)), "1"});
}

void Generator::sort(const Tensor& x) {
  draft_.call_for_tuple("aten.sort.default", {x.name, to_string(any_axis(x)), dice_.pick({"True", "False"})},
                        2);
}

}  // namespace fusescope::testing
