#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "app/layout/geometry.h"

namespace fusescope::gui {

/// While one is alive, it collects the text that is drawn, so that a widget can be found by its label.
class Transcript {
 public:
  struct Entry {
    std::string text;  ///< In full, even if it was elided.
    Rect area;         ///< The part of it that is in view.
  };

  Transcript();
  ~Transcript();
  Transcript(const Transcript&) = delete;
  Transcript& operator=(const Transcript&) = delete;

  /// Notes text that was drawn in the current window.
  static void record(std::string_view text, Rect area);

  void clear() { entries_.clear(); }
  /// In the order of drawing.
  const std::vector<Entry>& entries() const { return entries_; }

 private:
  std::vector<Entry> entries_;
};

}  // namespace fusescope::gui
