#include <gmock/gmock.h>

#include "engine/explain.h"
#include "tests/support/graphs.h"

namespace fusescope::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

Graph softmax() {
  return graph_of(
      R"(x: "f32[8, 64]")",
      {"m = aten.amax.default(x, [1], True)", "d = aten.sub.Tensor(x, m)", "e = aten.exp.default(d)",
       "s = aten.sum.dim_IntList(e, [1], True)", "y = aten.div.Tensor(e, s)"},
      "y");
}

Graph around_matmul() {
  return graph_of(R"(x: "f32[8, 8]")",
                  {"a = aten.neg.default(x)", "mm = aten.mm.default(a, a)", "b = aten.add.Tensor(a, mm)"},
                  "b");
}

std::string plan_of(const Graph& graph, const std::vector<std::string>& decisions = {}) {
  return launches_of(graph, compiled(graph, decisions));
}

NodeId node(const Graph& graph, const std::string& name) { return nodes_named(graph, name).at(0); }

TEST(Fusion, JoinsAReductionWithItsProducersAndReaders) { EXPECT_EQ(plan_of(softmax()), "m d e s y"); }

TEST(Fusion, JoinsSiblingsThatReadOneTensor) {
  const Graph graph =
      graph_of(R"(x: "f32[64]", z: "f32[64]")",
               {"a = aten.neg.default(x)", "b = aten.exp.default(x)", "c = aten.exp.default(z)"}, "a, b, c");
  EXPECT_EQ(plan_of(graph), "a b | c");
  EXPECT_EQ(plan_of(graph, {"a.apart=b"}), "a | b | c");
  EXPECT_EQ(plan_of(graph, {"a.fuse=c"}), "a b c");
  EXPECT_EQ(explain(graph, {}, {}, "a", "c").rule, Rule::NoGain);
}

TEST(Fusion, DropsUnusedNodesAndLaunchesNothingForViews) {
  const Graph graph = graph_of(R"(x: "f32[4, 8]")",
                               {"dead = aten.exp.default(x)", "t = aten.permute.default(x, [1, 0])"}, "t");
  const Program program = compiled(graph);
  EXPECT_TRUE(program.launches.empty());
  EXPECT_EQ(program.outputs[0]->type.strides, (Shape{1, 8}));
  EXPECT_THAT(verdict(graph, {"dead.fuse=off"}), HasSubstr("'dead' is unused"));
}

TEST(Fusion, OffSendsEveryReaderToALaterKernel) {
  EXPECT_EQ(plan_of(softmax(), {"e.fuse=off"}), "m d e | s y");
  EXPECT_EQ(plan_of(softmax(), {"*.fuse=off"}), "m | d | e | s | y");
  EXPECT_EQ(plan_of(softmax(), {"*.fuse=off", "d.fuse=e"}), "m | d e | s | y");
}

TEST(Fusion, OffOnAViewStoresItsBase) {
  const Graph graph =
      graph_of(R"(x: "f32[4, 8]")",
               {"a = aten.neg.default(x)", "v = aten.view.default(a, [32])", "b = aten.exp.default(v)"}, "b");
  EXPECT_EQ(plan_of(graph), "a v b");
  EXPECT_EQ(plan_of(graph, {"v.fuse=off"}), "a | v b");
  EXPECT_THROW((void)toggle_edge(graph, {}, {}, node(graph, "a"), node(graph, "v")), Refused);
}

TEST(Fusion, RecomputeRepeatsANodeOrStoresItOnce) {
  EXPECT_EQ(plan_of(around_matmul()), "a | mm | b");
  EXPECT_EQ(plan_of(around_matmul(), {"a.recompute=on"}), "a | mm | a b");
  EXPECT_EQ(plan_of(softmax(), {"s.fuse=off"}), "m d e s | d e y");
  EXPECT_EQ(plan_of(softmax(), {"s.fuse=off", "e.recompute=off"}), "m d e s | y");
  EXPECT_THAT(verdict(softmax(), {"s.recompute=on"}), HasSubstr("'s' is not pointwise"));
}

