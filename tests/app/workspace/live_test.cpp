#include <gmock/gmock.h>

#include "engine/support/read_content.h"
#include "profiler/store/sweep.h"
#include "tests/app/workspace/workspace_fixture.h"
#include "tests/support/paths.h"

namespace fusescope::testing {
namespace {

class LiveWorkspace : public WorkspaceFixture {};

TEST_F(LiveWorkspace, APreviewChangesNothingAndMatchesTheClick) {
  const auto before = open();
  const auto state = after(command::Preview{node("sin"), node("cos")});
  EXPECT_EQ(state->program, before->program);
  const auto preview = state->preview;
  EXPECT_EQ(preview->launches_change, 1);
  EXPECT_EQ(preview->bytes_change, 2 * 8 * 16 * 4);
  const auto clicked = after(command::ToggleEdge{node("sin"), node("cos")});
  EXPECT_EQ(clicked->program->peak_bytes, before->program->peak_bytes + preview->peak_change);
  EXPECT_FALSE(clicked->preview);
}

TEST_F(LiveWorkspace, APreviewCarriesItsRefusalWithNoMessage) {
  options_.graph = source_path("assets/examples/inplace.fx.txt");
  open();
  const auto state = after(command::Preview{node("mm"), node("wide")});
  EXPECT_EQ(state->preview->refusal.value().rule, Rule::Barrier);
  EXPECT_TRUE(state->messages.empty());
}

TEST_F(LiveWorkspace, TheHistoryBranchesAndKeepsItsResults) {
  open();
  decide("sin.fuse=off");
  after(command::Run{});
  after(command::Undo{});
  EXPECT_FALSE(decide("cos.fuse=off")->can_redo());
  const auto state = after(command::GoTo{1});
  EXPECT_EQ(decisions_text(state->schedule), "sin.fuse=off");
  const std::vector<HistoryEntry>& entries = state->history->entries();
  ASSERT_EQ(entries.size(), 3);
  EXPECT_EQ(entries[1].result.value().check, CheckStatus::Passed);
  EXPECT_FALSE(entries[2].result);
  after(command::Undo{});
  EXPECT_EQ(after(command::Redo{})->history->current(), 1);
  EXPECT_EQ(after(command::GoTo{9})->messages.at(0).kind, Message::Kind::BadInput);
}

TEST_F(LiveWorkspace, DecisionsSetTogetherAreOneEntry) {
  open();
  const auto state =
      after(command::SetDecisions{{parse_decision("sin.fuse=off"), parse_decision("cos.fuse=off")}});
  EXPECT_EQ(state->program->launches.size(), 3);
  EXPECT_EQ(state->history->entries().size(), 2);
  EXPECT_TRUE(after(command::Undo{})->schedule.decisions.empty());
}

TEST_F(LiveWorkspace, AProfileLastsAsLongAsItsProgram) {
  workspace_.post(command::Open{options_});
  const auto state = after(command::Profile{});  // before the device is known
  ASSERT_TRUE(state->profile);
  EXPECT_EQ(state->profile->program, state->program);
  EXPECT_FALSE(state->profiling);
  EXPECT_EQ(after(command::Run{})->profile, state->profile);
  EXPECT_FALSE(decide("sin.fuse=off")->profile);
  EXPECT_TRUE(after(command::Profile{})->profile);
  EXPECT_FALSE(after(command::SetCache{CacheMode::Warm})->profile);
}

TEST_F(LiveWorkspace, ANoticeGoesAwayByItselfAndAnErrorStays) {
  open();
  after(command::GoTo{9});
  ASSERT_EQ(after(command::SaveSchedule{})->messages.size(), 2);
  after(command::ExpireNotices{std::chrono::milliseconds(1)});
  const auto state = when([](const Snapshot& now) { return now.messages.size() < 2; });
  ASSERT_EQ(state->messages.size(), 1);
  EXPECT_EQ(state->messages[0].kind, Message::Kind::BadInput);
}

TEST(History, ComparesOnlyLikeWithLike) {
  const auto run_of = [](const std::string& decisions, Quartiles time) {
    Outcome outcome{.schedule = parse_decisions_text(decisions)};
    outcome.result.measurement = {.time = time};
    return outcome;
  };
  History history;
  for (const char* decisions : {"", "a.block=64", "a.block=128", "a.block=256"})
    history.add("", parse_decisions_text(decisions), {});
  EXPECT_EQ(history.change(1, 0)->source, TimeChange::Source::Estimates);
  Outcome paired = run_of("a.block=64", {9, 10, 11});
  paired.result.baseline = {.time = {.median = 20}};
  paired.result.verdict = Verdict::Faster;
  history.record(paired, 0);
  history.record(run_of("a.block=128", {10.5, 12, 13}), 0);
  EXPECT_EQ(history.change(1, 0)->source, TimeChange::Source::PairedRuns);
  EXPECT_EQ(history.change(1, 0)->ratio, 0.5);
  EXPECT_EQ(history.change(2, 1)->verdict, Verdict::Same);  // their quartiles overlap
  EXPECT_FALSE(history.change(3, 2));
}

TEST_F(LiveWorkspace, OnAGpuEveryScheduleIsTimedAgainstThePinnedOne) {
  options_.device = "auto";
  if (!open()->device.value().is_gpu) GTEST_SKIP() << "there is no GPU";
  decide("sin.fuse=off");
  auto state = after(command::Run{});
  ASSERT_TRUE(state->baseline.outcome);
  EXPECT_EQ(state->latest->against, state->baseline.program);
  EXPECT_EQ(state->latest->result.verdict, Verdict::Slower);
  after(command::PinBaseline{});
  after(command::Undo{});
  state = after(command::Run{});
  EXPECT_EQ(state->latest->against->launches.size(), 2);
  EXPECT_EQ(state->history->change(0, 1)->verdict, Verdict::Faster);

  workspace_.post(command::Tune{});
  state = after(command::Run{});
  EXPECT_TRUE(state->sweeps.at(0)->setup.measured);
  state = after(command::Suggest{});
  EXPECT_TRUE(state->suggestions->baseline->measured());
  EXPECT_EQ(state->suggestions->done, state->suggestions->choices);
}

TEST_F(LiveWorkspace, ASaveReplacesOnlyAFileThatWasLoadedOrWritten) {
  const std::string old = folder_.write("g.schedule.json", "old");
  EXPECT_EQ(open()->schedule_file, (folder_.path() / "g.2.schedule.json").string());
  const std::string newer = folder_.write("g.2.schedule.json", "newer");
  after(command::SaveSchedule{});
  EXPECT_EQ(after(command::SaveSchedule{})->schedule_file, (folder_.path() / "g.3.schedule.json").string());
  EXPECT_EQ(read_content(old), "old");
  EXPECT_EQ(read_content(newer), "newer");
}

TEST_F(LiveWorkspace, TheEmulatorStartsOnAHugeGraphOnlyWhenAsked) {
  folder_.write("g.fx.txt", chain_graph(std::vector<ChainStep>(50, steps_[0]), "f32[2048, 4096]"));
  after(command::SetAutoRun{true});
  open();
  const auto state = decide("sin.fuse=off");
  EXPECT_TRUE(state->latest->unchecked());
  EXPECT_FALSE(state->running);
  workspace_.post(command::Run{});
  EXPECT_TRUE(when([](const Snapshot& now) { return !now.planning; })->running);
  after(command::CancelRun{});
}

TEST_F(LiveWorkspace, AFailedDeviceCanBeReplaced) {
  open();
  decide("sin.fuse=off");
  after(command::Run{});
  auto state = after(command::SetDevice{"cuda:999"});
  EXPECT_FALSE(state->device || state->latest);
  EXPECT_EQ(state->messages.at(0).kind, Message::Kind::DeviceError);
  state = after(command::SetDevice{"emulator"});
  EXPECT_TRUE(state->device && state->messages.empty() && state->can_undo());
}

}  // namespace
}  // namespace fusescope::testing
