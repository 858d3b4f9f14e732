#include "app/gui/panels/presenter.h"

#include <cmath>
#include <utility>

namespace fusescope::gui {
namespace {

bool differs_much(Point a, Point b) {
  return std::abs(a.x / b.x - 1) > 0.12F || std::abs(a.y / b.y - 1) > 0.12F;
}

}  // namespace

void Presenter::update(const std::shared_ptr<const Snapshot>& latest, Point room, bool reflow) {
  if (pending_.valid() && pending_.wait_for(std::chrono::seconds(0)) == std::future_status::ready)
    take_picture();
  if (latest->program == shown_->program) show(latest);
  if (!latest->program || pending_.valid()) return;

  if (latest->program != shown_->program) wanted_ = std::max(wanted_, Redraw::Alike);
  // While the user holds the camera, rows keep their width.
  if (latest->graph != shown_->graph || (reflow && differs_much(room, room_))) wanted_ = Redraw::Afresh;
  if (wanted_ != Redraw::No) start_picture(latest, room, reflow);
}

void Presenter::fold(Folding folding, bool afresh) {
  folding_ = std::move(folding);
  wanted_ = std::max(wanted_, afresh ? Redraw::Afresh : Redraw::Alike);
  if (wake_) wake_();
}

void Presenter::take_picture() {
  picture_ = std::make_shared<Picture>(pending_.get());
  if (pending_snapshot_->graph != shown_->graph) {
    folding_ = picture_->folding;
    tints_ = Tints(*pending_snapshot_->graph, *pending_snapshot_->program);
    wanted_ = Redraw::No;
  }
  show(pending_snapshot_);
}

void Presenter::show(const std::shared_ptr<const Snapshot>& snapshot) {
  if (snapshot == shown_) return;
  profiles_.follow(*shown_, *snapshot);
  shown_ = snapshot;
  if (shown_->program) figures_ = figures_of(*shown_, shown_->baseline.program.get());
}

void Presenter::start_picture(const std::shared_ptr<const Snapshot>& snapshot, Point room, bool is_fitted) {
  const bool afresh = std::exchange(wanted_, Redraw::No) == Redraw::Afresh;
  if (afresh) room_ = room;
  PictureRequest request{.snapshot = snapshot, .room = room_, .is_fitted = is_fitted};
  if (snapshot->graph == shown_->graph) request.folding = folding_;
  if (!afresh) request.earlier = picture_;
  std::packaged_task<Picture()> task([request = std::move(request)] { return make_picture(request); });
  pending_snapshot_ = snapshot;
  pending_ = task.get_future();
  thread_ = std::jthread([task = std::move(task), wake = wake_]() mutable {
    task();
    if (wake) wake();
  });
}

}  // namespace fusescope::gui
