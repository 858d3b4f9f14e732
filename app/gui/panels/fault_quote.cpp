#include "app/gui/panels/fault_quote.h"

#include "app/gui/widgets/controls.h"

namespace fusescope::gui {

void FaultQuote::draw(const Message& message) {
  if (message.kind != Message::Kind::BadInput || message.id < quoted_) return;
  if (message.id > quoted_) lines_ = quote_fault(message.text);
  quoted_ = message.id;

  for (const QuotedLine& quoted : lines_) {
    Rect row = next_line(font::kCode.size);
    const Colour ink = quoted.at_fault ? colour::kBad : colour::kFaint;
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
