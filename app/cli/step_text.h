#pragma once

#include "app/cli/arguments.h"
#include "app/core/step/step_report.h"

namespace fusescope::cli {

/// For a value of --by.
step::Grouping grouping_named(std::string_view name);

/// What `report` prints.
void print_step(const step::Report& report, const ReportArguments& options);

/// What `capture` ends with: the measured totals, and a line for each finding.
void print_step_summary(const step::Report& report);

}  // namespace fusescope::cli
