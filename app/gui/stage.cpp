#include "app/gui/stage.h"

#include <cmath>

namespace fusescope::gui {
namespace {

bool differs_much(Point a, Point b) {
  return std::abs(a.x / b.x - 1) > 0.12F || std::abs(a.y / b.y - 1) > 0.12F;
}

}  // namespace

void Stage::update(const std::shared_ptr<const Snapshot>& latest, Point room, bool reflow) {
  if (pending_.valid() && pending_.wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
    picture_ = pending_.get();
    show(pending_snapshot_);
  }
  const bool is_new = latest->program != shown_->program;
  if (!is_new) show(latest);
  if (latest->program && !is_busy() && (is_new || (reflow && differs_much(room, room_)))) {
    // While the user holds the camera, rows keep their width, so that a change moves as little as it can.
    if (reflow || latest->graph != shown_->graph) room_ = room;
    start_layout(latest);
  }
}

void Stage::show(const std::shared_ptr<const Snapshot>& snapshot) {
  if (snapshot == shown_) return;
  if (snapshot->graph != shown_->graph) {
    before_.reset();
  } else if (snapshot->schedule != shown_->schedule) {
    before_ = shown_->program;
  }
  shown_ = snapshot;
  if (shown_->program) figures_ = figures_of(*shown_, before_.get());
}

void Stage::start_layout(const std::shared_ptr<const Snapshot>& snapshot) {
  Scene scene = make_scene(*snapshot->graph, *snapshot->program);
  Diagram diagram = measure(scene, *snapshot->program);
  std::packaged_task<Picture()> task(
      [scene = std::move(scene), diagram = std::move(diagram), room = room_]() mutable {
        return Picture{std::move(scene), lay_out(diagram, room)};
      });
  pending_snapshot_ = snapshot;
  pending_ = task.get_future();
  thread_ = std::jthread([task = std::move(task), wake = wake_]() mutable {
    task();
    if (wake) wake();
  });
}

}  // namespace fusescope::gui
