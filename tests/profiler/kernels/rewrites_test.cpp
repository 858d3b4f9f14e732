// Rewritten calls, epilogues and matvec kernels, against the reference of the graph as it was.

#include <gmock/gmock.h>

#include "tests/profiler/devices.h"
#include "tests/support/rewrite_graphs.h"

namespace fusescope::testing {
namespace {

class Rewritten : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override { SKIP_UNLESS_AVAILABLE(GetParam()); }

  static CheckReport report_on(const Graph& graph, const Program& program) {
    const RunRequest request{.graph = std::make_shared<const Graph>(graph),
                             .program = std::make_shared<const Program>(program),
                             .time = false};
    return shared_client(GetParam()).run(request).check;
  }

  static Program planned(const Graph& graph, const std::vector<std::string>& decisions = {}) {
    return compile(graph, schedule_of(decisions), shared_client(GetParam()).device().target);
  }

  /// Returns its launches.
  static std::size_t check(const Graph& graph, const std::vector<std::string>& decisions = {}) {
    const Program program = planned(graph, decisions);
    EXPECT_TRUE(passed(report_on(graph, program))) << program.launches.back().facts.summary;
    return program.launches.size();
  }

  static void check_attention(const Graph& graph, const std::string& rewrite,
                              const std::string& word = "on") {
    EXPECT_THAT(rewrites_of(graph, {"*.rewrite=" + word}), ::testing::StartsWith(rewrite));
    check(graph, {"*.rewrite=" + word});
    check(graph, {"*.rewrite=" + word, "*.impl=generated"});
  }
};

TEST_P(Rewritten, CausalMask) {
  check_attention(MaskedAttention{kCausalRule, 40, 40, "-65536.0"}.graph(), "causal-mask");
}

TEST_P(Rewritten, WindowedMaskAndItsBackward) {
  const int length = GetParam() == "emulator" ? 136 : 520;
  check_attention(
      MaskedAttention{.rule = window_rule(21), .queries = length, .keys = length, .backward = true}.graph(),
      "windowed-mask");
}

TEST_P(Rewritten, WindowInTheOtherCorner) {
  check_attention(MaskedAttention{window_rule(70, 128), 8, 136}.graph(), "windowed-mask");
  check_attention(MaskedAttention{window_rule(70, 135), 1, 136}.graph(), "windowed-mask");
}

TEST_P(Rewritten, UnexpandedMask) {
  MaskedAttention attention = padded_attention(40);
  attention.backward = true;
  check_attention(attention.graph(), "unexpanded-mask");
}

TEST_P(Rewritten, GroupedHeads) { check_attention(repeated_heads_graph(), "grouped-heads"); }

TEST_P(Rewritten, HalfPrecisionAttention) {
  check_attention(wide_attention_graph(), "half-precision-attention", "inexact");
}

TEST_P(Rewritten, AWrongRewriteFailsTheCheck) {
  const Graph graph = MaskedAttention{window_rule(21), 40, 40}.graph();
  Program program = planned(graph);
  std::get<AttentionCall>(program.launches.at(0).work).window = 22;
  EXPECT_EQ(report_on(graph, program).status, CheckStatus::Failed);
}

TEST_P(Rewritten, ConvolutionsInEveryLayout) {
  const auto both_ways = [](const std::string& x, const std::string& w, const std::string& stride) {
    const Graph graph = graph_of(
        fmt::format(R"(x: "{}", w: "{}")", x, w),
        {fmt::format("y = aten.convolution.default(x, w, None, {}, [0, 0], [1, 1], False, [0, 0], 1)",
                     stride),
         fmt::format(
             "back = aten.convolution_backward.default(y, x, w, [0], {}, [0, 0], [1, 1], False, [0, 0], 1, "
             "[True, True, False])",
             stride),
         "dx = back[0]", "dw = back[1]"},
        "y, dx, dw");
    EXPECT_THAT(rewrites_of(graph, {"*.rewrite=on"}), ::testing::StartsWith("convolution-as-matmul")) << x;
    check(graph, {"*.rewrite=on"});
  };
  both_ways("bf16[2, 16, 5, 3][240, 1, 48, 16]", "bf16[24, 16, 1, 1]", "[1, 1]");
  both_ways("f32[2, 6, 5, 3]", "f32[7, 6, 1, 1]", "[1, 1]");
  both_ways("f16[2, 8, 7, 6][336, 1, 48, 8]", "f16[16, 8, 1, 1]", "[2, 3]");
  both_ways("bf16[2, 3, 13, 9]", "bf16[16, 3, 4, 2]", "[4, 2]");
  both_ways("f32[1, 3, 8, 8][192, 1, 24, 3]", "f32[5, 3, 4, 4][48, 1, 12, 3]", "[4, 4]");
}

TEST_P(Rewritten, BlasEpilogues) {
  EXPECT_EQ(check(linear_graph({"s = aten.add.Tensor(z, r)", "y = aten.relu.default(s)"})), 1U);
  EXPECT_EQ(check(linear_graph(tanh_gelu_steps(), "y, z")), 1U);
  EXPECT_EQ(check(linear_graph({"y = aten.gelu.default(z, approximate = 'tanh')"})), 1U);
}

TEST_P(Rewritten, ConvolutionEpilogues) {
  const Graph whole = convolution_graph({"s = aten.add.Tensor(z, r)", "y = aten.relu.default(s)"});
  EXPECT_EQ(check(whole), 1U);
  EXPECT_EQ(check(whole, {"*.impl=generated"}), 1U);
  EXPECT_EQ(check(convolution_graph({}, "z")), 1U);
  EXPECT_EQ(check(graph_of(R"(x: "f16[2, 8, 9][72, 1, 8]", w: "f16[16, 8, 3][24, 1, 8]", b: "f16[16]")",
                           {"z = aten.convolution.default(x, w, b, [2], [1], [1], False, [0], 1)",
                            "t = aten.permute.default(z, [0, 2, 1])",
                            "c = aten.clone.default(t, memory_format = torch.contiguous_format)",
                            "y = aten.relu.default(c)"},
                           "y")),
            1U);
}

TEST_P(Rewritten, EmbeddingGradientInColumns) {
  check(load_graph(source_path("tests/data/embedding_gradient.fx.txt")));
}

TEST_P(Rewritten, SiblingMatmuls) { EXPECT_EQ(check(siblings_graph()), 1U); }

TEST_P(Rewritten, MatvecWithAllAroundIt) {
  for (const int rows : {1, 3, 8, 12})
    EXPECT_EQ(check(gated_mlp_graph(rows, 72, 40), {"*.impl=generated"}), 2U) << rows;
  EXPECT_EQ(check(gated_mlp_graph(2, 40, 24, "y, h, gate, scale", "f16"), {"*.impl=generated"}), 2U);
}

TEST_P(Rewritten, MatvecSiblingsOfOtherSizesInSeveralSteps) {
  const Graph graph = graph_of(
      R"(x: "bf16[2, 2184]", a: "bf16[2184, 35][1, 2192]", b: "bf16[2184, 9][1, 2184]", bias: "bf16[9]")",
      {"h = aten.tanh.default(x)", "y = aten.mm.default(h, a)", "z = aten.addmm.default(bias, h, b)"},
      "y, z");
  EXPECT_EQ(check(graph, {"*.impl=generated"}), 1U);
}

TEST_P(Rewritten, MatvecBlocksTakeSeveralTiles) {
  const Graph graph = gated_mlp_graph(5, 64, 200);
  const Program program = compile(graph, schedule_of({"*.impl=generated"}), [] {
    Target one = shared_client(GetParam()).device().target;
    one.multiprocessors = 1;
    return one;
  }());
  ASSERT_LT(program.launches.at(0).facts.grid, 25 / 2);
  EXPECT_TRUE(passed(report_on(graph, program)));
}

INSTANTIATE_TEST_SUITE_P(On, Rewritten, ::testing::Values("emulator", "cuda"),
                         [](const auto& each) { return each.param; });

}  // namespace
}  // namespace fusescope::testing
