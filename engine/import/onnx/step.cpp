#include "engine/import/onnx/step.h"

#include <algorithm>
#include <unordered_map>

#include "engine/support/error.h"
#include "engine/support/text.h"

namespace fusescope::onnx {
namespace {

std::unordered_map<std::string, const Translation*> index_translations() {
  std::unordered_map<std::string, const Translation*> index;
  for (const Translations& family :
       {kElementwiseTranslations, kCastTranslations, kQuantizationTranslations, kShapeTranslations,
        kControlTranslations, kIndexingTranslations, kReductionTranslations, kProductTranslations,
        kNormTranslations, kRecurrentTranslations, kAttentionTranslations, kRuntimeAttentionTranslations,
        kImageTranslations, kPoolTranslations, kResizeTranslations}) {
    for (const Translation& row : family) {
      for (const std::string& name : split(row.names, ' ')) {
        ensure(index.emplace(name, &row).second, "the ONNX table has '{}' twice", name);
      }
    }
  }
  return index;
}

template <typename Number>
Number only_number(const std::vector<Number>& values, std::size_t position) {
  if (values.size() != 1) throw UserError(fmt::format("its input {} must be one number", position));
  return values[0];
}

}  // namespace

bool Step::is_fully_read() const {
  for (std::size_t position = 0; position < inputs.size(); ++position) {
    if (inputs[position] && !consulted.inputs.contains(position)) return false;
  }
  return std::ranges::all_of(attributes,
                             [this](const auto& one) { return consulted.attributes.contains(one.first); });
}

void Step::ignore(std::string_view names) const {
  for (std::string& name : split(names, ' ')) consulted.attributes.insert(std::move(name));
}

Step Step::widened() const {
  Step wide = *this;
  for (std::optional<Tensor>& one : wide.inputs) {
    if (one) one = tracer.widen(*one);
  }
  return wide;
}

const Tensor& Step::input(std::size_t position) const {
  consulted.inputs.insert(position);
  if (position < inputs.size()) {
    if (const std::optional<Tensor>& given = inputs[position]) return *given;
  }
  throw UserError(fmt::format("its input {} is missing", position));
}

std::optional<Tensor> Step::optional_input(std::size_t position) const {
  consulted.inputs.insert(position);
  return position < inputs.size() ? inputs[position] : std::nullopt;
}

Tensors Step::given_inputs() const {
  Tensors given;
  for (std::size_t position = 0; position < inputs.size(); ++position) {
    if (const std::optional<Tensor> one = optional_input(position)) given.push_back(*one);
  }
  return given;
}

const Attribute* Step::attribute(std::string_view name) const {
  consulted.attributes.emplace(name);
  const auto found = attributes.find(name);
  return found == attributes.end() ? nullptr : &found->second;
}

std::int64_t Step::integer(std::string_view name, std::optional<std::int64_t> fallback) const {
  const Attribute* given = attribute(name);
  if (given && given->integers.size() == 1) return given->integers[0];
  if (!given && fallback) return *fallback;
  throw UserError(fmt::format("it needs an integer as the attribute '{}'", name));
}

double Step::real(std::string_view name, double fallback) const {
  const Attribute* given = attribute(name);
  if (given && given->reals.size() != 1)
    throw UserError(fmt::format("it needs a float as the attribute '{}'", name));
  return given ? given->reals[0] : fallback;
}

std::string_view Step::text(std::string_view name, std::string_view fallback) const {
  const Attribute* given = attribute(name);
  return given ? given->text : fallback;
}

Shape Step::integers(std::string_view name, const Shape& fallback) const {
  const Attribute* given = attribute(name);
  return given ? given->integers : fallback;
}

DType Step::dtype(std::string_view name, std::optional<DType> fallback) const {
  if (fallback && integer(name, 0) == 0) return *fallback;
  const ElementType& named = element_type(integer(name));
  if (!named.dtype || named.is_packed()) throw aten::Unsupported();
  return *named.dtype;
}

std::int64_t Step::count(std::string_view name, std::optional<std::int64_t> fallback) const {
  constexpr std::int64_t kMost = 1 << 24;
  const std::int64_t given = integer(name, fallback);
  if (given < 1 || given > kMost) throw UserError(fmt::format("its '{}' must be from 1 to {}", name, kMost));
  return given;
}

int Step::axis(std::optional<std::int64_t> fallback) const {
  if (input(0).shape.empty()) throw UserError("it needs a tensor with axes, not a scalar");
  return normalized_axis(integer("axis", fallback), input(0).shape.size());
}

std::optional<Shape> Step::setting(std::string_view name, std::size_t position) const {
  if (const std::optional<Tensor> given = optional_input(position)) return tracer.integers(*given);
  return attribute(name) ? std::optional(integers(name)) : std::nullopt;
}

Shape Step::required_setting(std::string_view name, std::size_t position) const {
  std::optional<Shape> given = setting(name, position);
  if (!given) throw UserError(fmt::format("its '{}' is missing", name));
  return *std::move(given);
}

std::int64_t Step::integer_input(std::size_t position) const {
  return only_number(tracer.integers(input(position)), position);
}

double Step::real_input(std::size_t position) const {
  return only_number(tracer.reals(input(position)), position);
}

Tensor Step::apply(std::string_view aten_op, const Tensor& a, const Tensor& b) const {
  return call(aten_op, {a, tracer.number_or_tensor(b, a.rank())});
}

Tensors Step::opaque(const std::vector<TensorType>& types) const {
  for (const auto& [name, value] : attributes) ignore(name);
  std::vector<std::optional<TensorType>> used(types.begin(), types.end());
  used.resize(output_count);
  return tracer.opaque(given_inputs(), used);
}

const Translation* find_translation(std::string_view domain, std::string_view op) {
  static const std::unordered_map<std::string, const Translation*> index = index_translations();
  const auto found = index.find(domain.empty() ? std::string(op) : fmt::format("{}::{}", domain, op));
  return found == index.end() ? nullptr : found->second;
}

std::int64_t number_among(std::span<const std::string_view> choices, std::string_view word) {
  const auto found = std::ranges::find(choices, word);
  if (found == choices.end())
    throw UserError(fmt::format("'{}' is not one of {}", word, join({choices.begin(), choices.end()}, ", ")));
  return found - choices.begin();
}

Shape window_setting(const Step& s, std::string_view name, std::size_t count, const Shape& fallback,
                     std::int64_t least) {
  constexpr std::int64_t kMaxSide = 1 << 24;  // so that no arithmetic on sizes overflows
  Shape values = s.integers(name, fallback);
  if (values.size() != count ||
      std::ranges::any_of(values, [&](std::int64_t x) { return x < least || x > kMaxSide; })) {
    throw UserError(fmt::format("its '{}' must be {} numbers from {} to {}", name, count, least, kMaxSide));
  }
  return values;
}

Shape axis_range(std::int64_t first, std::int64_t end) {
  Shape axes;
  for (std::int64_t axis = first; axis < end; ++axis) axes.push_back(axis);
  return axes;
}

Tensor along_axis(const Step& step, const Tensor& vector, int axis, std::int64_t rank) {
  if (axis >= rank) throw UserError(fmt::format("its input has no axis {}", axis));
  Shape shape(rank - axis, 1);
  shape[0] = element_count(vector.shape);
  return step.tracer.reshape(vector, shape);
}

Tensor positions(const Step& step, std::int64_t count, int axis, std::int64_t rank) {
  return along_axis(step, step.call("arange", {count}), axis, rank);
}

Tensor scaled_and_shifted(const Step& step, Tensor x, const std::optional<Tensor>& scale,
                          const std::optional<Tensor>& shift) {
  if (scale) x = step.apply("mul", x, *scale);
  return shift ? step.apply("add", x, *shift) : x;
}

Tensor wide_product(const Step& step, const Tensor& a, const Tensor& b) {
  return step.call("matmul", {a, b, keyword("out_dtype", compute_type(a.dtype))});
}

}  // namespace fusescope::onnx
