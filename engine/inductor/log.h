#pragma once

#include <map>

#include "engine/inductor/record.h"
#include "engine/inductor/scan.h"

namespace fusescope::inductor {

/// What TORCH_LOGS=fusion says of one graph.
struct FusionLog {
  std::map<std::string, Names> origins;  ///< By op: the graph's nodes that went into it, where it says.
  std::vector<LoggedRefusal> refusals;
  std::string folder;  ///< The debug folder that the log names after it, if it does.
};

/// An aot_graphs log's bw_donated_idxs: positions among a backward's inputs.
struct LoggedDonation {
  int graph = 0;  ///< AOTAutograd's number for the forward and its backward.
  std::vector<int> inputs;
  std::string folder;  ///< The backward's, if the log names it.
};

struct Log {
  std::vector<FusionLog> graphs;
  std::vector<LoggedDonation> donations;
};

/// Reads a TORCH_LOGS text, whatever its prefixes and however many processes wrote to it.
Log parse_log(std::string_view text);

}  // namespace fusescope::inductor
