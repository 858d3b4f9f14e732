#pragma once

#include "engine/graph/graph.h"

namespace fusescope::inductor {

/// A tensor that a forward hands to its backward.
struct SavedTensor {
  std::string name;  ///< The backward's.
  TensorType type;
  /// Of the storage that it keeps alive. 0 for a view of what an earlier entry counts.
  std::int64_t bytes = 0;
  SourceLine source;       ///< Where the forward computes it.
  bool is_input = false;   ///< A parameter or an input of the forward, which is alive anyway.
  bool is_shared = false;  ///< Something else holds it too, so autograd does not donate it.
  NodeId in_forward{};
  NodeId in_backward{};
};

/// Largest first, and the forward's inputs last. Empty when the two graphs are no pair.
std::vector<SavedTensor> saved_tensors(const Graph& forward, const Graph& backward);

/// What one line of the forward leaves for the backward.
struct SavedByLine {
  SourceLine source;
  std::int64_t bytes = 0;
  std::size_t tensors = 0;
};

/// Largest first, without the forward's inputs.
std::vector<SavedByLine> saved_by_line(const std::vector<SavedTensor>& saved);

/// "model.py:12", or nothing.
std::string place_of(const SourceLine& source);

/// What saving them costs: the bytes of those that are not the forward's inputs.
std::int64_t saved_bytes(const std::vector<SavedTensor>& saved);

}  // namespace fusescope::inductor
