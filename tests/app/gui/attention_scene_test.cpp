#include <gmock/gmock.h>

#include "app/layout/scene.h"
#include "tests/support/graphs.h"

namespace fusescope::gui {
namespace {

TEST(Scene, AWholeCallIsOneLibraryBoxThatReadsItsOperands) {
  const Graph graph =
      testing::graph_of(R"(q: "bf16[1, 2, 8, 16]", k: "bf16[1, 2, 4, 16]")",
                        {"call = aten._scaled_dot_product_cudnn_attention.default(q, k, k, None, True)",
                         "out = call[0]", "sums = call[1]"},
                        "out, sums");
  const Scene scene = make_scene(graph, testing::compiled(graph));
  ASSERT_EQ(scene.boxes.size(), 3U);
  const int box = scene.box_of[nodes_named(graph, "out").at(0)];
  EXPECT_EQ(scene.box_of[nodes_named(graph, "call#scores").at(0)], box);
  EXPECT_EQ(scene.boxes[box].op, "attention");
  EXPECT_TRUE(scene.boxes[box].marks[static_cast<std::size_t>(Mark::Library)]);
  EXPECT_EQ(std::ranges::count(scene.edges, box, &Scene::Edge::to), 2);
  EXPECT_GT(make_scene(graph, testing::compiled(graph, {"call.impl=decomposed"})).boxes.size(), 10U);
}

}  // namespace
}  // namespace fusescope::gui
