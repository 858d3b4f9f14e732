// Grouped matmuls and scaled FP8 matmuls, against the reference.

#include <gmock/gmock.h>

#include "engine/support/error.h"
#include "profiler/support/safetensors.h"
#include "tests/profiler/devices.h"
#include "tests/support/graphs.h"

namespace fusescope::testing {
namespace {

Graph grouped_graph(const std::string& a, const std::string& b, const std::string& ends) {
  return graph_of(fmt::format(R"(a: "{}", b: "{}", ends: "{}")", a, b, ends),
                  {"y = aten._grouped_mm.default(a, b, ends)"}, "y");
}

Graph scaled_graph(const std::string& operands, const std::string& rest) {
  return graph_of(operands, {fmt::format("y = aten._scaled_mm.default(a, b, s, t, {})", rest)}, "y");
}

class GeneratedMatmuls : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override { SKIP_UNLESS_AVAILABLE(GetParam()); }

  static Program check(const Graph& graph, const StoredTensors& data = {}) {
    Client& client = shared_client(GetParam());
    Program program = compile(graph, {}, client.device().target);
    const RunRequest request{.graph = std::make_shared<const Graph>(graph),
                             .program = std::make_shared<const Program>(program),
                             .time = false,
                             .data = data.empty() ? "" : to_safetensors(data),
                             .data_name = data.empty() ? "" : "data"};
    EXPECT_TRUE(passed(client.run(request).check)) << program.launches[0].facts.summary;
    return program;
  }

