#pragma once

#include <optional>
#include <vector>

#include "app/core/step/step_report.h"
#include "app/workspace/shared/snapshot.h"

// A report reads its graphs for itself, so the open document is never one of its own.
namespace fusescope {

/// Which of the report's graphs was read from the same place as `document`.
std::optional<int> position_in(const step::Report& report, const Document& document);

/// The nodes of `graph` that have the names of the origin's. Sorted.
std::vector<NodeId> nodes_in(const Graph& graph, const step::Report& report, const step::Origin& origin);

/// Whether the snapshot has a capture's measured step, to compare another run with.
bool can_apply(const Snapshot& snapshot);

/// `options`, to be run and recorded where `current` is.
OpenOptions on_device_of(OpenOptions options, const OpenOptions& current);

}  // namespace fusescope
