#pragma once

#include "app/gui/panels/graph_navigator.h"
#include "app/gui/panels/graph_painter.h"

namespace fusescope::gui {

/// A camera that shows the whole layout in a corner of `main`'s viewport. Empty while `main` shows it all.
std::optional<Camera> minimap_camera(const Layout& layout, const Camera& main);

/// The whole graph in small, with the view's frame and a dot for each box that a search found. A click or a
/// drag there moves the view.
void draw_minimap(const Frame& frame, const Picture& picture, const Camera& minimap, const Overlay& overlay,
                  Navigator& navigator);

}  // namespace fusescope::gui
