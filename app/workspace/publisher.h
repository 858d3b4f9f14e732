#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <stop_token>
#include <thread>

#include "app/workspace/snapshot.h"

namespace fusescope {

/// Holds the newest Snapshot for any number of threads. A change makes a new one, so readers need no lock.
class Publisher {
 public:
  using Change = std::function<void(Snapshot&)>;

  explicit Publisher(std::function<void()> wake) : wake_(std::move(wake)) {}

  std::shared_ptr<const Snapshot> current() const;

  /// Does nothing once `stop` is requested: whoever cancels a job and then publishes has the last word.
  /// Changes are applied one at a time.
  void publish(const Change& change, const std::stop_token& stop = {});
  void say(Message message, const std::stop_token& stop = {});

  /// Runs `work`, and turns what it throws into a message.
  void attempt(const std::function<void()>& work, const std::stop_token& stop = {},
               Message::Topic topic = Message::Topic::General);
  /// Takes away the messages about `topic`.
  void withdraw(Message::Topic topic);
  /// From now on, takes away each notice that something was done when it is this old.
  void expire_notices(std::chrono::milliseconds age);

 private:
  void remove_old_notices(std::chrono::milliseconds age, const std::stop_token& stop);

  std::function<void()> wake_;
  mutable std::mutex mutex_;
  std::shared_ptr<const Snapshot> current_ = std::make_shared<const Snapshot>();
  std::uint64_t last_message_ = 0;
  std::condition_variable_any changed_;
  std::jthread expirer_;  ///< Last, so that it ends first.
};

}  // namespace fusescope
