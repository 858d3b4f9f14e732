#include "profiler/measure/statistics.h"

#include <algorithm>
#include <cmath>

#include "engine/support/error.h"

namespace fusescope {
namespace {

constexpr double kSmallestChange = 0.01;
constexpr double kSignificantScore = 2.576;  // two-sided, 1%

double quantile(const std::vector<double>& sorted, double share) {
  const double position = share * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<std::size_t>(position);
  return std::lerp(sorted[below], sorted[std::min(below + 1, sorted.size() - 1)],
                   position - std::floor(position));
}

/// The sum of the changes' signed ranks, in standard deviations of what chance alone would give.
double signed_rank_score(std::vector<double> changes) {
  const auto size = [](double change) { return std::abs(change); };
  std::erase(changes, 0.0);
  std::ranges::sort(changes, {}, size);
  double sum = 0;
  double variance = 0;
  for (const double change : changes) {
    // A GPU's timer is coarse, so ties are common. They share their mean rank.
    const auto ties = std::ranges::equal_range(changes, size(change), {}, size);
    const double rank = static_cast<double>(2 * (ties.begin() - changes.begin()) + std::ssize(ties) + 1) / 2;
    sum += std::copysign(rank, change);
    variance += rank * rank;
  }
  return variance == 0 ? 0 : sum / std::sqrt(variance);
}

}  // namespace

Quartiles quartiles_of(std::vector<double> samples) {
  if (samples.empty()) return {};
  std::ranges::sort(samples);
  return {quantile(samples, 0.25), quantile(samples, 0.5), quantile(samples, 0.75)};
}

Verdict compare_paired(std::span<const double> times, std::span<const double> baseline) {
  ensure(times.size() == baseline.size(), "{} samples cannot be paired with {}", times.size(),
         baseline.size());
  std::vector<double> changes;
  for (std::size_t i = 0; i < times.size(); ++i) {
    const double mean = (times[i] + baseline[i]) / 2;
    changes.push_back(mean == 0 ? 0 : (times[i] - baseline[i]) / mean);
  }
  const double change = quartiles_of(changes).median;
  const double score = signed_rank_score(std::move(changes));
  if (change <= -kSmallestChange && score <= -kSignificantScore) return Verdict::Faster;
  if (change >= kSmallestChange && score >= kSignificantScore) return Verdict::Slower;
  return Verdict::Same;
}

}  // namespace fusescope
