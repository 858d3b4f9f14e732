#include <gmock/gmock.h>

#include "app/gui/model/lanes.h"
#include "app/gui/model/roofline.h"
#include "app/gui/model/span.h"
#include "engine/explain/work.h"
#include "tests/app/gui/invented_run.h"
#include "tests/support/chain_graph.h"
#include "tests/support/load_graph.h"

namespace fusescope::gui {
namespace {

/// Of each of the graph's kernels.
std::vector<double> kernel_operations(const Graph& graph, const std::vector<std::string>& decisions = {}) {
  const Program program = testing::compiled(graph, decisions);
  std::vector<double> counts;
  for (const LaunchGroup& group : launch_groups(program)) counts.push_back(operations_of(program, group));
  return counts;
}

TEST(Operations, CountEachElementOfEachOpAndNoCast) {
  const Graph graph = testing::graph_of(R"(x: "f32[8, 16]", b: "f32[16]")",
                                        {"e = aten.exp.default(b)", "y = aten.add.Tensor(x, e)",
                                         "z = prims.convert_element_type.default(y, torch.bfloat16)"},
                                        "z");
  EXPECT_THAT(kernel_operations(graph), ::testing::ElementsAre(16 + 128));
}

TEST(Operations, CountAMatmulsMultiplyAddsTwice) {
  const Graph graph =
      testing::graph_of(R"(a: "f32[3, 8, 16]", b: "f32[3, 16, 4]")", {"y = aten.bmm.default(a, b)"}, "y");
  EXPECT_THAT(kernel_operations(graph), ::testing::ElementsAre(2 * 3 * 8 * 16 * 4));
}

TEST(Operations, CountASplitReductionOnce) {
  const Graph graph =
      testing::graph_of(R"(x: "f32[1048576]")", {"e = aten.exp.default(x)", "y = aten.sum.default(e)"}, "y");
  ASSERT_EQ(testing::compiled(graph, {"y.split=64"}).launches.size(), 2);
  EXPECT_THAT(kernel_operations(graph, {"y.split=64"}), ::testing::ElementsAre(2 * 1048576));
}

TEST(Operations, LeaveOutWhatASliceDiscards) {
  const Graph graph = testing::graph_of(
      R"(x: "f32[8, 16]")",
      {"e = aten.exp.default(x)", "s = aten.slice.Tensor(e, 0, 0, 2)", "y = aten.neg.default(s)"}, "y");
  EXPECT_THAT(kernel_operations(graph), ::testing::ElementsAre(32 + 32));
  EXPECT_THAT(kernel_operations(graph, {"e.fuse=off"}), ::testing::ElementsAre(128, 32));
}

TEST(Lanes, SortARunByRankAndStreamAndFindWhereACollectiveOverlapsCompute) {
  Program program;
  program.launches.resize(3);
  program.launches[1].facts.communicates = true;
  const std::vector<RankLanes> ranks = lanes_of(program, {{1, 0, 0, "", 0, 4},
                                                          {1, 0, 1, "", 4, 9},
                                                          {0, 0, 2, "", 12, 20},
                                                          {0, 1, 1, "", 3, 15},
                                                          {0, 0, 0, "", 0, 5},
                                                          {0, 0, 7, "no such launch", 0, 99}});
  ASSERT_EQ(ranks.size(), 2);
  ASSERT_EQ(ranks[0].lanes.size(), 2);
  EXPECT_EQ(ranks[0].lanes[0].activities.at(1).launch, 2);
  EXPECT_EQ(ranks[0].overlaps, (std::vector<Period>{{3, 5}, {12, 15}}));
  EXPECT_EQ(ranks[0].collective_us, 12);
  EXPECT_EQ(ranks[0].busy_us, 20);
  EXPECT_EQ(covered_us(ranks[0].overlaps, {4, 13}), 2);
  EXPECT_TRUE(ranks[1].overlaps.empty()) << "to follow is not to overlap";
  EXPECT_EQ(ranks[1].end_us, 9);
}

TEST(Axes, StepsAreRoundAndCountsAreShort) {
  EXPECT_DOUBLE_EQ(round_step(0.013), 0.02);
  EXPECT_EQ(round_step(1), 1);
  EXPECT_EQ(round_step(501), 1000);
  EXPECT_EQ(format_count(0.25), "0.25");
  EXPECT_EQ(format_count(999.6), "1 k");
  EXPECT_EQ(format_count(66.91e12), "66.9 T");
}

TEST(Roofs, AgreeWithTheDataSheets) {
  EXPECT_NEAR(roofs_of({}, 1980).fp32, 67e12, 0.2e12);
  const Roofs a100 = roofs_of({.architecture = 80, .multiprocessors = 108}, 1410);
  EXPECT_NEAR(a100.fp32, 19.5e12, 0.1e12);
  EXPECT_NEAR(a100.tensor, 312e12, 1e12);
  EXPECT_EQ(roofs_of({.architecture = 990}, 1000).tensor, 0);
  EXPECT_EQ(roofs_of({}, 0).fp32, roofs_of({}, 1980).fp32);
  EXPECT_EQ(roofs_of({}, 1980).fp8, 2 * roofs_of({}, 1980).tensor);
}

/// sin and exp over 4 MiB, profiled as one kernel, and then cut in two and run.
class RooflineTest : public ::testing::Test {
 protected:
  RooflineTest() {
    now_.latest = now_.baseline.outcome = now_.profile =
        std::make_shared<Outcome>(testing::invented_profile(now_.program, 10));
    profiles_.follow(now_, now_);
    now_.profile = nullptr;
    now_.program = std::make_shared<Program>(testing::compiled(*now_.graph, {"sin.fuse=off"}));
    now_.latest = std::make_shared<Outcome>(testing::invented_run(now_.program, 4));
    profiles_.follow(now_, now_);
  }

