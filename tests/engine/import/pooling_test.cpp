// How pools and embedding bags are planned, and which calls they refuse. tests/data/ops has their values.

#include <gmock/gmock.h>

#include "engine/compile.h"
#include "tests/engine/import/graph_text.h"

namespace fusescope::testing {
namespace {

using ::testing::HasSubstr;

TEST(Pools, FuseWithTheirNeighboursAndStoreNoIndices) {
  const Graph graph = parse(
      "x: f16[2, 16, 12, 12][2304, 1, 192, 16], grad: f16[2, 16, 6, 6][576, 1, 96, 16], offsets: i8[2, 16, "
      "6, 6][576, 1, 96, 16]",
      "indices = torch.ops.prims._low_memory_max_pool_offsets_to_indices.default(offsets, [3, 3], [12, 12], "
      "[2, 2], [1, 1], [1, 1])\n"
      "back = @max_pool2d_with_indices_backward.default(grad, x, [3, 3], [2, 2], [1, 1], [1, 1], False, "
      "indices)\n"
      "z = @mul.Tensor(back, x)\nreturn z");
  const Program program = compile(graph, {}, {});
  EXPECT_EQ(program.launches.size(), 1);
  EXPECT_EQ(program.buffers.size(), 4);

  const Graph forward =
      parse("x: f32[2, 3, 9, 9]",
            "r = @relu.default(x)\np = @max_pool2d.default(r, [3], [2], [1])\nz = @sin.default(p)\nreturn z");
  EXPECT_EQ(compile(forward, {}, {}).launches.size(), 1);
}

TEST(Pools, SayWhatIsWrongWithACall) {
  const std::pair<const char*, const char*> cases[]{
      {"@max_pool2d.default(x, [0])", "its kernel_size must be a number from 1"},
      {"@max_pool2d.default(x, [2], [1], [2])", "a padding of 2 is over half of a window of 2"},
      {"@avg_pool2d.default(x, [7])", "no window of [7, 7] fits [2, 3, 5, 5]"},
      {"@avg_pool2d.default(x, [2], [], [0], False, True, 0)", "its divisor must not be 0"},
      {"@avg_pool1d.default(x, [2])", "a 1-d pool needs channels"},
      {"@avg_pool2d_backward.default(x, x, [2], [2], [0], False, True, None)",
       "the pool's result has [2, 3, 2, 2]"},
      {"@_embedding_bag.default(x, x, x)", "its weight must be a matrix of floats"},
      {"@histc.default(x, 4, 2, 1)", "must be finite and in order"}};
  for (const auto& [call, cause] : cases)
    EXPECT_THAT(error_of(function("x: f32[2, 3, 5, 5]", fmt::format("z = {}\nreturn z", call))),
                HasSubstr(cause));
}

TEST(EmbeddingBags, ShareASearchOfTheSameOffsetsOnly) {
  const Graph graph = parse(
      "table: f32[9, 4], ids: i64[12], few: i64[6], offsets: i64[4], others: i64[4]",
      "a = @_embedding_bag.default(table, ids, offsets)\nb = @_embedding_bag.default(table, ids, offsets)\n"
      "c = @_embedding_bag.default(table, few, offsets)\nd = @_embedding_bag.default(table, ids, others)\n"
      "p = a[0]; q = b[0]; r = c[0]; s = d[0]\nreturn (p, q, r, s)");
  std::vector<std::string> searches;
  for (const Node& node : graph.nodes) {
    if (node.name.ends_with("#bags")) searches.push_back(node.name);
  }
  EXPECT_THAT(searches, ::testing::ElementsAre("a#bags", "c#bags", "d#bags"));
}

TEST(EmbeddingBags, OfOneLengthAreOneReduction) {
  const Graph graph = parse("table: f32[100000, 64], ids: i64[96]",
                            "offsets = @arange.start_step(0, 96, 8)\nr = @_embedding_bag.default(table, ids, "
                            "offsets)\nz = r[0]\nreturn z");
  const Program program = compile(graph, {}, {});
  EXPECT_EQ(program.launches.size(), 1);
  EXPECT_EQ(program.peak_bytes, 12 * 64 * 4);
}

TEST(Annotations, MayBeStaleAfterInductorRewritesAScatter) {
  const Graph graph = parse("hit: b8[4, 8], scale: bf16[4, 1]",
                            "no = @scalar_tensor.default(0, dtype = torch.float32)\nyes = "
                            "@scalar_tensor.default(-1.0, dtype = torch.float32)\n"
                            "one_hot: f32[4, 8] = @where.self(hit, yes, no)\nz: bf16[4, 8] = "
                            "@mul.Tensor(one_hot, scale)\nreturn z");
  EXPECT_EQ(shown_type(graph, "z"), "bf16[4, 8]");
}

}  // namespace
}  // namespace fusescope::testing
