#pragma once

#include <array>
#include <cstdint>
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

}  // namespace fusescope::gui
