// Moves the static variables of a user's kernel into memory that each call passes, and that starts as zeros.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <set>

#include "app/export/formats.h"
#include "engine/support/bare_code.h"
#include "engine/support/error.h"
#include "engine/support/numbers.h"
#include "engine/support/text.h"

namespace fusescope::exporting {
namespace {

constexpr std::string_view kPerCallMemory = "per_call_memory";

/// Words, and other characters one by one. They point into the code.
using Tokens = std::vector<std::string_view>;
using Token = Tokens::const_iterator;

Tokens tokens_of(std::string_view code) {
  Tokens tokens;
  while (!(code = code.substr(std::min(code.find_first_not_of(" \t\r\n"), code.size()))).empty()) {
    const auto word = std::ranges::find_if_not(code, is_identifier_character) - code.begin();
    code.remove_prefix(tokens.emplace_back(code.substr(0, std::max<std::size_t>(word, 1))).size());
  }
  return tokens;
}

bool is_among(std::string_view token, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, token) > 0;
}

/// The words that give a variable static storage: two keywords, and the plain macros that stand for one.
std::set<std::string_view> storage_words(std::string_view source) {
  std::set<std::string_view> words{"static", "__device__"};
  for (std::size_t at = source.find('#'); at != std::string_view::npos; at = source.find('#', at + 1)) {
    const Tokens line = tokens_of(source.substr(at, source.find('\n', at) - at));
    if (line.size() < 4 || line[1] != "define" || line[3] == "(") continue;
    if (std::ranges::any_of(line, [&](std::string_view word) { return words.contains(word); }))
      words.insert(line[2]);
  }
  return words;
}

/// A statement, less its semicolon.
struct Declaration {
  Token begin;
  Token end;

  std::string_view text() const { return {begin->begin(), std::prev(end)->end()}; }
};

/// The declaration around a storage word, if that is of a variable which kernels can write and blocks share.
std::optional<Declaration> static_variable(const Tokens& tokens, Token word) {
  auto begin = word;
  while (begin != tokens.begin() && !is_among(begin[-1], {";", "{", "}"})) --begin;
  auto head_end = word;
  for (; head_end != tokens.end() && !is_among(*head_end, {";", "=", "{", "["}); ++head_end) {
    if (*head_end == "operator" || (*head_end == "(" && !is_among(head_end[-1], {"__align__", "alignas"})))
      return std::nullopt;
  }
  const auto is_harmless = [](std::string_view token) {
    return is_among(token, {"const", "constexpr", "__shared__", "__constant__"});
  };
  if (std::any_of(begin, head_end, is_harmless)) return std::nullopt;
  return Declaration{begin, std::find(head_end, tokens.end(), ";")};
}

/// A number or an array of numbers, of plain sizes, that starts as zeros.
struct PlainVariable {
  std::string type;
  std::string_view name;
  std::string sizes;
  std::int64_t words = 1;
};

std::optional<PlainVariable> plain_variable(const Declaration& declaration) {
  PlainVariable variable;
  auto token = declaration.begin;
  const auto next = [&] { return token != declaration.end ? *token : ""; };
  for (;; ++token) {
    const bool is_wide = is_among(next(), {"u64", "i64", "long", "double"});
    if (is_wide) variable.words = 2;
    if (is_among(next(), {"static", "__device__"})) continue;
    if (!is_wide && !is_among(next(), {"u32", "i32", "unsigned", "signed", "int", "float", "volatile"}))
      break;
    variable.type += fmt::format("{}{}", variable.type.empty() ? "" : " ", next());
  }
  if (variable.type.empty() || token == declaration.end) return std::nullopt;
  variable.name = *token++;
  for (; next() == "["; token += 3) {
    std::int32_t size = 0;
    if (declaration.end - token < 3 || token[2] != "]") return std::nullopt;
    const std::string_view suffix(std::from_chars(token[1].begin(), token[1].end(), size).ptr,
                                  token[1].end());
    if (size <= 0 || !is_among(suffix, {"", "u", "U"}) || variable.words > INT32_MAX / size)
      return std::nullopt;
    variable.words *= size;
    variable.sizes += fmt::format("[{}]", size);
  }
  const auto adds_nothing = [](std::string_view each) {
    return is_among(each, {"=", "{", "}", "0", "0u", "0U"});
  };
  return std::all_of(token, declaration.end, adds_nothing) ? std::optional(variable) : std::nullopt;
}

class ReentrantKernel {
 public:
  ReentrantKernel(const std::string& source, const std::string& name) : source_(source), name_(name) {
    for (auto token = tokens_.begin(); token != tokens_.end(); ++token) {
      if (*token != name || token + 1 == tokens_.end() || token[1] != "(") continue;
      const std::size_t close = parameter_ends_.emplace_back(closing_bracket(bare_, place(token[1])));
      const std::size_t open = bare_.find_first_of("{;", close);
      if (open != std::string::npos && bare_[open] == '{') body_ = {open, closing_bracket(bare_, open)};
    }
  }

