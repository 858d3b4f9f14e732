#include <gmock/gmock.h>

#include <filesystem>

#include "app/core/files/bundled.h"
#include "app/gui/model/shortcuts.h"
#include "engine/support/read_content.h"
#include "tests/app/gui/driver.h"
#include "tests/support/paths.h"

namespace fusescope::gui {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

/// Three ops in a row on a tensor of `size`.
std::string three_ops(const std::string& size, const std::string& last = "tanh") {
  return fmt::format(R"(class GraphModule(torch.nn.Module):
    def forward(self, x: "f32[{0}]"):
        # File: net%s##.py:12 in forward, code: y = x.sin().exp()
        sin: "f32[{0}]" = torch.ops.aten.sin.default(x)
        exp: "f32[{0}]" = torch.ops.aten.exp.default(sin)
        {1}: "f32[{0}]" = torch.ops.aten.{1}.default(exp)
        return ({1},)
)",
                     size, last);
}

class Window : public ::testing::Test {
 protected:
  std::string path_of(const std::string& name) const { return folder_.path() / name; }

  static Arrangement areas_of(Driver& driver) {
    return arrange({{}, Driver::kSize}, driver.workbench().settings().shares);
  }

  testing::TempDir folder_;
  const std::string graph_ = folder_.write("100%s ##chain.py", three_ops("256"));
  const UserFiles files_{.settings_file = path_of("config/window.conf")};
  GuiOptions options_{.open = {.graph = graph_, .device = "emulator", .store = path_of("store.sqlite")}};
};

TEST_F(Window, TheStartScreenOpensADroppedFileAndListsItAsRecent) {
  options_.open.graph.clear();
  {
    Driver driver(options_, files_);
    EXPECT_TRUE(driver.shows("TORCH_COMPILE_DEBUG"));
    driver.drop(graph_);
    EXPECT_THAT(driver.workbench().title(), HasSubstr("100%s ##chain.py"));
  }
  Driver driver(options_, files_);
  driver.click("100%s ##chain.py");
  ASSERT_TRUE(driver.snapshot().graph);
  if (!bundled_folder("examples")) GTEST_SKIP() << "the tests are not in the tree that has the examples";
  driver.press("Ctrl+H");
  EXPECT_TRUE(driver.shows("gate.donate=off\nkeeps one of them")) << driver.text();
  driver.click("donation");
  EXPECT_THAT(driver.workbench().title(), HasSubstr("donation.fx.txt"));
  EXPECT_TRUE(driver.shows("MEMORY"));
}

TEST_F(Window, AFileThatFailsToLoadShowsTheLineAtFault) {
  std::string text = three_ops("8");
  text.replace(text.find("default(sin)"), 12, "default(nobody)");
  const std::string bad = folder_.write("bad.py", text);
  const std::string_view line = "exp: \"f32[8]\" = torch.ops.aten.exp.default(nobody)";
  options_.open.graph = bad;
  Driver driver(options_);
  EXPECT_THAT(driver.text(), HasSubstr("bad.py:5"));
  EXPECT_THAT(driver.text(), HasSubstr(line));

  driver.drop(graph_);
  EXPECT_THAT(driver.text(), Not(HasSubstr("nobody")));
  driver.drop(bad);
  EXPECT_THAT(driver.text(), HasSubstr(line));
  EXPECT_THAT(driver.workbench().title(), HasSubstr("chain.py"));
}

TEST_F(Window, AModelsPythonOffersCapture) {
  const std::string model = folder_.write("my model.py", R"(import torch

class Net(torch.nn.Module):
    def forward(self, x):
        for layer in self.layers:
            x = layer(x)
        return x
)");
  options_.open.graph = model;
  Driver driver(options_);
  EXPECT_TRUE(driver.shows("my model.py is a Python program")) << driver.text();
  driver.click("Copy the command");
  EXPECT_EQ(ImGui::GetClipboardText(), "fusescope capture -o step -- python '" + model + "'");

  driver.drop(graph_);
  driver.drop(
      folder_.write("train.py", "from torch import relu\ndef forward(self, x):\n    return relu(x)\n"));
  EXPECT_TRUE(driver.shows("python " + path_of("train.py"))) << driver.text();
  EXPECT_FALSE(driver.snapshot().untyped);
}

