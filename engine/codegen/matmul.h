#pragma once

#include <optional>

#include "engine/codegen/writer.h"
#include "engine/memory/lifetimes.h"
#include "engine/schedule/matmul_tiling.h"

namespace fusescope {

/// The scratch that each block of Hopper's kernel needs, for its two tensor maps.
inline constexpr std::int64_t kTensorMapsBytes = 256;

/// Writes the kernel of a GroupedMatmul node, and returns it without its source. One with a `tiling` still
/// runs where it is not compiled for sm_90a, as on the emulator.
KernelCall write_grouped_matmul(Writer& out, const Graph& graph, NodeId node, const Lifetimes& lifetimes,
                                const std::optional<HopperTiling>& tiling);

}  // namespace fusescope
