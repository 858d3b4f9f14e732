#pragma once

#include <optional>
#include <string_view>
#include <variant>
#include <vector>

#include "engine/import/aten/tensors.h"

namespace fusescope::aten {

/// The types of a tuple's items, as far as they are known.
using ItemTypes = std::vector<std::optional<TensorType>>;
using OpaqueTypes = std::variant<ItemTypes, TensorType>;

/// What an op that stays opaque returns, for files that do not say. `op` has no namespace or overload. With
/// no rule for the op or for these arguments, it is a tuple of which nothing is known.
OpaqueTypes opaque_types(const GraphBuilder& builder, Tensors& tensors, std::string_view op,
                         const Value::List& arguments);

}  // namespace fusescope::aten
