// Scans, scatters and random ops as kernels, at the sizes and layouts that change how they are run.

#include <gmock/gmock.h>

#include <cstring>

#include "profiler/support/safetensors.h"
#include "tests/profiler/devices.h"
#include "tests/support/graphs.h"

#ifdef FUSESCOPE_HAS_CUDA
#include "profiler/runtime/cuda/nvrtc.h"
#endif

namespace fusescope::testing {
namespace {

Graph scan_graph() {
  return graph_of(
      R"(rows: "bf16[37, 520]", odd: "f32[5, 1031]", line: "f32[40004]", mask: "b8[3, 9001]", cube: "f32[3, 60, 24]", )"
      R"(tall: "f16[3001, 6]", small: "i8[9, 5][1, 9]", wide: "f64[2, 4200]")",
      {"a = aten.cumsum.default(rows, 1)", "b = aten.cumsum.default(odd, 1)",
       "c = aten.cumsum.default(line, 0)", "d = aten.cumsum.default(mask, 1)",
       "e = aten.cumprod.default(cube, 1)", "f = aten.cumsum.default(tall, 0)",
       "most = aten.cummax.default(small, 0)", "g = most[0]", "h = most[1]",
       "shifted = aten.slice.Tensor(line, 0, 2, 402)", "i = aten.cumsum.default(shifted, 0)",
       "least = aten.cummin.default(wide, 1)", "j = least[0]"},
      "a, b, c, d, e, f, g, h, i, j");
}

Graph scatter_graph() {
  return graph_of(
      R"(grad: "bf16[4, 75, 24]", tokens: "i64[4, 75]", base: "f32[301, 33][1, 304]", half: "f16[301, 33]", )"
      R"(index: "i32[90, 33]", src: "f32[90, 40]", counts: "i64[9001]", bins: "i64[5000]", exact: "f64[9001]")",
      {"a = aten.embedding_dense_backward.default(grad, tokens, 500, -1, False)",
       "b = aten.scatter_add.default(base, 0, index, src)",
       "c = aten.scatter_reduce.two(half, 0, index, src, 'amax')",
       "d = aten.scatter.src(base, 0, index, src)",
       "e = aten.scatter.value_reduce(counts, 0, bins, 1, reduce = 'add')",
       "f = aten.scatter_reduce.two(counts, 0, bins, counts, 'amin')",
       "g = aten.scatter_reduce.two(exact, 0, bins, exact, 'prod')"},
      "a, b, c, d, e, f, g");
}

Graph fp8_graph() {
  return graph_of(R"(x: "bf16[33, 64]", q: "f8e5m2[33, 64]")",
                  {"a = prims.convert_element_type.default(x, torch.float8_e4m3fn)",
                   "b = prims.convert_element_type.default(x, torch.float8_e5m2)",
                   "c = prims.convert_element_type.default(a, torch.float32)",
                   "d = prims.convert_element_type.default(q, torch.float16)"},
                  "a, b, c, d");
}

class ModelOps : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override { SKIP_UNLESS_AVAILABLE(GetParam()); }

  /// Checks the graph, and returns its inputs and results.
  static StoredTensors results_of(const Graph& graph, const std::vector<std::string>& decisions = {}) {
    Client& client = shared_client(GetParam());
    const auto program =
        std::make_shared<const Program>(compile(graph, schedule_of(decisions), client.device().target));
    const RunResult result = client.run(
        {.graph = std::make_shared<const Graph>(graph), .program = program, .time = false, .save = true});
    EXPECT_TRUE(passed(result.check));
    return parse_safetensors(result.saved, "saved");
  }

