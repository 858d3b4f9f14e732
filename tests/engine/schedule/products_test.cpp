// What a matmul's launch takes in: cuBLASLt's epilogues, and all around a matvec kernel.

#include <gmock/gmock.h>

#include "engine/explain/explain.h"
#include "tests/support/rewrite_graphs.h"

namespace fusescope::testing {
namespace {

using ::testing::EndsWith;

std::string summaries_of(const Graph& graph, const std::vector<std::string>& decisions = {}) {
  std::vector<std::string> all;
  for (const Launch& launch : compiled(graph, decisions).launches) all.push_back(launch.facts.summary);
  return join(all, " | ");
}

std::size_t launch_count(const Graph& graph, const std::vector<std::string>& decisions = {}) {
  return compiled(graph, decisions).launches.size();
}

TEST(BlasEpilogues, AreTakenInAnyArrangement) {
  EXPECT_THAT(summaries_of(linear_graph({"y = aten.relu.default(z)"})), EndsWith("+ bias, ReLU"));
  EXPECT_THAT(summaries_of(linear_graph({"y = aten.add.Tensor(r, z)"})), EndsWith("+ bias + addend"));
  EXPECT_THAT(summaries_of(linear_graph({"s = aten.add.Tensor(z, r)", "y = aten.clamp_min.default(s, 0)"})),
              EndsWith("+ bias + addend, ReLU"));
  EXPECT_THAT(summaries_of(linear_graph({"y = aten.gelu.default(z, approximate = 'tanh')"})),
              EndsWith("+ bias, tanh GELU"));
  const Program both = compiled(linear_graph(tanh_gelu_steps(), "y, z"));
  ASSERT_EQ(both.launches.size(), 1U);
  EXPECT_EQ(both.buffers[std::get<MatmulCall>(both.launches[0].work).before_activation.value().buffer].name,
            "z");
}

TEST(BlasEpilogues, OtherFunctionsKeepTheirKernels) {
  for (const Statements& after : std::vector<Statements>{
           {"y = aten.gelu.default(z)"},
           tanh_gelu_steps("0.04472"),
           {"y = aten.clamp_min.default(z, 0.125)"},
           {"y = aten.sub.Tensor(z, r)"},
           {"y = aten.add.Tensor(z, r, alpha = 2)"},
           {"y = aten.add.Tensor(z, z)"},
           {"a = aten.relu.default(z)", "y = aten.add.Tensor(a, r)"},
           {"f = aten.flip.default(r, [0])", "y = aten.add.Tensor(z, f)"},
           {"f = aten.flip.default(z, [1])", "y = aten.relu.default(f)"},
           {"a = aten.relu.default(z)", "y = prims.convert_element_type.default(a, torch.float32)"}})
    EXPECT_EQ(launch_count(linear_graph(after)), 2U) << after.back();
  const Statements relu{"y = aten.relu.default(z)"};
  EXPECT_EQ(launch_count(linear_graph(relu, "y, z")), 2U);
  EXPECT_EQ(launch_count(linear_graph(relu, "y", 50)), 2U);
  for (const std::string decision : {"z.fuse=off", "y.block=64", "z.memory=global", "z.rounding=eager"})
    EXPECT_EQ(launch_count(linear_graph(relu), {decision}), 2U) << decision;
}

TEST(ConvolutionEpilogues, AreABiasAnAddendAndARelu) {
  EXPECT_THAT(summaries_of(convolution_graph({}, "z")), EndsWith("3, 3] + bias, channels last"));
  EXPECT_THAT(summaries_of(convolution_graph({"s = aten.add.Tensor(z, r)", "y = aten.relu.default(s)"})),
              EndsWith("+ bias + addend, ReLU, channels last"));
}

TEST(ConvolutionEpilogues, OtherFunctionsKeepTheirKernels) {
  for (const std::string after :
       {"y = aten.gelu.default(z, approximate = 'tanh')", "y = aten.add.Tensor(z, rows)",
        "y = aten.add.Tensor(z, line)", "y = aten.hardtanh.default(z, 0, 6)"})
    EXPECT_EQ(launch_count(convolution_graph({after})), 2U) << after;
  const Statements relu{"y = aten.relu.default(z)"};
  EXPECT_EQ(launch_count(convolution_graph(relu, "y, z")), 2U);
  EXPECT_EQ(launch_count(convolution_graph(relu, "y", 2)), 2U);
  EXPECT_EQ(launch_count(convolution_graph(relu), {"y.block=64"}), 2U);
}

TEST(SiblingMatmuls, OfOneSizeAreABatch) {
  EXPECT_EQ(summaries_of(siblings_graph()), "cuBLASLt, bf16[40, 32] x 3 of bf16[32, 24]");
  EXPECT_EQ(rewrites_of(siblings_graph()), "shared-operand");
  EXPECT_EQ(launch_count(siblings_graph(), {"k.rewrite=off"}), 3U);
  EXPECT_EQ(launch_count(siblings_graph(), {"q.algorithm=1"}), 1U);
  EXPECT_EQ(launch_count(siblings_graph(), {"v.algorithm=1"}), 2U);
}

TEST(SiblingMatmuls, ADecisionIsFollowedOrRefused) {
  EXPECT_EQ(launch_count(siblings_graph(), {"v.apart=q,k"}), 2U);
  const Graph graph = graph_of(
      R"(x: "bf16[40, 32]", w: "bf16[32, 32]", u: "bf16[32, 32]")",
      {"q = aten.mm.default(x, w)", "k = aten.mm.default(x, u)", "y = aten.relu.default(k)"}, "q, y");
  EXPECT_EQ(rewrites_of(graph), "");
  EXPECT_EQ(rewrites_of(graph, {"q.rewrite=on"}), "shared-operand");
  EXPECT_THAT(verdict(graph, {"q.rewrite=on", "q.apart=k"}), ::testing::HasSubstr("no two of these matmuls"));
  const Graph mlp = gated_mlp_graph(1, 1024, 4096);
  EXPECT_EQ(rewrites_of(mlp, {"up.apart=gate"}), "");
  EXPECT_THAT(verdict(mlp, {"up.impl=generated", "up.algorithm=1"}),
              ::testing::HasSubstr("needs impl=cublas"));
}

TEST(Matvec, NoValueInEffectIsListedAsRefused) {
  for (const DecisionInfo& info : list_decisions(compiled(gated_mlp_graph(1, 256, 256)), "")) {
    for (const Choice& choice : info.choices)
      EXPECT_FALSE(choice.refusal && choice.value == info.effective) << info.key.node;
  }
}

TEST(SiblingMatmuls, NearMissesStayApart) {
  EXPECT_EQ(launch_count(siblings_graph("bf16[32, 32]")), 2U);
  EXPECT_EQ(launch_count(siblings_graph("bf16[32, 24][1, 32]")), 2U);
  EXPECT_EQ(launch_count(siblings_graph("bf16[32, 24]", "other")), 2U);
  EXPECT_EQ(rewrites_of(load_graph(source_path("assets/examples/all_reduce.fx.txt"))), "");
  // The second one's weights come from the first one's result.
  const Graph chained = graph_of(R"(x: "bf16[32, 32]", w: "bf16[32, 32]")",
                                 {"y = aten.mm.default(x, w)", "z = aten.mm.default(x, y)"}, "y, z");
  EXPECT_EQ(launch_count(chained), 2U);
}

TEST(Matvec, TakesTheNormBeforeItAndTheGateAndResidualAfter) {
  const Graph graph = gated_mlp_graph(1, 1024, 4096);
  EXPECT_EQ(summaries_of(graph),
            "matvec kernel, bf16[1, 1024] x bf16[1024, 4096] and bf16[1024, 4096], with a prologue and an "
            "epilogue | "
            "matvec kernel, bf16[1, 4096] x bf16[4096, 1024], with an epilogue");
  EXPECT_EQ(rewrites_of(graph), "shared-operand");
  EXPECT_EQ(rewrites_of(graph, {"up.rewrite=off"}), "");
  EXPECT_EQ(rewrites_of(graph, {"up.impl=cublas"}), "");
  EXPECT_EQ(compiled(graph, {"down.algorithm=1"}).launches.at(1).facts.impl, "cublas");
  EXPECT_EQ(launch_count(graph, {"mean.block=128"}), 3U);
  EXPECT_EQ(launch_count(gated_mlp_graph(1, 1024, 4096, "y, normed")), 3U);
}

TEST(Matvec, NoLaunchComputesOnlyOneElementForIt) {
  const Graph graph =
      graph_of(R"(x: "bf16[2, 512]", w: "bf16[512, 512][1, 512]", t: "bf16[1]")",
               {"e = aten.exp.default(t)", "scale = aten.rsqrt.default(e)", "a = aten.mul.Tensor(x, scale)",
                "h = aten.mm.default(a, w)", "b = aten.mul.Tensor(h, scale)", "y = aten.mm.default(b, w)"},
               "y");
  EXPECT_EQ(launch_count(graph), 2U);
}

TEST(Matvec, IsOnlyForFewRowsOfAlignedWeights) {
  const auto impl_of = [](const std::string& x, const std::string& w) {
    const Graph graph =
        graph_of(fmt::format(R"(x: "{}", w: "{}")", x, w), {"y = aten.mm.default(x, w)"}, "y");
    return compiled(graph).launches.at(0).facts.impl;
  };
  EXPECT_EQ(impl_of("f16[16, 512]", "f16[512, 1001][1, 512]"), "generated");
  EXPECT_EQ(impl_of("f16[17, 512]", "f16[512, 1024][1, 512]"), "cublas");
  EXPECT_EQ(impl_of("f16[1, 512]", "f16[512, 1024]"), "cublas");
  EXPECT_EQ(impl_of("f16[1, 516]", "f16[516, 1024][1, 516]"), "cublas");
  EXPECT_EQ(impl_of("f32[1, 512]", "f32[512, 1024][1, 512]"), "cublas");
}

TEST(Matvec, ProductsOfOtherRowsAreNotSiblings) {
  const Graph graph = graph_of(R"(x: "bf16[2, 512]", w: "bf16[512, 512][1, 512]")",
                               {"a = aten.slice.Tensor(x, 0, 0, 1)", "b = aten.slice.Tensor(x, 0, 1, 2)",
                                "y = aten.mm.default(a, w)", "z = aten.mm.default(b, w)"},
                               "y, z");
  EXPECT_EQ(rewrites_of(graph), "");
  EXPECT_EQ(launch_count(graph), 2U);
}

TEST(Matvec, FetchesEarlyOnlyWeightsThatNoLaunchWrites) {
  const auto source_of_last = [](const std::string& weights, int architecture) {
    const Graph graph =
        graph_of(R"(x: "bf16[1, 512]", w: "bf16[512, 512][1, 512]")",
                 {"made = aten.neg.default(w)", fmt::format("y = aten.mm.default(x, {})", weights)}, "y");
    return source_of(compile(graph, {}, {.architecture = architecture}).launches.back());
  };
  const auto loads_first = [](const std::string& source) {
    return source.find("product.start_loading") < source.find("follow_earlier_launch();");
  };
  EXPECT_TRUE(loads_first(source_of_last("w", 90)));
  EXPECT_FALSE(loads_first(source_of_last("made", 90)));
  EXPECT_EQ(source_of_last("w", 80).find("follow_earlier_launch"), std::string::npos);
}

TEST(Fusion, DoesNotHoldEveryChunkOfALossToSaveALaunch) {
  Statements statements;
  for (int i = 0; i < 3; ++i) {
    statements =
        statements +
        Statements{fmt::format("h{} = aten.slice.Tensor(h, 0, {}, {})", i, 512 * i, 512 * i + 512),
                   fmt::format("t{} = aten.slice.Tensor(t, 0, {}, {})", i, 512 * i, 512 * i + 512),
                   fmt::format("logits{0} = aten.mm.default(h{0}, w)", i),
                   fmt::format("loss{0} = aten.cross_entropy_loss.default(logits{0}, t{0}, None, 2)", i),
                   i == 0 ? "total0 = aten.neg.default(loss0)"
                          : fmt::format("total{0} = aten.sub.Tensor(total{1}, loss{0})", i, i - 1)};
  }
  const Graph graph =
      graph_of(R"(h: "bf16[1536, 64]", w: "bf16[64, 32768]", t: "i64[1536]")", statements, "total2");
  EXPECT_LT(compiled(graph).peak_bytes, 33 << 20);
}

}  // namespace
}  // namespace fusescope::testing
