#pragma once

#include "app/layout/geometry.h"

namespace fusescope::gui {

/// Maps a layout onto a part of the window.
struct Camera {
  Rect viewport;
  Point centre;    ///< The point of the layout that is in the middle of the viewport.
  float zoom = 1;  ///< Window units to a unit of the layout.

  Point to_window(Point p) const { return viewport.centre() + (p - centre) * zoom; }
  Rect to_window(const Rect& r) const { return {to_window(r.min), to_window(r.max)}; }
  Point to_layout(Point p) const { return centre + (p - viewport.centre()) * (1 / zoom); }
  Rect visible() const { return {to_layout(viewport.min), to_layout(viewport.max)}; }

  /// Pans as little as it can to show `area`, or its top left if it is too large.
  void show(const Rect& area) {
    const Point half = visible().size() * 0.5F;
    centre = {std::min(std::max(centre.x, area.max.x - half.x), area.min.x + half.x),
              std::min(std::max(centre.y, area.max.y - half.y), area.min.y + half.y)};
  }

  /// Changes the zoom and keeps what is at `anchor`, a point of the window, where it is.
  void zoom_about(Point anchor, float new_zoom) {
    const Point fixed = to_layout(anchor);
    zoom = new_zoom;
    centre = centre + fixed - to_layout(anchor);
  }
};

}  // namespace fusescope::gui