  void write_to(Listing& listing) {
    const std::set<std::string_view> words = storage_words(source_);
    for (auto token = tokens_.begin(); token != tokens_.end(); ++token) {
      const std::optional<Declaration> found =
          words.contains(*token) ? static_variable(tokens_, token) : std::nullopt;
      if (!found) continue;
      move_variable(*found, listing.counters);
      token = std::prev(found->end);
    }
    if (listing.counters == 0) return;
    for (const std::size_t end : parameter_ends_) edits_[end] = {0, fmt::format(", u32* {}", kPerCallMemory)};
    listing.reentrant_source = source_;
    for (const auto& [at, edit] : edits_) listing.reentrant_source.replace(at, edit.length, edit.text);
  }

 private:
  struct Edit {
    std::size_t length = 0;
    std::string text;
  };

  std::size_t place(std::string_view token) const { return token.data() - bare_.data(); }
  bool is_in_body(std::string_view token) const { return place(token) > body_[0] && place(token) < body_[1]; }

  void move_variable(const Declaration& declaration, std::int64_t& words) {
    const std::optional<PlainVariable> variable = plain_variable(declaration);
    const auto is_use_outside = [&](std::string_view token) {
      return token == variable->name && token.data() != variable->name.data() && !is_in_body(token);
    };
    if (!variable || (!is_in_body(variable->name) && std::ranges::any_of(tokens_, is_use_outside))) {
      throw UserError(
          fmt::format("your kernel for '{}' has `{}`, which calls on two streams would share; each call can "
                      "get its own only of "
                      "a number, or an array of numbers with a plain number as its size, that starts as 0 "
                      "and that only the "
                      "kernel itself names",
                      name_, declaration.text()));
    }
    const std::int64_t first = round_up(words, 4);
    words = first + variable->words;
    const std::string reference =
        fmt::format("auto& {} = *reinterpret_cast<{}(*){}>({} + {})", variable->name, variable->type,
                    variable->sizes, kPerCallMemory, first);
    const bool stays = is_in_body(variable->name);
    if (!stays) edits_.try_emplace(body_[0], Edit{1, "{"}).first->second.text += "\n  " + reference + ";";
    edits_[place(*declaration.begin)] = {declaration.text().size(), stays ? reference : ""};
  }

  const std::string& source_;
  const std::string& name_;
  const std::string bare_ = bare_code(source_);
  const Tokens tokens_ = tokens_of(bare_);
  std::vector<std::size_t> parameter_ends_;
  std::array<std::size_t, 2> body_{};                  ///< Its brackets.
  std::map<std::size_t, Edit, std::greater<>> edits_;  ///< By their places, from the last.
};

}  // namespace

void add_reentrant_form(Listing& listing, const std::string& name) {
  ReentrantKernel(listing.source, name).write_to(listing);
}

}  // namespace fusescope::exporting
