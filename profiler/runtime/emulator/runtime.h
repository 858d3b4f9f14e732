#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "profiler/runtime/emulator/grid_runner.h"
#include "profiler/runtime/emulator/host_compiler.h"
#include "profiler/support/peers.h"

namespace fusescope {

/// What the executables of one emulated rank share. They run on host memory, on the calling thread.
struct EmulatorRuntime {
  Peers& peers = no_peers();
  /// Called often during a launch, from any thread. It may throw to end the launch part of the way through.
  std::function<void()> checkpoint = [] {};
  emulator::Order order = emulator::Order::Forward;
  emulator::HostCompiler compiler;
  std::map<emulator::HostKernel*, KernelLaunch> unbuilt;  ///< Kernels that are loaded, by where each goes.
};

/// They are built when one is first bound, together with those of the program's calls.
std::vector<std::unique_ptr<LoadedLaunch>> load_kernels(EmulatorRuntime& runtime,
                                                        std::span<const KernelLaunch> kernels);
TableWriter table_writer(EmulatorRuntime& runtime);

}  // namespace fusescope
