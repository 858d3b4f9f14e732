#include "engine/import/aten/formula.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "engine/support/error.h"

namespace fusescope::aten {

DType float_type(const GraphBuilder& builder, NodeId x) {
  const DType dtype = builder.dtype(x);
  if (!is_float(dtype)) {
    throw UserError(
        fmt::format("'{}' must have a float type, not {}", builder.graph()[x].name, name_of(dtype)));
  }
  return dtype;
}

int axis_of(const GraphBuilder& builder, NodeId x, const Arguments& arguments,
            std::optional<std::int64_t> fallback, std::string_view name) {
  return normalized_axis(arguments.integer(name, fallback), builder.rank(x));
}

std::vector<int> axes_from(const GraphBuilder& builder, NodeId x, std::size_t first) {
  std::vector<int> axes(builder.rank(x) - first);
  std::iota(axes.begin(), axes.end(), static_cast<int>(first));
  return axes;
}

Range range_of(const Arguments& arguments, std::int64_t size) {
  const auto bound = [&](std::int64_t index) {
    return std::clamp<std::int64_t>(index < 0 ? index + size : index, 0, size);
  };
  const std::int64_t start = bound(arguments.integer("start", 0));
  const std::int64_t end = bound(arguments.integer("end", size));
  const std::int64_t step = arguments.integer("step", 1);
  if (step <= 0) throw UserError("a slice's step must be positive");
  return {start, end > start ? (end - start - 1) / step + 1 : 0, step};
}

std::int64_t position_in(std::int64_t index, std::int64_t size) {
  if (index < -size || index >= size) {
    throw UserError(fmt::format("index {} is out of range for a size of {}", index, size));
  }
  return index < 0 ? index + size : index;
}

std::int64_t size_along(const GraphBuilder& builder, NodeId x, int axis) {
  if (builder.rank(x) == 0) throw UserError(fmt::format("'{}' has no axes", builder.graph()[x].name));
  return builder.shape(x)[axis];
}

NodeId with_memory_format(GraphBuilder& builder, NodeId x, std::string_view format) {
  std::vector<int> order = axes_from(builder, x);
  const bool channels_last = format.starts_with("torch.channels_last") && order.size() > 2;
  if (channels_last) std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  if (channels_last || format == "torch.contiguous_format") {
    builder.prefer_strides(x, dense(builder.dtype(x), builder.shape(x), order).strides);
  }
  return x;
}

Softmax softmax_steps(const Term& x, const std::vector<int>& axes) {
  const Term maximum = x.reduce(Reduction::Max, axes);
  const Term shifted = x - maximum;
  const Term exponentials = shifted.apply(Pointwise::Exp);
  return {maximum, shifted, exponentials, exponentials.reduce(Reduction::Sum, axes)};
}

Term safe_probabilities(const Softmax& steps) {
  const Term probabilities = steps.exponentials / steps.sum;
  return steps.maximum.apply(Pointwise::Eq, -std::numeric_limits<double>::infinity())
      .where(0.0, probabilities);
}

}  // namespace fusescope::aten
