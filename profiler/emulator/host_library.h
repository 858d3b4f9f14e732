#pragma once

#include <span>
#include <string>

#include "profiler/device/library_calls.h"

/// Stand-ins for cuBLASLt and NCCL.
namespace fusescope::emulator {

/// Accumulates in the type's compute type.
void run_matmul(const MatmulCall& call);

/// What `call` gives this rank, from each rank's operand.
std::string collective_result(const CollectiveCall& call, std::span<const std::string> operands, int rank);

}  // namespace fusescope::emulator
