#include <gmock/gmock.h>

#include "app/workspace/shared/step_graphs.h"
#include "tests/app/workspace/invented_trace.h"
#include "tests/app/workspace/workspace_fixture.h"

namespace fusescope {
namespace {

class WorkspaceStep : public testing::WorkspaceFixture {
 protected:
  State open_capture() { return after(command::Open{capture_}); }

  const OpenOptions capture_ = options_for(testing::write_traced_run(folder_), options_);
};

TEST_F(WorkspaceStep, OneReportServesAllOfACapturesGraphsAndNoOther) {
  const State first = open_capture();
  ASSERT_TRUE(first->step && first->step->report) << (first->step ? first->step->error : "");
  const step::Report& report = *first->step->report;
  EXPECT_TRUE(first->step->comes_first);
  EXPECT_EQ(report.figures, step::Figures::PyTorch);
  EXPECT_EQ(position_in(report, *first->document), 0);

  const State backward = after(command::Open{report.graphs.at(1).open});
  EXPECT_EQ(backward->step->report, first->step->report);
  EXPECT_EQ(position_in(report, *backward->document), 1);
  const State by_folder =
      after(command::Open{options_for(folder_.path() / testing::kForwardFolder, options_)});
  EXPECT_EQ(by_folder->step->report, first->step->report);

  EXPECT_FALSE(open()->step);
}

TEST_F(WorkspaceStep, AReportOnItsWayIsDroppedWithItsCapture) {
  workspace_.post(command::Open{capture_});
  EXPECT_FALSE(open()->step);
}

TEST_F(WorkspaceStep, AFailedOpenLeavesTheReport) {
  const State first = open_capture();
  const State later = after(command::Open{options_for(folder_.path() / "missing", options_)});
  EXPECT_EQ(later->step->report, first->step->report);
}

TEST_F(WorkspaceStep, ATruncatedTraceLeavesTheGraphOpenAndIsReadAgainOnReload) {
  testing::write_in(folder_, testing::kTraceFile, testing::invented_trace().substr(0, 900));
  const State damaged = open_capture();
  EXPECT_TRUE(damaged->graph);
  EXPECT_FALSE(damaged->step->report);
  EXPECT_THAT(damaged->step->error, ::testing::HasSubstr("truncated"));

  testing::write_in(folder_, testing::kTraceFile, testing::invented_trace());
  const State mended = after(command::Reload{});
  EXPECT_TRUE(mended->step->report);
  EXPECT_EQ(mended->step->error, "");
}

TEST_F(WorkspaceStep, AFirstGraphThatCannotBeOpenedDoesNotHideTheStep) {
  testing::write_in(folder_, std::string(testing::kForwardFolder) + "/fx_graph_transformed.py",
                    "not a graph");
  const State opened = open_capture();
  ASSERT_TRUE(opened->step && opened->step->report);
  EXPECT_TRUE(opened->step->comes_first);
  EXPECT_EQ(position_in(*opened->step->report, *opened->document), 1);
  EXPECT_THAT(opened->step->report->notes, ::testing::Contains(::testing::HasSubstr("forward")));
}

TEST_F(WorkspaceStep, APlainGraphGetsEstimatesOnlyWhenAsked) {
  EXPECT_FALSE(open()->step);
  const State asked = after(command::ReportStep{});
  ASSERT_TRUE(asked->step && asked->step->report);
  EXPECT_EQ(asked->step->report->figures, step::Figures::Estimate);
  EXPECT_FALSE(asked->step->comes_first);
}

TEST_F(WorkspaceStep, TimingOurKernelsWithNoGpuSaysSoOnceAndAddsNoFigure) {
  const std::size_t notes = open_capture()->step->report->notes.size();
  after(command::TimeOurKernels{});
  const State timed = after(command::TimeOurKernels{});
  EXPECT_EQ(timed->step->timing, "");
  EXPECT_EQ(timed->step->report->ours_device, "");
  EXPECT_EQ(timed->step->report->notes.size(), notes + 1);
  ASSERT_FALSE(timed->messages.empty());
  EXPECT_THAT(timed->messages.back().text, ::testing::HasSubstr("GPU"));

  workspace_.post(command::TimeOurKernels{});
  const State stopped = after(command::StopTimingOurKernels{});
  EXPECT_EQ(stopped->step->timing, "");
  EXPECT_TRUE(stopped->step->report);
}

}  // namespace
}  // namespace fusescope
