#include <gmock/gmock.h>

#include <csignal>
#include <fstream>

#include "app/core/run/sweep_view.h"
#include "tests/app/gui/driver.h"
#include "tests/support/chain_graph.h"
#include "tests/support/graphs.h"
#include "tests/support/layered_graph.h"
#include "tests/support/paths.h"

namespace fusescope::gui {
namespace {

std::string example_graph(const std::string& name) {
  return testing::source_path("assets/examples/" + name + ".fx.txt");
}

/// The workers that this process started.
std::vector<pid_t> own_workers() {
  std::vector<pid_t> workers;
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    std::ifstream children(thread.path() / "children");
    for (pid_t id = 0; children >> id;) {
      std::error_code ended;
      if (std::filesystem::read_symlink(fmt::format("/proc/{}/exe", id), ended).filename() ==
          "fusescope-worker")
        workers.push_back(id);
    }
  }
  return workers;
}

class PanelsTest : public ::testing::Test {
 protected:
  PanelsTest() { setenv("FUSESCOPE_SCALE", "1", 1); }

  Driver& start() {
    driver_.reset();
    return driver_.emplace(options_);
  }

  const Snapshot& state() const { return driver_->snapshot(); }
  std::string decisions() const { return decisions_text(state().schedule); }

  void post(Command command) {
    driver_->workbench().workspace().post(std::move(command));
    driver_->settle();
  }

  void decide(const std::string& text) { post(command::SetDecision{parse_decision(text)}); }

  /// The first `label` that is drawn after `name`, to the right of it.
  Point beside(std::string_view name, std::string_view label) const {
    const Point anchor = driver_->position_of(name);
    for (const Rect& place : driver_->find(label)) {
      if (place.min.x > anchor.x && place.max.y > anchor.y) return place.centre();
    }
    throw std::runtime_error(fmt::format("no '{}' beside '{}' in:\n{}", label, name, driver_->text()));
  }

  /// The first of the inspector's folds.
  void unfold_fixed_decisions() {
    const std::string text = driver_->text();
    const std::size_t at = text.find(" with no other choice");
    ASSERT_NE(at, std::string::npos) << text;
    const std::size_t start = text.rfind('\n', at) + 1;
    driver_->click(driver_->find(text.substr(start, text.find('\n', at) - start)).front().centre());
  }

  /// Types into the empty text field that shows `placeholder`.
  void fill_in(std::string_view placeholder, std::string_view text) {
    driver_->click(placeholder);
    driver_->type(text);
  }

