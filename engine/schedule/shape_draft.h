#pragma once

#include "engine/schedule/launch_shape.h"

namespace fusescope {

inline constexpr int kWarp = 32;
inline constexpr int kLargestBlock = 1024;
inline constexpr int kLargestCluster = 8;

/// A launch shape while it is being chosen. Its family and vector are settled before a family's own turn.
struct ShapeDraft {
  const Body& body;
  const KnobValues& request;
  const Target& target;
  std::vector<Stream> streams;
  LaunchShape shape;
  std::int64_t vectors = 0;  ///< In a row.

  bool asked(Knob knob) const { return request.contains(knob); }
  int asked_or(Knob knob, std::int64_t otherwise) const {
    return asked(knob) ? request.at(knob) : static_cast<int>(otherwise);
  }
  std::int64_t load_streams() const;
  /// What the streams load for one vector.
  std::int64_t loaded_bytes() const;
  /// `wanted`, or fewer if the loads of that many vectors would spill, as a pool's many taps do.
  std::int64_t vectors_in_registers(std::int64_t wanted) const;
  /// Enough threads to keep the memory busy.
  std::int64_t resident_threads() const { return std::int64_t{target.multiprocessors} * kLargestBlock; }
};

/// The least power of two from `at_least` up, but no more than `most`.
int power_of_two(std::int64_t at_least, int most);
/// `why` continues "the kernel of NODE ...".
Refusal shape_refusal(std::string why);
std::optional<Refusal> why_tile_too_wide(const LaunchShape& shape);

/// For the row and mixed families.
std::optional<Refusal> choose_row_shape(ShapeDraft& draft);
std::optional<Refusal> choose_column_shape(ShapeDraft& draft);

}  // namespace fusescope
