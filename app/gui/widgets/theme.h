#pragma once

#include <imgui.h>

#include <array>
#include <cstdint>

#include "app/gui/model/settings.h"

namespace fusescope::gui {

using Colour = ImU32;

/// A theme's colours. No meaning rests on one of them alone: each comes with a sign, a word or a shape.
struct Palette {
  Colour canvas, panel, bar, control, hover, line, chosen;  ///< Backgrounds.
  Colour text, dim, faint, accent, estimate, good, bad, warning;
  Colour memory;  ///< An edge through global memory.
  Colour donated, library, keyword;
  std::array<Colour, 7> tints;
};

const Palette& palette_of(Theme theme);

/// The colours of the theme in effect. Read them while drawing, and keep no copy from frame to frame.
inline Palette palette;

inline constexpr Colour kNoColour = 0;

/// A fusion group's colour, after Okabe and Ito's palette for the colour-blind.
Colour tint(int group);

/// A heat map's colour, from dark blue at 0 to yellow at 1. Its lightness rises all the way.
Colour heat(float share);

/// The colour of a time that PyTorch measured, from faint at 0 to strong at 1. None of them is grey.
Colour warmth(float share);

/// Black or white, whichever reads better on `background`.
Colour ink_on(Colour background);

/// WCAG's ratio, from 1 to 21.
float contrast(Colour a, Colour b);

/// `from` at 0 and `to` at 1.
Colour mix(Colour from, Colour to, float share);

/// Restyles the current ImGui context, with `scale` window units to a unit of length in the panels' code.
void apply_theme(Theme theme, float scale);

Theme current_theme();

/// A length in window units.
float px(float length);

}  // namespace fusescope::gui
