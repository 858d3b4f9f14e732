#include <algorithm>

#include "engine/support/error.h"
#include "engine/support/text.h"
#include "tests/profiler/property/draft.h"
#include "tests/profiler/property/random_case.h"

namespace fusescope::testing {
namespace {

using fusescope::to_string;
using std::to_string;

std::string list_of(const std::vector<Tensor>& tensors) {
  std::vector<std::string> names;
  for (const Tensor& tensor : tensors) names.push_back(tensor.name);
  return fmt::format("[{}]", join(names, ", "));
}

std::string axes_text(const std::vector<int>& axes) { return to_string(Shape(axes.begin(), axes.end())); }

std::string torch_name(DType dtype) {
  constexpr const char* kNames[]{"bool",     "uint8",   "int8",    "uint16",        "int16",
                                 "uint32",   "int32",   "uint64",  "int64",         "float16",
                                 "bfloat16", "float32", "float64", "float8_e4m3fn", "float8_e5m2"};
  return std::string("torch.") + kNames[static_cast<int>(dtype)];
}

bool broadcasts_to(const Shape& from, const Shape& to) {
  const auto fits = [](std::int64_t a, std::int64_t b) { return a == 1 || a == b; };
  return from.size() <= to.size() && std::equal(from.rbegin(), from.rend(), to.rbegin(), fits);
}

// Random draws are made one a statement or inside braces, where C++ fixes their order.
class Generator {
 public:
  explicit Generator(Dice& dice) : dice_(dice), draft_(dice) {}

  RandomGraph generate() {
    using Step = void (Generator::*)(const Tensor&);
    constexpr std::pair<int, Step> kSteps[]{
        {8, &Generator::unary},     {12, &Generator::binary}, {3, &Generator::select},
        {5, &Generator::cast},      {7, &Generator::reduce},  {6, &Generator::center},
        {2, &Generator::composite}, {5, &Generator::reshape}, {5, &Generator::permute},
        {2, &Generator::expand},    {4, &Generator::slice},   {2, &Generator::flip},
        {2, &Generator::split},     {3, &Generator::cat},     {2, &Generator::scatter},
        {2, &Generator::gather},    {1, &Generator::ramp},    {4, &Generator::matmul},
        {5, &Generator::update},    {3, &Generator::foreach}, {4, &Generator::collective},
        {4, &Generator::both_ways}, {4, &Generator::mirror},  {3, &Generator::scan},
        {4, &Generator::put},       {2, &Generator::argmax},  {2, &Generator::random},
        {2, &Generator::quantize},  {2, &Generator::window}};
    std::vector<Step> steps;
    // Most graphs use only a few kinds of step, so that those meet each other often.
    const int kept_percent = dice_.pick({100, 50, 25});
    for (const auto& [weight, step] : kSteps) {
      if (dice_.percent(kept_percent) || step == &Generator::binary) steps.insert(steps.end(), weight, step);
    }

    group_size_ = dice_.percent(50) ? 2 : 1;
    usual_type_ =
        dice_.percent(80) ? dice_.pick({DType::F32, DType::F32, DType::BF16, DType::F16}) : any_type();
    draft_.input(usual_type_, first_shape());
    for (std::int64_t left = dice_.between(2, 14); left > 0; --left) {
      const Step step = dice_.pick(steps);
      (this->*step)(draft_.pick());
    }
    for (const Tensor& pending : in_flight_) wait(pending);
    return {draft_.finish(), has_collective_ ? group_size_ : 1};
  }

 private:
  DType any_type() { return static_cast<DType>(dice_.between(0, static_cast<int>(DType::F64))); }
  DType some_type() { return dice_.percent(80) ? usual_type_ : any_type(); }
  std::int64_t small_size() {
    return dice_.percent(2) ? 0 : dice_.pick({1, 2, 3, 4, 5, 7, 8, 12, 16, 24, 33, 64});
  }

  Shape small_shape(std::int64_t rank) {
    Shape shape(rank);
    for (std::int64_t& size : shape) size = small_size();
    while (element_count(shape) > 6000) *std::ranges::max_element(shape) /= 2;
    return shape;
  }

