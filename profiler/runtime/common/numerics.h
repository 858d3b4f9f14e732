#pragma once

#include <compare>

namespace fusescope {

/// PyTorch's switches for the libraries. They change no generated kernel.
struct Numerics {
  bool tf32_matmuls = false;
  bool tf32_convolutions = false;
  bool deterministic = false;

  auto operator<=>(const Numerics&) const = default;
};

}  // namespace fusescope
