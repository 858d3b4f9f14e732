#include "app/gui/workbench/arrangement.h"

#include "app/gui/widgets/controls.h"

namespace fusescope::gui {
namespace {

constexpr float kTopBarHeight = 52;
constexpr float kMenuWidth = 44;
constexpr float kSplitterWidth = 5;
constexpr float kLargestSide = 0.4F;
constexpr float kLargestBottom = 0.75F;

bool was_double_clicked() {
  return ImGui::IsItemHovered() && ImGui::IsMouseDoubleClicked(ImGuiMouseButton_Left);
}

/// Takes the top bar from `window`.
Arrangement start_arrangement(Rect& window) {
  Arrangement areas{.window = window};
  areas.top = take_top(window, px(kTopBarHeight));
  areas.menu = take_left(areas.top, px(kMenuWidth));
  take_top(window, 1);
  return areas;
}

}  // namespace

Arrangement arrange(Rect window, const Shares& shares) {
  const Point size = window.size();
  const auto side = [&](float share, float least) {
    return std::min(std::max(share * size.x, px(least)), kLargestSide * size.x);
  };
  const float bottom = shares.bottom_hidden ? 0 : std::min(shares.bottom, kLargestBottom) * size.y;
  Arrangement areas = start_arrangement(window);
  areas.right = take_right(window, side(shares.right, 280));
  areas.right_gap = take_right(window, px(kSplitterWidth));
  areas.bottom = take_bottom(window, std::max(bottom, px(kStripHeight)));
  areas.bottom_gap = take_bottom(window, px(kSplitterWidth));
  areas.left = take_left(window, side(shares.left, 230));
  areas.left_gap = take_left(window, px(kSplitterWidth));
  areas.centre = window;
  return areas;
}

Arrangement arrange_step(Rect window, const StepShares& shares) {
  const Point size = window.size();
  Arrangement areas = start_arrangement(window);
  areas.left = take_left(window, shares.summary * size.x);
  areas.left_gap = take_left(window, px(kSplitterWidth));
  areas.right = take_top(window, shares.lists * (size.y - px(kTopBarHeight)));
  areas.bottom_gap = take_top(window, px(kSplitterWidth));
  areas.bottom = take_top(window, px(kStripHeight - 3));
  areas.centre = window;
  return areas;
}

void drag_step_splitters(const Arrangement& areas, StepShares& shares) {
  const Point size = areas.window.size();
  if (const float by = splitter("summary", areas.left_gap); by != 0)
    shares.summary = std::clamp((areas.left.size().x + by) / size.x, 0.2F, 0.6F);
  if (was_double_clicked()) shares.summary = StepShares().summary;

  if (const float by = splitter("lists", areas.bottom_gap); by != 0)
    shares.lists = std::clamp((areas.right.size().y + by) / (size.y - px(kTopBarHeight)), 0.15F, 0.8F);
  if (was_double_clicked()) shares.lists = StepShares().lists;
}

void drag_splitters(const Arrangement& areas, Shares& shares) {
  const Point size = areas.window.size();
  if (const float by = splitter("left", areas.left_gap); by != 0)
    shares.left = std::clamp((areas.left.size().x + by) / size.x, 0.0F, kLargestSide);
  if (was_double_clicked()) shares.left = Shares().left;

  if (const float by = splitter("right", areas.right_gap); by != 0)
    shares.right = std::clamp((areas.right.size().x - by) / size.x, 0.0F, kLargestSide);
  if (was_double_clicked()) shares.right = Shares().right;

  if (const float by = splitter("bottom", areas.bottom_gap); by != 0) {
    const float height = areas.bottom.size().y - by;
    shares.bottom_hidden = height < 3 * px(kStripHeight);
    shares.bottom = shares.bottom_hidden ? Shares().bottom : std::min(height / size.y, kLargestBottom);
  }
  if (was_double_clicked()) {
    shares.bottom = Shares().bottom;
    shares.bottom_hidden = false;
  }
}

}  // namespace fusescope::gui