  static Program check_groups(const std::string& a, const std::string& b,
                              const std::vector<std::int32_t>& ends) {
    const std::string bytes(reinterpret_cast<const char*>(ends.data()), ends.size() * sizeof ends[0]);
    return check(grouped_graph(a, b, fmt::format("i32[{}]", ends.size())),
                 {{"input.ends", {DType::I32, {std::ssize(ends)}, bytes}}});
  }
};

TEST_P(GeneratedMatmuls, GroupsOfRows) {
  const Program program = check_groups("bf16[150, 40]", "bf16[3, 40, 24][960, 1, 40]", {3, 3, 141});
  EXPECT_EQ(program.launches[0].facts.flops, 2 * 150 * 40 * 24);
  check_groups("f16[24, 16][1, 24]", "f16[2, 16, 8]", {11, 24});
}

TEST_P(GeneratedMatmuls, GroupsOfColumns) { check_groups("bf16[3, 9, 16]", "bf16[16, 40]", {5, 5, 35}); }

TEST_P(GeneratedMatmuls, GroupsOfTheInnerAxis) {
  check_groups("bf16[16, 110][1, 16]", "bf16[110, 8]", {0, 7, 105});
  check_groups("f16[5, 48]", "f16[48, 3][1, 48]", {13, 18, 48});
}

TEST_P(GeneratedMatmuls, OddAlignmentsAndFullPrecision) {
  check_groups("bf16[9, 7]", "bf16[2, 7, 5]", {4, 9});
  check_groups("f32[12, 20][1, 12]", "f32[20, 36]", {3, 20});
}

TEST_P(GeneratedMatmuls, EndsOutOfOrderOrRangeStayInside) {
  check_groups("bf16[24, 16]", "bf16[5, 16, 8]", {-7, 15, 4, INT32_MAX, INT32_MIN});
}

// Each block takes several tiles, with more steps than stages.
TEST_P(GeneratedMatmuls, ManyTilesInEveryLayout) {
  if (GetParam() == "emulator") GTEST_SKIP() << "these would take the emulator minutes";
  for (const std::string strides : {"[1096, 1]", "[1, 3000]"}) {
    const std::string a = "bf16[3000, 1096]" + strides;
    check_groups(a, "bf16[4, 1096, 2056]", {901, 901, 1000, 2950});
    check_groups(a, "bf16[4, 1096, 2051][2247896, 1, 1096]", {901, 901, 1000, 2950});
    check_groups(a, "bf16[1096, 904]", {3, 3, 700, 1090});
    check_groups(a, "bf16[1096, 904][1, 1096]", {3, 3, 700, 1090});
  }
  check_groups("f16[3, 1500, 520]", "f16[520, 3000]", {1001, 1003, 2990});
  check_groups("f16[3, 1500, 520][780000, 1, 1500]", "f16[520, 3000]", {1001, 1003, 2990});
}

TEST_P(GeneratedMatmuls, ScalesAndABiasTakeOneLaunch) {
  const std::string matrices = R"(a: "f8e4m3fn[20, 48]", b: "f8e5m2[48, 32][1, 48]", bias: "bf16[32]", )";
  for (const char* scales : {R"(s: "f32[]", t: "f32[1]")", R"(s: "f32[20, 1]", t: "f32[1, 32]")"}) {
    const Program program = check(scaled_graph(matrices + scales, "bias, None, torch.bfloat16"));
    ASSERT_EQ(program.launches.size(), 1U);
    EXPECT_EQ(program.launches[0].facts.impl, "cublas");
  }
}

TEST_P(GeneratedMatmuls, LongFp8SumsStayInTheirRanges) {
  if (GetParam() == "emulator") GTEST_SKIP() << "only a GPU adds FP8 products in its own precision";
  const std::string matrices =
      R"(a: "f8e4m3fn[512, 4096]", b: "f8e4m3fn[4096, 1024][1, 4096]", bias: "bf16[1024]", )";
  for (const char* scales : {R"(s: "f32[]", t: "f32[]")", R"(s: "f32[512, 1]", t: "f32[1, 1024]")"}) {
    for (const char* rest : {"None, None, torch.float32", "bias, None, torch.bfloat16, True"})
      check(scaled_graph(matrices + scales, rest));
  }
}

TEST_P(GeneratedMatmuls, ScaledProductsThatTheLibraryRefuses) {
  check(scaled_graph(R"(a: "f8e5m2[3, 7]", b: "f8e5m2[7, 5][1, 7]", s: "f32[]", t: "f32[]")",
                     "None, None, torch.float32, True"));
}

// With ones for operands, each result is its group's length times its two scales.
TEST_P(GeneratedMatmuls, EachGroupHasItsOwnScales) {
  const auto expect = [](const std::string& a, const std::string& b, const std::string& s,
                         const std::string& t, const Shape& shape, const std::vector<float>& values) {
    const auto ones = [](const std::string& size) {
      return fmt::format("aten.ones.default({}, dtype = torch.float8_e4m3fn)", size);
    };
    const Graph graph = graph_of(
        "",
        {"a = " + ones(a), "b = " + ones(b), "ends = aten.arange.start_step(1, 4, 2, dtype = torch.int32)",
         "s = aten.arange.start_step(" + s + ", dtype = torch.float32)",
         "t = aten.arange.start_step(" + t + ", dtype = torch.float32)",
         "y = aten._scaled_grouped_mm.default(a, b, s, t, ends)",
         "wide = prims.convert_element_type.default(y, torch.float32)"},
        "wide");
    const std::string bytes(reinterpret_cast<const char*>(values.data()), values.size() * sizeof values[0]);
    check(graph, {{"output.0", {DType::F32, shape, bytes}}});
  };
  expect("[3, 1]", "[2, 1, 2]", "1, 4, 1", "5, 9, 1", {3, 2}, {5, 6, 14, 16, 21, 24});
  expect("[2, 2, 1]", "[1, 3]", "5, 9, 1", "1, 4, 1", {2, 3}, {5, 14, 21, 6, 16, 24});
  expect("[2, 3]", "[3, 1]", "1, 5, 1", "5, 7, 1", {2, 2, 1}, {5, 10, 36, 48});
}

INSTANTIATE_TEST_SUITE_P(On, GeneratedMatmuls, ::testing::Values("emulator", "cuda"),
                         [](const auto& device) { return device.param; });

TEST(GroupedMatmul, UsesWarpgroupsOnlyOnHopperAndWhenAligned) {
  const auto uses_them = [](const std::string& a, int architecture) {
    const Graph graph = grouped_graph(a, "bf16[2, 64, 64]", "i32[2]");
    return source_of(compile(graph, {}, Target{.architecture = architecture}).launches[0]).find("wgmma") !=
           std::string::npos;
  };
  EXPECT_TRUE(uses_them("bf16[256, 64]", 90));
  EXPECT_FALSE(uses_them("bf16[256, 64][68, 1]", 90));
  EXPECT_FALSE(uses_them("bf16[256, 64]", 100));
}

TEST(MatmulCalls, SayWhatDoesNotFit) {
  const auto refusal = [](const char* text) {
    return ::testing::ThrowsMessage<UserError>(::testing::HasSubstr(text));
  };
  EXPECT_THAT([] { grouped_graph("bf16[8, 16]", "bf16[2, 16, 8]", "i32[3]"); }, refusal("offs has 3 groups"));
  EXPECT_THAT([] { grouped_graph("bf16[8, 16]", "bf16[2, 16, 8]", "i64[2]"); }, refusal("a vector of i32"));
  EXPECT_THAT([] { grouped_graph("bf16[8, 16]", "bf16[2, 8, 8]", "i32[2]"); }, refusal("inner sizes"));
  EXPECT_THAT([] { grouped_graph("bf16[8]", "bf16[2, 8, 8]", "i32[2]"); }, refusal("two or three axes"));
  EXPECT_THAT(
      [] {
        scaled_graph(R"(a: "f8e5m2[4, 16]", b: "f8e5m2[16, 16]", s: "f32[3, 1]", t: "f32[]")",
                     "None, None, torch.float32");
      },
      refusal("cannot scale"));
}

}  // namespace
}  // namespace fusescope::testing
