#pragma once

#include <optional>

#include "app/gui/layout/geometry.h"

namespace fusescope::gui {

/// The strip at the top of a cluster that is kept free for its title.
inline constexpr float kTitleHeight = 26;
/// Every edge runs straight for this long after leaving its cluster, or a box that is in none.
inline constexpr float kLabelWidth = 52;

/// A directed graph whose boxes may be in clusters.
struct Diagram {
  struct Box {
    Point size;
    std::optional<int> cluster;
  };
  struct Edge {
    int from = 0;
    int to = 0;
  };

  std::vector<Box> boxes;
  std::vector<Edge> edges;
  std::vector<float> title_widths;  ///< One for each cluster.
};

struct Route {
  Path path;
  Rect bounds;
  Point label;  ///< For an edge that is not inside one cluster: the middle of its straight stretch.

  bool operator==(const Route&) const = default;
};

struct Layout {
  Point size;
  std::vector<Rect> boxes;
  std::vector<Rect> clusters;
  std::vector<Route> edges;

  bool operator==(const Layout&) const = default;
};

/// Lays out each cluster, and then the graph of clusters, so that no cluster overlaps another or a foreign
/// box. Edges run from left to right, and long chains wrap into the rows that best fill `viewport`.
/// A pure function.
Layout lay_out(const Diagram& diagram, Point viewport);

}  // namespace fusescope::gui
