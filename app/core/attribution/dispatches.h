// A trace's kernels, grouped by the op that launched them.
#pragma once

#include <string_view>
#include <vector>

#include "profiler/trace/host.h"

namespace fusescope::step {

/// A kernel, copy or memset on a GPU. With no GPU, an op on one of the CPU's threads.
struct KernelRun {
  double start = 0;
  double end = 0;
  trace::TextId name{};
  int stream = 0;
  std::int64_t bytes = 0;
  int api_call = -1;  ///< The trace's call that launched it, if that was recorded.
  int dispatch = 0;
};

/// One op's kernels, or one kernel that no op launched, as in a CUDA graph.
struct Dispatch {
  double time = 0;  ///< Of its first launch, on the host.
  trace::Context context;
  std::vector<int> runs;
  bool was_launched = true;  ///< False if that was before the trace began.

  bool is_op() const { return context.op != trace::kNoRange; }
};

struct Activity {
  const trace::Trace& trace;
  const trace::Host& host;
  bool on_gpu = true;
  int device = -1;                   ///< The busiest GPU. -1 with none.
  std::vector<KernelRun> runs;       ///< By start.
  std::vector<Dispatch> dispatches;  ///< In the order of their launches.

  /// The op's, or else the kernel's.
  std::string_view name_of(const Dispatch& dispatch) const;
};

/// Throws UserError for a trace with nothing to report.
Activity activity_of(const trace::Trace& trace, const trace::Host& host);

bool is_communication(std::string_view kernel);

}  // namespace fusescope::step
