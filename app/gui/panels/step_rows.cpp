#include "app/gui/panels/step_rows.h"

#include <fmt/core.h>

#include <cmath>
#include <map>
#include <utility>

#include "app/gui/model/step_words.h"
#include "app/gui/panels/styles.h"
#include "engine/support/text.h"

namespace fusescope::gui {
namespace {

struct StepColumn {
  enum : std::uint8_t { Name, Count, Time, Share, Bar, Roofline, Above, Ours };
};

std::vector<TableColumn> step_columns(const step::Report& report, step::Grouping grouping) {
  const char* name = grouping == step::Grouping::Kernel   ? "kernel"
                     : grouping == step::Grouping::Module ? "module"
                                                          : "line";
  const char* time = report.figures == step::Figures::PyTorch ? "PyTorch"
                     : report.figures == step::Figures::Ours  ? "ours"
                                                              : "estimate";
  std::vector<TableColumn> columns{
      {name, 0, Align::Left},
      {"count", 40, Align::Right, "How often it runs in a step"},
      {time, 62, Align::Right, "Its time in one step"},
      {"share", 40, Align::Right, "Of the time of all kernels"},
      {"", 80, Align::Left, {}, true},
      {"roofline", 52, Align::Right,
       "How near it comes to the least time that its bytes and arithmetic allow"},
      {"above it", 58, Align::Right,
       "Its time above the roofline: an estimate of the most that it could gain", true}};
  if (report.figures == step::Figures::PyTorch && !report.ours_device.empty())
    columns.push_back({"ours", 62, Align::Right, "Fusescope's kernels for the same nodes, measured here"});
  return columns;
}

std::optional<double> row_figure(const step::Row& row, int column) {
  if (column == StepColumn::Count) return row.count;
  if (column == StepColumn::Ours) return row.ours_us;
  if (column != StepColumn::Roofline && column != StepColumn::Above) return row.time_us;
  if (!row.limit_us || row.time_us <= 0) return std::nullopt;
  return column == StepColumn::Roofline ? *row.limit_us / row.time_us : row.time_us - *row.limit_us;
}

/// In the colours of the kinds of its work. An estimate is hollow.
void paint_row_bar(const step::Report& report, const step::Row& row, double slowest_us, Rect cell) {
  if (cell.size().x < 1 || row.time_us <= 0) return;
  std::map<step::WorkKind, double> by_kind;
  double whole_us = 0;  // more than the row's, where it has only some of a call's kernels
  for (const int work : row.work) {
    by_kind[report.work[work].kind] += report.work[work].time_us;
    whole_us += report.work[work].time_us;
  }
  const double scale = row.time_us / slowest_us / whole_us * cell.size().x;
  const float middle = std::round(cell.centre().y);
  Rect track{{cell.min.x, middle - px(4)}, {cell.max.x, middle + px(4)}};
  for (const auto& [kind, time_us] : by_kind) {
    const Rect bar = take_left(track, std::max(static_cast<float>(time_us * scale), 1.0F));
    if (basis_of(report) == Basis::Estimate) {
      outline(bar, tint_of(kind), 0, 1);
    } else {
      fill(bar, tint_of(kind));
    }
  }
}

void describe_row(const step::Report& report, const step::Row& row) {
  const step::Work& slowest = report.work[row.work.front()];
  std::string text =
      fmt::format("{:.300}\n{} a step: {}.", row.what, step_time(report, row.time_us), whose_figures(report));
  if (row.ours_us && report.figures == step::Figures::PyTorch)
    text +=
        fmt::format("\nOurs take {} on {}.", format_time(*row.ours_us, Basis::Measured), report.ours_device);
  tooltip(fmt::format("{:.200}", row.name), trim(text),
          slowest.origin.nodes.empty() ? "" : "Click to see its nodes.");
}

}  // namespace

void StepRows::sort() {
  const SortOrder order = *order_;
  if (order.column == StepColumn::Name) {
    std::ranges::sort(rows_, {}, &step::Row::name);
    if (order.descending) std::ranges::reverse(rows_);
  } else {
    std::ranges::stable_sort(rows_, {}, [&](const step::Row& row) {
      const std::optional<double> figure = row_figure(row, order.column);
      return std::pair(!figure, (order.descending ? -1 : 1) * figure.value_or(0));
    });
  }
}

/// A library call may run several kernels, and so be in several rows.
std::optional<int> StepRows::row_of(const StepPick& pick) const {
  std::optional<int> found;
  for (int index = 0; pick.at && index < std::ssize(rows_); ++index) {
    const step::Row& row = rows_[index];
    if (std::ranges::count(row.work, pick.current()) == 0) continue;
    if (row.name == pick.title) return index;
    if (!found || row.time_us > rows_[*found].time_us) found = index;
  }
  return found;
}

void StepRows::draw_row(const Frame& frame, const step::Row& row, const TableRow& place, bool chosen) const {
  const step::Report& report = *report_;
  if (place.hotspot(chosen)) frame.requests.pick = pick_of_work(report, row.name, row.work);
  if (ImGui::IsItemHovered()) describe_row(report, row);

  std::string_view what = first_line_of(row.what);
  if (what.starts_with(row.name)) what = trim(what.substr(row.name.size()));
  Rect name = place.cell(StepColumn::Name);
  // A library's kernel has a long name, and what it computes says more than the end of that.
  Rect room = name;
  take_right(room, std::min(width_of(what, font::kFine) + px(10), 0.45F * name.size().x));
  take_left(name, paint_kernel_name(room, first_line_of(row.name), font::kSmall, palette.text) + px(10));
  if (name.size().x > px(50)) paint_text(name, what, font::kFine, palette.faint);
  place.text(StepColumn::Count, format_calls(row.count), palette.dim);
  place.text(StepColumn::Time, step_time(report, row.time_us), colour_of(basis_of(report)));
  if (report.kernels_us > 0)
    place.text(StepColumn::Share, format_fine_share(row.time_us / report.kernels_us), palette.dim);
  paint_row_bar(report, row, slowest_us_, place.cell(StepColumn::Bar));
  if (const std::optional<double> share = row_figure(row, StepColumn::Roofline)) {
    place.text(StepColumn::Roofline, format_share(*share), palette.dim);
    if (*share < 0.995)
      place.text(StepColumn::Above,
                 format_time(row_figure(row, StepColumn::Above).value_or(0), Basis::Estimate),
                 palette.estimate);
  }
  if (place.columns.size() > StepColumn::Ours && row.ours_us)
    place.text(StepColumn::Ours, format_time(*row.ours_us, Basis::Measured), palette.accent);
}

void StepRows::draw(const Frame& frame, const std::shared_ptr<const step::Report>& report,
                    const StepPick* pick, Rect area) {
  if (std::exchange(report_, report) != report) {
    rows_ = step::rows_of(*report, grouping_);
    slowest_us_ = rows_.empty() ? 0 : rows_.front().time_us;
    order_ = order_.value_or(SortOrder{StepColumn::Time, true});
    sort();
  }
  if (rows_.empty()) return hint(area, "No kernel ran.");
  const std::optional<int> work = pick != nullptr ? pick->current() : std::nullopt;
  const std::optional<int> chosen = work ? row_of(*pick) : std::nullopt;
  SortOrder order = *order_;
  TableSpec spec{step_columns(*report, grouping_), static_cast<int>(rows_.size()), &order};
  // The table opens on its slowest rows, whatever is selected.
  if (std::exchange(revealed_, work) != work && chosen && !pick->is_first) spec.reveal = chosen;
  draw_table("step rows", area, spec, [&](int index, const TableRow& place) {
    draw_row(frame, rows_[index], place, index == chosen);
  });
  if (order == order_) return;
  if (order.column != order_->column)  // the worst first
    order.descending = order.column != StepColumn::Name && order.column != StepColumn::Roofline;
  order_ = order;
  sort();
}

}  // namespace fusescope::gui
