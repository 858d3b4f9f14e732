#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "profiler/worker/connection.h"

namespace fusescope {

/// The workers of all ranks. They take every request together, and this passes their exchanges on.
class Crew {
 public:
  /// Starts the processes. Throws DeviceError.
  Crew(const std::string& program, int ranks, double watchdog_seconds);
  ~Crew();
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;

  /// Sends rank r `body(r)`, and returns each rank's answer. Throws the first failure that a rank reports, or
  /// DeviceError when one ends or falls silent. `progress` gets the body of rank 0's Progress or Result
  /// messages.
  std::vector<std::string> request(protocol::Kind kind, const std::function<std::string(int rank)>& body,
                                   const Client::Progress& progress, const std::stop_token& stop);

  /// False once a worker has ended, or a request has left one in an unknown state.
  bool usable();

 private:
  class Request;

  std::vector<std::unique_ptr<Connection>> workers_;
  std::chrono::duration<double> silence_limit_;
  std::uint64_t last_id_ = 0;
  bool idle_ = true;
};

}  // namespace fusescope
