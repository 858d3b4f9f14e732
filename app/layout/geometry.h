#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace fusescope::gui {

struct Point {
  float x = 0;
  float y = 0;

  bool operator==(const Point&) const = default;
};

inline Point operator+(Point a, Point b) { return {a.x + b.x, a.y + b.y}; }
inline Point operator-(Point a, Point b) { return {a.x - b.x, a.y - b.y}; }
inline Point operator*(Point a, float factor) { return {a.x * factor, a.y * factor}; }

inline float length(Point p) { return std::sqrt(p.x * p.x + p.y * p.y); }

struct Rect {
  Point min;
  Point max;

  Point size() const { return max - min; }
  Point centre() const { return (min + max) * 0.5F; }
  Rect grown(float margin) const { return {min - Point{margin, margin}, max + Point{margin, margin}}; }
  bool contains(Point p) const { return p.x >= min.x && p.x <= max.x && p.y >= min.y && p.y <= max.y; }
  bool contains(const Rect& other) const { return contains(other.min) && contains(other.max); }
  /// The point of the rectangle that is nearest to `p`.
  Point nearest(Point p) const { return {std::clamp(p.x, min.x, max.x), std::clamp(p.y, min.y, max.y)}; }
  bool overlaps(const Rect& other) const {
    return min.x < other.max.x && other.min.x < max.x && min.y < other.max.y && other.min.y < max.y;
  }
  bool operator==(const Rect&) const = default;
};

using Path = std::vector<Point>;

/// `path` must not be empty.
Rect bounds_of(const Path& path);

float distance(Point point, const Path& path);

/// The line that is drawn for `waypoints`: right angles are rounded, and slopes become S-curves.
Path smoothed(const Path& waypoints);

}  // namespace fusescope::gui
