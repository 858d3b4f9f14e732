#include "app/gui/panels/tab_strip.h"

#include <cctype>
#include <string>
#include <vector>

#include "app/gui/widgets/controls.h"
#include "app/gui/widgets/dropdown.h"

namespace fusescope::gui {
namespace {

constexpr float kRoomForButtons = 350;
constexpr float kLeastTabPadding = 12;
constexpr float kMostTabPadding = 24;

std::string tab_title(Tab tab) {
  std::string title(name_of_tab(tab));
  for (char& c : title) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  return title;
}

/// What the tabs can each add to their titles' widths, and still fit in `room`.
float tab_padding(const std::vector<Tab>& tabs, float room) {
  for (const Tab tab : tabs) room -= width_of(tab_title(tab), font::kHeading);
  return std::min(room / static_cast<float>(tabs.size()), px(kMostTabPadding));
}

}  // namespace

std::optional<Tab> draw_tab_strip(Rect& strip, std::optional<Tab> open) {
  const std::string more = "MORE " + std::string(glyph(Icon::CaretDown));
  std::vector<Tab> shown;
  std::vector<Tab> spare;
  for (std::size_t index = 0; index < kTabNames.size(); ++index) shown.push_back(static_cast<Tab>(index));
  const auto padding = [&] {
    const float menu = spare.empty() ? 0 : width_of(more, font::kHeading) + px(kLeastTabPadding);
    return tab_padding(shown, strip.size().x - px(kRoomForButtons) - menu);
  };
  while (shown.size() > 1 && padding() < px(kLeastTabPadding)) {
    const auto last = shown.end() - (shown.back() == open ? 2 : 1);
    spare.insert(spare.begin(), *last);
    shown.erase(last);
  }

  const float each = std::max(padding(), px(kLeastTabPadding));
  take_left(strip, (px(kMostTabPadding) - each) / 2);
  const auto place_for = [&](std::string_view title) {
    return take_left(strip, width_of(title, font::kHeading) + each);
  };
  std::optional<Tab> clicked;
  for (const Tab choice : shown) {
    const std::string title = tab_title(choice);
    if (tab(place_for(title), title, choice == open)) clicked = choice;
  }
  if (spare.empty()) return clicked;
  const Rect place = place_for(more);
  if (const Dropdown menu{"more tabs", tab(place, more, false), place, 160}) {
    for (const Tab choice : spare)
      if (dropdown_item(tab_title(choice), {}, false)) clicked = choice;
  }
  return clicked;
}

}  // namespace fusescope::gui
