#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/support/ids.h"

namespace fusescope::inductor {

/// One of Inductor's buffers.
struct Storage {
  std::string name;            ///< "buf3", or an input's.
  std::optional<NodeId> node;  ///< Whose value it holds, if that is known.
};

/// A buffer in a block, from the first step that uses it to the last.
struct Tenant {
  Storage buffer;
  int first = 0;
  int last = 0;
  bool in_place = false;  ///< Step `first` writes it over the tenant before it.
};

/// One allocation, which is held from step `first` to step `last`, even while it only waits to be reused.
struct Block {
  std::int64_t bytes = 0;
  int first = 0;
  int last = 0;
  bool is_input = false;  ///< A donated input: it is there from the start, and the call may free it.
  bool is_output = false;
  std::vector<Tenant> tenants;  ///< In turn. There is at least one.

  /// The last one to have begun by that step, or else the first.
  const Tenant& tenant_at(int step) const;
};

/// What output_code.py allocates and frees. It is worked out from that text, and not measured, so it lacks
/// what a library takes during a call.
struct MemoryPlan {
  std::vector<Block> blocks;       ///< Those that could be sized, in the order of their allocation.
  std::int64_t donated_bytes = 0;  ///< Of the blocks that are inputs.
  /// For each step, the bytes held beyond the inputs. Negative once more was freed than allocated.
  std::vector<std::int64_t> live_bytes;
  int peak_step = 0;            ///< The first with the most.
  std::int64_t peak_bytes = 0;  ///< Never negative.
  /// Buffers and subgraphs that are left out. With any, the peak is a lower bound.
  std::vector<std::string> unsized;
};

/// The blocks that are held during a step, largest first. They point into `plan`.
std::vector<const Block*> blocks_at(const MemoryPlan& plan, int step);

}  // namespace fusescope::inductor
