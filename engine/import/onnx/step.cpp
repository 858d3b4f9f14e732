#include "engine/import/onnx/step.h"

#include <unordered_map>

#include "engine/support/error.h"
#include "engine/support/text.h"

namespace fusescope::onnx {
namespace {

std::unordered_map<std::string, const Translation*> index_translations() {
  std::unordered_map<std::string, const Translation*> index;
  for (const std::span<const Translation> family :
       {elementwise_translations(), shape_translations(), indexing_translations(), reduction_translations(),
        layer_translations(), attention_translations(), image_translations()}) {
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

const Tensor& Step::input(std::size_t position) const {
  if (position < inputs.size()) {
    if (const std::optional<Tensor>& given = inputs[position]) return *given;
  }
  throw UserError(fmt::format("its input {} is missing", position));
}

std::optional<Tensor> Step::optional_input(std::size_t position) const {
  return position < inputs.size() ? inputs[position] : std::nullopt;
}

Tensors Step::given_inputs() const {
  Tensors given;
  for (const std::optional<Tensor>& one : inputs) {
    if (one) given.push_back(*one);
  }
  return given;
}

const Attribute* Step::attribute(std::string_view name) const {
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
  const std::optional<DType> named = dtype_numbered(integer(name));
  if (!named) throw aten::Unsupported();
  return *named;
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
  std::vector<std::optional<TensorType>> used(types.begin(), types.end());
  used.resize(output_count);
  return tracer.opaque(given_inputs(), used);
}

const Translation* find_translation(std::string_view domain, std::string_view op) {
  static const std::unordered_map<std::string, const Translation*> index = index_translations();
  const auto found = index.find(domain.empty() ? std::string(op) : fmt::format("{}::{}", domain, op));
  return found == index.end() ? nullptr : found->second;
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

}  // namespace fusescope::onnx
