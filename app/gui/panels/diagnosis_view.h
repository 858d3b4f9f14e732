#pragma once

#include <string>

#include "app/gui/panels/frame.h"
#include "app/gui/widgets/controls.h"

// A kernel's diagnosis, as the Profile tab and the inspector both show it.
namespace fusescope::gui {

/// The last profile's, for the selected launch; or null.
const Diagnosis* selected_diagnosis(const Frame& frame);

/// The bottleneck's name on its colour, which it takes from the left of `line`.
void paint_bottleneck(Rect& line, Bottleneck bottleneck, bool stale);

/// Its sentence, with microseconds spelled as the window does.
std::string sentence_of(const Diagnosis& diagnosis);

/// "up to 8.10 µs to win". Empty when that is next to nothing.
std::string gain_text(const Diagnosis& diagnosis);

/// The width that remedy_button would like; 0 for a diagnosis with no remedy.
float remedy_width(const Diagnosis& diagnosis);
/// It names the measured saving. A click sets the remedy's decisions, as one step of the history.
void remedy_button(const Frame& frame, const Diagnosis& diagnosis, Rect area);

/// The inspector's section. It draws nothing for a launch that has not been profiled.
void draw_selected_diagnosis(const Frame& frame);

}  // namespace fusescope::gui
