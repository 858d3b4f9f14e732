// The sort kernel in each of its forms, against the reference.

#include <gmock/gmock.h>

#include "engine/schedule/sort_tiling.h"
#include "engine/support/error.h"
#include "profiler/support/safetensors.h"
#include "tests/profiler/devices.h"
#include "tests/support/graphs.h"

namespace fusescope::testing {
namespace {

Graph sort_graph(const std::string& type, const std::string& call) {
  return graph_of(fmt::format("x: \"{}\"", type), {"both = aten." + call, "positions = both[1]"},
                  "positions");
}

SortTiling tiling_of_sort(const Graph& graph) {
  for (const NodeId id : graph.nodes.ids()) {
    if (graph[id].op == Op::Sort) return sort_tiling(graph, id);
  }
  throw InternalError("the graph has no sort");
}

class Sorts : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override { SKIP_UNLESS_AVAILABLE(GetParam()); }

  /// `data` is a safetensors file's content.
  static SortTiling check(const Graph& graph, const std::string& data = {}) {
    Client& client = shared_client(GetParam());
    const RunRequest request{
        .graph = std::make_shared<const Graph>(graph),
        .program = std::make_shared<const Program>(compile(graph, {}, client.device().target)),
        .time = false,
        .data = data,
        .data_name = data.empty() ? "" : "data"};
    EXPECT_TRUE(passed(client.run(request).check));
    return tiling_of_sort(graph);
  }
};

TEST_P(Sorts, ShortRowsShareABlock) {
  EXPECT_EQ(check(sort_graph("bf16[37, 21]", "topk.default(x, 4)")).blocks.size(), 1U);
  check(sort_graph("b8[3, 2]", "sort.default(x, -1, True)"));
  check(sort_graph("u8[3, 70, 2][300, 4, 2]", "sort.stable(x, stable = True, dim = 1)"));
}

TEST_P(Sorts, LongRowsAreMerged) {
  EXPECT_EQ(check(sort_graph("i64[4200]", "sort.stable(x, stable = True)")).merged.size(), 2U);
}

TEST_P(Sorts, FewOfManyAreFoundByFolding) {
  EXPECT_GT(check(sort_graph("f64[5, 250]", "topk.default(x, 8, -1, False)")).folds, 1);
  const SortTiling vocabulary = check(sort_graph("f16[1, 21000]", "topk.default(x, 50)"));
  EXPECT_GT(vocabulary.folds, 1);
  EXPECT_EQ(vocabulary.merged.size(), 1U);
}

TEST_P(Sorts, ManyItemsAreMergedByTiles) {
  if (GetParam() == "emulator") GTEST_SKIP() << "these would take the emulator minutes";
  EXPECT_GT(check(sort_graph("bf16[3, 128003]", "sort.default(x, -1, True)")).merged.size(), 2U);
  EXPECT_TRUE(check(sort_graph("f64[5, 70001]", "topk.default(x, 3000)")).merges_tiles);
  EXPECT_GT(check(sort_graph("i64[1, 70001]", "topk.default(x, 3000)")).merged.size(), 1U);
}

TEST_P(Sorts, NansAreEqualAndLargestAndZerosAreEqual) {
  const auto bytes = [](const auto& values) {
    return std::string(reinterpret_cast<const char*>(values.data()), sizeof values);
  };
  // -NaN, 0, infinity, -0, NaN, -infinity, the least number above 0
  const std::array<std::uint16_t, 7> x{0xffc1, 0x0000, 0x7f80, 0x8000, 0x7fc0, 0xff80, 0x0001};
  const auto expect = [&](const std::string& call, const std::array<std::int64_t, 7>& positions) {
    check(sort_graph("bf16[7]", call), to_safetensors({{"input.x", {DType::BF16, {7}, bytes(x)}},
                                                       {"output.0", {DType::I64, {7}, bytes(positions)}}}));
  };
  expect("sort.default(x)", {5, 1, 3, 6, 2, 0, 4});
  expect("sort.default(x, 0, True)", {0, 4, 2, 6, 1, 3, 5});
}

INSTANTIATE_TEST_SUITE_P(On, Sorts, ::testing::Values("emulator", "cuda"),
                         [](const auto& device) { return device.param; });

TEST(SortCalls, RefuseARankOutsideTheAxis) {
  for (const char* call : {"topk.default(x, 6)", "topk.default(x, -1)", "kthvalue.default(x, 0)"}) {
    EXPECT_THAT([&] { sort_graph("f32[2, 5]", call); },
                ::testing::ThrowsMessage<UserError>(::testing::HasSubstr("to 5, the size of the axis")));
  }
}

}  // namespace
}  // namespace fusescope::testing
