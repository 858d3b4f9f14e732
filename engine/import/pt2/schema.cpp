#include "engine/import/pt2/schema.h"

#include <algorithm>
#include <limits>
#include <set>

#include "engine/import/json_limits.h"
#include "engine/import/model/size_expression.h"

namespace fusescope::pt2 {
namespace {

/// Old versions wrote Python's bare Infinity and NaN, which JSON lacks. New ones put them in quotes.
std::string with_quoted_infinities(std::string_view text) {
  std::string quoted;
  bool in_string = false;
  for (std::size_t length = 1; !text.empty(); text.remove_prefix(std::min(length, text.size()))) {
    length = in_string && text[0] == '\\' ? 2 : 1;
    if (text[0] == '"') in_string = !in_string;
    for (const std::string_view word : {"Infinity", "-Infinity", "NaN"}) {
      if (!in_string && text.starts_with(word)) length = word.size();
    }
    const std::string_view quote = length > 2 ? "\"" : "";
    quoted.append(quote).append(text.substr(0, length)).append(quote);
  }
  return quoted;
}

/// A limit of a RangeConstraint; absent when it is open.
std::optional<std::int64_t> limit(const Json& ranges, const std::string& name, const char* side) {
  const auto range = ranges.find(name);
  if (range == ranges.end() || !range->at(side).is_number_integer()) return std::nullopt;
  return range->at(side).get<std::int64_t>();
}

}  // namespace

Json parse_json(std::string_view text, std::string_view member) {
  check_json_limits(text, std::string(member));
  Json json = Json::parse(text, nullptr, false);
  if (json.is_discarded()) json = Json::parse(with_quoted_infinities(text), nullptr, false);
  if (!json.is_object()) throw UserError(fmt::format("'{}' is not valid JSON", member));
  return json;
}

// Versions have written {"as_int": 1}, {"$type": "as_int", "$value": 1}, and every alternative with all but
// one null.
Choice choice_in(const Json& one_of) {
  if (one_of.contains("$type"))
    return {one_of.at("$type").get_ref<const std::string&>(), one_of.at("$value")};
  for (const auto& [kind, value] : one_of.get_ref<const Json::object_t&>()) {
    if (!value.is_null()) return {kind, value};
  }
  return {"as_none", one_of};
}

const Json::array_t& items_of(const Json& list) { return list.get_ref<const Json::array_t&>(); }

std::int64_t integer_in(const Json& number) {
  if (number.is_number_float()) throw UserError(fmt::format("{} is not a whole number", number.dump()));
  return number.get<std::int64_t>();
}

const std::string& tensor_name(const Json& argument) {
  return (argument.is_string() ? argument : argument.at("name")).get_ref<const std::string&>();
}

const Json* tensor_meta(const Json& graph, const std::string& name) {
  const Json& all = graph.at("tensor_values");
  const auto found = all.find(name);
  if (found == all.end()) return nullptr;
  return found->contains("meta") ? &found->at("meta") : &*found;
}

DType scalar_type(std::int64_t number) {
  constexpr std::pair<int, DType> kTypes[]{
      {1, DType::U8},    {2, DType::I8},   {3, DType::I16},     {4, DType::I32},
      {5, DType::I64},   {6, DType::F16},  {7, DType::F32},     {8, DType::F64},
      {9, DType::F16},   {10, DType::F32}, {11, DType::F64},    {12, DType::Bool},
      {13, DType::BF16}, {28, DType::U16}, {29, DType::F8E4M3}, {30, DType::F8E5M2}};
  for (const auto& [code, dtype] : kTypes) {
    if (code == number) return dtype;
  }
  throw UserError(fmt::format("torch.export's scalar type {} is not supported", number));
}

Sizes::Sizes(const Json& graph, const Json& range_constraints, const ImportOptions& options)
    : ranges_(range_constraints), options_(options) {
  for (const Json& input : items_of(graph.at("inputs"))) {
    const Choice argument = choice_in(input);
    const Json* meta =
        argument.kind == "as_tensor" ? tensor_meta(graph, tensor_name(argument.value)) : nullptr;
    if (!meta) continue;
    for (const Json& size : items_of(meta->at("sizes"))) adopt_hint(size);
  }
  for (const Json& size : graph.at("sym_int_values")) adopt_hint(size);

  for (const auto& [name, value] : options.dims) {
    // PyTorch records 2 as the least size even where 0 and 1 work.
    const std::int64_t least = limit(ranges_, name, "min_val").value_or(0);
    const std::int64_t most =
        limit(ranges_, name, "max_val").value_or(std::numeric_limits<std::int64_t>::max());
    if (value > most)
      throw UserError(fmt::format("--dim {}={}: it was exported for at most {}", name, value, most));
    if (least > 2 && value < least)
      throw UserError(fmt::format("--dim {}={}: it was exported for at least {}", name, value, least));
  }
}

/// An input's size is a symbol, or a multiple of one plus a number.
void Sizes::adopt_hint(const Json& size) {
  const Choice form = choice_in(size);
  if (form.kind != "as_expr" || !form.value.contains("hint") || form.value.at("hint").is_null()) return;
  const Json& hint = form.value.at("hint");
  const auto example = (hint.is_object() ? choice_in(hint).value : hint).get<double>();
  std::set<std::string> names;
  const auto size_at = [&](std::int64_t value) {
    return static_cast<double>(
        evaluate_size(form.value.at("expr_str").get_ref<const std::string&>(), [&](std::string_view name) {
          names.emplace(name);
          return value;
        }));
  };
  try {
    const double slope = size_at(3) - size_at(2);
    const double solution = slope > 0 ? 2 + (example - size_at(2)) / slope : -1;
    if (names.size() != 1 || !(solution >= 0 && solution < 0x1p53)) return;
    const auto value = static_cast<std::int64_t>(solution);
    if (size_at(value) == example) hints_.emplace(*names.begin(), value);
  } catch (const UserError&) {  // NOLINT(bugprone-empty-catch): it is reported if the size is ever needed
  }
}

std::int64_t Sizes::symbol(std::string_view name) {
  const auto hint = hints_.find(name);
  const bool is_new = std::ranges::count(symbols_, name, &Symbol::name) == 0;
  const std::int64_t value = resolve_symbol(
      symbols_, name, options_, hint == hints_.end() ? std::nullopt : std::optional(hint->second));
  if (!is_new || symbols_.back().source != Symbol::Source::Default) return value;
  Symbol& assumed = symbols_.back();
  assumed.value = std::min(assumed.value, limit(ranges_, assumed.name, "max_val").value_or(assumed.value));
  return assumed.value = std::max(assumed.value, limit(ranges_, assumed.name, "min_val").value_or(0));
}

aten::Value Sizes::value(const Json& symbolic) {
  const Choice form = choice_in(symbolic);
  if (form.kind == "as_int") return {integer_in(form.value)};
  if (form.kind == "as_bool") return {form.value.get<bool>()};
  if (form.kind == "as_float") return {form.value.get<double>()};
  const Json& text = form.value.is_string() ? form.value : form.value.at("expr_str");
  return evaluate_symbolic(text.get_ref<const std::string&>(),
                           [this](std::string_view name) { return symbol(name); });
}

Shape Sizes::evaluate_all(const Json& sizes) {
  Shape shape;
  for (const Json& size : items_of(sizes)) {
    const Choice form = choice_in(size);
    shape.push_back(form.kind == "as_int"
                        ? integer_in(form.value)
                        : evaluate_size(form.value.at("expr_str").get_ref<const std::string&>(),
                                        [this](std::string_view name) { return symbol(name); }));
  }
  return shape;
}

aten::StatedType Sizes::type(const Json& meta) {
  const std::int64_t number = integer_in(meta.at("dtype"));
  TensorType type{scalar_type(number)};
  type.shape = evaluate_all(meta.at("sizes"));
  type.strides = evaluate_all(meta.at("strides"));
  if (type.strides.size() != type.shape.size()) throw UserError("a tensor needs one stride for each size");
  check_type(type);
  const bool is_complex = number >= 9 && number <= 11;
  if (is_complex) {
    for (std::int64_t& stride : type.strides) stride *= 2;
    type.shape.push_back(2);
    type.strides.push_back(1);
  }
  return {.type = type, .has_strides = true, .stands_in = is_complex};
}

}  // namespace fusescope::pt2
