#include "profiler/worker/connection.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cstdio>
#include <system_error>

#include "engine/support/text.h"

namespace fusescope {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kLogTailSize = 2000;

/// Gives `take` what has arrived, up to a limit that keeps a flood from blocking. False once the other end is
/// closed.
template <typename Take>
bool drain(const Descriptor& socket, const Take& take) {
  std::array<char, 1 << 16> chunk;
  for (int reads = 0; reads < 64; ++reads) {
    const ssize_t size = recv(socket.get(), chunk.data(), chunk.size(), MSG_DONTWAIT);
    if (size <= 0) return size < 0 && (errno == EAGAIN || errno == EINTR);
    take(std::string_view(chunk.data(), size));
  }
  return true;
}

}  // namespace

Connection::Connection(const std::string& program, std::string name) : name_(std::move(name)) {
  try {
    DescriptorPair stream = connected_pair();
    DescriptorPair log = connected_pair();
    const Process::Options options{.input = stream.theirs.get(),
                                   .output = stream.theirs.get(),
                                   .error = log.theirs.get(),
                                   .own_group = true};
    process_ = std::make_unique<Process>(std::vector{program}, options);
    stream_ = std::move(stream.ours);
    log_ = std::move(log.ours);
  } catch (const std::system_error& error) {
    throw DeviceError(error.what());
  }
}

void Connection::send(protocol::Kind kind, std::uint64_t id, std::string_view body) {
  outgoing_ += protocol::frame(kind, id, body);
  last_activity_ = Clock::now();
  write_pending();
}

std::optional<protocol::Message> Connection::receive() {
  write_pending();
  read_pending();
  read_log();
  while (std::optional<protocol::Message> message = incoming_.next()) {
    if (greeted_) return message;
    check_greeting(*message);
    greeted_ = true;
  }
  if (closed_) report_end();
  return std::nullopt;
}

void Connection::wait(std::span<const std::unique_ptr<Connection>> connections,
                      std::chrono::milliseconds limit) {
  std::vector<pollfd> watched;
  for (const auto& connection : connections) {
    const short events = connection->outgoing_.empty() ? POLLIN : POLLIN | POLLOUT;
    watched.push_back({.fd = connection->stream_.get(), .events = events});
    watched.push_back({.fd = connection->log_.get(), .events = POLLIN});
  }
  poll(watched.data(), watched.size(), static_cast<int>(limit.count()));
}

bool Connection::has_ended() {
  read_pending();
  return closed_;
}

void Connection::hang_up() { shutdown(stream_.get(), SHUT_WR); }

void Connection::finish() {
  process_->wait_for(5s);
  read_log();
}

void Connection::write_pending() {
  while (written_ < outgoing_.size()) {
    const ssize_t size =
        ::send(stream_.get(), &outgoing_[written_], outgoing_.size() - written_, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (size < 0) return;  // full, or closed, which reading will show
    written_ += size;
    last_activity_ = Clock::now();
  }
  std::string().swap(outgoing_);
  written_ = 0;
}

void Connection::read_pending() {
  closed_ = !drain(stream_, [this](std::string_view bytes) {
    incoming_.add(bytes);
    last_activity_ = Clock::now();
  });
}

void Connection::read_log() {
  if (log_.get() < 0) return;
  const bool open = drain(log_, [this](std::string_view text) {
    if (!environment("FUSESCOPE_WORKER_LOG").empty()) std::fwrite(text.data(), 1, text.size(), stderr);
    log_tail_ += text;
    if (log_tail_.size() > kLogTailSize) log_tail_.erase(0, log_tail_.size() - kLogTailSize);
  });
  if (!open) log_ = {};
}

void Connection::check_greeting(const protocol::Message& message) const {
  if (message.kind == protocol::Kind::Hello && message.body == protocol::version()) return;
  throw DeviceError(
      fmt::format("{} speaks protocol {:.20}, and this program {}; build both from the same source", name_,
                  message.body, protocol::version()));
}

void Connection::report_end() {
  const std::string how = process_->wait_for(2s).value_or("closed its output");
  read_log();
  const std::string_view said = trim(log_tail_);
  throw DeviceError(fmt::format("{} {}{}{}", name_, how, said.empty() ? "" : ". Its last output:\n", said));
}

}  // namespace fusescope
