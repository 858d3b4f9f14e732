#pragma once

#include "app/gui/panels/graph_painter.h"

namespace fusescope::gui {

/// The graph with its fusion groups: the camera, and what the mouse does there.
class GraphPanel {
 public:
  /// The room that a layout has in a panel of this size, in the layout's units.
  static Point room_in(Rect area);

  void draw(const Frame& frame, const Picture& picture, Rect area);

  /// Shows the whole graph, and keeps doing so until the user moves the camera.
  void fit() { fitted_ = true; }
  bool is_fitted() const { return fitted_; }
  const Camera& camera() const { return camera_; }

 private:
  void move_camera(const Layout& layout);
  void reveal(const Picture& picture, NodeId node);

  Camera camera_;
  bool fitted_ = true;
  std::optional<NodeId> revealed_;
};

}  // namespace fusescope::gui
