#pragma once

#include <functional>

#include "app/gui/widgets/context.h"
#include "app/gui/workbench.h"

namespace fusescope::gui {

/// Polls for up to three minutes, which is for a slow and busy machine. Returns whether it came true.
bool eventually(const std::function<bool()>& condition);

/// A workbench with no window, worked by a simulated mouse. It starts no runs.
class Driver {
 public:
  static constexpr Point kSize{1280, 800};

  explicit Driver(const GuiOptions& options);

  /// Draws frames until all that was asked for is on show.
  void settle();
  void click(Point at);
  void drag(Point from, Point to);
  void scroll(Point at, float notches);

  Point node_position(std::string_view name) const;
  /// A point of the edge that is as far from the other edges as can be.
  Point edge_position(std::string_view producer, std::string_view consumer) const;

  Workbench& workbench() { return workbench_; }
  const Snapshot& snapshot() const { return workbench_.stage().snapshot(); }
  NodeId node(std::string_view name) const { return nodes_named(*snapshot().graph, name).at(0); }

 private:
  void frame();
  void set_mouse(Point at, bool down);

  Context context_;
  Workbench workbench_;
};

}  // namespace fusescope::gui
