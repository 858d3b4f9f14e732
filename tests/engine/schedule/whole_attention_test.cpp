// An attention call as one launch, and the decisions that decompose it.

#include <gmock/gmock.h>

#include "engine/cut/cut_out.h"
#include "engine/explain/explain.h"
#include "engine/plan.h"
#include "tests/engine/schedule/small_graphs.h"

namespace fusescope::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

/// Two calls between kernels, on heads that are views of one projection.
Graph attention_layers(const std::string& dtype = "bf16") {
  return graph_of(
      fmt::format(R"(x: "{}[2, 64, 3, 4, 16]")", dtype),
      {"all = aten.neg.default(x)", "heads = aten.permute.default(all, [2, 0, 3, 1, 4])",
       "q = aten.select.int(heads, 0, 0)", "k = aten.select.int(heads, 0, 1)",
       "v = aten.select.int(heads, 0, 2)",
       "first = aten._scaled_dot_product_flash_attention.default(q, k, v, 0.0, True)", "out = first[0]",
       "second = aten.scaled_dot_product_attention.default(out, k, v)", "y = aten.exp.default(second)"},
      "y");
}

Graph attention_gradients(const std::string& results) {
  return graph_of(
      R"(g: "f16[2, 4, 64, 16]", q: "f16[2, 4, 64, 16]", k: "f16[2, 4, 32, 16]", v: "f16[2, 4, 32, 16]", )"
      R"(bias: "f16[4, 64, 32]", o: "f16[2, 4, 64, 16]", lse: "f32[2, 4, 64]", seed: "i64[]")",
      {("all = aten._scaled_dot_product_efficient_attention_backward.default(g, q, k, v, bias, o, lse, seed, "
        "seed, 0.0, [True, True, True, True])"),
       "dq = all[0]", "dk = all[1]", "dv = all[2]", "dbias = all[3]"},
      results);
}

std::string impls_of(const Program& program) {
  std::vector<std::string> impls;
  for (const Launch& launch : program.launches) {
    if (std::holds_alternative<AttentionCall>(launch.work)) impls.push_back(launch.facts.impl);
  }
  return join(impls, " ");
}

const AttentionCall& call_in(const Program& program, std::size_t launch) {
  return std::get<AttentionCall>(program.launches.at(launch).work);
}

TEST(WholeAttention, ReadsViewsInPlaceAndStoresNoScores) {
  const Graph graph = attention_layers();
  const Program program = compiled(graph);
  ASSERT_EQ(program.launches.size(), 4U);
  EXPECT_EQ(impls_of(program), "cudnn cudnn");
  EXPECT_THAT(program.notes, ::testing::Not(Contains(HasSubstr("score buffer"))));
  EXPECT_EQ(find_buffer(program, "first#scores"), nullptr);
  const AttentionCall& call = call_in(program, 1);
  EXPECT_EQ(program.buffers[call.keys.buffer].name, "all");
  EXPECT_EQ(call.keys.offset, 64);
  EXPECT_EQ(call.keys.type.strides, (Shape{12288, 16, 192, 1}));
  EXPECT_EQ(call.out.type.strides, (Shape{4096, 16, 64, 1}));
  EXPECT_EQ(call.causal, Causal::TopLeft);
  EXPECT_FALSE(call.log_sum_exp);

  const LaunchFacts& facts = program.launches[1].facts;
  EXPECT_EQ(facts.kind, "library");
  EXPECT_EQ(facts.library, "cuDNN");
  EXPECT_EQ(facts.bytes, 4 * 2 * 4 * 64 * 16 * 2);
  EXPECT_EQ(facts.flops, 2 * 4 * (64 * 65 / 2) * 4 * 16);
  EXPECT_EQ(program.launches[2].facts.flops, 2 * 4 * 64 * 64 * 4 * 16);
}

TEST(WholeAttention, ALongSequenceNeedsMemoryOnlyForItsOutput) {
  const Graph graph =
      graph_of(R"(q: "bf16[1, 32, 8192, 128]")",
               {"a = aten._scaled_dot_product_flash_attention.default(q, q, q, 0.0, True)", "y = a[0]"}, "y");
  EXPECT_EQ(compiled(graph).peak_bytes, 64 << 20);
  EXPECT_EQ(compiled(graph, {"a.impl=generated"}).peak_bytes, 64 << 20);
  EXPECT_GT(compiled(graph, {"a.impl=decomposed"}).peak_bytes, std::int64_t{4} << 30);
}

