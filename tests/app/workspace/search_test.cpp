#include <gmock/gmock.h>

#include <set>

#include "profiler/store/sweep.h"
#include "tests/app/workspace/workspace_fixture.h"

namespace fusescope::testing {
namespace {

class Searching : public WorkspaceFixture {};

TEST_F(Searching, ASweepIsStoredExportedAndImported) {
  open();
  EXPECT_EQ(after(command::Tune{{.strategy = "lucky"}})->messages.at(0).topic, Message::Topic::Sweep);
  const auto tuned = after(command::Tune{{.sweep = {"block=64,128"}}});
  EXPECT_FALSE(tuned->tuning);
  const Sweep& sweep = *tuned->sweeps.at(0);
  EXPECT_FALSE(sweep.setup.measured || sweep.trials.empty());
  EXPECT_EQ(open()->sweeps.at(0)->uid, sweep.uid);

  const std::string file = folder_.path() / "sweep.json";
  after(command::ExportSweep{sweep.uid, file});
  options_.store = folder_.path() / "other.sqlite";
  EXPECT_TRUE(open()->sweeps.empty());
  EXPECT_EQ(after(command::ImportSweep{file})->sweeps.at(0)->trials.size(), sweep.trials.size());
}

TEST_F(Searching, OpeningAnotherGraphEndsASweepAndItsSuggestions) {
  open();
  workspace_.post(command::Tune{});
  workspace_.post(command::Suggest{});
  options_.graph = folder_.write("other.fx.txt", chain_graph({steps_[0]}));
  const auto state = open();
  EXPECT_FALSE(state->tuning || state->suggesting || state->suggestions);
  EXPECT_TRUE(state->sweeps.empty() && state->messages.empty());
}

TEST_F(Searching, SuggestionsGoOnWhereTheyWerePaused) {
  open();
  const auto pause_after = [&](std::size_t count) {
    workspace_.post(command::Suggest{});
    when([&](const Snapshot& now) { return now.suggestions && now.suggestions->effects.size() >= count; });
    return after(command::StopSuggesting{})->suggestions;
  };
  const auto first = pause_after(1);
  const auto second = pause_after(first->effects.size() + 1);
  EXPECT_EQ(second->baseline, first->baseline);
  std::set<std::string> tried;
  for (const Effect& effect : second->effects) EXPECT_TRUE(tried.insert(to_string(effect.decision)).second);
  EXPECT_GT(tried.size(), first->effects.size());
}

}  // namespace
}  // namespace fusescope::testing