  Snapshot now_ =
      testing::snapshot_on_gpu(parse_graph(testing::chain_graph({{"sin"}, {"exp"}}, "f32[1048576]"), "a"));
  Profiles profiles_;
};

TEST_F(RooflineTest, JoinsEachPartOfACutKernelToTheBaselines) {
  const Roofline roofline = roofline_of(now_, profiles_, ByteCount::Counted);
  EXPECT_EQ(roofline.bytes, ByteCount::Compulsory) << "only the baseline has been profiled";
  ASSERT_EQ(roofline.points.size(), 2);
  ASSERT_EQ(roofline.baseline_points.size(), 1);
  EXPECT_EQ(roofline.baseline_points[0].intensity(), 0.25);
  EXPECT_EQ(roofline.baseline_points[0].time_us, 10);
  for (const RoofPoint& point : roofline.points) {
    EXPECT_EQ(point.intensity(), 0.125);
    EXPECT_EQ(point.rate(), 1048576 / 4e-6);
    EXPECT_NEAR(point.share_of(roofline.roofs), 8388608 / 3e6 / 4, 1e-9);
    EXPECT_THAT(point.before, ::testing::ElementsAre(0));
  }
}

TEST_F(RooflineTest, NeverMixesKindsOfBytesOrOfTimes) {
  now_.profile = std::make_shared<Outcome>(testing::invented_profile(now_.program, 4));
  profiles_.follow(now_, now_);
  Roofline roofline = roofline_of(now_, profiles_, ByteCount::Counted);
  EXPECT_EQ(roofline.points.at(1).bytes, 2 * 1048576);
  EXPECT_EQ(roofline.baseline_points.at(0).bytes, 1048576);

  profiles_.of_baseline = nullptr;
  EXPECT_TRUE(roofline_of(now_, profiles_, ByteCount::Counted).baseline_points.empty());
  now_.baseline.outcome = nullptr;
  EXPECT_TRUE(roofline_of(now_, profiles_, ByteCount::Compulsory).baseline_points.empty());

  now_.latest = nullptr;
  roofline = roofline_of(now_, profiles_, ByteCount::Counted);
  EXPECT_EQ(roofline.basis, Basis::Estimate);
  EXPECT_EQ(roofline.bytes, ByteCount::Compulsory);
  EXPECT_EQ(roofline.baseline_points.at(0).time_us, now_.baseline.program->launches[0].facts.estimate_us);
}

TEST_F(RooflineTest, AProfileOutlivesAChangeOfScheduleButNotOfDevice) {
  EXPECT_TRUE(profiles_.last && profiles_.stale);
  Snapshot moved = now_;
  moved.options.device = "cuda:1";
  profiles_.follow(now_, moved);
  EXPECT_FALSE(profiles_.last || profiles_.of_baseline || profiles_.stale);
}

}  // namespace
}  // namespace fusescope::gui
