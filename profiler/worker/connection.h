#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "profiler/support/process.h"
#include "profiler/worker/protocol.h"

namespace fusescope {

/// The client's end of one worker process, which is killed with it. Only `wait` and `finish` block.
class Connection {
 public:
  using Clock = std::chrono::steady_clock;

  /// `name` is what errors call it, such as "the worker of rank 1". Throws DeviceError.
  Connection(const std::string& program, std::string name);

  void send(protocol::Kind kind, std::uint64_t id, std::string_view body);
  /// Moves what bytes it can in both directions, and returns the next message if one is whole.
  /// Throws DeviceError when the worker has ended, or is not a worker of this version.
  std::optional<protocol::Message> receive();
  /// Waits until `receive` has something to do for one of them, or for `limit`.
  static void wait(std::span<const std::unique_ptr<Connection>> connections, std::chrono::milliseconds limit);

  bool has_ended();
  /// Since bytes last moved, or a message was queued.
  Clock::duration silence() const { return Clock::now() - last_activity_; }
  const std::string& name() const { return name_; }

  /// Tells the worker that no more will come, so that it exits.
  void hang_up();
  /// Gives it a moment to do so, as a profiler that is attached to it writes its report then.
  void finish();

 private:
  void write_pending();
  void read_pending();
  void read_log();
  void check_greeting(const protocol::Message& message) const;
  [[noreturn]] void report_end();

  std::string name_;
  Descriptor stream_;
  Descriptor log_;
  std::unique_ptr<Process> process_;

  std::string outgoing_;
  std::size_t written_ = 0;
  protocol::Deframer incoming_;
  std::string log_tail_;
  bool greeted_ = false;
  bool closed_ = false;
  Clock::time_point last_activity_ = Clock::now();
};

}  // namespace fusescope
