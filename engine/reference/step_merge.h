#pragma once

// Sorting, by merging runs of positions in pairs.

#include "engine/reference/step_loops.h"

namespace fusescope::reference {

/// The tensors are row-major, and sorted along their last axis. Each item moves one position from a sorted
/// run of `run` to its place in a run of twice that.
struct MergeStep {
  Int items;
  Int length;
  /// With 0, each item copies a sorted row, and leaves it open if ranges allow another order.
  Int run;
  bool descending;
  Elements x;
  Elements from;
  Elements to;
};

/// Whether the element at `a` goes before that at `b`, and not only because it comes first.
ELEMENT bool precedes(const MergeStep& step, Int a, Int b) {
  const Int lower = step.descending ? b : a;
  const Int upper = step.descending ? a : b;
  if (floating(step.x.dtype)) {
    const double x = load_real(step.x, lower).value;
    const double y = load_real(step.x, upper).value;
    return x < y || (is_nan(y) && !is_nan(x));
  }
  const Int x = load_whole(step.x, lower).value;
  const Int y = load_whole(step.x, upper).value;
  return step.x.dtype == DType::U64 ? static_cast<Unsigned>(x) < static_cast<Unsigned>(y) : x < y;
}

/// For neighbours in the sorted order.
ELEMENT bool is_order_certain(const MergeStep& step, Int first, Int second) {
  if (!floating(step.x.dtype)) return load_whole(step.x, first).slack + load_whole(step.x, second).slack == 0;
  const Real lower = load_real(step.x, step.descending ? second : first);
  const Real upper = load_real(step.x, step.descending ? first : second);
  if (is_any(lower) || is_any(upper)) return false;
  return lower.high < upper.low || is_nan(upper.low) || (is_point(lower) && is_point(upper));
}

ELEMENT void settle_row(const MergeStep& step, Int row) {
  const auto position = [&](Int rank) { return at<Int>(step.from, row + rank); };
  bool certain = true;
  for (Int rank = 1; rank < step.length && certain; ++rank)
    certain = is_order_certain(step, row + position(rank - 1), row + position(rank));
  for (Int rank = 0; rank < step.length; ++rank)
    store(step.to, row + rank, Whole{position(rank), certain ? 0 : infinity()});
}

ELEMENT void run_item(const MergeStep& step, Int item) {
  if (step.run == 0) return settle_row(step, item * step.length);
  const Int rank = item % step.length;
  const Int row = item - rank;
  const Int own = at<Int>(step.from, item);
  const Int pair = rank - rank % (2 * step.run);
  const bool is_second = rank >= pair + step.run;
  const Int other = is_second ? pair : pair + step.run;

  // Counts those of the other run that go first. Among equals, that is the first run's.
  Int low = other;
  Int high = other + step.run < step.length ? other + step.run : step.length;
  while (low < high) {
    const Int middle = (low + high) / 2;
    const Int rival = at<Int>(step.from, row + middle);
    if (is_second ? !precedes(step, row + own, row + rival) : precedes(step, row + rival, row + own)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  at<Int>(step.to, row + pair + rank % step.run + low - other) = own;
}

}  // namespace fusescope::reference
