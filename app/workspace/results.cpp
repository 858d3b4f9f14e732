#include "app/workspace/results.h"

#include "app/workspace/own_kernel.h"

namespace fusescope {

void show_latest(Snapshot& snapshot, const std::shared_ptr<const Outcome>& outcome) {
  if (snapshot.latest && snapshot.latest->schedule != outcome->schedule) snapshot.previous = snapshot.latest;
  snapshot.latest = outcome;
  if (!snapshot.first) snapshot.first = outcome;
  std::erase_if(snapshot.messages,
                [](const Message& message) { return message.topic == Message::Topic::Run; });
}

void change_history(Snapshot& snapshot, const std::function<void(History&)>& change) {
  const auto history =
      snapshot.history ? std::make_shared<History>(*snapshot.history) : std::make_shared<History>();
  change(*history);
  snapshot.history = history;
  snapshot.can_undo = history->now().parent.has_value();
  snapshot.can_redo = history->now().next.has_value();
}

void forget_results(Snapshot& snapshot) {
  snapshot.profile = snapshot.latest = snapshot.previous = snapshot.first = snapshot.baseline.outcome =
      nullptr;
  snapshot.baseline.faults = false;
  snapshot.suggestions = nullptr;
  forget_own_results(snapshot);
  change_history(snapshot, &History::forget_results);
  std::erase_if(snapshot.messages, [](const Message& message) {
    return message.kind == Message::Kind::Offer || message.topic == Message::Topic::Run ||
           message.topic == Message::Topic::Profile;
  });
}

}  // namespace fusescope
