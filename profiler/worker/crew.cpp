#include "profiler/worker/crew.h"

#include <fmt/core.h>

#include <algorithm>

namespace fusescope {
namespace {

using namespace std::chrono_literals;
using protocol::FailureKind;
using protocol::Kind;

/// How long workers have to reach a checkpoint after a stop is asked for, before they are killed.
constexpr auto kCancelGrace = 2s;
/// A worker's own watchdog knows which kernel hangs, so it gets this long to speak first.
constexpr auto kSilenceMargin = 3s;

/// One part from each rank.
class Parts {
 public:
  explicit Parts(std::size_t ranks) : parts_(ranks), given_(ranks) {}

  void give(std::size_t rank, std::string part) {
    parts_[rank] = std::move(part);
    given_[rank] = true;
  }
  bool has(std::size_t rank) const { return given_[rank]; }
  bool complete() const { return std::ranges::find(given_, false) == given_.end(); }
  std::vector<std::string> take() {
    given_.assign(given_.size(), false);
    return std::exchange(parts_, std::vector<std::string>(given_.size()));
  }

 private:
  std::vector<std::string> parts_;
  std::vector<bool> given_;
};

}  // namespace

/// The state of the request under way.
class Crew::Request {
 public:
  Request(Crew& crew, const Client::Progress& progress)
      : crew_(crew), progress_(progress), answers_(crew.workers_.size()), exchange_(crew.workers_.size()) {}

  std::vector<std::string> await(const std::stop_token& stop) {
    while (!answers_.complete()) {
      Connection::wait(crew_.workers_, 10ms);
      if (stop.stop_requested()) cancel();
      for (std::size_t rank = 0; rank < crew_.workers_.size(); ++rank) listen(rank);
      if (exchange_.complete()) pass_exchange_on();
    }
    crew_.idle_ = true;
    if (cancelled_at_) throw Cancelled();
    return answers_.take();
  }

 private:
  void listen(std::size_t rank) {
    Connection& worker = *crew_.workers_[rank];
    while (!answers_.has(rank)) {
      std::optional<protocol::Message> message = worker.receive();
      if (!message) break;
      if (message->id == crew_.last_id_) handle(rank, std::move(*message));
    }
    if (!answers_.has(rank) && worker.silence() > crew_.silence_limit_) {
      throw DeviceHang(fmt::format("{} gave no sign of life for {:.0f} s and was stopped", worker.name(),
                                   crew_.silence_limit_.count()));
    }
  }

  void handle(std::size_t rank, protocol::Message message) {
    switch (message.kind) {
      case Kind::Progress:
      case Kind::Result:
        if (rank == 0 && progress_) progress_(message.body);
        break;
      case Kind::Exchange: exchange_.give(rank, std::move(message.body)); break;
      case Kind::Done: answers_.give(rank, std::move(message.body)); break;
      case Kind::Failed: fail(rank, protocol::decode<protocol::Failure>(message.body)); break;
      default: break;
    }
  }

  void fail(std::size_t rank, protocol::Failure failure) {
    if (failure.kind == FailureKind::Cancelled && cancelled_at_) return answers_.give(rank, {});
    // A GPU is of no use after a fault, and other ranks may be waiting for this one in a collective.
    const bool alone = crew_.workers_.size() == 1;
    crew_.idle_ = alone && failure.kind == FailureKind::User;
    if (!alone && failure.kind != FailureKind::User)
      failure.message.insert(0, fmt::format("rank {}: ", rank));
    protocol::raise(failure);
  }

  /// Several ranks must all stop at the same point, so they are told at their next exchange.
  void cancel() {
    if (!cancelled_at_) {
      cancelled_at_ = Connection::Clock::now();
      if (crew_.workers_.size() == 1) tell_all(Kind::Cancel, {});
    }
    if (Connection::Clock::now() - *cancelled_at_ > kCancelGrace) throw Cancelled();
  }

  void pass_exchange_on() {
    tell_all(cancelled_at_ ? Kind::Cancel : Kind::Exchanged, protocol::encode(exchange_.take()));
  }

  void tell_all(Kind kind, std::string_view body) {
    for (const auto& worker : crew_.workers_) worker->send(kind, crew_.last_id_, body);
  }

  Crew& crew_;
  const Client::Progress& progress_;
  Parts answers_;
  Parts exchange_;
  std::optional<Connection::Clock::time_point> cancelled_at_;
};

Crew::Crew(const std::string& program, int ranks, double watchdog_seconds)
    : silence_limit_(std::chrono::duration<double>(watchdog_seconds) + kSilenceMargin) {
  for (int rank = 0; rank < ranks; ++rank) {
    const std::string name = ranks == 1 ? "the worker" : fmt::format("the worker of rank {}", rank);
    workers_.push_back(std::make_unique<Connection>(program, name));
  }
}

Crew::~Crew() {
  if (!idle_) return;
  for (const auto& worker : workers_) worker->hang_up();
  for (const auto& worker : workers_) worker->finish();
}

std::vector<std::string> Crew::request(Kind kind, const std::function<std::string(int)>& body,
                                       const Client::Progress& progress, const std::stop_token& stop) {
  idle_ = false;
  ++last_id_;
  for (int rank = 0; const auto& worker : workers_) worker->send(kind, last_id_, body(rank++));
  return Request(*this, progress).await(stop);
}

bool Crew::usable() { return idle_ && std::ranges::none_of(workers_, &Connection::has_ended); }

}  // namespace fusescope
