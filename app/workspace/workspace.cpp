#include "app/workspace/workspace.h"

#include <chrono>
#include <map>
#include <utility>

#include "app/workspace/parts/applier.h"
#include "app/workspace/parts/documents.h"
#include "app/workspace/parts/exports.h"
#include "app/workspace/parts/queries.h"
#include "app/workspace/parts/steps.h"
#include "app/workspace/parts/stored_sweeps.h"
#include "app/workspace/parts/suggester.h"
#include "app/workspace/parts/tuner.h"

namespace fusescope {

namespace {

/// What a failure of this command is about.
Message::Topic topic_of(const Command& command) {
  if (std::holds_alternative<command::Tune>(command)) return Message::Topic::Sweep;
  if (std::holds_alternative<command::Profile>(command)) return Message::Topic::Profile;
  return std::holds_alternative<command::Reload>(command) ? Message::Topic::File : Message::Topic::General;
}

template <typename Handler, typename Request>
concept Handles = requires(Handler& handler, const Request& request) { handler.apply(request); };

/// Gives the command to each part that has an `apply` for it, in order, until one throws.
template <typename Request, typename... Parts>
void route(const Request& request, Parts&... parts) {
  static_assert((Handles<Parts, Request> || ...), "no part takes this command");
  const auto offer = [&]<typename Handler>(Handler& part) {
    if constexpr (Handles<Handler, Request>) part.apply(request);
  };
  (offer(parts), ...);
}

}  // namespace

/// The parts, and the commands that answer a message or a question.
class Workspace::Router {
 public:
  explicit Router(std::function<void()> wake) : shared(std::move(wake)) {}

  /// Holds the command back, and asks, if it would replace a file.
  void dispatch(const Command& command) {
    const auto to_parts = [this](const auto& request) {
      route(request, steps_, editor_, documents_, runs_, own_kernels_, tuner_, suggester_, queries_, sweeps_,
            exports_, applier_, schedule_files_, *this);
    };
    try {
      std::visit(to_parts, command);
    } catch (const WouldReplace& refusal) {
      held_back_ = command;
      shared.publish([&](Snapshot& next) { next.endangered = {refusal.path, refusal.description}; });
    }
  }

  void apply(const command::AnswerReplace& answer) {
    const std::optional<Command> command = std::exchange(held_back_, std::nullopt);
    const bool is_asked = shared.current()->endangered.has_value();  // opening a graph withdraws the question
    shared.publish([](Snapshot& next) { next.endangered.reset(); });
    if (!command || !is_asked || !answer.replace) return;
    shared.may_replace = true;
    shared.attempt([&] { dispatch(*command); });
    shared.may_replace = false;
  }

  void apply(const command::DismissMessage& dismiss) { remove_message(dismiss.id); }

  void apply(const command::ExpireNotices& expire) {
    using Deadlines = std::map<std::uint64_t, Job::Clock::time_point>;
    shared.poller.add("notices", [this, expire, deadlines = Deadlines()]() mutable {
      const auto now = Job::Clock::now();
      const SnapshotPtr state = shared.current();
      if (state->messages.empty()) deadlines.clear();
      for (const Message& message : state->messages) {
        // A sweep's conclusion stays in its panel.
        if (message.kind != Message::Kind::Info || message.topic == Message::Topic::Sweep) continue;
        if (deadlines.try_emplace(message.id, now + expire.after).first->second <= now)
          remove_message(message.id);
      }
    });
  }

  SharedState shared;

 private:
  void remove_message(std::uint64_t id) {
    shared.publish([&](Snapshot& next) {
      std::erase_if(next.messages, [&](const Message& message) { return message.id == id; });
    });
  }

  // They hear of a change in this order.
  Editor editor_{shared};
  Runs runs_{shared};
  OwnKernels own_kernels_{shared, runs_};
  Tuner tuner_{shared};
  Suggester suggester_{shared, runs_};
  Queries queries_{shared};
  StoredSweeps sweeps_{shared};
  Exports exports_{shared};
  Steps steps_{shared};
  Applier applier_{shared};                        // after Steps, which says whether it is another capture
  ScheduleFiles schedule_files_{shared, editor_};  // after those, as its autosave waits for the disk
  Documents documents_{shared, schedule_files_, own_kernels_, steps_};
  std::optional<Command> held_back_;  // until Snapshot::endangered is answered
};

Workspace::Workspace(std::function<void()> wake) : router_(std::make_unique<Router>(std::move(wake))) {}

Workspace::~Workspace() { router_->shared.close(); }

void Workspace::post(Command command) {
  const Message::Topic topic = topic_of(command);
  auto apply = [this, command = std::move(command), posted = Job::Clock::now()] {
    router_->shared.requested = posted;
    router_->dispatch(command);
  };
  router_->shared.post(std::move(apply), topic);
}

std::shared_ptr<const Snapshot> Workspace::snapshot() const { return router_->shared.current(); }

std::shared_ptr<const Snapshot> Workspace::wait_until_idle() {
  router_->shared.pool.wait_until_idle();
  return snapshot();
}

}  // namespace fusescope
