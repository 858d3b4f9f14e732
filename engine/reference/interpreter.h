#pragma once

#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "engine/graph/graph.h"
#include "engine/reference/box.h"
#include "engine/reference/machine.h"
#include "engine/reference/value.h"
#include "engine/support/error.h"

namespace fusescope::reference {

/// The data makes a gather or a scatter go outside its axis.
class IndexError : public UserError {
 public:
  using UserError::UserError;
};

/// The processes that take part in collectives.
struct Ranks {
  int rank = 0;
  int count = 1;
  /// Puts every rank's `bytes` at `from` one after another at `to`. A lone rank needs none.
  std::function<void(std::byte* to, const std::byte* from, std::int64_t bytes)> gather;
};

/// A node's value, if it is given rather than computed. Every input must be.
using KnownValues = std::function<std::optional<Value>(NodeId)>;

/// Some of a node's elements.
struct Part {
  NodeId node{};
  Box box;
};

std::vector<Part> whole_parts(const Graph& graph, const std::vector<NodeId>& nodes);

class NodeComputer;

/// Computes parts of nodes from the nearest known values, one node at a time in fp64, and frees each value
/// after its last use. It shares no code with the compiler. An opaque result that is not known may be
/// anything, and so may a collective's when there are no `ranks`.
class Interpreter {
 public:
  /// It can compute `targets`, and the nodes that they need. `scratch_bytes` limits what an op takes for
  /// itself.
  Interpreter(ReferenceMachine& machine, const Graph& graph, const std::vector<NodeId>& targets,
              const KnownValues& known, const std::optional<Ranks>& ranks,
              double scratch_bytes = std::numeric_limits<double>::infinity());
  ~Interpreter();

  ReferenceMachine& machine() const { return machine_; }
  const Graph& graph() const { return graph_; }

  /// What `compute` would compute for `wanted`, in order.
  std::vector<Part> work_for(const std::vector<Part>& wanted) const;
  /// Throws IndexError.
  std::vector<Value> compute(const std::vector<Part>& wanted);
  /// From now on it takes this part from `value`, and forgets any other part of that node.
  void hold(const Part& part, const Value& value) { held_[part.node] = {part.box, value}; }

 private:
  struct Slot {
    Box box;
    int uses = 0;
    std::optional<Value> value;
  };
  using Slots = std::map<NodeId, Slot>;

  std::vector<NodeId> find_known(std::vector<NodeId> pending, const KnownValues& known, bool has_ranks);
  void hold_free_views(const std::vector<NodeId>& computed);
  Slots slots_for(const std::vector<Part>& wanted) const;
  Value take(Slots& slots, const Part& part) const;

  ReferenceMachine& machine_;
  const Graph& graph_;
  std::map<NodeId, std::pair<Box, Value>> held_;
  std::unique_ptr<NodeComputer> computer_;
};

/// All of each of `targets`, by an Interpreter. Throws IndexError.
[[nodiscard]] std::vector<Value> interpret(ReferenceMachine& machine, const Graph& graph,
                                           const std::vector<NodeId>& targets, const KnownValues& known,
                                           const std::optional<Ranks>& ranks = Ranks{});

/// About the memory that an Interpreter takes for so many of a node's elements.
double bytes_to_compute(const Node& node, const Shape& size);

constexpr bool may_find_bad_index(Op op) {
  return op == Op::Gather || op == Op::Scatter || op == Op::GroupedMatmul;
}

}  // namespace fusescope::reference
