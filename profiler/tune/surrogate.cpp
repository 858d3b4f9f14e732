#include "profiler/tune/surrogate.h"

#include <algorithm>
#include <cmath>

namespace fusescope {
namespace {

/// The variance of what neighbours cannot explain: timing noise, and the compiler's luck with registers.
constexpr double kNoise = 0.03;
/// The distance over which values stay alike.
constexpr double kReach = 1.7;

/// Matern's, with smoothness 3/2.
double covariance(const Features& a, const Features& b) {
  double squares = 0;
  for (std::size_t i = 0; i < a.size(); ++i) squares += (a[i] - b[i]) * (a[i] - b[i]);
  const double distance = std::sqrt(3 * squares) / kReach;
  return (1 + distance) * std::exp(-distance);
}

}  // namespace

Surrogate::Surrogate(std::span<const Features> points)
    : points_(points), means_(points.size(), 0), variances_(points.size(), 1) {}

void Surrogate::learn(std::size_t point, double value) {
  std::vector<double> factor(points_.size());
  for (std::size_t i = 0; i < factor.size(); ++i) factor[i] = covariance(points_[i], points_[point]);
  for (const std::vector<double>& earlier : factors_) {
    for (std::size_t i = 0; i < factor.size(); ++i) factor[i] -= earlier[i] * earlier[point];
  }
  const double spread = std::sqrt(variances_[point] + kNoise);
  const double surprise = (value - means_[point]) / spread;
  for (std::size_t i = 0; i < factor.size(); ++i) {
    factor[i] /= spread;
    means_[i] += factor[i] * surprise;
    variances_[i] -= factor[i] * factor[i];
  }
  factors_.push_back(std::move(factor));
}

double Surrogate::deviation(std::size_t point) const { return std::sqrt(std::max(variances_[point], 0.0)); }

}  // namespace fusescope
