#pragma once

#include <array>

#include "app/gui/model/badges.h"
#include "app/gui/model/folding.h"
#include "app/gui/widgets/fonts.h"
#include "app/layout/layout.h"
#include "app/workspace/shared/snapshot.h"

namespace fusescope::gui {

/// What the sizes of boxes and their painting must agree on, in the layout's units.
namespace box_style {
inline constexpr Font kName{Face::Bold, 15};
inline constexpr Font kDetail{Face::Regular, 13};
inline constexpr Font kTitle{Face::Bold, 13};
inline constexpr float kPadding = 7;
inline constexpr float kHandleWidth = 20;  ///< Of the arrow that opens or collapses a group.
}  // namespace box_style

/// A scene with its geometry, index for index.
struct Picture {
  Scene scene;
  Layout layout;
  Folding folding;
  Badges decided;         ///< For the user's decisions.
  Marks marks;            ///< All that any box has.
  bool is_afresh = true;  ///< Otherwise it was laid out like the picture before it.

  const Rect& box_of(NodeId node) const { return layout.boxes[scene.box_of[node]]; }
  /// Where a click opens or collapses the group.
  Rect handle_of(int group) const;
};

/// A copy of a font's widths, for a thread that may not touch ImGui. Make it on the UI thread.
class TextWidths {
 public:
  explicit TextWidths(Font font);
  float operator()(std::string_view text) const;

 private:
  std::array<float, 256> of_byte_{};
};

/// All that a picture is made from. Make it on the UI thread.
struct PictureRequest {
  std::shared_ptr<const Snapshot> snapshot;
  Folding folding;  ///< With no nodes, a graph that is large for the room starts collapsed.
  Point room;
  std::shared_ptr<const Picture> earlier;  ///< A picture of the same graph to keep close to, or null.
  bool is_fitted = false;                  ///< All of it is to stay in view.

  TextWidths name_width{box_style::kName};
  TextWidths detail_width{box_style::kDetail};
  TextWidths title_width{box_style::kTitle};
};

/// It may run on any thread.
Picture make_picture(const PictureRequest& request);

/// The box's op, unless its name says as much: "mul_3" needs no "mul" beside it.
std::string_view op_beside_name(const Scene::Box& box);

/// "3  fused_add", or "3-4  fused_sum" for a group of two launches.
std::string title_of(const Scene::Group& group, const Program& program);

}  // namespace fusescope::gui
