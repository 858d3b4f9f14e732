#include "engine/layers/token_alignment.h"

#include <algorithm>

namespace fusescope::layers {
namespace {

constexpr int kMatchScore = 2;  // a skipped token costs 1
/// How far past a difference the two may meet again. The time taken is its square.
constexpr std::size_t kLookAhead = 256;

/// The best alignment of a start of each, by dynamic programming. Empty if none scores above 0.
std::vector<TokenMatch> bridge(std::span<const Token> text, std::span<const Token> pattern) {
  const int rows = static_cast<int>(std::min(text.size(), kLookAhead));
  const int columns = static_cast<int>(std::min(pattern.size(), kLookAhead));
  const int width = columns + 1;
  std::vector<int> scores(static_cast<std::size_t>(rows + 1) * width);
  for (int column = 0; column < width; ++column) scores[column] = -column;
  int best = 0;
  for (int row = 1, cell = width; row <= rows; ++row) {
    scores[cell++] = -row;
    for (int column = 1; column < width; ++column, ++cell) {
      scores[cell] = text[row - 1] == pattern[column - 1]
                         ? scores[cell - width - 1] + kMatchScore
                         : std::max(scores[cell - width], scores[cell - 1]) - 1;
      if (scores[cell] > scores[best]) best = cell;
    }
  }
  std::vector<TokenMatch> matches;
  for (int cell = best; cell >= width && cell % width > 0;) {
    const TokenMatch here{cell / width - 1, cell % width - 1};
    if (text[here.text] == pattern[here.pattern]) {
      matches.push_back(here);
      cell -= width + 1;
    } else {
      cell -= scores[cell - width] >= scores[cell - 1] ? width : 1;
    }
  }
  std::ranges::reverse(matches);
  return matches;
}

}  // namespace

std::vector<TokenMatch> align_tokens(std::span<const Token> text, std::span<const Token> pattern) {
  std::vector<TokenMatch> matches;
  for (TokenMatch at; at.text < std::ssize(text) && at.pattern < std::ssize(pattern);) {
    if (text[at.text] == pattern[at.pattern]) {
      matches.push_back(at);
    } else {
      const std::vector<TokenMatch> more = bridge(text.subspan(at.text), pattern.subspan(at.pattern));
      if (more.empty()) break;
      for (const TokenMatch& each : more) matches.push_back({at.text + each.text, at.pattern + each.pattern});
    }
    at = {matches.back().text + 1, matches.back().pattern + 1};
  }
  return matches;
}

}  // namespace fusescope::layers
