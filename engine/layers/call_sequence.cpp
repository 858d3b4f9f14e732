#include "engine/layers/call_sequence.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

namespace fusescope::layers {
namespace {

template <typename Value>
Token mixed(Token token, Value value) {
  token = (token ^ static_cast<Token>(value)) * 0x9e3779b97f4a7c15;
  return token ^ (token >> 29);
}

Token mixed_with_type(Token token, const TensorType& type) {
  for (const std::int64_t size : type.shape) token = mixed(token, size);
  return mixed(mixed(token, type.shape.size()), type.dtype);
}

bool is_step(const Node& node) { return node.name.find_first_of("#@") != std::string::npos; }

// Only its result and operands count. Import may add steps to one repeat's call, or share them between calls.
Token token_of_call(const Graph& graph, CallId call, const std::vector<NodeId>& nodes) {
  std::vector<Token> operands;
  for (const NodeId node : nodes) {
    for (const NodeId input : graph[node].inputs) {
      if (graph[input].call != call && !is_step(graph[input]))
        operands.push_back(mixed_with_type(1, graph[input].type));
    }
  }
  std::ranges::sort(operands);
  operands.erase(std::unique(operands.begin(), operands.end()), operands.end());
  Token token = mixed_with_type(std::hash<std::string>()(graph.calls[call].target), graph[nodes.back()].type);
  for (const Token operand : operands) token = mixed(token, operand);
  return token;
}

std::vector<int> count_live(const Graph& graph, const CallSequence& sequence) {
  const std::size_t count = sequence.calls.size();
  IdVector<CallId, std::size_t> last_reader(graph.calls.size());
  for (std::size_t position = 0; position < count; ++position) {
    for (const NodeId node : sequence.nodes[position]) {
      for (const NodeId input : graph[node].inputs) {
        if (const std::optional<CallId> call = graph[input].call) last_reader[*call] = position;
      }
    }
  }
  std::vector<int> live(count + 1);
  for (std::size_t position = 0; position < count; ++position) {
    ++live[position + 1];
    --live[std::max(position, last_reader[sequence.calls[position]]) + 1];
  }
  std::partial_sum(live.begin(), live.end(), live.begin());
  live.pop_back();
  return live;
}

}  // namespace

Token token_of(const Node& node) {
  return mixed_with_type(mixed(mixed(mixed(1, node.op), node.pointwise), node.reduction), node.type);
}

CallSequence::CallSequence(const Graph& graph) {
  IdVector<CallId, std::vector<NodeId>> made(graph.calls.size());
  for (const NodeId id : graph.nodes.ids()) {
    if (const std::optional<CallId> call = graph[id].call) made[*call].push_back(id);
  }
  for (const CallId call : graph.calls.ids()) {
    if (made[call].empty()) continue;
    calls.push_back(call);
    tokens.push_back(token_of_call(graph, call, made[call]));
    nodes.push_back(std::move(made[call]));
  }
  live_before = count_live(graph, *this);
}

}  // namespace fusescope::layers
