#pragma once

#include <functional>
#include <future>
#include <thread>

#include "app/gui/panels/graph_painter.h"

namespace fusescope::gui {

/// Keeps a snapshot and the picture of its program in step. A new program is laid out on another thread,
/// and the old snapshot stays on show until that is done.
class Stage {
 public:
  /// `wake` is called from that thread when a picture is ready.
  explicit Stage(std::function<void()> wake) : wake_(std::move(wake)) {}

  /// Call it once a frame. `room` is what a layout should fill; with `reflow`, a large change in it is reason
  /// enough for a new one.
  void update(const std::shared_ptr<const Snapshot>& latest, Point room, bool reflow);

  const Snapshot& snapshot() const { return *shown_; }
  const Picture& picture() const { return picture_; }
  const Figures& figures() const { return figures_; }
  /// The program that was on show before the last change of schedule, or null.
  const Program* before() const { return before_.get(); }
  bool is_busy() const { return pending_.valid(); }

 private:
  void show(const std::shared_ptr<const Snapshot>& snapshot);
  void start_layout(const std::shared_ptr<const Snapshot>& snapshot);

  std::function<void()> wake_;
  std::shared_ptr<const Snapshot> shown_ = std::make_shared<Snapshot>();
  std::shared_ptr<const Program> before_;
  Picture picture_;
  Figures figures_;
  Point room_;

  std::shared_ptr<const Snapshot> pending_snapshot_;
  std::future<Picture> pending_;
  std::jthread thread_;
};

}  // namespace fusescope::gui
