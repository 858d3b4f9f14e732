#pragma once

#include <string>
#include <string_view>

#include "app/core/step/step_report.h"
#include "app/gui/model/figures.h"

// How the window words a step's report, alike in every panel.
namespace fusescope::gui {

Basis basis_of(const step::Report& report);

/// One of the report's own times. An estimate starts with "~".
std::string step_time(const step::Report& report, double us);

/// "PyTorch's, measured", "ours, measured" or "ours, estimated".
std::string_view whose_figures(const step::Report& report);

/// "Library calls".
std::string_view title_of(step::WorkKind kind);

/// "eager ops", for where describe() has no room.
std::string_view brief_cause(step::IdleCause cause);

/// A C++ kernel's name without its return type and PyTorch's namespaces.
std::string brief_kernel_name(std::string_view name);

/// "layers.0.mlp, model.py:31", or as much of that as is known.
std::string module_and_line(const step::Origin& origin);

/// "12", or "0.5" for what does not run in every step.
std::string format_calls(double count);

/// As format_share, with a decimal below 10%.
std::string format_fine_share(double share);

/// "~1.2 ms", "300 µs, 2 GiB". Empty when no gain is known.
std::string format_gain(const step::Finding& finding);

/// With line breaks in place of spaces, so that a line has at most `columns` characters where that can be.
std::string broken_at_spaces(std::string text, std::size_t columns);

std::string_view first_line_of(std::string_view text);

}  // namespace fusescope::gui
