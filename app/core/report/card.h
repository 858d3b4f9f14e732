#pragma once

#include "app/core/attribution/dispatches.h"
#include "app/core/step/step_report.h"

namespace fusescope::step {

/// Fills in the report's device and the target that its limits are for, with a note for whatever is assumed.
void describe_card(const Activity& activity, const trace::StepRecord& record, Report& report);

}  // namespace fusescope::step