TEST_F(Window, TheOpenButtonOpensADebugFolderThatIsTypedOrHighlighted) {
  for (const std::string name : {"model__0", "model__1"}) {
    std::filesystem::create_directory(path_of(name));
    folder_.write(name + "/fx_graph_readable.py", three_ops("8"));
  }
  Driver driver(options_);
  driver.press("Ctrl+O");
  driver.type("model__");
  driver.press("Down");
  driver.click("Open this folder");
  EXPECT_EQ(driver.snapshot().options.graph, path_of("model__0"));
  driver.press("Ctrl+O");
  driver.type(path_of("model__1"));
  driver.click("Open this folder");
  EXPECT_EQ(driver.snapshot().options.graph, path_of("model__1"));
}

TEST_F(Window, TheDialogOpensAFileByKeysOrByMouse) {
  std::filesystem::create_directory(path_of("models"));
  folder_.write("models/first.py", three_ops("8"));
  folder_.write("models/second%d##.py", three_ops("8"));
  folder_.write("models/notes.md", "");
  Driver driver(options_);
  driver.press("Ctrl+O");
  driver.type("mod");
  driver.press("Tab");
  EXPECT_TRUE(driver.shows("second%d##.py"));
  EXPECT_FALSE(driver.shows("notes.md"));
  driver.type("x2");
  driver.press("Enter");
  EXPECT_TRUE(driver.shows("There is no file called x2"));
  EXPECT_EQ(driver.workbench().settings().tab, Tab::Memory) << "typing is no shortcut";
  for (const char* key : {"Backspace", "Backspace", "Down", "Down", "Enter"}) driver.press(key);
  EXPECT_EQ(driver.snapshot().options.graph, path_of("models/second%d##.py"));

  driver.press("Ctrl+O");
  driver.double_click(driver.position_of("first.py"));
  EXPECT_EQ(driver.snapshot().options.graph, path_of("models/first.py"));

  driver.press("Ctrl+O");
  driver.type(graph_);
  driver.press("Enter");
  EXPECT_EQ(driver.snapshot().options.graph, graph_) << "an absolute path replaces the folder";

  driver.click(driver.node_position("exp"));
  driver.press("Ctrl+O");
  driver.press("Esc");
  EXPECT_FALSE(driver.shows("All files"));
  EXPECT_TRUE(driver.workbench().focus().node) << "Esc closed the dialog, and did nothing else";
}

TEST_F(Window, TheMenuSavesAScheduleThatADropBringsBack) {
  options_.open.decisions = {"exp.fuse=off"};
  const std::string saved = folder_.write("mine.json", "precious");
  Driver driver(options_);
  driver.click(areas_of(driver).menu.centre());
  driver.click("Save the schedule as");
  driver.press("Ctrl+A");
  driver.type("mine.json");
  driver.press("Enter");
  EXPECT_TRUE(driver.shows("mine.json exists"));
  EXPECT_EQ(read_content(saved), "precious");
  driver.click("Replace");
  EXPECT_TRUE(driver.shows("This is not a schedule"));
  driver.press("Enter");
  EXPECT_EQ(read_content(saved), "precious");
  driver.workbench().workspace().post(command::SaveSchedule{saved});
  driver.settle();
  driver.click("Replace it");

  driver.drop(folder_.write("other.py", three_ops("8")));
  EXPECT_EQ(driver.snapshot().program->launches.size(), 1U);
  driver.workbench().open({saved, graph_});
  driver.settle();
  EXPECT_EQ(driver.snapshot().options.graph, graph_);
  EXPECT_EQ(driver.snapshot().program->launches.size(), 2U);

  driver.press("Ctrl+E");
  driver.press("Enter");
  EXPECT_THAT(read_content(path_of("100%s ##chain.cu")),
              HasSubstr(driver.snapshot().program->launches[1].name));
}

