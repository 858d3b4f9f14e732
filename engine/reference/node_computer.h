#pragma once

#include <optional>
#include <set>
#include <vector>

#include "engine/graph/groups.h"
#include "engine/reference/fused_attention.h"
#include "engine/reference/interpreter.h"
#include "engine/reference/operations.h"

namespace fusescope::reference {

/// What each op means, for an Interpreter.
class NodeComputer {
 public:
  /// `computed` are the nodes whose values are not given, in order.
  NodeComputer(ReferenceMachine& machine, const Graph& graph, const std::vector<NodeId>& targets,
               std::vector<NodeId> computed, std::optional<Ranks> ranks, double scratch_bytes);

  /// The least box around `box` that `part` can give.
  Box computable(NodeId id, const Box& box) const;
  /// `in` holds the operand_boxes of `box`.
  Value part(NodeId id, const Box& box, const std::vector<Value>& in);

 private:
  Value compute(NodeId id, const Node& node, const std::vector<Value>& in);
  Value map(NodeId id, const Node& node, const std::vector<Value>& in);
  Value reshaped(const Value& x, const Shape& shape);
  Value concatenated(const TensorType& type, int axis, const std::vector<Value>& parts);
  Value slice_scattered(const Node& node, const std::vector<Value>& in);
  Value scattered(const Node& node, const TensorType& whole, const std::vector<Value>& in);
  Value checked(const Node& node, const Indexed& made, const TensorType& indexed) const;
  Value reduced(const Node& node, const Value& x, const std::vector<int>& axes, const Shape& shape,
                DType accumulator);
  Value list_reduced(const Node& node, const std::vector<Value>& members);
  GroupLayout group_of(const Node& node) const;
  Value from_group(const Node& node, const Value& x);
  Value all_reduced(const Node& node, const Value& x);
  Value all_gathered(const Node& node, const Value& x);
  Value reduce_scattered(const Node& node, const Value& x);
  Value exchanged(const Node& node, const Value& x);

  ReferenceMachine& machine_;
  const Graph& graph_;
  std::vector<NodeId> computed_;
  std::optional<Ranks> ranks_;
  double scratch_bytes_;
  std::set<NodeId> exact_divisions_;
  FusedAttention attention_;
  /// For some sizes cuBLASLt rounds a product to 16 bits before it adds the bias, as it does for PyTorch.
  bool adds_bias_;
};

}  // namespace fusescope::reference
