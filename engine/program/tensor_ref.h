#pragma once

#include <cstdint>

#include "engine/graph/tensor_type.h"
#include "engine/support/ids.h"

namespace fusescope {

/// A strided window on a buffer.
struct TensorRef {
  BufferId buffer{};
  std::int64_t offset = 0;  ///< In elements.
  TensorType type;
};

}  // namespace fusescope
