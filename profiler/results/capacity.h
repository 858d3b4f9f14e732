#pragma once

#include <chrono>
#include <limits>
#include <string>

#include "engine/program/program.h"
#include "engine/reference/stress_sets.h"
#include "profiler/results/device_info.h"
#include "profiler/results/requests.h"

namespace fusescope {

/// What one rank needs to run a program and check it.
struct Requirements {
  double input_bytes = 0;
  double plan_bytes = 0;  ///< With the libraries' workspace.
  /// At least: the reference's slabs, copies for a collective, and what trying a user's kernel on other
  /// inputs takes. The emulator has no other memory for the copies of what a launch overwrites.
  double check_bytes = 0;

  double bytes() const { return input_bytes + plan_bytes + check_bytes; }
};

Requirements requirements_of(const Graph& graph, const Program& program, const DeviceInfo& device);

/// How a check uses the memory that the program leaves.
struct CheckMemory {
  /// Of the inputs and of each buffer while it lives. A buffer that is wrongly overwritten is found either
  /// way, but only a copy can say in which element.
  bool keeps_copies = true;
  double slab_bytes = std::numeric_limits<double>::infinity();   ///< For the reference.
  double spare_bytes = std::numeric_limits<double>::infinity();  ///< What is left, for one launch's copies.
};

CheckMemory check_memory(const Graph& graph, const Program& program, const DeviceInfo& device);

/// A GPU that only checks has no limit but the memory that the program and its check leave.
reference::StressBudget stress_budget(const CheckMemory& memory, const DeviceInfo& device, bool is_timed);

/// A sentence with the figures if the program does not fit the device's memory, or would keep the emulator
/// busy for longer than `time_limit`. Otherwise nothing.
std::string why_too_large(const Graph& graph, const Program& program, const DeviceInfo& device,
                          std::chrono::duration<double> time_limit);

/// Throws that as a UserError, with what the user can do. The time limit is $FUSESCOPE_EMULATOR_MINUTES,
/// or 2.
void require_capacity(const Graph& graph, const Program& program, const DeviceInfo& device);

/// A note for the user if, with this patience, the emulator should leave the program unchecked. Otherwise
/// nothing.
std::string why_left_unchecked(const Graph& graph, const Program& program, const DeviceInfo& device,
                               Patience patience);

}  // namespace fusescope
