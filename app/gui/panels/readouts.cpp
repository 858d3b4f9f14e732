#include "app/gui/panels/readouts.h"

#include "app/gui/widgets/controls.h"
#include "engine/support/text.h"

namespace fusescope::gui {
namespace {

constexpr Font kValueFont{Face::Bold, 20};

float needed_width(const Readout& readout, Font value_font) {
  const float change = readout.change.text.empty() ? 0 : px(6) + width_of(readout.change.text, font::kSmall);
  const float caret = readout.menu != nullptr ? px(14) : 0;
  return std::max(width_of(readout.caption, font::kFine) + caret,
                  width_of(readout.value, value_font) + change) +
         px(26);
}

void draw_readout(const Frame& frame, const Readout& readout, Rect area, Font value_font) {
  const Rect whole = area;
  const bool clicked = hotspot("readout", area);
  if (readout.menu != nullptr && ImGui::IsItemHovered()) fill(area, palette.control);
  if (!readout.details.empty()) explain_on_hover(readout.caption, trim(readout.details));
  take_top(area, px(8));
  take_bottom(area, px(7));
  fill(take_right(area, 1), palette.line);
  take_left(area, px(12));
  take_right(area, px(8));
  Rect caption = take_top(area, px(14));
  take_left(caption, paint_text(caption, readout.caption, font::kFine, palette.dim) + px(6));
  take_left(area, paint_text(area, readout.value, value_font, readout.colour) + px(6));
  paint_text(area, readout.change.text, font::kSmall, readout.change.colour);
  if (readout.menu == nullptr) return;
  paint_text(caption, glyph(Icon::CaretDown), font::kFine, palette.dim);
  readout.menu(frame, clicked || readout.opens_menu, whole);
}

}  // namespace

void draw_readouts(const Frame& frame, std::vector<Readout> readouts, Rect area) {
  const Font font = area.size().x >= px(1000) ? kValueFont : font::kStrong;
  const auto width_for = [&](const Readout& readout) {
    const float usual = px(readout.usual_width) * (0.3F + 0.7F * font.size / kValueFont.size);
    return std::max(needed_width(readout, font), usual);
  };
  const auto least_for = [&](const Readout& readout) {
    return readout.usual_width == 0 ? std::min(px(110), width_for(readout)) : needed_width(readout, font);
  };
  float lack = -area.size().x;
  for (const Readout& readout : readouts) lack += least_for(readout);
  for (auto i = std::ssize(readouts) - 1; i >= 0 && lack > 0; --i) {
    if (!readouts[i].optional) continue;
    lack -= least_for(readouts[i]);
    readouts.erase(readouts.begin() + i);
  }
  // The names give way first, and then the room that the figures have to spare.
  float excess = -area.size().x;
  for (const Readout& readout : readouts) excess += width_for(readout);
  for (int i = 0; i < std::ssize(readouts); ++i) {
    const float width = width_for(readouts[i]);
    const float cut = std::max(std::min(width - least_for(readouts[i]), excess), 0.0F);
    excess -= cut;
    const ScopedId id(i);
    draw_readout(frame, readouts[i], take_left(area, width - cut), font);
  }
}

}  // namespace fusescope::gui
