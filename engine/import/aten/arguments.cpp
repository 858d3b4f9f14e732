#include "engine/import/aten/arguments.h"

#include <algorithm>

#include "engine/support/error.h"
#include "engine/support/scan.h"

namespace fusescope::aten {
namespace {

constexpr std::string_view kPlacement = "device layout pin_memory requires_grad non_blocking memory_format";

template <typename T>
const T& expect(const Value& value) {
  const T* held = value.as<T>();
  if (!held) throw Unsupported();
  return *held;
}

}  // namespace

Arguments::Arguments(std::string_view parameters, const Value::List& given, Tensors& tensors,
                     const UsedItems& items, const TensorType* stated)
    : tensors_(tensors), items_(items), stated_(stated) {
  for (; !parameters.empty(); parameters = after(parameters, " "))
    bound_.emplace_back(before(parameters, " "), nullptr);
  const std::size_t declared = bound_.size();
  std::size_t position = 0;
  for (const Value& argument : given) {
    if (argument.keyword.empty()) {
      if (position == declared) throw Unsupported();
      bound_[position++].second = &argument;
      continue;
    }
    const auto slot = std::ranges::find(bound_, argument.keyword, &Binding::first);
    if (slot == bound_.end()) {
      if (!is_among(argument.keyword, kPlacement)) throw Unsupported();
      bound_.emplace_back(argument.keyword, &argument);
    } else if (slot->second) {
      throw ArgumentMismatch(fmt::format("the argument '{}' is given twice", argument.keyword));
    } else {
      slot->second = &argument;
    }
  }
}

const Value* Arguments::find(std::string_view name) const {
  for (const auto& [parameter, argument] : bound_) {
    if (parameter == name && argument && !argument->is_none()) return argument;
  }
  return nullptr;
}

const Value& Arguments::value(std::string_view name) const {
  const Value* argument = find(name);
  if (!argument) throw ArgumentMismatch(fmt::format("the argument '{}' is missing", name));
  return *argument;
}

NodeId Arguments::tensor(std::string_view name) const { return tensors_.read(expect<TensorId>(value(name))); }

void Arguments::assign(std::string_view name, NodeId node) const {
  tensors_.write(expect<TensorId>(value(name)), node);
}

std::vector<NodeId> Arguments::tensors(std::string_view name) const {
  std::vector<NodeId> nodes;
  for (const Value& item : expect<Value::List>(value(name)))
    nodes.push_back(tensors_.read(expect<TensorId>(item)));
  return nodes;
}

std::vector<std::optional<NodeId>> Arguments::optional_tensors(std::string_view name) const {
  std::vector<std::optional<NodeId>> nodes;
  for (const Value& item : expect<Value::List>(value(name))) {
    nodes.emplace_back();
    if (!item.is_none()) nodes.back() = tensors_.read(expect<TensorId>(item));
  }
  return nodes;
}

Operand Arguments::operand(std::string_view name, std::optional<Operand> fallback) const {
  return has(name) && value(name).as<TensorId>() ? Operand{tensor(name)} : number(name, fallback);
}

Operand Arguments::number(std::string_view name, std::optional<Operand> fallback) const {
  if (fallback && !has(name)) return *fallback;
  const Value& argument = value(name);
  if (const bool* truth = argument.as<bool>()) return *truth;
  if (const double* fraction = argument.as<double>()) return *fraction;
  return expect<std::int64_t>(argument);
}

double Arguments::real(std::string_view name, std::optional<double> fallback) const {
  return fallback && !has(name) ? *fallback : number_in(number(name)).value_or(0);
}

std::int64_t Arguments::integer(std::string_view name, std::optional<std::int64_t> fallback) const {
  return fallback && !has(name) ? *fallback : expect<std::int64_t>(value(name));
}

std::vector<std::int64_t> Arguments::integers(std::string_view name) const {
  if (const std::int64_t* one = value(name).as<std::int64_t>()) return {*one};
  std::vector<std::int64_t> all;
  for (const Value& item : expect<Value::List>(value(name))) all.push_back(expect<std::int64_t>(item));
  return all;
}

bool Arguments::flag(std::string_view name, bool fallback) const { return real(name, fallback ? 1 : 0) != 0; }

DType Arguments::dtype(std::string_view name, std::optional<DType> fallback) const {
  return fallback && !has(name) ? *fallback : expect<DType>(value(name));
}

std::string_view Arguments::word(std::string_view name, std::string_view fallback) const {
  return has(name) ? std::string_view(expect<Word>(value(name)).text) : fallback;
}

std::optional<double> number_in(const Operand& operand) {
  if (const bool* truth = std::get_if<bool>(&operand)) return *truth ? 1 : 0;
  if (const std::int64_t* whole = std::get_if<std::int64_t>(&operand)) return static_cast<double>(*whole);
  if (const double* fraction = std::get_if<double>(&operand)) return *fraction;
  return std::nullopt;
}

}  // namespace fusescope::aten
