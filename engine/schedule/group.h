#pragma once

#include "engine/lower/region.h"

namespace fusescope {

/// Nodes that are launched together.
struct Group {
  enum class Kind : std::uint8_t {
    Kernel,
    List,  ///< One kernel for several independent pointwise regions.
    Call,  ///< A barrier: its stored nodes are the calls and their results.
  };

  Kind kind = Kind::Kernel;
  std::vector<Region> regions;  ///< One, unless it is a list.
};

}  // namespace fusescope
