// The most that a GPU can do: the roofs of a roofline.
#pragma once

#include <cstdint>
#include <string_view>

#include "engine/program/program.h"
#include "engine/program/target.h"

namespace fusescope {

/// The units that do a launch's arithmetic, from the slowest.
enum class Pipe : std::uint8_t { Fp32, Tensor16, Tensor8 };

/// "fp32", "16-bit matmul" or "FP8 matmul".
std::string_view name_of(Pipe pipe);
Pipe pipe_of(const Program& program, const Launch& launch);

/// Rates are for each second.
struct Roofs {
  double bytes = 0;  ///< Of a large copy: measured on a GPU, and else assumed.
  /// The nominal peaks of operations, at the highest clock. They are 0 where they are not known.
  double fp32 = 0;
  double tensor = 0;  ///< Of dense 16-bit matmuls.
  double fp8 = 0;

  double peak(Pipe pipe) const;
  /// The least time that the roofs allow.
  double least_us(double flops, double moved_bytes, Pipe pipe) const;
};

/// With a clock of 0, that of the architecture's common card.
Roofs roofs_of(const Target& target, double clock_mhz);

}  // namespace fusescope
