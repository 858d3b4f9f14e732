#pragma once

#include <cstddef>
#include <cstdint>

#include "engine/graph/dtype.h"

// Questions about a device's memory whose answers are small.
namespace fusescope {

/// It starts at a multiple of 16 bytes.
struct ByteRange {
  const std::byte* first = nullptr;
  std::int64_t bytes = 0;
};

/// A hash of a range's bytes. Only those of one device can be compared.
using Digest = std::uint64_t;

/// A row-major matrix, cut into cells of near-equal size that are not empty.
struct CellGrid {
  const std::byte* first = nullptr;
  DType dtype = DType::F32;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t cells_down = 0;
  std::int64_t cells_across = 0;
};

struct CellTally {
  std::int64_t finite = 0;
  std::int64_t nan = 0;
  std::int64_t infinite = 0;
  double min = 0;
  double max = 0;
  double origin = 0;  ///< The sums are of distances from this, so that a large mean does not drown them.
  double sum = 0;
  double squares = 0;
};

}  // namespace fusescope
