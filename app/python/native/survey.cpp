#include "app/python/native/survey.h"

#include <fmt/core.h>

#include <map>
#include <set>
#include <utility>

#include "app/core/document/schedule_file.h"
#include "engine/layers/layers.h"
#include "engine/layers/like.h"

namespace fusescope::backend {
namespace {

template <typename Test>
std::vector<std::string> calls_with(const Graph& graph, const Test& test) {
  std::set<std::string> names;
  for (const Node& node : graph.nodes) {
    if (node.call && test(node)) names.insert(graph.calls[*node.call].name);
  }
  return {names.begin(), names.end()};
}

/// A name that no signature came with has not been looked up yet.
WantedDecision looked_up(const Graph& graph, std::string given, const Decision& decision) {
  for (const std::string& name : stems_in(decision)) {
    if (nodes_named(graph, name).empty())
      return {.given = std::move(given), .why = fmt::format("this graph has no node '{}'", name)};
  }
  return {.given = std::move(given), .now = decision};
}

void add_saved(const Graph& graph, const std::string& file, std::vector<WantedDecision>& wanted) {
  const RemappedSchedule loaded = load_schedule(file, graph);
  for (const auto& [saved, now, remark] : loaded.remaps) {
    wanted.push_back(
        now ? looked_up(graph, to_string(saved), *now)
            : WantedDecision{.given = to_string(saved), .why = "its node was not found" + remark});
  }
  for (const auto& [key, value] : loaded.dropped.refused.decisions)
    wanted.push_back(looked_up(graph, to_string(Decision{key, value}), {key, value}));
}

void drop_replaced(std::vector<WantedDecision>& wanted) {
  std::map<DecisionKey, WantedDecision*> latest;
  for (WantedDecision& each : wanted) {
    WantedDecision* const earlier = each.now ? std::exchange(latest[each.now->key], &each) : nullptr;
    if (earlier != nullptr) *earlier = {.given = earlier->given, .why = each.given + " replaces it"};
  }
}

/// A decision on a named node stays. Of two "like:" for one node, the later does.
void drop_overruled(std::vector<std::vector<WantedDecision>>& repeats,
                    const std::vector<WantedDecision>& wanted) {
  std::map<DecisionKey, std::string> deciders;
  for (const WantedDecision& each : wanted) {
    if (each.now) deciders.emplace(each.now->key, each.given);
  }
  for (std::size_t i = repeats.size(); i-- > 0;) {
    for (WantedDecision& each : repeats[i]) {
      if (!each.now) continue;
      const auto [decider, is_first] = deciders.try_emplace(each.now->key, each.given);
      if (!is_first) each = {.given = each.given, .why = decider->second + " takes precedence"};
    }
  }
}

/// The parts of a graph do not show its layers, so each "like:" becomes a decision for each repeat here.
std::vector<WantedDecision> with_repeats(const Graph& graph, const std::vector<WantedDecision>& wanted) {
  std::optional<LayerIndex> index;
  std::vector<std::vector<WantedDecision>> repeats(wanted.size());
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    const std::optional<Decision>& now = wanted[i].now;
    if (!now || !is_like(now->key.node)) continue;
    if (!index) index.emplace(graph);
    for (const RepeatDecision& repeat : in_every_repeat(graph, *index, *now))
      repeats[i].push_back({wanted[i].given, repeat.decision, repeat.why});
  }
  drop_overruled(repeats, wanted);
  std::vector<WantedDecision> all;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (repeats[i].empty()) all.push_back(wanted[i]);
    all.insert(all.end(), repeats[i].begin(), repeats[i].end());
  }
  return all;
}

}  // namespace

std::vector<std::string> opaque_calls(const Graph& graph) {
  return calls_with(graph, [](const Node& node) { return node.op == Op::Opaque; });
}

std::vector<std::string> unrepeatable_calls(const Graph& graph) {
  return calls_with(graph, [](const Node& node) {
    return node.op == Op::Scatter && !node.replaces && is_float(node.type.dtype);
  });
}

std::vector<WantedDecision> wanted_decisions(const Graph& graph, const std::vector<std::string>& files,
                                             const std::vector<std::string>& decisions) {
  std::vector<WantedDecision> wanted;
  for (const std::string& file : files) add_saved(graph, file, wanted);
  for (const std::string& text : decisions) wanted.push_back(looked_up(graph, text, parse_decision(text)));
  drop_replaced(wanted);
  return with_repeats(graph, wanted);
}

}  // namespace fusescope::backend
