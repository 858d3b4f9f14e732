#include <gmock/gmock.h>

#include "tests/engine/schedule/small_graphs.h"

namespace fusescope::testing {
namespace {

Graph scaled_by_root(const std::string& x, const std::string& scale) {
  return graph_of(fmt::format(R"(x: "bf16[{}]", v: "f32[{}]")", x, scale),
                  {"s = aten.sqrt.default(v)", "r = aten.reciprocal.default(s)", "y = aten.mul.Tensor(x, r)"},
                  "y");
}

TEST(Broadcasts, ACostlyValueOfEachColumnIsComputedOnce) {
  EXPECT_EQ(plan_of(scaled_by_root("100000, 256", "256")), "s r | y");
  EXPECT_EQ(plan_of(scaled_by_root("100000, 256", "256"), {"r.recompute=on"}), "s r y");
}

TEST(Broadcasts, ItIsRepeatedWhereThatTakesLessThanALaunch) {
  EXPECT_EQ(plan_of(scaled_by_root("1000, 256", "256")), "s r y");
  EXPECT_EQ(plan_of(scaled_by_root("100000, 256", "100000, 1")), "s r y");
}

TEST(Broadcasts, ALookupThatEveryRowRepeatsIsMadeOnce) {
  const Graph graph =
      graph_of(R"(x: "bf16[8192, 2401]", table: "bf16[169]", at: "i64[2401]")",
               {"bias = aten.gather.default(table, 0, at)", "y = aten.add.Tensor(x, bias)"}, "y");
  EXPECT_EQ(plan_of(graph), "bias | y");
}

TEST(Roots, AValueIsStoredBeforeItIsWidened) {
  const Graph graph = graph_of(R"(a: "bf16[4096, 64]", b: "bf16[4096, 64]", c: "bf16[4096, 64]")",
                               {"p = aten.mul.Tensor(a, b)", "q = aten.add.Tensor(p, c)",
                                "w = prims.convert_element_type.default(q, torch.float32)",
                                "s = aten.sum.dim_IntList(w, [0])", "y = aten.sub.Tensor(w, s)"},
                               "y");
  const Program program = compiled(graph);
  EXPECT_NE(find_buffer(program, "q"), nullptr);
  EXPECT_EQ(find_buffer(program, "w"), nullptr);
}

TEST(Transposing, IsLeftOutOfALargeReduction) {
  const Graph graph = graph_of(R"(x: "bf16[8192, 256]")",
                               {"s = aten.sum.dim_IntList(x, [0])", "t = aten.permute.default(x, [1, 0])",
                                "y = aten.clone.default(t, memory_format = torch.contiguous_format)"},
                               "s, y");
  EXPECT_EQ(compiled(graph).launches.back().facts.family, "tiled");
}

TEST(Padding, DoesNotBreakUpVectorsThatAreInBounds) {
  const Graph graph = graph_of(R"(x: "bf16[16, 104]")",
                               {"s = aten.slice.Tensor(x, 1, 0, 97)", "e = aten.exp.default(s)",
                                "y = aten.constant_pad_nd.default(e, [0, 7])"},
                               "y");
  EXPECT_THAT(compiled(graph).launches[0].listing.source, ::testing::HasSubstr("load<8>(x_ + col)"));
}

Graph counters(int count) {
  std::vector<std::string> parameters;
  std::vector<std::string> statements;
  for (int i = 0; i < count; ++i) {
    parameters.push_back(fmt::format(R"(n{}: "i64[]")", i));
    statements.push_back(fmt::format("a{0} = aten.add.Tensor(n{0}, 1)", i));
    statements.push_back(fmt::format("c{0} = aten.copy_.default(n{0}, a{0})", i));
  }
  return graph_of(join(parameters, ", "), statements, "");
}

TEST(SmallKernels, OfEveryLayerAreOneLaunch) {
  const Graph graph = counters(6);
  const Program program = compiled(graph);
  EXPECT_EQ(program.launches.size(), 1);
  EXPECT_EQ(program.arena_bytes, 0);
  EXPECT_EQ(compiled(counters(3)).launches.size(), 3);
}

TEST(SmallKernels, ADecisionTakesOneOut) {
  EXPECT_EQ(compiled(counters(6), {"a0.apart=a1"}).launches.size(), 2);
}

}  // namespace
}  // namespace fusescope::testing
