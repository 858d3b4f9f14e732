#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "engine/graph/graph.h"

// What the importers and the planner both need to know of an attention call.
namespace fusescope {

/// The width and the strides of a tensor that cuDNN's attention reads are multiples of this many elements.
inline constexpr std::int64_t kAttentionAlignment = 8;

/// The tensors that the call reads. They may be views.
std::vector<NodeId> operands_of(const AttentionArguments& arguments);

/// Every node that the composite names: its operands, then its results.
std::vector<NodeId*> nodes_in(Composite& composite);

/// The composite in a graph whose nodes have other ids. Empty if that lacks an operand.
std::optional<Composite> renumbered(Composite composite,
                                    const std::function<std::optional<NodeId>(NodeId)>& id_of);

/// The axes of the output before its heads.
Shape batch_shape(const Graph& graph, const AttentionArguments& arguments);

/// The type as [batch, heads, length, width], with its leading axes broadcast to `batch` and then merged.
/// Empty if no one stride steps through them.
std::optional<TensorType> with_one_batch_axis(const TensorType& type, const Shape& batch);

/// Whether each row of a [batch, heads, length, width] window starts at a multiple of kAttentionAlignment.
bool has_aligned_rows(const TensorType& type, std::int64_t offset);

}  // namespace fusescope
