#include <array>
#include <cctype>
#include <string_view>

#include "tests/fuzz/libfuzzer/mutators.h"

namespace fusescope::fuzz {
namespace {

struct Span {
  std::size_t start = 0;
  std::size_t size = 0;
};

struct Parts {
  std::vector<Span> numbers;
  std::vector<Span> words;
  std::vector<Span> items;  ///< Between the commas of a bracket.
  std::vector<Span> lines;
};

bool in_word(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

Parts parts_of(std::string_view text) {
  Parts parts;
  std::vector<std::size_t> item_starts;  // one for each open bracket
  std::size_t word = 0;
  std::size_t line = 0;
  for (std::size_t at = 0; at <= text.size(); ++at) {
    const char c = at < text.size() ? text[at] : '\n';
    if (in_word(c)) continue;
    if (word < at) {
      const bool is_number = text[word] >= '0' && text[word] <= '9';
      if (is_number && word > 0 && text[word - 1] == '-') --word;
      (is_number ? parts.numbers : parts.words).push_back({word, at - word});
    }
    word = at + 1;
    if (c == '\n') {
      parts.lines.push_back({line, at - line});
      line = at + 1;
    } else if (c == '(' || c == '[' || c == '{') {
      item_starts.push_back(at + 1);
    } else if ((c == ',' || c == ')' || c == ']' || c == '}') && !item_starts.empty()) {
      parts.items.push_back({item_starts.back(), at - item_starts.back()});
      item_starts.back() = at + 1;
      if (c != ',') item_starts.pop_back();
    }
  }
  return parts;
}

std::string any_value(Chooser& choose) {
  constexpr std::array kValues{"None",  "null", "True", "true",  "False", "false", "[]",
                               "{}",    "()",   "\"\"", "[[1]]", "0.5",   "-0.0",  "1e308",
                               "1e999", "inf",  "nan",  "s0",    "[0]",   "[1, 1]"};
  if (choose.one_in(2)) return choose.among(kValues);
  const std::string number = std::to_string(choose.integer());
  return choose.one_in(2) ? number : "[" + number + "]";
}

/// Drops or repeats an item or a line, or puts another in its place or after it.
void mutate_list(std::string& text, const std::vector<Span>& list, char separator, Chooser& choose) {
  const auto [start, size] = choose.among(list);
  const Span source = choose.one_in(3) ? Span{start, size} : choose.among(list);
  const bool invents = separator == ',' && choose.one_in(2);
  const std::string other = invents ? any_value(choose) : text.substr(source.start, source.size);
  // In JSON, a member keeps its name.
  const std::size_t colon = std::string_view(text).substr(start, size).find("\":");
  const std::size_t kept = invents && colon != std::string_view::npos ? colon + 2 : 0;
  switch (choose.below(3)) {
    case 0: text.replace(start + kept, size - kept, other); break;
    case 1: text.insert(start + size, separator + text.substr(start, kept) + other); break;
    default:
      if (start > 0 && text[start - 1] == separator) {
        text.erase(start - 1, size + 1);
      } else {
        text.erase(start, size + (text[start + size] == separator ? 1 : 0));
      }
  }
}

}  // namespace

void mutate_text(std::string& text, Chooser& choose) {
  const Parts parts = parts_of(text);
  const std::size_t way = choose.below(10);
  if (way < 3 && !parts.numbers.empty()) {
    const auto [start, size] = choose.among(parts.numbers);
    text.replace(start, size, std::to_string(choose.integer()));
  } else if (way < 6 && !parts.words.empty()) {
    const auto [start, size] = choose.among(parts.words);
    const Span own = choose.among(parts.words);
    text.replace(
        start, size,
        choose.one_in(3) ? text.substr(own.start, own.size) : choose.word_for(text.substr(start, size)));
  } else if (way < 9 && !parts.items.empty()) {
    mutate_list(text, parts.items, ',', choose);
  } else {
    mutate_list(text, parts.lines, '\n', choose);
  }
}

}  // namespace fusescope::fuzz
