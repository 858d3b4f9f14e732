#pragma once

#include <memory>
#include <vector>

#include "app/gui/model/figures.h"
#include "app/gui/model/profiles.h"
#include "engine/program/roofs.h"

namespace fusescope::gui {

/// A kernel, with both launches of a split reduction.
struct RoofPoint {
  int launch = 0;  ///< Its first.
  double operations = 0;
  double bytes = 0;
  double time_us = 0;
  Pipe pipe = Pipe::Fp32;
  std::vector<int> before;  ///< The baseline's points that computed some of its nodes.

  /// A logarithmic axis has no place for 0.
  bool has_place() const { return operations > 0 && bytes > 0; }
  double intensity() const { return operations / bytes; }
  double rate() const { return 1e6 * operations / time_us; }
  /// The least time that the roofs allow, over its time.
  double share_of(const Roofs& roofs) const;
};

enum class ByteCount : std::uint8_t {
  Compulsory,  ///< Each byte that a kernel must read or write, once.
  Counted,     ///< What the hardware counted to and from DRAM.
};

struct Roofline {
  Basis basis = Basis::Estimate;
  ByteCount bytes = ByteCount::Compulsory;
  Roofs roofs;
  std::shared_ptr<const Program> program;  ///< Whose launches `points` are: an earlier one, when it is stale.
  std::vector<RoofPoint> points;           ///< Collectives and opaque launches have none.
  std::shared_ptr<const Program> baseline;  ///< Null when it is `program`.
  /// Empty when the baseline has no times or bytes of the same kind.
  std::vector<RoofPoint> baseline_points;
};

/// Whether the latest run's program has had its DRAM bytes counted.
bool has_counted_bytes(const Snapshot& snapshot, const Profiles& profiles);

/// Bytes are compulsory unless counted ones are `wanted` and there.
Roofline roofline_of(const Snapshot& snapshot, const Profiles& profiles, ByteCount wanted);

}  // namespace fusescope::gui
