#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "engine/import/aten/importer.h"
#include "engine/import/import.h"

/// Reads the parts of torch.export's JSON, in the forms that its versions have had. Whatever is missing or of
/// another kind throws a json::exception.
namespace fusescope::pt2 {

using Json = nlohmann::json;

/// Throws UserError, which names `member`.
Json parse_json(std::string_view text, std::string_view member);

/// The alternative that a union holds.
struct Choice {
  std::string_view kind;  ///< "as_tensor".
  const Json& value;
};
Choice choice_in(const Json& one_of);

/// The items of what must be a list.
const Json::array_t& items_of(const Json& list);

/// Unlike json::get, it refuses a float, which may fit no integer.
std::int64_t integer_in(const Json& number);

/// The name in a tensor's argument.
const std::string& tensor_name(const Json& argument);

/// Throws UserError for a ScalarType that Fusescope lacks. A complex one gives the type of its parts.
DType scalar_type(std::int64_t number);

/// Gives a program's symbolic sizes their values.
class Sizes {
 public:
  /// Takes the example's sizes from the inputs of `graph`. Throws UserError for a --dim that the program
  /// rules out.
  Sizes(const Json& graph, const Json& range_constraints, const ImportOptions& options);

  /// Of a SymInt, a SymFloat or a SymBool.
  aten::Value value(const Json& symbolic);
  /// Of a TensorMeta. A complex tensor is given a last axis of 2.
  aten::StatedType type(const Json& meta);

  const std::vector<Symbol>& symbols() const { return symbols_; }

 private:
  void adopt_hint(const Json& size);
  std::int64_t symbol(std::string_view name);
  Shape evaluate_all(const Json& sizes);

  const Json& ranges_;
  const ImportOptions& options_;
  std::map<std::string, std::int64_t, std::less<>> hints_;
  std::vector<Symbol> symbols_;
};

/// The TensorMeta of one of a graph's tensors; null if it has none.
const Json* tensor_meta(const Json& graph, const std::string& name);

}  // namespace fusescope::pt2
