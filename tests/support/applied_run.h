#pragma once

#include <fmt/core.h>

#include <string>

#include "tests/support/debug_folder.h"
#include "tests/support/trace_text.h"

namespace fusescope::testing {

/// What `capture` leaves of debug_folder.h's graphs, with invented times: 700 us of kernels in a step of
/// 1000. With our back end, it runs the backward in 140 us in place of 350, and a step takes 600.
inline void write_measured_run(const TempDir& folder, bool has_our_backend, int our_kernels = 2) {
  write_debug_run(folder);
  TraceText trace;
  for (int step = 0; step < 2; ++step) {
    trace.mark_step();
    trace.allocate(1, has_our_backend ? 3 << 20 : 4 << 20);
    call_forward(trace);
    if (has_our_backend) {
      trace.begin("fusescope::graph model__0_backward_3.1", "cpu_op");
      trace.replay({{"nvjet_b", 100}});
      trace.replay({{"fused_kernel", 30}});
      if (our_kernels == 2) trace.replay({{"fused_kernel", 10}});
      trace.end();
    } else {
      call_backward(trace);
    }
    trace.synchronise();
    trace.allocate(1, -trace.allocated);
  }
  trace.mark_step();
  folder.write("rank0.trace.json", trace.json());
  folder.write("rank0.step.json", !has_our_backend ? R"({"version": 1, "step_us": [1000, 1010, 1020]})" : R"({
"version": 1, "step_us": [600, 610, 620], "compile_options": {"triton.cudagraphs": "True"}, "graphs": [
 {"folder": "run/model__0_forward_1.0", "backend": {"by": "inductor", "why": "its code is faster",
   "launches": [{"name": "mm", "by": "inductor", "nodes": ["mm"], "why": "its code is faster"}],
   "decisions": [{"decision": "sin.block=64", "followed": false, "why": "Inductor has no such knob"},
                 {"decision": "mul.fuse=off", "followed": false, "why": "this graph has no node 'mul'"}]}},
 {"folder": "run/model__0_backward_3.1", "backend": {"by": "fusescope", "why": "ours is faster",
   "launches": [{"name": "mm_2", "by": "library", "nodes": ["mm_2"], "why": "ours is faster"},
                {"name": "fused_mul", "by": "fusescope", "nodes": ["mul"], "why": "ours is faster"},
                {"name": "fused_div_1", "by": "fusescope", "nodes": ["div_1"], "why": "ours is faster"}],
   "decisions": [{"decision": "mul.fuse=off", "followed": true, "why": ""}]}}]})");
}

/// A shell command that leaves `run` as its capture.
inline std::string leaving(const TempDir& run) {
  return fmt::format(
      R"(cp -r '{}'/* "$FUSESCOPE_CAPTURE_DIR"; mkdir "$FUSESCOPE_CAPTURE_DIR/torch_compile_debug")",
      run.path().string());
}

}  // namespace fusescope::testing
