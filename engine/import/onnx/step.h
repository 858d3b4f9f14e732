#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "engine/import/onnx/tracer.h"

namespace fusescope::onnx {

/// One operation with its operands, as its translation sees it. Getters throw UserError for what is required
/// and absent, and aten::Unsupported for a setting that is only known at run time.
struct Step {
  Tracer& tracer;
  std::string_view op;
  std::int64_t opset;
  std::vector<std::optional<Tensor>> inputs;
  const Attributes& attributes;
  std::size_t output_count;

  const Tensor& input(std::size_t position) const;
  std::optional<Tensor> optional_input(std::size_t position) const;
  /// Those that are not left out.
  Tensors given_inputs() const;

  const Attribute* attribute(std::string_view name) const;
  std::int64_t integer(std::string_view name, std::optional<std::int64_t> fallback = {}) const;
  bool flag(std::string_view name, bool fallback = false) const {
    return integer(name, fallback ? 1 : 0) != 0;
  }
  double real(std::string_view name, double fallback) const;
  std::string_view text(std::string_view name, std::string_view fallback = {}) const;
  Shape integers(std::string_view name, const Shape& fallback = {}) const;
  DType dtype(std::string_view name, std::optional<DType> fallback = {}) const;
  /// The attribute "axis" of the first input, counted from the start.
  int axis(std::optional<std::int64_t> fallback = {}) const;
  /// A list that older opsets give as an attribute, and newer ones as an input.
  std::optional<Shape> setting(std::string_view name, std::size_t position) const;
  Shape required_setting(std::string_view name, std::size_t position) const;
  /// The value of a constant input with one element.
  std::int64_t integer_input(std::size_t position) const;
  double real_input(std::size_t position) const;

  Tensor call(std::string_view aten_op, const std::vector<Argument>& arguments) const {
    return tracer.call(aten_op, arguments);
  }
  /// A binary op, whose second operand is a literal if it can be.
  Tensor apply(std::string_view aten_op, const Tensor& a, const Tensor& b) const;
  /// Stays opaque, with results of these types.
  Tensors opaque(const std::vector<TensorType>& types) const;
};

/// How one op is made of ATen's.
struct Translation {
  std::string_view names;  ///< With spaces between them. One of another domain reads "com.microsoft::Gelu".
  Tensors (*translate)(const Step&);
};

/// Null for an op that has no translation.
const Translation* find_translation(std::string_view domain, std::string_view op);

// The table, one family a file.
std::span<const Translation> elementwise_translations();
std::span<const Translation> shape_translations();
std::span<const Translation> indexing_translations();
std::span<const Translation> reduction_translations();
std::span<const Translation> layer_translations();
std::span<const Translation> attention_translations();
std::span<const Translation> image_translations();

/// Adapts a translation with one result.
template <Tensor (*kTranslate)(const Step&)>
Tensors single(const Step& step) {
  return {kTranslate(step)};
}

/// The axes from `first` up to `end`.
Shape axis_range(std::int64_t first, std::int64_t end);

/// A vector, shaped to broadcast along one axis of a tensor of this rank.
Tensor along_axis(const Step& step, const Tensor& vector, int axis, std::int64_t rank);

}  // namespace fusescope::onnx
