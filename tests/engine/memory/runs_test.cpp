#include "engine/memory/runs.h"

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "tests/support/graphs.h"

namespace fusescope::testing {
namespace {

using ::testing::ElementsAre;

/// Matrices of 4 MiB. As in a backward, each result needs one saved input, which is then dead.
Graph products_of_saved_inputs() {
  return graph_of(R"(a: "f32[1024, 1024]", b: "f32[1024, 1024]", c: "f32[1024, 1024]")",
                  {"p = aten.mm.default(a, a)", "q = aten.mm.default(b, b)", "r = aten.mm.default(c, c)"},
                  "p, q, r");
}

std::vector<int> run_lengths(const Program& program, const CallersInputs& inputs, int workspace_at = -1) {
  std::vector<int> lengths;
  const auto workspace = [&](int launch) { return launch == workspace_at ? std::int64_t{64} << 20 : 0; };
  for (const LaunchRun& run : cut_into_runs(program, inputs, workspace))
    lengths.push_back(run.end - run.first);
  return lengths;
}

TEST(Runs, AreCutOnlyWhereFreeingLowersThePeak) {
  const Graph graph = products_of_saved_inputs();
  const Program program = compiled(graph);
  const CallersInputs saved{.freed = {BufferId{0}, BufferId{1}, BufferId{2}}};
  EXPECT_THAT(run_lengths(program, {}), ElementsAre(3));
  EXPECT_THAT(run_lengths(program, saved), ElementsAre(1, 1, 1));
  EXPECT_THAT(run_lengths(program, saved, 0), ElementsAre(1, 2)) << "the workspace sets the peak";
}

TEST(Runs, TemporariesShareAnArenaAndResultsDoNot) {
  const Graph graph =
      graph_of(R"(x: "f32[1024, 1024]")",
               {"a = aten.mm.default(x, x)", "b = aten.mm.default(a, x)", "c = aten.mm.default(b, x)",
                "d = aten.mm.default(c, x)", "total = aten.sum.dim_IntList(d, [1])"},
               "total");
  const Program program = compiled(graph);
  const std::vector<LaunchRun> runs = cut_into_runs(program, {}, [](int) { return 0; });
  ASSERT_EQ(runs.size(), 1U);
  EXPECT_EQ(runs[0].arena_bytes, 8 << 20);
  EXPECT_EQ(runs[0].in_arena.size(), 4U);
  EXPECT_THAT(runs[0].tensors, ElementsAre(BufferId{0}, program.outputs[0].value().buffer));
  EXPECT_THAT(runs[0].written, ElementsAre(program.outputs[0].value().buffer));
}

TEST(Runs, AnUpdateIsWrittenIntoItsInput) {
  const Graph graph = graph_of(R"(x: "f32[64]")", {"y = aten.exp_.default(x)"}, "");
  const std::vector<LaunchRun> runs = cut_into_runs(compiled(graph), {}, [](int) { return 0; });
  EXPECT_THAT(runs.at(0).written, ElementsAre(BufferId{0}));
  EXPECT_EQ(runs[0].tensors.size(), 1U);
}

}  // namespace
}  // namespace fusescope::testing
