#pragma once

#include <cstdint>

namespace fusescope::emulator {

/// What tensors may take in each of `ranks` processes: three quarters of the least that the machine, its
/// container and `ulimit -v` allow.
std::int64_t usable_host_bytes(int ranks);

}  // namespace fusescope::emulator
