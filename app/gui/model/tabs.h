#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace fusescope::gui {

enum class Tab : std::uint8_t {
  Memory,
  Code,
  Sweeps,
  History,
  Suggestions,
  Inductor,
  Profile,
  Timeline,
  Roofline
};

/// In Tab's order, as the settings file and --panel spell them.
inline constexpr auto kTabNames = std::to_array<std::string_view>(
    {"memory", "code", "sweeps", "history", "suggestions", "inductor", "profile", "timeline", "roofline"});
static_assert(kTabNames.size() == static_cast<std::size_t>(Tab::Roofline) + 1);

inline std::string_view name_of_tab(Tab tab) { return kTabNames[static_cast<std::size_t>(tab)]; }

inline std::optional<Tab> tab_named(std::string_view name) {
  const auto* found = std::ranges::find(kTabNames, name);
  if (found == kTabNames.end()) return std::nullopt;
  return static_cast<Tab>(found - kTabNames.begin());
}

}  // namespace fusescope::gui
