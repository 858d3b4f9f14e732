#include <gmock/gmock.h>

#include "tests/engine/schedule/small_graphs.h"

namespace fusescope::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

TEST(Shape, ASumOverACatFillsTheGpu) {
  const Graph graph =
      graph_of(R"(q: "bf16[2048, 768]", k: "bf16[2048, 768]", v: "bf16[2048, 768]")",
               {"all = aten.cat.default([q, k, v], 1)", "s = aten.sum.dim_IntList(all, [0])"}, "all, s");
  EXPECT_GE(compiled(graph).launches.at(0).facts.grid, Target{}.multiprocessors);
}

TEST(Shape, AKnobIsListedOnTheNodeThatItWasSetOn) {
  const Graph graph =
      graph_of(R"(x: "f32[64, 512]")", {"e = aten.exp.default(x)", "s = aten.sum.dim_IntList(e, [1])"}, "s");
  const std::vector<DecisionInfo> listed =
      list_decisions(compile(graph, schedule_of({"e.block=64"}), {}), "s");
  const auto block =
      std::ranges::find(listed, Knob::Block, [](const DecisionInfo& info) { return info.key.knob; });
  ASSERT_NE(block, listed.end());
  EXPECT_EQ(block->key.node, "e");
  EXPECT_EQ(block->value, "64");
}

TEST(Lists, AChainOfForeachOpsIsOneLaunchWithOneBody) {
  const Graph graph = data_graph("bench/foreach_adamw");
  const Program program = compiled(graph);
  ASSERT_EQ(program.launches.size(), 1);
  EXPECT_THAT(source_of(program.launches[0]), ::testing::Not(HasSubstr("entry[0]")));
  EXPECT_EQ(program.arena_bytes, 0);
  EXPECT_EQ(compiled(graph, {"*.foreach=off"}).launches.size(), 72);
  EXPECT_EQ(compiled(graph, {"_foreach_sqrt.foreach=off"}).launches.size(), 72);
}

TEST(Lists, ANamedDecisionOnAChainIsFollowedOrRefused) {
  const Graph graph = data_graph("check/foreach_adamw");
  EXPECT_EQ(compiled(graph, {"*.foreach=off", "_foreach_sqrt.foreach=on"}).launches.size(), 1);
  EXPECT_THAT(verdict(graph, {"_foreach_mul.foreach=off", "_foreach_sqrt.foreach=on"}),
              HasSubstr("_foreach_mul.foreach=off holds [rule: decided]"));
}

TEST(Lists, TheKnobsOfALongListAreListedOnce) {
  const std::vector<DecisionInfo> listed = list_decisions(compile(clipping_graph(30), {}, {}), "scaled");
  for (const Knob knob : {Knob::Foreach, Knob::Block})
    EXPECT_EQ(std::ranges::count(listed, knob, [](const DecisionInfo& info) { return info.key.knob; }), 1);
}

TEST(Lists, ClippingTwoThousandTensorsTakesThreeLaunchesOfShortKernels) {
  const Program program = compiled(clipping_graph(2000));
  EXPECT_EQ(program.launches.size(), 3);
  for (const Launch& launch : program.launches) EXPECT_LT(source_of(launch).size(), 4000);
}

TEST(Order, ConsumesALargeValueBeforeMakingTheNext) {
  const Graph graph = graph_of(R"(x: "f32[256, 4]", w: "f32[4, 256]", v: "f32[4, 256]")",
                               {"a = aten.mm.default(x, w)", "b = aten.mm.default(x, v)",
                                "sa = aten.sum.dim_IntList(a, [1])", "sb = aten.sum.dim_IntList(b, [1])"},
                               "sa, sb");
  EXPECT_EQ(plan_of(graph), "a | sa | b | sb");
}

