#include <algorithm>
#include <set>

#include "engine/inductor/sources.h"
#include "engine/support/text.h"

namespace fusescope::inductor {
namespace {

// "mm" for both "extern_kernels.mm" and "aten.mm.default".
std::string op_called(std::string_view callee) {
  if (has(callee, kUsersKernel)) return kUsersKernel;
  std::string_view op = op_name(callee);
  if (op.ends_with('_')) op.remove_suffix(1);
  if (op == "bias_addmm") return "addmm";
  if (op == "inductor_seeds") return "randint";
  return std::string(op);
}

std::string op_called(const WrapperCall& call) {
  return call.kind == StepKind::UsersTriton ? kUsersKernel : op_called(call.name);
}

// PyTorch does not always clear what it collected for the forward before it writes the backward's file.
bool is_of_another_graph(const Sources& sources) {
  std::set<std::string_view> called;
  for (const WrapperCall& call : sources.wrapper.calls) called.insert({call.name, call.handle});
  return std::ranges::any_of(sources.provenance, [&](const auto& entry) {
    const bool may_be_a_subgraphs = sources.wrapper.subgraphs > 0 &&
                                    sources.wrapper.fragments.contains(std::string(before(entry.first, ":")));
    return !called.contains(entry.first) && has(entry.first, "_fused") && !may_be_a_subgraphs;
  });
}

class CallNamer : MatchContext {
 public:
  explicit CallNamer(const MatchContext& context)
      : MatchContext(context), calls_(sources.wrapper.calls), attributions_(calls_.size()) {}

  std::vector<Attribution> run(bool is_stale) && {
    std::map<std::string_view, int> total;
    for (const WrapperCall& call : calls_) ++total[call.name];
    std::set<std::string_view> seen;
    for (std::size_t i = 0; i < calls_.size(); ++i) {
      const WrapperCall& call = calls_[i];
      // With no handle, the entry for a kernel that is called twice mixes both calls.
      if (!call.handle.empty()) read_provenance(i, call.handle, is_stale);
      if (total[call.name] == 1) read_provenance(i, call.name, is_stale);
      const auto fragment = sources.wrapper.fragments.find(call.name);
      if (seen.insert(call.name).second && fragment != sources.wrapper.fragments.end())
        offer(i, Evidence::Fragment, fragment->second.nodes);
    }
    match_by_order();
    return std::move(attributions_);
  }

 private:
  void offer(std::size_t call, Evidence evidence, const Names& names) {
    std::vector<NodeId> nodes = lookup.computed_by(names);
    if (attributions_[call].nodes.empty() && !nodes.empty())
      attributions_[call] = {evidence, std::move(nodes)};
  }

  void read_provenance(std::size_t call, const std::string& key, bool is_stale) {
    const auto entry = sources.provenance.find(key);
    if (entry == sources.provenance.end()) return;
    Names names = entry->second;
    if (is_opaque(calls_[call].kind)) {
      // Every graph has an "extern_kernels.mm:1", and an entry may also list what feeds the call.
      if (is_stale) return;
      std::erase_if(names, [&](const std::string& name) { return !calls_op(name, calls_[call]); });
      const std::vector<NodeId> nodes = lookup.computed_by(names);
      if (!nodes.empty()) names = names_of(graph, {nodes.back()});
    } else if (is_stale &&
               !std::ranges::all_of(names, [&](const auto& name) { return lookup.knows(name); })) {
      return;
    }
    offer(call, Evidence::Provenance, names);
  }

  bool calls_op(const std::string& name, const WrapperCall& callee) const {
    return std::ranges::any_of(lookup.computed_by({name}), [&](NodeId node) {
      return is_barrier(graph[node].op) ||
             op_called(graph.calls[*graph[node].call].target) == op_called(callee);
    });
  }

  int lowering_order(std::size_t call) const {
    if (!alignment.groups[call].empty()) return trailing_number(alignment.groups[call][0]->ops[0]);
    return calls_[call].results.empty() ? -1 : trailing_number(calls_[call].results[0]);
  }

  // Calls may be reordered, but an extern call gets its number when it is lowered, in the graph's order.
  void match_by_order() {
    std::map<std::string, std::vector<std::size_t>> open;
    std::set<CallId> taken;
    for (std::size_t i = 0; i < calls_.size(); ++i) {
      if (is_opaque(calls_[i].kind) && attributions_[i].nodes.empty())
        open[op_called(calls_[i])].push_back(i);
      // Other kernels have a call among their origins when they only prepare or finish it.
      if (!is_opaque(calls_[i].kind) && !has(calls_[i].name, "_tem_")) continue;
      for (const NodeId node : attributions_[i].nodes) taken.insert(*graph[node].call);
    }
    std::map<std::string, Names> free;
    for (const CallId call : graph.calls.ids()) {
      if (!taken.contains(call)) free[op_called(graph.calls[call].target)].push_back(graph.calls[call].name);
    }
    for (auto& [op, calls] : open) {
      if (free[op].size() != calls.size()) continue;
      std::ranges::stable_sort(calls, {}, [&](std::size_t call) { return lowering_order(call); });
      for (std::size_t i = 0; i < calls.size(); ++i) offer(calls[i], Evidence::Order, {free[op][i]});
    }
  }

  const std::vector<WrapperCall>& calls_;
  std::vector<Attribution> attributions_;
};

}  // namespace

std::vector<Attribution> attribute_calls(const MatchContext& context, std::vector<std::string>& notes) {
  const bool is_stale = is_of_another_graph(context.sources);
  if (is_stale) {
    notes.emplace_back(
        "The provenance file lists kernels that output_code.py never calls, so only its entries that fit "
        "this graph are used.");
  }
  return CallNamer(context).run(is_stale);
}

}  // namespace fusescope::inductor