TEST_F(Window, ADroppedDataFileOrSweepGoesWithTheOpenGraph) {
  options_.open.graph = testing::source_path("tests/data/check/rope.fx.txt");
  Driver driver(options_);
  driver.drop(testing::source_path("tests/data/check/rope.safetensors"));
  EXPECT_THAT(driver.snapshot().options.data, HasSubstr("rope.safetensors"));
  driver.drop(testing::source_path("assets/sweeps/inplace.json"));
  ASSERT_FALSE(driver.snapshot().messages.empty());
  EXPECT_EQ(driver.snapshot().messages.back().kind, Message::Kind::Info);
  EXPECT_EQ(driver.workbench().settings().tab, Tab::Sweeps);
  EXPECT_TRUE(driver.shows(driver.snapshot().messages.back().text));
}

TEST_F(Window, SplittersThemeAndTabAreRemembered) {
  Arrangement moved;
  {
    Driver driver(options_, files_);
    const Arrangement before = areas_of(driver);
    driver.drag(before.left_gap.centre(), before.left_gap.centre() + Point{100, 0});
    driver.drag(before.bottom_gap.centre(), before.bottom_gap.centre() - Point{0, 80});
    driver.press("Ctrl+Shift+T");
    driver.click("HISTORY");
    moved = areas_of(driver);
    EXPECT_NEAR(moved.left.size().x, before.left.size().x + 100, 1);
    EXPECT_NEAR(moved.bottom.size().y, before.bottom.size().y + 80, 1);
  }
  Driver driver(options_, files_);
  EXPECT_EQ(areas_of(driver).centre, moved.centre);
  EXPECT_EQ(palette.canvas, palette_of(Theme::Light).canvas);
  EXPECT_EQ(driver.workbench().settings().tab, Tab::History);
  driver.double_click(moved.left_gap.centre());
  EXPECT_EQ(driver.workbench().settings().shares.left, Shares().left);
}

TEST_F(Window, AThemeFromTheCommandLineIsNotKept) {
  options_.theme = "light";
  {
    Driver driver(options_, files_);
    driver.click("HISTORY");
    EXPECT_EQ(palette.canvas, palette_of(Theme::Light).canvas);
  }
  const Settings kept = load_settings(files_.settings_file);
  EXPECT_EQ(kept.tab, Tab::History);
  EXPECT_EQ(kept.theme, Theme::Dark);
}

TEST_F(Window, KeysStepThroughLaunchesAndTabsAndTheHelpSheetListsThem) {
  options_.open.decisions = {"exp.fuse=off"};
  Driver driver(options_);
  for (const char* key : {"Down", "Down", "Down"}) driver.press(key);
  EXPECT_EQ(driver.workbench().focus().launch, 1);
  driver.type("2");
  EXPECT_TRUE(driver.shows("PTX"));
  driver.type("0");
  EXPECT_FALSE(driver.shows("PTX"));

  driver.type("?");
  for (const Binding& binding : bindings())
    EXPECT_TRUE(binding.chord.empty() || (driver.shows(binding.label) && driver.shows(binding.chord)))
        << binding.label;
  driver.press("Up");
  driver.press("Esc");
  EXPECT_EQ(driver.workbench().focus().launch, 1) << "the sheet took both keys";
  driver.press("Esc");
  EXPECT_EQ(driver.workbench().focus(), Focus{});
}

TEST_F(Window, ThePromptSetsSymbolicSizesAndKeepsTheDecisions) {
  options_.open.graph = folder_.write("dynamic.py", three_ops("s0, s1"));
  Driver driver(options_);
  const auto retype = [&](std::string_view text) {
    driver.press("Ctrl+A");
    driver.type(text);
  };
  retype("many");
  driver.press("Enter");
  EXPECT_TRUE(driver.shows("Write a whole number."));
  retype("3");
  driver.press("Tab");
  retype("5");
  driver.press("Enter");
  EXPECT_THAT((*driver.snapshot().graph)[driver.node("exp")].type.shape, ElementsAre(3, 5));
  EXPECT_FALSE(driver.shows("symbolic size"));

  driver.click(driver.edge_position("exp", "tanh"));
  driver.press("Ctrl+D");
  retype("7");
  driver.click("Apply");
  EXPECT_THAT((*driver.snapshot().graph)[driver.node("exp")].type.shape, ElementsAre(7, 5));
  EXPECT_EQ(driver.snapshot().program->launches.size(), 2U);
}

