#include "engine/graph/constant_cone.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace fusescope {

std::optional<std::vector<NodeId>> constant_cone(const Graph& graph, NodeId node) {
  std::set<NodeId> cone;
  for (std::vector pending{node}; !pending.empty();) {
    const NodeId id = pending.back();
    pending.pop_back();
    const Node& each = graph[id];
    const bool is_random = each.op == Op::Pointwise && each.pointwise == Pointwise::RandomBits;
    if (each.op == Op::Input || is_random || (is_barrier(each.op) && each.op != Op::Scan))
      return std::nullopt;
    if (cone.insert(id).second) pending.insert(pending.end(), each.inputs.begin(), each.inputs.end());
  }
  return std::vector(cone.begin(), cone.end());
}

std::string structure_of(const Graph& graph, const std::vector<NodeId>& cone) {
  std::string key;
  for (const NodeId id : cone) {
    const Node& node = graph[id];
    key += fmt::format("\n{} {} {} {} {} {} {} {} {}", name_of(node.op), info_of(node.pointwise).name,
                       to_string(node.type), name_of(node.operand_type), name_of(node.reduction),
                       fmt::join(node.axes, ","), node.start, node.step, node.replaces);
    for (const NodeId input : node.inputs)
      key += fmt::format(" %{}", std::ranges::lower_bound(cone, input) - cone.begin());
    for (const std::optional<Scalar>& literal : node.literals)
      key += literal ? std::visit([](auto number) { return fmt::format(" {}", number); }, *literal) : " %";
  }
  return key;
}

}  // namespace fusescope
