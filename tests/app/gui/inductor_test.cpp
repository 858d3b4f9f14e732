#include <gmock/gmock.h>

#include "app/gui/model/memory_stack.h"
#include "engine/inductor/folder.h"
#include "tests/app/gui/driver.h"
#include "tests/support/debug_folder.h"

namespace fusescope::gui {
namespace {

using ::testing::HasSubstr;

class InductorGui : public ::testing::Test {
 protected:
  InductorGui() {
    setenv("FUSESCOPE_SCALE", "1", 1);
    testing::write_debug_run(folder_);
    options_.open = {.graph = folder_.path() / testing::kForwardFolder,
                     .device = "emulator",
                     .store = folder_.path() / "store"};
  }

  testing::TempDir folder_;
  GuiOptions options_;
};

TEST_F(InductorGui, MarksDifferencesQuotesTheLogAndFollows) {
  Driver driver(options_);
  driver.press("6");
  EXPECT_THAT(driver.text(), HasSubstr("2 the same here, 2 different"));
  EXPECT_THAT(driver.text(), HasSubstr("Ind 1 differs"));
  driver.click(driver.node_position("sin"));
  driver.shift_click(driver.node_position("div"));
  EXPECT_THAT(driver.text(), HasSubstr("op2_op3 computes sum_1, div"));

  driver.click("Start from Inductor's schedule");
  EXPECT_EQ(driver.snapshot().program->launches.size(), 4U);
  EXPECT_THAT(driver.text(), HasSubstr("4 the same here, 0 different"));
  driver.press("Ctrl+Z");
  EXPECT_EQ(driver.snapshot().program->launches.size(), 3U);
}

TEST_F(InductorGui, DrawsItsMemoryPlanBesideOurs) {
  Driver driver(options_);
  EXPECT_THAT(driver.text(), HasSubstr("Fusescope's plan"));
  EXPECT_THAT(driver.text(), HasSubstr("Inductor's plan\npeak at least 128 B, in kernel 0"));
  const Point heading = driver.position_of("Inductor's plan");
  const auto theirs = [&](std::string_view name) {
    std::vector<Rect> places = driver.find(name);
    std::erase_if(places,
                  [&](Rect place) { return place.min.y < heading.y || place.max.x < heading.x - 60; });
    return places.at(0).centre();
  };
  driver.hover(theirs("sin"));
  EXPECT_THAT(driver.text(), HasSubstr("Inductor calls it buf1.\nIt overwrites 'mm' in place."));
  driver.hover({-1, -1});
  driver.click(theirs("mm"));
  EXPECT_EQ(driver.workbench().focus().node, driver.node("mm"));

  driver.scroll(theirs("sin"), 3);
  driver.settle();
  driver.click("Zoom out");
  driver.click("Beside Inductor");
  EXPECT_THAT(driver.text(), HasSubstr("MOST ALIVE"));
  EXPECT_FALSE(driver.shows("Inductor's plan"));
}

TEST_F(InductorGui, StacksAddUpToTheLiveBytes) {
  options_.open.graph = folder_.path() / testing::kBackwardFolder;
  const Driver driver(options_);
  const Snapshot& snapshot = driver.snapshot();
  for (const MemoryStack& stack :
       {stack_of(*snapshot.program), stack_of(*snapshot.graph, snapshot.document->debug->record.memory)}) {
    EXPECT_EQ(stack.donated_bytes, 128);
    for (int step = 0; step < std::ssize(stack.live_bytes); ++step) {
      std::int64_t top = -stack.donated_bytes;
      for (const MemoryStack::Block& block : stack.blocks)
        top += block.first <= step && step <= block.last ? block.bytes : 0;
      EXPECT_EQ(top, stack.live_bytes[step]) << step;
    }
  }
}

TEST_F(InductorGui, RanksSavedTensorsAndOpensTheBackward) {
  Driver driver(options_);
  driver.click("Saved for backward");
  EXPECT_THAT(driver.text(), HasSubstr("y = (x @ w).sin()"));
  driver.click("Open the backward");
  EXPECT_THAT(driver.snapshot().graph->file, HasSubstr("backward"));
}

}  // namespace
}  // namespace fusescope::gui
