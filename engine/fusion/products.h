#pragma once

#include "engine/fusion/group.h"
#include "engine/schedule/decisions.h"

namespace fusescope {

/// Chooses which matmuls are generated, and lets each product take in the whole kernels beside it that its
/// implementation can compute: an epilogue, its siblings, and for a generated one a prologue. Both lists
/// are in topological order.
std::vector<Group> fuse_products(const Dataflow& flow, const Decisions& decisions, const Schedule& schedule,
                                 const Target& target, std::vector<Group> groups);

}  // namespace fusescope
