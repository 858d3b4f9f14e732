#include "app/workspace/publisher.h"

namespace fusescope {
namespace {

constexpr std::size_t kMessagesKept = 20;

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
