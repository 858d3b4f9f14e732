#pragma once

#include <functional>
#include <span>

#include "app/gui/model/figures.h"
#include "app/gui/model/focus.h"
#include "app/gui/model/profiles.h"
#include "app/gui/model/pytorch_times.h"
#include "app/gui/model/shortcuts.h"
#include "app/gui/model/step_pick.h"
#include "app/gui/model/tints.h"
#include "app/gui/widgets/file_dialog.h"
#include "app/workspace/shared/command.h"
#include "app/workspace/shared/snapshot.h"

namespace fusescope::gui {

/// A command that needs the user to choose a file first.
struct FileAction {
  FileRequest request;
  std::function<Command(const std::string& path)> command;
};

/// What a panel asks of the window around it.
struct WindowRequests {
  bool tune = false;         ///< To show the Sweeps tab, and start a sweep with its options.
  bool device_menu = false;  ///< To open it.
  std::optional<FileAction> file;
  std::optional<Shortcut> shortcut;  ///< To act as if it was pressed.
  std::optional<StepPick> pick;      ///< To select it, and open its graph.
  std::optional<int> step_graph;     ///< To open this one of the report's graphs.
};

/// What a panel reads while it draws one frame of an open graph, and where it leaves its requests.
struct Frame {
  const Snapshot& snapshot;
  const Graph& graph;
  const Program& program;
  const Figures& figures;
  const Profiles& profiles;
  const Tints& tints;
  const Focus focus;

  Focus& next_focus;
  std::vector<Command>& commands;
  WindowRequests& requests;
  std::span<const std::string> recent_workers;  ///< As in Settings.
  std::string& typed_worker;  ///< It outlives the device menu, so that a command that failed can be mended.
  const PyTorchTimes* pytorch = nullptr;  ///< Null unless PyTorch's run measured this graph.
};

}  // namespace fusescope::gui