TEST(WholeAttention, EachCallTakesItsOwnImplementation) {
  const Graph graph = attention_layers();
  EXPECT_EQ(impls_of(compiled(graph, {"first.impl=generated"})), "generated cudnn");
  EXPECT_EQ(impls_of(compiled(graph, {"out.impl=decomposed"})), "cudnn");
  EXPECT_EQ(impls_of(compiled(graph, {"*.impl=decomposed", "second.impl=generated"})), "generated");
  EXPECT_THAT(compiled(graph, {"*.impl=decomposed"}).notes, Contains(HasSubstr("score buffer")));
  EXPECT_THAT(compiled(graph, {"first.impl=generated"}).launches[1].listing.source, HasSubstr("__global__"));
  EXPECT_THAT(verdict(graph, {"first.impl=cublas"}), HasSubstr("has no cublas implementation"));
  EXPECT_THAT(verdict(graph, {"y.impl=decomposed"}), HasSubstr("has no decomposed implementation"));
  EXPECT_THAT(verdict(graph, {"first.impl=cudnn", "out.impl=generated"}),
              HasSubstr("is about the same call"));
}

TEST(WholeAttention, WhatCudnnDoesNotTakeIsGenerated) {
  const Graph graph = attention_layers("f32");
  EXPECT_EQ(impls_of(compiled(graph, {"*.impl=cudnn"})), "generated generated");
  EXPECT_THAT(verdict(graph, {"first.impl=cudnn"}), HasSubstr("takes only f16 and bf16"));
  const Graph halves = attention_layers();
  EXPECT_EQ(impls_of(compile(halves, {}, {.architecture = 75})), "generated generated");
}

TEST(WholeAttention, ADecisionOnAStepDecomposesItsCall) {
  const Graph graph = attention_layers();
  for (const std::string decision :
       {"first#scores.fuse=off", "first#exp.block=128", "out.block=128", "first.algorithm=1"}) {
    const Program program = compiled(graph, {decision});
    EXPECT_EQ(impls_of(program), "cudnn") << decision;
    EXPECT_THAT(program.notes,
                Contains("first is decomposed, as " + decision + " is about one of its steps"));
  }
  EXPECT_EQ(impls_of(compiled(graph, {"second.fuse=y"})), "cudnn");
  EXPECT_EQ(impls_of(compiled(graph, {"out.fuse=off", "out.memory=global", "*.block=128", "*.fuse=off"})),
            "cudnn cudnn");
  EXPECT_THAT(verdict(graph, {"first.impl=cudnn", "first#exp.block=128"}), HasSubstr("has to be decomposed"));
}

TEST(WholeAttention, RefusalsNameTheDecisionThatDecomposes) {
  const Graph graph = attention_layers();
  const Program program = compiled(graph);
  EXPECT_THAT(verdict(graph, {"all.fuse=out"}), HasSubstr("first.impl=decomposed"));
  EXPECT_THAT(explain(program, "second", "y").kernel, HasSubstr("second.impl=decomposed"));
  EXPECT_THAT(explain(program, "all", "first").kernel, HasSubstr("first.impl=decomposed"));
  EXPECT_TRUE(explain(program, "first#exp", "out").same_kernel);
  for (const auto& edge :
       {std::pair("all", "out"), std::pair("first#exp", "first#sum"), std::pair("second", "y")}) {
    const auto click = [&] {
      return toggle_edge(program, node(graph, edge.first), node(graph, edge.second));
    };
    EXPECT_THAT(click, ::testing::ThrowsMessage<Refused>(HasSubstr("impl=decomposed")));
  }
}

TEST(WholeAttention, OnlyImplIsOfferedToDecomposeIt) {
  const Graph graph = attention_layers();
  const Program program = compiled(graph);
  std::vector<std::string> decomposing;
  for (const DecisionInfo& info : list_decisions(program, "")) {
    for (const Choice& choice : info.choices) {
      const Decision decision{info.key, choice.value};
      ASSERT_EQ(verdict(graph, {to_string(decision)}) == "accepted", !choice.refusal) << to_string(decision);
      if (!choice.refusal &&
          !replan(*program.plan, with_decision({}, decision))->flow.form.decomposed.empty())
        decomposing.push_back(to_string(decision));
    }
  }
  EXPECT_THAT(decomposing, ElementsAre("out.impl=decomposed", "second.impl=decomposed"));
}

