#include "engine/schedule/write_order.h"

#include <algorithm>
#include <optional>
#include <set>

#include "engine/lower/lower.h"

namespace fusescope {
namespace {

bool feeds(const Dataflow& flow, NodeId node, NodeId call) {
  std::set<NodeId> seen;
  for (std::vector<NodeId> pending{node}; !pending.empty();) {
    const NodeId next = pending.back();
    pending.pop_back();
    for (const NodeId user : flow.users[next]) {
      if (user == call) return true;
      if (user < call && seen.insert(user).second) pending.push_back(user);
    }
  }
  return false;
}

// A node that no one reads after the call may stay inside the kernels of its readers, which then take its
// place.
void add_readers(const Dataflow& flow, NodeId overwritten, NodeId call, std::set<NodeId>& seen,
                 std::vector<NodeId>& earlier) {
  for (std::vector<NodeId> pending = flow.readers(overwritten); !pending.empty();) {
    const NodeId node = pending.back();
    pending.pop_back();
    if (node >= call || !seen.insert(node).second) continue;
    const std::vector<NodeId> readers = flow.readers(node);
    if (flow.graph[node].op == Op::Matmul) {
      // A product that is stored cannot have its bias added by the library.
      if (!feeds(flow, node, call)) earlier.push_back(node);
    } else if (!flow.is_fusable(node) || flow.pinned[node] ||
               std::ranges::any_of(readers, [&](NodeId reader) { return reader > call; })) {
      earlier.push_back(node);
    } else {
      pending.insert(pending.end(), readers.begin(), readers.end());
    }
  }
}

bool may_be_overwritten(const Dataflow& flow, NodeId base) {
  const bool is_input = flow.graph[base].op == Op::Input;
  return is_input ? flow.update_of.contains(base) || flow.donated.contains(base) : !flow.returned[base];
}

bool would_race(const Graph& graph, const PartialWrite& write, const std::set<NodeId>& computed) {
  const auto in_memory = [&](NodeId node) {
    return !is_view(graph[node].op) && !computed.contains(node) && std::ranges::count(write.steps, node) == 0;
  };
  Region region = region_of(graph, {write.result}, in_memory);
  region.stored = {write.result};
  const auto lowered = lower(graph, region);
  const Body* body = std::get_if<Body>(&lowered);
  return body == nullptr || reads_what_others_change(graph, *body);
}

// The values that come from the base and are needed by the write or after it. Nothing but speed depends on
// this: a write whose base is still read starts from a copy.
std::vector<NodeId> stored_before(const Dataflow& flow, const PartialWrite& write) {
  std::vector<NodeId> earlier;
  std::vector<NodeId> operands;
  std::set<NodeId> seen;
  std::set<NodeId> computed;
  for (std::vector<NodeId> pending = flow.readers(write.base); !pending.empty();) {
    const NodeId node = flow.result_of_step(pending.back());
    pending.pop_back();
    if (node >= write.result || !flow.is_fusable(node) || !seen.insert(node).second) continue;
    const std::vector<NodeId> readers = flow.readers(node);
    if (flow.pinned[node] ||
        std::ranges::any_of(readers, [&](NodeId reader) { return reader > write.result; })) {
      earlier.push_back(node);
      continue;
    }
    computed.insert(node);
    if (std::ranges::count(readers, write.scatter) > 0) operands.push_back(node);
    pending.insert(pending.end(), readers.begin(), readers.end());
  }
  if (!operands.empty() && would_race(flow.graph, write, computed))
    earlier.insert(earlier.end(), operands.begin(), operands.end());
  return earlier;
}

}  // namespace

std::map<NodeId, std::vector<NodeId>> order_writes(const Dataflow& flow) {
  std::map<NodeId, std::vector<NodeId>> operands;
  for (const auto& [operand, item] : flow.overwriter_of)
    operands[flow.graph[item].inputs[0]].push_back(operand);
  std::map<NodeId, std::vector<NodeId>> order;
  std::optional<NodeId> previous;
  for (const auto& [call, overwritten] : operands) {
    std::set<NodeId> seen;
    for (const NodeId operand : overwritten) add_readers(flow, operand, call, seen, order[call]);
    if (previous) order[call].push_back(*previous);
    previous = call;
  }
  for (const auto& [result, write] : flow.partial_writes) {
    if (!may_be_overwritten(flow, write.base)) continue;
    if (std::vector<NodeId> earlier = stored_before(flow, write); !earlier.empty())
      order[result] = std::move(earlier);
  }
  return order;
}

}  // namespace fusescope
