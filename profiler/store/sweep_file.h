#pragma once

#include <string>
#include <string_view>

#include "profiler/store/sweep.h"

// A sweep outside the store. docs/store.md gives the formats.
namespace fusescope {

inline constexpr const char* kSweepFormat = "fusescope-sweep";
inline constexpr int kSweepFormatVersion = 1;

/// All of the sweep, with a trial on each line. Times are rounded to 0.1 ns, which no GPU resolves.
std::string sweep_to_json(const Sweep& sweep);

/// Checks every field. Throws UserError, which names `file` and the line or the field at fault.
Sweep parse_sweep(std::string_view text, const std::string& file);

/// A row for each trial. No text in it can become a spreadsheet's formula.
std::string sweep_to_csv(const Sweep& sweep);

}  // namespace fusescope
