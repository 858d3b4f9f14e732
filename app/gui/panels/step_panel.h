#pragma once

#include <array>

#include "app/gui/panels/step_findings.h"
#include "app/gui/panels/step_rows.h"
#include "app/gui/panels/step_timeline.h"

namespace fusescope::gui {

/// A step's report: its shares and findings on one side, and its lists under tabs on the other. The snapshot
/// must have a step. `pick` may be null.
class StepPanel {
 public:
  void draw_summary(const Frame& frame, const StepPick* pick, Rect area);
  void draw_lists(const Frame& frame, const StepPick* pick, Rect area);
  StepTimeline& timeline() { return timeline_; }

 private:
  enum class List : std::uint8_t { Kernels, Modules, Lines, Timeline, Memory, Ranks, Breaks, Notes };

  void draw_list_tabs(const step::Report& report, Rect& strip);

  List list_ = List::Kernels;
  StepFindings findings_;
  std::array<StepRows, 3> rows_{StepRows(step::Grouping::Kernel), StepRows(step::Grouping::Module),
                                StepRows(step::Grouping::Line)};
  StepTimeline timeline_;
};

/// Fills `area` while there is no report: that it is being made, or why it could not be.
void draw_missing_report(const Frame& frame, Rect area);

}  // namespace fusescope::gui
