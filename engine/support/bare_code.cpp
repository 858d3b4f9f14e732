#include "engine/support/bare_code.h"

#include <algorithm>
#include <cctype>

namespace fusescope {
namespace {

/// The first of `stops` from `at` on that no backslash comes before, or the end.
std::size_t find_unescaped(std::string_view source, std::size_t at, std::string_view stops) {
  while (at < source.size() && stops.find(source[at]) == std::string_view::npos)
    at += source[at] == '\\' ? 2 : 1;
  return std::min(at, source.size());
}

}  // namespace

bool is_identifier_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

void blank_out(std::string& source, std::size_t begin, std::size_t end) {
  for (std::size_t at = begin; at < end; ++at) {
    if (source[at] != '\n') source[at] = ' ';
  }
}

std::string bare_code(std::string_view source) {
  std::string bare(source);
  for (std::size_t at = 0; at < source.size();) {
    const std::string_view rest = source.substr(at);
    const bool is_digit_separator = rest[0] == '\'' && at > 0 && is_identifier_character(source[at - 1]);
    std::size_t end = at;
    if (rest.starts_with("//") || rest[0] == '#') {
      end = find_unescaped(source, at, "\n");
    } else if (rest.starts_with("/*")) {
      end = std::min(source.find("*/", at + 2), source.size() - 2) + 2;
    } else if (rest[0] == '"' || (rest[0] == '\'' && !is_digit_separator)) {
      end = std::min(find_unescaped(source, at + 1, rest[0] == '"' ? "\"\n" : "'\n") + 1, source.size());
    }
    blank_out(bare, at, end);
    if (rest[0] == '#') bare[end - 1] = ';';
    at = std::max(end, at + 1);
  }
  return bare;
}

std::size_t closing_bracket(std::string_view bare, std::size_t open) {
  const char close = bare[open] == '(' ? ')' : '}';
  int depth = 0;
  for (std::size_t at = open; at < bare.size(); ++at) {
    if (bare[at] == bare[open]) ++depth;
    if (bare[at] == close && --depth == 0) return at;
  }
  return bare.size();
}

}  // namespace fusescope
