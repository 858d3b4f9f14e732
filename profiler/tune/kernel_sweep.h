#pragma once

#include <map>

#include "profiler/tune/lab.h"
#include "profiler/tune/sites.h"

namespace fusescope {

/// All that a sweep has found out about one kernel. Points are indices into `space.points`.
struct KernelRecord {
  struct Result {
    TrialStatus status = TrialStatus::Unchecked;
    std::optional<double> time_us;
  };

  ShapeSpace space;
  Search search;
  double limit_us = 0;  ///< What its bytes take at the GPU's copy bandwidth.
  std::map<std::size_t, Result> results;
  std::map<std::string, std::size_t> binaries;  ///< The first point to give each machine code and grid.
  /// Those that were faster than the default when timed again, fastest first, less any that then failed a
  /// check.
  std::vector<std::size_t> winners;

  /// The points that have a time, fastest first.
  std::vector<std::size_t> ranking() const;
  /// Infinite for a point that has none.
  double time_us(std::size_t point) const;
  std::size_t best() const { return winners.empty() ? 0 : winners.front(); }
};

/// One shape for one kernel of a layout. A layout is a schedule before any tuned launch knobs are added.
struct Pick {
  const Site* site = nullptr;
  KernelRecord* kernel = nullptr;
  std::size_t point = 0;
};

/// Picks of different kernels. Given the layout, kernels do not affect each other, so one program tries them
/// all.
using Lineup = std::vector<Pick>;

Schedule schedule_of(const Lab& lab, const Schedule& layout, const Lineup& lineup);
/// The trial that a pick stands for, with no outcome yet.
SweepTrial attempt_of(const Lab& lab, const Schedule& layout, const Pick& pick, std::string stage = "kernel");

/// Runs the search of each kernel of `kernels` to its end, or until the sweep must stop, and finds its
/// winners.
void sweep_kernels(Lab& lab, const Schedule& layout, const Lineup& kernels);

}  // namespace fusescope
