#pragma once

#include "engine/graph/refusal.h"
#include "engine/lower/body.h"
#include "engine/lower/region.h"

namespace fusescope {

/// The decisions that change a body's values. An empty function means none.
struct ValueChoices {
  std::function<bool(NodeId)> rounds_eagerly;
  std::function<bool(NodeId)> is_shared;
};

/// Turns a region into one loop body, or says why no kernel can compute it. This is the whole test of whether
/// a fusion is legal: a pointwise node can be computed at any element that a reader asks for, while a
/// reduction's result exists only for the row or column at hand.
std::variant<Body, Refusal> lower(const Graph& graph, const Region& region, const ValueChoices& choices = {});

/// A body that copies one buffer to another of the same layout.
Body copy_body(const Graph& graph, Slot from, Slot to);

/// Whether a thread may load an element of a partial write's base that another stores. Then the write needs a
/// copy of its base.
bool reads_what_others_change(const Graph& graph, const Body& body);

/// What a reduction of nothing gives.
Scalar identity_of(Reduction reduction, DType dtype);

}  // namespace fusescope
