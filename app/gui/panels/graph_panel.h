#pragma once

#include "app/gui/stage.h"

namespace fusescope::gui {

/// The graph with its fusion groups: the camera, and what the mouse does there.
class GraphPanel {
 public:
  /// The room that a layout has in a panel of this size, in the layout's units.
  static Point room_in(Rect area);

  void draw(const Frame& frame, const Picture& picture, Rect area);
  void draw(const Frame& frame, Stage& stage, Rect area) { draw(frame, stage.picture(), area); }

  /// These take effect in the next frame.
  void start_search() { wishes_.search = true; }
  /// Collapses every group, or expands them all if none is open.
  void toggle_groups() { wishes_.groups = true; }
  void toggle_views() { wishes_.views = true; }

  /// Shows the whole graph, and keeps doing so until the user moves the camera.
  void fit() { fitted_ = true; }
  bool is_fitted() const { return fitted_; }
  const Camera& camera() const { return camera_; }

 private:
  struct Wishes {
    bool search = false;
    bool groups = false;
    bool views = false;
  };

  void move_camera(const Layout& layout);
  void reveal(const Picture& picture, NodeId node);

  Wishes wishes_;
  Camera camera_;
  bool fitted_ = true;
  std::optional<NodeId> revealed_;
};

}  // namespace fusescope::gui
