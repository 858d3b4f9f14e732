// Decisions that the window of release 3f5fbcf kept; see tests/data/released/README.md.

#include <gmock/gmock.h>

#include "app/core/document/autosave.h"
#include "tests/support/paths.h"

namespace fusescope::testing {
namespace {

TEST(Released, KeptDecisionsAreFoundFromTheGraphsPath) {
  Document document = open_document({.graph = source_path("tests/data/released/model.fx.txt"),
                                     .schedule = source_path("tests/data/released/model.schedule.json")});
  Graph graph = *document.graph;
  graph.file = "/tmp/someone/project/model.fx.txt";
  document.graph = std::make_shared<const Graph>(graph);

  Planner planner(graph, {});
  const RemappedSchedule kept =
      read_autosave(source_path("tests/data/released/state/fusescope"), document, Autosave::Latest, planner);
  EXPECT_EQ(kept.schedule.decisions.size(), 20);
  EXPECT_TRUE(kept.schedule == document.schedule);
  EXPECT_THAT(kept.changes, ::testing::IsEmpty());
}

// It has the format of 0.1, and comes from a build in which, as there, a scatter wrote its whole result.
TEST(Released, AScheduleOpensThoughADecisionIsRefusedNow) {
  const std::string folder = source_path("tests/data/earlier/");
  const Document document =
      open_document({.graph = folder + "routing.fx.txt", .schedule = folder + "routing.schedule.json"});
  EXPECT_THAT(document.warnings, ::testing::ElementsAre(::testing::HasSubstr("dropped added.memory")));
  EXPECT_EQ(document.dropped.refused.decisions.size(), 1);
  // The sort was opaque then, which gave its results other signatures.
  EXPECT_EQ(document.schedule.decisions.count({"order", Knob::Reuse}), 1);
}

}  // namespace
}  // namespace fusescope::testing
