#include "app/gui/panels/step_findings.h"

#include <cmath>
#include <utility>

#include "app/gui/model/step_words.h"
#include "app/gui/widgets/controls.h"

namespace fusescope::gui {
namespace {

constexpr Font kRemedyFont{Face::Mono, 15};
constexpr float kCardPadding = 8;
constexpr float kCardGap = 6;
constexpr float kCardNumberWidth = 20;
constexpr float kRemedyPadding = 6;

/// Where the parts of a finding's card go. Those that are folded away, or have no text, have no height.
struct CardLayout {
  Rect card, head, number, title, gain, basis, line, evidence, advice, remedy;
};

std::string_view gain_basis(const step::Finding& finding) {
  if (!finding.gain_us && !finding.gain_bytes) return "gain not known";
  return finding.gain_is_measured ? "measured gain" : "estimated gain";
}

float copy_label_width() { return width_of(with_icon(Icon::Passed, "Copied"), font::kFine) + px(6); }

/// ImGui would also break it inside a string's quotes.
std::string wrapped_remedy(const std::string& remedy, float width) {
  return broken_at_spaces(remedy,
                          static_cast<std::size_t>(std::max(width / width_of("0", kRemedyFont) - 1, 1.0F)));
}

CardLayout lay_out_card(const step::Finding& finding, bool unfolded, Point corner, float width) {
  CardLayout layout;
  Rect rest = Rect{corner, {corner.x + width, HUGE_VALF}}.grown(-px(kCardPadding));
  layout.number = take_left(rest, px(kCardNumberWidth));
  layout.number.max.y = layout.number.min.y + px(font::kLabel.size);
  const auto block = [](Rect& from, std::string_view text, Font font, float gap) {
    if (text.empty()) return take_top(from, 0);
    take_top(from, px(gap));
    return take_top(from, std::ceil(height_of(text, font, from.size().x)));
  };
  Rect left = rest;
  Rect right = take_right(left, std::max(width_of(format_gain(finding), font::kLabel),
                                         width_of(gain_basis(finding), font::kFine)) +
                                    px(10));
  layout.gain = take_top(right, format_gain(finding).empty() ? 0 : px(font::kLabel.size));
  layout.basis = take_top(right, px(font::kFine.size + 3));
  layout.title = block(left, finding.title, font::kLabel, 0);
  if (left.min.y >= right.min.y - px(3)) left.max.x = rest.max.x;  // it clears the gain
  layout.line = take_top(left, module_and_line(finding.origin).empty() ? 0 : px(font::kFine.size + 3));
  rest.min.y = std::max(left.min.y, right.min.y);
  if (unfolded) {
    layout.evidence = block(rest, finding.evidence, font::kSmall, 5);
    layout.advice = block(rest, finding.advice, font::kSmall, 5);
  }
  layout.head = {corner, {corner.x + width, rest.min.y + px(kRemedyPadding)}};
  if (unfolded && !finding.remedy.empty()) {
    take_top(rest, px(kRemedyPadding));
    const float room = rest.size().x - 2 * px(kRemedyPadding) - copy_label_width();
    layout.remedy = take_top(
        rest, height_of(wrapped_remedy(finding.remedy, room), kRemedyFont, room) + 2 * px(kRemedyPadding));
  }
  layout.card = {corner, {corner.x + width, rest.min.y + px(kCardPadding)}};
  return layout;
}

/// How many of the first findings can be unfolded with all of them still in view.
int count_unfoldable(const std::vector<step::Finding>& findings, Point room) {
  const auto height = [&](const step::Finding& finding, bool unfolded) {
    return lay_out_card(finding, unfolded, {}, room.x).card.size().y + px(kCardGap);
  };
  for (const step::Finding& finding : findings) room.y -= height(finding, false);
  int count = 0;
  for (const step::Finding& finding : findings) {
    room.y -= height(finding, true) - height(finding, false);
    if (room.y < 0) break;
    ++count;
  }
  return count;
}

void paint_card_text(const step::Finding& finding, int index, const CardLayout& layout) {
  const bool has_gain = finding.gain_us || finding.gain_bytes;
  const Colour gain = !has_gain ? palette.faint : finding.gain_is_measured ? palette.good : palette.estimate;
  paint_text(layout.number, std::to_string(index + 1), font::kLabel, palette.faint);
  paint_wrapped(layout.title, finding.title, font::kLabel, palette.text);
  paint_text(layout.gain, format_gain(finding), font::kLabel, gain, Align::Right);
  paint_text(layout.basis, gain_basis(finding), font::kFine, gain, Align::Right);
  Rect line = layout.line;
  const std::string place = step::place_of(finding.origin.source);
  if (!place.empty()) take_left(line, paint_text(line, place, font::kFine, palette.accent) + px(8));
  paint_text(line, place.empty() ? finding.origin.module : finding.origin.source.code, font::kFine,
             palette.dim);
  if (layout.evidence.size().y > 0)
    paint_wrapped(layout.evidence, finding.evidence, font::kSmall, palette.dim);
  if (layout.advice.size().y > 0) paint_wrapped(layout.advice, finding.advice, font::kSmall, palette.text);
}

/// Returns whether it was clicked.
bool draw_remedy(const std::string& remedy, Rect area, bool copied) {
  const bool clicked = hotspot("remedy", area);
  const bool hovered = ImGui::IsItemHovered();
  if (hovered) ImGui::SetMouseCursor(ImGuiMouseCursor_Hand);
  fill(area, palette.canvas, px(4));
  outline(area, hovered ? palette.accent : palette.line, px(4), 1);
  Rect inside = area.grown(-px(kRemedyPadding));
  Rect label = take_right(inside, copy_label_width());
  paint_text(take_top(label, px(kRemedyFont.size)),
             copied ? with_icon(Icon::Passed, "Copied") : with_icon(Icon::Copy, "Copy"), font::kFine,
             copied ? palette.good : palette.dim, Align::Right);
  paint_wrapped(inside, wrapped_remedy(remedy, inside.size().x), kRemedyFont, palette.accent);
  return clicked;
}

}  // namespace

void StepFindings::draw_card(const Frame& frame, const step::Report& report, int index, bool unfolded,
                             bool chosen) {
  const step::Finding& finding = report.findings[index];
  const Rect line = next_line(0);
  const CardLayout layout = lay_out_card(finding, unfolded, line.min, line.size().x);
  const ScopedId id(index);
  if (index == unfolded_ && std::exchange(reveal_, false)) {
    const float top = layout.card.min.y - ImGui::GetWindowPos().y;
    const float below = top + layout.card.size().y + px(kCardGap) - ImGui::GetWindowHeight();
    ImGui::SetScrollY(ImGui::GetScrollY() + std::min(std::max(below, 0.0F), top));
  }
  if (hotspot("finding", layout.head)) {
    frame.requests.pick = pick_of_finding(report, index);
    unfolded_ = index;
    reveal_ = true;
  }
  fill(layout.card, ImGui::IsItemHovered() ? palette.control : palette.bar, px(6));
  if (chosen) outline(layout.card, palette.accent, px(6), 1);
  paint_card_text(finding, index, layout);
  if (layout.remedy.size().y > 0) {
    if (draw_remedy(finding.remedy, layout.remedy, copied_ == index)) {
      ImGui::SetClipboardText(finding.remedy.c_str());
      copied_ = index;
    }
    if (copied_ == index && !ImGui::IsItemHovered()) copied_.reset();
  }
  move_cursor(layout.card.min);
  ImGui::Dummy(to_imgui(layout.card.size() + Point{0, px(kCardGap) - ImGui::GetStyle().ItemSpacing.y}));
}

void StepFindings::draw(const Frame& frame, const step::Report& report, const StepPick* pick, Rect area) {
  const Pane pane("findings", area, kNoColour, {px(12), 0});
  if (report.findings.empty())
    return paragraph("None of the faults that Fusescope looks for is in this step.", font::kSmall,
                     palette.dim);
  const int unfoldable = count_unfoldable(report.findings, area.size() - Point{px(24), 0});
  const int unfolded = unfolded_;
  for (int index = 0; index < std::ssize(report.findings); ++index)
    draw_card(frame, report, index, index < unfoldable || index == unfolded,
              pick != nullptr && pick->finding == index);
}

}  // namespace fusescope::gui
