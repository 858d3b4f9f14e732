#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <thread>

namespace fusescope {

/// Looks at a file a few times a second, which unlike inotify works on a network's file systems too.
class FileWatcher {
 public:
  /// `changed` is called on another thread, once the file has changed and then stayed the same for a
  /// `moment`.
  FileWatcher(const std::string& path, std::function<void()> changed,
              std::chrono::milliseconds moment = std::chrono::milliseconds(300));

 private:
  std::jthread thread_;
};

}  // namespace fusescope
