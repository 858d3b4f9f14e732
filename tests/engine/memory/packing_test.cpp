// Peaks that the largest-first order, or whole results, would leave too high.

#include <gmock/gmock.h>

#include "engine/compile.h"
#include "tests/engine/import/graph_text.h"
#include "tests/support/paths.h"

namespace fusescope::testing {
namespace {

constexpr std::int64_t kMebibyte = 1 << 20;

// Largest first, the 3 MiB product meets the 6 MiB one above and the 8 MiB one below, and lands above both.
TEST(Packing, TriesOtherOrdersWhenTheFirstLeavesGaps) {
  const Graph graph =
      parse("x: f32[1024, 4], a: f32[4, 2048], b: f32[2048, 1536], c: f32[1536, 768], d: f32[768, 2048]",
            "first = @mm.default(x, a)\nsecond = @mm.default(first, b)\n"
            "third = @mm.default(second, c)\nlast = @mm.default(third, d)\nreturn last");
  EXPECT_EQ(compile(graph, {}, {}).peak_bytes, 14 * kMebibyte);
}

// The gradient has 16 MiB. The saved tensors that are dead by then have 8 MiB each.
Graph gradient_after_small_inputs(const std::string& donated, const std::string& result) {
  const std::string small = "f32[4, 2, 512, 512]";
  const std::string text =
      function(fmt::format("a: {0}, b: {0}, c: {0}, x: f32[4, 4, 512, 512], w: f32[2, 4, 1, 1]", small),
               "ab = @mul.Tensor(a, b)\ngrad = @add.Tensor(ab, c)\n"
               "r = @convolution_backward.default(grad, x, w, [0], [1, 1], [0, 0], [1, 1], False, [0, 0], 1, "
               "[True, False, False])\n"
               "back = r[0]\nz = @mul.Tensor(back, x)\nreturn " +
                   result);
  return imported(donated + text).graph;
}

TEST(BatchSplits, PutALargeGradientInSmallDonatedInputs) {
  const Graph graph = gradient_after_small_inputs("# donated: a, b, c, x\n", "z");
  EXPECT_THAT(listing(graph), ::testing::IsSupersetOf({"back#second_1 = slice(grad)",
                                                       "back#part_1 = convolution(w, back#second_1)",
                                                       "back = cat(back#part_0, back#part_1)"}));
  EXPECT_EQ(named(graph, "back#second_1").start, 2);
  EXPECT_EQ(compile(graph, {}, {}).peak_bytes, 0);
}

TEST(BatchSplits, CutBothOperandsOfABatchedProduct) {
  const Graph graph =
      imported("# donated: a, b, p\n" +
               function("a: f32[2, 1024, 1024], b: f32[2, 1024, 1024], q: f32[4, 1024, 8], k: f32[4, 8, "
                        "1024], p: f32[4, 1024, 1024]",
                        "ab = @mul.Tensor(a, b)\ntotal = @sum.default(ab)\nscaled = @mul.Tensor(q, total)\n"
                        "scores = @bmm.default(scaled, k)\nz = @mul.Tensor(scores, p)\nreturn z"))
          .graph;
  EXPECT_THAT(listing(graph), ::testing::Contains("scores#part_1 = matmul(scores#first_1, scores#second_1)"));
  EXPECT_LT(compile(graph, {}, {}).peak_bytes, kMebibyte);
}

TEST(BatchSplits, CutAnEmbeddingsGradientIntoColumns) {
  const Graph graph = load_graph(source_path("tests/data/embedding_gradient.fx.txt"));
  EXPECT_EQ(named(graph, "summed#part_1").type.shape, (Shape{4096, 512}));
  EXPECT_LT(compile(graph, {}, {}).peak_bytes, kMebibyte);
}

TEST(BatchSplits, AreNotMadeWhereTheyGainNothing) {
  for (const auto& [donated, result] :
       {std::pair("", "z"), {"# donated: a, x\n", "z"}, {"# donated: a, b, c\n", "back"}})
    EXPECT_EQ(named(gradient_after_small_inputs(donated, result), "back").op, Op::Convolution) << donated;
}

}  // namespace
}  // namespace fusescope::testing
