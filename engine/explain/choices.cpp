// The decisions that a plan leaves to a user: each knob of a node, its value in effect, and its choices.

#include "engine/explain/legality.h"
#include "engine/layers/like.h"
#include "engine/support/parallel.h"
#include "engine/support/text.h"

namespace fusescope {
namespace {

constexpr std::size_t kMostNamedChoices = 8;
/// With fewer to weigh, a thread is not worth starting.
constexpr std::size_t kChoicesAThread = 8;

/// A knob as it is listed for one node.
struct Offer {
  std::string effective;
  std::vector<std::string> names;  ///< The nodes or buffers to offer after the knob's usual values.
};

class Lister {
 public:
  Lister(const Program& program, const std::vector<Knob>& wanted)
      : program_(program), plan_(*program.plan), flow_(plan_.flow), graph_(flow_.graph) {
    using enum Knob;
    knobs_ = knobs_where([&](Knob knob) { return std::ranges::count(wanted, knob) > 0; },
                         {Donate, Impl, Knob::Rewrite, Fuse, Apart, Recompute, Rounding, Memory, Inplace,
                          Reuse, Overlap, Algorithm, Engine, Foreach, Block, Vector, Unroll, Tile, Split});
  }

  std::vector<DecisionInfo> run(const std::string& name) && {
    const std::vector<NodeId> nodes = name.empty() ? graph_.nodes.ids() : flow_.find(name);
    for_one_node_ = !name.empty() && nodes.size() <= kMostNamedChoices;
    for_long_call_ = !name.empty() && !for_one_node_;
    for (const NodeId node : nodes) {
      for (const Knob knob : knobs_) {
        if (!flow_.live[node] && graph_[node].op != Op::Input && knob != Knob::Rewrite) continue;
        if (const std::optional<Offer> offer = offer_of(node, knob)) add(holder_of(node, knob), knob, *offer);
      }
    }
    return std::move(listed_);
  }

 private:
  std::optional<Offer> offer_of(NodeId id, Knob knob) {
    const Op op = graph_[id].op;
    const KnobInfo& info = info_of(knob);
    if (knob == Knob::Rewrite) return rewrite_offer(id);
    if (info.operand == KnobOperand::Nodes) return readers_offer(id, knob);
    if (is_view(op) || (info.scope == KnobScope::Result && (op == Op::Input || !is_stored(id))))
      return std::nullopt;
    // These are listed even where they are refused, to say why.
    if (knob == Knob::Memory) return Offer{std::string(name_of(memory_of(id)))};
    if (knob == Knob::Donate && op == Op::Input)
      return Offer{spell_knob(knob, plan_.decisions.is_donated(id) ? 1 : 0)};
    if (knob == Knob::Impl) return impl_offer(id);
    if (knob == Knob::Inplace) return buffers_offer(id);
    if (knob == Knob::Reuse) {
      return op == Op::Update ? std::nullopt : std::optional(Offer{effective_of(id, knob)});
    }
    const KnobValue first = info.words.empty() ? KnobValue(info.unset) : KnobValue(info.words[0]);
    if (why_never(flow_, id, knob, first)) return std::nullopt;
    if (is_launch_knob(knob)) return launch_offer(id, knob);
    if (knob == Knob::Recompute && flow_.users[id].empty()) return std::nullopt;
    if (info.scope == KnobScope::ListOp &&
        (is_call(group_of(id)) || !is_first(knob, static_cast<int>(*graph_[id].call))))
      return std::nullopt;
    return Offer{effective_of(id, knob)};
  }

  /// What the plan does, where a stage has a say in it. Otherwise what is set, or the table's default.
  std::string effective_of(NodeId id, Knob knob) const {
    const auto is_repeated_in = [&](NodeId reader) {
      return plan_.placed.home[reader] != plan_.placed.home[id] && shares_kernel(reader, id);
    };
    switch (knob) {
      case Knob::Recompute: return std::ranges::any_of(flow_.readers(id), is_repeated_in) ? "on" : "off";
      case Knob::Rounding: return plan_.decisions.rounds_eagerly(id) ? "eager" : "fused";
      case Knob::Overlap: return task_of(id).overlaps ? "on" : "off";
      case Knob::Foreach: return task_of(id).is_list ? "on" : "off";
      default: break;
    }
    const std::vector<Word>& words = info_of(knob).words;
    if (words.empty() || words[0] == Word::On) return spell_knob(knob, plan_.decisions.number(id, knob));
    const Setting* setting = plan_.decisions.find(id, knob);
    return setting != nullptr ? setting->value() : std::string(name_of(words[0]));
  }

  const Task& task_of(NodeId node) const { return plan_.tasks.first_of(*plan_.placed.home[node]); }
  const Group& group_of(NodeId node) const { return plan_.placed.groups[*plan_.placed.home[node]]; }
  bool is_stored(NodeId node) const { return plan_.lifetimes.ids.contains({node}); }
  const Buffer& buffer_of(NodeId node) const { return program_.buffers[plan_.lifetimes.ids.at({node})]; }
  bool shares_kernel(NodeId reader, NodeId node) const {
    return region_with(group_of(reader), node) != nullptr;
  }

