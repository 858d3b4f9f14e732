#include "app/workspace/workspace.h"

#include <gmock/gmock.h>

#include <atomic>
#include <latch>
#include <set>

#include "app/workspace/files.h"
#include "app/workspace/job_thread.h"
#include "app/workspace/trials.h"
#include "engine/compile.h"
#include "engine/import/import.h"
#include "profiler/tune/fingerprint.h"
#include "tests/support/chain_graph.h"
#include "tests/support/paths.h"

namespace fusescope::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;

std::string three_ops() {
  return chain_graph({{"sin", "a = x.sin()"}, {"cos", "b = a.cos()"}, {"exp", "b.exp()"}});
}

command::SetDecision set(const std::string& text) { return {parse_decision(text)}; }

class WorkspaceTest : public ::testing::Test {
 protected:
  std::shared_ptr<const Snapshot> after(Command command) {
    workspace_.post(std::move(command));
    return workspace_.wait_until_idle();
  }

  std::shared_ptr<const Snapshot> open(bool auto_run) {
    workspace_.post(command::SetAutoRun{auto_run});
    return after(command::Open{options_});
  }

  NodeId node(const std::string& name) const {
    return nodes_named(*workspace_.snapshot()->graph, name).at(0);
  }

  TempDir folder_;
  OpenOptions options_{.graph = folder_.write("g.fx.txt", three_ops()),
                       .device = "emulator",
                       .store = folder_.path() / "store.sqlite"};
  std::atomic<int> wakes_ = 0;
  Workspace workspace_{[this] { ++wakes_; }};
};

TEST_F(WorkspaceTest, OpensPlansAndRuns) {
  const auto empty = workspace_.snapshot();
  const auto state = open(true);
  ASSERT_THAT(state->messages, IsEmpty());
  EXPECT_EQ(state->program->launches.size(), 1);
  EXPECT_FALSE(state->device->is_gpu);
  ASSERT_TRUE(state->latest);
  EXPECT_EQ(state->latest->result.check.status, CheckStatus::Passed);
  EXPECT_FALSE(state->latest->measured());
  EXPECT_FALSE(state->stale() || state->running || state->planning || state->unsaved);
  EXPECT_EQ(wakes_, state->revision);
  EXPECT_FALSE(empty->graph);  // a snapshot never changes
}

TEST_F(WorkspaceTest, UndoesAndRedoes) {
  EXPECT_FALSE(open(false)->can_undo);
  EXPECT_EQ(after(command::ToggleEdge{node("sin"), node("cos")})->program->launches.size(), 2);
  EXPECT_EQ(after(set("cos.fuse=off"))->program->launches.size(), 3);
  EXPECT_EQ(after(command::ResetSchedule{})->program->launches.size(), 1);
  EXPECT_EQ(after(command::Undo{})->program->launches.size(), 3);
  EXPECT_EQ(after(command::Undo{})->program->launches.size(), 2);
  EXPECT_EQ(after(command::Redo{})->program->launches.size(), 3);
  EXPECT_FALSE(after(set("exp.reuse=off"))->can_redo);
  for (int i = 0; i < 5; ++i) workspace_.post(command::Undo{});
  const auto state = workspace_.wait_until_idle();
  EXPECT_THAT(state->schedule.decisions, IsEmpty());
  EXPECT_FALSE(state->can_undo || state->unsaved);
}

TEST_F(WorkspaceTest, AResultIsStaleUntilTheNewProgramHasRun) {
  EXPECT_FALSE(open(false)->latest);
  const auto first = after(command::Run{})->latest;
  const auto edited = after(set("sin.fuse=off"));
  EXPECT_TRUE(edited->stale());
  EXPECT_EQ(edited->latest, first);

  after(command::Run{});
  const auto state = after(command::Run{});
  EXPECT_FALSE(state->stale());
  EXPECT_EQ(state->previous, first);
  EXPECT_EQ(state->first, first);
  EXPECT_GT(state->latest->time_us(), first->time_us());
  EXPECT_FALSE(after(command::SetCache{CacheMode::Warm})->first);
}

TEST_F(WorkspaceTest, ABurstOfEditsEndsWithTheLastOnesResult) {
  open(true);
  for (int i = 0; i < 21; ++i) workspace_.post(command::ToggleEdge{node("sin"), node("cos")});
  const auto state = workspace_.wait_until_idle();
  ASSERT_THAT(state->messages, IsEmpty());
  EXPECT_FALSE(state->stale() || state->running);
  EXPECT_EQ(state->latest->program->launches.size(), 2);
}

TEST_F(WorkspaceTest, ARefusalChangesNothingAndGoesAwayAtTheNextEdit) {
  const auto before = open(false);
  const auto state = after(set("exp.memory=shared"));
  ASSERT_EQ(state->messages.size(), 1);
  EXPECT_EQ(state->messages[0].kind, Message::Kind::Refusal);
  EXPECT_THAT(state->messages[0].culprits, ::testing::Contains(node("exp")));
  EXPECT_EQ(state->program, before->program);
  EXPECT_FALSE(state->can_undo || state->unsaved);
  EXPECT_THAT(after(set("sin.fuse=off"))->messages, IsEmpty());
}

TEST_F(WorkspaceTest, AFailedOpenKeepsTheOpenGraph) {
  EXPECT_THAT(after(command::Run{})->messages.at(0).text, HasSubstr("no graph is open"));
  open(false);
  const auto before = after(set("sin.fuse=off"));
  const auto state = after(command::Open{{.graph = folder_.path() / "missing.txt"}});
  EXPECT_EQ(state->program, before->program);
  EXPECT_TRUE(state->can_undo);
  ASSERT_EQ(state->messages.size(), 1);
  EXPECT_THAT(state->messages[0].text, HasSubstr("missing.txt"));
  EXPECT_THAT(after(command::DismissMessage{state->messages[0].id})->messages, IsEmpty());
}

