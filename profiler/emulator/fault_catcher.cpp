#include "profiler/emulator/fault_catcher.h"

namespace fusescope::emulator {
namespace {

thread_local void (*fault_handler)(const char* what) = nullptr;

const char* describe(int signal) {
  switch (signal) {
    case SIGSEGV: return "accessed memory outside its buffers";
    case SIGFPE: return "divided an integer by zero";
    default: return "made a misaligned access";  // kernels are built to trap on one
  }
}

void on_signal(int signal) {
  if (fault_handler != nullptr) fault_handler(describe(signal));
  std::signal(signal, SIG_DFL);  // another thread's fault is a real one
  std::raise(signal);
}

}  // namespace

FaultCatcher::FaultCatcher(void (*on_fault)(const char* what)) : stack_(1 << 16) {
  fault_handler = on_fault;
  const stack_t stack{.ss_sp = stack_.data(), .ss_size = stack_.size()};
  sigaltstack(&stack, &previous_stack_);
  struct sigaction action{};
  action.sa_handler = on_signal;
  action.sa_flags = SA_ONSTACK | SA_NODEFER;  // the handler never returns to unblock its signal
  for (std::size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], &action, &previous_actions_[i]);
}

FaultCatcher::~FaultCatcher() {
  for (std::size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], &previous_actions_[i], nullptr);
  sigaltstack(&previous_stack_, nullptr);
  fault_handler = nullptr;
}

}  // namespace fusescope::emulator
