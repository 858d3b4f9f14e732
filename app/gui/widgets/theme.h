#pragma once

#include <imgui.h>

#include <cstdint>

namespace fusescope::gui {

using Colour = ImU32;

constexpr Colour rgb(std::uint32_t hex) { return IM_COL32(hex >> 16 & 255, hex >> 8 & 255, hex & 255, 255); }

namespace colour {
inline constexpr Colour kNone = 0;
inline constexpr Colour kCanvas = rgb(0x14171c);
inline constexpr Colour kPanel = rgb(0x1c2027);
inline constexpr Colour kBar = rgb(0x232831);
inline constexpr Colour kControl = rgb(0x2e3440);
inline constexpr Colour kHover = rgb(0x3b4352);
inline constexpr Colour kLine = rgb(0x343b48);
inline constexpr Colour kText = rgb(0xe8ebf0);
inline constexpr Colour kDim = rgb(0xa0a9b8);
inline constexpr Colour kFaint = rgb(0x727c8d);
inline constexpr Colour kAccent = rgb(0x6cb6ff);
inline constexpr Colour kChosen = rgb(0x27486e);
inline constexpr Colour kEstimate = rgb(0xc9b6f2);
/// Good and bad differ in more than red and green, and always come with a sign or a word.
inline constexpr Colour kGood = rgb(0x4fd6b8);
inline constexpr Colour kBad = rgb(0xff8f5e);
inline constexpr Colour kWarning = rgb(0xf0cf65);
}  // namespace colour

/// A fusion group's colour, from Okabe and Ito's palette for the colour-blind.
Colour tint(int group);

/// `from` at 0 and `to` at 1.
Colour mix(Colour from, Colour to, float share);

/// Restyles the current ImGui context, with `scale` window units to a unit of length in the panels' code.
void apply_theme(float scale);

/// A length in window units.
float px(float length);

}  // namespace fusescope::gui
