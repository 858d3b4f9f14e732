#include "app/layout/layout.h"

#include <gtest/gtest.h>

#include <random>

#include "app/layout/camera.h"

namespace fusescope::gui {
namespace {

constexpr Point kViewport{1000, 600};
constexpr Point kWideViewport{100000, 600};

int add_box(Diagram& diagram, std::optional<int> cluster = {}, float width = 100) {
  diagram.boxes.push_back({{width, 38}, cluster});
  if (cluster)
    diagram.title_widths.resize(std::max<std::size_t>(diagram.title_widths.size(), *cluster + 1), 150);
  return static_cast<int>(diagram.boxes.size()) - 1;
}

Diagram chain(int length, std::optional<int> cluster) {
  Diagram diagram;
  add_box(diagram, cluster);
  for (int i = 1; i < length; ++i) diagram.edges.push_back({i - 1, add_box(diagram, cluster)});
  return diagram;
}

/// Like a model: clusters of a few boxes, which read recent boxes, fresh inputs and now and then an old box.
Diagram random_diagram(int size, unsigned seed) {
  std::mt19937 random(seed);
  const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
  Diagram diagram;
  add_box(diagram);
  for (int cluster = 0; std::ssize(diagram.boxes) < size; cluster += below(4) == 0 ? 1 : 0) {
    const int input = below(4) == 0 ? add_box(diagram) : -1;
    const int box = add_box(diagram, cluster, static_cast<float>(60 + below(120)));
    if (input >= 0) diagram.edges.push_back({input, box});
    for (int operand = below(2); operand < 2; ++operand)
      diagram.edges.push_back({box - 1 - below(std::min(box, below(30) == 0 ? 300 : 5)), box});
  }
  return diagram;
}

void expect_no_overlap(const Diagram& diagram, const Layout& layout) {
  const Rect whole = Rect{{}, layout.size}.grown(0.5F);
  for (int a = 0; a < std::ssize(layout.boxes); ++a) {
    const Rect& box = layout.boxes[a];
    ASSERT_TRUE(whole.contains(box.min) && whole.contains(box.max)) << "box " << a;
    for (int b = 0; b < a; ++b) ASSERT_FALSE(box.overlaps(layout.boxes[b])) << "boxes " << a << " and " << b;
    for (int c = 0; c < std::ssize(layout.clusters); ++c) {
      const Rect& cluster = layout.clusters[c];
      if (diagram.boxes[a].cluster == c) {
        ASSERT_TRUE(cluster.contains(box.min - Point{0, kTitleHeight}) && cluster.contains(box.max))
            << "box " << a;
      } else {
        ASSERT_FALSE(cluster.overlaps(box)) << "cluster " << c << " and box " << a;
      }
    }
  }
  for (int a = 0; a < std::ssize(layout.clusters); ++a)
    for (int b = 0; b < a; ++b)
      ASSERT_FALSE(layout.clusters[a].overlaps(layout.clusters[b])) << a << " and " << b;
}

TEST(Layout, NothingOverlaps) {
  for (unsigned seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE(seed);
    const Diagram diagram = random_diagram(5 + 8 * static_cast<int>(seed), seed);
    expect_no_overlap(diagram, lay_out(diagram, kViewport));
  }
}

TEST(Layout, EdgesJoinTheirBoxesAndPassThroughNoOtherBoxOrCluster) {
  for (unsigned seed = 0; seed < 10; ++seed) {
    SCOPED_TRACE(seed);
    const Diagram diagram = random_diagram(50, seed);
    const Layout layout = lay_out(diagram, kViewport);
    for (std::size_t e = 0; e < diagram.edges.size(); ++e) {
      const auto [from, to, exit] = diagram.edges[e];
      const Path& path = layout.edges[e].path;
      EXPECT_EQ(path.front(), (Point{layout.boxes[from].max.x, layout.boxes[from].centre().y}));
      EXPECT_EQ(path.back(), (Point{layout.boxes[to].min.x, layout.boxes[to].centre().y}));
      for (std::size_t i = 1; i < path.size(); ++i) {
        const Rect piece = bounds_of({path[i - 1], path[i]});
        for (const Rect& box : layout.boxes) ASSERT_FALSE(box.grown(-1).overlaps(piece)) << "edge " << e;
        for (int c = 0; c < std::ssize(layout.clusters); ++c) {
          const bool own = diagram.boxes[from].cluster == c || diagram.boxes[to].cluster == c;
          ASSERT_TRUE(own || !layout.clusters[c].grown(-1).overlaps(piece)) << "edge " << e;
        }
      }
    }
  }
}

TEST(Layout, WithRoomEveryEdgeRunsLeftToRight) {
  const Diagram diagram = random_diagram(80, 1);
  const Layout layout = lay_out(diagram, kWideViewport);
  for (const auto [from, to, exit] : diagram.edges)
    EXPECT_LT(layout.boxes[from].max.x, layout.boxes[to].min.x);
}

TEST(Layout, AnInputSitsBesideItsReader) {
  Diagram diagram = chain(6, {});
  const int input = add_box(diagram);
  diagram.edges.push_back({input, 5});
  const Layout layout = lay_out(diagram, kWideViewport);
  EXPECT_EQ(layout.boxes[input].max.x, layout.boxes[4].max.x);
}

TEST(Layout, UntanglesCrossedEdges) {
  Diagram diagram;
  for (int i = 0; i < 8; ++i) add_box(diagram);
  diagram.edges = {{0, 7}, {1, 5}, {2, 6}, {3, 4}};
  const Layout layout = lay_out(diagram, kWideViewport);
  for (const auto [from, to, exit] : diagram.edges)
    EXPECT_EQ(layout.boxes[from].min.y, layout.boxes[to].min.y);
}

TEST(Layout, ALongChainWrapsToStayLegible) {
  for (const std::optional<int> cluster : {std::optional(0), std::optional<int>()}) {
    const Layout layout = lay_out(chain(25, cluster), kViewport);
    EXPECT_LE(layout.size.x, kViewport.x);
    EXPECT_LE(layout.size.y, kViewport.y);
  }
}

TEST(Layout, AGroupThatReadsOnlyInputsSitsBesideItsReader) {
  Diagram diagram = chain(8, {});
  const int side = add_box(diagram);
  for (int i = 0; i < 3; ++i) diagram.edges.push_back({add_box(diagram), side});
  diagram.edges.push_back({side, 7});
  const Layout layout = lay_out(diagram, kWideViewport);
  EXPECT_EQ(layout.boxes[side].max.x, layout.boxes[6].max.x);
}

TEST(Layout, ACollapsedClusterIsItsBoxAndEachExitHasALabel) {
  Diagram diagram = chain(3, {});
  diagram.title_widths = {150};
  diagram.boxes[0] = {.size = {100, 40}, .cluster = 0, .is_whole_cluster = true};
  diagram.edges = {{0, 1, 0.25F}, {0, 2, 0.25F}, {0, 2, 0.75F}};
  const Layout layout = lay_out(diagram, kViewport);
  EXPECT_EQ(layout.clusters[0], layout.boxes[0]);
  EXPECT_EQ(layout.edges[2].path.front().y, layout.boxes[0].min.y + 30);
  EXPECT_TRUE(layout.edges[0].label && !layout.edges[1].label && layout.edges[2].label);
}

TEST(Layout, LikeItselfMovesNothingAndAWiderBoxChangesNoRow) {
  for (unsigned seed = 0; seed < 8; ++seed) {
    SCOPED_TRACE(seed);
    Diagram diagram = random_diagram(20 + 30 * static_cast<int>(seed), seed);
    const Layout first = lay_out(diagram, kViewport);
    for (int box = 0; box < std::ssize(diagram.boxes); ++box) diagram.boxes[box].earlier = box;
    EXPECT_TRUE(lay_out_like(diagram, first) == first);
    diagram.boxes[5].size.x += 150;
    const Layout second = lay_out_like(diagram, first);
    EXPECT_EQ(second.rows, first.rows);
    expect_no_overlap(diagram, second);
  }
}

TEST(Layout, IsDeterministic) {
  const Diagram diagram = random_diagram(150, 3);
  EXPECT_TRUE(lay_out(diagram, kViewport) == lay_out(diagram, kViewport));
}

TEST(Layout, ABigGraphTakesTheViewportsShape) {
  const Diagram diagram = random_diagram(5000, 4);
  const Layout layout = lay_out(diagram, kViewport);
  expect_no_overlap(diagram, layout);
  EXPECT_GT(layout.size.x / layout.size.y, 0.8F);
  EXPECT_LT(layout.size.x / layout.size.y, 3.5F);
}

TEST(Layout, CopesWithNoBoxesAnEmptyClusterAndACycle) {
  EXPECT_TRUE(lay_out({}, kViewport).boxes.empty());
  Diagram diagram = chain(3, 1);
  diagram.edges.push_back({2, add_box(diagram)});
  diagram.edges.push_back({3, 0});
  const Layout layout = lay_out(diagram, kViewport);
  expect_no_overlap(diagram, layout);
  EXPECT_EQ(layout.edges.size(), 4U);
}

TEST(Camera, ZoomKeepsThePointUnderTheMouse) {
  Camera camera{.viewport = {{100, 50}, {900, 650}}, .centre = {40, 30}, .zoom = 0.5F};
  const Point mouse{250, 500};
  const Point before = camera.to_layout(mouse);
  camera.zoom_about(mouse, 2);
  EXPECT_EQ(camera.to_window(before), mouse);
}

}  // namespace
}  // namespace fusescope::gui
