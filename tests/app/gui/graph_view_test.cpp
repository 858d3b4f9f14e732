#include <fmt/core.h>
#include <gmock/gmock.h>

#include "app/gui/panels/graph_minimap.h"
#include "app/gui/widgets/paint.h"
#include "engine/compile.h"
#include "tests/app/gui/driver.h"
#include "tests/support/load_graph.h"
#include "tests/support/paths.h"

namespace fusescope::gui {
namespace {

using ::testing::HasSubstr;

/// Layers of five ops each, in a matmul and a fused kernel.
std::string layers_of_ops(int count) {
  std::string text =
      "class GraphModule(torch.nn.Module):\n"
      "    def forward(self, tanh_0: \"f32[16, 16]\", w: \"f32[16, 16]\"):\n";
  for (int i = 1; i <= count; ++i) {
    text += fmt::format(R"(        # File: model.py:{0} in forward, code: y = stage{0}(x) % 7 ## 100%s
        mm_{0}: "f32[16, 16]" = torch.ops.aten.mm.default(tanh_{1}, w)
        permute_{0}: "f32[16, 16]" = torch.ops.aten.permute.default(mm_{0}, [1, 0])
        sin_{0}: "f32[16, 16]" = torch.ops.aten.sin.default(permute_{0})
        exp_{0}: "f32[16, 16]" = torch.ops.aten.exp.default(sin_{0})
        tanh_{0}: "f32[16, 16]" = torch.ops.aten.tanh.default(exp_{0})
)",
                        i, i - 1);
  }
  return text + fmt::format("        return (tanh_{},)\n", count);
}

class GraphView : public ::testing::Test {
 protected:
  static constexpr int kManyLayers = 60;

  Driver& open(const std::string& text) {
    driver_ = std::make_unique<Driver>(GuiOptions{.open = {.graph = folder_.write("graph.py", text),
                                                           .device = "emulator",
                                                           .store = folder_.path() / "store.sqlite"}});
    return *driver_;
  }

  const Picture& picture() const { return driver_->workbench().presenter().picture(); }
  const Camera& camera() const { return driver_->workbench().camera(); }
  const Scene::Box& box(std::string_view node) const {
    return picture().scene.boxes[picture().scene.box_of[driver_->node(node)]];
  }
  Rect place(std::string_view node) const {
    return camera().to_window(picture().box_of(driver_->node(node)));
  }
  bool is_in_view(std::string_view node) const { return camera().viewport.contains(place(node)); }
  Point handle(std::string_view node) const {
    return camera().to_window(picture().handle_of(box(node).group.value()).centre());
  }
  std::string selected() const {
    return (*driver_->snapshot().graph)[driver_->workbench().focus().node.value()].name;
  }
  std::size_t launches() const { return driver_->snapshot().program->launches.size(); }

  void search(std::string_view query) {
    driver_->press("Esc");
    driver_->press("Ctrl+F");
    driver_->type(query);
  }

