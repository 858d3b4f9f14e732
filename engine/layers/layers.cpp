#include "engine/layers/layers.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "engine/layers/call_sequence.h"
#include "engine/support/text.h"

namespace fusescope {
namespace {

/// "0-3,6".
std::string number_ranges(const layers::FoundLayer& layer) {
  std::set<int> numbers;
  for (const layers::FoundRepeat& repeat : layer.repeats) numbers.insert(repeat.number);
  std::vector<std::string> ranges;
  int first = 0;
  for (const int number : numbers) {
    if (numbers.contains(number - 1)) {
      ranges.back() = fmt::format("{}-{}", first, number);
    } else {
      first = number;
      ranges.push_back(std::to_string(number));
    }
  }
  return join(ranges, ",");
}

std::vector<layers::FoundLayer> find_layers(const Graph& graph, const layers::CallSequence& sequence) {
  std::vector<layers::FoundLayer> found = layers::layers_by_module(graph, sequence);
  const bool has_modules = !found.empty();
  if (!has_modules) found = layers::layers_by_structure(sequence);
  std::ranges::sort(found, {}, [](const auto& layer) { return layer.repeats[0].calls[0].position; });
  for (std::size_t i = 0; !has_modules && i < found.size(); ++i)
    found[i].path = i == 0 ? "repeat." : fmt::format("repeat_{}.", i);
  return found;
}

}  // namespace

/// Goes from the places of calls to those of nodes.
class LayerIndex::Builder {
 public:
  Builder(const Graph& graph, LayerIndex& index) : graph_(graph), sequence_(graph), index_(index) {}

  void run() {
    for (const layers::FoundLayer& layer : find_layers(graph_, sequence_)) add_layer(layer);
    add_inputs();
    for (const NodeId node : graph_.nodes.ids()) {
      if (const auto place = index_.places_[node])
        index_.layers_[place->layer].repeats[place->repeat].nodes.push_back(node);
    }
    for (std::vector<NodeId>& row : index_.rows_)
      std::ranges::sort(row, {}, [&](NodeId node) { return index_.places_[node].value().repeat; });
  }

 private:
  void add_layer(const layers::FoundLayer& found) {
    LayerPlace place{static_cast<int>(index_.layers_.size()), 0};
    RepeatedLayer& layer = index_.layers_.emplace_back(RepeatedLayer{found.path + number_ranges(found), {}});
    for (const layers::FoundRepeat& repeat : found.repeats) {
      layer.repeats.push_back({found.path + std::to_string(repeat.number), {}});
      for (const layers::FoundCall& call : repeat.calls) add_call(call, place);
      ++place.repeat;
    }
  }

  // Within a call, a node's place is its op and type, and how many such come before it.
  void add_call(const layers::FoundCall& call, LayerPlace place) {
    std::map<layers::Token, int> seen;
    for (const NodeId node : sequence_.nodes[call.position]) {
      index_.places_[node] = place;
      const layers::Token token = layers::token_of(graph_[node]);
      if (call.place) add_to_row(node, call_rows_[{place.layer, *call.place, token, seen[token]++}]);
    }
  }

  // An input's place is that of its first reader, and which operand it is there.
  void add_inputs() {
    const IdVector<NodeId, std::vector<NodeId>> users = users_of(graph_);
    for (const NodeId input : graph_.inputs) {
      const std::optional<NodeId> reader = reader_in_one_repeat(users[input]);
      if (!reader) continue;
      index_.places_[input] = index_.places_[*reader];
      const std::vector<NodeId>& operands = graph_[*reader].inputs;
      if (const std::optional<std::size_t> row = index_.rows_of_[*reader])
        add_to_row(input, input_rows_[{*row, std::ranges::find(operands, input) - operands.begin()}]);
    }
  }

  std::optional<NodeId> reader_in_one_repeat(const std::vector<NodeId>& readers) const {
    std::optional<NodeId> first;
    std::set<std::pair<int, int>> repeats;
    for (const NodeId reader : readers) {
      const std::optional<LayerPlace> place = index_.places_[reader];
      if (!place) continue;
      repeats.emplace(place->layer, place->repeat);
      if (!first) first = reader;
    }
    return repeats.size() == 1 ? first : std::nullopt;
  }

  void add_to_row(NodeId node, std::optional<std::size_t>& row) {
    if (!row) {
      row = index_.rows_.size();
      index_.rows_.emplace_back();
    }
    index_.rows_of_[node] = row;
    index_.rows_[*row].push_back(node);
  }

  const Graph& graph_;
  const layers::CallSequence sequence_;
  LayerIndex& index_;
  std::map<std::tuple<int, int, layers::Token, int>, std::optional<std::size_t>> call_rows_;
  std::map<std::pair<std::size_t, std::ptrdiff_t>, std::optional<std::size_t>> input_rows_;
};

LayerIndex::LayerIndex(const Graph& graph) : places_(graph.nodes.size()), rows_of_(graph.nodes.size()) {
  Builder(graph, *this).run();
}

std::optional<NodeId> LayerIndex::counterpart(NodeId node, int repeat) const {
  const auto repeat_of = [&](NodeId each) { return places_[each].value().repeat; };
  const std::optional<std::size_t> row = rows_of_[node];
  if (!row) return places_[node] && repeat_of(node) == repeat ? std::optional(node) : std::nullopt;
  const auto found = std::ranges::lower_bound(rows_[*row], repeat, {}, repeat_of);
  return found != rows_[*row].end() && repeat_of(*found) == repeat ? std::optional(*found) : std::nullopt;
}

std::vector<NodeId> LayerIndex::counterparts(NodeId node) const {
  const std::optional<std::size_t> row = rows_of_[node];
  return row ? rows_[*row] : std::vector{node};
}

}  // namespace fusescope
