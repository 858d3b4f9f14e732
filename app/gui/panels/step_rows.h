#pragma once

#include "app/gui/panels/frame.h"
#include "app/gui/widgets/table.h"

namespace fusescope::gui {

/// A step's time as a table, by kernel, module or line.
class StepRows {
 public:
  explicit StepRows(step::Grouping grouping) : grouping_(grouping) {}

  /// `pick` may be null.
  void draw(const Frame& frame, const std::shared_ptr<const step::Report>& report, const StepPick* pick,
            Rect area);

 private:
  void sort();
  std::optional<int> row_of(const StepPick& pick) const;
  void draw_row(const Frame& frame, const step::Row& row, const TableRow& place, bool chosen) const;

  step::Grouping grouping_;
  std::shared_ptr<const step::Report> report_;
  std::vector<step::Row> rows_;
  double slowest_us_ = 0;
  std::optional<SortOrder> order_;  ///< Empty until the rows have been sorted.
  std::optional<int> revealed_;     ///< The work whose row was last scrolled to.
};

}  // namespace fusescope::gui
