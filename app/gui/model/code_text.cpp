#include "app/gui/model/code_text.h"

#include <algorithm>
#include <map>
#include <span>

#include "engine/support/text.h"

namespace fusescope::gui {
namespace {

using LineChange = CodeLine::Change;

constexpr int kDiffContext = 3;
/// Beyond this, the part that differs is shown as replaced whole.
constexpr std::size_t kMostDiffCells = 1 << 24;

CodeText numbered_lines(std::string_view source) {
  CodeText lines;
  if (source.ends_with('\n')) source.remove_suffix(1);
  if (source.empty()) return lines;
  for (const std::string& text : split(source, '\n')) {
    std::string spaced;
    for (const char c : text) c == '\t' ? spaced.append(4 - spaced.size() % 4, ' ') : spaced.append(1, c);
    if (spaced.ends_with('\r')) spaced.pop_back();
    lines.push_back({std::move(spaced), static_cast<int>(lines.size()) + 1});
  }
  return lines;
}

/// A change of indent alone is no change: a new loop would otherwise mark its whole body.
bool same_code(const CodeLine& a, const CodeLine& b) { return trim(a.text) == trim(b.text); }

/// Appends both texts, merged along a longest common subsequence.
void merge_changes(std::span<const CodeLine> before, std::span<const CodeLine> after, CodeText& merged) {
  const std::size_t width = after.size() + 1;
  const bool affordable = (before.size() + 1) * width <= kMostDiffCells;
  std::vector<std::uint16_t> common(affordable ? (before.size() + 1) * width : 0);  // from each pair on
  const auto at = [&](std::size_t i, std::size_t j) { return affordable ? common[i * width + j] : 0; };
  for (std::size_t i = affordable ? before.size() : 0; i-- > 0;)
    for (std::size_t j = after.size(); j-- > 0;)
      common[i * width + j] = static_cast<std::uint16_t>(
          same_code(before[i], after[j]) ? at(i + 1, j + 1) + 1 : std::max(at(i + 1, j), at(i, j + 1)));

  for (std::size_t i = 0, j = 0; i < before.size() || j < after.size();) {
    if (i < before.size() && j < after.size() && same_code(before[i], after[j])) {
      merged.push_back(after[j++]);
      ++i;
    } else if (j == after.size() || (i < before.size() && at(i + 1, j) >= at(i, j + 1))) {
      merged.emplace_back(before[i++]).change = LineChange::Removed;
    } else {
      merged.emplace_back(after[j++]).change = LineChange::Added;
    }
  }
}

CodeText fold_unchanged(const CodeText& merged) {
  const auto is_changed = [](const CodeLine& line) { return line.change != LineChange::None; };
  CodeText folded;
  if (std::ranges::none_of(merged, is_changed)) return folded;
  for (auto start = merged.begin(); start != merged.end();) {
    const auto stop = std::find_if(start, merged.end(), is_changed);
    const int head = start == merged.begin() ? 0 : kDiffContext;
    const int tail = stop == merged.end() ? 0 : kDiffContext;
    if (const std::ptrdiff_t hidden = stop - start - head - tail; hidden > 1) {
      folded.insert(folded.end(), start, start + head);
      folded.push_back(
          {.text = counted(static_cast<std::size_t>(hidden), "unchanged line"), .change = LineChange::Gap});
      start = stop - tail;
    }
    const auto next = std::find_if_not(stop, merged.end(), is_changed);
    folded.insert(folded.end(), start, next);
    start = next;
  }
  return folded;
}

/// The second launch of a split reduction.
bool is_second_of_group(const Program& program, int launch) {
  return launch > 0 && program.launches[launch - 1].group == program.launches[launch].group;
}

}  // namespace

CodeText text_of(const Listing& listing) {
  CodeText lines = numbered_lines(listing.source);
  for (std::size_t i = 0; i < std::min(lines.size(), listing.line_nodes.size()); ++i)
    lines[i].node = listing.line_nodes[i];
  return lines;
}

CodeText text_of(const std::string& ptx, const std::vector<std::optional<int>>& listing_lines,
                 const Listing& listing) {
  CodeText lines = numbered_lines(ptx);
  for (std::size_t i = 0; i < std::min(lines.size(), listing_lines.size()); ++i) {
    if (const std::optional<int> from = listing_lines[i]; from && *from < std::ssize(listing.line_nodes))
      lines[i].node = listing.line_nodes[*from];
  }
  return lines;
}

CodeText text_of(const std::string& source, const Listing& generated) {
  const CodeText originals = text_of(generated);
  std::map<std::string_view, std::optional<NodeId>> nodes;
  for (const CodeLine& line : originals) {
    if (const auto [place, is_new] = nodes.emplace(trim(line.text), line.node);
        !is_new && place->second != line.node)
      place->second.reset();
  }
  CodeText lines = numbered_lines(source);
  for (CodeLine& line : lines) {
    if (const auto found = nodes.find(trim(line.text)); found != nodes.end()) line.node = found->second;
  }
  return lines;
}

CodeText with_faults(const CodeText& text, const std::vector<SourceFault>& faults) {
  CodeText marked;
  const auto add_faults_at = [&](int number) {
    for (const auto& [line, cause] : faults) {
      if (line != number) continue;
      for (const std::string& part : split(cause, '\n'))
        marked.push_back({.text = part, .change = LineChange::Fault});
    }
  };
  add_faults_at(0);
  for (const CodeLine& line : text) {
    marked.push_back(line);
    add_faults_at(line.number);
  }
  return marked;
}

CodeText diff(const CodeText& before, const CodeText& after) {
  const auto [old_start, new_start] = std::ranges::mismatch(before, after, same_code);
  auto old_end = before.end();
  auto new_end = after.end();
  while (old_end != old_start && new_end != new_start && same_code(old_end[-1], new_end[-1])) {
    --old_end;
    --new_end;
  }
  CodeText merged(after.begin(), new_start);
  merge_changes({old_start, old_end}, {new_start, new_end}, merged);
  merged.insert(merged.end(), new_end, after.end());
  return fold_unchanged(merged);
}

std::string plain_text(const CodeText& text, bool marked) {
  constexpr std::string_view kSigns = " +-@";  // in the order of Change
  std::string plain;
  for (const CodeLine& line : text) {
    if (line.change == LineChange::Fault) continue;
    if (marked) plain += kSigns[static_cast<std::size_t>(line.change)];
    plain.append(line.text).append("\n");
  }
  return plain;
}

std::optional<int> counterpart(const Program& program, int launch, const Program& other) {
  const std::vector<NodeId>& nodes = program.launches[launch].nodes;
  std::optional<int> best;
  std::pair<bool, double> best_score;
  for (int index = 0; index < std::ssize(other.launches); ++index) {
    const Launch& candidate = other.launches[index];
    const auto shared = static_cast<double>(std::ranges::count_if(
        candidate.nodes, [&](NodeId node) { return std::ranges::binary_search(nodes, node); }));
    if (shared == 0 || candidate.listing.source.empty()) continue;
    const std::pair score{is_second_of_group(other, index) == is_second_of_group(program, launch),
                          shared / (static_cast<double>(nodes.size() + candidate.nodes.size()) - shared)};
    if (score <= best_score) continue;
    best = index;
    best_score = score;
  }
  return best;
}

}  // namespace fusescope::gui
