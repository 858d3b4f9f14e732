#pragma once

#include "engine/codegen/kernel.h"
#include "engine/lower/region.h"

namespace fusescope {

/// The decisions that bear on one launch. They point into the Decisions that they were taken from.
struct Knobs {
  /// The node's own setting, else that of "*", else null.
  const Setting* find(NodeId node, Knob knob) const;

  std::map<std::pair<Knob, NodeId>, const Setting*> of_nodes;
  std::map<Knob, const Setting*> of_every_kernel;  ///< What "*" asks of a launch shape.
  std::vector<NodeId> rounded_eagerly;             ///< Sorted.
};

/// All that an implementation may look at, so that its answer can be kept for as long as these are the same.
struct Problem {
  const Dataflow& flow;
  const std::vector<Region>& regions;  ///< One, unless it is a list.
  const Knobs& knobs;
  const Target& target;
};

/// One task, two for a split reduction or a staged operand, or the decision that cannot be followed.
using TasksOrRefusal = std::variant<std::vector<Task>, Refused>;

/// A node that an implementation can compute in the launch of a call that it reads.
struct Epilogue {
  NodeId call{};
  std::string_view description;  ///< "cuBLASLt adds the bias itself".
  /// Why the node should not join a generated kernel, continuing "the kernels of A and B ...". Empty if it
  /// may.
  std::string_view why_not_generated;
};

struct Cost {
  std::int64_t bytes = 0;  ///< What the task must read and write, each byte once.
  double estimate_us = 0;
  double flops = 0;  ///< Of a call. Left at 0, they are counted from the task's nodes.
};

/// A way to compute regions of a graph. It has no state, and all of its answers are pure.
class Implementation {
 public:
  virtual ~Implementation() = default;

  /// Whether the region's ops are ones that it computes in one launch.
  virtual bool accepts(const Dataflow& flow, const Region& region) const = 0;
  virtual std::optional<Epilogue> epilogue_at(const Dataflow& /*flow*/, NodeId /*node*/) const { return {}; }

  /// For regions that it accepts. Call it through implement().
  virtual TasksOrRefusal make_tasks(const Problem& problem) const = 0;
  virtual Cost cost(const Graph& graph, const Task& task, const Target& target) const = 0;
  /// Fills in the launch's work, listing and facts, but for the cost.
  virtual void write(const Dataflow& flow, const Task& task, const Lifetimes& lifetimes,
                     const LaunchContext& context, Launch& launch) const = 0;
};

/// The first implementation that accepts the region, or null.
const Implementation* implementation_of(const Dataflow& flow, const Region& region);

/// The first epilogue that an implementation offers at the node.
std::optional<Epilogue> epilogue_at(const Dataflow& flow, NodeId node);

TasksOrRefusal implement(const Implementation& implementation, const Problem& problem);

// What the implementations of barrier ops share.

/// A task that runs `calls`, reads the region's leaves and writes what the region stores.
Task call_task(const Graph& graph, const Region& region, std::vector<NodeId> calls);

/// The same for a generated kernel that computes the region's one op, with the scratch buffer that it needs.
Task one_op_task(const Graph& graph, const Region& region, const std::optional<TensorType>& scratch);

/// The strides that `node`, which may be a view, has in `buffer`.
TensorRef window_on(const Graph& graph, NodeId node, BufferId buffer);

}  // namespace fusescope
