#pragma once

#include "engine/lower/body.h"

namespace fusescope {

/// The conditions that a load from `tensor` still needs, where only the points in `mask` use its value. A
/// load that is never out of bounds may be made for other points too, so that the edge of a padding does not
/// break its vectors up.
Mask mask_for_load(const TensorType& tensor, const Index& address, Mask mask);

}  // namespace fusescope
