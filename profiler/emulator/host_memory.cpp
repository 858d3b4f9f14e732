#include "profiler/emulator/host_memory.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

namespace fusescope::emulator {

std::int64_t usable_host_bytes(int ranks) {
  std::uint64_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  for (const char* file : {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    if (std::uint64_t most = 0; std::ifstream(file) >> most) bytes = std::min(bytes, most);
  }
  bytes /= ranks;
  if (rlimit limit{}; getrlimit(RLIMIT_AS, &limit) == 0)
    bytes = std::min<std::uint64_t>(bytes, limit.rlim_cur);
  return static_cast<std::int64_t>(bytes / 4 * 3);
}

}  // namespace fusescope::emulator
