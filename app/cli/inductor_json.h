#pragma once

#include "app/cli/json_values.h"
#include "app/cli/session.h"

// What the JSON of `plan` and `why` adds for a graph in a TORCH_COMPILE_DEBUG folder. For any other it is
// null.
namespace fusescope::cli {

Json inductor_plan_json(const Session& session);
Json saved_tensors_json(const Session& session);
Json inductor_why_json(const Session& session, const std::string& a, const std::string& b);

}  // namespace fusescope::cli
