#pragma once

#include <memory>
#include <span>
#include <vector>

#include "profiler/runtime/common/kernel_launch.h"

namespace fusescope {

struct CudaRuntime;
struct EmulatorRuntime;

/// Each buffer where the memory plan puts it. `inputs` are in the graph's order. A caller may then move a
/// buffer out of the arena, such as an output, together with those that it overwrites in place.
Addresses planned_addresses(const Program& program, std::span<std::byte* const> inputs, std::byte* arena);

/// Those of the launches that have a kernel to compile, in order.
std::vector<KernelLaunch> kernel_launches(std::span<const Launch> launches);

/// A program that is loaded once, and then runs on any memory and stream. It allocates no device memory and
/// synchronises no stream. A runtime and its executables take one thread's call at a time, on a GPU with that
/// GPU current. Runs that may overlap on two streams need a runtime each, as some split reductions count
/// their blocks in their module. Every call throws DeviceError.
class Executable {
 public:
  /// Plans the library calls, and compiles the kernels that are not cached: for a GPU, in the background. The
  /// arguments must outlive it. Throws UserError for a launch that the device or the rank count cannot run.
  Executable(CudaRuntime& runtime, const Graph& graph, const Program& program);
  Executable(EmulatorRuntime& runtime, const Graph& graph, const Program& program);

  /// What Addresses must have beside the program's buffers.
  std::int64_t table_bytes() const { return table_offsets_.back(); }
  /// A bound, which may fall once the launches have finished compiling.
  std::int64_t workspace_bytes() const;
  std::int64_t workspace_bytes(int launch) const { return launches_[launch]->workspace_bytes(); }

  /// Whether the launch would first have to wait for its kernel.
  bool is_compiling(int launch) const { return launches_[launch]->is_compiling(); }
  /// Waits for the kernels, and gives an entry for each launch. Throws UserError for one that is past the
  /// GPU's limits.
  std::vector<CompiledKernel> finish_compiling();

  /// Sets the memory of the launches that are enqueued from now on, and writes the tables on `stream`. An
  /// earlier run must have been joined, but need not have ended. Throws UserError for a misaligned address.
  void bind(const Addresses& addresses, StreamHandle stream);
  /// The same for the launches from `first` up to `end`. The caller vouches for the addresses that they use.
  void bind(int first, int end, const Addresses& addresses, StreamHandle stream);

  /// Enqueues the whole program, and joins its collectives. A launch that is not run does nothing.
  void run(StreamHandle stream);
  /// Enqueues the launches from `first` up to `end`. Collectives that overlap later ones stay in flight.
  void run(int first, int end, StreamHandle stream);
  /// Makes `stream` wait for the collectives that must end before `launch`, which may be the launch count.
  void join(int launch, StreamHandle stream);

  /// One launch in two steps, so that a timer can go between them. `prepare` enqueues what the launch must
  /// wait for, and returns the stream to give to `enqueue`. With `is_next`, the caller has enqueued nothing
  /// that writes the program's memory since the launch before, so the two may overlap.
  StreamHandle prepare(int launch, StreamHandle stream);
  void enqueue(int launch, StreamHandle own, bool is_next);

 private:
  template <typename Runtime>
  void load(Runtime& runtime, const Graph& graph);

  const Program& program_;
  std::vector<std::unique_ptr<LoadedLaunch>> launches_;
  std::vector<std::int64_t> table_offsets_{0};  ///< Where each launch's table starts, and the last one ends.
  TableWriter write_table_;
  bool is_compiled_ = false;
  bool is_bound_ = false;
  std::vector<int> in_flight_;
};

}  // namespace fusescope
