#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "profiler/measure/timing.h"
#include "profiler/results/device_error.h"
#include "profiler/results/device_info.h"
#include "profiler/runtime/executable.h"

namespace fusescope {

class Inputs;
class LoadedProgram;
class ReferenceMachine;

/// Owns an allocation on a device, which must outlive it. Freeing it waits for the work queued before.
using DeviceMemory = std::shared_ptr<std::byte>;

/// It starts at a multiple of 16 bytes.
struct ByteRange {
  const std::byte* first = nullptr;
  std::int64_t bytes = 0;
};

/// A hash of a range's bytes. Only those of one device can be compared.
using Digest = std::uint64_t;

/// A row-major matrix, cut into cells of near-equal size that are not empty.
struct CellGrid {
  const std::byte* first = nullptr;
  DType dtype = DType::F32;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t cells_down = 0;
  std::int64_t cells_across = 0;
};

struct CellTally {
  std::int64_t finite = 0;
  std::int64_t nan = 0;
  std::int64_t infinite = 0;
  double min = 0;
  double max = 0;
  double origin = 0;  ///< The sums are of distances from this, so that a large mean does not drown them.
  double sum = 0;
  double squares = 0;
};

struct TimingSetup {
  /// They share one Storage, and outlive the recorder. The first has just run once on `inputs`.
  std::span<const std::unique_ptr<LoadedProgram>> programs;
  const Inputs& inputs;
  CacheMode cache = CacheMode::Cold;
  /// Called before each run. It may throw to abandon the timing.
  std::function<void()> before_run = [] {};
};

/// A worker's GPU or emulator, as one rank: a runtime, with the memory, stream and tools to check and time
/// what it runs. Work is queued in order, and every call throws DeviceError.
class Device {
 public:
  /// `peers` must outlive it.
  explicit Device(Peers& peers) : peers_(peers) {}
  virtual ~Device() = default;

  int rank() const { return peers_.rank(); }
  int rank_count() const { return peers_.rank_count(); }
  Peers& peers() const { return peers_; }
  virtual DeviceInfo info() const = 0;
  virtual StreamHandle stream() const { return nullptr; }

  /// Aligned to kBufferAlignment.
  virtual DeviceMemory allocate(std::int64_t bytes) = 0;
  /// As `allocate`, but set apart so that an access outside it can be caught.
  virtual DeviceMemory allocate_guarded(std::int64_t bytes) = 0;
  /// As `allocate`, but in the host's memory, which a GPU's kernels can read slowly.
  virtual DeviceMemory allocate_on_host(std::int64_t bytes) { return allocate(bytes); }
  /// What is not yet taken, by this process or another.
  virtual std::int64_t free_bytes() const { return info().memory_bytes; }
  /// For Addresses::workspace. The programs that are loaded at one time share it.
  DeviceMemory workspace(std::int64_t bytes);
  /// Gives back memory that is not worth holding between requests.
  virtual void trim() {}

  /// Either side may be the host's memory.
  virtual void copy(std::byte* to, const std::byte* from, std::int64_t bytes) = 0;
  void upload(std::byte* to, std::span<const std::byte> from) { copy(to, from.data(), std::ssize(from)); }
  /// Waits for the queue.
  virtual void download(std::span<std::byte> to, const std::byte* from) {
    copy(to.data(), from, std::ssize(to));
  }
  virtual void fill(std::byte* to, std::byte value, std::int64_t bytes) = 0;
  /// Every rank's `bytes` at `from`, one after another at `to`.
  virtual void gather_ranks(std::byte* to, const std::byte* from, std::int64_t bytes) = 0;

  /// One for each range. This and `tally` wait for the queue.
  virtual std::vector<Digest> digests(std::span<const ByteRange> ranges) = 0;
  /// One for each cell, row by row.
  virtual std::vector<CellTally> tally(const CellGrid& grid) = 0;
  /// Runs the reference's steps on this device's memory.
  virtual ReferenceMachine& reference() = 0;

  virtual Executable load(const Graph& graph, const Program& program) = 0;
  /// Compiles kernels' sources in parallel, ahead of the programs that have them. Only a GPU does.
  virtual std::vector<Build> build(std::span<const std::string> sources) = 0;
  /// Runs one launch so that a fault or a hang is blamed on it: to its end, unless it overlaps later ones.
  virtual void run(LoadedProgram& loaded, int launch) = 0;
  /// Null when the device gives no times.
  virtual std::unique_ptr<Recorder> recorder(const TimingSetup& /*setup*/) { return nullptr; }

 private:
  Peers& peers_;
  std::weak_ptr<std::byte> workspace_;
  std::int64_t workspace_bytes_ = 0;
};

}  // namespace fusescope
