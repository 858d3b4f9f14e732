#pragma once

#include <limits>

#include "engine/import/aten/formula.h"

// What the ops that read through an index share with those that write through one.

namespace fusescope::aten {

using Indices = std::vector<std::optional<NodeId>>;

/// x[indices] as positions along one axis: the indexed axes are merged, and so are the indices.
struct Picks {
  NodeId table{};  ///< A view of x.
  int axis = 0;
  NodeId position{};
  std::vector<int> order;  ///< The axes of x, as they stand in the table.
};

/// The index as i64, with its negative values counted from the end. Throws Unsupported for a mask, which
/// picks no fixed number of elements.
Term counted_from_start(GraphBuilder& builder, NodeId index, std::int64_t size);

Picks merged_picks(GraphBuilder& builder, NodeId x, const Indices& indices);

/// Each index, moved into its axis of x if it lies outside.
Indices clamped_indices(GraphBuilder& builder, NodeId x, Indices indices);

/// `shape` with `middle` in place of one axis.
Shape with_axes(Shape shape, int axis, const Shape& middle);

/// x with `axis` replaced by the axes of `index`, whose values are positions along it.
NodeId take(GraphBuilder& builder, NodeId x, int axis, NodeId index);

/// The reverse of `take`: zeros with `size` positions along `axis`, and each of `values` added where `index`
/// says.
NodeId summed_at(GraphBuilder& builder, NodeId values, int axis, NodeId index, std::int64_t size);

/// Where each of `values` belongs along the last axis of `sorted`: before its equals, or with `after` behind
/// them. The other axes of the two are alike.
NodeId sorted_position(GraphBuilder& builder, NodeId sorted, NodeId values, bool after);

/// x between zeros, or x.
NodeId zero_padded(GraphBuilder& builder, NodeId x, int axis, std::int64_t before, std::int64_t after);

/// The index as i64. A value outside an axis of this size stops the kernel.
NodeId checked_index(GraphBuilder& builder, NodeId index, std::int64_t size);

inline constexpr std::int64_t kAnyRepeats = std::numeric_limits<std::int64_t>::max();

/// How many of an index's elements can name one position of an axis of this size, as far as the graph shows.
std::int64_t most_repeats_in(const Graph& graph, NodeId index, std::int64_t size);

/// base with `values` put where `index` says along `axis`, as torch.scatter does. They are combined with what
/// is there by `reduction`. Without one they replace it, and of those that go to one element the last stays.
NodeId scattered(GraphBuilder& builder, NodeId base, int axis, NodeId index, NodeId values,
                 std::optional<Reduction> reduction, std::int64_t most_repeats = kAnyRepeats);

}  // namespace fusescope::aten
