#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "engine/import/aten/importer.h"
#include "engine/import/fx/syntax.h"
#include "engine/import/symbols.h"

namespace fusescope::fx {

using SymbolValues = std::map<std::string, std::int64_t, std::less<>>;

/// An annotation, taken apart but not yet evaluated.
struct Annotation {
  std::string_view dtype;  ///< Empty unless it describes a tensor.
  std::vector<Expression> sizes;
  std::optional<std::vector<Expression>> strides;
  std::optional<Expression> scalar;  ///< What "Sym(...)" holds.
};

/// Reads "f32[s0, 3][3, 1]cuda:0", "Sym(2*s0)" or "DTensor(f32[4], ...)". A class's name, such as
/// torch.Tensor, gives neither a dtype nor a scalar. Throws LocatedError.
Annotation parse_annotation(std::string_view text, const std::string& file, int line);

/// Gives symbols their values, and so makes types of annotations. Its methods throw UserError.
class Sizes {
 public:
  /// A symbol that neither the options nor the file give a value gets `fallback`.
  Sizes(const std::string& file, const ImportOptions& options, SymbolValues in_file, std::int64_t fallback)
      : file_(file), options_(options), in_file_(std::move(in_file)), fallback_(fallback) {}

  aten::Value symbol(std::string_view name);
  /// A number, from an expression in symbols.
  aten::Value evaluate(const Expression& expression);
  /// `dtype` is spelled as in an annotation, or as in torch.
  aten::StatedType type(const Annotation& tensor);

  /// Empty unless the statement is annotated as a tensor.
  const std::optional<aten::StatedType>& stated_type(const Statement& statement);
  /// Empty unless the statement is annotated as a symbolic number.
  std::optional<aten::Value> stated_number(const Statement& statement);

  const std::vector<Symbol>& symbols() const { return symbols_; }
  /// The dtypes met so far that have no DType.
  const std::vector<std::string>& foreign_dtypes() const { return foreign_dtypes_; }

 private:
  Shape evaluate_all(const std::vector<Expression>& expressions);

  const std::string& file_;
  const ImportOptions& options_;
  SymbolValues in_file_;
  std::int64_t fallback_;
  std::vector<Symbol> symbols_;
  std::vector<std::string> foreign_dtypes_;
  /// A model's layers repeat a few annotations thousands of times.
  std::unordered_map<std::string_view, std::optional<aten::StatedType>> types_;
};

}  // namespace fusescope::fx
