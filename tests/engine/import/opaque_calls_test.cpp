// Calls that are kept whole, and what is still known of their results.

#include <gmock/gmock.h>

#include "engine/compile.h"
#include "tests/engine/import/graph_text.h"

namespace fusescope::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

TEST(OpaqueCalls, OfCommonOpsHaveTheirShapesInferred) {
  const std::pair<const char*, const char*> cases[]{
      {"r = @max_pool2d_with_indices.default(x, [2, 2], [], [0, 0], [1, 1], True); z = r[1]",
       "i64[2, 4, 5, 6]"},
      {"z = @avg_pool2d.default(x, [3], [2], [1])", "f16[2, 4, 5, 6]"},
      {"z = torch.nn.functional.adaptive_avg_pool2d(x, 2)", "f16[2, 4, 2, 2]"},
      {"z = torch.nn.functional.interpolate(x, None, 1.5, 'bicubic')", "f16[2, 4, 13, 16]"},
      {"r = @topk.default(x, 3, 1); z = r[0]", "f16[2, 3, 9, 11]"}};
  for (const auto& [lines, type] : cases) {
    const Graph graph = parse("x: f16[2, 4, 9, 11], w: f16[6, 4, 3, 3], t: f16[4, 5, 3, 3]",
                              std::string(lines) + "\nreturn z");
    EXPECT_EQ(shown_type(graph, "z"), type) << lines;
  }
}

TEST(OpaqueCalls, OfUnknownShapeLeaveTheRestPlanned) {
  const std::string text = function("x: f32[4]", R"(odd = torch.ops.mine.odd.default(x)
      after = @neg.default(odd)
      apart = @sin.default(x)
      return (after, apart))");
  const Graph graph = imported(text).graph;
  EXPECT_THAT(graph.notes, ElementsAre(HasSubstr("'odd' (odd), and 1 call after")));
  EXPECT_EQ(std::ranges::count_if(graph.calls, &Call::shape_unknown), 2);
  EXPECT_EQ(std::ranges::count(compile(graph, {}, {}).launches, "generated",
                               [](const Launch& each) { return each.facts.kind; }),
            1);

  const Graph typed = imported(text, with_inputs({"odd=f16[7]"})).graph;
  EXPECT_THAT(typed.notes, IsEmpty());
  EXPECT_EQ(shown_type(typed, "after"), "f16[7]");
}

TEST(OpaqueCalls, IncludeThoseOnComplexNumbers) {
  const Imported result =
      imported(function("x: f32[4, 2][2, 1], turn: c64[4]", R"(c: c64[4] = @view_as_complex.default(x)
      m: c64[4] = @mul.Tensor(c, turn)
      size: f32[4] = @abs.default(m)
      y = @sin.default(size)
      return y)"));
  EXPECT_THAT(opaque_ops(result.graph), ElementsAre("view_as_complex", "mul", "abs"));
  EXPECT_EQ(dense_bytes(named(result.graph, "m").type), 32);
  EXPECT_THAT(result.report.notes, ElementsAre(HasSubstr("c64")));
}

TEST(OpaqueCalls, OfARotaryEmbeddingKeepTheShapesKnown) {
  const Graph graph = parse("x: f32[3, 4, 2], turn: c64[4]", R"(c = @view_as_complex.default(x)
      row = @view.default(turn, [1, 4])
      m = @mul.Tensor(c, row)
      real = @view_as_real.default(m)
      y = @sin.default(real)
      return y)");
  EXPECT_THAT(opaque_ops(graph), ElementsAre("view_as_complex", "mul", "view_as_real"));
  EXPECT_EQ(shown_type(graph, "y"), "f32[3, 4, 2]");
}

}  // namespace
}  // namespace fusescope::testing
