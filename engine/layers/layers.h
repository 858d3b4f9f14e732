#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/graph/graph.h"

namespace fusescope {

struct LayerRepeat {
  std::string name;           ///< "layers.3", or "repeat.3" where no module names it.
  std::vector<NodeId> nodes;  ///< In order, with the inputs that no other repeat reads.
};

/// A part of a model that the graph has twice or more. Its repeats may differ in a few calls.
struct RepeatedLayer {
  std::string label;                 ///< "layers.0-31".
  std::vector<LayerRepeat> repeats;  ///< In the graph's order, so a backward's first is the model's last.
};

struct LayerPlace {
  int layer = 0;
  int repeat = 0;
};

/// A graph's repeated layers, from its calls' modules, or from its structure if those show none.
/// No node is in two of them.
class LayerIndex {
 public:
  explicit LayerIndex(const Graph& graph);

  /// In the graph's order.
  const std::vector<RepeatedLayer>& layers() const { return layers_; }
  std::optional<LayerPlace> place_of(NodeId node) const { return places_[node]; }
  /// The node in the same place as `node` in that repeat of its layer, if there is one.
  std::optional<NodeId> counterpart(NodeId node, int repeat) const;
  /// All of those, in order, with `node` among them.
  std::vector<NodeId> counterparts(NodeId node) const;

 private:
  class Builder;

  std::vector<RepeatedLayer> layers_;
  IdVector<NodeId, std::optional<LayerPlace>> places_;
  IdVector<NodeId, std::optional<std::size_t>> rows_of_;  ///< Absent for a node that has no counterparts.
  std::vector<std::vector<NodeId>> rows_;                 ///< The nodes of one place, by ascending repeat.
};

}  // namespace fusescope
