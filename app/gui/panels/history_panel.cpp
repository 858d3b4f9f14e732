#include "app/gui/panels/history_panel.h"

#include <fmt/core.h>

#include "app/core/run/caveats.h"
#include "app/core/run/stored_best.h"
#include "app/gui/panels/styles.h"
#include "app/gui/widgets/controls.h"
#include "app/gui/widgets/strip.h"
#include "app/gui/widgets/table.h"

namespace fusescope::gui {
namespace {

struct HistoryColumn {
  enum : std::uint8_t {
    Number,
    Change,
    Time,
    Effect,
    Verdict,
    Total,
    Peak,
    PeakChange,
    Launches,
    Check,
    Pin
  };
};

std::vector<TableColumn> history_columns(bool measured) {
  return {{"#", 24},
          {"change", 0, Align::Left},
          {measured ? "time" : "estimate", 66},
          {"effect", 56, Align::Right, "Against the entry that it was made from"},
          {"verdict", 52, Align::Left, "Same means no difference that the runs can show", true},
          {"vs baseline", 68, Align::Right, "Against the pinned baseline"},
          {"peak memory", 80},
          {"", 74, Align::Left, {}, true},
          {"launches", 62, Align::Centre, {}, true},
          {"check", 70, Align::Left},
          {"", 64}};
}

std::string_view describe(TimeChange::Source source) {
  if (source == TimeChange::Source::Estimates) return "The effect is the cost model's estimate.";
  return source == TimeChange::Source::PairedRuns
             ? "The effect is from runs that alternated with the entry before."
             : "The effect is from separate runs. Pin the entry before to time the two in turns.";
}

void draw_history_times(const Frame& frame, std::size_t index, const TableRow& row) {
  const History& history = *frame.snapshot.history;
  const HistoryEntry& entry = history.entries()[index];
  const Basis basis = history.is_measured() ? Basis::Measured : Basis::Estimate;
  if (basis == Basis::Measured && !(entry.result && entry.result->time))
    return row.text(HistoryColumn::Time, "not timed", palette.faint);
  row.text(HistoryColumn::Time,
           format_time(basis == Basis::Measured ? entry.result->time->median : entry.estimate_us, basis),
           colour_of(basis));
  if (entry.result && entry.result->check == CheckStatus::Failed) return;  // a wrong answer is not faster
  if (const auto step = entry.parent ? history.change(index, *entry.parent) : std::nullopt) {
    const Label label = time_change_label(step->ratio, step->verdict, basis);
    row.text(HistoryColumn::Effect, label.text, label.colour);
    row.text(HistoryColumn::Verdict, name_of(step->verdict), label.colour);
  }
  const std::size_t baseline = frame.snapshot.baseline.entry;
  if (const auto total = index != baseline ? history.change(index, baseline) : std::nullopt) {
    const Label label = time_change_label(total->ratio, total->verdict, basis);
    row.text(HistoryColumn::Total, label.text, label.colour);
  }
}

void draw_history_row(const Frame& frame, std::size_t index, const TableRow& row) {
  const History& history = *frame.snapshot.history;
  const HistoryEntry& entry = history.entries()[index];
  const bool is_current = index == history.current();
  Rect active = row.area;
  active.max.x = row.cell(HistoryColumn::Pin).min.x;
  if (row_hotspot(row.area, active, is_current)) frame.commands.emplace_back(command::GoTo{index});
  if (ImGui::IsItemHovered()) {
    const auto step = entry.parent ? history.change(index, *entry.parent) : std::nullopt;
    tooltip(entry.label,
            fmt::format("{:.400}\n{}", describe_schedule(entry.schedule), step ? describe(step->source) : ""),
            is_current ? "" : "Click to go back to it");
  }

  row.text(HistoryColumn::Number, std::to_string(index), palette.dim);
  const bool branches = entry.parent && *entry.parent + 1 != index;
  row.text(HistoryColumn::Change,
           branches ? fmt::format("{}  (from #{})", entry.label, *entry.parent) : entry.label);
  draw_history_times(frame, index, row);
  row.text(HistoryColumn::Peak, format_size(entry.peak_bytes));
  const Label peak =
      size_change_label(entry.peak_bytes - history.entries()[entry.parent.value_or(index)].peak_bytes);
  row.text(HistoryColumn::PeakChange, peak.text, peak.colour);
  row.text(HistoryColumn::Launches, std::to_string(entry.launches));
  const Label check = entry.result ? check_label(entry.result->check) : Label{"not run", palette.faint};
  row.text(HistoryColumn::Check, check.text, check.colour);

  const Rect pin = row.cell(HistoryColumn::Pin);
  if (index == frame.snapshot.baseline.entry) {
    paint_text(pin, "baseline", font::kSmall, palette.accent, Align::Centre);
  } else if (button(pin.grown(-1), with_icon(Icon::Pin, "Pin"), Look::Flat)) {
    frame.commands.emplace_back(command::PinBaseline{index});
  }
}

}  // namespace

void HistoryPanel::draw(const Frame& frame, Rect strip, Rect area) {
  const History& history = *frame.snapshot.history;
  const int count = static_cast<int>(history.entries().size());
  if (has_opaque_launch(frame.program)) {
    strip_note(strip,
               fmt::format("{} are lower bounds: opaque ops do not run",
                           history.is_measured() ? "Times" : "Estimates"),
               palette.warning);
  } else {
    strip_note(strip,
               history.is_measured() ? "Click an entry to go back to it"
                                     : "Times are estimates. Click an entry to go back to it",
               palette.faint);
  }
  TableSpec spec{history_columns(history.is_measured()), count};
  if (revealed_ != history.current()) spec.reveal = count - 1 - static_cast<int>(history.current());
  revealed_ = history.current();
  draw_table("history", area, spec,
             [&](int index, const TableRow& row) { draw_history_row(frame, count - 1 - index, row); });
  take_top(area, 2 * px(kTableRowHeight));
  if (count == 1)
    hint(area,
         "Each change that you make is listed here, with its effect. Click an edge in the graph to start.");
}

}  // namespace fusescope::gui
