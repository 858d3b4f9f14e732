#include <gmock/gmock.h>

#include <cmath>

#include "tests/engine/import/evaluation.h"
#include "tests/engine/schedule/small_graphs.h"

namespace fusescope::testing {
namespace {

// Groups of 4 channels in 2 images.
Graph group_statistics(const std::string& strides) {
  return graph_of(fmt::format(R"(x: "f32[2, 8, 4, 32768][{}]")", strides),
                  {"v = aten.var.correction(x, [2, 3], correction = 0)", "m = aten.amax.default(x, [2, 3])"},
                  "v, m");
}

TEST(StagedReductions, ReadChannelsLastGroupsOnceAndDownTheirColumns) {
  const Program program = compiled(group_statistics("1048576, 4, 1, 32"));
  EXPECT_EQ(program.launches[0].facts.family, "column");
  std::int64_t bytes = 0;
  for (const Launch& launch : program.launches) bytes += launch.facts.bytes;
  EXPECT_LT(bytes, 9 << 20);
  EXPECT_EQ(compiled(group_statistics("1048576, 131072, 32768, 1")).launches[0].facts.family, "row");
}

TEST(StagedReductions, GiveTheSameResults) {
  // Channel c of each group is 100 + c, and 2 more or less by turns.
  Elements x(1 << 21);
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = static_cast<double>(98 + i / 32768 % 4 + i % 2 * 4);
  const Graph graph = group_statistics("1048576, 4, 1, 32");
  EXPECT_THAT(output_of(graph, {{"x", x}}, 0), ::testing::Each(::testing::DoubleNear(4 + 1.25, 1e-6)));
  EXPECT_THAT(output_of(graph, {{"x", x}}, 1), ::testing::Each(105));
}

}  // namespace
}  // namespace fusescope::testing
