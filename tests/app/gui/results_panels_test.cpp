#include <gmock/gmock.h>

#include "app/gui/panels/diagnosis_view.h"
#include "tests/app/gui/driver.h"
#include "tests/app/gui/invented_run.h"
#include "tests/support/chain_graph.h"
#include "tests/support/load_graph.h"

namespace fusescope::gui {
namespace {

/// The inspector's diagnosis, as a panel of its own.
struct DiagnosisSection {
  static void draw(const Frame& frame, Rect /*strip*/, Rect area) {
    const Pane pane("inspector", area, palette.panel);
    draw_selected_diagnosis(frame);
  }
};

/// One tab on a Screen, which shows a snapshot that the test makes, and keeps the commands that it gets.
template <typename Panel>
class LonePanel : public Screen {
 public:
  explicit LonePanel(Snapshot first) : snapshot(std::move(first)) { settle(); }

  /// As the workspace does, before the new program's run has ended.
  void decide(const std::vector<std::string>& decisions) {
    snapshot.schedule = testing::schedule_of(decisions);
    snapshot.program = std::make_shared<Program>(testing::compiled(*snapshot.graph, decisions));
    snapshot.profile = nullptr;
    focus = {};
    settle();
  }

  Snapshot snapshot;
  Focus focus;
  std::vector<Command> commands;

 private:
  void draw(std::string_view /*chord*/) override {
    ++snapshot.revision;
    profiles_.follow(snapshot, snapshot);
    const Figures figures = figures_of(snapshot, nullptr);
    WindowRequests requests;
    std::string typed_worker;
    Rect area{{}, {1000, 300}};
    ImGui::SetNextWindowPos({0, 0});
    ImGui::SetNextWindowSize(to_imgui(kSize));
    ImGui::Begin("window", nullptr, ImGuiWindowFlags_NoDecoration | ImGuiWindowFlags_NoMove | kNoScrolling);
    const Rect strip = take_top(area, kStripHeight);
    panel_.draw({snapshot,
                 *snapshot.graph,
                 *snapshot.program,
                 figures,
                 profiles_,
                 Tints(*snapshot.graph, *snapshot.program),
                 focus,
                 focus,
                 commands,
                 requests,
                 {},
                 typed_worker},
                strip, area);
    ImGui::End();
  }

