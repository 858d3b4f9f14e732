// What changed between two steps. Times are in microseconds, and for one step.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "app/core/step/step_report.h"

namespace fusescope::diff {

/// For A, then for B.
template <typename T>
using Both = std::array<T, 2>;

/// All the repeats of one kernel in one report. It has a count of 0 where the kernel is absent.
struct KernelTotal {
  std::string name;     ///< Of the slowest repeat, as are the next three.
  std::string what;     ///< "sin, sum f32[8, 4]".
  std::string library;  ///< The kernel that a library chose for the call, if a trace names it.
  step::Origin origin;
  std::string module;  ///< "layers.*.mlp" if the repeats are in several.
  double count = 0;
  std::optional<double> time_us = 0;  ///< Empty if it is there but was not run.
  std::vector<int> work;              ///< Positions in the report's work.
};

enum class ChangeKind : std::uint8_t {
  Added,
  Removed,
  Edited,  ///< Its ops or types differ.
  Count,   ///< It runs more or less often.
  Slower,
  Faster,
};

/// "added", "removed" and so on.
std::string_view name_of(ChangeKind kind);

struct Change {
  ChangeKind kind = ChangeKind::Added;
  Both<KernelTotal> sides;
  std::optional<double> change_us;  ///< B's time less A's. Empty if they cannot be compared.

  /// B's, unless it was removed.
  const KernelTotal& latest() const { return sides[kind == ChangeKind::Removed ? 0 : 1]; }
};

struct Diff {
  Both<std::shared_ptr<const step::Report>> reports;
  bool same_figures = false;  ///< If not, no time of A's may be compared with one of B's.
  bool same_devices = false;
  bool peaks_are_comparable = false;  ///< Both are the allocator's, or both are our plans'.
  Both<bool> is_lower_bound{};        ///< Whether the report's total leaves out work that was not run.
  /// Of the totals. Empty if the figures differ, or if the totals leave out different work.
  std::optional<double> change_us;
  std::vector<Change> changes;  ///< Largest first.
  int unchanged = 0;            ///< The other kernels, each counted once however often it runs.
  Both<double> unchanged_us{};  ///< With the changes' times, these add up to the totals.
  std::vector<std::string> notes;
};

/// A measured kernel is slower or faster only beyond both of these. An estimate has no noise.
inline constexpr double kNoiseShare = 0.03;
inline constexpr double kNoiseUsPerRun = 0.2;

/// Matches kernels by their ops, types and source, and never by generated names or line numbers. It reads no
/// file and starts no worker.
Diff diff_reports(Both<std::shared_ptr<const step::Report>> reports);

}  // namespace fusescope::diff
