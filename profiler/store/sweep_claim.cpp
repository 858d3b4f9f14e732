#include "profiler/store/sweep_claim.h"

#include <fcntl.h>

#include <cerrno>
#include <filesystem>

namespace fusescope {

// Each sweep has one byte of an empty file. The store itself will not do: closing any descriptor of it would
// drop SQLite's locks.
std::optional<Descriptor> claim_sweep(const std::string& store_path, SweepId sweep) {
  std::error_code ignored;
  const std::string path = std::filesystem::weakly_canonical(store_path, ignored).string() + "-running";
  Descriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  const struct flock byte{
      .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = static_cast<off_t>(sweep), .l_len = 1};
  if (fcntl(file.get(), F_OFD_SETLK, &byte) != 0 && (errno == EAGAIN || errno == EACCES)) return std::nullopt;
  return file;
}

}  // namespace fusescope
