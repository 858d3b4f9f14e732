// The calls of compiled graphs in a trace, and which graph each is.
#pragma once

#include <memory>

#include "app/core/attribution/alignment.h"

namespace fusescope::step {

/// A graph that the trace may call.
struct Candidate {
  std::string folder;  ///< Its name, with no path.
  std::vector<GraphLaunch> launches;
  bool has_symbols = false;  ///< So that it may run at other sizes.
  bool is_ours = false;      ///< As StepGraph::is_ours.
};

struct GraphCall {
  double start = 0;  ///< On the host.
  std::vector<int> dispatches;
  std::optional<int> graph;  ///< Among the candidates.
  /// With the graph, or else with the one that it is most like, if any.
  std::shared_ptr<const Alignment> alignment;
  std::size_t identity = 0;  ///< Equal for the calls of one graph, whether or not that is known.
};

/// In the order of their starts. A call has a range of its own, or is found by its kernels' names, as in a
/// CUDA graph that the user recorded.
std::vector<GraphCall> graph_calls(const Activity& activity, const std::vector<Candidate>& candidates);

}  // namespace fusescope::step
