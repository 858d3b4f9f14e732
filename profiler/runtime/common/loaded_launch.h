#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "engine/program/program.h"
#include "profiler/results/requests.h"

struct CUstream_st;

namespace fusescope {

/// A cudaStream_t. The emulator ignores it, and runs each launch before it returns.
using StreamHandle = CUstream_st*;

/// Kernels and the libraries' algorithms are chosen on the promise that each address is a multiple of this,
/// and that memory can be read up to the next multiple after its end.
inline constexpr std::int64_t kAddressAlignment = 16;

/// The memory of a run, all of it the caller's.
struct Addresses {
  IdVector<BufferId, std::byte*> buffers;
  std::byte* tables = nullptr;     ///< Binding fills it, and runs need it intact.
  std::byte* workspace = nullptr;  ///< The libraries'. Programs on one stream can share it.

  std::byte* of(const TensorRef& tensor) const {
    return buffers[tensor.buffer] + tensor.offset * size_of(tensor.type.dtype);
  }
};

/// Puts words in the device's memory, in the stream's order. They need not outlive the call.
using TableWriter = std::function<void(std::byte* to, std::span<const std::int64_t> words, StreamHandle)>;

struct CompiledKernel {
  KernelFacts facts;
  double background_ms = 0;  ///< How long the program's new kernels took to compile, if loading did not wait.
};

/// One launch, prepared for one device. Executable says what each call must do.
class LoadedLaunch {
 public:
  virtual ~LoadedLaunch() = default;

  /// A bound, which may fall once it has finished compiling.
  virtual std::int64_t workspace_bytes() const { return 0; }
  /// Takes bytes of the tables from `offset` on, and returns how many.
  virtual std::int64_t claim_table(std::int64_t /*offset*/) { return 0; }
  virtual bool is_compiling() const { return false; }
  virtual CompiledKernel finish_compiling() { return {}; }

  virtual void bind(const Addresses& /*addresses*/) {}
  /// The words of the table that it claimed.
  virtual std::vector<std::int64_t> table(const Addresses& /*addresses*/) const { return {}; }
  /// Returns the stream to enqueue it on. If that is another, it first waits for `stream`.
  virtual StreamHandle fork(StreamHandle stream) { return stream; }
  virtual void enqueue(StreamHandle /*stream*/) {}
  /// The same, straight after an earlier launch of its program. It may then start before that one ends.
  virtual void enqueue_next(StreamHandle stream) { enqueue(stream); }
  /// Makes `stream` wait for a launch that overlaps others.
  virtual void join(StreamHandle /*stream*/) {}
};

/// Prepares a library's call for a device, with all ranks calling together. It is specialised for each
/// runtime beside each library's code, so a kind of call that a device lacks does not link. Throws UserError
/// for a call that the library cannot make.
template <typename Runtime, typename Call>
std::unique_ptr<LoadedLaunch> load_call(Runtime& runtime, const Graph& graph, const Launch& launch,
                                        const Call& call, const Addresses& placeholders);

}  // namespace fusescope
