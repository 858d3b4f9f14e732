#include "engine/import/onnx/sizes.h"

#include <algorithm>

#include "engine/graph/inference.h"
#include "engine/import/model/size_expression.h"
#include "engine/support/error.h"

namespace fusescope::onnx {
namespace {

/// Some exporters write arithmetic, such as "past + 1", in place of a name.
std::int64_t named_size(const std::string& text, const ImportOptions& options, const SymbolLookup& symbols) {
  if (options.dims.contains(text) || text.find_first_of("+*/(") == std::string::npos) return symbols(text);
  try {
    evaluate_size(text, [](std::string_view) { return kDefaultSymbolValue; });
  } catch (const UserError&) {
    return symbols(text);
  }
  return evaluate_size(text, symbols);
}

}  // namespace

void Sizes::adopt(const DeclaredType& declared, const Shape& shape) {
  if (!declared.shape || declared.shape->size() != shape.size()) return;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const auto* name = std::get_if<std::string>(&(*declared.shape)[axis]);
    if (name && !name->empty() && std::ranges::count(symbols_, *name, &Symbol::name) == 0) {
      symbols_.push_back({*name, shape[axis], Symbol::Source::Option});
    }
  }
}

Shape Sizes::input_shape(std::string_view input, const std::vector<Dimension>& dimensions) {
  const auto resolve = [&](std::string_view symbol) { return resolve_symbol(symbols_, symbol, options_); };
  Shape shape;
  for (const Dimension& dimension : dimensions) {
    const auto* text = std::get_if<std::string>(&dimension);
    if (!text) {
      shape.push_back(std::get<std::int64_t>(dimension));
    } else if (text->empty() || *text == "?") {
      shape.push_back(resolve(fmt::format("{}_{}", input, shape.size())));
    } else {
      shape.push_back(named_size(*text, options_, resolve));
    }
  }
  check_shape(shape);
  return shape;
}

std::optional<TensorType> Sizes::result_type(const DeclaredType& declared) {
  if (!declared.dtype || !declared.shape) return std::nullopt;
  bool complete = true;
  const auto value_of = [&](std::string_view symbol) -> std::int64_t {
    const bool known =
        options_.dims.contains(symbol) || std::ranges::count(symbols_, symbol, &Symbol::name) > 0;
    complete = complete && known;
    return known ? resolve_symbol(symbols_, symbol, options_) : kDefaultSymbolValue;
  };
  Shape shape;
  for (const Dimension& dimension : *declared.shape) {
    const auto* text = std::get_if<std::string>(&dimension);
    shape.push_back(text ? named_size(*text, options_, value_of) : std::get<std::int64_t>(dimension));
  }
  if (!complete) return std::nullopt;
  check_shape(shape);
  return contiguous(*declared.dtype, shape);
}

}  // namespace fusescope::onnx
