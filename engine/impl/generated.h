#pragma once

#include "engine/lower/region.h"
#include "engine/schedule/task.h"

// What other stages ask of generated kernels, beyond what they ask of every implementation.
namespace fusescope {

/// What fusion needs to know of a kernel's body.
struct Outline {
  std::int64_t rows = 1;
  std::int64_t columns = 1;
  bool reduces_columns = false;
  std::optional<std::string> why_shape_is_slow;
  /// About its partial writes, continuing "the kernel of NODE ...".
  std::optional<std::string> why_writes_are_slow;
};

/// Copies the base of the partial write that a region stores.
const Implementation& base_copy();

/// Whether one kernel can compute the region, under any knobs.
std::variant<Outline, Refusal> outline_kernel(const Graph& graph, const Region& region, const Target& target);

/// The body that the task's launch shape was chosen for: the longest of a list, or a reduction before it was
/// split.
const Body& shaped_body(const Task& task);

}  // namespace fusescope
