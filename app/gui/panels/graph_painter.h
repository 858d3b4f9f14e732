#pragma once

#include "app/gui/layout/camera.h"
#include "app/gui/layout/layout.h"
#include "app/gui/model/scene.h"
#include "app/gui/panels/frame.h"

namespace fusescope::gui {

/// A scene with its geometry, index for index.
struct Picture {
  Scene scene;
  Layout layout;
};

/// What is under the mouse. At most one is set.
struct Hit {
  std::optional<int> box;
  std::optional<int> edge;
  std::optional<int> group;
};

/// The sizes that the scene's labels need. It reads the fonts, so call it on the UI thread.
Diagram measure(const Scene& scene, const Program& program);

/// Draws what the camera sees, with less detail from afar.
void paint_graph(const Frame& frame, const Picture& picture, const Camera& camera, const Hit& hovered);

/// Explains the edges and the marks that the scene has, taking what it needs from the left of `area`.
void draw_legend(const Scene& scene, Rect& area);

}  // namespace fusescope::gui
