#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fusescope {

enum class CheckStatus : std::uint8_t {
  Passed,
  Failed,
  Partial,    ///< Nothing was wrong, but something was not judged, such as an opaque op.
  Unchecked,  ///< Nothing ran, as the graph is too large for the emulator.
};

constexpr std::string_view name_of(CheckStatus status) {
  if (status == CheckStatus::Unchecked) return "unchecked";
  if (status == CheckStatus::Partial) return "partial";
  return status == CheckStatus::Passed ? "passed" : "failed";
}

/// One tensor against its expected value.
struct Comparison {
  std::string name;           ///< A buffer's name, or a data file's key such as "output.0".
  std::string against;        ///< "reference" or "data".
  std::optional<int> launch;  ///< The launch that wrote it.
  int rank = 0;
  bool passed = false;
  std::int64_t elements = 0;
  std::int64_t wrong = 0;
  double relative_l2 = 0;
  double nan_share = 0;       ///< Of the expected values. NaN agrees with NaN, which proves nothing.
  std::string detail;         ///< For a failure: a wrong element with both values, and on which inputs.
  int input_sets = 1;         ///< On how many sets of inputs it was compared. The figures above are of one.
  std::int64_t unjudged = 0;  ///< The elements of which none of those sets could tell right from wrong.
};

struct CheckReport {
  CheckStatus status = CheckStatus::Failed;
  std::vector<Comparison> comparisons;  ///< In launch order, so the first failure names the kernel at fault.
  std::vector<std::string> notes;       ///< What was left out, and why.
  /// The launches that ran but were not compared with the reference again, as an earlier check covers them.
  int carried_over = 0;
};

}  // namespace fusescope
