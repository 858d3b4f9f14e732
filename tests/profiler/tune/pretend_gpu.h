#pragma once

#include <cmath>

#include "profiler/support/hash.h"
#include "profiler/tune/tuning_device.h"

namespace fusescope::testing {

/// A GPU whose times, and troubles, follow from a kernel's block size. The best is 512.
class PretendGpu : public TuningDevice {
 public:
  int faults_at = 0;
  int hangs_at = 0;
  int spills_at = 0;
  int does_not_compile_at = 0;
  int wrong_at = 0;
  bool one_binary = false;
  bool is_broken = false;
  /// What each launch after the first takes at best; the first takes 100.
  double extra_launch_us = 100;
  /// When not empty, a launch takes 100, and half as long again with this implementation.
  std::string slow_impl;
  std::function<void()> on_timing;
  std::vector<std::shared_ptr<const Program>> timed_briefly;

  const DeviceInfo& device() override { return info_; }

  std::vector<Build> build(const std::vector<std::string>& sources,
                           const std::stop_token& /*stop*/) override {
    std::vector<Build> builds;
    for (const std::string& source : sources) {
      const auto has_block = [&](int block) {
        return source.find(fmt::format("__launch_bounds__({})", block)) != std::string::npos;
      };
      builds.push_back({.facts = {.registers = 32, .spill_bytes = has_block(spills_at) ? 64 : 0},
                        .binary_hash = one_binary ? "same" : hash_of({source}),
                        .error = has_block(does_not_compile_at) ? "ptxas gave up" : ""});
    }
    return builds;
  }

  void time(const TimingRequest& request, const std::function<void(Timing)>& pass_on,
            const std::stop_token& stop) override {
    for (const auto& program : request.programs) {
      if (stop.stop_requested()) throw Cancelled();
      if (!request.thresholds.empty()) timed_briefly.push_back(program);
      pass_on({measure(*program)});
      if (on_timing) on_timing();
    }
  }

  RunResult run(const RunRequest& request) override {
    RunResult result{.check = {CheckStatus::Passed}, .measurement = measure(*request.program)};
    if (has_block(*request.program, wrong_at))
      return {.check = {CheckStatus::Failed, {{.name = "y", .detail = "is off"}}}};
    if (!request.baseline) return result;
    result.baseline = measure(*request.baseline);
    result.verdict =
        result.measurement->time.median < result.baseline->time.median ? Verdict::Faster : Verdict::Same;
    return result;
  }

  static bool has_block(const Program& program, int block) {
    return block > 0 && std::ranges::any_of(program.launches, [&](const Launch& launch) {
             return launch.facts.block == block;
           });
  }

 private:
  Measurement measure(const Program& program) const {
    if (is_broken || has_block(program, faults_at)) throw DeviceError("an illegal address");
    if (has_block(program, hangs_at)) throw DeviceHang("a timed run did not finish");
    Measurement measurement{.method = "pretended"};
    double total = 0;
    for (const Launch& launch : program.launches) {
      const double off = std::log2(launch.facts.block / 512.0);
      double time = (total == 0 ? 100 : extra_launch_us) + (off > 0 ? 5 * off : -10 * off);
      if (!slow_impl.empty()) time = launch.facts.impl == slow_impl ? 150 : 100;
      measurement.launch_samples_us.push_back({time});
      total += time;
    }
    measurement.samples_us = {total};
    measurement.time = {total, total, total};
    return measurement;
  }

  DeviceInfo info_{.name = "pretended GPU", .is_gpu = true};
};

}  // namespace fusescope::testing
