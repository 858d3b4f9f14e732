#include "engine/program/roofs.h"

#include <algorithm>
#include <array>

namespace fusescope {
namespace {

/// Operations for each multiprocessor and clock, with a multiply-add as two.
struct ArchitectureRates {
  int architecture = 0;
  double fp32 = 0;
  double tensor = 0;
  double usual_clock_mhz = 0;
};

// From NVIDIA's data sheets. GeForce cards have half the tensor rate when they accumulate in fp32.
constexpr auto kArchitectureRates = std::to_array<ArchitectureRates>({{70, 128, 1024, 1530},
                                                                      {75, 128, 1024, 1590},
                                                                      {80, 128, 2048, 1410},
                                                                      {86, 256, 1024, 1695},
                                                                      {89, 256, 1024, 2520},
                                                                      {90, 256, 4096, 1980},
                                                                      {100, 256, 8192, 1965},
                                                                      {103, 256, 8192, 1965},
                                                                      {120, 256, 1024, 2407}});
/// The most that a multiprocessor's four schedulers can issue.
constexpr ArchitectureRates kOtherArchitecture{0, 256, 0, 0};
constexpr int kFirstWithFp8 = 89;

}  // namespace

std::string_view name_of(Pipe pipe) {
  if (pipe == Pipe::Fp32) return "fp32";
  return pipe == Pipe::Tensor16 ? "16-bit matmul" : "FP8 matmul";
}

Pipe pipe_of(const Program& program, const Launch& launch) {
  if (!launch.facts.uses_tensor_cores) return Pipe::Fp32;
  const auto holds_fp8 = [&](BufferId id) { return is_fp8(program.buffers[id].type.dtype); };
  return std::ranges::any_of(launch.reads, holds_fp8) ? Pipe::Tensor8 : Pipe::Tensor16;
}

double Roofs::peak(Pipe pipe) const {
  if (pipe == Pipe::Fp32) return fp32;
  return pipe == Pipe::Tensor16 ? tensor : fp8;
}

double Roofs::least_us(double flops, double moved_bytes, Pipe pipe) const {
  return 1e6 * std::max(moved_bytes / bytes, peak(pipe) > 0 ? flops / peak(pipe) : 0);
}

Roofs roofs_of(const Target& target, double clock_mhz) {
  const auto* known =
      std::ranges::find(kArchitectureRates, target.architecture, &ArchitectureRates::architecture);
  const ArchitectureRates& rates = known != kArchitectureRates.end() ? *known : kOtherArchitecture;
  const double cycles = 1e6 * (clock_mhz > 0 ? clock_mhz : rates.usual_clock_mhz) * target.multiprocessors;
  const double tensor = cycles * rates.tensor;
  return {1e6 * target.copy_bytes_per_us, cycles * rates.fp32, tensor,
          target.architecture >= kFirstWithFp8 ? 2 * tensor : tensor};
}

}  // namespace fusescope
