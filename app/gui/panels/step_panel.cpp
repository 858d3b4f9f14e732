#include "app/gui/panels/step_panel.h"

#include <fmt/core.h>

#include "app/gui/model/names.h"
#include "app/gui/model/step_words.h"
#include "app/gui/panels/step_lists.h"
#include "app/gui/panels/step_shares.h"
#include "app/gui/panels/styles.h"

namespace fusescope::gui {
namespace {

void paint_step_heading(Rect line, std::string_view title, std::string_view note, Colour colour) {
  take_left(line, paint_text(line, title, font::kHeading, palette.faint) + px(8));
  paint_text(line, note, font::kFine, colour);
}

Colour colour_of_owner(const step::Report& report) {
  return basis_of(report) == Basis::Estimate ? palette.estimate : palette.dim;
}

}  // namespace

void StepPanel::draw_summary(const Frame& frame, const StepPick* pick, Rect area) {
  const step::Report& report = *frame.snapshot.step->report;
  const Pane pane("step summary", area, palette.panel, {px(12), 0}, kNoScrolling);
  const auto heading = [](std::string_view title, std::string_view note, Colour colour) {
    const Rect line = next_line(kStripHeight);
    paint_step_heading(line, title, note, colour);
    move_cursor({line.min.x, line.max.y});
  };
  heading("WHERE THE STEP GOES", whose_figures(report), colour_of_owner(report));
  draw_step_shares(report);
  heading("FINDINGS", report.findings.size() > 1 ? "by what they could win" : "", palette.dim);
  area.min.y = std::min(ImGui::GetCursorScreenPos().y, area.max.y);
  findings_.draw(frame, report, pick, area);
}

void StepPanel::draw_list_tabs(const step::Report& report, Rect& strip) {
  const auto offer = [&](List list, std::string_view title, bool exists) {
    if (!exists && list_ == list) list_ = List::Kernels;
    if (exists && tab(take_left(strip, width_of(title, font::kHeading) + px(20)), title, list_ == list))
      list_ = list;
  };
  const std::size_t breaks = report.graph_breaks.size() + report.recompilations.size();
  offer(List::Kernels, "KERNELS", true);
  offer(List::Modules, "MODULES", true);
  offer(List::Lines, "LINES", true);
  offer(List::Timeline, "TIMELINE", report.figures == step::Figures::PyTorch);
  offer(List::Memory, "PEAK", true);
  offer(List::Ranks, "RANKS", !report.ranks.empty());
  offer(List::Breaks, fmt::format("BREAKS ({})", breaks), breaks > 0);
  offer(List::Notes, fmt::format("NOTES ({})", report.notes.size()), !report.notes.empty());
}

void StepPanel::draw_lists(const Frame& frame, const StepPick* pick, Rect area) {
  const StepState& step = *frame.snapshot.step;
  const step::Report& report = *step.report;
  fill(area, palette.panel);
  Rect strip = take_top(area, px(kStripHeight));
  draw_list_tabs(report, strip);
  take_right(strip, px(6));
  if (!step.timing.empty()) {
    strip_note(strip, "Timing ours: " + step.timing, palette.accent);
  } else if (list_ <= List::Lines && report.figures == step::Figures::PyTorch &&
             !report.ours_device.empty()) {
    strip_note(strip, fmt::format("Ours were measured on {}", gpu_name(report.ours_device)), palette.accent);
  }
  const ScopedId id(static_cast<int>(list_));
  switch (list_) {
    case List::Timeline: return timeline_.draw(frame, step.report, pick, strip, area);
    case List::Memory: return draw_step_memory(frame, report, pick, area);
    case List::Ranks: return draw_step_ranks(frame, report, area);
    case List::Breaks: return draw_step_breaks(report, area);
    case List::Notes: return draw_step_notes(report, area);
    default: return rows_[static_cast<std::size_t>(list_)].draw(frame, step.report, pick, area);
  }
}

void draw_missing_report(const Frame& frame, Rect area) {
  const StepState& step = *frame.snapshot.step;
  fill(area, palette.canvas);
  if (step.reading) return hint(area, step.has_trace ? "Reading the trace..." : "Planning the graphs...");
  const float margin = std::max((area.size().x - px(640)) / 2, 0.0F);
  take_left(area, margin);
  take_right(area, margin);
  take_top(area, area.size().y / 4);
  const Pane pane("no report", area, kNoColour);
  paragraph(with_icon(Icon::Warning, "There is no report of this step"), font::kStrong, palette.bad);
  paragraph(step.error, font::kSmall);
  ImGui::Dummy({0, px(6)});
  Rect row = next_line(30);
  const auto offer = [&](std::string_view label, Look look) {
    const bool clicked = button(take_left(row, button_width(label) + px(4)), label, look);
    take_left(row, px(6));
    return clicked;
  };
  if (offer("Show the graphs", Look::Chosen)) frame.requests.shortcut = Shortcut::Step;
  if (offer("Read it again", Look::Plain)) frame.commands.emplace_back(command::ReportStep{});
}

}  // namespace fusescope::gui
