#include "engine/graph/dtype.h"

#include <array>

namespace fusescope {
namespace {

struct Row {
  std::string_view name;
  int bytes;
};

// In the order of DType.
constexpr std::array kRows{Row{"b8", 1},  Row{"u8", 1},       Row{"i8", 1},    Row{"u16", 2},
                           Row{"i16", 2}, Row{"u32", 4},      Row{"i32", 4},   Row{"u64", 8},
                           Row{"i64", 8}, Row{"f16", 2},      Row{"bf16", 2},  Row{"f32", 4},
                           Row{"f64", 8}, Row{"f8e4m3fn", 1}, Row{"f8e5m2", 1}};

}  // namespace

std::string_view name_of(DType dtype) { return kRows[static_cast<std::size_t>(dtype)].name; }

std::optional<DType> dtype_named(std::string_view name) {
  for (std::size_t i = 0; i < kRows.size(); ++i) {
    if (kRows[i].name == name) return static_cast<DType>(i);
  }
  return std::nullopt;
}

int size_of(DType dtype) { return kRows[static_cast<std::size_t>(dtype)].bytes; }

}  // namespace fusescope