TEST(Fusion, EveryRefusalNamesItsRuleAndNodes) {
  EXPECT_THAT(verdict(around_matmul(), {"a.fuse=mm"}),
              AllOf(HasSubstr("'mm' is a matmul"), HasSubstr("[rule: barrier]")));
  EXPECT_THAT(verdict(around_matmul(), {"a.fuse=b"}),
              AllOf(HasSubstr("'mm' has to run between"), HasSubstr("[rule: cycle]")));
  EXPECT_THAT(verdict(softmax(), {"m.fuse=y", "e.apart=s"}),
              AllOf(HasSubstr("e.apart=s keeps"), HasSubstr("[rule: decided]")));

  const Graph graph = graph_of(R"(x: "f32[8, 8]", z: "f32[5, 3]")",
                               {"s = aten.sum.dim_IntList(x, [1])", "y = aten.add.Tensor(x, s)",
                                "t = aten.sum.default(z)", "n = aten.neg.default(z)"},
                               "y, t, n");
  EXPECT_THAT(verdict(graph, {"s.fuse=t"}),
              AllOf(HasSubstr("'t' reduces axes [0, 1] of [5, 3]"), HasSubstr("[rule: reduction-axes]")));
  EXPECT_THAT(verdict(graph, {"y.fuse=n"}),
              AllOf(HasSubstr("cannot also store 'n'"), HasSubstr("[rule: shape]")));
  EXPECT_THAT(verdict(graph, {"s.fuse=y"}),
              AllOf(HasSubstr("'y' reads results of 's'"), HasSubstr("[rule: reduction-result]")));
}

TEST(LaunchShapes, ASumOverACatFillsTheGpu) {
  const Graph graph =
      graph_of(R"(q: "bf16[2048, 768]", k: "bf16[2048, 768]", v: "bf16[2048, 768]")",
               {"all = aten.cat.default([q, k, v], 1)", "s = aten.sum.dim_IntList(all, [0])"}, "all, s");
  EXPECT_GE(compiled(graph).launches.at(0).kernel.grid, Target{}.multiprocessors);
}

TEST(LaunchShapes, AKnobIsListedOnTheNodeThatItWasSetOn) {
  const Graph graph =
      graph_of(R"(x: "f32[64, 512]")", {"e = aten.exp.default(x)", "s = aten.sum.dim_IntList(e, [1])"}, "s");
  const std::vector<DecisionInfo> listed = list_decisions(graph, schedule_of({"e.block=64"}), {}, "s");
  const auto block =
      std::ranges::find(listed, Knob::Block, [](const DecisionInfo& info) { return info.key.knob; });
  ASSERT_NE(block, listed.end());
  EXPECT_EQ(block->key.node, "e");
  EXPECT_EQ(block->value, "64");
}

TEST(Fusion, WhatIsMerelySlowCanBeForced) {
  const Graph graph = graph_of(R"(x: "f32[4096, 64]")",
                               {"s = aten.sum.dim_IntList(x, [0])", "y = aten.div.Tensor(x, s)"}, "y");
  EXPECT_EQ(plan_of(graph), "s | y");
  const Program forced = compiled(graph, {"s.fuse=y"});
  EXPECT_EQ(launches_of(graph, forced), "s y");
  EXPECT_THAT(forced.notes, ::testing::ElementsAre(HasSubstr("s.fuse=y is likely to be slow")));
}

TEST(Fusion, ForcingWhatAlreadyHoldsChangesNothing) {
  const Graph graph =
      graph_of(R"(x: "f32[8, 8]", w: "f16[8]")",
               {"c = prims.convert_element_type.default(w, torch.float32)", "a = aten.mul.Tensor(x, c)",
                "mm = aten.mm.default(a, a)", "b = aten.add.Tensor(mm, c)"},
               "b");
  EXPECT_EQ(plan_of(graph), "c a | mm | c b");
  EXPECT_EQ(plan_of(graph, {"c.fuse=a"}), plan_of(graph));
}

