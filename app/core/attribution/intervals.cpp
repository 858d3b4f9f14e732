#include "app/core/attribution/intervals.h"

#include <algorithm>

namespace fusescope::step {

void Intervals::add(double start, double end) {
  if (ends_.empty() || start > ends_.back()) {
    starts_.push_back(start);
    ends_.push_back(start);
    before_.push_back(before_.back());
  }
  before_.back() += std::max(0.0, end - ends_.back());
  ends_.back() = std::max(ends_.back(), end);
}

double Intervals::until(double time) const {
  const std::size_t begun = std::ranges::upper_bound(starts_, time) - starts_.begin();
  return begun == 0 ? 0 : before_[begun] - std::max(0.0, ends_[begun - 1] - time);
}

}  // namespace fusescope::step
