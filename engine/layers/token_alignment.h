#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "engine/layers/call_sequence.h"

namespace fusescope::layers {

struct TokenMatch {
  int text = 0;
  int pattern = 0;
};

/// Pairs equal tokens in order, from the start of both. It crosses a difference only if enough matches follow
/// to make up for it, and ends where none do.
std::vector<TokenMatch> align_tokens(std::span<const Token> text, std::span<const Token> pattern);

/// Whether so many matches make something a repeat of a layer with `calls` calls.
inline bool is_repeat(std::size_t matches, std::size_t calls) { return 3 * matches > 2 * calls; }

}  // namespace fusescope::layers
