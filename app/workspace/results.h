#pragma once

#include <functional>
#include <memory>

#include "app/workspace/snapshot.h"

// Changes to a snapshot's results and history, for use inside Publisher::publish.
namespace fusescope {

void show_latest(Snapshot& snapshot, const std::shared_ptr<const Outcome>& outcome);

/// Changes a copy of the snapshot's history.
void change_history(Snapshot& snapshot, const std::function<void(History&)>& change);

/// For when they would no longer be comparable with new ones.
void forget_results(Snapshot& snapshot);

}  // namespace fusescope
