// The layouts of what only matmuls read.

#include <gtest/gtest.h>

#include "tests/engine/schedule/small_graphs.h"

namespace fusescope::testing {
namespace {

TEST(MatmulLayouts, APaddedTransposeIsNotTransposedForAMatmul) {
  const auto strides_for = [](int rows, const std::string& results) {
    const Graph graph = parse_graph(fmt::format(R"(def forward(self, x: "bf16[32, 9]", b: "bf16[32, 8]"):
    t = torch.ops.aten.permute.default(x, [1, 0])
    p: "bf16[{}, 32][32, 1]" = torch.ops.aten.constant_pad_nd.default(t, [0, 0, 0, {}])
    y = torch.ops.aten.mm.default(p, b)
    return ({},)
)",
                                                rows, rows - 9, results),
                                    "test.fx.txt");
    return graph[node(graph, "p")].type.strides;
  };
  EXPECT_EQ(strides_for(16, "y"), (Shape{1, 16}));
  EXPECT_EQ(strides_for(15, "y"), (Shape{32, 1}));  // its columns would be misaligned
  EXPECT_EQ(strides_for(16, "y, p"), (Shape{32, 1}));
}

}  // namespace
}  // namespace fusescope::testing
