#pragma once

#include <optional>
#include <vector>

#include "app/gui/model/pytorch_times.h"
#include "app/gui/model/step_pick.h"
#include "app/workspace/shared/command.h"
#include "app/workspace/shared/snapshot.h"

namespace fusescope::gui {

/// What is selected in a step's report, and the way from there to the nodes of the open graph.
class StepSelection {
 public:
  /// Call it once a frame. Returns whether the snapshot has a report that it has not seen.
  bool follow(const Snapshot& snapshot);

  void select(StepPick pick);
  /// For a node that the user chose elsewhere: the selection becomes its launches, unless it has the node.
  void follow_node(std::optional<NodeId> node);

  /// What has to happen next for the selection to be on show. Either `open` is set, or the rest.
  struct Move {
    std::optional<command::Open> open;
    std::optional<std::vector<NodeId>> nodes;  ///< Empty for what has none.
    std::optional<NodeId> main;                ///< The one of those to select.
  };
  /// Call it only when `snapshot` is the outcome of every command so far.
  Move next_move(const Snapshot& snapshot);
  bool is_on_its_way() const { return stage_ != Stage::Shown; }

  /// These may be null.
  const StepPick* pick() const { return pick_ ? &*pick_ : nullptr; }
  const PyTorchTimes* times() const { return times_ ? &*times_ : nullptr; }

 private:
  enum class Stage : std::uint8_t { Shown, Picked, Opening };

  std::shared_ptr<const step::Report> report_;
  std::shared_ptr<const Document> document_;
  std::optional<PyTorchTimes> times_;
  std::optional<StepPick> pick_;
  std::vector<NodeId> nodes_;  ///< The pick's, in the open graph.
  Stage stage_ = Stage::Shown;
};

/// Opens one of the graphs of the snapshot's report, on the device in use.
command::Open open_step_graph(const Snapshot& snapshot, int graph);

}  // namespace fusescope::gui
