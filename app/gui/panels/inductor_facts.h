#pragma once

#include "app/gui/panels/frame.h"
#include "engine/inductor/reasons.h"

namespace fusescope::gui {

/// The inspector's section on what Inductor did with the selected node, or with the two that are compared.
class InductorFacts {
 public:
  /// It draws nothing for a graph that is not from a debug folder.
  void draw(const Frame& frame);

 private:
  void draw_reasons(const Frame& frame, const inductor::Record& record);

  std::optional<std::pair<NodeId, NodeId>> asked_;
  inductor::Reasons reasons_;
};

}  // namespace fusescope::gui
