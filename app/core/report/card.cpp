#include "app/core/report/card.h"

#include <algorithm>
#include <array>

#include "engine/program/known_targets.h"
#include "engine/support/scan.h"

namespace fusescope::step {
namespace {

// A large copy reaches this share of the nominal bandwidth, as on an H100 and an H200.
constexpr double kCopyShare = 0.9;

// A trace does not give the bandwidth. These are in GB/s, from NVIDIA's data sheets. The first match counts.
constexpr auto kBandwidths = std::to_array<std::pair<std::string_view, double>>({{"H200", 4800},
                                                                                 {"H100 NVL", 3900},
                                                                                 {"H100 PCIe", 2000},
                                                                                 {"H100", 3350},
                                                                                 {"A100-SXM4-40GB", 1555},
                                                                                 {"A100-PCIE-40GB", 1555},
                                                                                 {"A100 80GB PCIe", 1935},
                                                                                 {"A100", 2039},
                                                                                 {"L40", 864},
                                                                                 {"L4", 300},
                                                                                 {"A10", 600},
                                                                                 {"RTX 3090", 936},
                                                                                 {"RTX 4090", 1008},
                                                                                 {"RTX 5090", 1792},
                                                                                 {"B200", 8000}});

Target target_like(const trace::Gpu& gpu) {
  const std::string name = fmt::format("sm_{}", gpu.architecture);
  Target target = std::ranges::count(target_names(), name) > 0 ? target_named(name) : Target();
  if (gpu.multiprocessors > 0) target.multiprocessors = gpu.multiprocessors;
  return target;
}

}  // namespace

void describe_card(const Activity& activity, const trace::StepRecord& record, Report& report) {
  report.on_gpu = activity.on_gpu;
  report.device = activity.on_gpu ? "an unknown GPU" : "CPU";
  if (!activity.on_gpu) return;
  const auto gpu = std::ranges::find(activity.trace.gpus, activity.device, &trace::Gpu::id);
  if (gpu != activity.trace.gpus.end()) {
    report.device = gpu->name;
    report.target = target_like(*gpu);
  }
  const auto* known =
      std::ranges::find_if(kBandwidths, [&](const auto& card) { return has(report.device, card.first); });
  if (record.memory_bytes_per_s > 0) {
    report.target.copy_bytes_per_us = kCopyShare * record.memory_bytes_per_s / 1e6;
  } else if (known != kBandwidths.end()) {
    report.target.copy_bytes_per_us = kCopyShare * known->second * 1e3;
  } else {
    report.notes.push_back(fmt::format("The bandwidth of {} is not known, so the limits use that of an {}.",
                                       report.device, report.target.name));
  }
}

}  // namespace fusescope::step
