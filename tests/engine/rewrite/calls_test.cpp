// The rewrites of attention's heads and precision, and of convolutions.

#include <gmock/gmock.h>

#include "tests/support/rewrite_graphs.h"

namespace fusescope::testing {
namespace {

using ::testing::HasSubstr;

TEST(GroupedHeads, TheCopiesAndTheSumsGo) {
  const Graph graph = repeated_heads_graph();
  const Program program = compiled(graph);
  ASSERT_EQ(program.launches.size(), 2U);
  const auto& backward = std::get<AttentionCall>(program.launches[1].work);
  EXPECT_EQ(backward.keys.type.shape[1], 2);
  EXPECT_EQ(program.buffers[backward.backward.value().grad_key.value().buffer].name, "dk");
  EXPECT_EQ(rewrites_of(graph), "grouped-heads grouped-heads");
  EXPECT_EQ(rewrites_of(graph, {"copy_k.rewrite=off"}), "");
  EXPECT_EQ(rewrites_of(graph, {"dk.block=64"}), "grouped-heads");
}

std::int64_t key_heads_in_backward(const Graph& graph) {
  for (const Launch& launch : compiled(graph).launches) {
    const auto* call = std::get_if<AttentionCall>(&launch.work);
    if (call != nullptr && call->backward) return call->keys.type.shape[1];
  }
  return 0;
}

TEST(GroupedHeads, NearMissesKeepTheirCopies) {
  const std::string sum = "aten.sum.dim_IntList(split_k, [2], True)";
  EXPECT_EQ(key_heads_in_backward(repeated_heads_graph("aten.sum.dim_IntList(split_k, [1], True)")), 6);
  EXPECT_EQ(key_heads_in_backward(repeated_heads_graph("aten.mean.dim(split_k, [2], True)")), 6);
  EXPECT_EQ(key_heads_in_backward(repeated_heads_graph(sum, "dq, dk, dv, each_k")), 6);
  EXPECT_EQ(key_heads_in_backward(repeated_heads_graph(sum, "dq, dk, dv, all_k")), 6);
  // Heads 0, 1, 0, 1 are not two groups.
  const Graph tiled =
      graph_of(R"(q: "bf16[1, 4, 8, 16]", k: "bf16[1, 2, 8, 16]")",
               {"u = aten.unsqueeze.default(k, 1)", "e = aten.expand.default(u, [1, 2, 2, 8, 16])",
                "c = aten.clone.default(e, memory_format = torch.contiguous_format)",
                "all = aten.view.default(c, [1, 4, 8, 16])",
                "y = aten.scaled_dot_product_attention.default(q, all, all)"},
               "y");
  EXPECT_EQ(rewrites_of(tiled), "");
}

TEST(GroupedHeads, ACopyThatIsAlsoTheQueryStays) {
  const Graph graph =
      graph_of(R"(k: "bf16[1, 2, 8, 16]")",
               {"u = aten.unsqueeze.default(k, 2)", "e = aten.expand.default(u, [1, 2, 2, 8, 16])",
                "c = aten.clone.default(e, memory_format = torch.contiguous_format)",
                "all = aten.view.default(c, [1, 4, 8, 16])",
                "y = aten.scaled_dot_product_attention.default(all, all, all)"},
               "y");
  EXPECT_EQ(rewrites_of(graph), "");
}

TEST(HalfPrecisionAttention, TakesOnlyAFloatFromElsewhereAsItsMask) {
  const auto suggestions = [](const std::string& added) {
    const Graph graph = wide_attention_graph(
        "aten.where.self(none, zero, plain)", "out",
        {"flags = aten.gt.Scalar(bias, 0)", "sum = aten.add.Tensor(scores, " + added + ")",
         "plain = aten._softmax.default(sum, -1, False)", "hidden = aten.eq.Scalar(sum, -inf)",
         "shown = aten.logical_not.default(hidden)", "some = aten.any.dim(shown, -1, True)",
         "none = aten.logical_not.default(some)",
         "zero = aten.full.default([2, 3, 40, 40], 0, dtype = torch.float32)"});
    return compiled(graph).suggested.size();
  };
  EXPECT_EQ(suggestions("bias"), 1U);
  EXPECT_EQ(suggestions("flags"), 0U);
  EXPECT_EQ(suggestions("scores"), 0U);
}

TEST(HalfPrecisionAttention, IsOnlySuggested) {
  const Graph graph = wide_attention_graph();
  const Program program = compiled(graph, {"*.rewrite=on"});
  EXPECT_TRUE(program.rewrites.empty());
  ASSERT_EQ(program.suggested.size(), 1U);
  EXPECT_EQ(graph[program.suggested[0].nodes[0]].name, "products");
  EXPECT_THAT(verdict(graph, {"products.rewrite=on"}), HasSubstr("takes rewrite=inexact"));
  EXPECT_TRUE(compiled(graph, {"products.rewrite=off"}).suggested.empty());
  for (const std::string node : {"products", "*"}) {
    const Program made = compiled(graph, {node + ".rewrite=inexact"});
    ASSERT_EQ(made.launches.size(), 1U);
    EXPECT_EQ(std::get<AttentionCall>(made.launches[0].work).scale, 0.25);
    EXPECT_TRUE(made.suggested.empty());
  }
}

TEST(HalfPrecisionAttention, NearMissesAreNotSuggested) {
  for (const Graph& graph : {wide_attention_graph("aten._softmax.default(scores, 2, False)"),
                             wide_attention_graph("aten._log_softmax.default(scores, -1, False)"),
                             wide_attention_graph("aten._softmax.default(scores, -1, False)", "out, weights"),
                             wide_attention_graph("aten._softmax.default(scores, -1, False)", "out, heads")})
    EXPECT_TRUE(compiled(graph).suggested.empty());
}

TEST(ConvolutionAsMatmul, TakesSeparateWindows) {
  const Graph patches = convolution_of("bf16[2, 3, 16, 16]", "bf16[24, 3, 4, 4]", "[4, 4], [0, 0], [1, 1]");
  const Program program = compiled(patches);
  EXPECT_EQ(rewrites_of(patches), "convolution-as-matmul");
  EXPECT_EQ(
      std::ranges::count(program.launches, "cublas", [](const Launch& each) { return each.facts.impl; }), 1);
  for (const std::string decision : {"y.rewrite=off", "y.impl=cudnn", "y.engine=1", "*.impl=generated"})
    EXPECT_EQ(rewrites_of(patches, {decision}), "") << decision;
  EXPECT_THAT(verdict(patches, {"y.rewrite=on", "y.impl=cudnn"}), HasSubstr("asks the opposite"));

  EXPECT_THAT(verdict(patches, {"y.impl=cublas", "y.engine=1"}), HasSubstr("needs impl=cudnn"));
  EXPECT_THAT(verdict(patches, {"y.algorithm=1", "y.engine=1"}), HasSubstr("[rule: decided]"));

  const Graph wide = convolution_of("bf16[2, 32, 8, 8]", "bf16[24, 32, 2, 2]", "[2, 2], [0, 0], [1, 1]");
  EXPECT_EQ(rewrites_of(wide), "");
  EXPECT_EQ(rewrites_of(wide, {"y.impl=cublas"}), "convolution-as-matmul");
}

TEST(ConvolutionAsMatmul, NearMissesStayConvolutions) {
  const auto rewrites = [](const std::string& w, const std::string& arguments, int groups = 1) {
    return rewrites_of(convolution_of("bf16[2, 4, 16, 16]", w, arguments, groups), {"*.rewrite=on"});
  };
  EXPECT_EQ(rewrites("bf16[8, 4, 4, 4]", "[4, 3], [0, 0], [1, 1]"), "");
  EXPECT_EQ(rewrites("bf16[8, 4, 4, 4]", "[4, 4], [0, 1], [1, 1]"), "");
  EXPECT_EQ(rewrites("bf16[8, 4, 2, 2]", "[2, 2], [0, 0], [2, 1]"), "");
  EXPECT_EQ(rewrites("bf16[8, 4, 1, 1]", "[1, 1], [1, 1], [1, 1]"), "");
  EXPECT_EQ(rewrites("bf16[8, 2, 1, 1]", "[1, 1], [0, 0], [1, 1]", 2), "");
  EXPECT_EQ(rewrites("bf16[8, 4, 1, 1]", "[1, 1], [0, 0], [1, 1]"), "convolution-as-matmul");
}

}  // namespace
}  // namespace fusescope::testing
