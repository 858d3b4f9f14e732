#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "app/gui/widgets/paint.h"

// Small charts. Each returns what is under the mouse, and leaves its hotspot as ImGui's last item.
namespace fusescope::gui {

struct ChartDot {
  double value = 0;  ///< Positive.
  double level = 0;  ///< Of the stepped line from this dot to the next. 0 for none.
  bool faint = false;
};

/// Evenly spaced dots and a stepped line, on a logarithmic axis whose ticks `label` spells. Outliers are
/// arrows at the top.
std::optional<int> step_chart(Rect area, std::span<const ChartDot> dots, Colour colour,
                              const std::function<std::string(double)>& label);

struct HeatCell {
  Colour colour = kNoColour;  ///< kNoColour for an empty cell.
  std::string text;           ///< Shown if it fits.
};

struct HeatGrid {
  int rows = 0;
  int columns = 0;
  std::vector<std::string> row_labels;  ///< These two may be empty.
  std::vector<std::string> column_labels;
};

/// Cells are numbered row by row from the top.
std::optional<int> heat_map(Rect area, const HeatGrid& grid,
                            const std::function<HeatCell(int cell)>& cell_at);

/// The colours of `scale` from `low` to `high`.
void heat_legend(Rect area, std::string_view low, std::string_view high, Colour (*scale)(float) = heat);

}  // namespace fusescope::gui
