#pragma once

#include <cstdint>
#include <optional>

#include "app/layout/geometry.h"

// Sugiyama's method, flowing from left to right, with layers that wrap into rows like the words of a text.
namespace fusescope::gui {

/// An item with a side is a port, which lies on the drawing's border.
enum class Side : std::uint8_t { None, Entry, Exit };

/// Where an item was in an earlier drawing.
struct Place {
  int row = 0;
  float y = 0;
};

struct Item {
  Point size;
  Side side = Side::None;
  std::optional<Place> was;  ///< Items that have one keep their rows and their order, where they can.
};

/// From the right side of one item to the left side of another.
struct Link {
  int from = 0;
  int to = 0;
  float from_y = 0;  ///< Down from the item's top.
  float to_y = 0;
  int bundle = 0;  ///< Links that leave one point in the same bundle share a line until they part.
};

struct Spacing {
  float layer_gap = 0;
  float lead = 0;  ///< A straight stretch after each layer, on top of the gap, with room for labels.
  float item_gap = 0;
  float row_width = 0;    ///< Layers that would pass it start a new row.
  bool balanced = false;  ///< Whether to even the rows out, which suits layers of like widths.
};

struct Drawing {
  Point size;
  std::vector<Rect> items;
  std::vector<int> rows;    ///< Each item's.
  std::vector<Path> links;  ///< Waypoints, which pass through no item.
  int wrapped_lines = 0;    ///< How many lines run from the end of one row to the start of the next.
};

/// Deterministic. A link that closes a cycle is drawn straight.
Drawing draw_layered(const std::vector<Item>& items, const std::vector<Link>& links, const Spacing& spacing);

}  // namespace fusescope::gui
