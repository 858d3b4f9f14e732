#include "app/gui/panels/comparison_view.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "app/gui/model/names.h"
#include "app/gui/model/step_words.h"
#include "app/gui/panels/styles.h"
#include "app/gui/widgets/controls.h"
#include "app/gui/widgets/table.h"
#include "engine/support/safe_text.h"
#include "engine/support/text.h"

namespace fusescope::gui {
namespace {

constexpr Font kPythonFont{Face::Mono, 15};
constexpr float kComparedHeading = 26;
constexpr float kComparedGap = 12;
constexpr float kComparedCardHeight = 104;
constexpr float kPythonPadding = 8;
constexpr float kCopyWidth = 64;
constexpr std::size_t kComparedRowsInView = 5;

/// One figure of both runs.
struct ComparedFigure {
  std::string_view title;
  double before = 0;
  double after = 0;
  bool is_bytes = false;
  std::optional<Verdict> verdict;  ///< Without one, a change of over 1% has a colour.
};

std::vector<ComparedFigure> compared_figures(const step::Comparison& comparison) {
  const step::Report& before = *comparison.before;
  const step::Report& after = *comparison.after;
  std::vector<ComparedFigure> figures;
  if (before.step_us && after.step_us)
    figures.push_back({"Wall time", *before.step_us, *after.step_us, false, comparison.verdict});
  figures.push_back(
      {before.on_gpu && after.on_gpu ? "GPU time" : "Kernel time", before.kernels_us, after.kernels_us});
  if (before.memory && after.memory)
    figures.push_back({"Peak memory", static_cast<double>(before.memory->peak_bytes),
                       static_cast<double>(after.memory->peak_bytes), true});
  return figures;
}

Label compared_change(const ComparedFigure& figure) {
  const double ratio = figure.after / figure.before;
  const Verdict by_size = std::abs(ratio - 1) < 0.01 ? Verdict::Same
                          : ratio < 1                ? Verdict::Faster
                                                     : Verdict::Slower;
  return time_change_label(ratio, figure.verdict.value_or(by_size), Basis::Measured);
}

void paint_compared_bar(Rect row, std::string_view name, const ComparedFigure& figure, double value,
                        Colour colour) {
  paint_text(take_left(row, px(62)), name, font::kSmall, palette.dim);
  paint_text(take_right(row, px(72)),
             figure.is_bytes ? format_size(std::llround(value)) : format_time(value, Basis::Measured),
             font::kLabel, palette.text, Align::Right);
  const double most = std::max(figure.before, figure.after);
  const float length = most > 0 ? static_cast<float>(value / most) * row.size().x : 0;
  fill({{row.min.x, row.centre().y - px(4)}, {row.min.x + length, row.centre().y + px(4)}}, colour, px(2));
}

void paint_compared_card(Rect card, const ComparedFigure& figure, bool has_change) {
  fill(card, palette.bar, px(6));
  Rect inside = card.grown(-px(kComparedGap));
  paint_compared_bar(take_bottom(inside, px(22)), "Applied", figure, figure.after, palette.accent);
  paint_compared_bar(take_bottom(inside, px(22)), "Captured", figure, figure.before, palette.faint);
  const Rect head = take_top(inside, px(22));
  paint_text(head, figure.title, font::kLabel, palette.text);
  if (!has_change || figure.before <= 0) return;
  const Label change = compared_change(figure);
  paint_text(head, change.text, font::kLarge, change.colour, Align::Right);
  if (figure.verdict == Verdict::Same)
    paint_text(inside, "within the steps' spread", font::kFine, palette.dim, Align::Right);
}

void paint_compared_cards(const step::Comparison& comparison, Rect area) {
  const std::string devices =
      comparison.is_comparable ? step::devices_of(*comparison.after) : "different devices";
  paint_wrapped(take_top(area, px(kComparedHeading)),
                fmt::format("One step, measured by PyTorch in each run, on {}.", gpu_name(devices)),
                font::kSmall, palette.dim);
  const std::vector<ComparedFigure> figures = compared_figures(comparison);
  const float pitch = (area.size().x + px(kComparedGap)) / static_cast<float>(figures.size());
  for (const ComparedFigure& figure : figures) {
    paint_compared_card(take_left(area, pitch - px(kComparedGap)), figure, comparison.is_comparable);
    take_left(area, px(kComparedGap));
  }
}

float compared_table_height(std::size_t rows) {
  if (rows == 0) return 0;
  return std::round(px(kTableRowHeight)) * static_cast<float>(1 + std::min(rows, kComparedRowsInView)) + 1;
}

/// A reason may be longer than its cell.
void explain_row(const TableRow& row, std::string_view title, std::string_view why) {
  row.hotspot(false);
  if (!why.empty()) explain_on_hover(title, why);
}

void draw_runners(const step::Comparison& comparison, Rect area) {
  const TableSpec spec{.columns = {{"Graph", 190, Align::Left},
                                   {"Run by", 72, Align::Left},
                                   {"Captured", 62, Align::Right, "Its kernels' time in a step"},
                                   {"Applied", 62, Align::Right, "Its kernels' time in a step"},
                                   {"", 2},
                                   {"Why", 0, Align::Left}},
                       .rows = static_cast<int>(comparison.graphs.size())};
  draw_table("runners", area, spec, [&](int index, const TableRow& row) {
    const step::ComparedGraph& graph = comparison.graphs[index];
    explain_row(row, graph.title, graph.why);
    row.text(0, graph.title);
    row.text(1, graph.is_ours ? "Fusescope" : "Inductor", graph.is_ours ? palette.accent : palette.text);
    if (graph.before_us) row.text(2, format_time(*graph.before_us, Basis::Measured));
    if (graph.after_us) row.text(3, format_time(*graph.after_us, Basis::Measured));
    row.text(5, graph.why, palette.dim);
  });
}

void draw_followed(const step::Comparison& comparison, Rect area) {
  const TableSpec spec{.columns = {{"Decision", 190, Align::Left},
                                   {"Followed", 72, Align::Left},
                                   {"In graph", 146, Align::Left},
                                   {"Why", 0, Align::Left}},
                       .rows = static_cast<int>(comparison.decisions.size())};
  draw_table("followed", area, spec, [&](int index, const TableRow& row) {
    const step::ComparedDecision& each = comparison.decisions[index];
    explain_row(row, each.decision, each.why);
    row.text(0, each.decision);
    row.text(1, each.followed ? with_icon(Icon::Passed, "yes") : with_icon(Icon::Warning, "no"),
             each.followed ? palette.good : palette.warning);
    row.text(2, shortened(each.graph, font::kSmall, row.cell(2).size().x), palette.dim);
    row.text(3, each.why, palette.dim);
  });
}

/// Each part that has a height has a gap below it.
float with_gap(float height) { return height > 0 ? height + px(kComparedGap) : 0; }

float cards_height(const step::Comparison& comparison) {
  return comparison.after ? px(kComparedHeading + kComparedCardHeight) : 0;
}

std::string wrapped_python(const std::string& line, float width) {
  return broken_at_spaces(line,
                          static_cast<std::size_t>(std::max(width / width_of("0", kPythonFont) - 1, 1.0F)));
}

}  // namespace

ComparisonView::ComparisonView(const step::Comparison& comparison, std::string_view failure, float width)
    : comparison_(comparison), width_(width) {
  std::vector<std::string> notes;
  if (!comparison.after) notes.emplace_back("No step was measured with our back end.");
  if (!failure.empty()) notes.push_back(fmt::format("Note that {}.", failure));
  for (const std::string& note : comparison.notes) notes.push_back(plain_line(note));
  notes_ = join(notes, "\n");
}

float ComparisonView::notes_height() const {
  return std::ceil(height_of(notes_, font::kSmall, width_ - px(16)));
}

float ComparisonView::python_height() const {
  const float room = width_ - px(2 * kPythonPadding + kCopyWidth + 16);
  return px(kComparedHeading + 2 * kPythonPadding) +
         height_of(wrapped_python(comparison_.python, room), kPythonFont, room);
}

float ComparisonView::height() const {
  return with_gap(cards_height(comparison_)) + with_gap(notes_height()) +
         with_gap(compared_table_height(comparison_.graphs.size())) +
         with_gap(compared_table_height(comparison_.decisions.size())) + python_height() + px(4);
}

void ComparisonView::draw_python(Rect area, bool& has_copied) const {
  paint_text(take_top(area, px(kComparedHeading)), "To do the same in your script", font::kLabel,
             palette.text);
  if (hotspot("python", area)) {
    ImGui::SetClipboardText(comparison_.python.c_str());
    has_copied = true;
  }
  if (ImGui::IsItemHovered()) ImGui::SetMouseCursor(ImGuiMouseCursor_Hand);
  fill(area, palette.canvas, px(4));
  outline(area, ImGui::IsItemHovered() ? palette.accent : palette.line, px(4), 1);
  Rect inside = area.grown(-px(kPythonPadding));
  Rect label = take_right(inside, px(kCopyWidth));
  paint_text(take_top(label, px(kPythonFont.size)),
             has_copied ? with_icon(Icon::Passed, "Copied") : with_icon(Icon::Copy, "Copy"), font::kFine,
             has_copied ? palette.good : palette.dim, Align::Right);
  paint_wrapped(inside, wrapped_python(comparison_.python, width_ - px(2 * kPythonPadding + kCopyWidth + 16)),
                kPythonFont, palette.accent);
}

void ComparisonView::draw(Rect area, bool& has_copied) const {
  const Pane pane("comparison", area, kNoColour, kNoPadding);
  const Point corner = from_imgui(ImGui::GetCursorScreenPos());
  Rect rest{corner, corner + Point{ImGui::GetContentRegionAvail().x, height()}};
  const auto next = [&](float part) {
    Rect place = take_top(rest, with_gap(part));
    return take_top(place, part);
  };
  if (comparison_.after) paint_compared_cards(comparison_, next(cards_height(comparison_)));
  paint_wrapped(next(notes_height()), notes_, font::kSmall, palette.warning);
  draw_runners(comparison_, next(compared_table_height(comparison_.graphs.size())));
  if (!comparison_.decisions.empty())
    draw_followed(comparison_, next(compared_table_height(comparison_.decisions.size())));
  draw_python(take_top(rest, python_height()), has_copied);
}

}  // namespace fusescope::gui
