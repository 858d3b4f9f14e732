#pragma once

#include <optional>
#include <vector>

#include "app/gui/model/tips.h"
#include "app/gui/panels/decisions.h"
#include "app/gui/panels/inductor_facts.h"
#include "app/layout/geometry.h"

namespace fusescope::gui {

/// The selection's facts and decisions; with no selection, the schedule and the plan's notes.
class InspectorPanel {
 public:
  void draw(const Frame& frame, Rect area);

 private:
  DecisionScope scope_;
  DecisionField typed_;
  InductorFacts inductor_;
  std::optional<std::vector<Tip>> tips_;  ///< Read when they are first shown.
  std::optional<NodeId> shown_;
};

}  // namespace fusescope::gui
