// Seed and extend: find the distance at which most calls recur, take one period as the pattern, align the
// calls on both sides with it, and cut what matched into whole repeats.

#include <algorithm>
#include <functional>
#include <map>
#include <span>
#include <unordered_map>
#include <utility>

#include "engine/layers/call_sequence.h"
#include "engine/layers/token_alignment.h"

namespace fusescope::layers {
namespace {

constexpr int kShortestPeriod = 2;
/// A shorter stretch often recurs by chance, so it is a layer only if it makes up a tenth of the graph.
constexpr int kShortestSurePeriod = 12;
constexpr std::size_t kPeriodsTried = 16;
constexpr std::size_t kMostLayers = 64;

/// Those that most often lie between a token and its next occurrence.
std::vector<int> likely_periods(std::span<const Token> tokens) {
  std::unordered_map<Token, int> last;
  std::map<int, int> votes;
  for (int position = 0; position < std::ssize(tokens); ++position) {
    const int distance =
        position - std::exchange(last.try_emplace(tokens[position], position).first->second, position);
    if (distance >= kShortestPeriod) ++votes[distance];
  }
  std::vector<int> periods;
  periods.reserve(votes.size());
  for (const auto& [period, count] : votes) periods.push_back(period);
  std::ranges::stable_sort(periods, std::greater<>(), [&](int period) { return votes[period]; });
  periods.resize(std::min(periods.size(), kPeriodsTried));
  return periods;
}

struct Seed {
  int period = 0;
  int start = 0;  ///< Of the pattern.
  int score = 0;
};

/// In the stretch where the tokens that recur after `period` most outnumber those that do not.
Seed seed_for(std::span<const Token> tokens, int period) {
  Seed best{period, 0, 0};
  for (int position = 0, start = 0, score = 0; position + period < std::ssize(tokens); ++position) {
    score += tokens[position] == tokens[position + period] ? 1 : -1;
    if (score > best.score) best = {period, (start + position) / 2, score};
    if (score > 0) continue;
    score = 0;
    start = position + 1;
  }
  return best;
}

/// Aligns all of `tokens` with the seed's pattern repeated without end. Positions in that count from 0 at the
/// first match.
std::vector<TokenMatch> extend_seed(std::span<const Token> tokens, const Seed& seed) {
  const std::span<const Token> pattern = tokens.subspan(seed.start, seed.period);
  std::vector<Token> endless(tokens.size() + pattern.size());
  for (std::size_t i = 0; i < endless.size(); ++i)
    endless[i] = pattern[pattern.size() - 1 - i % pattern.size()];
  const std::vector<Token> before(tokens.rend() - seed.start, tokens.rend());
  std::vector<TokenMatch> matches = align_tokens(before, endless);
  for (TokenMatch& match : matches) match = {seed.start - 1 - match.text, -1 - match.pattern};
  std::ranges::reverse(matches);

  for (std::size_t i = 0; i < endless.size(); ++i) endless[i] = pattern[i % pattern.size()];
  for (const TokenMatch& match : align_tokens(tokens.subspan(seed.start), endless))
    matches.push_back({seed.start + match.text, match.pattern});
  const int first = matches.front().pattern;
  for (TokenMatch& match : matches) match.pattern -= first;
  return matches;
}

using Matches = std::span<const TokenMatch>;

/// The matches of each whole enough repeat, if one starts at `phase`.
std::vector<Matches> cut_at(Matches matches, int period, int phase) {
  std::vector<Matches> repeats;
  for (int end = phase; !matches.empty(); end += period) {
    const auto count = static_cast<std::size_t>(
        std::ranges::lower_bound(matches, end, {}, &TokenMatch::pattern) - matches.begin());
    if (is_repeat(count, period)) repeats.push_back(matches.first(count));
    matches = matches.subspan(count);
  }
  return repeats;
}

/// The cut that keeps the most matches. What comes before or after the layers often looks like a part of one,
/// such as a last norm, so a tie goes to the cut that the fewest values cross.
std::vector<Matches> best_cut(Matches matches, int period, std::span<const int> live_before) {
  std::vector<Matches> best;
  std::pair<std::size_t, int> best_rank;
  for (int phase = 0; phase < period; ++phase) {
    std::vector<Matches> repeats = cut_at(matches, period, phase);
    if (repeats.size() < 2) continue;
    std::pair<std::size_t, int> rank(0, -live_before[repeats.back().front().text]);
    for (const Matches repeat : repeats) rank.first += repeat.size();
    if (rank < best_rank) continue;
    best_rank = rank;
    best = std::move(repeats);
  }
  return best;
}

/// A repeat also gets the unmatched calls up to the next one, if that follows at once.
FoundLayer layer_from(const std::vector<Matches>& repeats, int period, int offset) {
  FoundLayer layer;
  for (int number = 0; number < std::ssize(repeats); ++number) {
    const Matches own = repeats[number];
    const bool is_followed = number + 1 < std::ssize(repeats) && repeats[number + 1].begin() == own.end();
    const int end = is_followed ? repeats[number + 1].front().text : own.back().text + 1;
    FoundRepeat& repeat = layer.repeats.emplace_back(FoundRepeat{number, {}});
    for (int position = own.front().text; position < end; ++position)
      repeat.calls.push_back({offset + position, std::nullopt});
    for (const TokenMatch& match : own)
      repeat.calls[match.text - own.front().text].place = match.pattern % period;
  }
  return layer;
}

std::optional<FoundLayer> best_layer(const CallSequence& sequence, int begin, int end) {
  const std::span<const Token> tokens = std::span(sequence.tokens).subspan(begin, end - begin);
  std::vector<Seed> seeds;
  for (const int period : likely_periods(tokens)) seeds.push_back(seed_for(tokens, period));
  std::ranges::stable_sort(seeds, std::greater<>(), &Seed::score);
  for (const Seed& seed : seeds) {
    if (4 * seed.score < seed.period) continue;
    const std::vector<TokenMatch> matches = extend_seed(tokens, seed);
    const std::vector<Matches> repeats =
        best_cut(matches, seed.period, std::span(sequence.live_before).subspan(begin));
    const bool is_large =
        seed.period >= kShortestSurePeriod || 10 * repeats.size() * seed.period >= sequence.tokens.size();
    if (!repeats.empty() && is_large) return layer_from(repeats, seed.period, begin);
  }
  return std::nullopt;
}

}  // namespace

std::vector<FoundLayer> layers_by_structure(const CallSequence& sequence) {
  std::vector<FoundLayer> found;
  std::vector<std::pair<int, int>> ranges{{0, static_cast<int>(sequence.tokens.size())}};
  for (std::size_t next = 0; next < ranges.size() && found.size() < kMostLayers; ++next) {
    const auto [begin, end] = ranges[next];
    std::optional<FoundLayer> layer = best_layer(sequence, begin, end);
    if (!layer) continue;
    ranges.emplace_back(begin, layer->repeats.front().calls.front().position);
    ranges.emplace_back(layer->repeats.back().calls.back().position + 1, end);
    found.push_back(*std::move(layer));
  }
  return found;
}

}  // namespace fusescope::layers
