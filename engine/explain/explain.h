#pragma once

#include "engine/graph/refusal.h"
#include "engine/knobs/schedule.h"
#include "engine/program/program.h"

// Questions about a compiled graph, which must still be alive. They are answered from the program's plan.
namespace fusescope {

struct Explanation {
  bool same_kernel = false;
  std::string kernel;        ///< Why they do or do not share a kernel.
  std::optional<Rule> rule;  ///< What keeps them apart.
  bool same_memory = false;
  std::string memory;                 ///< Why their buffers do or do not share bytes.
  std::vector<std::string> rewrites;  ///< As explain_rewrites gives them, for both.
};

/// `a` and `b` are names from the file. Throws UserError for an unknown one.
Explanation explain(const Program& program, const std::string& a, const std::string& b);

/// A sentence for each rewrite that applies at one of the names, or does away with it: whether it is made,
/// what proves it, and the decision that changes that. Throws UserError for an unknown name.
std::vector<std::string> explain_rewrites(const Program& program, const std::vector<std::string>& names);

struct Choice {
  std::string value;
  std::optional<Refusal> refusal;
  std::string note;  ///< A risk or a likely cost of an accepted choice.
};

struct DecisionInfo {
  DecisionKey key;
  std::string value;      ///< What the schedule sets, or "auto".
  std::string effective;  ///< What the plan does.
  std::vector<Choice> choices;
};

/// The decisions that bear on `node`, or on every node when it is empty.
std::vector<DecisionInfo> list_decisions(const Program& program, const std::string& node = {});
/// Only these knobs' decisions, for every node, with their choices not yet weighed: none has a refusal.
std::vector<DecisionInfo> list_unweighed(const Program& program, const std::vector<Knob>& knobs);

/// Whether `consumer` gets `producer`'s value inside one kernel, and not through global memory.
/// There may be views between the two.
bool is_fused(const Graph& graph, const Program& program, NodeId producer, NodeId consumer);

}  // namespace fusescope