TEST(Order, OverlapsACollectiveWithIndependentWork) {
  const Graph graph = data_graph("hazards/collective_lifetime");
  const Program program = compiled(graph, {"all_reduce.overlap=on"});
  EXPECT_EQ(launches_of(graph, program), "all_reduce | mul | mm | wait_tensor add");
  EXPECT_EQ(program.launches[0].joins_before, 3);
  EXPECT_EQ(compiled(graph).launches[0].joins_before, std::nullopt);
}

TEST(Shape, KnobsChangeTheKernelOrAreRefusedWithFigures) {
  const Graph graph = data_graph("bench/column_sum");
  const KernelCall kernel = std::get<KernelCall>(
      compiled(graph, {"sum_1.block=512", "sum_1.split=33", "sum_1.num_stages=4"}).launches[0].work);
  EXPECT_EQ(kernel.block, 512);
  EXPECT_EQ(kernel.grid, 132);
  EXPECT_THAT(kernel.source, HasSubstr("async_wait<3>()"));
  EXPECT_THAT(verdict(graph, {"sum_1.unroll=16", "sum_1.num_stages=8"}),
              AllOf(HasSubstr("8 stages of 64.0 KiB"), HasSubstr("a block has 227.0 KiB"),
                    HasSubstr("[rule: shared-memory]")));
  EXPECT_THAT(verdict(graph, {"sum_1.num_stages=9"}), HasSubstr("from 1 to 8"));
  EXPECT_THAT(verdict(graph, {"sum_1.persistent=on"}), HasSubstr("is a column kernel"));
  EXPECT_THAT(verdict(softmax(), {"s.split=2"}), HasSubstr("goes through each row again"));
  EXPECT_THAT(verdict(softmax(), {"m.block=64", "y.block=128"}), HasSubstr("[rule: decided]"));
  EXPECT_EQ(verdict(softmax(), {"*.num_stages=2", "*.split=2"}), "accepted");
}

TEST(Shape, AColumnKernelWithManyLargeTensorsLoadsThroughARing) {
  const auto summary = [](const std::string& results, const std::vector<std::string>& decisions = {}) {
    const Graph graph = graph_of(
        R"(a: "bf16[8192, 256]", b: "bf16[8192, 256]", c: "bf16[8192, 256]")",
        {"p = aten.mul.Tensor(a, b)", "q = aten.add.Tensor(p, c)", "y = aten.sum.dim_IntList(q, [0])"},
        results);
    return compiled(graph, decisions).launches.at(0).facts.summary;
  };
  EXPECT_THAT(summary("y, q"), HasSubstr("4 stages"));
  EXPECT_THAT(summary("y"), ::testing::Not(HasSubstr("stages")));
  EXPECT_THAT(summary("y, q", {"y.unroll=2"}), ::testing::Not(HasSubstr("stages")));
}

TEST(Shape, ANumberThatNoKernelTakesIsRefusedOnEveryNodeToo) {
  EXPECT_THAT(verdict(softmax(), {"*.num_stages=9"}), HasSubstr("a number from 1 to 8"));
  EXPECT_THAT(verdict(softmax(), {"*.block=96"}), HasSubstr("a power of two from 32 to 1024"));
}

TEST(Shape, ASplitMustFitTheGrid) {
  const Graph graph = graph_of("x: f32[1048576, 64]", {"s = aten.sum.dim_IntList(x, [1])"}, "s");
  EXPECT_THAT(verdict(graph, {"s.split=2048"}), HasSubstr("a launch has at most 2147483647"));
}

TEST(Library, AnAlgorithmForAddmmIsOneForItsMatmul) {
  const Graph graph =
      graph_of(R"(x: "f32[8, 8]")", {"a = aten.addmm.default(x, x, x)", "y = aten.silu.default(a)"}, "y");
  EXPECT_EQ(std::get<MatmulCall>(compiled(graph, {"a.algorithm=2"}).launches[0].work).algorithm, 2);
  EXPECT_THAT(verdict(graph, {"y.algorithm=2"}), HasSubstr("'y' is not a matmul"));
}

}  // namespace
}  // namespace fusescope::testing
