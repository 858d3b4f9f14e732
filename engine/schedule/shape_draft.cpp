#include "engine/schedule/shape_draft.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

namespace fusescope {

std::int64_t ShapeDraft::load_streams() const { return std::ranges::count(streams, true, &Stream::is_load); }

std::int64_t ShapeDraft::loaded_bytes() const {
  std::int64_t bytes = 0;
  for (const Stream& stream : streams) bytes += stream.is_load ? size_of(stream.dtype) * shape.vector : 0;
  return bytes;
}

std::int64_t ShapeDraft::vectors_in_registers(std::int64_t wanted) const {
  constexpr std::int64_t kMostRegisters = 128;
  const Lanes lanes = lanes_of(body, shape);
  std::int64_t registers = 0;
  for (const ValueId id : live_values(body)) {
    const Value& value = body.values[id];
    if (!is_direct_load(value) || !lanes.is_per_lane(id) || !value.by_row) continue;
    const bool is_packed =
        lanes.stride_of(value.index, value.mask) == Stride::Contiguous || lanes.is_shifted(value);
    registers += is_packed ? std::max(size_of(value.dtype) * shape.vector / 4, 1) : shape.vector;
  }
  while (wanted > 1 && wanted * registers > kMostRegisters) wanted /= 2;
  return wanted;
}

int power_of_two(std::int64_t at_least, int most) {
  return static_cast<int>(
      std::bit_ceil(static_cast<std::uint64_t>(std::clamp<std::int64_t>(at_least, 1, most))));
}

Refusal shape_refusal(std::string why) { return {Rule::LaunchShape, {}, std::move(why)}; }

std::optional<Refusal> why_tile_too_wide(const LaunchShape& shape) {
  if (shape.tile <= shape.block) return std::nullopt;
  return shape_refusal(
      fmt::format("cannot put {} threads side by side in a block of {}", shape.tile, shape.block));
}

}  // namespace fusescope
