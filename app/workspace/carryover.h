#pragma once

#include "app/workspace/landmarks.h"
#include "app/workspace/snapshot.h"

namespace fusescope {

/// A schedule from before the graph was opened or reloaded, for its new History.
struct EarlierEntry {
  std::string label;
  Schedule schedule;
  std::shared_ptr<const Program> program;
  Schedule parent;  ///< That of the entry that it was made from.
  bool pinned = false;
};

/// Takes the user's work across reloads. What does not fit one version of the file is tried on the next.
class Carryover {
 public:
  /// The current decisions and those dropped before, as far as `graph` can follow them.
  FittedSchedule decisions(const Snapshot& before, const Graph& graph);
  /// The baseline and the newest entries that fit `graph` whole, oldest first.
  std::vector<EarlierEntry> entries(const Snapshot& before, const Graph& graph);

  bool has_dropped_decisions() const { return !dropped_.empty(); }
  void forget_dropped_decisions() { dropped_.clear(); }
  void forget_baseline() {
    for (Anchored& entry : unfit_entries_) entry.pinned = false;
  }

 private:
  struct Anchored {
    Schedule schedule;
    Landmarks landmarks;
    std::string label;
    Schedule parent;
    bool pinned = false;
  };

  std::vector<Anchored> dropped_;
  std::vector<Anchored> unfit_entries_;
};

}  // namespace fusescope
