#pragma once

#include "profiler/tune/kernel_sweep.h"

namespace fusescope {

/// Keeps what is known of every kernel that a sweep has met, so that each is tuned once, however often and in
/// however many layouts it occurs.
class KernelTuner {
 public:
  explicit KernelTuner(Lab& lab) : lab_(lab) {}

  /// Searches the layout's kernels that are new.
  void search(const Planned& layout);

  /// The layout with each known kernel's best knobs.
  Schedule shaped(const Planned& layout);
  /// The time that those knobs save.
  double saving_us(const Planned& layout);

  /// Checks the layout with its best knobs, against `rival`. A pick that turns out wrong is recorded as such,
  /// and its runner-up takes its place. Nothing when that leaves the rival's own schedule.
  std::optional<Checked> check_best(const Planned& layout, const Planned& rival);
  /// Records that the kernels of `checked`, which is the layout with or without its best knobs, were right.
  void vouch_for(const Planned& layout, const Checked& checked);

  /// `schedule` is the layout with or without its best knobs.
  std::vector<TunedKernel> report(const Planned& layout, const Schedule& schedule);

 private:
  std::vector<Site> sites_in(const Planned& layout) const;
  /// Each known kernel of `sites` at its best point.
  Lineup best_of(const std::vector<Site>& sites);
  void set_status(const Planned& layout, const Pick& pick, const Reading& reading);
  void strike_culprits(const Planned& layout, const Lineup& changed, const Reading& together);

  Lab& lab_;
  std::map<std::string, KernelRecord> kernels_;
};

}  // namespace fusescope
