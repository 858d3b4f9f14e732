#include "app/export/quoting.h"

#include <fmt/core.h>

#include "engine/codegen/writer.h"
#include "engine/support/plain_line.h"
#include "engine/support/text.h"

namespace fusescope::exporting {

std::string string_literal(std::string_view text) {
  std::string literal = "\"";
  for (const char c : plain_line(text)) {
    if (c == '"' || c == '\\') literal += '\\';
    literal += c;
  }
  return literal + '"';
}

std::string python_block(std::string_view text) {
  if (text.ends_with('\n')) text.remove_suffix(1);
  std::string block;
  for (const std::string& line : split(text, '\n')) {
    for (const char c : plain_line(line)) {
      if (c == '\\' || (c == '"' && block.ends_with('"'))) block += '\\';
      block += c;
    }
    block += '\n';
  }
  return block;
}

std::string xml_text(std::string_view text) {
  std::string escaped;
  for (const char c : plain_line(text)) {
    switch (c) {
      case '&': escaped += "&amp;"; break;
      case '<': escaped += "&lt;"; break;
      case '>': escaped += "&gt;"; break;
      case '"': escaped += "&quot;"; break;
      default: escaped += c;
    }
  }
  return escaped;
}

std::string PythonNames::add(std::string_view hint) {
  const std::string stem = identifier(hint);
  std::string name = stem;
  for (int copy = 2; !taken_.insert(name).second; ++copy) name = fmt::format("{}_v{}", stem, copy);
  return name;
}

}  // namespace fusescope::exporting