  Profiles profiles_;
  Panel panel_;
};

/// `count` kernels: sin, sin_1 and so on.
Snapshot unfused_chain(std::size_t count) {
  const std::vector<testing::ChainStep> steps(count, {"sin"});
  return testing::snapshot_on_gpu(parse_graph(testing::chain_graph(steps, "f32[1048576]"), "chain.py"),
                                  {"*.fuse=off"});
}

Outcome two_diagnoses(const Snapshot& snapshot) {
  Outcome profile = testing::invented_profile(snapshot.program, 20);
  profile.diagnoses.push_back({1, Bottleneck::Uncoalesced, "Each load touches 32 sectors.", 20, 15});
  profile.diagnoses[0].remedy = {parse_decision("sin_1.vector=2"), parse_decision("sin_1.block=64")};
  profile.diagnoses[0].saving_us = 12;
  profile.diagnoses.push_back(
      {0, Bottleneck::AtLimit, "It is as fast as a copy, 19 us, and uses no more.", 20, 0});
  return profile;
}

Snapshot profiled_chain() {
  Snapshot snapshot = unfused_chain(2);
  snapshot.profile = std::make_shared<Outcome>(two_diagnoses(snapshot));
  return snapshot;
}

constexpr std::string_view kRemedyLabel = "Win 12.0 µs: sin_1.vector=2, sin_1.block=64";

TEST(ProfileTab, AsksForAProfileAndCanStopIt) {
  LonePanel<ProfilePanel> screen(unfused_chain(2));
  screen.click("Profile");
  screen.snapshot.profiling = true;
  screen.settle();
  screen.click("Stop");
  ASSERT_EQ(screen.commands.size(), 2);
  EXPECT_TRUE(std::holds_alternative<command::Profile>(screen.commands[0]));
  EXPECT_TRUE(std::holds_alternative<command::CancelRun>(screen.commands[1]));
}

TEST(ProfileTab, RanksKernelsAndShowsTheSelectedOnesCounters) {
  LonePanel<ProfilePanel> screen(profiled_chain());
  EXPECT_LT(screen.position_of(title_of(Bottleneck::Uncoalesced)).y,
            screen.position_of(title_of(Bottleneck::AtLimit)).y);
  for (const char* text : {"up to 15.0 µs to win", "2 MiB", "37%", "62%", "32.0", "12.5 k", "2 KiB", "71%"})
    EXPECT_EQ(screen.find(text).size(), 1) << text;
  screen.hover(screen.position_of("long_scoreboard"));
  EXPECT_TRUE(screen.shows("71% of their time waiting for global memory"));

  screen.click("It is as fast as a copy, 19 µs, and uses no more.");
  EXPECT_EQ(screen.focus.launch, 0);
  EXPECT_TRUE(screen.shows("1 MiB") && !screen.shows("2 MiB"));
}

TEST(ProfileTab, SetsARemedyInOneClickAndIsThenStale) {
  LonePanel<ProfilePanel> screen(profiled_chain());
  EXPECT_FALSE(screen.shows("Stale"));
  screen.click(kRemedyLabel);
  ASSERT_EQ(screen.commands.size(), 1);
  EXPECT_EQ(std::get<command::SetDecisions>(screen.commands[0]).decisions.size(), 2);

  screen.decide({"sin_1.vector=2", "sin_1.block=64"});
  EXPECT_TRUE(screen.shows("Stale"));
  EXPECT_FALSE(screen.shows(kRemedyLabel));
  screen.click("Each load touches 32 sectors.");
  EXPECT_EQ(screen.focus.launch, 0) << "the two kernels are one now";
}

TEST(ProfileTab, KeepsTimesAndDiagnosesWhereCountersAreNotPermitted) {
  Snapshot snapshot = unfused_chain(2);
  Outcome profile = two_diagnoses(snapshot);
  profile.result.counters = CounterReport{.why_none = "Only an administrator may read them."};
  snapshot.profile = std::make_shared<Outcome>(profile);
  const LonePanel<ProfilePanel> screen(snapshot);
  for (const char* text :
       {"Only an administrator", "20.0 µs", "It is as fast as a copy, 19 µs, and uses no more."})
    EXPECT_TRUE(screen.shows(text)) << text;
  EXPECT_FALSE(screen.shows("DRAM read"));
}

TEST(ProfileTab, HasItsDiagnosisInTheInspectorToo) {
  LonePanel<DiagnosisSection> screen(profiled_chain());
  EXPECT_EQ(screen.text(), "");
  screen.focus = focus_on_launch(*screen.snapshot.program, 1);
  screen.settle();
  EXPECT_TRUE(screen.shows("Each load touches 32 sectors."));
  screen.click(kRemedyLabel);
  EXPECT_EQ(screen.commands.size(), 1);
}

TEST(TimelineTab, StatesHowMuchOfACollectiveOverlapsCompute) {
  Snapshot snapshot = testing::snapshot_on_gpu(
      load_graph(testing::source_path("assets/examples/all_reduce.fx.txt")), {"all_reduce.overlap=on"});
  ASSERT_EQ(snapshot.program->launches.at(1).facts.kind, "collective");
  Outcome run = testing::invented_run(snapshot.program, 5);
  run.result.measurement->timeline = {{0, 0, 0, "", 0, 5},
                                      {0, 1, 1, "nccl", 5, 25},
                                      {0, 0, 2, "", 10, 15},
                                      {1, 0, 0, "", 0, 5},
                                      {1, 0, 1, "nccl", 5, 20}};
  snapshot.latest = std::make_shared<Outcome>(run);
  LonePanel<TimelinePanel> screen(snapshot);
  EXPECT_EQ(screen.find("main stream").size(), 2);
  EXPECT_EQ(screen.find("stream 1").size(), 1);
  EXPECT_TRUE(screen.shows("5.00 µs of that, 25%, overlaps compute."));
  EXPECT_TRUE(screen.shows("None of that overlaps compute."));

  screen.click("mm_1");
  EXPECT_EQ(screen.focus.launch, 2);
  EXPECT_TRUE(screen.shows("5.00 µs of it overlaps a collective."));
  screen.decide({});
  EXPECT_TRUE(screen.shows("Stale"));
}

TEST(TimelineTab, ZoomsUntilHundredsOfLaunchesHaveNamesAndFollowsTheSelection) {
  Snapshot snapshot = unfused_chain(300);
  snapshot.latest = std::make_shared<Outcome>(testing::invented_run(snapshot.program, 4));
  LonePanel<TimelinePanel> screen(snapshot);
  const auto has_name = [&](int launch) {
    return !screen.find(snapshot.program->launches[launch].name).empty();
  };
  EXPECT_FALSE(has_name(1));
  const Point lane{96, screen.position_of("main stream").y};
  screen.scroll(lane, 18);
  screen.hover({0, 0});
  EXPECT_TRUE(has_name(2) && !has_name(8));
  screen.drag(lane + Point{800, 0}, lane);
  EXPECT_TRUE(has_name(8) && !has_name(2));
  EXPECT_FALSE(screen.focus.launch) << "a drag is no click";

  screen.focus = focus_on_launch(*snapshot.program, 250);
  screen.settle();
  EXPECT_TRUE(has_name(250));
  screen.click("Zoom out");
  EXPECT_FALSE(has_name(250));
}

TEST(RooflineTab, NamesItsRoofsAndSelectsAPointWithItsBaseline) {
  Snapshot snapshot = unfused_chain(2);
  snapshot.baseline.outcome = std::make_shared<Outcome>(testing::invented_run(snapshot.program, 40));
  snapshot.program = std::make_shared<Program>(testing::compiled(*snapshot.graph));
  snapshot.latest = std::make_shared<Outcome>(testing::invented_run(snapshot.program, 4));
  LonePanel<RooflinePanel> screen(snapshot);
  for (const char* text : {"copy 3 TB/s, measured", "fp32 67.6 TOP/s, nominal", "baseline", "70%"})
    EXPECT_EQ(screen.find(text).size(), 1) << text;
  screen.click(screen.find("0").back().min - Point{7, -1});  // the point is beside its number
  EXPECT_EQ(screen.focus.launch, 0);
  EXPECT_TRUE(screen.shows("8 MiB compulsory in 4.00 µs"));
  EXPECT_TRUE(screen.shows("In the baseline: fused_sin (40.0 µs)"));

  screen.scroll(screen.position_of("0"), 5);
  screen.settle();
  EXPECT_FALSE(screen.shows("nominal")) << "the flat roof is out of view";
  screen.click("Zoom out");
  EXPECT_TRUE(screen.shows("nominal"));

  screen.snapshot.profile = std::make_shared<Outcome>(testing::invented_profile(snapshot.program, 4));
  screen.settle();
  screen.click("Counted");
  EXPECT_TRUE(screen.shows("The baseline has no counters."));
  screen.hover(screen.position_of(snapshot.program->launches[0].name));
  EXPECT_TRUE(screen.shows("1 MiB of DRAM"));
}

TEST(RooflineTab, ListsAKernelWithNoArithmetic) {
  Snapshot snapshot = testing::snapshot_on_gpu(
      testing::graph_of(R"(x: "f32[1048576]")", {"y = aten.flip.default(x, [0])"}, "y"));
  snapshot.latest = std::make_shared<Outcome>(testing::invented_run(snapshot.program, 4));
  const LonePanel<RooflinePanel> screen(snapshot);
  for (const char* text : {"only move data", "no ops", "70%"}) EXPECT_TRUE(screen.shows(text)) << text;
}

class ResultsWindowTest : public ::testing::Test {
 protected:
  testing::TempDir folder_;
  Driver driver_{{.open = {.graph = folder_.write("chain.py", testing::chain_graph({{"sin"}, {"exp"}})),
                           .device = "emulator",
                           .store = folder_.path() / "store.sqlite"}}};
};

TEST_F(ResultsWindowTest, WithNoGpuSaysHowToGetOneAndCallsEstimatesSo) {
  driver_.workbench().workspace().post(command::Run{});
  driver_.settle();
  driver_.press("P");
  EXPECT_TRUE(driver_.shows("Profiling needs a GPU") && driver_.shows("--worker"));
  driver_.click("TIMELINE");
  EXPECT_TRUE(driver_.shows("A timeline needs a GPU"));
  driver_.press("9");
  EXPECT_TRUE(driver_.shows("estimates, not measured") && driver_.shows("TB/s, assumed"));
  EXPECT_TRUE(driver_.shows("nominal"));
}

TEST_F(ResultsWindowTest, ExportsFromTheMenuBesideTheGraph) {
  driver_.click(glyph(Icon::Menu));
  driver_.click("Export the graph as SVG");
  driver_.press("Enter");
  EXPECT_TRUE(std::filesystem::exists(folder_.path() / "chain.svg")) << driver_.text();
}

TEST_F(ResultsWindowTest, AProfileThatWasAskedForOnTheEmulatorShowsNoDiagnosis) {
  driver_.workbench().workspace().post(command::Profile{});
  driver_.click(driver_.node_position("sin"));
  EXPECT_FALSE(driver_.shows("DIAGNOSIS"));
}

TEST_F(ResultsWindowTest, TabsThatDoNotFitGoIntoAMenu) {
  EXPECT_FALSE(driver_.shows("MORE"));
  ImGui::GetIO().DisplaySize = {900, 720};
  driver_.settle();
  EXPECT_TRUE(driver_.find("ROOFLINE").empty());
  driver_.click("MORE " + std::string(glyph(Icon::CaretDown)));
  driver_.click("ROOFLINE");
  EXPECT_EQ(driver_.workbench().settings().tab, Tab::Roofline);
  EXPECT_EQ(driver_.find("ROOFLINE").size(), 1);
}

}  // namespace
}  // namespace fusescope::gui
