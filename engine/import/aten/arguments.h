#pragma once

#include <exception>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "engine/import/aten/tensors.h"
#include "engine/support/error.h"

namespace fusescope::aten {

/// Thrown for a call that may well be valid but that the primitives cannot express. The call becomes opaque.
struct Unsupported : std::exception {};

/// A call lacks an argument that its row needs, or has one twice.
struct ArgumentMismatch : UserError {
  using UserError::UserError;
};

/// The items that a program takes from a call's tuple of results, with their types where it states them.
using UsedItems = std::map<std::int64_t, std::optional<TensorType>>;

/// A call's arguments by parameter name. An argument that is None counts as absent.
///
/// Every getter throws UserError for a required argument that is absent, and Unsupported for one of another
/// kind than it reads, which is how most overloads differ.
class Arguments {
 public:
  /// `parameters` lists the names in order, with spaces between them. Arguments that say where a tensor
  /// lives (device, layout and the like) are accepted everywhere. Any other extra one is Unsupported.
  Arguments(std::string_view parameters, const Value::List& given, Tensors& tensors, const UsedItems& items,
            const TensorType* stated = nullptr);

  bool has(std::string_view name) const { return find(name) != nullptr; }
  const Value& value(std::string_view name) const;

  NodeId tensor(std::string_view name = "self") const;
  std::vector<NodeId> tensors(std::string_view name) const;
  /// A list of tensors and Nones.
  std::vector<std::optional<NodeId>> optional_tensors(std::string_view name) const;
  /// A tensor or a number, which may be known only at run time.
  Operand operand(std::string_view name, std::optional<Operand> fallback = {}) const;
  /// This and the next three need a number that the file states.
  Operand number(std::string_view name, std::optional<Operand> fallback = {}) const;
  double real(std::string_view name, std::optional<double> fallback = {}) const;
  std::int64_t integer(std::string_view name, std::optional<std::int64_t> fallback = {}) const;
  /// A list of integers, or one by itself.
  std::vector<std::int64_t> integers(std::string_view name) const;
  bool flag(std::string_view name, bool fallback = false) const;
  DType dtype(std::string_view name, std::optional<DType> fallback = {}) const;
  std::string_view word(std::string_view name, std::string_view fallback = {}) const;

  /// Writes to a tensor argument, for an op that updates others than its first.
  void assign(std::string_view name, NodeId node) const;

  const UsedItems& used_items() const { return items_; }
  /// The type that the program states for a single result, or null. For an op whose size depends on its data.
  const TensorType* stated() const { return stated_; }
  /// For a view that is given by its place in a storage.
  Tensors& storages() const { return tensors_; }

 private:
  using Binding = std::pair<std::string_view, const Value*>;

  const Value* find(std::string_view name) const;

  std::vector<Binding> bound_;
  Tensors& tensors_;
  const UsedItems& items_;
  const TensorType* stated_;
};

/// The value of an operand that is a literal.
std::optional<double> number_in(const Operand& operand);

}  // namespace fusescope::aten
