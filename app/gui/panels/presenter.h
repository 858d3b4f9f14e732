#pragma once

#include <functional>
#include <future>
#include <thread>

#include "app/gui/model/figures.h"
#include "app/gui/model/profiles.h"
#include "app/gui/model/tints.h"
#include "app/gui/panels/graph_picture.h"

namespace fusescope::gui {

/// Keeps a snapshot and the picture of its program in step. A picture is made on another thread, and the old
/// snapshot stays on show until that is done.
class Presenter {
 public:
  /// `wake` is called, from any thread, when update() has something to do.
  explicit Presenter(std::function<void()> wake) : wake_(std::move(wake)) {}

  /// Call it once a frame. `room` is what a layout should fill; with `reflow`, a large change in it is reason
  /// enough for a new one.
  void update(const std::shared_ptr<const Snapshot>& latest, Point room, bool reflow);

  /// Asks for a picture with this folding. Unless `afresh`, it is laid out like the one on show.
  void fold(Folding folding, bool afresh);
  /// The last that was asked for, which the picture may not have yet.
  const Folding& folding() const { return folding_; }

  const Snapshot& snapshot() const { return *shown_; }
  const Picture& picture() const { return *picture_; }
  const std::shared_ptr<const Picture>& shared_picture() const { return picture_; }
  const Figures& figures() const { return figures_; }
  const Profiles& profiles() const { return profiles_; }
  const Tints& tints() const { return tints_; }
  bool is_busy() const { return pending_.valid() || wanted_ != Redraw::No; }

 private:
  enum class Redraw : std::uint8_t { No, Alike, Afresh };

  void take_picture();
  void show(const std::shared_ptr<const Snapshot>& snapshot);
  void start_picture(const std::shared_ptr<const Snapshot>& snapshot, Point room, bool is_fitted);

  std::function<void()> wake_;
  std::shared_ptr<const Snapshot> shown_ = std::make_shared<Snapshot>();
  std::shared_ptr<const Picture> picture_ = std::make_shared<Picture>();
  Figures figures_;
  Profiles profiles_;
  Tints tints_;
  Folding folding_;
  Point room_;
  Redraw wanted_ = Redraw::No;

  std::shared_ptr<const Snapshot> pending_snapshot_;
  std::future<Picture> pending_;
  std::jthread thread_;
};

}  // namespace fusescope::gui
