#pragma once

#include <string>
#include <string_view>

namespace fusescope {

/// What follows "sm_" when `source` is compiled for a GPU of that architecture. Only "90a" has wgmma.
inline std::string architecture_for(std::string_view source, int architecture) {
  const bool is_specific = architecture == 90 && source.find("wgmma") != std::string_view::npos;
  return std::to_string(architecture) + (is_specific ? "a" : "");
}

}  // namespace fusescope
