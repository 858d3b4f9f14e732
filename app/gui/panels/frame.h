#pragma once

#include "app/gui/model/figures.h"
#include "app/gui/model/focus.h"
#include "app/workspace/command.h"
#include "app/workspace/snapshot.h"

namespace fusescope::gui {

/// What a panel reads while it draws one frame of an open graph, and where it leaves its requests.
struct Frame {
  const Snapshot& snapshot;
  const Graph& graph;
  const Program& program;
  const Program* before;  ///< The program before the last change, or null.
  const Figures& figures;
  const Focus focus;

  Focus& next_focus;
  std::vector<Command>& commands;
};

}  // namespace fusescope::gui
