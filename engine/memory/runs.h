#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <vector>

#include "engine/program/program.h"

// A caller with an allocator of its own can free an input after its last read, and allocate an output just
// before it is written, but only between calls. So a program is cut into runs, each of which is one call.
namespace fusescope {

/// Launches that are enqueued by one call.
struct LaunchRun {
  struct Place {
    BufferId buffer{};
    std::size_t where = 0;  ///< A position in `tensors`, or for a temporary, bytes into the arena.
  };

  int first = 0;
  int end = 0;
  /// The allocations that outlive the run or were there before it, each named by its first buffer.
  std::vector<BufferId> tensors;
  std::vector<BufferId> written;  ///< Those of them that it writes.
  std::vector<Place> in_tensors;
  std::vector<Place> in_arena;
  std::int64_t arena_bytes = 0;
  std::int64_t workspace_bytes = 0;
};

/// The first of the buffers that overwrite one another in place, and so are one allocation.
BufferId first_in_place(const Program& program, BufferId buffer);

/// What the caller does with inputs, beyond keeping them.
struct CallersInputs {
  std::set<BufferId> freed;  ///< It frees each after the last run that uses it.
  std::set<BufferId> late;   ///< It allocates each just before the first.
};

/// Few runs, whose peak is within 1% and 256 KiB of that of one run for each launch. The plan's own addresses
/// are not used. No collective may overlap.
std::vector<LaunchRun> cut_into_runs(const Program& program, const CallersInputs& inputs,
                                     const std::function<std::int64_t(int launch)>& workspace_bytes);

}  // namespace fusescope
