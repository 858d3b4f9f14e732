#include "app/gui/panels/messages.h"

#include <fmt/core.h>

#include <cfloat>
#include <ranges>
#include <span>

#include "app/gui/widgets/controls.h"

namespace fusescope::gui {
namespace {

constexpr float kBelowToolbar = 40;
/// A compiler's log can be pages long; the Copy button has all of it.
constexpr std::size_t kLongestText = 600;

std::pair<std::string, Colour> heading_of(Message::Kind kind) {
  switch (kind) {
    case Message::Kind::Info: return {with_icon(Icon::Info, "Done"), palette.accent};
    case Message::Kind::Offer: return {with_icon(Icon::Info, "The best known schedule"), palette.accent};
    case Message::Kind::Warning: return {with_icon(Icon::Warning, "Warning"), palette.warning};
    case Message::Kind::Refusal: return {with_icon(Icon::Refused, "Refused"), palette.warning};
    case Message::Kind::BadInput: return {with_icon(Icon::Warning, "Bad input"), palette.bad};
    case Message::Kind::DeviceError: return {with_icon(Icon::Warning, "The device failed"), palette.bad};
    case Message::Kind::Bug: break;
  }
  return {with_icon(Icon::Warning, "A bug in Fusescope"), palette.bad};
}

/// The others float over the graph.
bool has_own_panel(const Message& message) {
  return message.topic == Message::Topic::Sweep || message.topic == Message::Topic::Suggestions;
}

void draw_message(const Message& message, std::vector<Command>& commands) {
  const ScopedId id(static_cast<int>(message.id));
  Rect top = next_line(20);
  if (button(take_right(top, px(24)), glyph(Icon::Close), Look::Flat))
    commands.emplace_back(command::DismissMessage{message.id});
  if (button(take_right(top, button_width("Copy")), "Copy", Look::Flat))
    ImGui::SetClipboardText(message.text.c_str());
  if (message.kind == Message::Kind::Offer &&
      button(take_right(top, button_width("Apply")), "Apply", Look::Chosen))
    commands.emplace_back(command::SetSchedule{message.offered, "The best known schedule"});
  auto [heading, colour] = heading_of(message.kind);
  if (message.topic == Message::Topic::File && message.kind == Message::Kind::BadInput)
    heading = with_icon(Icon::Warning, "Not reloaded: this is still the earlier graph");
  if (!message.remedy.empty()) heading = with_icon(Icon::Warning, "Not a graph");
  paint_text(top, heading, font::kStrong, colour);
  paragraph(message.text.size() > kLongestText ? message.text.substr(0, kLongestText) + "..." : message.text,
            font::kSmall);
}

void draw_waiting_messages(std::span<const Message* const> floating, std::vector<Command>& commands) {
  constexpr std::string_view kCloseAll = "Close all";
  ImGui::Separator();
  Rect row = next_line(20);
  if (button(take_right(row, button_width(kCloseAll)), kCloseAll, Look::Flat)) {
    for (const Message* message : floating) commands.emplace_back(command::DismissMessage{message->id});
  }
  paint_text(row, fmt::format("{} more behind this one", floating.size() - 1), font::kSmall, palette.dim);
}

}  // namespace

void draw_shell_remedy(const Message& message) {
  if (message.remedy.empty()) return;
  paragraph(message.remedy, font::kCode, palette.accent);
  if (chip("Copy the command", Look::Plain, true)) ImGui::SetClipboardText(message.remedy.c_str());
}

void draw_messages(const Snapshot& snapshot, Rect area, FaultQuote& quote, std::vector<Command>& commands) {
  std::vector<const Message*> floating;
  for (const Message& message : snapshot.messages) {
    if (!has_own_panel(message)) floating.push_back(&message);
  }
  if (floating.empty()) return;
  const float width = std::max(std::min(px(560), area.size().x - px(24)), px(200));
  ImGui::SetNextWindowPos({area.centre().x - width / 2, area.min.y + px(kBelowToolbar)});
  ImGui::SetNextWindowSizeConstraints({width, 0}, {width, FLT_MAX});
  ImGui::PushStyleColor(ImGuiCol_WindowBg, palette.bar);
  ImGui::PushStyleColor(ImGuiCol_Border, heading_of(floating.back()->kind).second);
  ImGui::PushStyleVar(ImGuiStyleVar_WindowRounding, px(6));
  ImGui::PushStyleVar(ImGuiStyleVar_WindowBorderSize, 1);
  ImGui::Begin("messages", nullptr,
               ImGuiWindowFlags_NoDecoration | ImGuiWindowFlags_NoMove | ImGuiWindowFlags_AlwaysAutoResize |
                   ImGuiWindowFlags_NoFocusOnAppearing);
  ImGui::PopStyleVar(2);
  ImGui::PopStyleColor(2);
  draw_message(*floating.back(), commands);
  draw_shell_remedy(*floating.back());
  quote.draw(*floating.back());
  if (floating.size() > 1) draw_waiting_messages(floating, commands);
  ImGui::End();
}

void draw_message_about(const Frame& frame, Message::Topic topic, Rect& area) {
  const auto newest_first = std::views::reverse(frame.snapshot.messages);
  const auto message = std::ranges::find(newest_first, topic, &Message::topic);
  if (message == newest_first.end()) return;
  const auto [heading, colour] = heading_of(message->kind);
  Rect row = take_bottom(area, px(24));
  fill(row, mix(palette.panel, colour, 0.12F));
  if (button(take_right(row, px(28)), glyph(Icon::Close), Look::Flat))
    frame.commands.emplace_back(command::DismissMessage{message->id});
  hotspot("message", row);
  explain_on_hover(heading, message->text.substr(0, kLongestText));
  take_left(row, px(10));
  take_left(row, paint_text(row, heading, font::kSmall, colour) + px(10));
  paint_text(row, message->text.substr(0, message->text.find('\n')), font::kSmall, palette.text);
}

void FaultQuote::draw(const Message& message) {
  if (message.kind != Message::Kind::BadInput) return;
  if (message.id != quoted_) lines_ = quote_fault(message.text);
  quoted_ = message.id;

  for (const QuotedLine& quoted : lines_) {
    Rect row = next_line(font::kCode.size);
    const Colour ink = quoted.at_fault ? palette.bad : palette.faint;
    paint_text(take_left(row, px(14)), quoted.at_fault ? ">" : "", font::kCode, ink);
    const float digits = width_of(std::to_string(lines_.back().number), font::kCode);
    paint_text(take_left(row, digits + 1), std::to_string(quoted.number), font::kCode, ink, Align::Right);
    take_left(row, px(10));
    if (quoted.at_fault) {
      move_cursor(row.min);
      paragraph(quoted.text, font::kCode);
    } else {
      paint_text(row, quoted.text, font::kCode, ink);
      ImGui::Dummy({0, row.size().y});
    }
  }
}

}  // namespace fusescope::gui
