#include "app/workspace/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>

#include "engine/import/read_content.h"
#include "engine/support/error.h"

namespace fusescope {
namespace {

namespace fs = std::filesystem;

struct Close {
  void operator()(std::FILE* file) const noexcept { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, Close>;

[[noreturn]] void fail(const std::string& path, std::string_view action, int error) {
  throw UserError(fmt::format("{}: cannot {} it: {}", path, action, std::generic_category().message(error)));
}

bool write_all(std::FILE* file, std::string_view content) {
  return std::fwrite(content.data(), 1, content.size(), file) == content.size() && std::fflush(file) == 0;
}

/// Makes a rename last. Not every file system can, and the file is whole either way.
void sync_folder(const fs::path& folder) {
  const int descriptor = open(folder.empty() ? "." : folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return;
  fsync(descriptor);
  close(descriptor);
}

}  // namespace

std::string read_file(const std::string& path) { return read_content(path); }

std::string read_data_file(const std::string& path) { return read_content(path, limits::kDataBytes); }

void write_file_atomically(const std::string& path, std::string_view content) {
  struct stat old{};
  const bool exists = stat(path.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) {  // a pipe or a device is written to, not replaced
    const File file(std::fopen(path.c_str(), "wbe"));
    if (!file || !write_all(file.get(), content)) fail(path, "write", errno);
    return;
  }
  if (exists && access(path.c_str(), W_OK) != 0) fail(path, "write", errno);

  std::error_code unresolved;
  const fs::path target = exists ? fs::canonical(path, unresolved) : fs::path(path);  // keeps a link a link
  if (unresolved) fail(path, "write", unresolved.value());
  const std::string temporary = fmt::format("{}.{}.tmp", target.string(), gettid());
  const File file(std::fopen(temporary.c_str(), "wbxe"));
  if (!file) fail(path, "write", errno);
  if (exists) fchmod(fileno(file.get()), old.st_mode & ACCESSPERMS);
  if (!write_all(file.get(), content) || fsync(fileno(file.get())) != 0 ||
      std::rename(temporary.c_str(), target.c_str()) != 0) {
    const int error = errno;
    std::remove(temporary.c_str());
    fail(path, "write", error);
  }
  sync_folder(target.parent_path());
}

void refuse_to_overwrite(const std::string& output, const std::string& input, std::string_view role) {
  std::error_code missing;
  if (fs::equivalent(output, input, missing)) {
    throw UserError(fmt::format("{}: this is {}; choose another file to write to", output, role));
  }
}

}  // namespace fusescope
