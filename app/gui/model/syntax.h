#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace fusescope::gui {

enum class TokenKind : std::uint8_t { Plain, Keyword, Type, Call, Number, Comment };

struct Token {
  TokenKind kind = TokenKind::Plain;
  std::string_view text;

  bool operator==(const Token&) const = default;
};

enum class Language : std::uint8_t { Cuda, Ptx };

/// Cuts one line into pieces that cover all of it. In PTX, directives are keywords, an instruction is a call,
/// and what qualifies it is a type.
std::vector<Token> highlight(std::string_view line, Language language = Language::Cuda);

}  // namespace fusescope::gui
