#include "app/cli/commands.h"
#include "app/cli/json.h"
#include "app/cli/report.h"
#include "app/cli/terminal.h"
#include "engine/explain/explain.h"
#include "engine/layers/layers.h"
#include "engine/layers/like.h"
#include "engine/support/text.h"

namespace fusescope::cli {
namespace {

void add_decision(Table& table, const DecisionInfo& decision) {
  std::vector<std::string> accepted;
  for (const Choice& choice : decision.choices) {
    if (!choice.refusal) accepted.push_back(choice.value);
  }
  table.add_row({to_string(decision.key), decision.value, decision.effective, join(accepted, " | ")});
  for (const Choice& choice : decision.choices) {
    if (choice.refusal) {
      table.add_detail(fmt::format("  {} is refused: {}", choice.value, to_string(*choice.refusal)));
    } else if (!choice.note.empty()) {
      table.add_detail(fmt::format("  {}: {}", choice.value, choice.note));
    }
  }
}

Json encode_choice(const Choice& choice) {
  return {{"value", choice.value},
          {"refusal", choice.refusal ? Json(to_string(*choice.refusal)) : Json()},
          {"rule", choice.refusal ? Json(name_of(choice.refusal->rule)) : Json()},
          {"note", nullable(choice.note)}};
}

Json encode_decision(const DecisionInfo& decision) {
  return {{"key", to_string(decision.key)},
          {"value", decision.value},
          {"effective", decision.effective},
          {"choices", list(decision.choices, encode_choice)}};
}

/// Where the node is in a repeated layer.
struct NodeLayer {
  std::string label;
  std::string repeat;
  std::vector<std::string> alike;  ///< The names in its place, its own first.
};

std::optional<NodeLayer> layer_of(const Graph& graph, const std::string& name) {
  if (name.empty()) return std::nullopt;
  const LayerIndex index(graph);
  const std::vector<RepeatDecision> repeats = in_every_repeat(graph, index, {{name, {}}, std::string(kAuto)});
  const std::optional<LayerPlace> place = index.place_of(nodes_named(graph, without_like(name)).back());
  if (!place) return std::nullopt;
  NodeLayer layer{index.layers()[place->layer].label, repeats[0].repeat, {}};
  for (const RepeatDecision& repeat : repeats) {
    if (repeat.decision) layer.alike.push_back(repeat.decision->key.node);
  }
  return layer;
}

Json encode_layer(const std::optional<NodeLayer>& layer) {
  if (!layer) return {};
  return {{"label", layer->label}, {"repeat", layer->repeat}, {"like", layer->alike}};
}

}  // namespace

ExitStatus decisions_command(const Arguments& arguments) {
  const Session session(arguments, "decisions", Session::Device::IfNamed);
  if (arguments.node.empty()) print_progress("listing every node's decisions (name a node for only its own)");
  const std::vector<DecisionInfo> decisions = list_decisions(session.program(), arguments.node);
  const std::optional<NodeLayer> layer = layer_of(session.graph(), arguments.node);
  if (arguments.json) {
    print_answer(session, {{"decisions", list(decisions, encode_decision)}, {"layer", encode_layer(layer)}});
    return ExitStatus::Fine;
  }
  print_heading(session);
  Table table({{"decision"}, {"set to"}, {"in effect"}, {"choices"}});
  for (const DecisionInfo& decision : decisions) add_decision(table, decision);
  table.print();
  if (decisions.empty()) print("There is nothing to decide.");
  if (layer && layer->alike.size() > 1) {
    print(fmt::format("\nIt is in {} of {}. {} decides for {}: {}.", layer->repeat, layer->label,
                      with_like(arguments.node), counted(layer->alike.size(), "node"),
                      abridged(layer->alike, 4)));
  }
  return ExitStatus::Fine;
}

}  // namespace fusescope::cli
