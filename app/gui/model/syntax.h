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

/// Cuts one line of CUDA C++ into pieces that cover all of it.
std::vector<Token> highlight(std::string_view line);

}  // namespace fusescope::gui
