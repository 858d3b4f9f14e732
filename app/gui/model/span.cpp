#include "app/gui/model/span.h"

#include <algorithm>
#include <cmath>

namespace fusescope::gui {

void Span::zoom(float factor, float least, float share) {
  const float wanted = std::clamp(width * factor, std::min(least, 1.0F), 1.0F);
  start += (width - wanted) * share;
  width = wanted;
  pan(0);
}

void Span::pan(float share_of_view) { start = std::clamp(start + share_of_view * width, 0.0F, 1 - width); }

void Span::reveal(float from, float to) {
  if (to <= start || from >= start + width) start = std::clamp(from - width / 3, 0.0F, 1 - width);
}

double round_step(double least) {
  const double power = std::pow(10.0, std::floor(std::log10(least)));
  for (const double digit : {1, 2, 5})
    if (digit * power >= least) return digit * power;
  return 10 * power;
}

}  // namespace fusescope::gui
