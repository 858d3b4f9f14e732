#pragma once

#include "app/cli/session.h"

// What `plan` and `why` add for a graph in a TORCH_COMPILE_DEBUG folder. For any other they print nothing.
namespace fusescope::cli {

void print_inductor_plan(const Session& session);
void print_inductor_why(const Session& session, const std::string& a, const std::string& b);

}  // namespace fusescope::cli
