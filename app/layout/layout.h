#pragma once

#include <optional>

#include "app/layout/geometry.h"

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
    bool is_whole_cluster = false;  ///< It is its cluster's only box, and stands in its place with no frame.
    std::optional<int> earlier;     ///< For lay_out_like: the box that it was in the earlier layout.
  };
  struct Edge {
    int from = 0;
    int to = 0;
    float exit = 0.5F;  ///< How far down its side the edge leaves a box that is a whole cluster.
  };

  std::vector<Box> boxes;
  std::vector<Edge> edges;
  std::vector<float> title_widths;  ///< One for each cluster.
};

struct Route {
  Path path;
  Rect bounds;
  /// The middle of its straight stretch, for the first of the edges that leave a cluster or a box at one
  /// point.
  std::optional<Point> label;

  bool operator==(const Route&) const = default;
};

struct Layout {
  Point size;
  std::vector<Rect> boxes;
  std::vector<Rect> clusters;
  std::vector<Route> edges;

  /// How it was wrapped.
  std::vector<int> rows;  ///< For each box, the row of its cluster, or its own if it is in none.
  float row_width = 0;
  float cluster_width = 0;

  bool operator==(const Layout&) const = default;
};

/// Lays out each cluster, and then the graph of clusters, so that no cluster overlaps another or a foreign
/// box. Edges run from left to right, and long chains wrap into the rows that best fill `viewport`.
/// A pure function.
Layout lay_out(const Diagram& diagram, Point viewport);

/// Lays out a diagram that differs a little from `earlier`'s, with the same rows and order where it can. What
/// follows a change in its row shifts sideways, and later rows shift up or down.
Layout lay_out_like(const Diagram& diagram, const Layout& earlier);

}  // namespace fusescope::gui
