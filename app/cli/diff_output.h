#pragma once

#include "app/cli/arguments.h"
#include "app/core/diff/diff.h"

// What `diff` prints.
namespace fusescope::cli {

void print_diff(const diff::Diff& found, const DiffArguments& named);
void print_diff_json(const diff::Diff& found, const DiffArguments& named);

}  // namespace fusescope::cli
