#include "app/gui/panels/graph_legend.h"

#include "app/gui/panels/styles.h"
#include "app/gui/widgets/controls.h"

namespace fusescope::gui {
namespace {

constexpr float kSampleWidth = 16;
constexpr float kSampleGap = 5;

/// Takes an entry from the left of `area`, leaving room for `later` samples. Returns where its sample goes.
Rect take_legend_entry(Rect& area, std::string_view name, std::string_view meaning, std::size_t later) {
  const float bare = px(kSampleWidth + kSampleGap);
  const float named = bare + width_of(name, font::kFine) + px(12);
  const bool has_room = named + static_cast<float>(later) * bare <= area.size().x;
  Rect entry = take_left(area, has_room ? named : bare);
  hotspot(std::string(name).c_str(), entry);
  explain_on_hover(name, meaning);
  const Rect sample = take_left(entry, px(kSampleWidth));
  take_left(entry, px(kSampleGap));
  if (has_room) paint_text(entry, name, font::kFine, colour::kDim);
  return sample;
}

void paint_edge_sample(Rect sample, Colour colour, float width) {
  line({sample.min.x, sample.centre().y}, {sample.max.x, sample.centre().y}, colour, px(width));
}

}  // namespace

void draw_graph_legend(const Marks& marks, Rect area) {
  std::size_t later = marks.count();
  const Rect fused = take_legend_entry(
      area, "fused", "The value stays on chip, inside one kernel. Click such an edge to cut it.", later + 1);
  paint_edge_sample(fused, tint(0), 1.3F);
  const Rect stored = take_legend_entry(
      area, "global memory", "Thicker for more bytes. Click such an edge to fuse its ends.", later);
  paint_edge_sample(stored, colour::kMemory, 3.5F);
  for (std::size_t mark = 0; mark < kMarkCount; ++mark) {
    if (!marks[mark]) continue;
    const MarkStyle& style = style_of(static_cast<Mark>(mark));
    badge(take_legend_entry(area, style.name, style.meaning, --later).centre(), px(7), style.icon,
          style.colour);
  }
}

}  // namespace fusescope::gui
