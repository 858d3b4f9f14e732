#include "engine/lower/load_mask.h"

#include <algorithm>

namespace fusescope {
namespace {

// So few loads are spared that testing for them costs more.
bool nearly_always_holds(const Condition& condition) {
  const std::int64_t values = condition.index.max() - condition.index.min() + 1;
  const std::int64_t inside =
      std::min(condition.high, condition.index.max() + 1) - std::max(condition.low, condition.index.min());
  return 8 * inside >= 7 * values;
}

}  // namespace

Mask mask_for_load(const TensorType& tensor, const Index& address, Mask mask) {
  if (mask.empty() || address.min() < 0 || address.max() >= storage_bytes(tensor) / size_of(tensor.dtype))
    return mask;
  std::erase_if(mask, nearly_always_holds);
  return mask;
}

}  // namespace fusescope
