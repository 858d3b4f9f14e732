#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "engine/schedule/schedule.h"
#include "profiler/worker/client.h"

namespace fusescope {

enum class Bottleneck : std::uint8_t {
  AtLimit,
  Rereads,
  Spills,
  FewBlocks,
  Uncoalesced,
  LaunchBound,
  BankConflicts,
  Instructions,
  Latency,  ///< Too few loads are in flight.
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
  /// To be set together. They are legal and change the launch, and have not been timed. May be empty.
  std::vector<Decision> remedy;
};

/// One for each launch that ran, with the largest gain first. `result` is `program`'s, which is `schedule`'s.
/// Empty unless it has a measurement. Without counters, it says what times and compile facts can show.
/// It plans the graph again to vet remedies, so call it off the UI thread.
std::vector<Diagnosis> diagnose(const Graph& graph, const Schedule& schedule, const Program& program,
                                const Target& target, const RunResult& result);

}  // namespace fusescope
