#include <algorithm>
#include <charconv>
#include <map>
#include <string_view>
#include <utility>

#include "engine/layers/call_sequence.h"
#include "engine/layers/token_alignment.h"

namespace fusescope::layers {
namespace {

/// Each kind of child is compared with all that are left, so this bounds the time.
constexpr int kMostKindsOfChild = 64;

/// "model.layers." and 3, for "model.layers.3.mlp".
struct ChildName {
  std::string_view parent;
  int number = 0;
};

/// The path's first number, after skipping `depth` of them.
std::optional<ChildName> child_name(std::string_view path, int depth) {
  for (std::size_t start = 0, end = 0; start < path.size(); start = end + 1) {
    end = std::min(path.find('.', start), path.size());
    int number = 0;
    const auto [rest, error] = std::from_chars(path.data() + start, path.data() + end, number);
    if (error == std::errc() && rest == path.data() + end && number >= 0 && depth-- == 0)
      return ChildName{path.substr(0, start), number};
  }
  return std::nullopt;
}

struct Child {
  std::vector<int> positions;
  std::vector<Token> tokens;
};
using Children = std::map<int, Child>;

/// By parent. A call with no module, such as a sum of gradients, joins the child before it if the same parent
/// goes on after it.
std::map<std::string_view, Children> children_at(const Graph& graph, const CallSequence& sequence, int depth,
                                                 const std::vector<bool>& taken) {
  std::map<std::string_view, Children> parents;
  const auto add = [&](const ChildName& name, int position) {
    Child& child = parents[name.parent][name.number];
    child.positions.push_back(position);
    child.tokens.push_back(sequence.tokens[position]);
  };
  std::optional<ChildName> previous;
  for (int position = 0, after_previous = 0; position < std::ssize(sequence.calls); ++position) {
    const std::string& module = graph.calls[sequence.calls[position]].module;
    if (module.empty() && !taken[position]) continue;
    const std::optional<ChildName> name = taken[position] ? std::nullopt : child_name(module, depth);
    if (name && previous && name->parent == previous->parent) {
      for (int between = after_previous; between < position; ++between) add(*previous, between);
    }
    if (name) add(*name, position);
    previous = name;
    after_previous = position + 1;
  }
  return parents;
}

/// The commonest, and of those the one nearest the middle, as the first and last often differ.
std::vector<Token> typical_tokens(const Children& children) {
  std::map<std::vector<Token>, int> counts;
  for (const auto& [number, child] : children) ++counts[child.tokens];
  const int middle = children.begin()->first / 2 + (children.rbegin()->first - 1) / 2 + 1;
  const auto rank = [&](const Children::value_type& entry) {
    return std::pair(counts[entry.second.tokens],
                     entry.first < middle ? entry.first - middle : middle - entry.first);
  };
  return std::ranges::max_element(children, {}, rank)->second.tokens;
}

/// Removes the children that are like the typical one, and returns them in the graph's order.
std::vector<FoundRepeat> take_alike(Children& children) {
  const std::vector<Token> typical = typical_tokens(children);
  std::vector<FoundRepeat> repeats;
  for (const auto& [number, child] : children) {
    const std::vector<TokenMatch> matches = align_tokens(child.tokens, typical);
    if (!is_repeat(2 * matches.size(), typical.size() + child.tokens.size())) continue;
    FoundRepeat& repeat = repeats.emplace_back(FoundRepeat{number, {}});
    for (const int position : child.positions) repeat.calls.push_back({position, std::nullopt});
    for (const TokenMatch& match : matches) repeat.calls[match.text].place = match.pattern;
  }
  for (const FoundRepeat& repeat : repeats) children.erase(repeat.number);
  std::ranges::sort(repeats, {}, [](const FoundRepeat& repeat) { return repeat.calls.back().position; });
  return repeats;
}

void mark_taken(const FoundLayer& layer, std::vector<bool>& taken) {
  for (const FoundRepeat& repeat : layer.repeats) {
    for (const FoundCall& call : repeat.calls) taken[call.position] = true;
  }
}

}  // namespace

// From the outside in: stages that differ may each hold blocks that are alike.
std::vector<FoundLayer> layers_by_module(const Graph& graph, const CallSequence& sequence) {
  std::vector<FoundLayer> found;
  std::vector<bool> taken(sequence.calls.size());
  for (int depth = 0;; ++depth) {
    std::map<std::string_view, Children> parents = children_at(graph, sequence, depth, taken);
    if (parents.empty()) return found;
    for (auto& [parent, children] : parents) {
      for (int kind = 0; kind < kMostKindsOfChild && children.size() > 1; ++kind) {
        FoundLayer layer{std::string(parent), take_alike(children)};
        if (layer.repeats.size() > 1) mark_taken(found.emplace_back(std::move(layer)), taken);
      }
    }
  }
}

}  // namespace fusescope::layers
