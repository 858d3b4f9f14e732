#include <algorithm>
#include <map>
#include <set>

#include "engine/inductor/sources.h"
#include "engine/lower/region.h"
#include "engine/schedule/dataflow.h"

namespace fusescope::inductor {
namespace {

class BufferNamer : MatchContext {
 public:
  BufferNamer(const MatchContext& context, const std::vector<Attribution>& calls)
      : MatchContext(context), flow_(graph), attributions_(calls) {
    for (const Attribution& call : calls) {
      for (const NodeId node : call.nodes) ++times_computed_[node];
    }
  }

  // The surest evidence comes first, and is never replaced.
  Holdings run() && {
    for (const std::string& input : sources.wrapper.inputs) hold(input, lookup.value_of(input));
    name_updates();
    for_each_call(&BufferNamer::name_extern_results);
    for_each_call(&BufferNamer::read_fragment);
    read_log();
    for_each_call(&BufferNamer::name_extern_operands);
    for_each_call(&BufferNamer::name_attention_operands);
    name_returned();
    for_each_call(&BufferNamer::name_by_size);
    for_each_call(&BufferNamer::name_finished_in_place);
    return std::move(holdings_);
  }

 private:
  void for_each_call(void (BufferNamer::*pass)(const WrapperCall&, std::size_t)) {
    for (std::size_t i = 0; i < attributions_.size(); ++i) (this->*pass)(sources.wrapper.calls[i], i);
  }

  void hold(const std::string& buffer, std::optional<NodeId> node) {
    if (node && !buffer.empty() && holdings_.emplace(buffer, *node).second) held_.insert(*node);
  }

  Names writes_of(std::size_t call) const {
    Names writes = sources.wrapper.calls[call].results;
    for (const IrGroup* group : alignment.groups[call]) {
      for (const std::string& buffer : group->writes) {
        if (!has_name(writes, buffer)) writes.push_back(buffer);
      }
    }
    return writes;
  }

  void name_updates() {
    for (const auto& [buffer, changed] : sources.ir.mutates) {
      const std::optional<NodeId> input = lookup.value_of(sources.ir.storage_of(changed));
      if (input && flow_.update_of.contains(*input)) hold(buffer, flow_.update_of.at(*input));
    }
  }

  void name_extern_results(const WrapperCall& call, std::size_t index) {
    if (call.kind != StepKind::Extern || attributions_[index].nodes.empty()) return;
    const std::optional<NodeId> value = lookup.value_of(names_of(graph, attributions_[index].nodes).back());
    for (const std::string& buffer : writes_of(index)) hold(buffer, value);
  }

  // A matmul's operands follow its bias.
  void name_extern_operands(const WrapperCall& call, std::size_t index) {
    if (call.kind != StepKind::Extern) return;
    for (const NodeId id : attributions_[index].nodes) {
      const Node& node = graph[id];
      if (node.call && graph.calls[*node.call].composite)
        continue;  // its matmuls' operands are not the call's
      const bool fits =
          node.op == Op::Matmul ? call.buffers.size() >= 2 : call.buffers.size() == node.inputs.size();
      if (!is_barrier(node.op) || node.op == Op::OpaqueItem || !fits) continue;
      const std::size_t skipped = call.buffers.size() - node.inputs.size();
      for (std::size_t i = 0; i < node.inputs.size(); ++i)
        hold(call.buffers[skipped + i], base_of(graph, node.inputs[i]));
    }
  }

  // Each of PyTorch's attention ops begins with these. A backward's later operands differ from op to op.
  void name_attention_operands(const WrapperCall& call, std::size_t index) {
    if (call.kind != StepKind::Extern || attributions_[index].nodes.empty()) return;
    const std::optional<Composite>& composite =
        graph.calls[*graph[attributions_[index].nodes[0]].call].composite;
    if (!composite) return;
    const AttentionArguments& given = composite->arguments;
    std::vector<NodeId> operands{given.query, given.key, given.value};
    if (given.backward) {
      operands.insert(operands.begin(), given.backward->grad_output);
    } else if (given.mask) {
      operands.push_back(*given.mask);
    }
    for (std::size_t i = 0; i < std::min(operands.size(), call.buffers.size()); ++i) {
      hold(call.buffers[i], base_of(graph, operands[i]));
    }
  }

