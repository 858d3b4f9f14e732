#pragma once

#include <map>

#include "engine/inductor/scan.h"

namespace fusescope::inductor {

/// Ops that Inductor's scheduler fused, or one that it left alone.
struct IrGroup {
  Names ops;
  Names reads;  ///< Buffers, those that it writes itself included.
  Names writes;
  bool is_extern = false;
  bool is_list = false;
  bool reduces = false;
  bool runs_nothing = false;  ///< It picks an item of a tuple, or names a concatenation.
};

/// What ir_post_fusion.txt says.
struct SchedulerIr {
  std::vector<IrGroup> groups;                   ///< In the order they run.
  std::map<std::string, Names> writes;           ///< By op.
  std::map<std::string, std::string> mutates;    ///< Buffers that are only a new name for another's bytes.
  std::map<std::string, std::int64_t> elements;  ///< By buffer, where its sizes are numbers.
  std::map<std::string, std::string> layouts;    ///< By buffer, as the file spells them.

  /// The buffer that has the bytes.
  std::string storage_of(std::string buffer) const;
};

/// Empty if the text is a subgraph's, which PyTorch writes over the graph's own.
SchedulerIr parse_scheduler_ir(std::string_view text);

/// Whether an op has a subgraph's name before its own, as "true_graph_0_op1" does.
inline bool is_of_subgraph(std::string_view op) { return has(op, "graph"); }

/// The ops in a fused node's name, such as "op3_op4". Before PyTorch 2.5 they are named after their buffers.
Names ops_in(std::string_view name);

}  // namespace fusescope::inductor