  /// In a list for many nodes, a knob of a whole call or kernel appears once.
  bool is_first(Knob knob, int owner) { return for_one_node_ || seen_.emplace(knob, owner).second; }

  Word memory_of(NodeId node) const {
    if (is_stored(node)) return Word::Global;
    const auto shares_it = [&](const Body& body) {
      return std::ranges::any_of(body.values,
                                 [&](const Value& value) { return value.shared && value.node == node; });
    };
    const bool is_shared = plan_.decisions.is(node, Knob::Memory, Word::Shared) &&
                           std::ranges::any_of(task_of(node).bodies, shares_it);
    return is_shared ? Word::Shared : Word::Local;
  }

  std::optional<Offer> readers_offer(NodeId id, Knob knob) const {
    const Op op = graph_[id].op;
    const NodeId base = base_of(graph_, id);
    const bool is_apart = knob == Knob::Apart;
    if (op == Op::Input || (is_view(op) && !flow_.is_fusable(base)) || (is_apart && !flow_.is_fusable(id)))
      return std::nullopt;
    // To fuse with a whole call's result would decompose the call, which is the choice that `impl` offers.
    std::vector<NodeId> readers;
    for (const NodeId reader : flow_.readers(id)) {
      if (flow_.whole_call_of(id) == nullptr && flow_.whole_call_of(reader) == nullptr)
        insert(readers, reader);
    }
    readers.resize(std::min(readers.size(), kMostNamedChoices));
    std::vector<std::string> names;
    std::vector<std::string> in_effect;
    for (const NodeId reader : readers) {
      if (!is_apart || flow_.is_fusable(reader)) names.push_back(graph_[reader].name);
      if (shares_kernel(reader, base) != is_apart) in_effect.push_back(graph_[reader].name);
    }
    if (names.empty()) return std::nullopt;
    if (in_effect.empty()) in_effect.emplace_back(is_apart ? "none" : "off");
    return Offer{join(in_effect, ","), names};
  }

  // The buffers that the node's launch reads for it, and dead ones of its size.
  Offer buffers_offer(NodeId id) const {
    const Buffer& buffer = buffer_of(id);
    const bool is_update = graph_[id].op == Op::Update;
    Offer offer{buffer.inplace_of ? program_.buffers[*buffer.inplace_of].name : "off"};
    const auto add_name = [&](const Buffer& other) {
      if (offer.names.size() < kMostNamedChoices && std::ranges::count(offer.names, other.name) == 0)
        offer.names.push_back(other.name);
    };
    if (buffer.inplace_of) add_name(program_.buffers[*buffer.inplace_of]);
    if (is_update) add_name(buffer_of(graph_[id].updates));
    for (const Region& region : group_of(id).regions) {
      if (!contains(region.nodes, id)) continue;
      for (const NodeId leaf : region.leaves) add_name(buffer_of(leaf));
    }
    for (const Buffer& other : program_.buffers) {
      if (offer.names.size() == kMostNamedChoices || is_update) break;
      if (other.last < buffer.first && other.bytes == buffer.bytes) add_name(other);
    }
    return offer;
  }

  const LaunchFacts& facts_of(int group) const {
    return program_.launches[plan_.tasks.leader_of(group)].facts;
  }

  std::optional<Offer> impl_offer(NodeId id) {
    if (implementations_for(flow_, id).size() < 2) return std::nullopt;
    if (const CompositeCall* call = flow_.composite_of(id)) {
      if (!seen_.emplace(Knob::Impl, static_cast<int>(call->call)).second) return std::nullopt;
      if (flow_.whole_call_of(id) == nullptr) return Offer{std::string(name_of(Word::Decomposed))};
    }
    return Offer{facts_of(*plan_.placed.home[id]).impl};
  }

  /// A list for many nodes has each rewrite under the first of its own.
  std::optional<Offer> rewrite_offer(NodeId id) const {
    const auto is_listed = [&](std::size_t index) {
      return for_one_node_ || (*flow_.rewrites)[index].nodes[0] == id;
    };
    if (std::ranges::none_of(flow_.rewrites_at(id), is_listed)) return std::nullopt;
    const auto made = std::ranges::find_if(
        program_.rewrites, [&](const ListedRewrite& each) { return std::ranges::count(each.nodes, id) > 0; });
    if (made == program_.rewrites.end()) return Offer{std::string(name_of(Word::Off))};
    return Offer{std::string(name_of(made->lowers_precision ? Word::Inexact : Word::On))};
  }

