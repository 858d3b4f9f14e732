#include "app/cli/interruption.h"

#include <atomic>
#include <chrono>
#include <csignal>

namespace fusescope::cli {
namespace {

using namespace std::chrono_literals;

/// Tools such as `timeout` signal both a process and its group, which must count as once.
constexpr auto kSameRequest = 200ms;

std::atomic<bool> signalled = false;

void handle_with(void (*handler)(int)) {
  for (const int number : {SIGINT, SIGTERM}) std::signal(number, handler);
}

}  // namespace

// Requesting a stop runs callbacks, which a signal handler must not, so a thread does it.
Interruption::Interruption() {
  signalled = false;
  handle_with([](int /*number*/) { signalled = true; });
  watcher_ = std::jthread([this](const std::stop_token& ended) {
    while (!signalled && !ended.stop_requested()) std::this_thread::sleep_for(5ms);
    if (!signalled) return;
    source_.request_stop();
    std::this_thread::sleep_for(kSameRequest);
    handle_with(SIG_DFL);
  });
}

Interruption::~Interruption() {
  watcher_ = {};
  handle_with(SIG_DFL);
}

}  // namespace fusescope::cli
