#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <vector>

#include "engine/support/text.h"

namespace fusescope::testing {

struct TracedKernel {
  std::string name;
  double us = 0;
  int stream = 7;
};

/// Writes a torch.profiler trace of a host that launches kernels on an H100. An op takes the host 4 us, and a
/// kernel starts 2 us after its launch, or as soon as its stream is free.
class TraceText {
 public:
  void begin(const std::string& name, const char* category = "user_annotation",
             const std::string& arguments = "") {
    open_.push_back({name, category, arguments, host_});
    host_ += 0.25;
  }

  void end() {
    host_ += 0.25;
    const Open& range = open_.back();
    add(range.category, range.name, range.start, host_ - range.start, 1, range.arguments);
    open_.pop_back();
  }

  void mark_step() {
    begin("fusescope::step", "cpu_op");
    end();
  }

  /// `dims` as in "[8, 4], [4, 4]", of two f32 operands.
  void op(const std::string& name, const std::vector<TracedKernel>& kernels, const std::string& dims = "") {
    begin(name, "cpu_op",
          dims.empty() ? "" : fmt::format(R"("Input Dims": [{}], "Input type": ["float", "float"])", dims));
    launch("cudaLaunchKernel", kernels);
    end();
  }

  void triton(const std::string& name, double us) { op(name, {{name, us}}); }
  void replay(const std::vector<TracedKernel>& kernels) { launch("cudaGraphLaunch", kernels); }

  void cpu_op(const std::string& name, double us) {
    begin(name, "cpu_op");
    wait(us - 0.5);
    end();
  }

  void wait(double us) { host_ += us; }

  void synchronise() {
    const double end = std::max(host_, std::ranges::max(free_at_));
    add("cuda_runtime", "cudaStreamSynchronize", host_, end - host_, 1, "");
    host_ = end;
  }

  /// Negative bytes free it. `device` is -1 for the CPU.
  void allocate(int address, std::int64_t bytes, int device = 0) {
    allocated += bytes;
    add("cpu_instant_event", "[memory]", host_, 0, 1,
        fmt::format(
            R"("Device Type": {}, "Device Id": {}, "Addr": {}, "Bytes": {}, "Total Allocated": {}, "Total Reserved": 4194304)",
            device < 0 ? 0 : 1, device, address, bytes, allocated));
    host_ += 0.25;
  }

  std::string json(int rank = 0) const {
    return fmt::format(
        R"({{"deviceProperties": [{{"id": 0, "name": "NVIDIA H100 80GB HBM3", "totalGlobalMem": 85017493504, "computeMajor": 9, "computeMinor": 0, "numSms": 132}}],
"distributedInfo": {{"rank": {}}},
"traceEvents": [
{}
]}}
)",
        rank, join(events_, ",\n"));
  }

  std::int64_t allocated = 0;

 private:
  struct Open {
    std::string name;
    const char* category;
    std::string arguments;
    double start;
  };

  void launch(const char* call, const std::vector<TracedKernel>& kernels) {
    const std::string correlation = fmt::format(R"("correlation": {})", ++correlation_);
    add("cuda_runtime", call, host_, 1, 1, correlation);
    for (const TracedKernel& kernel : kernels) {
      double& free_at = free_at_.at(kernel.stream);
      const double start = std::max(free_at, host_ + 2);
      free_at = start + kernel.us;
      add("kernel", kernel.name, start, kernel.us, kernel.stream,
          fmt::format(R"("device": 0, "stream": {}, {})", kernel.stream, correlation));
    }
    host_ += 3.5;
  }

  void add(const char* category, const std::string& name, double start, double us, int thread,
           const std::string& arguments) {
    events_.push_back(fmt::format(
        R"({{"ph": "X", "cat": "{}", "name": "{}", "tid": {}, "ts": {}, "dur": {}, "args": {{{}}}}})",
        category, name, thread, start, us, arguments));
  }

  std::vector<std::string> events_;
  std::vector<Open> open_;
  std::vector<double> free_at_ = std::vector<double>(32);
  double host_ = 1000;
  int correlation_ = 0;
};

inline constexpr const char* kGraphCall = "## Call CompiledFxGraph None ##";

/// One call of each graph of debug_folder.h. Their kernels take 100, 20, 30 and 200 us, and then 300 and 50.
inline void call_forward(TraceText& trace, const std::string& dims = "[8, 4], [4, 4]") {
  trace.begin(kGraphCall);
  trace.op("aten::mm", {{"Memset (Device)", 1}, {"nvjet_a", 99}}, dims);
  trace.triton("triton_poi_fused_sin_0", 20);
  trace.triton("triton_per_fused_div_sum_1", 30);
  trace.op("aten::mm", {{"nvjet_a", 200}}, dims);
  trace.end();
}

inline void call_backward(TraceText& trace) {
  trace.begin(kGraphCall);
  trace.op("aten::mm", {{"nvjet_b", 300}});
  trace.triton("triton_poi_fused_div_mul_0", 50);
  trace.end();
}

inline std::vector<TracedKernel> forward_kernels() {
  return {{"Memset (Device)", 1},         {"nvjet_a", 99},
          {"triton_poi_fused_sin_0", 20}, {"triton_per_fused_div_sum_1", 30},
          {"nvjet_splitK", 190},          {"cublasLt::splitKreduce_kernel", 10}};
}

}  // namespace fusescope::testing
