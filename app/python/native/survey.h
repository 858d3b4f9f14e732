#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/graph/graph.h"
#include "engine/knobs/schedule.h"

// What the back end must know of a whole graph before it cuts that into parts.
namespace fusescope::backend {

/// The calls that PyTorch must run.
std::vector<std::string> opaque_calls(const Graph& graph);

/// Those whose last bits vary between runs, whatever the libraries are told.
std::vector<std::string> unrepeatable_calls(const Graph& graph);

struct WantedDecision {
  std::string given;            ///< As the user has it.
  std::optional<Decision> now;  ///< Under this graph's names. Empty if it is not for this graph.
  std::string why;              ///< Why it is not.
};

/// Those of the schedule files, then `decisions`. Throws UserError for one that cannot be read.
/// A "like:" is there once for each repeat of its layer, under one `given`.
std::vector<WantedDecision> wanted_decisions(const Graph& graph, const std::vector<std::string>& files,
                                             const std::vector<std::string>& decisions);

}  // namespace fusescope::backend
