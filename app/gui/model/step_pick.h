#pragma once

#include <optional>
#include <string>
#include <vector>

#include "app/core/step/step_report.h"

namespace fusescope::gui {

/// What is selected in a step's report: a row, a finding, a holder of memory or a bar of the timeline.
struct StepPick {
  std::string title;
  std::vector<int> work;       ///< Its launches, as positions in the report's work.
  std::optional<int> at;       ///< Which of them is on show.
  step::Origin origin;         ///< What is on show.
  std::optional<int> finding;  ///< Its position in the report's findings, if it is one.
  std::optional<int> holder;   ///< Likewise, in what is alive at the peak.
  bool is_first = false;       ///< The user did not choose it.

  /// The one on show, as a position in the report's work.
  std::optional<int> current() const { return at ? std::optional(work[*at]) : std::nullopt; }
};

/// `pick`, turned to its launch number `at`.
StepPick turned_to(StepPick pick, const step::Report& report, int at);

/// Starts at the first of `work`, which must not be empty.
StepPick pick_of_work(const step::Report& report, std::string title, std::vector<int> work);

StepPick pick_of_finding(const step::Report& report, int index);

/// What to show before the user has chosen: the first finding that has nodes, or else the slowest kernel that
/// has.
std::optional<StepPick> first_pick(const step::Report& report);

}  // namespace fusescope::gui
