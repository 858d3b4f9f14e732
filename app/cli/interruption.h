#pragma once

#include <stop_token>
#include <thread>

namespace fusescope::cli {

/// While one exists, the first SIGINT or SIGTERM only asks for a stop. A second, a moment later, ends the
/// process.
class Interruption {
 public:
  Interruption();
  ~Interruption();
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;

  std::stop_token token() const { return source_.get_token(); }

 private:
  std::stop_source source_;
  std::jthread watcher_;
};

}  // namespace fusescope::cli
