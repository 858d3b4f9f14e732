// Part of every test program: it and the programs that it starts cache kernels beside it, never in the user's
// cache.

#include <unistd.h>

#include <array>
#include <climits>
#include <cstdlib>
#include <string>

namespace {

[[maybe_unused]] const int kCacheIsSet = [] {
  std::array<char, PATH_MAX> self{};
  if (readlink("/proc/self/exe", self.data(), self.size() - 1) < 0) std::abort();
  const std::string path = self.data();
  return setenv("FUSESCOPE_CACHE_DIR", (path.substr(0, path.rfind('/')) + "/cache").c_str(), 1);
}();

}  // namespace
