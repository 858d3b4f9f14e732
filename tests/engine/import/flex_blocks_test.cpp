#include <gmock/gmock.h>

#include "tests/engine/import/evaluation.h"
#include "tests/support/load_graph.h"

namespace fusescope::testing {
namespace {

// Three queries and four keys in blocks of two. The subgraph hides key 0.
constexpr const char* kBlockSparse = R"(class M(torch.nn.Module):
    def forward(self, q: "f32[1, 1, 3, 1]", k: "f32[1, 1, 4, 1]", v: "f32[1, 1, 4, 1]", counts: "i32[1, 1, 2]", lists: "i32[1, 1, 2, 2]", full_counts: "i32[1, 1, 2]", full_lists: "i32[1, 1, 2, 2]"):
        score = self.score
        mask = self.mask
        flex = torch.ops.higher_order.flex_attention(q, k, v, score, (3, 4, counts, lists, full_counts, full_lists, None, None, None, None, 2, 2, mask), 1.0, {}, (), ())
        out: "f32[1, 1, 3, 1]" = flex[0]
        return (out,)

    class score(torch.nn.Module):
        def forward(self, s: "f32[]", b: "i32[]", h: "i32[]", m: "i32[]", n: "i32[]"):
            return s

    class mask(torch.nn.Module):
        def forward(self, b: "i32[]", h: "i32[]", m: "i32[]", n: "i32[]"):
            gt: "b8[]" = torch.ops.aten.gt.Scalar(n, 0)
            return gt
)";

TEST(FlexAttention, VisitsOnlyTheListedBlocksAndMasksNoFullOne) {
  const Elements means = output_of(parse_graph(kBlockSparse, "flex.fx.txt"), {{"q", {0, 0, 0}},
                                                                              {"k", {0, 0, 0, 0}},
                                                                              {"v", {1, 2, 4, 9}},
                                                                              {"counts", {1, 1}},
                                                                              {"lists", {0, 1, 1, 0}},
                                                                              {"full_counts", {0, 1}},
                                                                              {"full_lists", {1, 0, 0, 1}}});
  EXPECT_THAT(means, ::testing::ElementsAre(2, 2, 4));
}

TEST(FlexAttention, ListsAreSeededWithBlocksThatExist) {
  const Graph graph = parse_graph(kBlockSparse, "flex.fx.txt");
  const auto lists = std::ranges::find(graph.ranges, nodes_named(graph, "lists").at(0), &InputRange::input);
  ASSERT_NE(lists, graph.ranges.end());
  EXPECT_EQ(std::pair(lists->low, lists->high), std::pair(0.0, 1.0));
}

}  // namespace
}  // namespace fusescope::testing