TEST_F(Window, ThePromptPicksOneOfSeveralGraphs) {
  options_.open.graph = folder_.write("two.log", three_ops("8") + "\n" + three_ops("8", "cos"));
  Driver driver(options_);
  EXPECT_TRUE(driver.shows("This file holds 2 graphs."));
  driver.click(fmt::format("line {}", driver.snapshot().document->report.graphs.at(1).line));
  driver.click("Done");
  EXPECT_FALSE(nodes_named(*driver.snapshot().graph, "cos").empty());
  EXPECT_FALSE(driver.shows("This file holds"));
}

TEST_F(Window, MemoryRanksWhatIsAliveAndSharesTheSelection) {
  options_.open.decisions = {"sin.fuse=off", "tanh.inplace=off"};
  Driver driver(options_);
  EXPECT_TRUE(driver.shows("MOST ALIVE, AT LAUNCH 1"));
  EXPECT_TRUE(driver.shows("= 1 KiB in inputs + 2 KiB in the arena"));
  const Rect bottom = areas_of(driver).bottom;
  const auto in_memory = [&](std::string_view label) {
    std::vector<Rect> places = driver.find(label);
    std::erase_if(places, [&](Rect place) { return !bottom.contains(place.centre()); });
    return places;
  };
  EXPECT_EQ(in_memory("net%s##.py:12").size(), 3U);
  driver.click(in_memory("x").at(0).centre());  // in the ranking
  EXPECT_EQ(driver.workbench().focus().node, driver.node("x"));
  driver.click(in_memory("sin").at(1).centre());  // in the plot
  EXPECT_EQ(driver.workbench().focus().node, driver.node("sin"));
  driver.click("Follow");
  EXPECT_TRUE(driver.shows("ALIVE DURING LAUNCH 0"));
}

TEST_F(Window, MemoryZoomsWithTheWheel) {
  options_.open.graph = testing::source_path("tests/data/check/decoder_block.fx.txt");
  Driver driver(options_);
  const Rect bottom = areas_of(driver).bottom;
  const std::string whole = driver.text();
  driver.scroll({bottom.size().x * 0.4F, bottom.centre().y}, 5);
  driver.settle();
  driver.click("Zoom out");
  driver.hover({-1, -1});
  EXPECT_EQ(driver.text(), whole);
}

TEST_F(Window, CodeLinesSelectTheirNodesAndTheDiffFollowsAChange) {
  Driver driver(options_);
  driver.click("CODE");
  driver.click(driver.node_position("tanh"));
  const Listing listing = driver.snapshot().program->launches[0].listing;
  const auto number_of = [&](std::string_view name) {
    return std::to_string(std::ranges::find(listing.line_nodes, driver.node(name)) -
                          listing.line_nodes.begin() + 1);
  };
  EXPECT_FALSE(driver.shows("__global__")) << "it scrolled to the selected node";
  driver.click(number_of("exp"));
  EXPECT_EQ(driver.workbench().focus().node, driver.node("exp"));
  driver.click("Copy");
  EXPECT_EQ(ImGui::GetClipboardText(), listing.source);

  driver.click("Diff");
  EXPECT_TRUE(driver.shows("the same as the baseline's"));
  driver.click(driver.edge_position("exp", "tanh"));
  driver.click("Copy");
  EXPECT_THAT(ImGui::GetClipboardText(), ::testing::ContainsRegex("\n-[^\n]*tanh"));

  driver.click("PTX");
  ASSERT_TRUE(driver.snapshot().ptx);
  EXPECT_TRUE(driver.shows(driver.snapshot().ptx->error.empty() ? ".f32" : "There is no PTX"));
}

}  // namespace
}  // namespace fusescope::gui
