#include "app/core/findings/findings.h"

#include "app/core/step/origin.h"
#include "app/core/step/roofline.h"
#include "engine/support/scan.h"
#include "tests/app/report/fixture.h"
#include "tests/support/load_graph.h"

namespace fusescope::testing {
namespace {

using step::WorkKind;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

struct Timed {
  std::string calls;  ///< With spaces between them.
  WorkKind kind;
  double us;
  std::string kernel = "kernel";
  std::string op;
};

/// A measured step of one graph, whose lines are `body`, each from a line of its own in net.py.
step::Report step_of(const std::string& inputs, const std::vector<std::string>& body,
                     const std::vector<Timed>& launches) {
  std::string text = "def forward(self, " + inputs + "):\n";
  for (std::size_t i = 0; i < body.size(); ++i)
    text += fmt::format("    # File: net.py:{} in f, code: line\n    {}\n", i + 1, body[i]);
  const auto graph = std::make_shared<const Graph>(parse_graph(text, "g"));
  step::Report report{.figures = step::Figures::PyTorch};
  report.graphs.push_back(
      {.document = std::make_shared<const Document>(Document{.graph = graph}), .calls = 1});
  std::vector<std::vector<NodeId>> nodes(launches.size());
  for (std::size_t i = 0; i < launches.size(); ++i) {
    for (const NodeId id : graph->nodes.ids()) {
      const Node& node = (*graph)[id];
      if (node.call && !is_view(node.op) && is_among(graph->calls[*node.call].name, launches[i].calls))
        nodes[i].push_back(id);
    }
  }
  const std::vector<step::Demand> demands = step::demands_of(*graph, nodes);
  for (std::size_t i = 0; i < launches.size(); ++i) {
    const Timed& launch = launches[i];
    report.work.push_back({.kind = launch.kind,
                           .name = launch.op,
                           .origin = origin_of(report, 0, nodes[i]),
                           .count = 1,
                           .time_us = launch.us,
                           .limit_us = std::min(launch.us, least_us(roofs_of({}, 0), demands[i])),
                           .kernels = {{launch.kernel, 1, launch.us}}});
    report.kernels_us += launch.us;
  }
  report.findings = find_findings(report);
  return report;
}

const std::string kHeads = R"(q: "bf16[4, 8, 256, 64]", k: "bf16[4, 8, 256, 64]", v: "bf16[4, 8, 256, 64]")";

step::Report masked_attention(const std::string& rule, const std::string& more_inputs = "") {
  return step_of(
      kHeads + more_inputs,
      {"at = torch.ops.aten.arange.default(256)", "rows = torch.ops.aten.unsqueeze.default(at, 1)",
       "mask = " + rule, "out = torch.ops.aten.scaled_dot_product_attention.default(q, k, v, mask)",
       "return (out,)"},
      {{"at mask", WorkKind::Generated, 10}, {"out", WorkKind::Library, 200}});
}

TEST(Findings, AMaskTensorIsEvaluatedToNameItsRemedy) {
  const step::Report causal = masked_attention("torch.ops.aten.le.Tensor(at, rows)");
  ASSERT_THAT(finding_kinds(causal), ElementsAre("attention-mask"));
  EXPECT_THAT(causal.findings[0].remedy, HasSubstr("is_causal=True"));
  EXPECT_EQ(causal.findings[0].origin.source.line, 4);
  EXPECT_NEAR(causal.findings[0].gain_us.value(), 110, 1);
  EXPECT_FALSE(causal.findings[0].gain_is_measured);
  // It hides the diagonal too, so is_causal would change the result.
  EXPECT_THAT(masked_attention("torch.ops.aten.lt.Tensor(at, rows)").findings.at(0).remedy,
              HasSubstr("flex_attention"));
}

TEST(Findings, AMaskThatIsDataAndACausalCallAreNoFault) {
  EXPECT_THAT(
      masked_attention("torch.ops.aten.logical_not.default(given)", R"(, given: "b8[256, 256]")").findings,
      IsEmpty());
  EXPECT_THAT(step_of(kHeads,
                      {"out = torch.ops.aten.scaled_dot_product_attention.default(q, k, v, None, 0.0, True)",
                       "return (out,)"},
                      {{"out", WorkKind::Library, 200}})
                  .findings,
              IsEmpty());
}

TEST(Findings, HeadsThatAreCopiedForGroupedAttention) {
  const step::Report report = step_of(
      R"(q: "bf16[4, 8, 256, 64]", k: "bf16[4, 2, 1, 256, 64]")",
      {"wide = torch.ops.aten.expand.default(k, [4, 2, 4, 256, 64])",
       "copy = torch.ops.aten.clone.default(wide, memory_format = torch.contiguous_format)",
       "keys = torch.ops.aten.reshape.default(copy, [4, 8, 256, 64])",
       "out = torch.ops.aten.scaled_dot_product_attention.default(q, keys, keys)", "return (out, keys)"},
      {{"copy", WorkKind::Generated, 16}, {"out", WorkKind::Library, 200}});
  ASSERT_THAT(finding_kinds(report), ElementsAre("needless-copy"));
  EXPECT_THAT(report.findings[0].remedy, HasSubstr("enable_gqa=True"));
  EXPECT_DOUBLE_EQ(report.findings[0].gain_us.value(), 12);
  EXPECT_EQ(report.findings[0].gain_bytes, 3 * 4 * 2 * 256 * 64 * 2);
}

step::Report two_products(const std::string& between) {
  return step_of(
      R"(q: "bf16[32, 256, 64]", k: "bf16[32, 64, 256]", v: "bf16[32, 256, 64]")",
      {"scores = torch.ops.aten.bmm.default(q, k)", "at = torch.ops.aten.arange.default(256)",
       "rows = torch.ops.aten.unsqueeze.default(at, 1)", "later = torch.ops.aten.gt.Tensor(at, rows)",
       "masked = torch.ops.aten.masked_fill.Scalar(scores, later, -inf)", "weights = " + between,
       "out = torch.ops.aten.bmm.default(weights, v)", "return (out,)"},
      {{"scores", WorkKind::Library, 15},
       {"at later masked weights", WorkKind::Generated, 10},
       {"out", WorkKind::Library, 15}});
}

TEST(Findings, TwoProductsAreAttentionOnlyWithASoftmaxBetweenThem) {
  const step::Report report = two_products("torch.ops.aten._softmax.default(masked, -1, False)");
  ASSERT_THAT(finding_kinds(report), ElementsAre("attention-fallback"));
  EXPECT_THAT(report.findings[0].remedy, HasSubstr("is_causal=True"));
  EXPECT_EQ(report.findings[0].work.size(), 3U);
  EXPECT_THAT(two_products("torch.ops.aten.relu.default(masked)").findings, IsEmpty());
}

step::Report convolution(int stride, double us) {
  return step_of(
      R"(x: "bf16[64, 3, 224, 224]", w: "bf16[512, 3, 14, 14]")",
      {fmt::format(
           "y = torch.ops.aten.convolution.default(x, w, None, [{0}, {0}], [0, 0], [1, 1], False, [0, 0], 1)",
           stride),
       "return (y,)"},
      {{"y", WorkKind::Library, us}});
}

TEST(Findings, ASlowConvolutionOverPatchesIsAMatmul) {
  EXPECT_THAT(convolution(14, 400).findings.at(0).remedy, HasSubstr("unflatten(3, (-1, 14))"));
  EXPECT_THAT(convolution(14, 40).findings, IsEmpty());
  EXPECT_THAT(convolution(7, 400).findings, IsEmpty());
}

step::Report one_launch(const std::string& inputs, const std::string& call, WorkKind kind, double us,
                        const std::string& kernel = "kernel") {
  return step_of(inputs, {"y = torch.ops.aten." + call, "return (y,)"},
                 {{"y", kind, us, kernel, std::string(before(call, "."))}});
}

TEST(Findings, AKernelIsSlowOnlyFarFromItsLimit) {
  const std::string rows = R"(x: "bf16[8192, 2048]", at: "i64[32768]", parts: "bf16[32768, 2048]")";
  EXPECT_THAT(
      one_launch(rows, "index_add.default(x, 0, at, parts)", WorkKind::Library, 600).findings.at(0).remedy,
      HasSubstr(".float()"));
  EXPECT_THAT(one_launch(rows, "index_add.default(x, 0, at, parts)", WorkKind::Library, 120).findings,
              IsEmpty());
  EXPECT_THAT(finding_kinds(one_launch(rows, "sin.default(x)", WorkKind::Generated, 200)),
              ElementsAre("slow-kernel"));
  EXPECT_THAT(one_launch(rows, "sin.default(x)", WorkKind::Generated, 30).findings, IsEmpty());
}

TEST(Findings, OnlyOurMeasuredKernelMakesAGainMeasured) {
  step::Report report = one_launch(R"(x: "bf16[8192, 2048]")", "sin.default(x)", WorkKind::Generated, 200);
  EXPECT_FALSE(report.findings.at(0).gain_is_measured);
  report.work[0].ours_us = 25;
  const step::Finding finding = find_findings(report).at(0);
  EXPECT_TRUE(finding.gain_is_measured);
  EXPECT_DOUBLE_EQ(finding.gain_us.value(), 175);
  EXPECT_THAT(finding.remedy, HasSubstr("--only y"));
}

TEST(Findings, ProductsThatMissTheTensorCores) {
  EXPECT_THAT(one_launch(R"(x: "f32[4096, 4096]")", "mm.default(x, x)", WorkKind::Library, 2700,
                         "sm80_xmma_gemm_f32f32_f32f32_f32")
                  .findings.at(0)
                  .remedy,
              HasSubstr("set_float32_matmul_precision"));
  EXPECT_THAT(one_launch(R"(x: "bf16[4096, 768]", w: "bf16[768, 50257]")", "mm.default(x, w)",
                         WorkKind::Library, 3000, "cutlass_75_tensorop_align1")
                  .findings.at(0)
                  .remedy,
              HasSubstr("50304"));
}

TEST(Findings, ChannelsLastIsOnlyForConvolutionsThatHaveIt) {
  const auto remedies = [](const std::string& sizes, const std::string& one, const std::string& zero) {
    const std::string call =
        fmt::format("convolution.default(x, w, None, [{0}], [{1}], [{0}], False, [{1}], 1)", one, zero);
    std::string all;
    for (const step::Finding& finding :
         one_launch(fmt::format(R"(x: "bf16[8, 64, {0}]", w: "bf16[64, 64, {1}]")", sizes, one), call,
                    WorkKind::Library, 100, "nchwToNhwcKernel")
             .findings)
      all += finding.remedy;
    return all;
  };
  EXPECT_EQ(remedies("32", "1", "0"), "");
  EXPECT_EQ(remedies("32, 32", "1, 1", "0, 0"), "model.to(memory_format=torch.channels_last)");
  EXPECT_EQ(remedies("8, 8, 8", "1, 1, 1", "0, 0, 0"), "model.to(memory_format=torch.channels_last_3d)");
}

TEST(Findings, SeveralKernelsThatOursFuses) {
  step::Report report =
      step_of(R"(x: "bf16[8192, 2048]")",
              {"a = torch.ops.aten.sin.default(x)", "b = torch.ops.aten.cos.default(a)", "return (b,)"},
              {{"a", WorkKind::Generated, 25}, {"b", WorkKind::Generated, 25}});
  report.merges = {{.work = {0, 1}, .kernels = 2, .node = "b", .time_us = 26}};
  const step::Finding finding = find_findings(report).at(0);
  EXPECT_EQ(finding.kind, "missed-fusion");
  EXPECT_DOUBLE_EQ(finding.gain_us.value(), 24);
  EXPECT_FALSE(finding.gain_is_measured);
}

TEST(Findings, ATensorFarLargerThanTheInputsOrANearlyFullGpu) {
  step::Report report = one_launch(R"(x: "bf16[8192, 2048]")", "sin.default(x)", WorkKind::Generated, 25);
  const auto kinds_with = [&](std::int64_t tensor_mib, std::int64_t device_mib) {
    report.memory = {
        .peak_bytes = (tensor_mib + 100) << 20,
        .device_bytes = device_mib << 20,
        .alive = {{.name = "logits", .origin = {.graph = 0}, .bytes = tensor_mib << 20, .tensors = 1},
                  {.bytes = 100 << 20, .is_resident = true}}};
    report.findings = find_findings(report);
    return finding_kinds(report);
  };
  EXPECT_THAT(kinds_with(128, 80000), IsEmpty());
  EXPECT_THAT(kinds_with(128, 240), ElementsAre("memory-peak"));
  EXPECT_THAT(kinds_with(800, 80000), ElementsAre("memory-peak"));
  EXPECT_EQ(report.findings[0].gain_bytes, 700 << 20);
}

using EagerFindings = TracedRun;

TEST_F(EagerFindings, AnOptimizerThatIsFusedOrOnePassOrMatmulsIsNoFault) {
  for (const std::vector<const char*>& ops : std::vector<std::vector<const char*>>{
           {"aten::_foreach_add_"},
           {"aten::mm", "aten::addmm", "aten::linear"},
           {"aten::_fused_adamw_", "aten::_foreach_add_", "aten::mul_", "aten::add_"}}) {
    trace_ = {};
    call_forward(trace_);
    trace_.begin("Optimizer.step#AdamW.step");
    for (const char* op : ops) trace_.op(op, {{"kernel", 300}});
    trace_.end();
    for (const step::Finding& finding : report().findings)
      EXPECT_THAT(finding.remedy, ::testing::Not(HasSubstr("fused=True"))) << ops[0];
  }
}

TEST_F(EagerFindings, AnOptimizersManyPassesAndAPageableCopyAreRanked) {
  call_forward(trace_);
  trace_.op("aten::to", {{"Memcpy HtoD (Pageable -> Device)", 500}});
  trace_.begin("Optimizer.step#AdamW.step");
  for (const char* op : {"aten::_foreach_mul_", "aten::_foreach_lerp_", "aten::_foreach_sqrt"})
    trace_.op(op, {{"multi_tensor_apply_kernel", 300}});
  trace_.end();
  const step::Report made = report();
  EXPECT_THAT(made.findings.at(0).remedy, HasSubstr("AdamW(model.parameters(), fused=True)"));
  EXPECT_THAT(made.findings.at(1).remedy, HasSubstr("pin_memory"));
}

}  // namespace
}  // namespace fusescope::testing
