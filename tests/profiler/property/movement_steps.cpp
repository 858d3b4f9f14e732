// Steps that rearrange elements.

#include <algorithm>
#include <numeric>

#include "tests/profiler/property/generator.h"

namespace fusescope::testing {

void Generator::reshape(const Tensor& x) {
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

void Generator::permute(const Tensor& x) {
  draft_.call("aten.permute.default", {x.name, axes_text(dice_.permutation(x.shape.size()))});
}

void Generator::expand(const Tensor& x) {
  Shape shape = x.shape;
  if (shape.size() < 4 && dice_.percent(50)) shape.insert(shape.begin(), 1);
  for (std::int64_t& size : shape) size = size == 1 ? dice_.pick({1, 2, 3, 8}) : size;
  draft_.call("aten.expand.default", {x.name, to_string(shape)});
}

void Generator::slice(const Tensor& x) {
  if (dice_.percent(80)) {
    draft_.call("aten.slice.Tensor", {x.name, some_range(x)});
  } else {
    draft_.call("aten.select.int", {x.name, to_string(any_axis(x)), to_string(dice_.between(-1, 1))});
  }
}

void Generator::flip(const Tensor& x) { draft_.call("prims.rev.default", {x.name, some_axes(x)}); }

void Generator::split(const Tensor& x) {
  const int axis = any_axis(x);
  const std::string half = to_string((size_along(x, axis) + 1) / 2);
  draft_.call_for_tuple("aten.split.Tensor", {x.name, half, to_string(axis)}, 2);
}

void Generator::window(const Tensor& x) {
  if (dice_.percent(50)) {
    draft_.call("aten.diagonal.default", {x.name, to_string(dice_.between(-1, 1)), "0", "-1"});
  } else {
    draft_.call("aten.unfold.default", {x.name, to_string(any_axis(x)), "2", to_string(dice_.between(1, 3))});
  }
}

void Generator::cat(const Tensor& x) {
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

void Generator::scatter(const Tensor& x) {
  const std::string range = some_range(x);
  const std::optional<Tensor> old = draft_.call("aten.slice.Tensor", {x.name, range});
  const std::optional<Tensor> part =
      old ? draft_.call("aten.add.Tensor", {old->name, with_shape(old->shape).name}) : old;
  if (part) draft_.call("aten.slice_scatter.default", {x.name, part->name, range});
}

void Generator::gather(const Tensor& x) {
  if (x.shape.empty()) return;
  const int axis = any_axis(x);
  Shape shape = x.shape;
  if (dice_.percent(60)) shape[axis] = std::min(small_size(), shape[axis]);
  if (dice_.percent(50)) {
    draft_.call("aten.gather.default", {x.name, to_string(axis), draft_.input(DType::I64, shape, true).name});
  } else {
    const Tensor index = draft_.input(dice_.pick({DType::I64, DType::I32}), {shape[axis]}, true);
    draft_.call("aten.index_select.default", {x.name, to_string(axis), index.name});
  }
}

void Generator::put(const Tensor& x) {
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
  if (reduces) arguments.emplace_back(dice_.pick({"'sum'", "'sum'", "'prod'", "'mean'", "'amax'", "'amin'"}));
  draft_.call(reduces ? "aten.scatter_reduce.two" : "aten.scatter.src", arguments);
}

}  // namespace fusescope::testing
