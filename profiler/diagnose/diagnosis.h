#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "engine/knobs/schedule.h"
#include "profiler/results/device_error.h"
#include "profiler/results/device_info.h"
#include "profiler/results/requests.h"

namespace fusescope {

enum class Bottleneck : std::uint8_t {
  AtLimit,
  ExtraTraffic,  ///< At the limit, but with bytes that another fusion would not move.
  Rereads,
  Spills,
  FewBlocks,
  Uncoalesced,
  LaunchBound,
  BankConflicts,
  Instructions,
  Latency,   ///< Too few loads are in flight.
  Products,  ///< A generated kernel of matrix products, whose roof is not that of its bytes alone.
  Library,
  Collective,
  Unknown,  ///< It is slow, and there are no counters to say why.
};

/// As `profile --json` spells it: "few_blocks".
std::string_view name_of(Bottleneck bottleneck);
/// For a table or a tag: "too few blocks".
std::string_view title_of(Bottleneck bottleneck);

/// What holds one launch back.
struct Diagnosis {
  int launch = 0;
  Bottleneck bottleneck = Bottleneck::Unknown;
  std::string sentence;  ///< With the numbers that it rests on.
  double time_us = 0;    ///< Measured.
  double gain_us = 0;    ///< An upper bound on what could be won, never a measurement.
  /// To be set together. Only decisions that were timed, found faster and checked are here.
  std::vector<Decision> remedy;
  /// Measured: what the remedy takes off the graph's time, over all launches that it changes.
  double saving_us = 0;
  int remedies_timed = 0;
};

/// One for each launch that ran, with the largest gain first, and no remedies: investigate() adds those.
/// Empty unless `result`, which is `program`'s, has a measurement. Without counters, it says what times and
/// compile facts can show. The clock is as for roofs_of().
std::vector<Diagnosis> diagnose(const Program& program, const Target& target, const RunResult& result,
                                double clock_mhz = 0);

/// What the reason means, in a few words: "waiting for global memory".
std::string describe(const Stall& stall);

}  // namespace fusescope
