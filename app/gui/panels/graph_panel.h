#pragma once

#include "app/gui/panels/graph_navigator.h"
#include "app/gui/panels/graph_painter.h"
#include "app/gui/panels/graph_search.h"
#include "app/gui/panels/presenter.h"

namespace fusescope::gui {

enum class GraphLook : std::uint8_t {
  Groups,
  PyTorchTimes,  ///< Where PyTorch's run measured the graph.
  InStep,        ///< The same beside a step's report, where no edge takes a click.
};

/// The graph with its fusion groups: its toolbar, canvas and legend, and what the mouse does there.
class GraphPanel {
 public:
  /// The room that a layout has in a panel of this size, in the layout's units.
  static Point room_in(Rect area);

  void draw(const Frame& frame, Presenter& presenter, Rect area, GraphLook look = GraphLook::Groups);

  /// These take effect in the next frame.
  void start_search() { search_.start(); }
  /// Collapses every group, or expands them all if none is open.
  void toggle_groups() { requests_.groups = true; }
  void toggle_views() { requests_.views = true; }

  /// Rings these nodes, which are sorted, and brings them into view. They stay until another is selected.
  void mark(std::vector<NodeId> nodes);
  const std::vector<NodeId>& marked() const { return marked_; }

  /// Replaces the tags that nodes carry besides those for the user's decisions.
  void set_badges(Badges badges) { badges_ = std::move(badges); }

  /// Shows the whole graph, and keeps doing so until the user moves the camera.
  void fit() { navigator_.fit(); }
  bool is_fitted() const { return navigator_.is_fitted(); }
  const Camera& camera() const { return navigator_.camera(); }

 private:
  struct Requests {
    bool groups = false;
    bool views = false;
    bool reveal = false;  ///< Bring the selection into view, once the picture is ready.
    bool marked = false;  ///< Open the marked nodes' groups first.
  };

  void draw_toolbar(const Frame& frame, Presenter& presenter, Rect area);
  void apply_requests(const Frame& frame, Presenter& presenter);
  void follow_selection(const Frame& frame, Presenter& presenter, bool is_new_picture);
  void select(const Frame& frame, const Focus& focus);
  void reveal(Presenter& presenter, const Focus& focus, bool opening);
  void open_marked(const Graph& graph, Presenter& presenter);
  void reveal_marked(const Graph& graph, const Picture& picture, const Rect& part);
  std::vector<bool> marked_boxes(const Graph& graph, const Scene& scene) const;
  void draw_canvas(const Frame& frame, Presenter& presenter, Rect area);
  void move_camera();
  void preview(const Frame& frame, const Scene& scene, const Hit& hit);
  void click(const Frame& frame, Presenter& presenter, const Hit& hit);
  void click_edge(const Frame& frame, const Scene& scene, const Scene::Edge& edge);
  void toggle_group(Presenter& presenter, int group);

  Navigator navigator_;
  GraphSearch search_;
  Badges badges_;
  std::vector<NodeId> marked_;
  GraphLook look_ = GraphLook::Groups;
  Requests requests_;
  Focus seen_;  ///< The selection that this panel last made or followed.
  std::optional<std::pair<NodeId, NodeId>> previewed_;
  bool is_panning_ = false;  ///< The button went down on the canvas, and is still down.
  bool is_second_click_ = false;
};

}  // namespace fusescope::gui
