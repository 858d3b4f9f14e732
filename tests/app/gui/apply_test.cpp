#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>

#include "engine/support/read_content.h"
#include "tests/app/gui/driver.h"
#include "tests/support/applied_run.h"

namespace fusescope::gui {
namespace {

class ApplyGui : public ::testing::Test {
 protected:
  ApplyGui() {
    setenv("FUSESCOPE_SCALE", "1", 1);
    setenv("XDG_STATE_HOME", home_.path().c_str(), 1);
    std::filesystem::current_path(home_.path());
    testing::write_measured_run(capture_, false);
    testing::write_measured_run(after_, true);
    options_.open = {.graph = capture_.path(), .device = "emulator", .store = home_.path() / "store"};
  }
  ~ApplyGui() override {
    std::filesystem::current_path(started_in_);
    unsetenv("XDG_STATE_HOME");
  }

  void record(const std::string& script) const {
    home_.write("train", script);
    record_command(capture_.path(), {"sh", "train"}, 0);
  }

  std::filesystem::path output() const {
    return home_.path() / (capture_.path().filename().string() + "-applied");
  }

  std::filesystem::path started_in_ = std::filesystem::current_path();
  testing::TempDir home_;
  testing::TempDir capture_;
  testing::TempDir after_;
  GuiOptions options_;
};

TEST_F(ApplyGui, RunsTheEditedCommandWithTheDecisionsOnlyAfterTheClick) {
  record("echo \"$1 $FUSESCOPE_APPLY_OPTIONS\" > ran; " + testing::leaving(after_));
  Driver driver(options_);
  for (const auto& [graph, decision] : {std::pair{0, "sin.block=64"}, {1, "mul.fuse=off"}}) {
    OpenOptions open = options_.open;
    open.graph_index = graph;
    driver.workbench().workspace().post(command::Open{open});
    driver.workbench().workspace().post(command::SetDecision{parse_decision(decision)});
    driver.settle();
  }
  driver.click("Apply and measure");
  EXPECT_TRUE(driver.shows("1 in model__0_backward_3.1, 1 in model__0_forward_1.0")) << driver.text();
  driver.click("Cancel");
  driver.press("A");
  driver.click("sh train");
  driver.type(" mine");
  driver.press("Enter");
  driver.click("Inductor's");
  EXPECT_FALSE(std::filesystem::exists("ran"));
  EXPECT_FALSE(std::filesystem::exists(output()));

  driver.click("Run it");
  EXPECT_THAT(read_content("ran"), ::testing::StartsWith(R"(mine {"kernels":"inductor","schedule":[)"));
  EXPECT_THAT(read_content(output() / "model__0_backward_3.1.schedule.json"),
              ::testing::HasSubstr("mul.fuse=off"));
  for (const char* text : {"measured by PyTorch", "600 µs", "-40%", "490 µs", "3 MiB", "ours is faster",
                           "Inductor has no such knob", "-applied/model__0_forward_1.0.schedule.json"})
    EXPECT_TRUE(driver.shows(text)) << text << " is not in\n" << driver.text();
  driver.click("Copy");
  EXPECT_THAT(ImGui::GetClipboardText(),
              ::testing::StartsWith(R"(torch.compile(model, backend="fusescope")"));
  driver.click("Open the new step");
  EXPECT_TRUE(driver.shows("fused_mul")) << driver.text();
}

TEST_F(ApplyGui, AFailureShowsTheCommandsOutputAndLeavesNoFolder) {
  record("echo No module named torch; exit 1");
  Driver driver(options_);
  driver.press("A");
  driver.click("Run it");
  EXPECT_TRUE(driver.shows("Nothing was measured")) << driver.text();
  EXPECT_TRUE(driver.shows("No module named torch"));
  EXPECT_FALSE(std::filesystem::exists(output()));
}

TEST_F(ApplyGui, StoppingEndsTheCommand) {
  record("echo $$ > pid; echo started; exec sleep 600");
  Driver driver(options_);
  driver.press("A");
  driver.click_without_settling("Run it");
  ASSERT_TRUE(eventually([&] {
    driver.frame();
    return driver.shows("started");
  }));
  const int id = std::stoi(read_content("pid"));
  driver.click("Stop it");
  EXPECT_TRUE(eventually([&] { return !std::filesystem::exists(fmt::format("/proc/{}/cwd", id)); }));
  EXPECT_TRUE(driver.shows("Run it"));
  EXPECT_FALSE(std::filesystem::exists(output()));
}

}  // namespace
}  // namespace fusescope::gui