  std::optional<Offer> launch_offer(NodeId id, Knob knob) {
    const int group = *plan_.placed.home[id];
    const KnobValues values = facts_of(group).knobs();
    if (!values.contains(knob)) return std::nullopt;
    const bool leads = !shapes_kernel(knob) ||
                       (for_one_node_ || for_long_call_ ? is_first(knob, group) : id == leader_of(id));
    if (!leads && !is_set(id, knob)) return std::nullopt;
    return Offer{is_in_use(knob, values.at(knob)) ? spell_knob(knob, values.at(knob)) : "none"};
  }

  /// The node under which the whole graph's list has the knobs of `id`'s kernel.
  NodeId leader_of(NodeId id) const {
    const Region& region = group_of(id).regions[0];
    const auto reduction =
        std::ranges::find_if(region.nodes, [&](NodeId node) { return is_reduction(graph_, node); });
    return reduction != region.nodes.end() ? *reduction : region.stored.back();
  }

  bool is_set(NodeId id, Knob knob) const {
    return plan_.expanded.schedule.decisions.contains({graph_[id].name, knob});
  }

  // A kernel has one value for a knob, so it is changed on the node that it was set on.
  NodeId holder_of(NodeId id, Knob knob) const {
    if (!for_one_node_ || !shapes_kernel(knob) || is_set(id, knob)) return id;
    for (const NodeId node : plan_.placed.residents[*plan_.placed.home[id]]) {
      if (is_set(node, knob)) return node;
    }
    return id;
  }

  std::vector<std::string> values_for(NodeId node, Knob knob) const {
    if (knob == Knob::Memory && flow_.whole_call_of(node) != nullptr)
      return {std::string(name_of(Word::Global))};
    if (knob == Knob::Rewrite) {
      const bool is_inexact = (*flow_.rewrites)[flow_.rewrites_at(node)[0]].lowers_precision;
      return {std::string(name_of(is_inexact ? Word::Inexact : Word::On)), std::string(name_of(Word::Off))};
    }
    if (knob != Knob::Impl) return usual_values(knob);
    std::vector<std::string> values;
    for (const Word word : implementations_for(flow_, node)) values.emplace_back(name_of(word));
    return values;
  }

  // A call has one implementation, so it is changed under the name that it was set on.
  DecisionKey key_of(NodeId node, Knob knob) const {
    if (const CompositeCall* call = flow_.composite_of(node); call != nullptr && knob == Knob::Impl) {
      for (const NodeId result : call->results) {
        if (const Setting* setting = plan_.decisions.find_named(result, knob)) return setting->decision.key;
      }
      // A copy that the call writes is its result only while a rewrite is on.
      const std::optional<Composite>& own = graph_.calls[call->call].composite;
      if (own && contains(call->results, node) && std::ranges::count(own->results, node) == 0)
        return {graph_.calls[call->call].name, knob};
    }
    return {graph_[node].name, knob};
  }

  void add(NodeId node, Knob knob, const Offer& offer) {
    DecisionInfo info{key_of(node, knob), std::string(kAuto), offer.effective};
    std::vector<std::string> values = values_for(node, knob);
    values.insert(values.end(), offer.names.begin(), offer.names.end());
    if (const Setting* setting = plan_.decisions.find(node, knob)) {
      info.value = setting->value();
      if (std::ranges::count(values, info.value) == 0) values.push_back(info.value);
    }
    for (std::string& value : values) info.choices.push_back({std::move(value)});
    listed_.push_back(std::move(info));
  }

  const Program& program_;
  const Plan& plan_;
  const Dataflow& flow_;
  const Graph& graph_;
  std::vector<Knob> knobs_;
  bool for_one_node_ = false;
  bool for_long_call_ = false;  // such as a _foreach op on a whole model
  std::set<std::pair<Knob, int>> seen_;
  std::vector<DecisionInfo> listed_;
};

}  // namespace

std::vector<DecisionInfo> list_decisions(const Program& program, const std::string& node) {
  std::vector<DecisionInfo> listed = Lister(program, all_knobs()).run(without_like(node));
  std::vector<std::pair<const DecisionKey*, Choice*>> choices;
  for (DecisionInfo& info : listed) {
    for (Choice& choice : info.choices) choices.emplace_back(&info.key, &choice);
  }
  const Legality legality(*program.plan);
  const auto weigh = [&](std::size_t i) {
    const auto [key, choice] = choices[i];
    *choice = legality.weigh({*key, choice->value});
  };
  parallel_for(choices.size(), weigh, kChoicesAThread);
  // Only the default puts other ops in a product's launch, so there the value in effect is no choice.
  for (DecisionInfo& info : listed) {
    const std::vector<std::string> in_effect = split(info.effective, ',');
    std::erase_if(info.choices, [&](const Choice& choice) {
      return choice.refusal && std::ranges::count(in_effect, choice.value) > 0;
    });
    if (is_like(node)) info.key.node = with_like(info.key.node);
  }
  return listed;
}

std::vector<DecisionInfo> list_unweighed(const Program& program, const std::vector<Knob>& knobs) {
  return Lister(program, knobs).run({});
}

}  // namespace fusescope
