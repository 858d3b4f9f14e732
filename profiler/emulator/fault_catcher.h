#pragma once

#include <array>
#include <csignal>
#include <vector>

namespace fusescope::emulator {

/// While it lives, a bad instruction on this thread calls `on_fault` with what the code did, as in "made a
/// misaligned access". That runs on a stack of its own, and must leave by switching to another.
class FaultCatcher {
 public:
  explicit FaultCatcher(void (*on_fault)(const char* what));
  ~FaultCatcher();
  FaultCatcher(const FaultCatcher&) = delete;
  FaultCatcher& operator=(const FaultCatcher&) = delete;

 private:
  static constexpr std::array kSignals{SIGSEGV, SIGBUS, SIGILL, SIGTRAP, SIGFPE};

  std::vector<char> stack_;
  stack_t previous_stack_{};
  std::array<struct sigaction, kSignals.size()> previous_actions_{};
};

}  // namespace fusescope::emulator
