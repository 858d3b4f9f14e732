#pragma once

#include "app/cli/session.h"

// The parts of an answer that several commands share.
namespace fusescope::cli {

/// "NVIDIA H100 (sm_90)", and how it was chosen.
std::string describe_target(const Session& session);

/// The graph, the decisions in force, and the device or target.
void print_heading(const Session& session);

/// "1.2 GiB in all, with the inputs and 32.0 MiB of library workspace".
std::string describe_total_peak(const Program& program);

/// The program's notes, and the opaque ops that make every total a lower bound.
void print_notes(const Session& session);

/// The verdict, then each failure, NaN share, omission and fallback. With `every_tensor`, the tensors that
/// passed too.
void print_check(const Outcome& outcome, bool every_tensor);

}  // namespace fusescope::cli
