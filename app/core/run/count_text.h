#pragma once

#include <fmt/core.h>

#include <array>
#include <string>
#include <string_view>

namespace fusescope {

/// Three digits at most, and a prefix: "0.25", "12.5 k", "66.9 T".
inline std::string format_count(double count) {
  constexpr auto kPrefixes = std::to_array<std::string_view>({"", " k", " M", " G", " T", " P", " E"});
  std::size_t prefix = 0;
  for (; count >= 999.5 && prefix + 1 < kPrefixes.size(); ++prefix) count /= 1000;
  return fmt::format("{:.3g}{}", count, kPrefixes[prefix]);
}

}  // namespace fusescope
