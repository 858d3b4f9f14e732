#pragma once

#include <string>

#include "app/gui/model/figures.h"
#include "app/gui/widgets/paint.h"

// How results are worded and coloured, alike in every panel.
namespace fusescope::gui {

struct Label {
  std::string text;
  Colour colour = colour::kDim;
};

/// "-12%". Only a measured difference has the colour of good or bad. An estimated one has the colour of
/// estimates.
Label time_change_label(double ratio, Verdict verdict, Basis basis);
/// "+4 MiB". Empty for 0.
Label size_change_label(std::int64_t bytes);
Label check_label(CheckStatus status);

// These take their room from the right end of a panel's strip.

/// Room for a button with this label.
Rect strip_slot(Rect& strip, std::string_view label);
/// It is left out where there is no room.
bool strip_button(Rect& strip, std::string_view label, std::string_view help, bool primary = false);
void strip_note(Rect& strip, std::string_view text, Colour colour);
void strip_progress(Rect& strip, std::size_t done, std::size_t total, std::string_view text);

}  // namespace fusescope::gui
