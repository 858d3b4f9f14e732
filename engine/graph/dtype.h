#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace fusescope {

enum class DType : std::uint8_t { Bool, U8, I8, U16, I16, U32, I32, U64, I64, F16, BF16, F32, F64 };

/// As FX text spells it: "bf16", "b8".
std::string_view name_of(DType dtype);
std::optional<DType> dtype_named(std::string_view name);

/// Bytes an element.
int size_of(DType dtype);

constexpr bool is_float(DType dtype) { return dtype >= DType::F16; }
constexpr bool is_half(DType dtype) { return dtype == DType::F16 || dtype == DType::BF16; }

/// The type that arithmetic on `dtype` is done in: f32 for the 16-bit floats.
constexpr DType compute_type(DType dtype) { return is_half(dtype) ? DType::F32 : dtype; }

}  // namespace fusescope
