#include <gmock/gmock.h>

#include "app/gui/panels/step_bar.h"
#include "tests/app/gui/driver.h"
#include "tests/app/gui/invented_run.h"
#include "tests/support/chain_graph.h"
#include "tests/support/load_graph.h"

namespace fusescope::gui {
namespace {

/// `count` kernels with invented times, of which k0 is the slowest, and the only one far from its limit.
step::Report invented_report(int count) {
  step::Report report{.figures = step::Figures::PyTorch, .device = "NVIDIA H100", .steps = 3};
  for (int i = 0; i < count; ++i) {
    const std::string name = fmt::format("k{}", i);
    const double us = 10.0 * (count - i);
    report.work.push_back({.kind = step::WorkKind::Generated,
                           .name = name,
                           .count = 1,
                           .time_us = us,
                           .limit_us = us * (i == 0 ? 0.25 : 0.9),
                           .kernels = {{name, 1, us}}});
    report.kernels_us += us;
  }
  report.busy_us = report.kernels_us;
  report.step_us = 2 * report.busy_us;
  report.idle = {{step::IdleCause::DataLoading, report.busy_us}};
  return report;
}

/// A step's bar, summary and lists on a Screen, with a report that the test makes.
class LoneStep : public Screen {
 public:
  explicit LoneStep(step::Report report) {
    snapshot.step.emplace();
    show(std::move(report));
  }

  void show(step::Report report) {
    snapshot.step->report = std::make_shared<const step::Report>(std::move(report));
    settle();
  }

  Snapshot snapshot = testing::snapshot_on_gpu(parse_graph(testing::chain_graph({{"sin"}}), "chain.py"));
  WindowRequests requests;
  std::vector<Command> commands;

 private:
  void draw(std::string_view /*chord*/) override {
    const Figures figures;
    const Profiles profiles;
    const Tints tints;
    Focus focus;
    std::string worker;
    const Frame frame{snapshot, *snapshot.graph, *snapshot.program, figures,  profiles, tints,
                      focus,    focus,           commands,          requests, {},       worker};
    const Arrangement areas = arrange_step({{}, kSize}, {});
    const std::optional<StepPick> pick = requests.pick;
    begin_whole_window("window");
    draw_step_bar(frame, areas.top);
    panel_.draw_summary(frame, pick ? &*pick : nullptr, areas.left);
    panel_.draw_lists(frame, pick ? &*pick : nullptr, areas.right);
    ImGui::End();
  }

