#include "app/workspace/shared/publisher.h"

#include "app/workspace/shared/python_program.h"
#include "engine/support/text.h"

namespace fusescope {
namespace {

/// An answer to a command is of no more use once a later command has had the same kind of answer.
bool supersedes(const Message& message, const Message& old) {
  using enum Message::Kind;
  const bool is_answer = message.topic == Message::Topic::General &&
                         (message.kind == Info || message.kind == Refusal || message.kind == BadInput);
  return old.text == message.text || (is_answer && old.topic == message.topic && old.kind == message.kind);
}

}  // namespace

std::shared_ptr<const Snapshot> Publisher::current() const {
  const std::scoped_lock lock(mutex_);
  return current_;
}

void Publisher::publish(const Update& update, const std::stop_token& stop) {
  {
    const std::scoped_lock lock(mutex_);
    if (stop.stop_requested()) return;
    auto next = std::make_shared<Snapshot>(*current_);
    update(*next);
    next->revision = current_->revision + 1;
    for (Message& message : next->messages) {
      if (message.id == 0) message.id = ++last_message_;
    }
    current_ = std::move(next);
  }
  if (wake_) wake_();
}

void Publisher::say(const Message& message, const std::stop_token& stop) {
  publish([&](Snapshot& next) { add_message(next, message); }, stop);
}

void Publisher::warn(const std::vector<std::string>& lines) {
  publish([&](Snapshot& next) { add_warning(next, lines); });
}

void Publisher::attempt(const std::function<void()>& work, const std::stop_token& stop,
                        Message::Topic topic) {
  using Kind = Message::Kind;
  try {
    work();
  } catch (const Cancelled&) {
    return;
  } catch (const Refused& error) {
    say({.kind = Kind::Refusal, .text = error.what(), .topic = topic}, stop);
  } catch (const NeedsCapture& error) {
    say({.kind = Kind::BadInput, .text = error.what(), .topic = topic, .remedy = error.command}, stop);
  } catch (const UserError& error) {
    say({.kind = Kind::BadInput, .text = error.what(), .topic = topic}, stop);
  } catch (const DeviceError& error) {
    say({.kind = Kind::DeviceError, .text = error.what(), .topic = topic}, stop);
  } catch (const std::exception& error) {
    say({.kind = Kind::Bug, .text = fmt::format("a bug in Fusescope: {}", error.what()), .topic = topic},
        stop);
  }
}

void add_message(Snapshot& snapshot, Message message) {
  constexpr std::size_t kMessagesKept = 20;
  std::vector<Message>& messages = snapshot.messages;
  std::erase_if(messages, [&](const Message& old) { return supersedes(message, old); });
  if (messages.size() == kMessagesKept) messages.erase(messages.begin());
  messages.push_back(std::move(message));
}

void add_warning(Snapshot& snapshot, const std::vector<std::string>& lines) {
  if (!lines.empty()) add_message(snapshot, {.kind = Message::Kind::Warning, .text = join(lines, "\n")});
}

void remove_messages(Snapshot& snapshot, Message::Topic topic) {
  std::erase_if(snapshot.messages, [&](const Message& message) { return message.topic == topic; });
}

void change_history(Snapshot& snapshot, const std::function<void(History&)>& change) {
  const auto history = std::make_shared<History>(snapshot.history ? *snapshot.history : History());
  change(*history);
  snapshot.history = history;
}

}  // namespace fusescope
