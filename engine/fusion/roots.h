#pragma once

#include "engine/fusion/epilogues.h"

namespace fusescope {

/// A decision that a root must not share a kernel with `other`.
struct Cut {
  NodeId other{};
  const Setting* setting = nullptr;
};

/// A decision that some roots share a kernel.
struct ForcedMerge {
  std::vector<NodeId> roots;
  const Setting* setting = nullptr;
};

/// The first half of fusion. A root is computed by one kernel, and stored if another needs it. Every other
/// node is repeated in each kernel that reads it.
struct Roots {
  IdVector<NodeId, bool> is_root;
  /// Other kernels take the node from memory. False for a root that is stored and also repeated.
  IdVector<NodeId, bool> is_loaded;
  /// It takes too many instructions to be computed again for each element that it is broadcast to.
  IdVector<NodeId, bool> is_costly;
  std::multimap<NodeId, Cut> cuts;
  std::vector<ForcedMerge> forced_merges;
};

/// The result points into `decisions`.
Roots choose_roots(const Dataflow& flow, const Epilogues& epilogues, const Decisions& decisions);

}  // namespace fusescope
