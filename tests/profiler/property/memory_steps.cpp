// Steps that strain the memory plan: updates, lists and collectives.

#include <fmt/core.h>

#include "tests/profiler/property/generator.h"

namespace fusescope::testing {

// A result that needs other elements of a tensor than its own, which is unsafe to write over that tensor.
void Generator::mirror(const Tensor& x) {
  const int kind = static_cast<int>(dice_.below(3));
  const std::string axis = to_string(any_axis(x));
  const std::optional<Tensor> moved = kind == 0 ? draft_.call("aten.transpose.int", {x.name, axis, "-1"})
                                      : kind == 1
                                          ? draft_.call("prims.rev.default", {x.name, some_axes(x)})
                                          : draft_.call("aten.narrow.default", {x.name, axis, "0", "1"});
  const std::optional<Tensor> sum = moved ? draft_.call("aten.add.Tensor", {x.name, moved->name}) : moved;
  if (sum && dice_.percent(50)) draft_.call("aten.copy_.default", {x.name, sum->name});
}

void Generator::update(const Tensor& x) {
  const bool to_input = dice_.percent(75);
  const std::optional<Tensor> target = draft_.pick_where([&](const Tensor& t) {
    return (t.is_input || !to_input) && t.name != x.name && broadcasts_to(x.shape, t.shape);
  });
  const std::string op = dice_.pick({"copy_.default", "copy_.default", "add_.Tensor", "mul_.Tensor"});
  draft_.call("aten." + op, {target ? target->name : draft_.input(x.dtype, x.shape).name, x.name});
}

// Writes `values` at some positions along an axis, in place or by a copy of the whole result.
std::optional<Tensor> Generator::write_into(const Tensor& target, int axis, const Tensor& values) {
  const std::int64_t count = values.shape[axis];
  const std::int64_t start = dice_.between(0, target.shape[axis] - count);
  const std::string range = fmt::format("{}, {}, {}", axis, start, start + count);
  const bool in_place = dice_.percent(50);
  std::optional<Tensor> result;
  if (dice_.percent(60)) {
    const Tensor index = draft_.input(DType::I64, {count}, true);
    const std::string op = dice_.pick({"index_copy", "index_add"});
    result = draft_.call(fmt::format("aten.{}{}.default", op, in_place ? "_" : ""),
                         {target.name, to_string(axis), index.name, values.name});
  } else if (!in_place) {
    result = draft_.call("aten.slice_scatter.default", {target.name, values.name, range});
  } else if (const std::optional<Tensor> part = draft_.call("aten.slice.Tensor", {target.name, range})) {
    draft_.call(dice_.pick({"aten.copy_.default", "aten.add_.Tensor"}), {part->name, values.name});
    return target;
  }
  if (result && !in_place && dice_.percent(75))
    draft_.call("aten.copy_.default", {target.name, result->name});
  return result;
}

// x goes into a larger input, as into a cache, whose old and new values may be read too.
void Generator::write_part(const Tensor& x) {
  if (x.shape.empty() || x.shape.size() > 4 || element_count(x.shape) > 4096) return;
  const int axis = any_axis(x);
  Shape shape = x.shape;
  shape[axis] = shape[axis] * dice_.between(2, 3) + dice_.between(0, 2);
  const bool is_stacked = dice_.percent(40);
  if (is_stacked) shape.insert(shape.begin(), 2);
  const Tensor whole = draft_.input(x.dtype, shape);
  for (std::int64_t left = dice_.between(1, 2); left > 0; --left) {
    const std::optional<Tensor> target =
        is_stacked ? draft_.call("aten.select.int", {whole.name, "0", to_string(left - 1)}) : whole;
    if (!target) return;
    std::optional<Tensor> values = x;
    if (dice_.percent(30)) {
      const auto old =
          draft_.call("aten.narrow.default", {target->name, to_string(axis), "0", to_string(x.shape[axis])});
      values = old ? draft_.call("aten.add.Tensor", {old->name, x.name}) : old;
    }
    const std::optional<Tensor> result = values ? write_into(*target, axis, *values) : values;
    if (result && dice_.percent(60)) reduce(*result);
  }
}

std::vector<Tensor> Generator::foreach_step(const std::vector<Tensor>& members) {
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

void Generator::list_ops(const Tensor& x) {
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
void Generator::clip(const std::vector<Tensor>& members) {
  const std::vector<Tensor> norms = draft_.call_for_tuple(
      "aten._foreach_norm.Scalar", {list_of(members), dice_.pick({"2", "2", "1", "inf"})}, members.size());
  const std::optional<Tensor> stacked = draft_.call("aten.stack.default", {list_of(norms)});
  const std::optional<Tensor> total = stacked ? draft_.call("aten.sum.default", {stacked->name}) : stacked;
  if (!total) return;
  draft_.call_for_tuple(dice_.pick({"aten._foreach_div.Tensor", "aten._foreach_div_.Tensor"}),
                        {list_of(members), total->name}, members.size());
}

void Generator::wait(const Tensor& x) { draft_.call("_c10d_functional.wait_tensor.default", {x.name}); }

void Generator::collective(const Tensor& x) {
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
      results = draft_.call_for_tuple(
          "_c10d_functional.all_reduce_coalesced.default",
          {list_of({x, draft_.pick_where(nccl_reduces).value_or(x)}), dice_.pick({"'sum'", "'max'"}), "'0'"},
          2);
      break;
    case 4: {
      const std::int64_t rows = x.shape.empty() ? 0 : x.shape[0];
      Shape sent(group_size_, rows / 3);
      sent[0] = rows - rows / 3 * (group_size_ - 1);
      Shape received(group_size_, 2);
      received[0] = sent[0];
      if (rows > 0) start("all_to_all_single", {x.name, to_string(received), to_string(sent), "'0'"});
      break;
    }
    default: start("all_reduce", {x.name, how, "'0'"});
  }
  has_collective_ = has_collective_ || !results.empty();
  // Work that the collective can overlap with comes before the wait.
  for (const Tensor& result : results) draft_.withhold(result);
  if (dice_.percent(50)) binary(draft_.pick());
  for (const Tensor& result : results) dice_.percent(75) ? wait(result) : in_flight_.push_back(result);
}

}  // namespace fusescope::testing
