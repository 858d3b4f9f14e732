#pragma once

#include <map>
#include <string>
#include <string_view>

#include "engine/graph/tensor_type.h"

namespace fusescope {

/// Row-major and little-endian.
struct StoredTensor {
  DType dtype = DType::F32;
  Shape shape;
  std::string bytes;

  bool operator==(const StoredTensor&) const = default;
};

using StoredTensors = std::map<std::string, StoredTensor>;

/// Throws UserError, which names `file` and the key at fault.
[[nodiscard]] StoredTensors parse_safetensors(std::string_view content, const std::string& file);

[[nodiscard]] std::string to_safetensors(const StoredTensors& tensors);

}  // namespace fusescope