TEST(WholeAttention, PlanningAgainKeepsTheAnalysisUntilTheFormChanges) {
  const Graph graph = attention_layers();
  const Program whole = compiled(graph);
  EXPECT_EQ(recompile(whole, schedule_of({"first.impl=generated"})).plan->analysis, whole.plan->analysis);
  const Program steps = recompile(whole, schedule_of({"first.impl=decomposed"}));
  EXPECT_EQ(launches_of(graph, steps), plan_of(graph, {"first.impl=decomposed"}));
  EXPECT_EQ(steps.plan->tasks.shared(0), whole.plan->tasks.shared(0));
  EXPECT_EQ(launches_of(graph, recompile(steps, {})), launches_of(graph, whole));
}

TEST(WholeAttention, ABackwardWritesOnlyTheGradientsThatAreRead) {
  const Graph of_values = attention_gradients("dv");
  const Program program = compiled(of_values);
  ASSERT_EQ(program.launches.size(), 1U);
  const AttentionCall& call = call_in(program, 0);
  EXPECT_TRUE(call.by_library && call.backward->grad_value && !call.backward->grad_query &&
              !call.backward->grad_mask);
  EXPECT_EQ(program.buffers[call.out.buffer].name, "o");
  EXPECT_EQ(call.mask->type.strides, (Shape{0, 2048, 32, 1}));

  const Graph of_all = attention_gradients("dq, dk, dv, dbias");
  const Program with_bias = compiled(of_all);
  EXPECT_FALSE(call_in(with_bias, 0).by_library);
  EXPECT_EQ(call_in(with_bias, 0).backward->grad_mask->type.shape, (Shape{1, 4, 64, 32}));
}

TEST(WholeAttention, AForwardHasAnOutputEvenIfOnlyItsSumsAreRead) {
  const Graph graph =
      graph_of(R"(q: "bf16[1, 2, 8, 16]")",
               {"a = aten._scaled_dot_product_flash_attention.default(q, q, q)", "sums = a[1]"}, "sums");
  const Program program = compiled(graph);
  EXPECT_EQ(program.launches.at(0).writes.size(), 2U);
  EXPECT_EQ(call_in(program, 0).log_sum_exp->type.shape, (Shape{1, 2, 8}));
}

TEST(WholeAttention, BoolsBecomeABiasWithoutTheirBroadcastAxes) {
  const auto masked = [](const std::string& dtype) {
    return graph_of(fmt::format(R"(q: "{}[2, 4, 64, 16]", m: "b8[2, 1, 1, 64]")", dtype),
                    {"each = aten.expand.default(m, [2, 4, 64, 64])",
                     "y = aten.scaled_dot_product_attention.default(q, q, q, each)"},
                    "y");
  };
  const Graph halves = masked("f16");
  const Program program = compiled(halves);
  EXPECT_EQ(call_in(program, 1).mask->type, (TensorType{DType::F16, {2, 4, 64, 64}, {64, 0, 0, 1}}));
  EXPECT_EQ(program.buffers[call_in(program, 1).mask->buffer].bytes, 2 * 64 * 2);
  const Graph floats = masked("f32");
  EXPECT_EQ(call_in(compiled(floats), 0).mask->type.dtype, DType::Bool);
}

TEST(WholeAttention, LayersShareOneBiasThatCudnnCannotOverflow) {
  const Graph graph =
      graph_of(R"(q: "bf16[2, 4, 64, 16]", m: "bf16[2, 1, 1, 64]")",
               {"a = aten.scaled_dot_product_attention.default(q, q, q, m)",
                "b = aten.scaled_dot_product_attention.default(a, q, q, m)",
                "own = aten._scaled_dot_product_cudnn_attention.default(b, q, q, m, False)", "y = own[0]"},
               "y");
  const Program program = compiled(graph);
  ASSERT_EQ(program.launches.size(), 4U);
  const auto bias_of = [&](std::size_t launch) {
    return program.buffers[call_in(program, launch).mask->buffer].name;
  };
  EXPECT_THAT((std::vector{bias_of(1), bias_of(2), bias_of(3)}), ElementsAre("a#bias", "a#bias", "m"));
}

