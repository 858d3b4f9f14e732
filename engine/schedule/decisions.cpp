#include "engine/schedule/decisions.h"

#include <algorithm>

#include "engine/graph/convolution_matmul.h"
#include "engine/graph/matvec.h"
#include "engine/support/text.h"

namespace fusescope {
namespace {

Refusal about(const Graph& graph, NodeId node, Rule rule, std::string_view fact) {
  return {rule, {node}, fmt::format("'{}' {}", graph[node].name, fact)};
}

std::optional<Refusal> unless(bool applies, const Graph& graph, NodeId node, std::string_view fact) {
  if (applies) return std::nullopt;
  return about(graph, node, Rule::NotApplicable, fact);
}

std::optional<Refusal> why_overwritten(const Dataflow& flow, NodeId node) {
  const auto item = flow.overwriter_of.find(node);
  if (item == flow.overwriter_of.end()) return std::nullopt;
  const Graph& graph = flow.graph;
  return about(
      graph, node, Rule::Barrier,
      fmt::format("may be overwritten by the opaque call '{}'", graph[graph[item->second].inputs[0]].name));
}

std::optional<Refusal> why_never_repeat(const Dataflow& flow, NodeId node) {
  const Graph& graph = flow.graph;
  if (flow.partial_writes.contains(node) || flow.written_bases.contains(node))
    return about(graph, node, Rule::Barrier, "is in a buffer of which a kernel writes only a part");
  if (const auto call = flow.computed_before.find(node); call != flow.computed_before.end()) {
    return about(graph, node, Rule::Barrier,
                 fmt::format("is computed from what {}'{}' may overwrite",
                             graph[call->second].op == Op::Opaque ? "the opaque call " : "",
                             graph[call->second].name));
  }
  return unless(graph[node].op != Op::Reduce && graph[node].op != Op::Update, graph, node,
                "is not pointwise, so it cannot be repeated element by element");
}

std::optional<Refusal> why_never_donate(const Dataflow& flow, NodeId node) {
  const Graph& graph = flow.graph;
  if (flow.returned[node]) return about(graph, node, Rule::Boundary, "is returned, so it must stay intact");
  if (auto refusal = why_overwritten(flow, node)) return refusal;
  if (flow.update_of.contains(node)) {
    return about(graph, node, Rule::Boundary,
                 "is updated by the graph, so its storage must end with the new value");
  }
  if (flow.aliased.contains(node)) {
    return about(graph, node, Rule::Aliased, "shares its storage with another input");
  }
  if (storage_bytes(graph[node].type) > dense_bytes(graph[node].type)) {
    return about(
        graph, node, Rule::Aliased,
        "has gaps between its elements, so it shares its storage with the tensor that it was cut from");
  }
  return std::nullopt;
}

std::optional<Refusal> why_never_memory(const Dataflow& flow, NodeId node, Word where) {
  const Graph& graph = flow.graph;
  if (where == Word::Global) return graph[node].op == Op::Input ? std::nullopt : why_overwritten(flow, node);
  if (graph[node].op == Op::Input)
    return about(graph, node, Rule::Boundary, "is a graph input, which is always global");
  if (flow.returned[node] || graph[node].op == Op::Update) {
    return about(graph, node, Rule::Boundary, "is a graph output, which is always global");
  }
  if (flow.is_barrier(node)) return barrier_refusal(flow, node);
  return std::nullopt;
}

std::optional<Refusal> why_never_in_kernel(const Dataflow& flow, NodeId node) {
  const Graph& graph = flow.graph;
  if (graph[node].op == Op::Input)
    return about(graph, node, Rule::NotApplicable, "is an input, which no kernel computes");
  if (flow.is_barrier(node)) return barrier_refusal(flow, node);
  return std::nullopt;
}

std::optional<Refusal> why_out_of_scope(const Dataflow& flow, NodeId id, KnobScope scope) {
  const Graph& graph = flow.graph;
  const Node& node = graph[id];
  switch (scope) {
    case KnobScope::Edge:
    case KnobScope::Tensor: break;
    case KnobScope::Input: return unless(node.op == Op::Input, graph, id, "is not an input of the graph");
    case KnobScope::Result:
      if (node.overwrites) {
        return about(graph, id, Rule::Barrier,
                     fmt::format("is written over '{}' by an opaque call", graph[*node.overwrites].name));
      }
      return unless(node.op != Op::Input, graph, id, "is an input, which no launch writes");
    case KnobScope::Kernel: return why_never_in_kernel(flow, id);
    case KnobScope::HalfArithmetic:
      if (flow.whole_call_of(id) != nullptr) return barrier_refusal(flow, id);
      return unless(is_half(node.type.dtype) && (node.op == Op::Pointwise || node.op == Op::Reduce), graph,
                    id, "is not arithmetic with a 16-bit result");
    case KnobScope::ListOp:
      return unless(flow.is_list_member(id), graph, id, "is not a pointwise _foreach op");
    case KnobScope::Collective: return unless(is_collective(node.op), graph, id, "is not a collective");
    case KnobScope::Matmul:
      return unless(node.op == Op::Matmul || flow.is_rewritten(id, kConvolutionAsMatmul), graph, id,
                    "is not a matmul");
    case KnobScope::Convolution: return unless(node.op == Op::Convolution, graph, id, "is not a convolution");
    case KnobScope::Computed:
      return unless(node.op != Op::Input, graph, id, "is an input, which no launch computes");
    case KnobScope::Rewritten:
      return unless(!flow.rewrites_at(id).empty(), graph, id, "has no rewrite that applies to it");
  }
  return std::nullopt;
}

std::optional<Refusal> why_not_computed(const Dataflow& flow, NodeId id, KnobScope scope) {
  const Graph& graph = flow.graph;
  const Node& node = graph[id];
  if (scope == KnobScope::Input || scope == KnobScope::ListOp || scope == KnobScope::Rewritten)
    return std::nullopt;
  if (!flow.live[id] && node.op != Op::Input) {
    const CompositeCall* call = flow.whole_call_of(id);
    if (call != nullptr && std::ranges::binary_search(call->steps, id)) return barrier_refusal(flow, id);
    return about(graph, id, Rule::NotApplicable,
                 element_count(node.type) == 0 ? "has no elements, so nothing computes it"
                                               : "is unused, so nothing computes it");
  }
  if (!is_view(node.op) || scope == KnobScope::Edge) return std::nullopt;
  return about(graph, id, Rule::NotApplicable,
               fmt::format("is only a view; decide this for '{}'", graph[base_of(graph, id)].name));
}

bool is_composite_result(const Dataflow& flow, NodeId node) {
  const CompositeCall* call = flow.composite_of(node);
  return call != nullptr && std::ranges::binary_search(call->results, node);
}

std::optional<Refusal> why_never_implement(const Dataflow& flow, NodeId node, Word impl) {
  const Graph& graph = flow.graph;
  const std::vector<Word> own = implementations_for(flow, node);
  if (std::ranges::count(own, impl) > 0) return std::nullopt;
  if (own.empty()) return about(graph, node, Rule::NotApplicable, "has no implementation to choose");
  std::vector<std::string> names;
  for (const Word word : own) names.emplace_back(name_of(word));
  return about(graph, node, Rule::NotApplicable,
               fmt::format("has no {} implementation, only {}", name_of(impl), join(names, ", ")));
}

std::optional<Refusal> why_never_rewrite(const Dataflow& flow, NodeId node, Word word) {
  std::optional<Refusal> refusal;
  for (const std::size_t index : flow.rewrites_at(node)) {
    const Rewrite& rewrite = (*flow.rewrites)[index];
    if (rewrite.lowers_precision && word != Word::Inexact) {
      refusal = about(flow.graph, node, Rule::NotApplicable,
                      "has only a rewrite that lowers precision, which takes rewrite=inexact");
    } else if (rewrite.call && flow.form.decomposed.contains(*rewrite.call)) {
      refusal = about(flow.graph, node, Rule::Decided,
                      "has only a rewrite of attention as one launch, and that is decomposed");
    } else {
      return std::nullopt;
    }
  }
  return refusal;
}

// addmm and linear are named after their last step, which is not the matmul, and a convolution likewise.
std::vector<NodeId> launches_of_call(const Dataflow& flow, CallId call) {
  std::vector<NodeId> nodes = flow.nodes_of(call);
  std::erase_if(nodes, [&](NodeId node) { return !is_barrier(flow.graph[node].op); });
  return nodes.empty() ? flow.nodes_of(call) : nodes;
}

// An implementation is the whole call's, whichever of its nodes it is chosen on, but a matmul has its own.
const CompositeCall* composite_called(const Dataflow& flow, const std::string& name) {
  for (const NodeId node : flow.find(name)) {
    if (flow.composite_of(node) != nullptr && flow.graph[node].op != Op::Matmul)
      return flow.composite_of(node);
  }
  return nullptr;
}

// A number that no kernel takes is a mistake, even on "*".
void check_range(const Setting& setting) {
  if (!std::holds_alternative<int>(setting.parsed)) return;
  if (const auto why = why_not_in_range(setting.decision.key.knob, setting.number()))
    setting.refuse({Rule::LaunchShape, {}, "a kernel " + *why});
}

}  // namespace

std::vector<Word> implementations_for(const Dataflow& flow, NodeId node) {
  if (is_composite_result(flow, node)) return {Word::Cudnn, Word::Generated, Word::Decomposed};
  const Op op = flow.graph[node].op;
  if (convolution_matrices(flow.graph, node)) return {Word::Cudnn, Word::Cublas, Word::Generated};
  if (op == Op::Convolution) return {Word::Cudnn, Word::Generated};
  if (can_be_matvec(flow.graph, node)) return {Word::Cublas, Word::Generated};
  if (op == Op::Matmul) return {Word::Cublas};
  if (op == Op::Opaque || op == Op::OpaqueItem || is_collective(op)) return {};
  return {Word::Generated};
}

Refusal barrier_refusal(const Dataflow& flow, NodeId node) {
  const Graph& graph = flow.graph;
  if (const CompositeCall* call = flow.whole_call_of(node)) {
    return about(graph, node, Rule::Barrier,
                 fmt::format("is part of attention, a launch of its own that works on global memory, unless "
                             "{}.impl=decomposed makes kernels of its steps",
                             graph.calls[call->call].name));
  }
  const Op op = graph[node].op;
  std::string_view what = "an opaque op";
  if (op == Op::Matmul) what = suits_matvec(graph, node) ? "a matmul" : "a matmul that cuBLASLt runs";
  if (op == Op::GroupedMatmul) what = "a grouped matmul";
  if (op == Op::Convolution) what = "a convolution";
  if (op == Op::Sort) what = "a sort";
  if (op == Op::ListReduce) what = "a reduction of a whole list";
  if (op == Op::Scan) what = "a running reduction";
  if (is_collective(op)) what = "a collective that NCCL runs";
  return about(
      graph, node, Rule::Barrier,
      fmt::format(
          "is {}, a launch of its own that works on global memory{}", what,
          op == Op::Matmul || op == Op::Convolution ? ". Only the default gives it an epilogue" : ""));
}

Refusal step_refusal(const Graph& graph, NodeId step, NodeId result) {
  return about(
      graph, step, Rule::Barrier,
      fmt::format("is a step of '{}', which writes only the elements that change", graph[result].name));
}

std::span<const std::string> Setting::names() const {
  const auto* list = std::get_if<std::vector<std::string>>(&parsed);
  return list != nullptr ? *list : std::span<const std::string>();
}

std::optional<Refusal> why_never(const Dataflow& flow, NodeId id, Knob knob, const KnobValue& value) {
  const Graph& graph = flow.graph;
  const KnobScope scope = info_of(knob).scope;
  if (auto refusal = why_not_computed(flow, id, scope)) return refusal;
  if (value == KnobValue(Word::Fused) && graph[id].op == Op::Pointwise &&
      graph[id].pointwise == Pointwise::Cast)
    return about(graph, id, Rule::NotApplicable, "is an explicit cast, which always rounds");
  if (auto refusal = why_out_of_scope(flow, id, scope)) return refusal;
  const bool would_store = knob == Knob::Recompute || (knob == Knob::Fuse && value == KnobValue(Word::Off)) ||
                           (knob == Knob::Memory && value != KnobValue(Word::Local));
  if (const NodeId result = flow.result_of_step(id); would_store && result != id)
    return step_refusal(graph, id, result);
  if (value == KnobValue(Word::Off)) return std::nullopt;
  switch (knob) {
    case Knob::Impl: return why_never_implement(flow, id, std::get<Word>(value));
    case Knob::Rewrite: return why_never_rewrite(flow, id, std::get<Word>(value));
    case Knob::Fuse: return why_never_in_kernel(flow, base_of(graph, id));
    case Knob::Recompute: return why_never_repeat(flow, id);
    case Knob::Memory: return why_never_memory(flow, id, std::get<Word>(value));
    case Knob::Donate: return why_never_donate(flow, id);
    default: return std::nullopt;
  }
}

Decisions::Decisions(const Dataflow& flow, const Schedule& schedule) : flow_(&flow) {
  for (const auto& [key, value] : schedule.decisions) {
    const Setting setting{{key, value}};
    if (setting.is_named()) {
      add(setting);
    } else if (setting.names().empty()) {
      check_range(setting);
      everywhere_.emplace(key.knob, setting);
    } else {
      setting.refuse({Rule::NotApplicable,
                      {},
                      "a decision that names other nodes must be made for one node, not for *"});
    }
  }
  require_library(Knob::Algorithm, Word::Cublas);
  require_library(Knob::Engine, Word::Cudnn);
}

// A choice among one library's kernels means nothing where something else runs the node.
void Decisions::require_library(Knob knob, Word library) const {
  const auto settings = named_.find(knob);
  if (settings == named_.end()) return;
  for (const auto& [node, setting] : settings->second) {
    const Setting* rival = find_named(node, Knob::Impl);
    if (rival == nullptr || rival->is(library))
      rival = knob == Knob::Engine ? find_named(node, Knob::Algorithm) : nullptr;
    if (rival != nullptr)
      setting.refuse({Rule::Decided,
                      {node},
                      fmt::format("it needs impl={}, which {} rules out", name_of(library),
                                  to_string(rival->decision))});
  }
}

// A call's name stands for those of its nodes that the decision can apply to. A node's own name beats it.
void Decisions::add(const Setting& setting) {
  const auto& [name, knob] = setting.decision.key;
  const KnobScope scope = info_of(knob).scope;
  std::vector<NodeId> nodes = flow_->find(name);
  // One launch for a list is a choice for the whole call, whichever member it is made on.
  if (scope == KnobScope::ListOp && flow_->is_list_member(nodes[0])) {
    nodes = flow_->find(flow_->graph.calls[*flow_->graph[nodes[0]].call].name);
  }
  if (const std::optional<CallId> call = flow_->graph[nodes[0]].call; is_about_launches(knob) && call) {
    if (flow_->graph.calls[*call].name == name) nodes = launches_of_call(*flow_, *call);
  }
  if (const CompositeCall* call = knob == Knob::Impl ? composite_called(*flow_, name) : nullptr)
    nodes = call->results;
  if (scope == KnobScope::Rewritten) nodes = rewritten_nodes_named(flow_->graph, name);
  std::optional<Refusal> refusal;
  bool applied = false;
  for (const NodeId node : nodes) {
    if (auto why = why_never(*flow_, node, knob, setting.parsed)) {
      // Of a call's nodes, one that has a rewrite knows best why it cannot be made.
      if (!refusal || scope != KnobScope::Rewritten || !flow_->rewrites_at(node).empty())
        refusal = std::move(why);
      continue;
    }
    applied = true;
    if (flow_->graph[node].name == name) named_[knob].erase(node);
    named_[knob].emplace(node, setting);
  }
  if (!applied) setting.refuse(*refusal);
}

const Setting* Decisions::find_named(NodeId node, Knob knob) const {
  const auto settings = named_.find(knob);
  if (settings == named_.end()) return nullptr;
  const auto own = settings->second.find(node);
  return own != settings->second.end() ? &own->second : nullptr;
}

const Setting* Decisions::find(NodeId node, Knob knob) const {
  if (const Setting* own = find_named(node, knob)) return own;
  const Setting* general = for_every_node(knob);
  return general != nullptr && !why_never(*flow_, node, knob, general->parsed) ? general : nullptr;
}

bool Decisions::is(NodeId node, Knob knob, Word word) const {
  const Setting* setting = find(node, knob);
  return setting != nullptr && setting->is(word);
}

int Decisions::number(NodeId node, Knob knob) const {
  const Setting* setting = find(node, knob);
  return setting != nullptr ? setting->number() : info_of(knob).unset;
}

bool Decisions::rounds_eagerly(NodeId node) const {
  const Setting* setting = find(node, Knob::Rounding);
  if (setting != nullptr) return setting->is(Word::Eager);
  return flow_->before_whole_number[node] && !why_never(*flow_, node, Knob::Rounding, Word::Eager);
}

const Setting* Decisions::for_every_node(Knob knob) const {
  const auto found = everywhere_.find(knob);
  return found == everywhere_.end() ? nullptr : &found->second;
}

std::vector<std::pair<NodeId, const Setting*>> Decisions::named(Knob knob) const {
  std::vector<std::pair<NodeId, const Setting*>> all;
  if (const auto settings = named_.find(knob); settings != named_.end()) {
    for (const auto& [node, setting] : settings->second) all.emplace_back(node, &setting);
  }
  return all;
}

bool Decisions::is_donated(NodeId input) const {
  if (const Setting* setting = find(input, Knob::Donate)) return setting->is(Word::On);
  return flow_->donated.contains(input) && !why_never_donate(*flow_, input);
}

}  // namespace fusescope
