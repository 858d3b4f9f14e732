#pragma once

#include "app/gui/panels/sweep_charts.h"
#include "app/gui/panels/tune_form.h"
#include "app/gui/widgets/table.h"

namespace fusescope::gui {

/// The sweep in progress or a past one: its trials, its progress and a heat map. A click applies a trial.
class SweepsPanel {
 public:
  void draw(const Frame& frame, Rect strip, Rect area);
  /// Starts a sweep with the panel's options, or shows what is wrong with them.
  void start(const Frame& frame);

 private:
  void follow(const Snapshot& snapshot);
  void draw_strip(const Frame& frame, Rect strip);
  void draw_pickers(const Frame& frame, Rect row);
  void draw_trials(const ShownTrials& shown, Rect area);
  const TrialSet& chosen_set() const;

  TuneForm form_;
  bool open_form_ = false;
  std::string chosen_uid_;  ///< Empty to follow the newest sweep.
  std::optional<std::string> chosen_key_;
  std::shared_ptr<const Sweep> sweep_;
  std::vector<TrialSet> sets_;  ///< `sweep_`'s.
  SortOrder order_{1};
  KnobMap map_;
};

}  // namespace fusescope::gui
