#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>

#include "profiler/support/peers.h"
#include "profiler/worker/protocol.h"

namespace fusescope {

/// The worker's end of its connection to the client, through which it also reaches the other ranks.
///
/// It has two threads, which run until the process ends, so it is never destroyed. One reads, and ends the
/// process when the client goes away during a request. The other sends signs of life, and ends the process
/// when a Watch stalls.
class Link final : public Peers {
 public:
  /// Takes standard input and output for itself. Whatever is printed afterwards goes to standard error.
  static Link& open();

  /// Waits for the next request. Nothing when the client has hung up.
  std::optional<protocol::Message> next_request();
  /// Sends a message about the current request.
  void send(protocol::Kind kind, std::string_view body);

  void join_crew(const protocol::OpenRequest& request);
  int rank() const override { return rank_; }
  int rank_count() const override { return rank_count_; }
  /// Throws Cancelled.
  std::vector<std::string> exchange(std::string mine) override;
  /// Throws Cancelled if the client has asked for that. All ranks call it together, and all get the same
  /// answer.
  void checkpoint();
  void throw_if_cancelled() override;

 private:
  Link();
  void read_until_closed();
  [[noreturn]] void keep_watch();

  int output_;
  std::mutex output_mutex_;
  int rank_ = 0;
  int rank_count_ = 1;

  std::mutex mutex_;  ///< For all below.
  std::condition_variable changed_;
  std::deque<protocol::Message> inbox_;
  std::uint64_t request_ = 0;
  std::uint64_t cancelled_request_ = 0;
  bool busy_ = false;
  bool closed_ = false;
  double watchdog_seconds_ = 60;
};

}  // namespace fusescope
