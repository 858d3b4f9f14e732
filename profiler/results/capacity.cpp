#include "profiler/results/capacity.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <span>
#include <string_view>
#include <vector>

#include "engine/graph/arithmetic.h"
#include "engine/reference/fused_attention.h"
#include "engine/reference/slabs.h"
#include "engine/support/error.h"
#include "engine/support/text.h"
#include "profiler/support/process.h"

// Sizes are added as doubles, which no graph can overflow.
namespace fusescope {
namespace {

using Seconds = std::chrono::duration<double>;
using Minutes = std::chrono::duration<double, std::ratio<60>>;

// What the emulator and its reference take together, on one core of a server.
constexpr Seconds kEmulatedInput{40e-9};
constexpr Seconds kEmulatedOp{100e-9};
constexpr Seconds kEmulatedProduct{4e-9};
constexpr double kOpsAMerge = 6;  ///< For each element, in each of a sort's rounds.

double elements_in(const Node& node) { return static_cast<double>(element_count(node.type)); }

Seconds emulation_of(const Graph& graph, const Node& node) {
  if (is_view(node.op) || node.op == Op::Full) return {};
  double elements = elements_in(node);
  if (node.op == Op::Sort) {
    const Node& operand = graph[node.inputs[0]];
    elements = kOpsAMerge * elements_in(operand) *
               std::log2(static_cast<double>(operand.type.shape.at(node.axes[0]) + 1));
  }
  if (node.op == Op::Reduce || node.op == Op::ListReduce) {
    for (const NodeId input : node.inputs) elements += elements_in(graph[input]);
  }
  return elements * kEmulatedOp + products_in(graph, node) * kEmulatedProduct;
}

/// Rough, and in CPU time.
Seconds emulation_of(const Graph& graph, const Program& program) {
  Seconds time{};
  for (const NodeId input : graph.inputs) {
    const TensorType& type = graph[input].type;
    time += static_cast<double>(storage_bytes(type)) / size_of(type.dtype) * kEmulatedInput;
  }
  std::set<std::string_view> seen;
  for (const Launch& launch : program.launches) {
    Seconds once{};
    for (const NodeId node : launch.nodes) once += emulation_of(graph, graph[node]);
    time += once;
    // Each kernel is also tried on other inputs, which equal kernels need only once.
    if (launch.facts.communicates || !launch.facts.runs) continue;
    if (!seen.insert(launch.facts.library.empty() ? source_of(launch) : launch.facts.summary).second)
      continue;
    std::set<NodeId> operands;
    for (const NodeId id : launch.nodes) operands.insert(graph[id].inputs.begin(), graph[id].inputs.end());
    for (const NodeId id : launch.nodes) operands.erase(id);
    const reference::Uses uses = reference::trace_uses(graph, launch.nodes, operands);
    const std::size_t sets =
        reference::with_attention_sets(
            graph, uses, reference::stress_sets(graph, launch, uses, reference::kEmulatorBudget))
            .size();
    const double cost = reference::stress_cost(graph, uses, reference::kEmulatorBudget);
    time += static_cast<double>(sets) * std::max(once, cost * kEmulatedOp);
  }
  return time;
}

constexpr double kMiB = 1 << 20;
/// Smaller slabs would spend their time on launches, and larger ones gain nothing.
constexpr double kLeastSlabBytes = 256 * kMiB;
constexpr double kGpuSlabBytes = 18432 * kMiB;
constexpr double kHostSlabBytes = 1024 * kMiB;
/// For a GPU's context, the libraries' code and the timing's own buffers.
constexpr double kGpuReserveBytes = 1024 * kMiB;

double bytes_in(const Program& program, const std::vector<BufferId>& buffers) {
  double bytes = 0;
  for (const BufferId id : buffers) bytes += static_cast<double>(program.buffers[id].bytes);
  return bytes;
}

/// What the reference would take for the launch if it had all the room, with the work on its results.
double unlimited_slab_bytes(const Graph& graph, const Launch& launch) {
  constexpr double kWithResults = 4;
  return kWithResults * reference::reference_bytes(graph, launch.nodes);
}

double least_for(const Graph& graph, const Program& program, const Launch& launch, const DeviceInfo& device) {
  double bytes = std::min(unlimited_slab_bytes(graph, launch), kLeastSlabBytes);
  // Any other kernel is tried on other inputs only if there is room.
  if (launch.facts.is_own) bytes += reference::stress_bytes(program, std::span(&launch, 1));
  if (launch.facts.communicates)
    return bytes + bytes_in(program, launch.arguments) + reference::reference_bytes(graph, launch.nodes);
  for (const BufferId id : launch.writes) {
    if (!device.is_gpu && program.buffers[id].inplace_of)
      bytes += static_cast<double>(program.buffers[id].bytes);
  }
  return bytes;
}

/// Of a copy of each buffer that a launch writes, kept for as long as the buffer lives.
double peak_of_copies(const Program& program) {
  std::vector<double> growth(program.launches.size() + 2);
  for (const Buffer& buffer : program.buffers) {
    if (buffer.role == BufferRole::Input || buffer.role == BufferRole::Scratch) continue;
    growth.at(buffer.first) += static_cast<double>(buffer.bytes);
    growth.at(buffer.last + 1) -= static_cast<double>(buffer.bytes);
  }
  std::partial_sum(growth.begin(), growth.end(), growth.begin());
  return std::ranges::max(growth);
}

std::string spell_bytes(double bytes) {
  return format_bytes(static_cast<std::int64_t>(std::min(bytes, 0x1p62)));
}

std::string spell_time(Seconds time) {
  const double minutes = Minutes(time).count();
  if (minutes < 1.5) return fmt::format("{:.2g} s", time.count());
  return minutes < 120 ? fmt::format("{:.0f} minutes", minutes) : fmt::format("{:.0f} hours", minutes / 60);
}

Seconds time_limit_for(Patience patience) {
  const Minutes usual = patience == Patience::Short ? Minutes(Seconds(20)) : Minutes(2);
  return Minutes(positive_from_environment("FUSESCOPE_EMULATOR_MINUTES", usual.count()));
}

std::string why_no_room(const Requirements& needs, const DeviceInfo& device) {
  if (device.memory_bytes == 0 || needs.bytes() <= static_cast<double>(device.memory_bytes)) return {};
  return fmt::format(
      "it needs at least {} of memory ({} for its inputs, {} for the plan and {} for the check), and there "
      "is {}",
      spell_bytes(needs.bytes()), spell_bytes(needs.input_bytes), spell_bytes(needs.plan_bytes),
      spell_bytes(needs.check_bytes), format_bytes(device.memory_bytes));
}

}  // namespace

Requirements requirements_of(const Graph& graph, const Program& program, const DeviceInfo& device) {
  Requirements needs;
  for (const NodeId input : graph.inputs)
    needs.input_bytes += static_cast<double>(storage_bytes(graph[input].type));
  needs.plan_bytes = static_cast<double>(program.total_peak_bytes) - needs.input_bytes;
  for (const Launch& launch : program.launches)
    needs.check_bytes = std::max(needs.check_bytes, least_for(graph, program, launch, device));
  return needs;
}

CheckMemory check_memory(const Graph& graph, const Program& program, const DeviceInfo& device) {
  const double most = device.is_gpu ? kGpuSlabBytes : kHostSlabBytes;
  if (device.memory_bytes == 0) return {.slab_bytes = most};
  const double ample = std::clamp(static_cast<double>(device.memory_bytes) / 4, kLeastSlabBytes, most);
  const Requirements needs = requirements_of(graph, program, device);
  const double room =
      static_cast<double>(device.memory_bytes) - needs.bytes() - (device.is_gpu ? kGpuReserveBytes : 0);
  double used = 0;
  for (const Launch& launch : program.launches)
    used = std::max(used, std::min(unlimited_slab_bytes(graph, launch), ample));
  const double copies = needs.input_bytes + peak_of_copies(program);
  // Trying kernels on other inputs finds more than the copies do, so those must leave room for it.
  double stress = 0;
  for (const Launch& launch : program.launches)
    stress = std::max(stress, reference::stress_bytes(program, std::span(&launch, 1)));
  if (copies + used + stress <= room) return {true, ample, room - copies - used};
  const double slab_bytes = std::clamp(room / 2, kLeastSlabBytes, ample);
  return {false, slab_bytes, std::max(room - std::min(used, slab_bytes), 0.0)};
}

reference::StressBudget stress_budget(const CheckMemory& memory, const DeviceInfo& device, bool is_timed) {
  reference::StressBudget budget = reference::kEmulatorBudget;
  if (device.is_gpu) budget = is_timed ? reference::kTimedGpuBudget : reference::StressBudget{};
  budget.spare_bytes = memory.spare_bytes;
  return budget;
}

std::string why_too_large(const Graph& graph, const Program& program, const DeviceInfo& device,
                          Seconds time_limit) {
  std::string why = why_no_room(requirements_of(graph, program, device), device);
  if (why.empty() && !device.is_gpu) {
    if (const Seconds time = emulation_of(graph, program); time > time_limit)
      why = fmt::format("it would take about {}, and the limit is {}", spell_time(time),
                        spell_time(time_limit));
  }
  return why.empty() ? why : fmt::format("{} is too large for the {}: {}.", graph.file, device.name, why);
}

void require_capacity(const Graph& graph, const Program& program, const DeviceInfo& device) {
  const std::string why = why_too_large(graph, program, device, time_limit_for(Patience::MustRun));
  if (why.empty()) return;
  std::string advice =
      "Take one kernel with --only NODE, or shrink symbolic sizes with --dim NAME=SIZE, or a graph without "
      "annotations with --input NAME=TYPE. `fusescope plan --set` shows what a decision does to memory, with "
      "no run.";
  if (why_no_room(requirements_of(graph, program, device), device).empty())
    advice += " To wait for it, set FUSESCOPE_EMULATOR_MINUTES.";
  throw UserError(fmt::format("{} {}", why, advice));
}

std::string why_left_unchecked(const Graph& graph, const Program& program, const DeviceInfo& device,
                               Patience patience) {
  if (device.is_gpu || patience == Patience::MustRun) return {};
  const char* const smaller = "--only NODE checks one kernel, and a GPU checks and times it all.";
  if (const std::string why = why_no_room(requirements_of(graph, program, device), device); !why.empty())
    return fmt::format("The emulator did not run it, as {}. {}", why, smaller);
  const Seconds time = emulation_of(graph, program);
  if (time <= time_limit_for(patience)) return {};
  const bool is_over_limit = time > time_limit_for(Patience::MustRun);
  return fmt::format(
      "The emulator did not run it, as that would take about {}. `fusescope check` waits for it{}; {}",
      spell_time(time), is_over_limit ? " if FUSESCOPE_EMULATOR_MINUTES allows" : "", smaller);
}

}  // namespace fusescope
