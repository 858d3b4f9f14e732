#pragma once

#include <string>
#include <vector>

#include "engine/knobs/schedule.h"

namespace fusescope::gui {

/// A line of the comment that a graph's file starts with: "# Try: --set mean.fuse=off  splits the kernel."
struct Tip {
  std::vector<Decision> decisions;
  std::string label;  ///< The decisions, as they are typed.
  std::string effect;
};

/// The "Try:" line and those that continue it. Empty for any other file; it never throws.
std::vector<Tip> read_tips(const std::string& path);

}  // namespace fusescope::gui
