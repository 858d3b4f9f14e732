#include "engine/layers/like.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "engine/support/error.h"
#include "engine/support/text.h"

namespace fusescope {
namespace {

/// A name of a node, a call or a buffer, which can be moved to another repeat.
class MovableName {
 public:
  MovableName(const Graph& graph, const LayerIndex& index, std::string name)
      : graph_(graph), index_(index), name_(std::move(name)), nodes_(nodes_named(graph, name_)) {
    // A buffer may be called after its node, as in "NODE#copy".
    if (const std::size_t mark = name_.find_last_of("#@"); nodes_.empty() && mark != std::string::npos) {
      ending_ = name_.substr(mark);
      nodes_ = nodes_named(graph, name_.substr(0, mark));
    }
  }

  const std::string& name() const { return name_; }
  std::optional<LayerPlace> place() const {
    return nodes_.empty() ? std::nullopt : index_.place_of(nodes_.back());
  }

  std::optional<std::string> moved(int layer, int distance) const {
    const std::optional<LayerPlace> from = place();
    if (!from || from->layer != layer) return std::nullopt;
    const std::optional<NodeId> there = index_.counterpart(nodes_.back(), from->repeat + distance);
    if (!there) return std::nullopt;
    const Node& node = graph_[*there];
    const bool is_of_call = graph_[nodes_.back()].name + ending_ != name_;
    return (is_of_call ? graph_.calls[node.call.value()].name : node.name) + ending_;
  }

 private:
  const Graph& graph_;
  const LayerIndex& index_;
  std::string name_;
  std::vector<NodeId> nodes_;
  std::string ending_;
};

/// `names` are the decision's node, then those of its value.
RepeatDecision moved_decision(Decision decision, const std::vector<MovableName>& names, int layer,
                              int distance) {
  std::vector<std::string> moved;
  for (const MovableName& name : names) {
    std::optional<std::string> there = name.moved(layer, distance);
    if (!there) return {{}, std::nullopt, fmt::format("it has no node in the place of '{}'", name.name())};
    moved.push_back(*std::move(there));
  }
  decision.key.node = moved[0];
  if (moved.size() > 1) decision.value = join({moved.begin() + 1, moved.end()}, ",");
  return {{}, std::move(decision), {}};
}

/// The keys whose decisions one "like:" could take the place of. None if it would decide anything new.
std::vector<DecisionKey> replaceable_keys(const std::vector<RepeatDecision>& repeats,
                                          const Schedule& schedule) {
  std::vector<DecisionKey> keys;
  for (const RepeatDecision& repeat : repeats) {
    if (!repeat.decision) continue;
    const auto set = schedule.decisions.find(repeat.decision->key);
    if (set == schedule.decisions.end()) return {};
    if (set->second == repeat.decision->value) keys.push_back(set->first);
  }
  return 2 * keys.size() > std::max<std::size_t>(repeats.size(), 2) ? keys : std::vector<DecisionKey>();
}

/// Another "like:" on one of these places could contradict the one that is there.
std::set<DecisionKey> keys_under_like(const Graph& graph, const LayerIndex& index, const Schedule& schedule) {
  std::set<DecisionKey> keys;
  for (const auto& [key, value] : schedule.decisions) {
    if (!is_like(key.node)) continue;
    for (const RepeatDecision& repeat : in_every_repeat(graph, index, {key, std::string(kAuto)})) {
      if (repeat.decision) keys.insert(repeat.decision->key);
    }
  }
  return keys;
}

}  // namespace

std::vector<RepeatDecision> in_every_repeat(const Graph& graph, const LayerIndex& index,
                                            const Decision& decision) {
  const Decision own{{without_like(decision.key.node), decision.key.knob}, decision.value};
  if (nodes_named(graph, own.key.node).empty())
    throw UserError(fmt::format("{} has no node called '{}'", graph.file, own.key.node));
  std::vector<MovableName> names{MovableName(graph, index, own.key.node)};
  for (std::string& name : names_in(own)) names.emplace_back(graph, index, std::move(name));
  const std::optional<LayerPlace> place = names[0].place();
  if (!place) return {{{}, own, {}}};

  const std::vector<LayerRepeat>& repeats = index.layers()[place->layer].repeats;
  std::vector<RepeatDecision> all{{repeats[place->repeat].name, own, {}}};
  for (int repeat = 0; repeat < std::ssize(repeats); ++repeat) {
    if (repeat == place->repeat) continue;
    all.push_back(moved_decision(own, names, place->layer, repeat - place->repeat));
    all.back().repeat = repeats[repeat].name;
  }
  return all;
}

std::vector<Decision> for_all_repeats(const Graph& graph, const LayerIndex& index, const Decision& decision) {
  const Knob knob = decision.key.knob;
  std::vector<Decision> decisions;
  for (const RepeatDecision& repeat : in_every_repeat(graph, index, {decision.key, std::string(kAuto)})) {
    if (!repeat.decision) continue;
    decisions.push_back(*repeat.decision);
    decisions.push_back({{with_like(repeat.decision->key.node), knob}, std::string(kAuto)});
  }
  decisions.push_back({{with_like(decision.key.node), knob}, decision.value});
  return decisions;
}

Schedule with_repeats_named(const Graph& graph, Schedule schedule) {
  const Schedule given = schedule;
  if (std::erase_if(schedule.decisions, [](const auto& entry) { return is_like(entry.first.node); }) == 0)
    return schedule;
  const LayerIndex index(graph);
  for (const auto& [key, value] : given.decisions) {
    if (!is_like(key.node)) continue;
    for (const RepeatDecision& repeat : in_every_repeat(graph, index, {key, value})) {
      if (repeat.decision) schedule.decisions.emplace(repeat.decision->key, repeat.decision->value);
    }
  }
  return schedule;
}

Schedule shortened_with_like(const Graph& graph, Schedule schedule, const Schedule& kept) {
  const LayerIndex index(graph);
  const Schedule before = schedule;
  std::set<DecisionKey> covered = keys_under_like(graph, index, before);
  for (const auto& [key, value] : before.decisions) {
    if (key.node == kEveryNode || is_like(key.node) || covered.contains(key) || kept.decisions.contains(key))
      continue;
    const std::vector<RepeatDecision> repeats = in_every_repeat(graph, index, {key, value});
    const std::vector<DecisionKey> replaced = replaceable_keys(repeats, before);
    if (replaced.empty()) continue;
    for (const DecisionKey& each : replaced) {
      if (!kept.decisions.contains(each)) schedule.decisions.erase(each);
    }
    schedule.decisions[{with_like(key.node), key.knob}] = value;
    covered.merge(keys_under_like(graph, index, {{{{with_like(key.node), key.knob}, value}}}));
  }
  return schedule;
}

}  // namespace fusescope
