#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/inductor/memory_plan.h"
#include "engine/program/program.h"

namespace fusescope::gui {

/// A memory plan without addresses, so that ours and Inductor's can be drawn alike. In each step, the blocks
/// that are held lie on one another. A step is a launch of ours, or a kernel of Inductor's.
struct MemoryStack {
  enum class Role : std::uint8_t { Donated, Intermediate, Output };

  struct Tensor {
    std::string name;
    std::optional<NodeId> node;
    int first = 0;
    int last = 0;
    Role role = Role::Intermediate;
    bool fills_block = true;  ///< We put smaller tensors into a donated input too.
    std::string history;      ///< Sentences on how it came by its bytes, each after a line break.
  };

  struct Block {
    std::int64_t bytes = 0;
    int first = 0;
    int last = 0;
    bool is_input = false;
    std::vector<Tensor> tensors;

    /// The last of `tensors` that is alive then. Null while the block only waits to be reused.
    const Tensor* tensor_at(int step) const;
  };

  std::vector<Block> blocks;       ///< From the bottom up: donated inputs first, and the longest kept lowest.
  std::int64_t donated_bytes = 0;  ///< The stack starts this far below zero.
  std::vector<std::int64_t> live_bytes;  ///< Its top in each step: the bytes beyond the inputs.
  int peak_step = 0;
  std::int64_t peak_bytes = 0;
  bool is_lower_bound = false;
};

/// "648 MiB", or "at least 1.54 GiB".
std::string peak_text(const MemoryStack& stack);

/// Its peak is the program's, which has the arena's gaps too, and so may lie above the stack.
MemoryStack stack_of(const Program& program);
MemoryStack stack_of(const Graph& graph, const inductor::MemoryPlan& plan);

}  // namespace fusescope::gui
