#pragma once

#include "app/core/apply/comparison.h"

// What `apply` prints.
namespace fusescope::cli {

void print_comparison(const step::Comparison& comparison);
void print_comparison_json(const step::Comparison& comparison, int exit_status);

}  // namespace fusescope::cli
