#pragma once

#include <functional>
#include <initializer_list>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/import/onnx/tracer.h"

namespace fusescope::onnx {

/// The attributes and inputs that a translation has asked for.
struct Consulted {
  std::set<std::string, std::less<>> attributes;
  std::set<std::size_t> inputs;
};

/// One operation with its operands, as its translation sees it. Getters throw UserError for what is required
/// and absent, and aten::Unsupported for a setting that is only known at run time.
struct Step {
  Tracer& tracer;
  std::string_view op;
  std::int64_t opset;
  std::vector<std::optional<Tensor>> inputs;
  const Attributes& attributes;
  std::size_t output_count;
  Consulted& consulted;
  /// Traces a branch or a loop's body on these inputs, and gives its outputs.
  std::function<Tensors(const Body&, const Tensors&)> run_body;

  /// Whether the translation has asked for every attribute and input that the operation has.
  bool is_fully_read() const;
  /// Counts attributes as asked for that make no difference here. `names` has spaces between them.
  void ignore(std::string_view names) const;
  /// The same step, with its floats in their compute type.
  Step widened() const;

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
  /// The type that an attribute names. Throws aten::Unsupported if that has no DType of its own.
  DType dtype(std::string_view name, std::optional<DType> fallback = {}) const;
  /// An attribute that counts something, such as heads: from 1 to 2^24.
  std::int64_t count(std::string_view name, std::optional<std::int64_t> fallback = {}) const;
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
  Tensor where(const Tensor& condition, const Argument& yes, const Argument& no) const {
    return tracer.where(condition, yes, no);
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
using Translations = std::initializer_list<Translation>;

/// Null for an op that has no translation.
const Translation* find_translation(std::string_view domain, std::string_view op);

// The table, one family a file. GCC 12 fills these in at start-up, so no static initializer may read them.
extern const Translations kElementwiseTranslations;
extern const Translations kCastTranslations;
extern const Translations kQuantizationTranslations;
extern const Translations kShapeTranslations;
extern const Translations kControlTranslations;
extern const Translations kIndexingTranslations;
extern const Translations kReductionTranslations;
extern const Translations kProductTranslations;
extern const Translations kNormTranslations;
extern const Translations kRecurrentTranslations;
extern const Translations kAttentionTranslations;
extern const Translations kRuntimeAttentionTranslations;
extern const Translations kImageTranslations;
extern const Translations kPoolTranslations;
extern const Translations kResizeTranslations;

/// Adapts a translation with one result.
template <Tensor (*kTranslate)(const Step&)>
Tensors single(const Step& step) {
  return {kTranslate(step)};
}

/// The same for a formula of several ops, which works on 16-bit floats in f32 and rounds once, at its end.
template <Tensor (*kTranslate)(const Step&)>
Tensors rounded_once(const Step& step) {
  return {step.tracer.cast(kTranslate(step.widened()), step.input(0).dtype)};
}

/// The position of a word among its choices, as ATen numbers them. Throws UserError for any other.
std::int64_t number_among(std::span<const std::string_view> choices, std::string_view word);

/// An attribute with `count` small numbers, none below `least`.
Shape window_setting(const Step& s, std::string_view name, std::size_t count, const Shape& fallback,
                     std::int64_t least);

/// The axes from `first` up to `end`.
Shape axis_range(std::int64_t first, std::int64_t end);

/// A vector, shaped to broadcast along one axis of a tensor of this rank.
Tensor along_axis(const Step& step, const Tensor& vector, int axis, std::int64_t rank);

/// 0, 1, ... as i64, shaped in the same way.
Tensor positions(const Step& step, std::int64_t count, int axis, std::int64_t rank);

/// x times `scale` plus `shift`, either of which may be absent.
Tensor scaled_and_shifted(const Step& step, Tensor x, const std::optional<Tensor>& scale,
                          const std::optional<Tensor>& shift);

/// torch.matmul, with its result in the compute type.
Tensor wide_product(const Step& step, const Tensor& a, const Tensor& b);

/// x in another type, by the step's `saturate` and `round_mode`. Throws aten::Unsupported for a type that
/// GPUs lack.
Tensor cast_to(const Step& step, const Tensor& x, const ElementType& type);

/// The element type that a tensor has in the model.
const ElementType& type_of(const Tensor& x);

}  // namespace fusescope::onnx
