#pragma once

#include "app/gui/model/graph_matches.h"
#include "app/gui/panels/frame.h"
#include "app/gui/panels/graph_picture.h"

namespace fusescope::gui {

/// The graph panel's search field, and what it has found.
class GraphSearch {
 public:
  /// Takes the keyboard in the next frame.
  void start() { wants_keyboard_ = true; }
  /// Searches again, for a new picture.
  void refresh(const Frame& frame, const Picture& picture);
  /// Returns the match that the user has just stepped to, if any.
  std::optional<GraphMatch> draw(const Frame& frame, const Picture& picture, Rect area);

  /// For each box, whether it holds a match. Empty when nothing does.
  const std::vector<bool>& found_boxes() const { return found_boxes_; }

 private:
  std::string count() const;

  std::string query_;
  bool wants_keyboard_ = false;
  std::vector<GraphMatch> matches_;
  std::optional<std::size_t> current_;
  std::vector<bool> found_boxes_;
};

}  // namespace fusescope::gui
