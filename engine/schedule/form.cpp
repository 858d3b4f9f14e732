#include "engine/schedule/form.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "engine/graph/refusal.h"
#include "engine/program/attention_tensors.h"

namespace fusescope {
namespace {

bool is_among(const Graph& graph, const std::vector<NodeId>& tensors, NodeId node) {
  const auto base = [&](NodeId each) { return base_of(graph, each); };
  return std::ranges::count(tensors, base(node), base) > 0;
}

std::vector<NodeId> steps_of(const Graph& graph, const CompositeCall& call) {
  std::set<NodeId> steps;
  for (std::vector<NodeId> pending = call.results; !pending.empty();) {
    const NodeId node = pending.back();
    pending.pop_back();
    for (const NodeId input : graph[node].inputs) {
      if (!is_among(graph, call.whole.before_steps, input) && steps.insert(input).second)
        pending.push_back(input);
    }
  }
  return {steps.begin(), steps.end()};
}

// Whether the decision, made on a call's result, is about the kernel that computes that.
bool is_about_kernel(const Decision& decision) {
  const Knob knob = decision.key.knob;
  const KnobScope scope = info_of(knob).scope;
  if (knob == Knob::Memory) return decision.value != name_of(Word::Global);
  if (knob == Knob::Algorithm) return true;
  return scope == KnobScope::Kernel || scope == KnobScope::HalfArithmetic;
}

/// Finds what the decisions on named nodes ask of the composite calls.
class CallDemands {
 public:
  CallDemands(const Graph& graph, const std::vector<CompositeCall>& calls, const Schedule& schedule)
      : graph_(graph) {
    for (const auto& [key, value] : schedule.decisions) {
      if (key.node == kEveryNode || key.knob == Knob::Rewrite) continue;
      if (parts_.empty()) index(calls);
      read({key, value});
    }
  }

  std::map<CallId, Decision> impl;         ///< By name.
  std::map<CallId, Decision> needs_steps;  ///< The first decision that does.

 private:
  struct Part {
    const CompositeCall* call = nullptr;
    bool is_step = false;    ///< Otherwise it is a result, or the call itself.
    bool is_matmul = false;  ///< It has an implementation of its own.
  };

  void index(const std::vector<CompositeCall>& calls) {
    for (const CompositeCall& call : calls) {
      parts_[graph_.calls[call.call].name] = {&call};
      for (const NodeId step : call.steps)
        parts_[graph_[step].name] = {&call, true, graph_[step].op == Op::Matmul};
      for (const NodeId result : call.results) parts_[graph_[result].name] = {&call};
    }
  }

  const Part* part_called(const std::string& name) const {
    const auto found = parts_.find(name);
    return found != parts_.end() ? &found->second : nullptr;
  }

  void read(const Decision& decision) {
    const std::string& node = decision.key.node;
    const Part* part = part_called(node);
    const bool is_about_call = decision.key.knob == Knob::Impl && part != nullptr && !part->is_matmul;
    if (part != nullptr && !is_about_call && (part->is_step || is_about_kernel(decision))) {
      needs_steps.emplace(part->call->call, decision);
    } else if (is_about_call) {
      const Decision& first = impl.emplace(part->call->call, decision).first->second;
      if (first.value != decision.value) {
        throw Refused(to_string(decision),
                      {Rule::Decided, {}, fmt::format("{} is about the same call", to_string(first))});
      }
    }
    for (const std::string& name : names_in(decision)) {
      const Part* other = part_called(name);
      if (other != nullptr && other->is_step) needs_steps.emplace(other->call->call, decision);
      if (decision.key.knob != Knob::Fuse) continue;
      read_fusion(node, name, decision);
      read_fusion(name, node, decision);
    }
  }

  // A result can share a kernel with its readers only as the last of its call's steps. With an operand it
  // never can.
  void read_fusion(const std::string& result, const std::string& other, const Decision& decision) {
    const Part* part = part_called(result);
    if (part == nullptr) part = under_view(result);
    if (part == nullptr) return;
    const auto is_read = [&](NodeId node) { return is_among(graph_, part->call->operands, node); };
    if (std::ranges::none_of(nodes_named(graph_, other), is_read))
      needs_steps.emplace(part->call->call, decision);
  }

  const Part* under_view(const std::string& name) {
    if (!has_views_) index_views();
    const auto found = views_.find(name);
    return found != views_.end() ? found->second : nullptr;
  }

  void index_views() {
    has_views_ = true;
    for (const NodeId id : graph_.nodes.ids()) {
      if (!is_view(graph_[id].op)) continue;
      if (const Part* part = part_called(graph_[base_of(graph_, id)].name)) views_[graph_[id].name] = part;
    }
  }

  const Graph& graph_;
  std::unordered_map<std::string_view, Part> parts_;
  std::unordered_map<std::string_view, const Part*> views_;  ///< Of those, once a fusion is decided.
  bool has_views_ = false;
};

}  // namespace

std::vector<CompositeCall> composite_calls(const Graph& graph, const std::vector<Rewrite>& rewrites,
                                           const std::vector<bool>& are_on) {
  std::vector<CompositeCall> calls;
  for (const auto& [id, whole] : whole_calls(graph, rewrites, are_on)) {
    CompositeCall call{id, whole, operands_of(whole)};
    if (!whole.arguments.backward) call.always_written = whole.results.at(0);
    for (const std::optional<NodeId>& result : whole.results) {
      if (result) call.results.push_back(*result);
    }
    // A result that was turned into an input's update is no longer the call's to write.
    if (call.results.empty() ||
        std::ranges::any_of(call.results, [&](NodeId node) { return graph[node].op == Op::Update; }))
      continue;
    std::ranges::sort(call.results);
    call.steps = steps_of(graph, call);
    calls.push_back(std::move(call));
  }
  return calls;
}

Form form_of(const Graph& graph, const std::vector<CompositeCall>& calls, const Schedule& schedule) {
  if (calls.empty()) return {};
  const CallDemands demands(graph, calls, schedule);
  const auto general = schedule.decisions.find({std::string(kEveryNode), Knob::Impl});
  Form form;
  for (const CompositeCall& each : calls) {
    std::optional<std::string> cause = why_no_attention_call(graph, each.whole);
    const Rule rule = cause ? Rule::NotApplicable : Rule::Decided;
    if (const auto step = demands.needs_steps.find(each.call); step != demands.needs_steps.end() && !cause)
      cause = fmt::format("{} is about one of its steps", to_string(step->second));
    const auto named = demands.impl.find(each.call);
    std::string_view impl = general != schedule.decisions.end() ? general->second : std::string_view();
    if (named != demands.impl.end()) impl = named->second.value;
    if (impl == name_of(Word::Decomposed)) {
      form.decomposed[each.call];
    } else if (cause && named != demands.impl.end()) {
      throw Refused(to_string(named->second),
                    {rule, each.results,
                     fmt::format("'{}' has to be decomposed, as {}", graph.calls[each.call].name, *cause)});
    } else if (cause) {
      form.decomposed[each.call] = *cause;
    }
  }
  return form;
}

}  // namespace fusescope
