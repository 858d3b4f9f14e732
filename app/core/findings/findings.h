#pragma once

#include "app/core/step/step_report.h"

namespace fusescope::step {

/// What is worth changing in a report's step, by what it could win. Gains that are not known come last.
std::vector<Finding> find_findings(const Report& report);

}  // namespace fusescope::step