  void read_fragment(const WrapperCall& call, std::size_t index) {
    const auto fragment = sources.wrapper.fragments.find(call.name);
    if (fragment == sources.wrapper.fragments.end() || !described_.insert(call.name).second) return;
    const Names& results = fragment->second.results;
    const Names writes = writes_of(index);
    if (results.size() != writes.size()) return;
    for (std::size_t i = 0; i < writes.size(); ++i) {
      const std::optional<NodeId> value = lookup.value_of(results[i]);
      if (value && fits(writes[i], *value)) hold(writes[i], value);
    }
  }

  // An op is named after the last node that went into it.
  void read_log() {
    for (const auto& [op, origins] : sources.log.origins) {
      std::vector<NodeId> nodes = lookup.computed_by(origins);
      // An op that stores an operand of a user's kernel has that kernel among its origins.
      std::erase_if(nodes,
                    [&](NodeId node) { return has(graph.calls[*graph[node].call].target, kUsersKernel); });
      const auto writes = sources.ir.writes.find(op);
      if (nodes.empty() || writes == sources.ir.writes.end() || writes->second.size() != 1) continue;
      const std::optional<NodeId> value = lookup.value_of(names_of(graph, {nodes.back()})[0]);
      if (value && fits(writes->second[0], *value)) hold(writes->second[0], value);
    }
  }

  void name_returned() {
    const Names& returned = sources.wrapper.returned;
    if (returned.size() != graph.outputs.size()) return;
    for (std::size_t i = 0; i < returned.size(); ++i) {
      if (graph.outputs[i]) hold(returned[i], base_of(graph, *graph.outputs[i]));
    }
  }

  // False for the partial results of a split reduction. Symbolic sizes are given the benefit of the doubt.
  bool fits(const std::string& buffer, NodeId node) const {
    const auto elements = sources.ir.elements.find(buffer);
    return elements == sources.ir.elements.end() || elements->second == element_count(graph[node].type);
  }

  bool leaves(NodeId node, const std::vector<NodeId>& nodes) const {
    return flow_.returned[node] ||
           std::ranges::any_of(flow_.readers(node), [&](NodeId reader) { return !contains(nodes, reader); });
  }

  // The only unnamed buffer of a size holds the only unplaced value of that size which the call hands on.
  void name_by_size(const WrapperCall& call, std::size_t index) {
    std::map<std::int64_t, std::pair<Names, std::vector<NodeId>>> by_size;
    for (const std::string& buffer : is_opaque(call.kind) ? items_of(call) : writes_of(index)) {
      const auto elements = sources.ir.elements.find(buffer);
      const bool exists = is_opaque(call.kind) || has_name(call.buffers, buffer);
      if (exists && !holdings_.contains(buffer) && elements != sources.ir.elements.end())
        by_size[elements->second].first.push_back(buffer);
    }
    for (const NodeId node : attributions_[index].nodes) {
      const bool is_free = is_opaque(call.kind) || !held_.contains(node);
      if (!is_view(graph[node].op) && is_free && leaves(node, attributions_[index].nodes))
        by_size[element_count(graph[node].type)].second.push_back(node);
    }
    for (auto& [size, both] : by_size) {
      auto& [buffers, nodes] = both;
      // A value that other kernels compute again is not handed on.
      if (nodes.size() > 1) std::erase_if(nodes, [&](NodeId node) { return times_computed_.at(node) > 1; });
      if (buffers.size() == 1 && nodes.size() == 1) hold(buffers[0], nodes[0]);
    }
  }

  // A scatter's buffer is named after it when one kernel fills it, and a second kernel then adds to it.
  void name_finished_in_place(const WrapperCall& /*call*/, std::size_t index) {
    for (const std::string& buffer : writes_of(index)) {
      const auto changed = sources.ir.mutates.find(buffer);
      const auto held =
          changed != sources.ir.mutates.end() ? holdings_.find(changed->second) : holdings_.end();
      if (held != holdings_.end() && contains(attributions_[index].nodes, held->second))
        hold(buffer, held->second);
    }
  }

  Names items_of(const WrapperCall& call) const {
    Names items;
    for (const IrGroup& group : sources.ir.groups) {
      if (group.runs_nothing && group.is_extern && group.reads == call.results)
        items.insert(items.end(), group.writes.begin(), group.writes.end());
    }
    return items;
  }

  const Dataflow flow_;
  const std::vector<Attribution>& attributions_;
  Holdings holdings_;
  std::set<NodeId> held_;
  std::map<NodeId, int> times_computed_;
  std::set<std::string> described_;  // kernels whose first call has been passed
};

}  // namespace

Holdings name_buffers(const MatchContext& context, const std::vector<Attribution>& calls) {
  return BufferNamer(context, calls).run();
}

}  // namespace fusescope::inductor
