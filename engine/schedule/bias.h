#pragma once

#include "engine/schedule/decisions.h"
#include "engine/schedule/group.h"

namespace fusescope {

/// A matmul's result plus one row, which cuBLASLt can add itself.
struct BiasSum {
  NodeId matmul{};
  NodeId bias{};  ///< The operand of the sum, which may be a view.
};

std::optional<BiasSum> as_bias_sum(const Dataflow& flow, NodeId sum);

/// Makes one call of each matmul and the kernel that would only add its bias. A bias that a longer kernel
/// takes in costs nothing there, and stays.
std::vector<Group> fold_biases(const Dataflow& flow, const Decisions& decisions, std::vector<Group> groups);

}  // namespace fusescope
