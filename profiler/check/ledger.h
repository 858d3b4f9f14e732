#pragma once

#include <map>
#include <span>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "engine/program.h"
#include "engine/reference/operations.h"

namespace fusescope {

/// What earlier checks of one graph on one set of inputs found to be right. The keys are hashes.
struct Ledger {
  std::unordered_set<std::string> code;      ///< Of launches that passed: see `code_key`.
  std::unordered_set<std::string> problems;  ///< Of the nodes that they wrote, and their operands' bits.
  /// By a problem and the bits that were written: how those differed from the reference.
  std::unordered_map<std::string, std::vector<reference::Difference>> answers;
  /// Copies of results that passed, as far as `keep_result` has room.
  std::map<NodeId, reference::Value> results;
  std::int64_t result_bytes = 0;

  void keep_result(NodeId node, const reference::Value& value);
  std::size_t size() const { return code.size() + problems.size() + answers.size(); }
};

/// Equal for launches that run the same code on the same nodes, with the same buffers overlapping, wherever
/// those lie.
std::string code_key(const Program& program, std::span<const Launch> launches);

}  // namespace fusescope