  StepPanel panel_;
};

TEST(StepPanel, RowsAreClippedAndSortedByAClick) {
  LoneStep screen(invented_report(5000));
  EXPECT_TRUE(screen.shows("k0\n"));
  EXPECT_FALSE(screen.shows("k100\n"));
  screen.click("PyTorch");
  EXPECT_TRUE(screen.shows("k4999\n"));
  EXPECT_FALSE(screen.shows("k0\n"));
  screen.click("roofline");  // the farthest from it comes first
  screen.click(screen.position_of("25%"));
  ASSERT_TRUE(screen.requests.pick);
  EXPECT_EQ(screen.requests.pick->title, "k0");
}

TEST(StepPanel, AGainIsCalledMeasuredOnlyIfItWasAndARemedyIsCopied) {
  step::Report report = invented_report(3);
  report.findings = {{.title = "A guess", .remedy = "x = f(%s)", .gain_us = 300},
                     {.title = "A fact", .gain_us = 200, .gain_is_measured = true, .work = {1, 2}},
                     {.title = "A doubt"}};
  LoneStep screen(report);
  EXPECT_TRUE(screen.shows("A guess\n~300 µs\nestimated gain"));
  EXPECT_TRUE(screen.shows("A fact\n200 µs\nmeasured gain"));
  EXPECT_TRUE(screen.shows("gain not known"));

  screen.click("x = f(%s)");
  EXPECT_STREQ(ImGui::GetClipboardText(), "x = f(%s)");
  EXPECT_TRUE(screen.shows("Copied"));
  screen.click("A fact");
  ASSERT_TRUE(screen.requests.pick);
  EXPECT_THAT(screen.requests.pick->work, ::testing::ElementsAre(1, 2));
}

TEST(StepPanel, ManyFindingsFoldAndAClickUnfoldsOne) {
  step::Report report = invented_report(3);
  for (int i = 0; i < 20; ++i)
    report.findings.push_back({.title = fmt::format("Fault {}", i), .evidence = fmt::format("Proof {}.", i)});
  LoneStep screen(report);
  EXPECT_TRUE(screen.shows("Proof 0."));
  EXPECT_FALSE(screen.shows("Proof 2."));
  screen.click("Fault 2");
  EXPECT_TRUE(screen.shows("Proof 2."));
  EXPECT_FALSE(screen.shows("Proof 0."));
}

TEST(StepPanel, OurTimesAreAskedForAndGetAColumnOfTheirOwn) {
  step::Report report = invented_report(2);
  LoneStep screen(report);
  EXPECT_TRUE(screen.find("ours").empty());
  screen.click("Time our kernels");
  screen.snapshot.step->timing = "compiling";
  screen.settle();
  screen.click("Stop timing");
  ASSERT_EQ(screen.commands.size(), 2U);
  EXPECT_TRUE(std::holds_alternative<command::TimeOurKernels>(screen.commands[0]));
  EXPECT_TRUE(std::holds_alternative<command::StopTimingOurKernels>(screen.commands[1]));

  screen.snapshot.step->timing.clear();
  report.ours_device = "NVIDIA H100";
  report.work[0].ours_us = 7;
  screen.show(report);
  EXPECT_NEAR(screen.find("7.00 µs").at(0).max.x, screen.find("ours").at(0).max.x, 1);
  EXPECT_NEAR(screen.find("20.0 µs").at(0).max.x, screen.find("PyTorch").at(0).max.x, 1);
}

TEST(StepPanel, ShowsThePeakAndTheRanks) {
  step::Report report = invented_report(2);
  report.memory = {.peak_bytes = 3 << 20,
                   .alive = {{.name = "weights", .bytes = 2 << 20, .is_resident = true},
                             {.name = "softmax", .origin = {.module = "attention"}, .bytes = 1 << 20}},
                   .samples = {{0, 2 << 20}, {20, 3 << 20}, {40, 2 << 20}}};
  report.timeline = {.lanes = {"host"}, .spans = {{0, "forward", 0, 60}}, .length_us = 60};
  report.ranks = {{.rank = 0, .step_us = 60}, {.rank = 1, .step_us = 60, .exposed_us = 25}};
  LoneStep screen(report);
  screen.click("PEAK");
  EXPECT_TRUE(screen.shows("PyTorch's measured peak is 3 MiB"));
  screen.click("softmax");
  ASSERT_TRUE(screen.requests.pick);
  EXPECT_EQ(screen.requests.pick->origin.module, "attention");

  screen.click("TIMELINE");
  EXPECT_TRUE(screen.shows("peak 3 MiB"));
  screen.click("RANKS");
  EXPECT_TRUE(screen.shows("rank 0, the slowest"));
  screen.click("rank 1");
  ASSERT_EQ(screen.commands.size(), 1U);
  EXPECT_EQ(std::get<command::ReportStep>(screen.commands[0]).rank, 1);
}

TEST(StepTracks, ABarInsideAnotherGoesBelowIt) {
  const step::Timeline timeline{
      .spans = {
          {0, "graph", 0, 100}, {0, "op", 10, 20}, {0, "next", 100, 120}, {1, "a", 5, 30}, {1, "b", 29, 40}}};
  const std::vector<Track> tracks = tracks_of(timeline);
  ASSERT_EQ(tracks.size(), 3U);
  EXPECT_EQ(tracks[0].spans.size(), 2U);
  EXPECT_EQ(tracks[1].spans.at(0)->name, "op");
  EXPECT_EQ(tracks[2].spans.size(), 2U);  // b only starts as a drains
}

}  // namespace
}  // namespace fusescope::gui
