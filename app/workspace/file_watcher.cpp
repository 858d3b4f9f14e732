#include "app/workspace/file_watcher.h"

#include <sys/stat.h>

#include <condition_variable>
#include <mutex>
#include <tuple>

namespace fusescope {
namespace {

using FileStamp = std::tuple<ino_t, off_t, time_t, long>;

/// All zeros for a file that is missing.
FileStamp stamp_of(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) status = {};
  return {status.st_ino, status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

/// `reported` is the stamp that the caller already knows of.
void watch_file(const std::stop_token& stop, const std::string& path, FileStamp reported,
                std::chrono::milliseconds moment, const std::function<void()>& changed) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any sleeper;
  FileStamp last = reported;
  while (!sleeper.wait_for(lock, stop, moment, [&] { return stop.stop_requested(); })) {
    const FileStamp stamp = stamp_of(path);
    if (stamp == last && stamp != reported) {
      reported = stamp;
      changed();
    }
    last = stamp;
  }
}

}  // namespace

FileWatcher::FileWatcher(const std::string& path, std::function<void()> changed,
                         std::chrono::milliseconds moment)
    : thread_(watch_file, path, stamp_of(path), moment, std::move(changed)) {}

}  // namespace fusescope
