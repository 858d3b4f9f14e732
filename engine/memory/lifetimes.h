#pragma once

#include "engine/schedule/task.h"

namespace fusescope {

/// The buffers of a list of tasks and when each is needed. None has an address yet.
struct Lifetimes {
  IdVector<BufferId, Buffer> buffers;
  IdVector<BufferId, Slot> slots;
  std::map<Slot, BufferId> ids;
  IdVector<BufferId, int> last_reader;  ///< -1 for none.
  /// The overlapped collective that uses the buffer last, if any.
  IdVector<BufferId, std::optional<int>> collective;
  std::vector<std::optional<int>> joins_before;  ///< For each task, as in Launch.

  /// Where a stored node's value is when the run ends.
  BufferId final_buffer(NodeId node) const;
};

Lifetimes find_lifetimes(const Dataflow& flow, const Decisions& decisions, const std::vector<Task>& tasks);

}  // namespace fusescope
