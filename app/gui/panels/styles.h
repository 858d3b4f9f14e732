#pragma once

#include <string>

#include "app/core/step/step_report.h"
#include "app/gui/model/figures.h"
#include "app/gui/widgets/paint.h"
#include "app/gui/widgets/strip.h"
#include "app/layout/scene.h"

// How marks and results are worded and coloured, alike in every panel.
namespace fusescope::gui {

struct MarkStyle {
  Icon icon;
  const Colour& colour;
  std::string_view name;
  std::string_view meaning;
};

const MarkStyle& style_of(Mark mark);

Colour colour_of(Basis basis);
Colour tint_of(step::WorkKind kind);

/// As paint_name, but a C++ signature loses its scopes and its end, which say least.
float paint_kernel_name(Rect area, std::string_view name, Font font, Colour colour);

struct Label {
  std::string text;
  Colour colour = palette.dim;
};

/// "-12%". Only a measured difference has the colour of good or bad. An estimated one has the colour of
/// estimates.
Label time_change_label(double ratio, Verdict verdict, Basis basis);
/// "+4 MiB". Empty for 0.
Label size_change_label(std::int64_t bytes);
Label check_label(CheckStatus status);

}  // namespace fusescope::gui
