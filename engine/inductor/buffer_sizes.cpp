#include "engine/inductor/buffer_sizes.h"

#include "engine/import/python/arithmetic.h"

namespace fusescope::inductor {
namespace {

constexpr std::int64_t kMostBufferElements = std::int64_t{1} << 48;

std::optional<DType> dtype_in(std::string_view text) {
  const std::string_view rest = after(text, "torch.");
  const std::optional<aten::Value> value =
      fx::builtin("torch." + std::string(rest.substr(0, rest.find_first_of(",) "))));
  return value && value->as<DType>() != nullptr ? std::optional(*value->as<DType>()) : std::nullopt;
}

}  // namespace

BufferSizer::BufferSizer(const std::vector<Symbol>& symbols) {
  for (const Symbol& symbol : symbols) symbols_[symbol.name] = symbol.value;
}

std::optional<std::int64_t> BufferSizer::from_arguments(std::string_view arguments,
                                                        std::optional<DType> dtype) const {
  const std::vector<std::string_view> items = items_in(arguments);
  if (items.size() < 2 || !items[0].starts_with('(') || !items[1].starts_with('(')) return std::nullopt;
  for (const std::string_view item : items) {
    if (item.starts_with("torch.") || item.starts_with("dtype=")) dtype = dtype_in(item);
  }
  return bytes(items[0].substr(1), items[1].substr(1), dtype);
}

std::optional<std::int64_t> BufferSizer::from_layout(std::string_view layout) const {
  if (!has(layout, "size=[") || !has(layout, "stride=[")) return std::nullopt;
  return bytes(after(layout, "size=["), after(layout, "stride=["), dtype_in(layout));
}

std::optional<std::int64_t> BufferSizer::number(std::string_view text) const {
  if (std::int64_t plain = 0; read_number(text, plain)) return plain;
  try {
    return fx::evaluate_size(text, [&](std::string_view name) {
      const auto symbol = symbols_.find(name);
      if (symbol == symbols_.end()) throw UserError("it has no value");
      return symbol->second;
    });
  } catch (const UserError&) {
    return std::nullopt;
  }
}

// From the first element to the end of the last, as PyTorch allocates it.
std::optional<std::int64_t> BufferSizer::bytes(std::string_view sizes, std::string_view strides,
                                               std::optional<DType> dtype) const {
  const std::vector<std::string_view> shape = items_in(sizes);
  const std::vector<std::string_view> steps = items_in(strides);
  if (!dtype || shape.size() != steps.size()) return std::nullopt;
  std::int64_t elements = 1;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const std::optional<std::int64_t> size = number(shape[axis]);
    const std::optional<std::int64_t> stride = number(steps[axis]);
    if (size == 0) return 0;
    std::int64_t reach = 0;
    if (!size || !stride || *size < 0 || *stride < 0 || __builtin_mul_overflow(*size - 1, *stride, &reach) ||
        reach > kMostBufferElements - elements)
      return std::nullopt;
    elements += reach;
  }
  return elements * size_of(*dtype);
}

}  // namespace fusescope::inductor
