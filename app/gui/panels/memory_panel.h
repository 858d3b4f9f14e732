#pragma once

#include "app/gui/panels/memory_comparison.h"
#include "app/gui/panels/memory_plot.h"

namespace fusescope::gui {

/// The plot of the buffers, beside a ranking of what is alive at the peak. A debug folder's graph opens on
/// our plan beside Inductor's.
class MemoryPanel {
 public:
  /// `strip` is the room beside the tabs, in the current window.
  void draw(const Frame& frame, Rect strip, Rect area);
  /// Whether to rank the tensors saved for backward in place of the plot, for a graph that has some.
  void show_saved(bool on) { shows_saved_ = on; }

 private:
  void follow_program(const Frame& frame);
  void draw_strip(const Frame& frame, Rect strip);
  void draw_ranking(const Frame& frame, Rect area);
  void draw_ranked(const Frame& frame, const LiveBuffer& live, Rect row) const;
  bool shows_all_inputs(const Program& program) const;

  std::shared_ptr<const Program> mapped_;
  MemoryMap map_;
  Residency residency_;
  IdVector<NodeId, const SourceLine*> sources_;
  MemoryPlot plot_;
  MemoryComparison comparison_;
  bool compares_ = true;
  bool shows_saved_ = false;
  std::optional<bool> all_inputs_;  ///< Empty until the user chooses.

  bool at_selection_ = false;  ///< Whether the ranking is of the selected launch, and not the peak.
  std::optional<int> ranked_launch_;
  std::vector<LiveBuffer> ranking_;
};

}  // namespace fusescope::gui
