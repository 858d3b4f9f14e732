#include "profiler/support/disk_cache.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "profiler/support/hash.h"
#include "profiler/support/process.h"

namespace fusescope {
namespace {

namespace fs = std::filesystem;

constexpr std::uintmax_t kSectionBytes = 1 << 30;
constexpr std::size_t kChecksumSize = 32;

std::string cache_root() {
  if (std::string chosen = environment("FUSESCOPE_CACHE_DIR"); !chosen.empty()) return chosen;
  if (const std::string xdg = environment("XDG_CACHE_HOME"); !xdg.empty()) return xdg + "/fusescope";
  if (const std::string home = environment("HOME"); !home.empty()) return home + "/.cache/fusescope";
  return {};
}

}  // namespace

DiskCache::DiskCache(const std::string& section) : folder_(cache_root()) {
  if (!folder_.empty()) folder_ += "/" + section + "/";
}

std::optional<std::string> DiskCache::get(const std::string& key) const {
  if (folder_.empty()) return std::nullopt;
  const std::string path = folder_ + key;
  std::ostringstream stream;
  stream << std::ifstream(path, std::ios::binary).rdbuf();
  const std::string_view content = stream.view();
  if (content.size() < kChecksumSize) return std::nullopt;
  const std::string_view value = content.substr(kChecksumSize);
  if (!content.starts_with(hash_of({key, value}))) return std::nullopt;
  utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
  return std::string(value);
}

void DiskCache::put(const std::string& key, std::string_view value) const {
  if (folder_.empty()) return;
  std::error_code ignored;
  fs::create_directories(folder_, ignored);
  std::string draft = folder_ + "draft-XXXXXX";
  const Descriptor file(mkostemp(draft.data(), O_CLOEXEC));
  if (file.get() < 0) return;
  const std::string content = hash_of({key, value}).append(value);
  const bool written = write(file.get(), content.data(), content.size()) == std::ssize(content);
  if (!written || std::rename(draft.c_str(), (folder_ + key).c_str()) != 0) unlink(draft.c_str());
  if (key.starts_with("00")) trim(kSectionBytes);  // one key in 256
}

void DiskCache::trim(std::uintmax_t bytes) const {
  std::vector<std::pair<fs::file_time_type, fs::path>> entries;
  std::error_code error;
  std::error_code ignored;
  for (fs::directory_iterator entry(folder_, error); !error && entry != fs::end(entry);
       entry.increment(error)) {
    entries.emplace_back(entry->last_write_time(ignored), entry->path());
  }
  std::ranges::sort(entries, std::greater{});
  std::uintmax_t total = 0;
  for (const auto& [used, path] : entries) {
    const std::uintmax_t size = fs::file_size(path, error);
    if (error) continue;
    total += size;
    if (total > bytes) fs::remove(path, ignored);
  }
}

}  // namespace fusescope
