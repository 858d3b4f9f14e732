#include "app/gui/panels/step_bar.h"

#include <fmt/core.h>

#include "app/gui/model/names.h"
#include "app/gui/model/step_words.h"
#include "app/gui/panels/readouts.h"
#include "app/gui/widgets/dropdown.h"
#include "app/workspace/shared/step_graphs.h"
#include "engine/support/text.h"

namespace fusescope::gui {
namespace {

constexpr float kStepFigureWidth = 112;

Readout capture_readout(const StepState& step) {
  const step::Report* report = step.report.get();
  Readout readout{
      .caption = "Capture", .value = std::string(file_name(step.source.graph)), .details = step.source.graph};
  if (report == nullptr) return readout;
  readout.caption = counted(report->graphs.size(), "graph");
  if (!report->ranks.empty())
    readout.caption += fmt::format(", rank {} of {}", report->rank, report->ranks.size());
  if (!report->trace.empty()) readout.details += "\nThe trace is " + report->trace;
  return readout;
}

Readout owner_readout(const step::Report& report) {
  if (report.figures == step::Figures::Estimate)
    return {.caption = "Estimates for our kernels, on",
            .value = std::string(gpu_name(report.target.name)),
            .colour = palette.estimate,
            .details = "There is no trace, so nothing here was measured. `fusescope capture` records one.",
            .usual_width = kStepFigureWidth};
  const bool is_ours = report.figures == step::Figures::Ours;
  return {.caption = is_ours ? "Our kernels, measured on"
                             : fmt::format("PyTorch, measured over {}", counted(report.steps, "step")),
          .value = std::string(gpu_name(report.device)),
          .details = is_ours
                         ? "There is no trace, so these are not PyTorch's times."
                         : "Every figure is from your own run and for one step, unless it says otherwise.",
          .usual_width = kStepFigureWidth};
}

Readout wall_readout(const step::Report& report, double step_us) {
  return {
      .caption = report.step_is_profiled ? "Wall time, profiled" : "Wall time",
      .value = step_time(report, step_us),
      .details = report.step_is_profiled
                     ? "One step, with the profiler on. That slows the host, so the real step may be shorter."
                     : "One step, by the clock, with the profiler off.",
      .usual_width = kStepFigureWidth};
}

Readout idle_readout(const step::Report& report, double step_us) {
  double idle_us = 0;
  std::string causes;
  for (const step::Idle& idle : report.idle) {
    idle_us += idle.time_us;
    causes += fmt::format("{}: {}.\n", step_time(report, idle.time_us), describe(idle.cause));
  }
  return {.caption = "GPU idle",
          .value = step_time(report, idle_us),
          .change = {format_share(idle_us / step_us)},
          .details = causes,
          .usual_width = kStepFigureWidth};
}

Readout peak_readout(const step::Report& report, const step::Memory& memory) {
  const bool is_measured = report.figures == step::Figures::PyTorch;
  return {.caption = is_measured ? "PyTorch's peak" : "Our planned peak",
          .value = format_size(memory.peak_bytes),
          .details = is_measured ? "The most that PyTorch's allocator had handed out."
                                 : "What Fusescope's plan needs. PyTorch's own peak was not recorded.",
          .usual_width = kStepFigureWidth,
          .optional = true};
}

std::vector<Readout> step_readouts(const StepState& step) {
  std::vector readouts{capture_readout(step)};
  if (!step.report) return readouts;
  const step::Report& report = *step.report;
  const double step_us = report.step_us.value_or(0);
  readouts.push_back(owner_readout(report));
  if (step_us > 0) readouts.push_back(wall_readout(report, step_us));
  readouts.push_back({.caption = report.on_gpu ? "GPU time" : "Kernel time",
                      .value = step_time(report, report.kernels_us),
                      .colour = colour_of(basis_of(report)),
                      .details = "The sum of a step's kernels, copies and memsets.",
                      .usual_width = kStepFigureWidth});
  if (step_us > 0 && report.on_gpu) readouts.push_back(idle_readout(report, step_us));
  if (report.memory) readouts.push_back(peak_readout(report, *report.memory));
  return readouts;
}

void draw_timing_button(const Frame& frame, const StepState& step, Rect& bar) {
  const std::optional<DeviceInfo>& device = frame.snapshot.device;
  if (!step.report || !device || !device->is_gpu) return;
  const bool is_timing = !step.timing.empty();
  const std::string label =
      is_timing ? with_icon(Icon::Stop, "Stop timing") : with_icon(Icon::Run, "Time our kernels");
  Rect area = take_right(bar, button_width(label) + px(4));
  take_top(area, px(12));
  take_bottom(area, px(12));
  if (button(area, label, is_timing ? Look::Current : Look::Chosen))
    frame.commands.push_back(is_timing ? Command(command::StopTimingOurKernels{})
                                       : command::TimeOurKernels{});
  explain_on_hover(is_timing ? step.timing
                             : fmt::format("Run Fusescope's kernels for the same nodes on {}", device->name));
}

}  // namespace

void draw_step_bar(const Frame& frame, Rect area) {
  const Pane pane("step bar", area, palette.bar, kNoScrolling);
  draw_page_switch(frame, true, area);
  take_right(area, px(10));
  draw_apply_button(frame, "Apply and measure", area);
  draw_timing_button(frame, *frame.snapshot.step, area);
  draw_readouts(frame, step_readouts(*frame.snapshot.step), area);
}

void draw_page_switch(const Frame& frame, bool shows_step, Rect& bar) {
  const auto offer = [&](std::string_view label, bool chosen, std::string_view help) {
    if (tab(take_left(bar, width_of(label, font::kHeading) + px(16)), label, chosen) && !chosen)
      frame.requests.shortcut = Shortcut::Step;
    explain_on_hover(help);
  };
  offer("STEP", shows_step, "Where the whole step's time and memory go (S)");
  const std::shared_ptr<const step::Report>& report = frame.snapshot.step->report;
  if (!shows_step && report && !report->findings.empty()) {
    const Rect last{from_imgui(ImGui::GetItemRectMin()), from_imgui(ImGui::GetItemRectMax())};
    const Point centre{last.max.x - px(5), last.min.y + px(13)};
    const Rect disc = Rect{centre, centre}.grown(px(7));
    fill(disc, palette.warning, px(7));
    paint_text(disc.grown(px(4)), std::to_string(report->findings.size()), {Face::Bold, 11.5F},
               ink_on(palette.warning), Align::Centre);
  }
  offer("GRAPH", !shows_step, "Fusescope's plan for one graph, to change and time (S)");
  Rect rule = take_left(bar, px(6));
  take_top(rule, px(8));
  take_bottom(rule, px(7));
  fill(take_right(rule, 1), palette.line);
}

void draw_apply_button(const Frame& frame, std::string_view label, Rect& bar) {
  if (!can_apply(frame.snapshot)) return;
  const bool is_running = frame.snapshot.applying && frame.snapshot.applying->running;
  Rect area = take_right(bar, button_width(label) + px(4));
  take_right(bar, px(4));
  take_top(area, px(12));
  take_bottom(area, px(12));
  if (button(area, label, is_running ? Look::Current : Look::Plain))
    frame.requests.shortcut = Shortcut::Apply;
  explain_on_hover(is_running
                       ? "Your script is running with our back end (A)"
                       : "Run your script with our back end and these decisions, and compare the steps (A)");
}

bool has_other_graphs(const Snapshot& snapshot) {
  return snapshot.step && snapshot.step->report && snapshot.step->report->graphs.size() > 1;
}

void draw_graphs_menu(const Frame& frame, bool open, Rect anchor) {
  const Dropdown menu("graphs", open, anchor, 400);
  if (!menu) return;
  const step::Report& report = *frame.snapshot.step->report;
  const std::optional<int> shown = position_in(report, *frame.snapshot.document);
  for (int index = 0; index < std::ssize(report.graphs); ++index) {
    const step::StepGraph& graph = report.graphs[index];
    const ScopedId id(index);
    const std::string detail = !graph.document    ? "cannot be opened"
                               : graph.calls <= 0 ? "not called"
                                                  : format_calls(graph.calls) + " a step";
    if (dropdown_item(graph.title, detail, index == shown) && index != shown)
      frame.requests.step_graph = index;
  }
}

}  // namespace fusescope::gui