  // Equal axes let a tensor meet its own transposition. A long axis makes a kernel loop over it or split it.
  Shape first_shape() {
    if (dice_.percent(15)) return Shape(2, dice_.pick({4, 8, 33, 64, 96, 136}));
    if (dice_.percent(5)) return Shape(3, dice_.pick({2, 4, 8, 17}));
    if (dice_.percent(55)) return small_shape(dice_.pick({0, 1, 2, 2, 2, 2, 3, 3, 3, 4}));
    Shape shape = small_shape(dice_.pick({1, 2, 2, 2, 3}));
    const std::int64_t axis = dice_.below(shape.size());
    shape[axis] = 1;
    const std::int64_t length = dice_.pick({128, 257, 520, 1024, 2051, 4096, 9001, 20000, 40008});
    while (element_count(shape) * length > 90'000) *std::ranges::max_element(shape) /= 2;
    shape[axis] = length;
    return shape;
  }

  int any_axis(const Tensor& x) {
    return x.shape.empty() ? 0 : static_cast<int>(dice_.below(x.shape.size()));
  }
  std::int64_t size_along(const Tensor& x, int axis) { return x.shape.empty() ? 1 : x.shape[axis]; }

  std::string some_axes(const Tensor& x) {
    std::vector<int> axes = dice_.permutation(x.shape.size());
    if (!axes.empty()) axes.resize(dice_.percent(60) ? 1 : dice_.between(1, std::ssize(axes)));
    return axes_text(axes);
  }

  std::string number() { return dice_.pick({"2", "3", "-1", "0", "0.5", "1.5", "-0.25"}); }

  Tensor with_shape(const Shape& shape, std::optional<DType> dtype = {}) {
    const auto suits = [&](const Tensor& t) {
      return t.shape == shape && t.dtype == dtype.value_or(t.dtype);
    };
    const std::optional<Tensor> known = draft_.pick_where(suits);
    return known && dice_.percent(70) ? *known : draft_.input(dtype ? *dtype : some_type(), shape);
  }

  Tensor partner(const Tensor& x) {
    const auto suits = [&](const Tensor& t) {
      return t.name != x.name && (broadcasts_to(t.shape, x.shape) || broadcasts_to(x.shape, t.shape));
    };
    if (const std::optional<Tensor> known = draft_.pick_where(suits); known && dice_.percent(70))
      return *known;
    Shape shape = x.shape;
    for (std::int64_t& size : shape) size = dice_.percent(25) ? 1 : size;
    while (!shape.empty() && dice_.percent(20)) shape.erase(shape.begin());
    return draft_.input(some_type(), shape);
  }

  void unary(const Tensor& x) {
    const std::string op =
        dice_.pick({"asinh", "neg", "abs", "relu", "sigmoid", "tanh", "exp", "sin", "erf", "sqrt", "floor",
                    "sign", "clone", "square", "logical_not", "bitwise_not", "reciprocal"});
    draft_.call("aten." + op + ".default", {x.name});
  }

  void binary(const Tensor& x) {
    const std::string op = dice_.percent(75)
                               ? dice_.pick({"add", "add", "sub", "mul", "mul", "maximum"})
                               : dice_.pick({"div", "minimum", "remainder", "fmod", "floor_divide", "lt",
                                             "ge", "ne", "bitwise_xor", "logical_and"});
    draft_.call("aten." + op + ".Tensor", {x.name, dice_.percent(20) ? number() : partner(x).name});
  }

  void select(const Tensor& x) {
    if (const auto mask = draft_.call("aten.gt.Scalar", {partner(x).name, "0"})) {
      draft_.call("aten.where.self", {mask->name, x.name, dice_.percent(40) ? number() : partner(x).name});
    }
  }

  void cast(const Tensor& x) {
    const DType to = dice_.percent(60) ? dice_.pick({DType::F32, DType::BF16, DType::F16}) : any_type();
    draft_.call("prims.convert_element_type.default", {x.name, torch_name(to)});
  }

  std::optional<Tensor> reduced(const Tensor& x, bool keep_axes) {
    const std::string op =
        dice_.pick({"sum.dim_IntList", "sum.dim_IntList", "sum.dim_IntList", "mean.dim", "mean.dim",
                    "amax.default", "amin.default", "any.dims", "prod.dim_int"});
    return draft_.call("aten." + op, {x.name, some_axes(x), keep_axes ? "True" : "False"});
  }

  void reduce(const Tensor& x) { reduced(x, dice_.percent(50)); }

  // A reduction whose result goes back to its operand, as in a norm.
  void center(const Tensor& x) {
    if (const auto statistic = reduced(x, true)) {
      draft_.call(dice_.pick({"aten.sub.Tensor", "aten.mul.Tensor"}), {x.name, statistic->name});
    }
  }

  // Rows and columns of one tensor, as in a norm's backward.
  void both_ways(const Tensor& x) {
    if (x.shape.size() < 2) return;
    const std::optional<Tensor> rows = draft_.call("aten.sum.dim_IntList", {x.name, "[-1]", "True"});
    const std::optional<Tensor> scaled = rows ? draft_.call("aten.mul.Tensor", {x.name, rows->name}) : rows;
    const Tensor summed = scaled && dice_.percent(50) ? *scaled : x;
    draft_.call(dice_.pick({"aten.sum.dim_IntList", "aten.amax.default"}),
                {summed.name, x.shape.size() == 2 ? "[0]" : "[0, 1]"});
  }

  // A result that needs other elements of a tensor than its own, which is unsafe to write over that tensor.
  void mirror(const Tensor& x) {
    const int kind = static_cast<int>(dice_.below(3));
    const std::string axis = to_string(any_axis(x));
    const std::optional<Tensor> moved = kind == 0 ? draft_.call("aten.transpose.int", {x.name, axis, "-1"})
                                        : kind == 1
                                            ? draft_.call("prims.rev.default", {x.name, some_axes(x)})
                                            : draft_.call("aten.narrow.default", {x.name, axis, "0", "1"});
    const std::optional<Tensor> sum = moved ? draft_.call("aten.add.Tensor", {x.name, moved->name}) : moved;
    if (sum && dice_.percent(50)) draft_.call("aten.copy_.default", {x.name, sum->name});
  }

  void composite(const Tensor& x) {
    if (dice_.percent(60)) {
      draft_.call(dice_.pick({"aten._softmax.default", "aten._log_softmax.default"}),
                  {x.name, to_string(any_axis(x)), "False"});
    } else {
      draft_.call_for_tuple("aten.var_mean.correction",
                            {x.name, some_axes(x), "correction = 0", "keepdim = True"}, 2);
    }
  }

  void reshape(const Tensor& x) {
    Shape shape = x.shape;
    for (std::int64_t changes = dice_.between(1, 2); changes > 0; --changes) {
      const std::int64_t axis = shape.empty() ? 0 : dice_.below(shape.size());
      if (axis + 1 < std::ssize(shape) && dice_.percent(55)) {
        shape[axis] *= shape[axis + 1];
        shape.erase(shape.begin() + axis + 1);
        continue;
      }
      const std::int64_t factor = shape.empty() ? 1 : std::gcd(shape[axis], dice_.pick({2, 3, 4, 8, 35, 33}));
      if (!shape.empty()) shape[axis] /= factor;
      shape.insert(shape.begin() + axis + (!shape.empty() && dice_.percent(50) ? 1 : 0), factor);
    }
    if (shape.size() <= 5) draft_.call("aten.view.default", {x.name, to_string(shape)});
  }

  void permute(const Tensor& x) {
    draft_.call("aten.permute.default", {x.name, axes_text(dice_.permutation(x.shape.size()))});
  }

  void expand(const Tensor& x) {
    Shape shape = x.shape;
    if (shape.size() < 4 && dice_.percent(50)) shape.insert(shape.begin(), 1);
    for (std::int64_t& size : shape) size = size == 1 ? dice_.pick({1, 2, 3, 8}) : size;
    draft_.call("aten.expand.default", {x.name, to_string(shape)});
  }

  // The arguments dim, start, end and step.
  std::string some_range(const Tensor& x) {
    const int axis = any_axis(x);
    const std::int64_t size = size_along(x, axis);
    const std::int64_t start = dice_.percent(40) ? 0 : dice_.between(0, size / 2);
    const std::int64_t end = dice_.percent(40) ? size : dice_.between(size / 2, size);
    return fmt::format("{}, {}, {}, {}", axis, start, end, dice_.pick({1, 1, 1, 2, 3}));
  }

  void slice(const Tensor& x) {
    if (dice_.percent(80)) {
      draft_.call("aten.slice.Tensor", {x.name, some_range(x)});
    } else {
      draft_.call("aten.select.int", {x.name, to_string(any_axis(x)), to_string(dice_.between(-1, 1))});
    }
  }

  void flip(const Tensor& x) { draft_.call("prims.rev.default", {x.name, some_axes(x)}); }

  void split(const Tensor& x) {
    const int axis = any_axis(x);
    const std::string half = to_string((size_along(x, axis) + 1) / 2);
    draft_.call_for_tuple("aten.split.Tensor", {x.name, half, to_string(axis)}, 2);
  }

  void cat(const Tensor& x) {
    if (x.shape.empty()) return;
    if (dice_.percent(25)) {
      const Shape widths{dice_.between(-1, 3), dice_.between(0, 5)};
      draft_.call("aten.constant_pad_nd.default", {x.name, to_string(widths), "1"});
      return;
    }
    const int axis = any_axis(x);
    std::vector<Tensor> parts{x};
    for (std::int64_t left = dice_.between(1, 2); left > 0; --left) {
      Shape shape = x.shape;
      if (dice_.percent(40)) shape[axis] = std::min(small_size(), shape[axis]);
      const Tensor part = with_shape(shape);
      parts.insert(parts.begin() + dice_.between(0, std::ssize(parts)), part);
    }
    draft_.call("aten.cat.default", {list_of(parts), to_string(axis)});
  }

  void scatter(const Tensor& x) {
    const std::string range = some_range(x);
    const std::optional<Tensor> old = draft_.call("aten.slice.Tensor", {x.name, range});
    const std::optional<Tensor> part =
        old ? draft_.call("aten.add.Tensor", {old->name, with_shape(old->shape).name}) : old;
    if (part) draft_.call("aten.slice_scatter.default", {x.name, part->name, range});
  }

  void gather(const Tensor& x) {
    if (x.shape.empty()) return;
    const int axis = any_axis(x);
    Shape shape = x.shape;
    if (dice_.percent(60)) shape[axis] = std::min(small_size(), shape[axis]);
    if (dice_.percent(50)) {
      draft_.call("aten.gather.default",
                  {x.name, to_string(axis), draft_.input(DType::I64, shape, true).name});
    } else {
      const Tensor index = draft_.input(dice_.pick({DType::I64, DType::I32}), {shape[axis]}, true);
      draft_.call("aten.index_select.default", {x.name, to_string(axis), index.name});
    }
  }

  void put(const Tensor& x) {
    if (x.shape.empty()) return;
    const int axis = any_axis(x);
    Shape shape = x.shape;
    if (dice_.percent(60)) shape[axis] = std::min(small_size(), 2 * shape[axis]);
    const Tensor values = with_shape(shape, x.dtype);
    if (dice_.percent(50)) {
      const Tensor index = draft_.input(dice_.pick({DType::I64, DType::I32}), {shape[axis]}, true);
      std::vector<Tensor> indices(axis, {"None"});
      indices.push_back(index);
      draft_.call(dice_.pick({"aten.index_put.default", "aten.index_put_.default"}),
                  {x.name, list_of(indices), values.name, dice_.pick({"True", "False"})});
      return;
    }
    std::vector<std::string> arguments{x.name, to_string(axis), draft_.input(DType::I64, shape, true).name,
                                       values.name};
    const bool reduces = dice_.percent(70);
    if (reduces)
      arguments.emplace_back(dice_.pick({"'sum'", "'sum'", "'prod'", "'mean'", "'amax'", "'amin'"}));
    draft_.call(reduces ? "aten.scatter_reduce.two" : "aten.scatter.src", arguments);
  }

  void scan(const Tensor& x) {
    const std::vector<std::string> arguments{x.name, to_string(any_axis(x))};
    if (dice_.percent(75)) {
      draft_.call(dice_.pick({"aten.cumsum.default", "aten.cumsum.default", "aten.cumprod.default"}),
                  arguments);
    } else {
      draft_.call_for_tuple(dice_.pick({"aten.cummax.default", "aten.cummin.default"}), arguments, 2);
    }
  }

  void argmax(const Tensor& x) {
    const std::string op = dice_.pick({"aten.max.dim", "aten.min.dim"});
    draft_.call_for_tuple(op, {x.name, to_string(any_axis(x)), dice_.pick({"True", "False"})}, 2);
  }

  void random(const Tensor& x) {
    if (dice_.percent(60)) {
      draft_.call_for_tuple("aten.native_dropout.default", {x.name, "0.3", "True"}, 2);
    } else {
      draft_.call(dice_.pick({"aten.rand_like.default", "aten.randn_like.default"}), {x.name});
    }
  }

  void quantize(const Tensor& x) {
    const std::string cast = "prims.convert_element_type.default";
    const std::optional<Tensor> narrow =
        draft_.call(cast, {x.name, torch_name(dice_.pick({DType::F8E4M3, DType::F8E5M2}))});
    if (narrow) draft_.call(cast, {narrow->name, torch_name(usual_type_)});
  }

  void window(const Tensor& x) {
    if (dice_.percent(50)) {
      draft_.call("aten.diagonal.default", {x.name, to_string(dice_.between(-1, 1)), "0", "-1"});
    } else {
      draft_.call("aten.unfold.default",
                  {x.name, to_string(any_axis(x)), "2", to_string(dice_.between(1, 3))});
    }
  }

  void ramp(const Tensor& x) {
    const std::string length = to_string(x.shape.empty() ? 3 : x.shape.back());
    const std::optional<Tensor> made =
        dice_.percent(60) ? draft_.call("prims.iota.default", {length, "start = -2", "step = 3"})
                          : draft_.call("aten.full.default", {to_string(x.shape), number()});
    if (made) draft_.call("aten.add.Tensor", {x.name, made->name});
  }

  void matmul(const Tensor& x) {
    if (x.shape.size() < 2 || !is_float(x.dtype) || x.shape.back() > 1100) return;
    Shape other{x.shape.back(), x.shape.back() <= 64 && dice_.percent(50) ? x.shape.back() : small_size()};
    if (x.shape.size() == 3 && dice_.percent(60)) other.insert(other.begin(), x.shape[0]);
    if (element_count(x.shape) * other.back() > 1'000'000) return;
    draft_.call("aten.matmul.default", {x.name, with_shape(other, x.dtype).name});
  }

  void update(const Tensor& x) {
    const bool to_input = dice_.percent(75);
    const std::optional<Tensor> target = draft_.pick_where([&](const Tensor& t) {
      return (t.is_input || !to_input) && t.name != x.name && broadcasts_to(x.shape, t.shape);
    });
    const std::string op = dice_.pick({"copy_.default", "copy_.default", "add_.Tensor", "mul_.Tensor"});
    draft_.call("aten." + op, {target ? target->name : draft_.input(x.dtype, x.shape).name, x.name});
  }

  std::vector<Tensor> foreach_step(const std::vector<Tensor>& members) {
    const std::string op = dice_.pick({"add", "mul", "sub", "maximum", "add_", "mul_"});
    const std::string overload = dice_.pick({"List", "List", "Scalar", "ScalarList", "Tensor"});
    std::vector<Tensor> others;
    for (const Tensor& member : members) {
      if (overload == "List") others.push_back(with_shape(member.shape, member.dtype));
      if (overload == "ScalarList") others.push_back({number()});
    }
    std::string other = list_of(others);
    if (others.empty()) other = overload == "Scalar" ? number() : with_shape({}).name;
    return draft_.call_for_tuple(fmt::format("aten._foreach_{}.{}", op, overload), {list_of(members), other},
                                 members.size());
  }

  void foreach (const Tensor& x) {
    std::vector<Tensor> first{x};
    for (std::int64_t left = dice_.between(1, 4); left > 0; --left) {
      const Shape shape = small_shape(dice_.between(0, 3));
      first.push_back(dice_.percent(25) ? draft_.pick() : draft_.input(some_type(), shape));
    }
    std::vector<Tensor> members = first;
    if (dice_.percent(30)) return clip(members);
    for (std::int64_t left = dice_.between(1, 3); left > 0 && !members.empty(); --left)
      members = foreach_step(members);
    const int update_chance = dice_.pick({0, 60, 100});
    for (std::size_t i = 0; i < members.size(); ++i) {
      if (dice_.percent(update_chance)) draft_.call("aten.copy_.default", {first[i].name, members[i].name});
    }
  }

  // Scales a list by a function of its norms, as gradient clipping does.
  void clip(const std::vector<Tensor>& members) {
    const std::vector<Tensor> norms = draft_.call_for_tuple(
        "aten._foreach_norm.Scalar", {list_of(members), dice_.pick({"2", "2", "1", "inf"})}, members.size());
    const std::optional<Tensor> stacked = draft_.call("aten.stack.default", {list_of(norms)});
    const std::optional<Tensor> total = stacked ? draft_.call("aten.sum.default", {stacked->name}) : stacked;
    if (!total) return;
    draft_.call_for_tuple(dice_.pick({"aten._foreach_div.Tensor", "aten._foreach_div_.Tensor"}),
                          {list_of(members), total->name}, members.size());
  }

  void wait(const Tensor& x) { draft_.call("_c10d_functional.wait_tensor.default", {x.name}); }

  void collective(const Tensor& x) {
    const auto nccl_reduces = [](const Tensor& t) { return t.dtype != DType::I16 && t.dtype != DType::U16; };
    if (!nccl_reduces(x)) return;
    const std::string how = is_float(x.dtype) ? dice_.pick({"'sum'", "'sum'", "'avg'", "'max'", "'product'"})
                                              : dice_.pick({"'sum'", "'max'", "'min'"});
    std::vector<Tensor> results;
    const auto start = [&](const std::string& op, const std::vector<std::string>& arguments) {
      if (const auto result = draft_.call("_c10d_functional." + op + ".default", arguments))
        results.push_back(*result);
    };
    switch (dice_.below(7)) {
      case 0: start("all_gather_into_tensor", {x.name, to_string(group_size_), "'0'"}); break;
      case 1: start("reduce_scatter_tensor", {x.name, how, to_string(group_size_), "'0'"}); break;
      case 2: start("all_reduce_", {x.name, how, "'0'"}); break;
      case 3:
        results = draft_.call_for_tuple("_c10d_functional.all_reduce_coalesced.default",
                                        {list_of({x, draft_.pick_where(nccl_reduces).value_or(x)}),
                                         dice_.pick({"'sum'", "'max'"}), "'0'"},
                                        2);
        break;
      default: start("all_reduce", {x.name, how, "'0'"});
    }
    has_collective_ = has_collective_ || !results.empty();
    // Work that the collective can overlap with comes before the wait.
    for (const Tensor& result : results) draft_.withhold(result);
    if (dice_.percent(50)) binary(draft_.pick());
    for (const Tensor& result : results) dice_.percent(75) ? wait(result) : in_flight_.push_back(result);
  }

  Dice& dice_;
  Draft draft_;
  DType usual_type_ = DType::F32;
  int group_size_ = 1;
  bool has_collective_ = false;
  std::vector<Tensor> in_flight_;
};

}  // namespace

RandomGraph random_graph(Dice& dice) { return Generator(dice).generate(); }

}  // namespace fusescope::testing
