#pragma once

#include <optional>
#include <string>
#include <vector>

#include "app/core/run/count_text.h"
#include "app/workspace/shared/snapshot.h"

namespace fusescope::gui {

/// Where a set of times comes from. Times of different bases are never shown side by side.
enum class Basis : std::uint8_t {
  Estimate,
  Measured,
  Stale,  ///< Measured, but under an earlier schedule.
};

struct LaunchFigures {
  std::optional<double> time_us;      ///< Empty for an opaque launch, and one that a stale run did not have.
  std::optional<double> limit_share;  ///< The time at copy bandwidth, over the measured time.
  std::optional<int> registers;
  std::int64_t spill_bytes = 0;
  std::string fallback;  ///< As in KernelFacts.
  /// Its kernel's time over the baseline's. Empty when the baseline has the same code, or no time.
  std::optional<double> ratio;
  bool is_new = false;  ///< The baseline has no kernel of these nodes.
  bool wrong = false;   ///< It failed its check.
};

/// The times to show for a snapshot's program.
struct Figures {
  Basis basis = Basis::Estimate;
  double total_us = 0;
  std::optional<double> before_us;  ///< The baseline's total, on the same basis.
  std::optional<Verdict> verdict;
  std::vector<LaunchFigures> launches;
};

/// `baseline` is the program to compare with, or null. The snapshot must have a program.
Figures figures_of(const Snapshot& snapshot, const Program* baseline);

/// "4.21 µs", "312 µs", "1.25 ms"; an estimate starts with "~".
std::string format_time(double us, Basis basis);

/// As format_bytes, without a fraction of zero.
std::string format_size(std::int64_t bytes);

/// 0.5 is "50%".
std::string format_share(double share);

/// "The median of 31 runs, from CUPTI".
std::string describe_runs(const Measurement& measurement);

}  // namespace fusescope::gui
