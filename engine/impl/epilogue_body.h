#pragma once

#include "engine/lower/lower.h"

// The ops that share a launch with a product.
namespace fusescope {

/// The region's nodes that are launches of their own anywhere else.
std::vector<NodeId> barriers_in(const Graph& graph, const Region& region);

/// What computes `stored` from the region's leaves and its barriers' results.
Region part_of(const Graph& graph, const Region& region, std::vector<NodeId> stored);

/// The same as a pointwise body, if it takes and stores each element in the place where the barriers have it.
std::optional<Body> epilogue_body(const Graph& graph, const Region& region, std::vector<NodeId> stored,
                                  const ValueChoices& choices = {});

}  // namespace fusescope
