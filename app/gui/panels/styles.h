#pragma once

#include "app/gui/model/figures.h"
#include "app/gui/widgets/paint.h"
#include "app/layout/scene.h"

// Looks that mean the same in every panel.
namespace fusescope::gui {

struct MarkStyle {
  Icon icon;
  const Colour& colour;
  std::string_view name;
  std::string_view meaning;
};

const MarkStyle& style_of(Mark mark);

Colour colour_of(Basis basis);

}  // namespace fusescope::gui
