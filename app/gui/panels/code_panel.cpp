#include "app/gui/panels/code_panel.h"

#include <fmt/core.h>

#include <cmath>

#include "app/gui/model/syntax.h"
#include "app/gui/widgets/controls.h"

namespace fusescope::gui {
namespace {

constexpr float kLineHeight = 18;
constexpr float kNumberWidth = 44;

Colour colour_of(TokenKind kind) {
  switch (kind) {
    case TokenKind::Keyword: return colour::kKeyword;
    case TokenKind::Type: return colour::kGood;
    case TokenKind::Call: return colour::kAccent;
    case TokenKind::Number: return colour::kWarning;
    case TokenKind::Comment: return colour::kFaint;
    case TokenKind::Plain: break;
  }
  return colour::kText;
}

/// The selected launch, or else the first that has code.
int launch_to_show(const Frame& frame) {
  const std::vector<Launch>& launches = frame.program.launches;
  const auto first =
      std::ranges::find_if(launches, [](const Launch& launch) { return !launch.listing.source.empty(); });
  return frame.focus.launch.value_or(first == launches.end() ? 0
                                                             : static_cast<int>(first - launches.begin()));
}

std::string_view why_no_code(LaunchKind kind) {
  if (kind == LaunchKind::Library) return "This launch is a call to cuBLASLt, so it has no generated code.";
  if (kind == LaunchKind::Collective) return "This launch is a call to NCCL, so it has no generated code.";
  return kind == LaunchKind::Opaque ? "This op is opaque, so it has no generated code."
                                    : "This launch has no code.";
}

void draw_strip(const Launch& launch, int index, Rect strip) {
  const std::string label = with_icon(Icon::Copy, "Copy");
  if (button(take_right(strip, button_width(label) + px(8)).grown(-px(4)), label,
             launch.listing.source.empty() ? Look::Disabled : Look::Plain))
    ImGui::SetClipboardText(launch.listing.source.c_str());
  take_left(strip, px(16));
  take_left(strip,
            paint_text(strip, fmt::format("{}  {}", index, launch.name), font::kHeading, tint(launch.group)) +
                px(10));
  paint_text(strip, launch.summary, {Face::Regular, 13}, colour::kDim);
}

}  // namespace

void CodePanel::load(const Frame& frame, int launch) {
  program_ = frame.snapshot.program;
  launch_ = launch;
  lines_.clear();
  longest_line_ = 0;
  revealed_.reset();
  for (std::string_view rest = program_->launches[launch].listing.source; !rest.empty();) {
    lines_.push_back(rest.substr(0, rest.find('\n')));
    longest_line_ = std::max(longest_line_, lines_.back().size());
    rest.remove_prefix(std::min(lines_.back().size() + 1, rest.size()));
  }
}

void CodePanel::draw_line(const Frame& frame, int index, Rect row) {
  const auto& line_nodes = program_->launches[launch_].listing.line_nodes;
  const std::optional<NodeId> node = index < std::ssize(line_nodes) ? line_nodes[index] : std::nullopt;
  const ScopedId id(index);
  if (hotspot("line", row) && node) {
    frame.next_focus = focus_on_node(frame.program, *node);
    frame.next_focus.launch = launch_;
    revealed_ = node;
  }
  if (node && node == frame.focus.node) {
    fill(row, mix(colour::kCanvas, colour::kChosen, 0.7F));
  } else if (node && ImGui::IsItemHovered()) {
    fill(row, colour::kBar);
  }
  paint_text(take_left(row, px(kNumberWidth - 8)), std::to_string(index + 1), font::kCode, colour::kFaint,
             Align::Right);
  take_left(row, px(6));
  fill(take_left(row, px(2)), node ? tint(program_->launches[launch_].group) : colour::kNone);
  take_left(row, px(8));
  for (const Token& token : highlight(lines_[index]))
    row.min.x += paint_text(row, token.text, font::kCode, colour_of(token.kind));
}

void CodePanel::draw(const Frame& frame, Rect strip, Rect area) {
  if (frame.program.launches.empty()) return hint(area, "This graph needs no kernel.");
  const int index = launch_to_show(frame);
  const Launch& launch = frame.program.launches[index];
  if (program_ != frame.snapshot.program || launch_ != index) load(frame, index);
  draw_strip(launch, index, strip);

  const ScopedId id(index);  // each launch keeps its own scroll position
  ImGui::PushStyleVar(ImGuiStyleVar_WindowPadding, {0, px(4)});
  const Pane pane("code", area, colour::kCanvas, ImGuiWindowFlags_HorizontalScrollbar);
  ImGui::PopStyleVar();
  if (lines_.empty()) return hint(area, why_no_code(launch.kind));

  const float text_width = width_of("0", font::kCode) * static_cast<float>(longest_line_ + 2);
  const Point size{std::max(px(kNumberWidth + 8) + text_width, ImGui::GetContentRegionAvail().x),
                   std::round(px(kLineHeight))};
  // A window cannot scroll until it has been measured, in its first frame.
  if (frame.focus.node != revealed_ && !ImGui::IsWindowAppearing()) {
    revealed_ = frame.focus.node;
    const auto& nodes = launch.listing.line_nodes;
    if (const auto first = std::ranges::find(nodes, revealed_); revealed_ && first != nodes.end())
      ImGui::SetScrollY(
          size.y *
          std::max(static_cast<float>(first - nodes.begin()) - std::floor(area.size().y / size.y / 2), 0.0F));
  }
  ImGui::PushStyleVar(ImGuiStyleVar_ItemSpacing, {0, 0});
  ImGuiListClipper clipper;
  clipper.Begin(static_cast<int>(lines_.size()), size.y);
  while (clipper.Step()) {
    for (int line = clipper.DisplayStart; line < clipper.DisplayEnd; ++line) {
      const Point corner = from_imgui(ImGui::GetCursorScreenPos());
      draw_line(frame, line, {corner, corner + size});
    }
  }
  ImGui::PopStyleVar();
}

}  // namespace fusescope::gui
