#include "app/core/report/our_plan.h"

#include "engine/compile.h"
#include "engine/inductor/follow.h"
#include "tests/app/report/fixture.h"

namespace fusescope::testing {
namespace {

class OurTimes : public TracedRun {
 protected:
  OurTimes() {
    call_forward(trace_);
    report_ = report();
  }

  /// Launch i takes i + 1 microseconds.
  Outcome invented_run(const Schedule& schedule) const {
    Outcome outcome{.program = std::make_shared<const Program>(
                        compile(*report_.graphs[0].document->graph, schedule, {}))};
    Measurement& measurement = outcome.result.measurement.emplace();
    for (std::size_t i = 0; i < outcome.program->launches.size(); ++i)
      measurement.launches.push_back({.median = static_cast<double>(i + 1)});
    return outcome;
  }

  std::vector<double> our_times() const {
    std::vector<double> times;
    for (const step::Work& work : report_.work) times.push_back(work.ours_us.value());
    return times;
  }

  step::Report report_;
};

TEST_F(OurTimes, StandBesideTheKernelsWithTheSameNodes) {
  add_our_times(0, invented_run(follow_inductor(*report_.graphs[0].document, {}).schedule), report_);
  EXPECT_THAT(our_times(), ::testing::ElementsAre(1, 2, 3, 4));
  for (const step::Row& row : rows_of(report_, step::Grouping::Kernel))
    EXPECT_EQ(row.ours_us.has_value(), row.name != "Memset (Device)") << row.name;
}

TEST_F(OurTimes, OneLaunchForTwoKernelsIsCountedOnceAndIsAMerge) {
  const Outcome fused = invented_run({});
  add_our_times(0, fused, report_);
  EXPECT_THAT(our_times(), ::testing::ElementsAre(1, 0, 2, 3));
  add_merges(0, fused, report_);
  ASSERT_EQ(report_.merges.size(), 1U);
  EXPECT_THAT(report_.merges[0].work, ::testing::ElementsAre(1, 2));
  EXPECT_TRUE(report_.merges[0].is_measured);
  EXPECT_DOUBLE_EQ(report_.merges[0].time_us, 2);
}

TEST_F(OurTimes, AreLeftOutWithNoGpu) {
  report_ = with_our_times(report_, {.device = "emulator"});
  EXPECT_EQ(report_.work[0].ours_us, std::nullopt);
  EXPECT_THAT(report_.notes, ::testing::Contains(::testing::HasSubstr("that needs a GPU")));
}

}  // namespace
}  // namespace fusescope::testing
