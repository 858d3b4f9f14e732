#include "app/workspace/publisher.h"

#include <algorithm>
#include <map>

namespace fusescope {
namespace {

constexpr std::size_t kMessagesKept = 20;

/// A sweep's conclusion is not one: it stays in its panel.
bool is_notice(const Message& message) {
  return message.kind == Message::Kind::Info && message.topic != Message::Topic::Sweep;
}

}  // namespace

std::shared_ptr<const Snapshot> Publisher::current() const {
  const std::scoped_lock lock(mutex_);
  return current_;
}

void Publisher::publish(const Change& change, const std::stop_token& stop) {
  {
    const std::scoped_lock lock(mutex_);
    if (stop.stop_requested()) return;
    auto next = std::make_shared<Snapshot>(*current_);
    change(*next);
    ++next->revision;
    current_ = std::move(next);
  }
  changed_.notify_all();
  if (wake_) wake_();
}

void Publisher::say(Message message, const std::stop_token& stop) {
  const auto add = [&](Snapshot& snapshot) {
    std::vector<Message>& messages = snapshot.messages;
    std::erase_if(messages, [&](const Message& old) { return old.text == message.text; });
    if (messages.size() == kMessagesKept) messages.erase(messages.begin());
    message.id = ++last_message_;
    messages.push_back(std::move(message));
  };
  publish(add, stop);
}

void Publisher::withdraw(Message::Topic topic) {
  publish([&](Snapshot& next) {
    std::erase_if(next.messages, [&](const Message& message) { return message.topic == topic; });
  });
}

void Publisher::expire_notices(std::chrono::milliseconds age) {
  expirer_ = std::jthread([this, age](const std::stop_token& stop) { remove_old_notices(age, stop); });
}

void Publisher::remove_old_notices(std::chrono::milliseconds age, const std::stop_token& stop) {
  using Clock = std::chrono::steady_clock;
  std::map<std::uint64_t, Clock::time_point> deadlines;  // by id, so the earliest is first
  const auto is_new = [&](const Message& message) {
    return is_notice(message) && !deadlines.contains(message.id);
  };
  const auto any_new = [&] { return std::ranges::any_of(current_->messages, is_new); };
  while (!stop.stop_requested()) {
    std::unique_lock lock(mutex_);
    if (deadlines.empty() ? changed_.wait(lock, stop, any_new)
                          : changed_.wait_until(lock, stop, deadlines.begin()->second, any_new)) {
      for (const Message& message : current_->messages) {
        if (is_new(message)) deadlines[message.id] = Clock::now() + age;
      }
    } else if (!deadlines.empty()) {
      lock.unlock();
      const std::uint64_t id = deadlines.extract(deadlines.begin()).key();
      publish(
          [&](Snapshot& next) {
            std::erase_if(next.messages, [&](const Message& old) { return old.id == id; });
          },
          stop);
    }
  }
}

void Publisher::attempt(const std::function<void()>& work, const std::stop_token& stop,
                        Message::Topic topic) {
  using Kind = Message::Kind;
  try {
    work();
  } catch (const Cancelled&) {
    return;
  } catch (const Refused& error) {
    say({.kind = Kind::Refusal, .text = error.what(), .culprits = error.refusal().culprits, .topic = topic},
        stop);
  } catch (const UserError& error) {
    say({.kind = Kind::BadInput, .text = error.what(), .topic = topic}, stop);
  } catch (const DeviceError& error) {
    say({.kind = Kind::DeviceError, .text = error.what(), .topic = topic}, stop);
  } catch (const std::exception& error) {
    say({.kind = Kind::Bug, .text = fmt::format("a bug in Fusescope: {}", error.what()), .topic = topic},
        stop);
  }
}

}  // namespace fusescope
