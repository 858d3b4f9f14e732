#pragma once

#include <vector>

namespace fusescope::step {

/// A union of spans of time.
class Intervals {
 public:
  /// In the order of their starts.
  void add(double start, double end);
  double total() const { return before_.back(); }
  /// How much of them lies between two times.
  double within(double start, double end) const { return end > start ? until(end) - until(start) : 0; }

 private:
  double until(double time) const;

  std::vector<double> starts_;
  std::vector<double> ends_;
  std::vector<double> before_{0};  // the total before each, and after the last
};

}  // namespace fusescope::step