  static double float_output(const StoredTensors& results, int position) {
    float value = 0;
    std::memcpy(&value, results.at(fmt::format("output.{}", position)).bytes.data(), sizeof value);
    return value;
  }
};

TEST_P(ModelOps, ScansAgreeWithTheReference) {
  const Program program = compiled(scan_graph());
  const auto is_cut = [](const Launch& launch) {
    return launch.facts.summary.find("read twice") != std::string::npos;
  };
  EXPECT_EQ(std::ranges::count_if(program.launches, is_cut), 4);
  results_of(scan_graph());
}

TEST_P(ModelOps, ScattersAgreeWithTheReference) { results_of(scatter_graph()); }

TEST_P(ModelOps, Fp8CastsAgreeWithTheReference) { results_of(fp8_graph()); }

TEST_P(ModelOps, RandomNumbersHaveTheirDistributionUnderAnySchedule) {
  const Graph graph = graph_of(
      R"(x: "f32[200, 100][1, 200]")",
      {"seeds = prims.inductor_seeds.default(3, device(type='cuda', index=0))",
       "s0 = prims.inductor_lookup_seed.default(seeds, 0)",
       "s1 = prims.inductor_lookup_seed.default(seeds, 1)",
       "s2 = prims.inductor_lookup_seed.default(seeds, 2)",
       "u = prims.inductor_random.default([20000], s0, 'rand')",
       "n = prims.inductor_random.default([20000], s1, 'randn')",
       "i = prims.inductor_randint.default(-2, 5, [20000], s2)",
       "dropped = aten.native_dropout.default(x, 0.25, True)", "kept = dropped[1]",
       "mean = aten.mean.default(u)", "variance = aten.var.correction(n)", "both = aten.mul.Tensor(u, n)",
       "covariance = aten.mean.default(both)", "middle = aten.mean.default(i, dtype = torch.float32)",
       "share = aten.mean.default(kept, dtype = torch.float32)"},
      "mean, variance, covariance, middle, share, u, i, kept");
  const StoredTensors fused = results_of(graph);
  constexpr double kExpected[]{0.5, 1, 0, 1, 0.75};
  constexpr double kFourDeviations[]{0.009, 0.04, 0.017, 0.06, 0.013};
  for (int i = 0; i < 5; ++i) EXPECT_NEAR(float_output(fused, i), kExpected[i], kFourDeviations[i]) << i;
  const StoredTensors apart = results_of(graph, {"*.recompute=off", "*.vector=1"});
  for (const char* key : {"output.5", "output.6", "output.7"})
    EXPECT_TRUE(fused.at(key).bytes == apart.at(key).bytes) << key;
}

// The output is linear in the values, so <output, grad> is <values, their gradient> only if both drop the
// same weights.
TEST_P(ModelOps, AttentionsBackwardDropsWhatItsForwardDid) {
  const Graph graph = graph_of(
      R"(q: "f32[1, 2, 9, 8]", k: "f32[1, 2, 7, 8]", v: "f32[1, 2, 7, 8]", grad: "f32[1, 2, 9, 8]")",
      {"forward = aten._scaled_dot_product_efficient_attention.default(q, k, v, None, True, 0.5)",
       "out = forward[0]", "lse = forward[1]", "seed = forward[2]", "offset = forward[3]",
       ("backward = aten._scaled_dot_product_efficient_attention_backward.default(grad, q, k, v, None, out, "
        "lse, seed, offset, 0.5, [True, True, True, False])"),
       "grad_v = backward[2]", "left = aten.mul.Tensor(out, grad)", "right = aten.mul.Tensor(v, grad_v)",
       "a = aten.sum.default(left)", "b = aten.sum.default(right)"},
      "a, b");
  const StoredTensors results = results_of(graph);
  EXPECT_NE(float_output(results, 0), 0);
  EXPECT_NEAR(float_output(results, 0), float_output(results, 1), 1e-3);
}

// However its kernels are cut, the position must be that of the maximum of the rounded values.
TEST_P(ModelOps, ArgmaxOfAComputedValueIsTheSameUnderAnySchedule) {
  const Graph graph = graph_of(
      R"(x: "bf16[16, 300]", y: "bf16[16, 300]")",
      {"m = aten.mul.Tensor(x, y)", "i = aten.argmax.default(m, 1)", "j = aten.argmax.default(m, 0)"},
      "i, j");
  const StoredTensors apart = results_of(graph, {"*.fuse=off"});
  for (const StoredTensors& other :
       {results_of(graph), results_of(graph, {"*.recompute=on", "i#max.fuse=off"})}) {
    for (const char* key : {"output.0", "output.1"})
      EXPECT_TRUE(other.at(key).bytes == apart.at(key).bytes) << key;
  }
}

INSTANTIATE_TEST_SUITE_P(, ModelOps, ::testing::Values("emulator", "cuda"),
                         [](const auto& test) { return test.param; });

TEST(ModelOpPlans, AConstantBaseTakesNoMemory) {
  const Graph graph =
      graph_of(R"(grad: "f32[8192, 768]", tokens: "i64[8192]")",
               {"y = aten.embedding_dense_backward.default(grad, tokens, 50257, -1, False)"}, "y");
  const Program program = compiled(graph);
  // Beside the result, there is a row for each token and a number for each of the table's rows.
  EXPECT_LT(program.peak_bytes, (50257 + 8192) * 768 * 4 + 50257 * 8);
  const auto covers_table = [](const Launch& launch) { return launch.facts.bytes >= 50257 * 768 * 4; };
  EXPECT_EQ(std::ranges::count_if(program.launches, covers_table), 1);
}

TEST(ModelOpPlans, OneValueForEachRowFusesWithItsReaders) {
  const Graph graph =
      graph_of(R"(x: "f32[64, 1000]", target: "i64[64, 1]")",
               {"zeros = aten.full.default([64, 1000], 0.0)",
                "hot = aten.scatter.value(zeros, 1, target, -1.0)", "y = aten.add.Tensor(x, hot)"},
               "y");
  EXPECT_EQ(compiled(graph).launches.size(), 1);
}

#ifdef FUSESCOPE_HAS_CUDA
TEST(ModelOpPlans, CompileForAnA100) {
  const Target ampere{
      .name = "NVIDIA A100", .architecture = 80, .multiprocessors = 108, .shared_bytes_per_block = 166912};
  for (const Graph& graph : {scan_graph(), scatter_graph(), fp8_graph()}) {
    for (const Launch& launch : compile(graph, {}, ampere).launches) {
      EXPECT_GT(compile_kernel(source_of(launch), ampere.architecture).facts.registers, 0) << launch.name;
    }
  }
}
#endif

}  // namespace
}  // namespace fusescope::testing
