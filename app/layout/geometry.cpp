#include "app/layout/geometry.h"

#include <cmath>
#include <limits>

namespace fusescope::gui {
namespace {

constexpr float kCornerRadius = 9;
constexpr float kTolerance = 0.05F;

bool is_level(Point a, Point b) { return std::abs(a.y - b.y) < kTolerance; }
bool is_upright(Point a, Point b) { return std::abs(a.x - b.x) < kTolerance; }

/// Appends a cubic Bezier curve that starts at the path's last point.
void add_curve(Path& path, Point b, Point c, Point d, int steps) {
  const Point a = path.back();
  for (int step = 1; step <= steps; ++step) {
    const float t = static_cast<float>(step) / static_cast<float>(steps);
    const float u = 1 - t;
    path.push_back(a * (u * u * u) + b * (3 * u * u * t) + c * (3 * u * t * t) + d * (t * t * t));
  }
}

Path without_needless_points(const Path& waypoints) {
  Path kept;
  for (const Point p : waypoints) {
    if (!kept.empty() && is_level(kept.back(), p) && is_upright(kept.back(), p)) continue;
    if (kept.size() >= 2 && is_level(kept[kept.size() - 2], p) && is_level(kept.back(), p)) kept.pop_back();
    kept.push_back(p);
  }
  return kept;
}

}  // namespace

Rect bounds_of(const Path& path) {
  Rect bounds{path.front(), path.front()};
  for (const Point p : path) {
    bounds.min = {std::min(bounds.min.x, p.x), std::min(bounds.min.y, p.y)};
    bounds.max = {std::max(bounds.max.x, p.x), std::max(bounds.max.y, p.y)};
  }
  return bounds;
}

float distance(Point point, const Path& path) {
  float nearest = std::numeric_limits<float>::infinity();
  for (std::size_t i = 1; i < path.size(); ++i) {
    const Point along = path[i] - path[i - 1];
    const Point to_point = point - path[i - 1];
    const float squared = std::max(along.x * along.x + along.y * along.y, kTolerance);
    const float t = std::clamp((to_point.x * along.x + to_point.y * along.y) / squared, 0.0F, 1.0F);
    nearest = std::min(nearest, length(to_point - along * t));
  }
  return nearest;
}

Path smoothed(const Path& waypoints) {
  const Path points = without_needless_points(waypoints);
  Path path{points.front()};
  for (std::size_t i = 1; i < points.size(); ++i) {
    const Point from = points[i - 1];
    const Point to = points[i];
    const Point next = points[std::min(i + 1, points.size() - 1)];
    const bool turns = i + 1 < points.size() && ((is_level(from, to) && is_upright(to, next)) ||
                                                 (is_upright(from, to) && is_level(to, next)));
    if (turns) {
      const float radius = std::min({kCornerRadius, length(to - from) / 2, length(next - to) / 2});
      const Point before = (from - to) * (radius / length(to - from));
      const Point after = (next - to) * (radius / length(next - to));
      path.push_back(to + before);
      add_curve(path, to + before * 0.45F, to + after * 0.45F, to + after, 5);
    } else if (is_level(from, to) || is_upright(from, to)) {
      path.push_back(to);
    } else {
      const float middle = (from.x + to.x) / 2;
      add_curve(path, {middle, from.y}, {middle, to.y}, to, std::abs(to.y - from.y) < 6 ? 3 : 12);
    }
  }
  return path;
}

}  // namespace fusescope::gui
