#pragma once

#include <memory>
#include <optional>

#include "app/gui/panels/frame.h"
#include "engine/layers/layers.h"

namespace fusescope::gui {

/// Whether the inspector's choices are for the selected node, or for it in every repeat of its layer.
class DecisionScope {
 public:
  /// Draws nothing for a node that has no counterparts.
  void draw(const Frame& frame);
  /// Asks for the decision, in the chosen scope.
  void decide(const Frame& frame, const Decision& decision);

 private:
  const LayerIndex& layers(const Frame& frame);
  std::size_t count_alike(const Frame& frame);

  std::weak_ptr<const Graph> graph_;  ///< That of `layers_`.
  std::optional<LayerIndex> layers_;
  bool for_all_ = false;
};

}  // namespace fusescope::gui