TEST(Fusion, ACollectiveIsABarrierWithOneRank) {
  const Explanation why = explain(data_graph("check/allreduce_shared"), {}, {}, "mul", "sub");
  EXPECT_FALSE(why.same_kernel);
  EXPECT_EQ(why.rule, Rule::Cycle);
  EXPECT_THAT(why.kernel, HasSubstr("'all_reduce' has to run between"));
}

TEST(Fusion, ALongChainIsNoProblem) {
  std::vector<std::string> statements;
  statements.reserve(3000);
  for (int i = 0; i < 3000; ++i)
    statements.push_back(fmt::format("v{} = aten.add.Tensor(v{}, v{})", i + 1, i, i));
  EXPECT_LE(compiled(graph_of(R"(v0: "f32[64]")", statements, "v3000")).launches.size(), 20);
}

TEST(Edges, AClickCutsAndAnotherRestores) {
  const Graph graph = softmax();
  const NodeId d = node(graph, "d");
  const NodeId e = node(graph, "e");
  EXPECT_TRUE(is_fused(graph, compiled(graph), d, e));
  const Schedule cut = toggle_edge(graph, {}, {}, d, e);
  EXPECT_EQ(cut, schedule_of({"d.apart=e"}));
  EXPECT_FALSE(is_fused(graph, compile(graph, cut, {}), d, e));
  EXPECT_EQ(toggle_edge(graph, cut, {}, d, e), Schedule{});
  EXPECT_EQ(toggle_edge(graph, schedule_of({"*.fuse=off"}), {}, d, e),
            schedule_of({"*.fuse=off", "d.fuse=e"}));
  EXPECT_THROW((void)toggle_edge(graph, {}, {}, node(graph, "x"), d), Refused);
}

TEST(Lists, AChainOfForeachOpsIsOneLaunchWithOneBody) {
  const Graph graph = data_graph("bench/foreach_adamw");
  const Program program = compiled(graph);
  ASSERT_EQ(program.launches.size(), 1);
  EXPECT_THAT(program.launches[0].kernel.source, ::testing::Not(HasSubstr("entry[0]")));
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
  const std::vector<DecisionInfo> listed = list_decisions(clipping_graph(30), {}, {}, "scaled");
  for (const Knob knob : {Knob::Foreach, Knob::Block})
    EXPECT_EQ(std::ranges::count(listed, knob, [](const DecisionInfo& info) { return info.key.knob; }), 1);
}

TEST(Lists, ClippingTwoThousandTensorsTakesThreeLaunchesOfShortKernels) {
  const Program program = compiled(clipping_graph(2000));
  EXPECT_EQ(program.launches.size(), 3);
  for (const Launch& launch : program.launches) EXPECT_LT(launch.kernel.source.size(), 4000);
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
  const Kernel kernel =
      compiled(graph, {"sum_1.block=512", "sum_1.split=33", "sum_1.num_stages=4"}).launches[0].kernel;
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
  EXPECT_EQ(compiled(graph, {"a.algorithm=2"}).launches[0].algorithm, 2);
  EXPECT_THAT(verdict(graph, {"y.algorithm=2"}), HasSubstr("'y' is not a matmul"));
}

TEST(Explain, DoesNotBlameAMatmulForAViewThatItReads) {
  const Graph graph = graph_of(
      R"(x: "f32[8, 8]")",
      {"a = aten.neg.default(x)", "t = aten.permute.default(a, [1, 0])", "mm = aten.mm.default(t, x)"}, "mm");
  EXPECT_THAT(explain(graph, {}, {}, "a", "t").kernel, HasSubstr("needs no kernel"));
}

TEST(Explain, CopesWithAGraphThatLaunchesNothing) {
  const Graph graph = graph_of("x: f32[0, 4]", {"y = aten.neg.default(x)"}, "y", "# donated: x");
  EXPECT_THAT(explain(graph, {}, {}, "x", "y").memory, HasSubstr("has no elements"));
}

