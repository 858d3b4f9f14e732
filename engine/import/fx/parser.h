#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "engine/import/aten/importer.h"
#include "engine/import/fx/dump_text.h"

namespace fusescope::fx {

/// The little of Python that FX prints. The views point into the file's text.
struct Expression {
  enum class Kind : std::uint8_t {
    Integer,
    Real,
    String,
    Name,  ///< Also None, True, inf, torch.float32 and self.weight.
    List,  ///< Also a tuple, and a dict's values.
    Call,  ///< `text`(`items`)
    Item,  ///< `text`[`integer`]
  };
  Kind kind = Kind::Name;
  std::string_view text;
  std::int64_t integer = 0;
  double real = 0;
  std::vector<Expression> items;
  std::string_view keyword;  ///< Of an argument, if it has one.
};

/// `name: stated = value`, or without the value, a parameter.
struct Statement {
  std::string_view name;  ///< Empty for a call whose result is dropped.
  std::optional<aten::StatedType> stated;
  Expression value;
  int line = 0;
  std::string_view origin_comment;
};

/// A graph's `forward`.
struct Function {
  std::vector<Statement> parameters;  ///< Without `self`.
  std::vector<Statement> body;
  Statement returned;
};

/// Reads up to the function's `return`. Throws UserError.
Function parse_function(const GraphText& graph, const std::string& file);

/// "File: m.py:3 in f, code: y = x + 1". Empty for any other comment.
SourceLine parse_origin(std::string_view comment);

}  // namespace fusescope::fx