TEST(WholeAttention, ACutKeepsTheCallWholeOrTakesOneOfItsKernels) {
  const Graph graph = attention_gradients("dv");
  const CutOut whole = cut_out(compiled(graph, {"dv.impl=generated"}), "all");
  EXPECT_EQ(impls_of(compile(whole.graph, whole.schedule, {})), "generated");
  const CutOut kernel = cut_out(compiled(graph, {"dv.impl=decomposed"}), "dv");
  EXPECT_THAT(kernel.schedule.decisions, IsEmpty());
  EXPECT_EQ(compile(kernel.graph, kernel.schedule, {}).launches.size(), 1U);
}

TEST(WholeAttention, NeedsNoCopyThatOnlyItReadsOrFills) {
  const Graph graph = data_graph("attention/copies");
  const Program program = compiled(graph);
  ASSERT_EQ(program.launches.size(), 1U);
  const AttentionCall& call = call_in(program, 0);
  EXPECT_EQ(call.queries.type.strides, (Shape{96, 8, 32, 1}));
  EXPECT_EQ(call.keys.type.shape, (Shape{2, 2, 5, 8}));
  EXPECT_EQ(call.out.type, (TensorType{DType::BF16, {2, 4, 3, 8}, {96, 8, 32, 1}}));
  EXPECT_EQ(program.buffers[call.out.buffer].name, "joined");
  EXPECT_EQ(impls_of(compiled(graph, {"mixed.impl=generated"})), "generated");
  EXPECT_NE(find_buffer(compiled(graph, {"repeated.block=128"}), "repeated"), nullptr);
}

TEST(WholeAttention, ReadsACopyThatIsStoredAnyway) {
  const Graph graph = graph_of(R"(x: "bf16[2, 3, 4, 8]")",
                               {"heads = aten.transpose.int(x, 1, 2)", "q = aten.clone.default(heads)",
                                "y = aten.scaled_dot_product_attention.default(q, q, q)"},
                               "y, q");
  const Program program = compiled(graph);
  EXPECT_EQ(program.buffers[call_in(program, 1).queries.buffer].name, "q");
}

TEST(WholeAttention, AScaleFromRunTimeLeavesTheCallDecomposed) {
  const Graph graph = graph_of(
      R"(q: "f32[1, 2, 8, 16]", s: "f32[]")",
      {"n = aten.item.default(s)", "y = aten.scaled_dot_product_attention.default(q, q, q, scale = n)"}, "y");
  EXPECT_THAT(compiled(graph).notes, Contains("y is decomposed, as its scale is known only at run time"));
  EXPECT_THAT(verdict(graph, {"y.impl=generated"}), HasSubstr("known only at run time"));
}

TEST(WholeAttention, OnnxsCausalAttentionIsOneLaunchWithNoBias) {
  const Graph graph = load_graph(source_path("tests/data/formats/opset23.onnx"));
  const Program program = compiled(graph);
  const AttentionCall& call = call_in(program, program.home[node(graph, "attended#exp")].value());
  EXPECT_EQ(call.causal, Causal::TopLeft);
  EXPECT_FALSE(call.mask);
}

TEST(FlexAttention, ASubgraphThatReducesARowLeavesTheCallOpaque) {
  const Graph graph = parse_graph(R"(class M(torch.nn.Module):
    def forward(self, q: "f32[1, 2, 4, 8]", table: "f32[2, 3]"):
        score = self.score
        mask = self.mask
        flex = torch.ops.higher_order.flex_attention(q, q, q, score, (4, 4, mask), 0.5, {}, (table,), ())
        y: "f32[1, 2, 4, 8]" = flex[0]
        return (y,)
    class score(torch.nn.Module):
        def forward(self, s: "f32[]", b: "i32[]", h: "i32[]", i: "i32[]", j: "i32[]", table: "f32[2, 3]"):
            row: "f32[3]" = torch.ops.aten.index.Tensor(table, [h])
            total: "f32[]" = torch.ops.aten.sum.default(row)
            return total
    class mask(torch.nn.Module):
        def forward(self, b: "i32[]", h: "i32[]", i: "i32[]", j: "i32[]"):
            ge: "b8[]" = torch.ops.aten.ge.Tensor(i, j)
            return ge
)",
                                  "test.fx.txt");
  EXPECT_THAT(opaque_ops(graph), ElementsAre("flex_attention"));
  EXPECT_EQ(compiled(graph).launches.size(), 1U);
}

}  // namespace
}  // namespace fusescope::testing
