#pragma once

#include <string>
#include <string_view>

#include "app/gui/widgets/fonts.h"
#include "app/gui/widgets/theme.h"
#include "app/layout/geometry.h"

// Drawing into the current window, in window units. Text is drawn as it is: "%" and "##" mean nothing.
namespace fusescope::gui {

inline ImVec2 to_imgui(Point p) { return {p.x, p.y}; }
inline Point from_imgui(ImVec2 v) { return {v.x, v.y}; }

enum class Align : std::uint8_t { Left, Centre, Right };

float width_of(std::string_view text, Font font);

/// The text, with an ellipsis for its end if it is wider than `width`. Empty if nothing useful fits.
std::string elided(std::string_view text, Font font, float width);

/// As elided, but from the middle: the names of a graph often differ only at their ends.
std::string shortened(std::string_view name, Font font, float width);

/// One line, centred on the height of `area` and elided to its width. Returns the width that it took.
float paint_text(Rect area, std::string_view text, Font font, Colour colour, Align align = Align::Left);

/// As paint_text, but shortened.
float paint_name(Rect area, std::string_view name, Font font, Colour colour);

/// From the top of `area`, broken into lines at its width. What passes its bottom is cut off.
void paint_wrapped(Rect area, std::string_view text, Font font, Colour colour);
/// What paint_wrapped needs.
float height_of(std::string_view text, Font font, float width);

void fill(Rect area, Colour colour, float rounding = 0);
void outline(Rect area, Colour colour, float rounding, float thickness);
void line(Point from, Point to, Colour colour, float thickness);
/// A triangle that points right, with its tip at `tip`.
void arrowhead(Point tip, float length, Colour colour);
/// An icon on a disc.
void badge(Point centre, float radius, Icon icon, Colour colour);

}  // namespace fusescope::gui
