#include "app/workspace/shared_runner.h"

namespace fusescope {

class SharedRunner::Turn {
 public:
  Turn(SharedRunner& owner, Urgency urgency, const std::stop_token& stop) : owner_(owner) {
    std::unique_lock lock(owner.mutex_);
    const auto place = owner.waiting_.insert(urgency);
    if (urgency != Urgency::Suggestion && owner.holder_ == Urgency::Suggestion)
      owner.interruption_.request_stop();
    owner.changed_.wait(lock, stop, [&] { return !owner.holder_ && *owner.waiting_.rbegin() == urgency; });
    owner.waiting_.erase(place);
    if (stop.stop_requested()) {
      owner.changed_.notify_all();
      throw Cancelled();
    }
    owner.holder_ = urgency;
    owner.interruption_ = source_;
  }

  ~Turn() {
    const std::scoped_lock lock(owner_.mutex_);
    owner_.holder_.reset();
    owner_.changed_.notify_all();
  }

  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;

  void end_early() { source_.request_stop(); }
  std::stop_token token() const { return source_.get_token(); }

 private:
  SharedRunner& owner_;
  std::stop_source source_;
};

void SharedRunner::lend(Urgency urgency, const std::stop_token& stop, const Use& use) {
  while (true) {
    Turn turn(*this, urgency, stop);
    const std::stop_callback pass_on(stop, [&] { turn.end_early(); });
    try {
      return use(runner_, turn.token());
    } catch (const Cancelled&) {
      if (stop.stop_requested() || !turn.token().stop_requested()) throw;
    }
  }
}

Outcome SharedRunner::run(Urgency urgency, const Document& document, const Job& job,
                          const std::stop_token& stop, const Client::Progress& progress) {
  Outcome outcome;
  lend(urgency, stop, [&](Runner& runner, const std::stop_token& turn) {
    outcome = runner.run(document, job, progress, turn);
  });
  return outcome;
}

}  // namespace fusescope
