// A torch.profiler trace, less what a report does not need. Times are in microseconds.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/support/ids.h"

namespace fusescope::trace {

/// A trace repeats a few thousand texts millions of times. The first is the empty one.
enum class TextId : std::uint32_t {};

/// An op or a record_function on one of the host's threads.
struct Range {
  double start = 0;
  double end = 0;
  TextId name{};
  TextId shapes{};  ///< "4096,2048,;2048,512,;", with nothing before the ';' of a number or a list.
  TextId dtypes{};  ///< "c10::BFloat16;c10::BFloat16;".
  int thread = 0;
  bool is_annotation = false;
  std::int64_t sequence = -1;  ///< Autograd's number, which an op shares with its backward.
};

/// A call of CUDA's runtime or driver.
struct ApiCall {
  double start = 0;
  double end = 0;
  TextId name{};
  int thread = 0;
  std::int64_t correlation = -1;
};

/// A kernel, copy or memset on a GPU.
struct GpuEvent {
  double start = 0;
  double end = 0;
  TextId name{};
  int device = 0;
  int stream = 0;
  std::int64_t correlation = -1;  ///< That of the call that launched it.
  std::int64_t bytes = 0;         ///< Of a copy or a memset.
};

/// An entry in the history of PyTorch's allocator.
struct Allocation {
  double time = 0;
  int thread = 0;
  int device = -1;  ///< -1 is the CPU.
  std::int64_t address = 0;
  std::int64_t bytes = 0;  ///< Negative when it is freed.
  std::int64_t total = 0;
  std::int64_t reserved = 0;
};

struct Gpu {
  int id = 0;
  std::string name;
  int architecture = 0;
  int multiprocessors = 0;
  std::int64_t bytes = 0;
};

/// Each list is in the order of its starts.
struct Trace {
  std::string file;
  IdVector<TextId, std::string> texts;
  int threads = 0;
  std::vector<Range> ranges;  ///< Of two that start together, the outer one is first.
  std::vector<ApiCall> api_calls;
  std::vector<GpuEvent> gpu_events;
  std::vector<Allocation> allocations;
  std::vector<Gpu> gpus;
  std::optional<int> rank;

  const std::string& operator[](TextId id) const { return texts[id]; }
};

/// Reads a Chrome trace, gzipped or not, as a stream. Throws UserError.
Trace read_trace(const std::string& path);

}  // namespace fusescope::trace
