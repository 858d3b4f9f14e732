#include "app/gui/panels/graph_navigator.h"

#include <utility>

#include "app/gui/widgets/theme.h"

namespace fusescope::gui {
namespace {

constexpr float kFitMargin = 14;
constexpr float kLargestFit = 1.3F;
constexpr float kLargestZoom = 3;
constexpr float kReadingZoom = 0.85F;

Point position_of(const Picture& picture, Anchor anchor) {
  const std::optional<int> group = picture.scene.boxes[picture.scene.box_of[anchor.node]].group;
  return anchor.by_group && group ? picture.layout.clusters[*group].min : picture.box_of(anchor.node).min;
}

}  // namespace

Rect fitted_area(Rect viewport) { return viewport.grown(-px(kFitMargin)); }

bool Navigator::follow(const std::shared_ptr<const Picture>& picture, Rect viewport) {
  if (mode_ == Mode::Whole && viewport != camera_.viewport) mode_ = Mode::Fitted;
  camera_.viewport = viewport;
  const std::shared_ptr<const Picture> earlier = std::exchange(picture_, picture);
  if (!earlier) {
    start();
  } else if (earlier != picture_ && earlier->layout.boxes != picture_->layout.boxes) {
    carry_over(*earlier);
  }
  if (mode_ == Mode::Fitted) {
    camera_.centre = picture_->layout.size * 0.5F;
    camera_.zoom = fitting_zoom();
  }
  return earlier != picture_;
}

float Navigator::fitting_zoom() const {
  const Point room = fitted_area(camera_.viewport).size();
  const Point size = picture_->layout.size + Point{1, 1};
  return std::clamp(std::min(room.x / size.x, room.y / size.y), 1e-4F, px(kLargestFit));
}

bool Navigator::is_legible() const { return camera_.zoom >= px(kLegibleZoom); }

/// A graph that is too large to read as a whole is shown from its first launch.
void Navigator::start() {
  const Layout& layout = picture_->layout;
  if (fitting_zoom() >= px(kLegibleZoom) || layout.clusters.empty()) return;
  mode_ = Mode::Free;
  camera_.zoom = px(kReadingZoom);
  camera_.show(Rect{{}, layout.size}.grown(kFitMargin));
  camera_.show(picture_->handle_of(0).grown(kLabelWidth));
}

std::optional<Anchor> Navigator::anchor_in(const Picture& picture) const {
  if (anchor_ && (camera_.visible().overlaps(picture.box_of(anchor_->node)) ||
                  camera_.visible().contains(position_of(picture, *anchor_))))
    return anchor_;
  const std::vector<Rect>& boxes = picture.layout.boxes;
  std::optional<Anchor> nearest;
  float least = 0;
  for (int box = 0; box < std::ssize(boxes); ++box) {
    const NodeId node = picture.scene.boxes[box].nodes.back();
    const float away = length(boxes[box].centre() - camera_.centre);
    if (picture.scene.box_of[node] != box || (nearest && away >= least)) continue;
    nearest = Anchor{node};
    least = away;
  }
  return nearest;
}

void Navigator::carry_over(const Picture& earlier) {
  if (is_fitted() && picture_->is_afresh) return fit();
  if (const std::optional<Anchor> anchor = anchor_in(earlier))
    camera_.centre = camera_.centre + position_of(*picture_, *anchor) - position_of(earlier, *anchor);
  if (!is_fitted()) return;
  // A group is opened to be read, so it is not worth making illegible to show everything.
  const bool is_decision = earlier.scene.groups.size() != picture_->scene.groups.size();
  if (!is_decision && is_legible() && fitting_zoom() < px(kLegibleZoom)) {
    mode_ = Mode::Free;
  } else {
    keep_whole();
  }
}

void Navigator::keep_whole() {
  const Rect whole{{}, picture_->layout.size};
  mode_ = Mode::Whole;
  if (camera_.visible().contains(whole)) return;
  camera_.zoom = std::min(camera_.zoom, fitting_zoom());
  camera_.show(whole.grown(px(kFitMargin) / camera_.zoom));
}

void Navigator::pan(Point by) { centre_on(camera_.centre - by * (1 / camera_.zoom)); }

void Navigator::centre_on(Point point) {
  // Some of the graph always stays in sight.
  const Point slack = camera_.visible().size() * 0.4F;
  camera_.centre = Rect{Point{} - slack, picture_->layout.size + slack}.nearest(point);
  mode_ = Mode::Free;
}

void Navigator::zoom(Point about, float factor) {
  camera_.zoom_about(about, std::clamp(camera_.zoom * factor, fitting_zoom() / 2, px(kLargestZoom)));
  mode_ = Mode::Free;
}

void Navigator::make_legible(Point about) {
  if (!is_legible()) zoom(about, px(kReadingZoom) / camera_.zoom);
}

void Navigator::close_in_on(Rect area, std::vector<Rect> others) {
  constexpr float kFarthest = 0.7F;
  const Point room = fitted_area(camera_.viewport).size();
  const auto zoom_for = [&](const Rect& rect) {
    const Point size = rect.grown(kTitleHeight).size();
    return std::min(room.x / size.x, room.y / size.y);
  };
  std::ranges::sort(others, {}, [&](const Rect& other) { return length(other.centre() - area.centre()); });
  others.push_back({{}, picture_->layout.size});
  for (const Rect& other : others) {
    const Rect both = bounds_of({area.min, area.max, other.min, other.max});
    if (zoom_for(both) >= px(kFarthest)) area = both;
  }
  camera_.zoom = std::clamp(zoom_for(area), px(kFarthest), px(1));
  centre_on(area.centre());
}

void Navigator::reveal(const Rect& area, const Rect& part) {
  if (is_legible() && camera_.visible().contains(area)) return;
  make_legible(camera_.viewport.centre());
  centre_on(area.centre());
  camera_.show(part.grown(kLabelWidth));
}

}  // namespace fusescope::gui
