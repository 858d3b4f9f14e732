#include "app/gui/model/syntax.h"

#include <cctype>
#include <set>

namespace fusescope::gui {
namespace {

bool is_digit(char c) { return std::isdigit(static_cast<unsigned char>(c)) != 0; }
bool is_word(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '#'; }

TokenKind classify(std::string_view word, std::string_view rest) {
  static const std::set<std::string_view> keywords{
      "break",   "const",    "constexpr", "continue", "do",     "else",        "extern",
      "false",   "for",      "if",        "return",   "sizeof", "static",      "struct",
      "switch",  "template", "true",      "using",    "while",  "blockDim",    "blockIdx",
      "gridDim", "case",     "threadIdx", "alignas",  "unroll", "static_cast", "reinterpret_cast"};
  static const std::set<std::string_view> types{
      "auto", "bool", "char", "double", "float", "int", "long", "short", "unsigned", "void", "bf16",
      "f16",  "f32",  "f64",  "i8",     "i16",   "i32", "i64",  "u8",    "u16",      "u32",  "u64"};
  if (is_digit(word[0])) return TokenKind::Number;
  if (keywords.contains(word) || word.starts_with('#') || (word.starts_with("__") && word.ends_with("__")))
    return TokenKind::Keyword;
  if (types.contains(word) || word.ends_with("_t")) return TokenKind::Type;
  return rest.starts_with('(') || rest.starts_with('<') ? TokenKind::Call : TokenKind::Plain;
}

Token next_token(std::string_view text) {
  if (text.starts_with("//")) return {TokenKind::Comment, text};
  if (text.starts_with("/*")) {
    const std::size_t close = text.find("*/", 2);
    return {TokenKind::Comment, close == std::string_view::npos ? text : text.substr(0, close + 2)};
  }
  if (!is_word(text[0])) return {TokenKind::Plain, text.substr(0, 1)};
  const auto continues_number = [&](std::size_t i) {
    return is_digit(text[0]) &&
           (text[i] == '.' || ((text[i] == '-' || text[i] == '+') && text[i - 1] == 'e'));
  };
  std::size_t end = 1;
  while (end < text.size() && (is_word(text[end]) || continues_number(end))) ++end;
  return {classify(text.substr(0, end), text.substr(end)), text.substr(0, end)};
}

}  // namespace

std::vector<Token> highlight(std::string_view line) {
  std::vector<Token> tokens;
  while (!line.empty()) {
    const Token token = next_token(line);
    line.remove_prefix(token.text.size());
    if (!tokens.empty() && tokens.back().kind == token.kind) {
      tokens.back().text = {tokens.back().text.data(), tokens.back().text.size() + token.text.size()};
    } else {
      tokens.push_back(token);
    }
  }
  return tokens;
}

}  // namespace fusescope::gui
