#include "app/workspace/file_watcher.h"

#include <sys/stat.h>

#include <condition_variable>
#include <mutex>
#include <tuple>

namespace fusescope {
namespace {

/// All zeros for a file that is missing.
auto stamp_of(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) status = {};
  return std::tuple(status.st_ino, status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

}  // namespace

FileWatcher::FileWatcher(const std::string& path, std::function<void()> changed,
                         std::chrono::milliseconds moment)
    : thread_([path, moment, changed = std::move(changed),
               reported = stamp_of(path)](const std::stop_token& stop) mutable {
        std::mutex mutex;
        std::unique_lock lock(mutex);
        std::condition_variable_any sleeper;
        auto last = reported;
        while (!sleeper.wait_for(lock, stop, moment, [&] { return stop.stop_requested(); })) {
          const auto stamp = stamp_of(path);
          if (stamp == last && stamp != reported) {
            reported = stamp;
            changed();
          }
          last = stamp;
        }
      }) {}

}  // namespace fusescope
