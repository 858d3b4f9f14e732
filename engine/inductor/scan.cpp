#include "engine/inductor/scan.h"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "engine/support/text.h"

namespace fusescope::inductor {

bool has_name(const Names& names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

Names words_in(std::string_view text) {
  Names words;
  bool inside = false;
  for (const char c : text) {
    const bool belongs = std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
    if (belongs && !inside) words.emplace_back();
    if (belongs) words.back() += c;
    inside = belongs;
  }
  return words;
}

std::vector<std::string_view> items_in(std::string_view text) {
  std::vector<std::string_view> items;
  std::size_t start = 0;
  int depth = 0;
  for (std::size_t i = 0; i <= text.size() && depth >= 0; ++i) {
    const char c = i < text.size() ? text[i] : ')';
    if (c == '(' || c == '[' || c == '{') ++depth;
    if (c == ')' || c == ']' || c == '}') --depth;
    if (depth > 0 || (depth == 0 && c != ',')) continue;
    if (const std::string_view item = trim(text.substr(start, i - start)); !item.empty())
      items.push_back(item);
    start = i + 1;
  }
  return items;
}

std::string_view op_name(std::string_view callee) {
  if (callee.starts_with("torch.ops.")) callee = after(callee, "torch.ops.");
  return has(callee, ".") ? before(after(callee, "."), ".") : callee;
}

int trailing_number(std::string_view name) {
  const std::string_view digits = name.substr(name.find_last_not_of("0123456789") + 1);
  int number = -1;
  std::from_chars(digits.data(), digits.data() + digits.size(), number);
  return number;
}

}  // namespace fusescope::inductor
