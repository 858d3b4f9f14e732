#pragma once

#include "app/gui/panels/frame.h"
#include "app/gui/panels/graph_picture.h"
#include "app/layout/camera.h"

namespace fusescope::gui {

/// What is under the mouse. At most one is set.
struct Hit {
  std::optional<int> box;
  std::optional<int> edge;
  std::optional<int> group;   ///< Its region, or its box if it is collapsed.
  std::optional<int> handle;  ///< The arrow that opens or collapses this group.
};

/// What is drawn over a picture.
struct Overlay {
  Hit hovered;
  const std::vector<bool>& found;   ///< For each box, whether a search found it. It may be empty.
  const Badges& badges;             ///< Besides the picture's own.
  const std::vector<bool>& marked;  ///< For each box, whether the step's selection has it. It may be empty.
  /// When set, boxes have PyTorch's time and its colour, and no time of ours is drawn.
  const PyTorchTimes* times = nullptr;
};

/// Draws what the camera sees, with less detail from afar.
void paint_graph(const Frame& frame, const Picture& picture, const Camera& camera, const Overlay& overlay);

Colour tint_of_group(const Frame& frame, const Scene& scene, int group);

/// The badges of the box's nodes.
std::vector<const Badge*> badges_on(const Scene::Box& box, const Badges& badges);

}  // namespace fusescope::gui
