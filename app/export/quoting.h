#pragma once

#include <set>
#include <string>
#include <string_view>

// Names come from the user's file and may hold anything. These keep them text in each language.
namespace fusescope::exporting {

/// One line in double quotes, which C++ and Python read alike.
std::string string_literal(std::string_view text);

/// Lines to go between Python's triple double quotes. It ends with a line break.
std::string python_block(std::string_view text);

/// One line, for an element's content or an attribute's value.
std::string xml_text(std::string_view text);

/// Gives out identifiers that differ from each other and from Python's keywords. None starts with an
/// underscore, which leaves those to the code around them.
class PythonNames {
 public:
  std::string add(std::string_view hint);

 private:
  std::set<std::string> taken_{
      "torch", "None",  "True",     "False", "and",    "as",   "assert", "async",  "await",
      "break", "class", "continue", "def",   "del",    "elif", "else",   "except", "finally",
      "for",   "from",  "global",   "if",    "import", "in",   "is",     "lambda", "nonlocal",
      "not",   "or",    "pass",     "raise", "return", "try",  "while",  "with",   "yield"};
};

}  // namespace fusescope::exporting
