#include "profiler/server/link.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <thread>

#include "profiler/device/watch.h"

namespace fusescope {
namespace {

using namespace std::chrono_literals;
using protocol::Kind;

constexpr int kDeviceFailed = 3;
/// How long an idle worker may take to release its device.
constexpr auto kExitGrace = 5s;

void write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t size = write(descriptor, bytes.data(), bytes.size());
    if (size < 0 && errno != EINTR) _exit(kDeviceFailed);  // the client is gone
    if (size > 0) bytes.remove_prefix(size);
  }
}

}  // namespace

Link& Link::open() {
  static Link* const link = new Link();
  return *link;
}

Link::Link() : output_(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)) {
  dup2(STDERR_FILENO, STDOUT_FILENO);
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  std::signal(SIGPIPE, SIG_IGN);
  send(Kind::Hello, protocol::version());
  std::thread(&Link::read_until_closed, this).detach();
  std::thread(&Link::keep_watch, this).detach();
}

std::optional<protocol::Message> Link::next_request() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return closed_ || !inbox_.empty(); });
  if (closed_) return std::nullopt;
  protocol::Message request = std::move(inbox_.front());
  inbox_.pop_front();
  request_ = request.id;
  busy_ = true;
  return request;
}

void Link::send(Kind kind, std::string_view body) {
  std::unique_lock lock(mutex_);
  if (kind == Kind::Done || kind == Kind::Failed) busy_ = false;
  const std::uint64_t request = request_;
  lock.unlock();
  const std::string bytes = protocol::frame(kind, request, body);
  const std::scoped_lock output_lock(output_mutex_);
  write_all(output_, bytes);
}

void Link::join_crew(const protocol::OpenRequest& request) {
  rank_ = request.rank;
  rank_count_ = request.rank_count;
  const std::scoped_lock lock(mutex_);
  watchdog_seconds_ = request.watchdog_seconds;
}

std::vector<std::string> Link::exchange(std::string mine) {
  if (rank_count_ == 1) return no_peers().exchange(std::move(mine));
  send(Kind::Exchange, mine);
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return cancelled_request_ == request_ || !inbox_.empty(); });
  if (inbox_.empty()) throw Cancelled();
  const protocol::Message answer = std::move(inbox_.front());
  inbox_.pop_front();
  lock.unlock();
  return protocol::decode<std::vector<std::string>>(answer.body);
}

void Link::checkpoint() {
  exchange({});
  throw_if_cancelled();
}

void Link::throw_if_cancelled() {
  const std::scoped_lock lock(mutex_);
  if (cancelled_request_ == request_) throw Cancelled();
}

void Link::read_until_closed() {
  protocol::Deframer incoming;
  std::string chunk(1 << 16, '\0');
  try {
    for (ssize_t size = 1; size > 0 || (size < 0 && errno == EINTR);) {
      size = read(STDIN_FILENO, chunk.data(), chunk.size());
      if (size > 0) incoming.add(std::string_view(chunk).substr(0, size));
      while (std::optional<protocol::Message> message = incoming.next()) {
        const std::scoped_lock lock(mutex_);
        if (message->kind == Kind::Cancel) {
          cancelled_request_ = message->id;
        } else {
          inbox_.push_back(std::move(*message));
        }
        changed_.notify_all();
      }
    }
  } catch (const std::exception& error) {
    fmt::print(stderr, "fusescope-worker: {}\n", error.what());
    _exit(kDeviceFailed);
  }

  std::unique_lock lock(mutex_);
  if (busy_) _exit(kDeviceFailed);
  closed_ = true;
  changed_.notify_all();
  lock.unlock();
  std::this_thread::sleep_for(kExitGrace);
  _exit(0);
}

void Link::keep_watch() {
  while (true) {
    std::this_thread::sleep_for(250ms);
    std::unique_lock lock(mutex_);
    if (!busy_) continue;
    const double seconds = watchdog_seconds_;
    lock.unlock();
    if (const std::optional<std::string> activity = Watch::stalled(std::chrono::duration<double>(seconds))) {
      const std::string message =
          fmt::format("{} did not finish in {} s; if it needs longer, set FUSESCOPE_WATCHDOG_SECONDS",
                      *activity, seconds);
      send(Kind::Failed, protocol::encode(protocol::Failure{protocol::FailureKind::Hang, message}));
      _exit(kDeviceFailed);
    }
    send(Kind::Alive, {});
  }
}

}  // namespace fusescope
