#pragma once

#include "app/gui/panels/graph_painter.h"

// What the mouse finds in a picture of the graph, and what is said about it.
namespace fusescope::gui {

/// `mouse` is a point of the window.
Hit hit_test(const Picture& picture, const Camera& camera, Point mouse);

/// Why no click could change the edge; empty when one might.
std::string why_fixed(const Graph& graph, const Scene::Edge& edge);

/// Shows the tooltip of what is hovered.
void describe_hovered(const Frame& frame, const Picture& picture, const Overlay& overlay);

/// The selection after a click on the box.
Focus focus_after_click(const Frame& frame, const Scene& scene, const Scene::Box& box);

}  // namespace fusescope::gui