TEST(Schedule, BadDecisionsSayWhatWouldWork) {
  EXPECT_EQ(to_string(parse_decision("fc1.weight.donate=on")), "fc1.weight.donate=on");
  EXPECT_EQ(parse_decision("a.b.fuse=c, d").key.node, "a.b");
  for (const char* text : {"", "a", "a.fuse", ".fuse=off", "a.fuze=off", "a.memory=heap", "a.block=-1",
                           "a.fuse=b,,c", "a.block="}) {
    EXPECT_THROW(parse_decision(text), UserError) << text;
  }
  EXPECT_THROW(compiled(softmax(), {"nobody.fuse=off"}), UserError);
  EXPECT_EQ(schedule_of({"a.fuse=off", "a.fuse=auto"}), Schedule{});
}

class EveryGraph : public ::testing::TestWithParam<std::string> {};

TEST_P(EveryGraph, ListsAsAcceptedExactlyWhatCompiles) {
  const Graph graph = data_graph(GetParam());
  for (const DecisionInfo& info : list_decisions(graph, {}, {})) {
    for (const Choice& choice : info.choices) {
      const std::string decision = to_string(Decision{info.key, choice.value});
      EXPECT_EQ(verdict(graph, {decision}), choice.refusal ? to_string(*choice.refusal) : "accepted")
          << decision;
    }
  }
}

TEST_P(EveryGraph, ExplainsEveryPair) {
  const Graph graph = data_graph(GetParam());
  for (const Node& a : graph.nodes) {
    for (const Node& b :
         std::span(graph.nodes.begin() + (&a - &*graph.nodes.begin()) + 1, graph.nodes.end())) {
      const Explanation why = explain(graph, {}, {}, a.name, b.name);
      EXPECT_NE(why.same_kernel, why.rule.has_value()) << a.name << " " << b.name;
      EXPECT_THAT(why.kernel, HasSubstr("'"));
      EXPECT_FALSE(why.memory.empty());
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Small, EveryGraph,
                         ::testing::Values("check/allreduce_shared", "check/cross_entropy",
                                           "check/layernorm_backward", "check/foreach_add",
                                           "hazards/donated_and_kept", "hazards/updated_input_stays_live"));

/// What PyTorch 2.11's Inductor makes of each graph in tests/data/bench.
struct Peer {
  const char* name;
  int kernels;
  double peak_mib;
};

TEST(Bench, NeedsNoMoreKernelsOrMemoryThanInductor) {
  for (const auto& [name, kernels, peak_mib] : std::vector<Peer>{{"bias_gelu", 1, 128},
                                                                 {"swiglu", 1, 86},
                                                                 {"rope", 1, 128},
                                                                 {"transpose_add", 1, 128},
                                                                 {"residual_rmsnorm", 1, 256},
                                                                 {"masked_softmax", 1, 256},
                                                                 {"long_softmax", 1, 256},
                                                                 {"cross_entropy", 2, 0},
                                                                 {"column_sum", 2, 0.5},
                                                                 {"batchnorm_relu", 3, 98},
                                                                 {"foreach_add", 1, 162.2},
                                                                 {"allreduce_inplace", 2, 64},
                                                                 {"allreduce_shared", 2, 128},
                                                                 {"shared_intermediate", 3, 128},
                                                                 {"rmsnorm_backward", 3, 176},
                                                                 {"layernorm_backward", 5, 120},
                                                                 {"gelu_mlp_backward", 10, 4.5},
                                                                 {"foreach_adamw", 4, 0}}) {
    const Program program = compiled(data_graph(std::string("bench/") + name));
    EXPECT_LE(std::ssize(program.launches) -
                  std::ranges::count(program.launches, LaunchKind::Collective, &Launch::kind),
              kernels)
        << name;
    EXPECT_LE(static_cast<double>(program.peak_bytes) / (1 << 20), peak_mib + 4) << name;
  }
}

}  // namespace
}  // namespace fusescope::testing
