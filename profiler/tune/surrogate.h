#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace fusescope {

/// Coordinates in which points that are about 1 apart still behave alike.
using Features = std::vector<double>;

/// A Gaussian process over a fixed set of points: what the values seen at some say of the others.
/// Before it has seen any, every point has mean 0 and deviation 1.
class Surrogate {
 public:
  /// `points` must outlive it.
  explicit Surrogate(std::span<const Features> points);

  /// Takes time in proportion to the points times the values seen.
  void learn(std::size_t point, double value);

  double mean(std::size_t point) const { return means_[point]; }
  double deviation(std::size_t point) const;

 private:
  std::span<const Features> points_;
  std::vector<double> means_;
  std::vector<double> variances_;
  /// A column of the covariance's Cholesky factor for each value.
  std::vector<std::vector<double>> factors_;
};

}  // namespace fusescope