TEST_F(WorkspaceTest, PlansWithoutADeviceThatFailed) {
  options_.device = "cuda:999";
  EXPECT_EQ(open(true)->messages.at(0).kind, Message::Kind::DeviceError);
  const auto state = after(set("sin.fuse=off"));
  EXPECT_EQ(state->program->launches.size(), 2);
  EXPECT_FALSE(state->latest || state->running);
}

TEST_F(WorkspaceTest, ShowsAResultThatCouldNotBeRecorded) {
  folder_.write("store.sqlite", "some notes");
  const auto state = open(true);
  EXPECT_TRUE(state->latest);
  EXPECT_THAT(state->messages.at(0).text, HasSubstr("not recorded"));
}

TEST_F(WorkspaceTest, TheSelectionFollowsTheProgram) {
  open(false);
  const auto selection = after(command::Select{"sin", "cos"})->selection;
  ASSERT_TRUE(selection);
  EXPECT_FALSE(selection->decisions.empty());
  EXPECT_TRUE(selection->explanation->same_kernel);
  const auto state = after(set("sin.fuse=off"));
  EXPECT_EQ(state->selection->program, state->program);
  EXPECT_FALSE(state->selection->explanation->same_kernel);
  EXPECT_FALSE(after(command::Select{})->selection);
}

TEST_F(WorkspaceTest, ASaveOutlivesTheWorkspace) {
  {
    Workspace closing;
    closing.post(command::Open{options_});
    closing.post(set("sin.fuse=off"));
    closing.post(command::SaveSchedule{});
  }
  open(false);
  const auto state = after(command::LoadSchedule{folder_.path() / "g.schedule.json"});
  EXPECT_EQ(state->program->launches.size(), 2);
  EXPECT_FALSE(state->unsaved);
  EXPECT_THAT(after(command::SaveSchedule{options_.graph})->messages.at(0).text,
              HasSubstr("this is the graph"));
  EXPECT_EQ(read_file(options_.graph), three_ops());
}

TEST(JobThreadTest, CancellingStopsTheRunningJobAndDropsTheWaitingOnes) {
  JobCount count;
  JobThread thread(count);
  std::latch started(1);
  std::string log;
  thread.post([&](const std::stop_token& stop) {
    started.count_down();
    while (!stop.stop_requested()) std::this_thread::yield();
    log += "stopped";
  });
  thread.post([&](const std::stop_token&) { log += ", outdated"; });
  started.wait();
  thread.cancel();
  thread.post([&](const std::stop_token& stop) { log += stop.stop_requested() ? ", stopped too" : ", ran"; });
  count.wait_for_none();
  EXPECT_EQ(log, "stopped, ran");
}

TEST(GuiArguments, CarryEveryOption) {
  const GuiOptions options{{"-a graph",
                            "s.json",
                            {"a.fuse=off", "b.apart=c,d"},
                            "d.safetensors",
                            "cuda:1",
                            2,
                            CacheMode::Warm,
                            "db"},
                           "--out.png",
                           "code",
                           "add",
                           "light",
                           "2",
                           800,
                           600};
  EXPECT_TRUE(parse_gui_arguments(to_arguments(options)) == options);
  EXPECT_THAT(to_arguments({}), IsEmpty());
  const std::vector<std::vector<std::string>> bad{{"--set"},        {"--what", "x"},    {"a", "b"},
                                                  {"--ranks", "0"}, {"--cache", "hot"}, {"--size", "800x"}};
  for (const auto& arguments : bad) EXPECT_THROW(parse_gui_arguments(arguments), UserError) << arguments[0];
}

TEST(Trials, AWrongOrLessCheckedResultIsNeverBest) {
  std::vector<Effect> effects{{.time_us = 1, .verdict = Verdict::Faster, .check = CheckStatus::Failed},
                              {.time_us = 2, .verdict = Verdict::Faster, .check = CheckStatus::Partial},
                              {.time_us = 9, .verdict = Verdict::Slower, .check = CheckStatus::Passed},
                              {.time_us = 3, .verdict = Verdict::Faster, .check = CheckStatus::Passed}};
  rank(effects, CheckStatus::Passed);
  std::vector<double> times;
  for (const Effect& effect : effects) times.push_back(effect.time_us);
  EXPECT_THAT(times, ::testing::ElementsAre(3, 9, 2, 1));
  EXPECT_EQ(best_of(effects, CheckStatus::Passed), effects.data());
  effects.erase(effects.begin());
  EXPECT_EQ(best_of(effects, CheckStatus::Passed), nullptr);
  EXPECT_EQ(best_of(effects, CheckStatus::Partial)->time_us, 2);
}

TEST(Trials, EveryCandidateHasAProgramOfItsOwn) {
  const Graph graph = parse_graph(three_ops(), "g");
  const Candidates candidates = every_candidate(graph, {}, {});
  std::set<std::string> programs{fingerprint(compile(graph, {}, {}))};
  for (const Decision& decision : candidates.accepted) {
    EXPECT_TRUE(programs.insert(fingerprint(compile(graph, with_decision({}, decision), {}))).second);
  }
  EXPECT_GT(programs.size(), 3);
  EXPECT_GT(candidates.repeats, 0);
}

}  // namespace
}  // namespace fusescope::testing
