#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "engine/program/program.h"
#include "profiler/results/requests.h"

struct CUstream_st;

namespace fusescope {

/// A cudaStream_t. The emulator ignores it, and runs each launch before it returns.
using StreamHandle = CUstream_st*;

/// The memory of a run, all of it the caller's. Each address is a multiple of kBufferAlignment, and memory
/// can be read up to the next multiple after its end. Kernels and cuBLASLt's algorithms are chosen on that
/// promise.
struct Addresses {
  IdVector<BufferId, std::byte*> buffers;
  std::byte* tables = nullptr;     ///< Binding fills it, and runs need it intact.
  std::byte* workspace = nullptr;  ///< The libraries'. Programs on one stream can share it.

  std::byte* of(const TensorRef& tensor) const {
    return buffers[tensor.buffer] + tensor.offset * size_of(tensor.type.dtype);
  }
};

struct CompiledKernel {
  KernelFacts facts;
  double background_ms = 0;  ///< How long the program's new kernels took to compile, if loading did not wait.
};

/// One launch, prepared for one device. Executable says what each call must do.
class LoadedLaunch {
 public:
  virtual ~LoadedLaunch() = default;

  virtual std::int64_t workspace_bytes() const { return 0; }
  /// Takes bytes of the tables from `offset` on, and returns how many. A kernel's are its own affair.
  virtual std::int64_t claim_table(std::int64_t /*offset*/) { return 0; }
  virtual bool is_compiling() const { return false; }
  virtual CompiledKernel finish_compiling() { return {}; }

  virtual void bind(const Addresses& /*addresses*/, StreamHandle /*stream*/) {}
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
