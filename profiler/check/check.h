#pragma once

#include <functional>
#include <string>

#include "engine/reference/stress_sets.h"
#include "profiler/data/inputs.h"
#include "profiler/results/capacity.h"
#include "profiler/results/check_report.h"

namespace fusescope {

struct CheckCache;

struct CheckOptions {
  bool save = false;  ///< Whether to fill CheckResult::saved.
  /// Called before each launch, even one that is left out. It may throw to abandon the check.
  std::function<void()> before_launch = [] {};
  /// When set, what has passed before is not compared with the reference again, and what passes is added to
  /// it.
  CheckCache* cache = nullptr;
  reference::StressBudget budget = reference::kEmulatorBudget;
  CheckMemory memory;
};

struct CheckResult {
  CheckReport report;  ///< Of this rank alone.
  std::string saved;   ///< A safetensors file's content: this rank's inputs and results.
};

/// Writes the inputs, runs the program, and compares what each launch writes with the reference, on those
/// inputs and on others. Then it compares the results with those in the inputs' data file. All ranks must
/// call it together. It leaves the buffers as one run on the inputs does. Throws DeviceError, or UserError
/// when the data makes an index fall outside its axis.
[[nodiscard]] CheckResult check_program(LoadedProgram& loaded, const Inputs& inputs,
                                        const CheckOptions& options = {});

}  // namespace fusescope
