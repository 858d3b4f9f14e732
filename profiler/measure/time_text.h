#pragma once

#include <fmt/core.h>

#include <string>

namespace fusescope {

/// "87.3 us", "2.04 us".
inline std::string format_time(double microseconds) {
  if (microseconds > 0 && microseconds < 0.01) return "<0.01 us";
  return fmt::format("{:.{}f} us", microseconds, microseconds < 10 ? 2 : 1);
}

}  // namespace fusescope
