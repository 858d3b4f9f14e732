#pragma once

#include <string>
#include <string_view>

#include "app/core/apply/comparison.h"
#include "app/layout/geometry.h"

namespace fusescope::gui {

/// Both steps side by side, who ran each graph, the decisions, and the line of Python. For one frame.
class ComparisonView {
 public:
  /// `failure` is how the run went wrong, if it did.
  ComparisonView(const step::Comparison& comparison, std::string_view failure, float width);

  /// In window units. With less, it scrolls.
  float height() const;
  /// `has_copied` is set when the line of Python is clicked.
  void draw(Rect area, bool& has_copied) const;

 private:
  float notes_height() const;
  float python_height() const;
  void draw_python(Rect area, bool& has_copied) const;

  const step::Comparison& comparison_;
  float width_;
  std::string notes_;
};

}  // namespace fusescope::gui
