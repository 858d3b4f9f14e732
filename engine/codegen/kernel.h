#pragma once

#include <functional>

#include "engine/codegen/writer.h"
#include "engine/memory/lifetimes.h"
#include "engine/program/target.h"

namespace fusescope {

/// All that a task's code takes from the plan around it, but for the numbers of its buffers.
struct LaunchContext {
  std::string name;
  bool backwards = false;            ///< As in LaunchShape.
  bool syncs_before_stores = false;  ///< As in Overwrites.
  std::map<Slot, Slot> overwrites;   ///< Each result that lies on an operand, with that operand.
  Target target;
  bool starts_early = false;  ///< As in KernelCall, if its kernels can.

  bool operator==(const LaunchContext&) const = default;
};

/// Names a kernel after its three weightiest ops.
std::string kernel_name(const Graph& graph, const Task& task);

/// Writes the kernel of a task that has bodies, and fills in the launch's work, listing and summary.
void write_kernel(const Graph& graph, const Task& task, const Lifetimes& lifetimes,
                  const LaunchContext& context, Launch& launch);

/// Writes the parameters of a kernel that takes the task's reads and then its writes, but not the closing
/// bracket. Returns their names.
std::map<Slot, std::string> write_parameters(Writer& out, const Task& task, const Lifetimes& lifetimes,
                                             const LaunchContext& context,
                                             const std::string& signature_start);

/// As write_kernel, for a kernel whose one parameter is a table that it may write to. It needs the summary.
void write_table_kernel(const Task& task, const LaunchContext& context, int block, Launch& launch,
                        const std::function<KernelCall(Writer&)>& write_statements);

}  // namespace fusescope
