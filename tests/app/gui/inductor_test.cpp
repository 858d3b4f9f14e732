#include <gmock/gmock.h>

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

TEST_F(InductorGui, RanksSavedTensorsAndOpensTheBackward) {
  Driver driver(options_);
  driver.click("Saved for backward");
  EXPECT_THAT(driver.text(), HasSubstr("y = (x @ w).sin()"));
  driver.click("Open the backward");
  EXPECT_THAT(driver.snapshot().graph->file, HasSubstr("backward"));
}

}  // namespace
}  // namespace fusescope::gui
