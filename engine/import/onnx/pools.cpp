// Pools with sliding windows.

#include <algorithm>

#include "engine/import/onnx/step.h"
#include "engine/support/error.h"
#include "engine/support/numbers.h"

namespace fusescope::onnx {
namespace {

Shape sizes_of_image(const Tensor& x) { return {x.shape.begin() + 2, x.shape.end()}; }

// The arguments of ATen's pools, which take each end's padding here.
std::vector<Argument> pool_arguments(const Step& s, const Tensor& x) {
  if (x.rank() < 3) throw UserError("it needs a tensor with at least 3 axes");
  if (x.rank() > 5) throw aten::Unsupported();
  const Shape sizes = sizes_of_image(x);
  const std::size_t axes = sizes.size();
  const Shape kernel = window_setting(s, "kernel_shape", axes, {}, 1);
  const Shape strides = window_setting(s, "strides", axes, Shape(axes, 1), 1);
  const Shape dilations = window_setting(s, "dilations", axes, Shape(axes, 1), 1);
  const Shape pads = window_setting(s, "pads", 2 * axes, Shape(2 * axes, 0), 0);
  Shape before(pads.begin(), pads.begin() + std::ssize(sizes));
  Shape after(pads.begin() + std::ssize(sizes), pads.end());
  const std::string_view automatic = s.text("auto_pad", "NOTSET");
  for (std::size_t i = 0; i < axes && automatic.starts_with("SAME"); ++i) {
    const std::int64_t reach =
        (ceil_div(sizes[i], strides[i]) - 1) * strides[i] + (kernel[i] - 1) * dilations[i] + 1;
    const std::int64_t both = std::max<std::int64_t>(reach - sizes[i], 0);
    before[i] = automatic == "SAME_UPPER" ? both / 2 : both - both / 2;
    after[i] = both - before[i];
  }
  const bool rounds_up = s.flag("ceil_mode") && automatic != "VALID" && !automatic.starts_with("SAME");
  return {x,
          kernel,
          strides,
          before,
          keyword("dilation", dilations),
          keyword("ceil_mode", rounds_up),
          keyword("end_padding", after)};
}

// ATen's index counts within one image, by rows. ONNX's counts through all of them.
Tensor index_in_tensor(const Step& s, Tensor index, bool by_columns) {
  const Tensor& x = s.input(0);
  const Shape sizes = sizes_of_image(x);
  if (by_columns) {
    const Tensor columns =
        s.tracer.reshape(positions(s, element_count(sizes), 0, 1), Shape(sizes.rbegin(), sizes.rend()));
    const Shape order = axis_range(0, std::ssize(sizes));
    index = s.call("take", {s.call("permute", {columns, Shape(order.rbegin(), order.rend())}), index});
  }
  Shape images(x.shape.size(), 1);
  std::copy_n(x.shape.begin(), 2, images.begin());
  const Tensor image = s.tracer.reshape(positions(s, element_count(images), 0, 1), images);
  return s.call("add", {index, s.call("mul", {image, element_count(sizes)})});
}

Tensors max_pool(const Step& s) {
  const std::vector<Argument> arguments = pool_arguments(s, s.input(0));
  const bool by_columns = s.flag("storage_order");
  if (s.output_count < 2) return {s.call(fmt::format("max_pool{}d", s.input(0).rank() - 2), arguments)};
  Tensors results =
      s.tracer.call_for_items(fmt::format("max_pool{}d_with_indices", s.input(0).rank() - 2), arguments, 2);
  results[1] = index_in_tensor(s, results[1], by_columns);
  return results;
}

Tensor averaged(const Step& s, const Tensor& x, const Argument& divisor) {
  std::vector<Argument> arguments = pool_arguments(s, x);
  arguments.push_back(divisor);
  return s.call(fmt::format("avg_pool{}d", x.rank() - 2), arguments);
}

// What ceil_mode adds beyond the padding is not counted, as in PyTorch. ONNX's own tests count it in a
// dilated window.
Tensor average_pool(const Step& s) {
  const Shape dilations = s.integers("dilations");
  if (s.flag("count_include_pad") &&
      std::ranges::any_of(dilations, [](std::int64_t step) { return step > 1; })) {
    check_shape(s.integers("kernel_shape"));
    return averaged(s, s.input(0), keyword("divisor_override", element_count(s.integers("kernel_shape"))));
  }
  return averaged(s, s.input(0), keyword("count_include_pad", s.flag("count_include_pad")));
}

Tensor norm_pool(const Step& s) {
  const double order = s.opset < 2 ? s.real("p", 2) : static_cast<double>(s.integer("p", 2));
  const Tensor powers = s.call("pow", {s.call("abs", {s.input(0)}), order});
  return s.call("pow", {averaged(s, powers, keyword("divisor_override", 1)), 1 / order});
}

// Without output_shape, the result is the smallest image that the pool could have had.
Tensor max_unpool(const Step& s) {
  const Tensor& x = s.input(0);
  if (x.rank() < 3) throw UserError("it needs a tensor with at least 3 axes");
  const std::size_t axes = x.shape.size() - 2;
  const Shape kernel = window_setting(s, "kernel_shape", axes, {}, 1);
  const Shape strides = window_setting(s, "strides", axes, Shape(axes, 1), 1);
  const Shape pads = window_setting(s, "pads", 2 * axes, Shape(2 * axes, 0), 0);
  Shape shape = x.shape;
  for (std::size_t i = 0; i < axes; ++i) {
    check_shape({shape[i + 2], strides[i]});
    shape[i + 2] = (shape[i + 2] - 1) * strides[i] + kernel[i] - pads[i] - pads[axes + i];
  }
  if (s.optional_input(2)) shape = s.tracer.integers(s.input(2));
  return s.call("put", {s.call("new_zeros", {x, shape}), s.input(1), x});
}

}  // namespace

const Translations kPoolTranslations{
    {"MaxPool", max_pool},
    {"MaxUnpool", single<max_unpool>},
    {"AveragePool", single<average_pool>},
    {"LpPool", rounded_once<norm_pool>},
};

}  // namespace fusescope::onnx