  testing::TempDir folder_;
  std::unique_ptr<Driver> driver_;
};

TEST_F(GraphView, AClickCutsAnEdgeAndTagsTheNodeAndAnotherRestoresIt) {
  Driver& driver = open(layers_of_ops(1));
  driver.click(driver.edge_position("sin_1", "exp_1"));
  EXPECT_EQ(launches(), 3U);
  EXPECT_NE(box("sin_1").group, box("exp_1").group);
  const std::vector<Rect> tags = driver.find("apart=exp_1");
  EXPECT_TRUE(std::ranges::any_of(tags, [&](const Rect& tag) { return tag.overlaps(place("sin_1")); }));
  EXPECT_TRUE(is_in_view("sin_1") && is_in_view("exp_1"));

  driver.click(driver.edge_position("sin_1", "exp_1"));
  EXPECT_EQ(launches(), 2U);
  EXPECT_TRUE(driver.find("apart=exp_1").empty());
}

TEST_F(GraphView, ADragOverAnEdgePansAndIsNoClick) {
  Driver& driver = open(layers_of_ops(1));
  const Point before = driver.node_position("exp_1");
  const Point edge = driver.edge_position("sin_1", "exp_1");
  driver.drag(edge, edge + Point{0, 40});
  EXPECT_EQ(launches(), 2U);
  EXPECT_LT(length(driver.node_position("exp_1") - before - Point{0, 40}), 0.5F);
  driver.click("Fit");
  EXPECT_EQ(driver.node_position("exp_1"), before);
}

TEST_F(GraphView, HoveringPreviewsAClickAndChangesNothing) {
  Driver& driver = open(layers_of_ops(1));
  driver.hover(driver.edge_position("sin_1", "exp_1"));
  // 1 KiB is written, and then read.
  EXPECT_THAT(driver.text(), HasSubstr("Click to cut:\nmemory traffic +2 KiB\npeak memory"));
  EXPECT_THAT(driver.text(), HasSubstr("1 launch more"));
  EXPECT_EQ(launches(), 2U);

  driver.click(driver.edge_position("sin_1", "exp_1"));
  driver.hover(driver.edge_position("sin_1", "exp_1"));
  EXPECT_THAT(driver.text(), HasSubstr("Click to fuse:\nmemory traffic −2 KiB"));
  driver.hover(driver.edge_position("mm_1", "sin_1"));
  EXPECT_THAT(driver.text(), HasSubstr("through permute_1.\n'mm_1' is a launch of its own"));
}

TEST_F(GraphView, HoveringShowsARefusal) {
  Driver& driver = open(R"(class GraphModule(torch.nn.Module):
    def forward(self, x: "f32[64, 48]", w: "f32[1, 48]"):
        amax: "f32[64, 1]" = torch.ops.aten.amax.default(x, [1], True)
        mm: "f32[64, 48]" = torch.ops.aten.mm.default(amax, w)
        add: "f32[64, 48]" = torch.ops.aten.add.Tensor(mm, amax)
        return (add,)
)");
  driver.hover(driver.edge_position("amax", "add"));
  ASSERT_TRUE(driver.snapshot().preview && driver.snapshot().preview->refusal);
  EXPECT_THAT(driver.text(), HasSubstr("Cannot fuse: " + driver.snapshot().preview->refusal.value().why));
}

TEST_F(GraphView, AFittedGraphStaysWhollyInViewThroughClicksOnEdges) {
  Driver& driver = open(layers_of_ops(2));
  for (const auto& [producer, consumer] :
       {std::pair{"sin_1", "exp_1"}, {"exp_1", "tanh_1"}, {"sin_2", "exp_2"}}) {
    const float zoom = camera().zoom;
    driver.click(driver.edge_position(producer, consumer));
    EXPECT_TRUE(camera().visible().contains(Rect{{}, picture().layout.size})) << producer;
    EXPECT_GT(camera().zoom, 0.7F * zoom) << producer;
  }
  EXPECT_EQ(launches(), 7U);
}

TEST_F(GraphView, AClickOnAnEdgeRecoloursOnlyTheKernelThatItMakes) {
  Driver& driver = open(layers_of_ops(2));
  const auto colour = [&](std::string_view node) {
    const Program& program = *driver.snapshot().program;
    return tint(
        driver.workbench().presenter().tints().of(program.launches[program.home[driver.node(node)].value()]));
  };
  const auto colours = [&] {
    return std::vector{colour("mm_1"), colour("tanh_1"), colour("mm_2"), colour("tanh_2")};
  };
  const std::vector<Colour> before = colours();
  driver.click(driver.edge_position("sin_1", "exp_1"));
  EXPECT_EQ(colours(), before);
  EXPECT_THAT(colour("sin_1"), ::testing::Not(::testing::AnyOf(colour("mm_1"), colour("tanh_1"))));
  driver.press("Ctrl+Z");
  EXPECT_EQ(colours(), before);
}

TEST_F(GraphView, AToggleLeavesWhatWasClickedInPlaceAndOtherRowsAsTheyWere) {
  Driver& driver = open(layers_of_ops(kManyLayers));
  driver.click("Open all");
  search("sin_30");
  driver.press("Enter");
  const Picture before = picture();
  const float zoom = camera().zoom;
  const Rect producer = place("sin_30");

  driver.click(driver.edge_position("sin_30", "exp_30"));
  ASSERT_EQ(launches(), 2U * kManyLayers + 1);
  EXPECT_EQ(camera().zoom, zoom);
  EXPECT_LT(length(place("sin_30").min - producer.min), 0.5F);
  const int changed_row = before.layout.rows[before.scene.box_of[driver.node("sin_30")]];
  for (const NodeId node : driver.snapshot().graph->nodes.ids()) {
    const int row = before.layout.rows[before.scene.box_of[node]];
    EXPECT_EQ(picture().layout.rows[picture().scene.box_of[node]], row);
    if (row != changed_row) {
      EXPECT_NEAR(picture().box_of(node).min.x, before.box_of(node).min.x, 4);
    }
  }
  driver.press("Ctrl+Z");
  EXPECT_EQ(picture().layout.boxes, before.layout.boxes);
}

TEST_F(GraphView, AGroupCollapsesAndOpensUnderTheMouse) {
  Driver& driver = open(layers_of_ops(2));
  driver.scroll(driver.node_position("sin_1"), -1);
  const Point arrow = handle("sin_1");
  driver.click(arrow);
  EXPECT_TRUE(box("sin_1").collapsed);
  EXPECT_EQ(&box("sin_1"), &box("tanh_1"));
  EXPECT_FALSE(box("sin_2").collapsed);
  EXPECT_TRUE(driver.shows("3 ops"));
  EXPECT_LT(length(handle("sin_1") - arrow), 0.5F);

  driver.double_click(driver.node_position("sin_1"));
  EXPECT_FALSE(box("sin_1").collapsed);
  EXPECT_TRUE(driver.snapshot().schedule.decisions.empty());
}

TEST_F(GraphView, CollapsedGroupsFuseAtAClickAndStayCollapsed) {
  Driver& driver = open(layers_of_ops(1));
  driver.click(driver.edge_position("sin_1", "exp_1"));
  driver.click("Collapse all");
  driver.click(driver.edge_position("sin_1", "exp_1"));
  EXPECT_EQ(launches(), 2U);
  EXPECT_TRUE(box("sin_1").collapsed);
  driver.type("c");
  EXPECT_FALSE(box("sin_1").collapsed);
}

TEST_F(GraphView, ViewsAppearWhenAskedFor) {
  Driver& driver = open(layers_of_ops(1));
  EXPECT_EQ(box("permute_1").name, "mm_1");
  driver.click("Views");
  driver.click(driver.node_position("permute_1"));
  EXPECT_EQ(selected(), "permute_1");
  driver.type("v");
  EXPECT_EQ(box("permute_1").name, "mm_1");
}

TEST_F(GraphView, ALargeGraphStartsCollapsedAndLegibleAndTheMinimapMovesIt) {
  Driver& driver = open(layers_of_ops(kManyLayers));
  EXPECT_TRUE(std::ranges::all_of(picture().scene.groups, &Scene::Group::collapsed));
  EXPECT_GE(camera().zoom, kLegibleZoom);
  EXPECT_TRUE(is_in_view("mm_1"));
  EXPECT_FALSE(is_in_view("tanh_60"));

  const Camera minimap = minimap_camera(picture().layout, camera()).value();
  driver.drag(minimap.viewport.centre(),
              minimap.to_window(picture().box_of(driver.node("tanh_60")).centre()));
  EXPECT_TRUE(is_in_view("tanh_60"));
  EXPECT_EQ(driver.workbench().focus(), Focus{}) << "nothing under the minimap was clicked";
  driver.type("f");
  EXPECT_FALSE(minimap_camera(picture().layout, camera()));
}

TEST_F(GraphView, EnterStepsThroughMatchesAndOpensTheirGroups) {
  Driver& driver = open(layers_of_ops(kManyLayers));
  search("EXP_5");
  EXPECT_TRUE(driver.shows("11 found"));
  for (const char* name : {"exp_5", "exp_50", "exp_51"}) {
    driver.press("Enter");
    EXPECT_EQ(selected(), name);
    EXPECT_FALSE(box(name).collapsed);
    EXPECT_TRUE(is_in_view(name));
  }
  driver.press("Shift+Enter");
  EXPECT_EQ(selected(), "exp_50");
  EXPECT_TRUE(driver.shows("2 of 11"));
  driver.press("Esc");
  EXPECT_FALSE(driver.shows("2 of 11"));
}

TEST_F(GraphView, SearchFindsLaunchesOpsAndSourceLines) {
  Driver& driver = open(layers_of_ops(3));
  search(driver.snapshot().program->launches[5].name);
  driver.press("Enter");
  EXPECT_EQ(driver.workbench().focus().launch, 5);
  search("matmul");
  EXPECT_TRUE(driver.shows("3 found"));
  search("stage2(x) % 7 ##");
  driver.press("Enter");
  EXPECT_EQ(selected(), "mm_2");
  search("cvf");
  EXPECT_TRUE(driver.shows("no match"));
  EXPECT_FALSE(box("sin_1").collapsed || picture().folding.views) << "typing is no shortcut";
}

TEST_F(GraphView, ALaunchChosenElsewhereIsBroughtIntoView) {
  Driver& driver = open(layers_of_ops(kManyLayers));
  const Camera minimap = minimap_camera(picture().layout, camera()).value();
  driver.click(minimap.to_window(picture().layout.size));
  ASSERT_FALSE(is_in_view("tanh_1"));
  driver.click(driver.find(driver.snapshot().program->launches[1].name).at(0).centre());
  EXPECT_EQ(driver.workbench().focus().launch, 1);
  EXPECT_TRUE(is_in_view("tanh_1"));
  EXPECT_TRUE(box("tanh_1").collapsed);
}

TEST_F(GraphView, ATooltipQuotesTheSourceLineAsItIs) {
  Driver& driver = open(layers_of_ops(1));
  driver.hover(driver.node_position("sin_1"));
  EXPECT_TRUE(driver.shows("y = stage1(x) % 7 ## 100%s"));
}

// No name in Python is like this, so the panel is drawn by itself.
TEST(GraphPanelAlone, ShowsOddNamesAndBadgesAsTheyAre) {
  const Context context;
  ImGui::GetIO().DisplaySize = {1200, 800};
  const Rect area{{}, {1200, 800}};
  const auto graph = std::make_shared<Graph>(parse_graph(layers_of_ops(1), "graph"));
  const auto program = std::make_shared<Program>(compile(*graph, {}, {}));
  const NodeId odd = nodes_named(*graph, "sin_1").at(0);
  graph->nodes[odd].name = "%s##%n";
  const auto snapshot = std::make_shared<Snapshot>(Snapshot{.graph = graph, .program = program});
  Presenter presenter({});
  ASSERT_TRUE(eventually([&] {
    presenter.update(snapshot, GraphPanel::room_in(area), false);
    return !presenter.is_busy();
  }));

  GraphPanel panel;
  panel.set_badges({{odd, Badge{.text = "##50%"}}, {odd, Badge{.text = "other"}}});
  Focus focus;
  std::vector<Command> commands;
  WindowRequests requests;
  std::string typed_worker;
  const Transcript transcript;
  ImGui::NewFrame();
  ImGui::SetNextWindowPos({0, 0});
  ImGui::SetNextWindowSize(to_imgui(area.size()));
  ImGui::Begin("window", nullptr, ImGuiWindowFlags_NoDecoration);
  panel.draw({.snapshot = *snapshot,
              .graph = *graph,
              .program = *program,
              .figures = presenter.figures(),
              .profiles = presenter.profiles(),
              .tints = presenter.tints(),
              .focus = focus,
              .next_focus = focus,
              .commands = commands,
              .requests = requests,
              .typed_worker = typed_worker},
             presenter, area);
  ImGui::End();
  ImGui::Render();
  for (const char* text : {"%s##%n", "##50% +1"})
    EXPECT_EQ(std::ranges::count(transcript.entries(), text, &Transcript::Entry::text), 1) << text;
}

}  // namespace
}  // namespace fusescope::gui
