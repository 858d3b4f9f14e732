#pragma once

#include <cstdint>
#include <vector>

namespace fusescope {

/// The launches from `first` to `last`, both included.
struct LaunchSpan {
  int first = 0;
  int last = 0;
};

/// Which bytes of an endless storage are taken during which launches. Neighbouring bytes are joined, so a
/// search does not go through every buffer that is alive.
class Occupancy {
 public:
  explicit Occupancy(int launches) : leaves_(launches), nodes_(2 * static_cast<std::size_t>(launches)) {}

  /// The lowest offset at which `bytes` are free throughout `span`.
  std::int64_t find_room(LaunchSpan span, std::int64_t bytes) const;
  void take(LaunchSpan span, std::int64_t offset, std::int64_t bytes);

 private:
  struct Range {
    std::int64_t begin = 0;
    std::int64_t end = 0;
  };
  /// In order, with a gap between each two.
  using Ranges = std::vector<Range>;

  /// A run of launches in a segment tree. Node i is made of 2i and 2i + 1.
  struct Segment {
    Ranges throughout;  ///< Taken for a span that this is one of the pieces of.
    Ranges starting;    ///< Taken for a span that starts here.
  };

  static void add(Ranges& ranges, Range range);
  /// The fewest nodes that make up the span.
  std::vector<int> pieces_of(LaunchSpan span) const;

  int leaves_;
  std::vector<Segment> nodes_;
};

}  // namespace fusescope
