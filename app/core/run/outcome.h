#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/knobs/schedule.h"
#include "profiler/client/client.h"
#include "profiler/diagnose/diagnosis.h"

namespace fusescope {

/// A launch whose kernel comes from the user's file.
struct OwnLaunch {
  int launch = 0;
  std::string file;
};

/// One finished run of one schedule.
struct Outcome {
  Schedule schedule;
  std::shared_ptr<const Program> program;  ///< What ran. The result's launch indices are this program's.
  RunResult result;
  std::shared_ptr<const Program> against;  ///< What RunResult::baseline timed, if anything.
  double latency_ms = 0;    ///< From the request to the result: planning, compiling, checking and timing.
  std::string store_error;  ///< Why the run could not be recorded; empty when it was.
  std::vector<Diagnosis> diagnoses;  ///< Only for a run that was asked for counters.
  /// With any, the times are not the schedule's, and `against` is the generated program.
  std::vector<OwnLaunch> own;

  /// Whether the times below come from a GPU. If not, they are the cost model's: call them estimates.
  bool measured() const { return result.measurement.has_value(); }
  bool failed() const { return result.check.status == CheckStatus::Failed; }
  bool unchecked() const { return result.check.status == CheckStatus::Unchecked; }
  /// The median, or the estimate.
  double time_us() const;
  double launch_time_us(std::size_t launch) const;
};

/// The first wrong tensor, and how it is wrong. Empty if there is none.
std::string first_failure(const CheckReport& check);

/// The time that `bytes` take at the target's copy bandwidth.
double limit_us(std::int64_t bytes, const Target& target);

}  // namespace fusescope