  testing::TempDir folder_;
  GuiOptions options_{
      .open = {.graph = folder_.write("chain.py", testing::chain_graph({{"sin"}, {"exp"}, {"tanh"}})),
               .device = "emulator",
               .store = folder_.path() / "store.sqlite"}};
  std::optional<Driver> driver_;
};

struct DecisionCase {
  std::string example;
  std::string decision;
};

void PrintTo(const DecisionCase& each, std::ostream* out) { *out << each.decision; }

class EachDecision : public PanelsTest, public ::testing::WithParamInterface<DecisionCase> {};

TEST_P(EachDecision, IsMadeByAClickAndUndoneByAKey) {
  const Decision decision = parse_decision(GetParam().decision);
  const std::string_view knob = name_of(decision.key.knob);
  options_.open.graph = example_graph(GetParam().example);
  options_.select = decision.key.node;
  Driver& driver = start();
  const Point inspector = driver.position_of("DECISIONS");
  for (int i = 0; i < 20 && (driver.find(knob).empty() || driver.position_of(knob).y > Driver::kSize.y - 90);
       ++i) {
    driver.scroll(inspector, -1);
    driver.settle();
  }
  driver.click(beside(knob, decision.value));
  EXPECT_EQ(decisions(), GetParam().decision);
  driver.press("Ctrl+Z");
  EXPECT_EQ(decisions(), "");
}

INSTANTIATE_TEST_SUITE_P(
    , EachDecision,
    ::testing::Values(
        DecisionCase{"global_intermediate", "exp.fuse=off"},
        DecisionCase{"global_intermediate", "exp.apart=div"},
        DecisionCase{"global_intermediate", "exp.recompute=on"},
        DecisionCase{"global_intermediate", "exp.memory=global"},
        DecisionCase{"inplace", "normed.inplace=off"}, DecisionCase{"donation", "gate.donate=off"},
        DecisionCase{"inplace", "normed.reuse=off"}, DecisionCase{"foreach", "step_w1.foreach=off"},
        DecisionCase{"all_reduce", "all_reduce.overlap=on"},
        DecisionCase{"all_reduce", "sigmoid.rounding=eager"}, DecisionCase{"num_stages", "sum_1.block=128"},
        DecisionCase{"num_stages", "sum_1.vector=4"}, DecisionCase{"num_stages", "sum_1.unroll=2"},
        DecisionCase{"num_stages", "sum_1.tile=16"},
        DecisionCase{"global_intermediate", "sum_1.persistent=off"},
        DecisionCase{"global_intermediate", "sum_1.cluster=1"}, DecisionCase{"num_stages", "sum_1.split=8"},
        DecisionCase{"num_stages", "sum_1.num_stages=4"}, DecisionCase{"inplace", "mm.algorithm=1"}),
    [](const auto& each) { return std::string(name_of(parse_decision(each.param.decision).key.knob)); });

TEST_F(PanelsTest, ARefusedChoiceSaysWhyAndDoesNothing) {
  options_.select = "tanh";
  Driver& driver = start();
  driver.click(beside("memory", "shared"));
  EXPECT_TRUE(driver.shows("Refused: "));
  EXPECT_EQ(decisions(), "");
}

TEST_F(PanelsTest, DecisionsWithNoOtherChoiceAreFoldedBelowTheRest) {
  options_.select = "tanh";
  Driver& driver = start();
  EXPECT_FALSE(driver.shows("\nNot ")) << driver.text();
  EXPECT_TRUE(driver.find("inplace").empty());
  unfold_fixed_decisions();
  EXPECT_TRUE(driver.shows("\nNot x: ")) << driver.text();
  EXPECT_GT(driver.position_of("inplace").y, driver.position_of("memory").y);
}

TEST_F(PanelsTest, ARewriteIsExplainedAndTurnedOffByOneClick) {
  options_.open.graph = testing::source_path("assets/examples/step/model__0_forward_1.0");
  options_.select = "where";
  Driver& driver = start();
  EXPECT_TRUE(driver.shows("causal-mask is made: "));
  driver.click(beside("rewrite", "off"));
  EXPECT_TRUE(state().program->rewrites.empty());
  EXPECT_TRUE(driver.shows("causal-mask is not made"));
}

TEST_F(PanelsTest, ReadersAreAddedToAListAndTakenFromIt) {
  options_.open.graph = example_graph("global_intermediate");
  options_.select = "exp";
  Driver& driver = start();
  driver.click(beside("apart", "div"));
  driver.click(beside("apart", "sum_1"));
  EXPECT_EQ(decisions(), "exp.apart=div,sum_1");
  driver.click(beside("apart", "div"));
  EXPECT_EQ(decisions(), "exp.apart=sum_1");
}

TEST_F(PanelsTest, ATypedDecisionIsMadeOrItsMistakeShown) {
  Driver& driver = start();
  fill_in("Type one, such as *.rounding=eager", "*.fuse=off");
  driver.press("Enter");
  EXPECT_EQ(state().program->launches.size(), 3);
  fill_in("Type one, such as *.rounding=eager", "sin.c%slour##=red");
  driver.press("Enter");
  EXPECT_TRUE(driver.shows("'c%slour##'")) << driver.text();
  EXPECT_EQ(decisions(), "*.fuse=off");
}

TEST_F(PanelsTest, TheDecisionBoxKeepsTheKeyboardUntilEsc) {
  Driver& driver = start();
  const Settings before = driver.workbench().settings();
  fill_in("Type one, such as *.rounding=eager", "sin.fuse");
  driver.press("Enter");
  driver.type("=off\nexp.fuse=off\n");
  EXPECT_EQ(decisions(), "exp.fuse=off sin.fuse=off");
  EXPECT_EQ(driver.workbench().settings(), before);
  EXPECT_FALSE(driver.workbench().shows_step()) << "S is no shortcut here";
  driver.press("Esc");
  driver.press("Ctrl+Z");
  EXPECT_EQ(decisions(), "sin.fuse=off");
}

TEST_F(PanelsTest, AnExamplesTipIsAppliedByAClick) {
  options_.open.graph = example_graph("num_stages");
  Driver& driver = start();
  EXPECT_TRUE(driver.shows("then 2, 4 and 8 stages."));
  driver.click("sum_1.split=8 sum_1.num_stages=1");
  EXPECT_EQ(state().schedule, parse_decisions_text("sum_1.split=8 sum_1.num_stages=1"));
}

TEST_F(PanelsTest, OnlyOneFigureIsCalledThePeak) {
  Driver& driver = start();
  EXPECT_TRUE(driver.shows("Peak memory\n"));
  EXPECT_TRUE(driver.shows("most alive"));
  EXPECT_FALSE(driver.shows("peak") || driver.shows("PEAK")) << driver.text();
}

TEST_F(PanelsTest, AnotherGraphOrNodeStartsAtTheTopWithItsOwnHistory) {
  options_.open.graph = example_graph("global_intermediate");
  options_.select = "exp";
  Driver& driver = start();
  const Point top = driver.position_of("Op");
  const auto scroll_inspector = [&] {
    driver.scroll(top, -3);
    driver.settle();
    return driver.find("Op").empty();
  };
  ASSERT_TRUE(scroll_inspector());
  driver.click(driver.node_position("sum_1"));
  EXPECT_EQ(driver.position_of("Op").y, top.y);

  const auto open_chain_of = [&](const char* op) {
    options_.open.graph = folder_.write(fmt::format("{}.py", op),
                                        testing::chain_graph(std::vector(60, testing::ChainStep{op})));
    options_.open.decisions = {"*.fuse=off"};
    post(command::Open{options_.open});
  };
  const auto first_row = [&] {
    const std::vector<Rect> places = driver.find(state().program->launches[0].name);
    const auto row = std::ranges::find_if(places, [](Rect place) { return place.min.x < 100; });
    return row == places.end() ? std::nullopt : std::optional(row->centre());
  };
  open_chain_of("sin");
  decide("sin_9.inplace=off");
  driver.scroll(first_row().value(), -10);
  driver.settle();
  ASSERT_FALSE(first_row());
  open_chain_of("cos");
  EXPECT_TRUE(first_row());
  EXPECT_EQ(state().history->entries().size(), 1U);
}

TEST_F(PanelsTest, NoticesDoNotPileUp) {
  Driver& driver = start();
  for (const char* name : {"one.txt", "two.txt"}) driver.drop(folder_.write(name, "no graph"));
  ASSERT_EQ(state().messages.size(), 1U);
  EXPECT_TRUE(driver.shows("two.txt"));
  for (const char* name : {"one.cu", "two.cu"}) post(command::SaveCode{folder_.path() / name});
  EXPECT_TRUE(driver.shows("two.cu") && driver.shows("1 more behind this one")) << driver.text();
  EXPECT_FALSE(driver.shows("two.txt"));
  driver.click("Close all");
  EXPECT_TRUE(state().messages.empty());
}

TEST_F(PanelsTest, AChoiceIsForThisLayerOrForAll) {
  options_.open.graph = folder_.write("layers.py", testing::layered_graph(3));
  options_.select = "sin1";
  Driver& driver = start();
  const std::size_t launches = state().program->launches.size();
  driver.click(beside("fuse", "off"));
  EXPECT_EQ(decisions(), "sin1.fuse=off");
  driver.press("Ctrl+Z");
  driver.click("all 3");
  driver.click(beside("fuse", "off"));
  EXPECT_EQ(decisions(), "like:sin1.fuse=off");
  EXPECT_EQ(state().program->launches.size(), launches + 3);
  driver.click("this one");
  driver.click(beside("fuse", "auto"));
  EXPECT_EQ(state().schedule, testing::schedule_of({"sin0.fuse=off", "sin2.fuse=off"}));
  driver.press("Ctrl+Z");
  driver.click("all 3");
  driver.click(beside("fuse", "auto"));
  EXPECT_EQ(decisions(), "");
  fill_in("Type one, such as *.rounding=eager", "like:mul0.fuse=off");
  driver.press("Enter");
  EXPECT_EQ(decisions(), "like:mul0.fuse=off");
}

TEST_F(PanelsTest, ChangesAreAgainstThePinnedBaseline) {
  Driver& driver = start();
  decide("sin.fuse=off");
  decide("exp.fuse=off");
  EXPECT_FALSE(driver.find("+2").empty());
  EXPECT_EQ(driver.find("new").size(), 3);
  driver.click(glyph(Icon::Pin));
  EXPECT_TRUE(driver.find("new").empty());
  driver.click(glyph(Icon::Undo));
  EXPECT_FALSE(driver.find("-1").empty());
  EXPECT_EQ(driver.find("new").size(), 1);
}

TEST_F(PanelsTest, AClickInTheHistoryGoesBackAndLosesNothing) {
  options_.panel = "history";
  Driver& driver = start();
  decide("sin.fuse=off");
  decide("exp.fuse=off");
  EXPECT_EQ(driver.find("slower").size(), 2);
  driver.click("Opened");
  EXPECT_EQ(decisions(), "");
  decide("tanh.block=128");
  driver.click("exp.fuse=off");
  EXPECT_EQ(decisions(), "exp.fuse=off sin.fuse=off");
  driver.click("Pin");  // the last row that has one
  EXPECT_EQ(decisions_text(state().baseline.schedule), "sin.fuse=off");
}

TEST_F(PanelsTest, LaunchesAreSortedByAClickOnAHeading) {
  options_.open.decisions = {"*.fuse=off"};
  Driver& driver = start();
  const auto names_from_the_top = [&] {
    std::map<float, std::string> rows;
    for (const Launch& launch : state().program->launches)
      rows[driver.find(launch.name).at(0).min.y] = launch.name;
    std::string names;
    for (const auto& [y, name] : rows) names += name.substr(name.find('_'));
    return names;
  };
  EXPECT_EQ(names_from_the_top(), "_sin_exp_tanh");
  driver.click(driver.find("launch").at(0).centre());
  EXPECT_EQ(names_from_the_top(), "_exp_sin_tanh");
  driver.click(driver.find("launch").at(0).centre());
  EXPECT_EQ(names_from_the_top(), "_tanh_sin_exp");
  driver.click(driver.find(state().program->launches[2].name).at(0).centre());
  EXPECT_EQ(driver.workbench().focus().launch, 2);
}

TEST_F(PanelsTest, ATrialOfARecordedSweepIsAppliedByOneClick) {
  options_.open.graph = example_graph("num_stages");
  options_.panel = "sweeps";
  Driver& driver = start();
  ASSERT_EQ(state().sweeps.size(), 1);
  EXPECT_TRUE(driver.shows("Recorded on H100"));
  const auto sweep = state().sweeps[0];
  const TrialSet kernel = trial_sets(*sweep).at(0);
  const auto fastest = std::ranges::find(kernel.trials, kernel.best, &TrialView::time);
  driver.click(driver.position_of("status") + Point{0, 22});
  EXPECT_EQ(state().schedule, fastest->trial->schedule);
  driver.press("Ctrl+Z");
  driver.click("Apply best");
  EXPECT_EQ(state().schedule, sweep->best->schedule);
}

TEST_F(PanelsTest, ASweepRunsWithTheOptionsThatWereTyped) {
  options_.panel = "sweeps";
  Driver& driver = start();
  EXPECT_TRUE(driver.shows("no sweep yet"));
  driver.click("New sweep...");
  fill_in("30 for each kernel", "x");
  EXPECT_TRUE(driver.shows("Trials: 'x' is not"));
  driver.press("Backspace");
  fill_in("such as split=8,66 num_stages=1,4; all", "block=64,128");
  driver.click("exhaustive");
  driver.click("Start the sweep");
  ASSERT_EQ(state().sweeps.size(), 1);
  const Sweep& sweep = *state().sweeps[0];
  EXPECT_EQ(sweep.setup.strategy, "exhaustive");
  EXPECT_THAT(sweep.setup.request, ::testing::HasSubstr("block=64"));
  EXPECT_TRUE(sweep.finished_at);
  EXPECT_FALSE(driver.find("Estimates").empty());
}

TEST_F(PanelsTest, ASuggestionIsAppliedByOneClickAndTheRestGoStale) {
  options_.open.graph = folder_.write("two.py", testing::chain_graph({{"sin"}, {"exp"}}, "f32[1]"));
  options_.open.decisions = {"sin.fuse=off"};
  options_.panel = "suggestions";
  Driver& driver = start();
  Workspace& workspace = driver.workbench().workspace();
  workspace.post(command::Suggest{});
  ASSERT_TRUE(eventually([&] {
    const auto found = workspace.snapshot()->suggestions;
    return found && best_of(found->effects, CheckStatus::Passed) != nullptr;
  }));
  post(command::StopSuggesting{});
  EXPECT_TRUE(driver.shows("times are estimates"));
  driver.click(driver.find("faster").at(0).centre());
  EXPECT_EQ(state().program->launches.size(), 1);
  EXPECT_TRUE(driver.shows("Stale"));
}

TEST_F(PanelsTest, AGlobalIntermediateShowsItsValuesAndNans) {
  options_.open.graph = folder_.write("nan.py", testing::chain_graph({{"abs"}, {"neg"}, {"sqrt"}, {"sin"}}));
  options_.select = "sqrt";
  Driver& driver = start();
  driver.click(beside("memory", "global"));
  EXPECT_TRUE(driver.shows("Press Run to see them"));
  driver.click("Run");
  EXPECT_TRUE(driver.shows("128 NaN, 0 infinite, of 128")) << driver.text();
}

TEST_F(PanelsTest, ResultsAreSavedAndAWrongDataFileFailsTheCheck) {
  const std::string data = folder_.path() / "results.safetensors";
  Driver& driver = start();
  post(command::SaveResults{data});
  driver.drop(folder_.write("other.py", testing::chain_graph({{"sin"}, {"exp"}, {"cos"}})));
  driver.click("not checked");
  driver.click("Check against a data file...");
  driver.press("Ctrl+A");
  driver.type(data);
  driver.press("Enter");
  EXPECT_EQ(state().options.data, data);
  driver.click("Run");
  EXPECT_TRUE(driver.shows("THE CHECK FAILED"));
  driver.click("FAILED");
  EXPECT_FALSE(driver.find("output.0").empty());
}

TEST_F(PanelsTest, TheDeviceMenuSetsTheRanksAndTheCache) {
  Driver& driver = start();
  decide("sin.fuse=off");
  driver.click("Emulator");
  driver.click(beside("Cache", "warm"));
  driver.click(beside("Ranks", "2"));
  EXPECT_EQ(state().options.cache, CacheMode::Warm);
  EXPECT_EQ(own_workers().size(), 2);
  EXPECT_EQ(decisions(), "sin.fuse=off");
}

TEST_F(PanelsTest, TheDeviceMenuStartsWorkersAndAFailedCommandLosesNothing) {
  const std::string worker = testing::program_path("fusescope-worker");
  Driver& driver = start();
  decide("sin.fuse=off");
  driver.click("Emulator");
  fill_in("ssh HOST fusescope-worker", worker);
  driver.click("Connect");
  EXPECT_THAT(state().options.workers, ::testing::ElementsAre(worker));
  EXPECT_TRUE(driver.shows("Runs on"));
  driver.click("Add");
  EXPECT_EQ(state().device.value().ranks, 2);

  post(command::SetDevice{"emulator", 1, {"echo No route to host >&2; exit 255"}});
  EXPECT_TRUE(driver.shows("No route to host"));
  EXPECT_TRUE(driver.shows("Not connected"));
  driver.click("This machine");
  EXPECT_TRUE(state().device.value().hosts.empty());
  EXPECT_EQ(decisions(), "sin.fuse=off");
}

TEST_F(PanelsTest, AKilledWorkerCostsOneRunAndNoDecision) {
  Driver& driver = start();
  decide("sin.fuse=off");
  // A worker that dies before it is sent the run is replaced with no word, so this may take several goes.
  ASSERT_TRUE(eventually([&] {
    const pid_t worker = own_workers().at(0);
    kill(worker, SIGSTOP);
    driver.workbench().workspace().post(command::Run{});
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    kill(worker, SIGKILL);
    driver.settle();
    return driver.shows("The device failed");
  }));
  EXPECT_FALSE(driver.find("no result").empty());
  driver.click("Run");
  EXPECT_FALSE(driver.find("passed").empty());
  EXPECT_FALSE(driver.shows("The device failed"));
  EXPECT_EQ(decisions(), "sin.fuse=off");
}

TEST_F(PanelsTest, DecisionsComeBackAfterACrash) {
  const std::string graph = std::exchange(options_.open.graph, "");
  const auto open_with_state = [&](const std::string& name) {
    start();
    post(command::KeepDecisions{folder_.path() / name});
    driver_->drop(graph);
  };
  open_with_state("state");
  driver_->click(driver_->edge_position("sin", "exp"));
  const std::string made = decisions();
  ASSERT_NE(made, "");
  // What is on disk now is all that a crash would leave.
  std::filesystem::copy(folder_.path() / "state", folder_.path() / "left",
                        std::filesystem::copy_options::recursive);
  open_with_state("left");
  EXPECT_EQ(decisions(), made);
  EXPECT_TRUE(driver_->shows("Restored 1 decision"));
  driver_->press("Ctrl+Z");
  EXPECT_EQ(decisions(), "");
}

}  // namespace
}  // namespace fusescope::gui
