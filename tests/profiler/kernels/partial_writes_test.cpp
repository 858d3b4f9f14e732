// Runs kernels that change a part of a tensor, against the reference.

#include "tests/support/partial_writes.h"

#include <gmock/gmock.h>

#include "tests/profiler/devices.h"

namespace fusescope::testing {
namespace {

class PartialWriteKernels : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override { SKIP_UNLESS_AVAILABLE(GetParam()); }

  static void check(const Graph& graph, const std::vector<std::vector<std::string>>& schedules = {{}}) {
    Client& client = shared_client(GetParam());
    const auto shared = std::make_shared<const Graph>(graph);
    for (const std::vector<std::string>& decisions : schedules) {
      const auto program =
          std::make_shared<const Program>(compile(graph, schedule_of(decisions), client.device().target));
      EXPECT_TRUE(passed(client.run({.graph = shared, .program = program, .time = false}).check))
          << join(decisions, " ");
    }
  }
};

TEST_P(PartialWriteKernels, Caches) {
  check(decode_graph(), {{}, {"*.inplace=off"}});
  check(stacked_cache_graph());
  check(rows_put_back_graph(), {{}, {"*.memory=global"}});
}

TEST_P(PartialWriteKernels, AddVectorsOfEachWidth) {
  check(added_rows_graph("bf16"), {{}, {"x.donate=on", "y.vector=4"}, {"y.vector=2"}, {"y.vector=1"}});
  check(added_rows_graph("f16"), {{}, {"y.vector=1"}});
  check(added_rows_graph("f32"), {{}, {"y.vector=2", "y.unroll=3"}});
}

TEST_P(PartialWriteKernels, CombineElementsOfUnderAWord) {
  for (const std::string dtype : {"i8", "b8", "f16"}) {
    check(graph_of(
        fmt::format(R"(x: "{0}[3, 7]", at: "i64[3, 9]", v: "{0}[3, 9]")", dtype),
        {"y = aten.scatter_reduce.two(x, 1, at, v, 'amax')", "z = aten.scatter_add.default(x, 1, at, v)"},
        "y, z"));
  }
}

TEST_P(PartialWriteKernels, ScatterFromARowKernel) {
  const Graph graph = graph_of(R"(table: "f32[40, 136]", rows: "i64[50]", g: "f32[50, 136]")",
                               {"mean = aten.mean.dim(g, [1], True)", "centered = aten.sub.Tensor(g, mean)",
                                "put = aten.index_put_.default(table, [rows], centered, True)"},
                               "");
  EXPECT_EQ(compiled(graph).launches.size(), 1U);
  check(graph, {{}, {"*.persistent=off", "*.vector=1"}});
}

INSTANTIATE_TEST_SUITE_P(On, PartialWriteKernels, ::testing::Values("emulator", "cuda"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace fusescope::testing
