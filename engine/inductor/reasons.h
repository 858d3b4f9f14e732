#pragma once

#include "engine/inductor/record.h"

namespace fusescope::inductor {

/// What Inductor did with two nodes, and why.
struct Reasons {
  std::optional<bool> same_kernel;  ///< Empty when it is not known where one of them runs.
  std::string kernel;               ///< A sentence.
  std::string quote;                ///< The fusion log's own words, if it has any.
  std::string quoted_from;          ///< "torch_logs.txt:412".
  std::vector<std::string> legend;  ///< What the quote means, and the nodes behind its names.
  std::string memory;               ///< Empty unless one takes the other's buffer.
};

Reasons reasons_for(const Graph& graph, const Record& record, NodeId a, NodeId b);
/// By the file's names. Throws UserError for an unknown one.
Reasons reasons_for(const Graph& graph, const Record& record, const std::string& a, const std::string& b);

}  // namespace fusescope::inductor
