#include <algorithm>

#include "engine/explain/explain.h"
#include "engine/plan.h"

namespace fusescope {
namespace {

std::string sentence_on(const Program& program, const Rewrite& rewrite) {
  const auto is_it = [&](const ListedRewrite& made) {
    return made.name == rewrite.name && std::ranges::count(rewrite.nodes, made.nodes.back()) > 0;
  };
  const std::string& node = program.plan->flow.graph[rewrite.nodes[0]].name;
  if (std::ranges::any_of(program.rewrites, is_it))
    return fmt::format("{} is made: {}. {}.rewrite=off undoes it", rewrite.name, rewrite.why, node);
  if (rewrite.lowers_precision) {
    return fmt::format("{} is not made, as it lowers precision: {}. {}.rewrite=inexact makes it",
                       rewrite.name, rewrite.why, node);
  }
  return fmt::format("{} is not made, {}: {}", rewrite.name,
                     rewrite.is_default
                         ? "because of a decision or of what computes it"
                         : fmt::format("as it is seldom faster here. {}.rewrite=on would", node),
                     rewrite.why);
}

}  // namespace

std::vector<std::string> explain_rewrites(const Program& program, const std::vector<std::string>& names) {
  const Dataflow& flow = program.plan->flow;
  std::vector<NodeId> nodes;
  for (const std::string& name : names) {
    std::ranges::copy(flow.find(name), std::back_inserter(nodes));
    std::ranges::copy(rewritten_nodes_named(flow.graph, name), std::back_inserter(nodes));
  }
  const auto has_one = [&](const std::vector<NodeId>& list) {
    return std::ranges::find_first_of(list, nodes) != list.end();
  };
  std::vector<std::string> sentences;
  for (const Rewrite& rewrite : *flow.rewrites) {
    if (!has_one(rewrite.nodes) && !has_one(rewrite.bypassed)) continue;
    std::string sentence = sentence_on(program, rewrite);
    if (std::ranges::count(sentences, sentence) == 0) sentences.push_back(std::move(sentence));
  }
  return sentences;
}

}  // namespace fusescope
