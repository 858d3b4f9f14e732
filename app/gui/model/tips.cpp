#include "app/gui/model/tips.h"

#include <algorithm>
#include <optional>
#include <string_view>
#include <utility>

#include "app/gui/model/file_facts.h"
#include "engine/support/error.h"
#include "engine/support/text.h"

namespace fusescope::gui {
namespace {

constexpr std::size_t kCommentBytes = 4096;

bool take_word(std::string_view& text, std::string_view word) {
  if (!text.starts_with(word)) return false;
  text = trim(text.substr(word.size()));
  return true;
}

std::optional<Tip> parse_tip(std::string_view text) {
  Tip tip;
  while (take_word(text, "--set ")) {
    const std::size_t end = std::min(text.find(' '), text.size());
    std::string decision(text.substr(0, end));
    text = trim(text.substr(end));
    std::erase(decision, '\'');
    if (decision.ends_with(',')) decision.pop_back();
    try {
      tip.decisions.push_back(parse_decision(decision));
    } catch (const UserError&) {
      return std::nullopt;
    }
    tip.label += (tip.label.empty() ? "" : " ") + decision;
  }
  tip.effect = text;
  return tip.decisions.empty() ? std::nullopt : std::optional(std::move(tip));
}

}  // namespace

std::vector<Tip> read_tips(const std::string& path) {
  std::vector<Tip> tips;
  for (const std::string& line : split(read_start(path, kCommentBytes), '\n')) {
    std::string_view text = line;
    if (!take_word(text, "#")) break;
    if (!take_word(text, "Try:") && tips.empty()) continue;
    if (std::optional<Tip> tip = parse_tip(text)) tips.push_back(std::move(*tip));
  }
  return tips;
}

}  // namespace fusescope::gui
