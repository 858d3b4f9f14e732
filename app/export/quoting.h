#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

// Names come from the user's file and may hold anything. These keep them text in each language.
namespace fusescope::exporting {

/// One line in double quotes, which C++ and Python read alike.
std::string string_literal(std::string_view text);

/// As C++ and Python read it.
std::string integer_literal(std::int64_t value);

/// Two digits for each byte, each pair after `prefix`.
std::string hex_bytes(std::string_view bytes, std::string_view prefix);

/// Lines to go between Python's triple double quotes. It ends with a line break.
std::string python_block(std::string_view text);

/// One line, for an element's content or an attribute's value.
std::string xml_text(std::string_view text);

/// `head`, the items with commas between, and `tail`, as lines that are not too long to read.
std::string wrapped_call(int indent, const std::string& head, const std::vector<std::string>& items,
                         std::string_view tail);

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
