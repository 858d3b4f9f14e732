#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/graph/graph.h"
#include "engine/schedule/schedule.h"

// Names such as add_3 shift whenever a model is edited. A landmark describes a node without its name, so that
// a saved decision can find the node again.
namespace fusescope {

/// Which of several it is, in graph order.
struct Ordinal {
  int index = 0;
  int count = 1;

  bool operator==(const Ordinal&) const = default;
};

struct Landmark {
  std::string op;    ///< "aten.add.Tensor", or "input".
  std::string type;  ///< "bf16[4, 8]".
  SourceLine source;
  Ordinal among_equals;  ///< Among the nodes with this op, type and quoted code.
  Ordinal in_code;       ///< Among those with this op and quoted code, of any type.
  /// A hash of what it reads and what reads it. Empty when that does not tell it from all its equals.
  std::string neighbours;
};

/// By the names in the graph's file, which have no "#role".
using Landmarks = std::map<std::string, Landmark>;

/// Of every node that the schedule's keys and values name.
Landmarks landmarks_for(const Graph& graph, const Schedule& schedule);

struct FittedSchedule {
  Schedule schedule;
  std::vector<std::string> changes;  ///< A sentence for each decision that was remapped or dropped.
  Schedule unmatched;                ///< The decisions dropped for want of a node, as they were given.
};

/// Moves a schedule onto `graph`, given its landmarks in the graph that it was made for. A decision is kept
/// only when exactly one node fits each of its names best. A name with no landmark is taken as it is.
FittedSchedule fit_schedule(const Graph& graph, const Schedule& schedule, const Landmarks& landmarks);

}  // namespace fusescope
