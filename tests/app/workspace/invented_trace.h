#pragma once

#include <fmt/core.h>

#include <string>

#include "tests/support/debug_folder.h"

namespace fusescope::testing {

/// A torch.profiler trace of two steps of write_debug_run's graphs. Its times are invented: in a step the
/// forward's kernels take 40, 10, 200 and 50 us, and the backward's 60 and 400.
inline std::string invented_trace() {
  std::string events;
  double now = 1000;
  int correlation = 0;
  const auto add = [&](std::string_view category, std::string_view name, double start, double length) {
    events += fmt::format(R"({}{{"ph":"X","cat":"{}","name":"{}","tid":1,"ts":{},"dur":{},)"
                          R"("args":{{"correlation":{},"device":0,"stream":7}}}})",
                          events.empty() ? "" : ",\n", category, name, start, length, correlation);
  };
  const auto launch = [&](std::string_view op, std::string_view kernel, double us) {
    ++correlation;
    add("cpu_op", op, now + 1, 8);
    add("cuda_runtime", "cudaLaunchKernel", now + 2, 5);
    add("kernel", kernel, now + 8, us);
    now += us + 10;
  };
  const auto triton = [&](std::string_view kernel, double us) { launch(kernel, kernel, us); };
  for (int step = 0; step < 2; ++step) {
    add("user_annotation", fmt::format("ProfilerStep#{}", step), now - 1, 830);
    add("user_annotation", "## Call CompiledFxGraph forward ##", now, 339);
    launch("aten::mm", "gemm", 40);
    triton("triton_poi_fused_sin_0", 10);
    triton("triton_per_fused_div_sum_1", 200);
    launch("aten::mm", "gemm", 50);
    add("user_annotation", "## Call CompiledFxGraph backward ##", now, 479);
    launch("aten::mm", "gemm", 60);
    triton("triton_poi_fused_div_mul_0", 400);
    now += 11;
  }
  return R"({"deviceProperties":[{"id":0,"name":"NVIDIA H100","computeMajor":9,"computeMinor":0,"numSms":132}],)"
         "\n\"traceEvents\":[\n" +
         events + "]}\n";
}

inline constexpr const char* kTraceFile = "run/step.trace.json";

/// Returns the capture's folder.
inline std::string write_traced_run(const TempDir& folder) {
  write_debug_run(folder);
  write_in(folder, kTraceFile, invented_trace());
  return folder.path() / "run";
}

}  // namespace fusescope::testing
