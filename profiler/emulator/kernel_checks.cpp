#include "profiler/emulator/kernel_checks.h"

#include <fmt/core.h>

#include <array>
#include <csignal>
#include <cstring>

#include "engine/graph/partial_write.h"
#include "engine/support/numbers.h"
#include "profiler/device/watchdog_scope.h"
#include "profiler/runtime/emulator/guarded_memory.h"
#include "profiler/runtime/emulator/runtime.h"

namespace fusescope::emulator {
namespace {

thread_local bool catches_faults = false;

const char* describe(int signal) {
  switch (signal) {
    case SIGSEGV: return "accessed memory outside its buffers";
    case SIGFPE: return "divided an integer by zero";
    default: return "made a misaligned access";  // kernels are built to trap on one
  }
}

void on_signal(int signal) {
  if (catches_faults) fail_kernel(describe(signal));
  std::signal(signal, SIG_DFL);  // another thread's fault is a real one
  std::raise(signal);
}

/// While it lives, a bad instruction on this thread ends the kernel and not the process.
class FaultCatcher {
 public:
  FaultCatcher() {
    catches_faults = true;
    const stack_t stack{.ss_sp = stack_.data(), .ss_size = stack_.size()};
    sigaltstack(&stack, &previous_stack_);
    struct sigaction action{};
    action.sa_handler = on_signal;
    action.sa_flags = SA_ONSTACK | SA_NODEFER;  // the handler never returns to unblock its signal
    for (std::size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], &action, &previous_actions_[i]);
  }
  ~FaultCatcher() {
    for (std::size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], &previous_actions_[i], nullptr);
    sigaltstack(&previous_stack_, nullptr);
    catches_faults = false;
  }
  FaultCatcher(const FaultCatcher&) = delete;
  FaultCatcher& operator=(const FaultCatcher&) = delete;

 private:
  static constexpr std::array kSignals{SIGSEGV, SIGBUS, SIGILL, SIGTRAP, SIGFPE};

  std::vector<char> stack_ = std::vector<char>(1 << 16);  // for the handler
  stack_t previous_stack_{};
  std::array<struct sigaction, kSignals.size()> previous_actions_{};
};

std::string_view view(const std::byte* data, std::int64_t bytes) {
  return {reinterpret_cast<const char*>(data), static_cast<std::size_t>(bytes)};
}

std::string_view content(const LoadedProgram& loaded, BufferId id) {
  return view(loaded.address(id), loaded.program().buffers[id].bytes);
}

/// The bytes from the buffer's end to where another could start.
std::string_view padding(const LoadedProgram& loaded, BufferId id) {
  const std::int64_t bytes = loaded.program().buffers[id].bytes;
  return view(loaded.address(id) + bytes, round_up(bytes, kBufferAlignment) - bytes);
}

/// A copy of that part of each buffer that the launch writes.
std::vector<std::string> copies(const LoadedProgram& loaded, const Launch& launch, decltype(content) part) {
  std::vector<std::string> all;
  all.reserve(launch.writes.size());
  for (const BufferId id : launch.writes) all.emplace_back(part(loaded, id));
  return all;
}

/// A scatter alone rounds, or replaces, in the order that its threads come.
bool may_depend_on_order(const Graph& graph, NodeId node) {
  if (graph[node].write_steps == 0) return false;
  const Node& scatter = graph[partial_write(graph, node).scatter];
  return scatter.op == Op::Scatter && (scatter.replaces || is_float(scatter.type.dtype));
}

[[noreturn]] void report(const Launch& launch, std::string_view what) {
  throw DeviceError(fmt::format("kernel '{}' {}", launch.name, what));
}

void run_grid(EmulatorRuntime& runtime, LoadedProgram& loaded, int index, Order order) {
  const Launch& launch = loaded.program().launches[index];
  const std::string_view tables = view(loaded.addresses().tables, loaded.executable().table_bytes());
  const std::string tables_before(tables);
  const std::vector<std::string> padding_before = copies(loaded, launch, padding);
  {
    const FaultCatcher catcher;
    runtime.order = order;
    loaded.executable().run(index, index + 1, nullptr);
  }
  if (tables != tables_before) report(launch, "left its table changed");
  for (std::size_t i = 0; i < launch.writes.size(); ++i) {
    const Buffer& buffer = loaded.program().buffers[launch.writes[i]];
    if (padding(loaded, launch.writes[i]) != padding_before[i] ||
        !margins_intact(loaded.storage().around(buffer)))
      report(launch, fmt::format("wrote outside '{}'", buffer.name));
  }
}

}  // namespace

/// A generated kernel combines its partial results in a fixed order. So it runs twice from the same state, in
/// opposite orders, and any bit that differs shows a race.
void run_checked(EmulatorRuntime& runtime, LoadedProgram& loaded, int launch) {
  const Program& program = loaded.program();
  const Launch& kernel = program.launches[launch];
  loaded.join(launch);
  const WatchdogScope watchdog(fmt::format("a block of kernel '{}'", kernel.name));
  const std::vector<std::string> before = copies(loaded, kernel, content);
  run_grid(runtime, loaded, launch, Order::Backward);
  const std::vector<std::string> backward = copies(loaded, kernel, content);
  for (std::size_t i = 0; i < before.size(); ++i)
    std::memcpy(loaded.address(kernel.writes[i]), before[i].data(), before[i].size());
  run_grid(runtime, loaded, launch, Order::Forward);
  for (std::size_t i = 0; i < backward.size(); ++i) {
    if (content(loaded, kernel.writes[i]) == backward[i] ||
        may_depend_on_order(loaded.graph(), program.buffers[kernel.writes[i]].node))
      continue;
    report(kernel, fmt::format("has a race: '{}' depends on the order in which its threads run",
                               program.buffers[kernel.writes[i]].name));
  }
}

}  // namespace fusescope::emulator
