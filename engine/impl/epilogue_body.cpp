#include "engine/impl/epilogue_body.h"

namespace fusescope {

std::vector<NodeId> barriers_in(const Graph& graph, const Region& region) {
  std::vector<NodeId> barriers;
  std::ranges::copy_if(region.nodes, std::back_inserter(barriers),
                       [&](NodeId node) { return is_barrier(graph[node].op); });
  return barriers;
}

Region part_of(const Graph& graph, const Region& region, std::vector<NodeId> stored) {
  Region part = region_of(graph, stored, [&](NodeId node) {
    return is_barrier(graph[node].op) || contains(region.leaves, node);
  });
  part.stored = std::move(stored);
  return part;
}

std::optional<Body> epilogue_body(const Graph& graph, const Region& region, std::vector<NodeId> stored,
                                  const ValueChoices& choices) {
  const Region part = part_of(graph, region, std::move(stored));
  if (std::ranges::any_of(part.nodes, [&](NodeId node) { return graph[node].op == Op::Reduce; }))
    return std::nullopt;
  auto lowered = lower(graph, part, choices);
  Body* body = std::get_if<Body>(&lowered);
  if (body == nullptr || body->rows != 1 || changes_parts(*body)) return std::nullopt;
  const Index own = Index::variable(Variable::Column, body->columns);
  const auto is_in_place = [&](const Value& value) {
    if (value.kind != ValueKind::Load || contains(region.leaves, value.slot.node)) return true;
    return value.index == own && value.mask.empty() && !value.as_bits &&
           element_count(graph[value.slot.node].type) == body->columns;
  };
  const auto is_stored_in_place = [&](const StoreOp& store) { return store.address == own; };
  if (!std::ranges::all_of(body->values, is_in_place) ||
      !std::ranges::all_of(body->stores, is_stored_in_place))
    return std::nullopt;
  return std::move(*body);
}

}  // namespace fusescope
