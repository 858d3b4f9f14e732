#include <gmock/gmock.h>

#include <cmath>
#include <utility>

#include "tests/app/gui/driver.h"
#include "tests/app/workspace/invented_trace.h"
#include "tests/support/paths.h"

namespace fusescope::gui {
namespace {

class StepGui : public ::testing::Test {
 protected:
  StepGui() {
    setenv("FUSESCOPE_SCALE", "1", 1);
    options_.open = {
        .graph = testing::write_traced_run(folder_), .device = "emulator", .store = folder_.path() / "store"};
  }

  static std::vector<std::string> marked_names(Driver& driver) {
    std::vector<std::string> names;
    for (const NodeId node : driver.workbench().marked_nodes())
      names.push_back((*driver.snapshot().graph)[node].name);
    return names;
  }

  static bool is_in_view(Driver& driver, std::string_view node) {
    return driver.workbench().camera().viewport.contains(driver.node_position(node));
  }

  static bool has_open(const Driver& driver, std::string_view folder) {
    return driver.snapshot().graph->file.find(folder) != std::string::npos;
  }

  testing::TempDir folder_;
  GuiOptions options_;
};

TEST_F(StepGui, ACaptureOpensOnItsStepAndSaysWhoseFiguresTheyAre) {
  const Driver driver(options_);
  for (const char* text : {"PyTorch, measured over 2 steps", "H100", "760 µs", "GPU idle",
                           "Generated kernels", "PyTorch's measured time", "not measured"})
    EXPECT_TRUE(driver.shows(text)) << text << " is not in\n" << driver.text();
  EXPECT_FALSE(driver.shows("This file holds"));
  EXPECT_FALSE(driver.shows("Time our kernels"));  // there is no GPU
}

TEST_F(StepGui, AGraphANodeOrAPanelThatWasAskedForComesFirst) {
  std::vector<GuiOptions> asked(3, options_);
  asked[0].open.graph_index = 1;
  asked[1].select = "sin";
  asked[2].panel = "code";
  for (const GuiOptions& options : asked) {
    Driver driver(options);
    EXPECT_FALSE(driver.workbench().shows_step());
    if (driver.shows("This file holds")) driver.press("Esc");
    driver.click("STEP");
    EXPECT_TRUE(driver.shows("WHERE THE STEP GOES"));
  }
}

TEST_F(StepGui, ARowOpensItsGraphAndSelectsItsNodes) {
  Driver driver(options_);
  const auto report = driver.snapshot().step->report;
  driver.click(driver.find("triton_per_fused_div_sum_1").at(0).centre());
  EXPECT_TRUE(has_open(driver, "forward"));
  EXPECT_THAT(marked_names(driver), ::testing::IsSupersetOf({"sum_1", "div"}));
  EXPECT_TRUE(is_in_view(driver, "div"));

  driver.click(driver.find("triton_poi_fused_div_mul_0").at(0).centre());
  EXPECT_TRUE(has_open(driver, "backward"));
  EXPECT_THAT(marked_names(driver), ::testing::IsSupersetOf({"mul", "div_1"}));
  EXPECT_TRUE(is_in_view(driver, "div_1"));
  EXPECT_TRUE(driver.workbench().shows_step());
  EXPECT_EQ(driver.snapshot().step->report, report);
  EXPECT_EQ(driver.workbench().settings().recent.size(), 1U);

  driver.press("Esc");
  EXPECT_THAT(marked_names(driver), ::testing::IsEmpty());
}

TEST_F(StepGui, EachLaunchOfARowCanBeReached) {
  Driver driver(options_);
  driver.click("LINES");
  const auto in_table = std::ranges::min(driver.find("y = (x @ w).sin()"), {},
                                         [](Rect at) { return at.min.x < 420 ? HUGE_VALF : at.min.y; });
  driver.click(in_table.centre());
  EXPECT_THAT(marked_names(driver), ::testing::Contains("mm"));
  driver.click("→");
  EXPECT_THAT(marked_names(driver), ::testing::ElementsAre("sin"));
  driver.click("Launch 2 of 2");
  driver.click(std::ranges::max(driver.find("40.0 µs"), {}, [](Rect at) { return at.max.x; }).centre());
  EXPECT_THAT(marked_names(driver), ::testing::Contains("mm"));
  EXPECT_TRUE(driver.shows("Launch 1 of 2"));
}

TEST_F(StepGui, TheGraphKeepsPyTorchsFiguresApartFromOurs) {
  options_.open.graph_index = 0;
  options_.select = "div";
  Driver driver(options_);
  for (const char* text : {"PyTorch, measured\n300 µs", "Ours, estimated\n~", "OUR LAUNCHES",
                           "MEASURED IN PYTORCH\ntriton_per_fused_div_sum_1\nTime\n200 µs a step"})
    EXPECT_TRUE(driver.shows(text)) << text << " is not in\n" << driver.text();
  EXPECT_FALSE(driver.shows("PyTorch's measured time"));

  const auto estimates_on_canvas = [&] {
    const std::string estimate =
        format_time(driver.snapshot().program->launches[0].facts.estimate_us, Basis::Estimate);
    return std::ranges::count_if(driver.find(estimate),
                                 [&](Rect at) { return driver.workbench().camera().viewport.contains(at); });
  };
  driver.type("f");
  EXPECT_GT(estimates_on_canvas(), 0);
  driver.click("PyTorch's time");
  EXPECT_TRUE(driver.shows("PyTorch's measured time"));
  EXPECT_EQ(estimates_on_canvas(), 0);
  driver.hover(driver.node_position("sin"));
  EXPECT_TRUE(driver.shows("PyTorch measured 10.0 µs a step in triton_poi_fused_sin_0."));
}

TEST(PyTorchTimes, AttentionHasItsOwnTimeAndNotItsMasks) {
  const auto document = std::make_shared<const Document>(
      open_document({.graph = fusescope::testing::source_path("assets/examples/step"), .graph_index = 0}));
  const Graph& graph = *document->graph;
  const NodeId mask = nodes_named(graph, "where").at(0);
  const std::vector<NodeId> call = nodes_named(graph, "_scaled_dot_product_cudnn_attention");
  step::Report report{.figures = step::Figures::PyTorch, .graphs = {{.document = document, .calls = 1}}};
  report.work = {{.kind = step::WorkKind::Generated, .origin = {.graph = 0, .nodes = {mask}}, .time_us = 6},
                 {.kind = step::WorkKind::Library, .origin = {.graph = 0, .nodes = call}, .time_us = 520}};
  const auto times = PyTorchTimes::of(std::make_shared<const step::Report>(report), *document);
  ASSERT_TRUE(times);
  EXPECT_EQ(times->slowest_us(std::vector{mask, call.back()}), 520);
}

TEST_F(StepGui, ABoxHasItsSlowestKernelsTimeUnlessItHoldsOnlyAMatmulsBias) {
  const auto document = std::make_shared<const Document>(open_document(options_.open));
  const auto node = [&](std::string_view name) { return nodes_named(*document->graph, name).at(0); };
  const auto launch = [](step::WorkKind kind, std::vector<NodeId> nodes, double us) {
    return step::Work{.kind = kind, .origin = {.graph = 0, .nodes = std::move(nodes)}, .time_us = us};
  };
  step::Report report{.figures = step::Figures::PyTorch, .graphs = {{.document = document, .calls = 2}}};
  report.work = {launch(step::WorkKind::Library, {node("mm"), node("sin")}, 100),
                 launch(step::WorkKind::Generated, {node("sum_1")}, 1),
                 launch(step::WorkKind::Library, {node("div")}, 10)};
  const auto times = PyTorchTimes::of(std::make_shared<const step::Report>(report), *document);
  ASSERT_TRUE(times);
  EXPECT_EQ(times->slowest_us(std::vector{node("sin")}), 100);
  EXPECT_EQ(times->slowest_us(std::vector{node("sin"), node("sum_1"), node("div")}), 10);
  EXPECT_EQ(times->slowest_us(std::vector{node("mm_1")}), std::nullopt);
  EXPECT_FLOAT_EQ(times->place_on_scale(10), 0.5F);
  EXPECT_EQ(times->call_us, 55.5);

  report.figures = step::Figures::Estimate;
  EXPECT_FALSE(PyTorchTimes::of(std::make_shared<const step::Report>(report), *document));
}

TEST_F(StepGui, TheStartScreenOffersTheShippedCaptureAndItsFindingsLeadToNodes) {
  options_.open.graph.clear();
  Driver driver(options_);
  driver.click("step");
  ASSERT_TRUE(driver.workbench().shows_step());
  const auto report = driver.snapshot().step->report;
  ASSERT_TRUE(report) << driver.snapshot().step->error;
  int followed = 0;
  for (const step::Finding& finding : report->findings) {
    if (finding.origin.nodes.empty() || driver.find(finding.title).size() != 1) continue;
    driver.click(finding.title);
    EXPECT_EQ(driver.workbench().marked_nodes(), finding.origin.nodes) << finding.title;
    EXPECT_TRUE(has_open(driver, report->graphs[*finding.origin.graph].title));
    ++followed;
  }
  EXPECT_GT(followed, 0);

  driver.click("PEAK");
  ASSERT_TRUE(report->memory);
  const auto has_nodes = [](const step::Holder& holder) { return !holder.origin.nodes.empty(); };
  const auto holder = std::ranges::find_if(report->memory->alive, has_nodes);
  ASSERT_NE(holder, report->memory->alive.end());
  driver.click(driver.find(holder->name).at(0).centre());
  EXPECT_EQ(driver.workbench().marked_nodes(), holder->origin.nodes);
}

TEST_F(StepGui, TheTimelineShowsTheRealStepAndLeadsToNodes) {
  options_.open.graph_index = 0;
  options_.panel = "timeline";
  Driver driver(options_);
  EXPECT_TRUE(driver.shows("host\n"));
  EXPECT_TRUE(driver.shows("stream 7\n"));
  const Point bar = driver.position_of("triton_poi_fused_div_mul_0");
  driver.scroll(bar, 2);
  driver.click(bar);
  EXPECT_TRUE(has_open(driver, "backward"));
  EXPECT_THAT(marked_names(driver), ::testing::Contains("div_1"));
  EXPECT_TRUE(driver.shows("Zoom out"));  // the view outlives the graph

  driver.click("Our run");
  EXPECT_FALSE(driver.shows("stream 7\n"));
  driver.click("PyTorch's step");
  EXPECT_TRUE(driver.shows("stream 7\n"));
}

TEST_F(StepGui, ATraceThatCannotBeUsedSaysWhyAndTheGraphsStillOpen) {
  std::string other_run = testing::invented_trace();
  for (std::size_t at = 0; (at = other_run.find("_fused_", at)) != std::string::npos; at += 7)
    other_run.insert(at + 7, "exp_");
  for (const auto& [trace, cause] : {std::pair(testing::invented_trace().substr(0, 900), "truncated"),
                                     std::pair(other_run, "another run")}) {
    testing::write_in(folder_, testing::kTraceFile, trace);
    Driver driver(options_);
    EXPECT_TRUE(driver.shows(cause)) << driver.text();
    driver.click("Show the graphs");
    EXPECT_TRUE(driver.shows("OUR LAUNCHES"));
  }
}

TEST_F(StepGui, WithNoTraceTheStepHasEstimatesAndTheBreaks) {
  std::filesystem::remove(folder_.path() / testing::kTraceFile);
  testing::write_in(folder_, "run/rank0.step.json", R"json({"version": 1, "graph_breaks": [
    {"reason": "Tensor.item", "file": "net.py", "line": 9, "code": "n = y.sum().item()"}]})json");
  Driver driver(options_);
  EXPECT_FALSE(driver.workbench().shows_step());
  driver.press("Esc");
  driver.type("s");
  EXPECT_TRUE(driver.shows("Estimates for our kernels"));
  EXPECT_FALSE(driver.shows("PyTorch, measured"));
  EXPECT_FALSE(driver.shows("TIMELINE"));
  driver.click("BREAKS (1)");
  EXPECT_TRUE(driver.shows("Graph break at net.py:9\nn = y.sum().item()\nTensor.item"));
}

TEST_F(StepGui, TheDialogOpensAFolder) {
  const std::string capture = std::exchange(options_.open.graph, {});
  Driver driver(options_);
  EXPECT_TRUE(driver.shows("fusescope capture -o step -- python train.py"));
  driver.press("Ctrl+O");
  driver.type(capture + "/");
  driver.click("Open this folder");
  EXPECT_TRUE(driver.shows("WHERE THE STEP GOES")) << driver.text();
}

}  // namespace
}  // namespace fusescope::gui
