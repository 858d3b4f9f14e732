#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/graph/dtype.h"

namespace fusescope {

using Shape = std::vector<std::int64_t>;

struct TensorType {
  DType dtype = DType::F32;
  Shape shape;
  Shape strides;  ///< In elements, one an axis, never negative.

  bool operator==(const TensorType&) const = default;
};

std::int64_t element_count(const Shape& shape);
inline std::int64_t element_count(const TensorType& type) { return element_count(type.shape); }

/// Bytes of the elements alone.
std::int64_t dense_bytes(const TensorType& type);
/// Bytes from the first element to the end of the last, gaps included.
std::int64_t storage_bytes(const TensorType& type);

/// Row-major.
TensorType contiguous(DType dtype, const Shape& shape);
/// The axes from the slowest in memory to the fastest. Broadcast axes keep their place.
std::vector<int> axis_order(const TensorType& type);
/// No gaps and no overlap, with the axes in `order`, slowest first.
TensorType dense(DType dtype, const Shape& shape, const std::vector<int>& order);
/// Whether the elements fill their storage exactly once, in any axis order.
bool is_dense(const TensorType& type);
/// Whether two elements may share an address.
bool may_overlap(const TensorType& type);

/// "[4, 8]".
std::string to_string(const Shape& shape);
/// "bf16[4, 8]".
std::string to_string(const TensorType& type);

}  // namespace fusescope
