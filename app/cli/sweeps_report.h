#pragma once

#include "profiler/store/store.h"

// How `sweeps list` and `sweeps show` read on a terminal.
namespace fusescope::cli {

void print_sweep_list(const std::vector<StoredSweep>& sweeps);

/// What it is of, its answer, and each kernel's trials, fastest first: all, or the first few and the
/// failures.
void print_sweep(const Sweep& sweep, bool every_trial);

}  // namespace fusescope::cli
