#pragma once

#include "app/cli/json.h"
#include "app/core/step/step_report.h"

namespace fusescope::cli {

Json encode_step(const step::Report& report, step::Grouping grouping);

}  // namespace fusescope::cli
