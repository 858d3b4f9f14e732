#include "engine/schedule/cost.h"

namespace fusescope {
namespace {

constexpr double kLaunchUs = 2.0;
// For each multiprocessor and microsecond, at about 1.7 GHz.
constexpr double kInstructionRate = 2.1e5;
constexpr double kHalfFlopRate = 5.0e6;
constexpr double kFullFlopRate = 3.8e5;

struct Work {
  std::int64_t bytes = 0;
  std::int64_t reread_bytes = 0;
  double instructions = 0;
};

std::int64_t points_of(const Body& body, const Value& value) {
  return (value.by_row ? body.rows : 1) * (value.by_column ? body.columns : 1);
}

std::int64_t bytes_of(const Graph& graph, const Task& task, Slot slot) {
  const auto scratch = task.scratch.find(slot);
  const TensorType& type = scratch != task.scratch.end() ? scratch->second : graph[slot.node].type;
  return std::min(dense_bytes(type), storage_bytes(type));
}

Work work_of_kernel(const Graph& graph, const Task& task) {
  Work work;
  std::map<Slot, std::int64_t> loaded;
  for (const Body& body : task.bodies) {
    for (const ValueId id : live_values(body)) {
      const Value& value = body.values[id];
      if (value.kind == ValueKind::Load) loaded[value.slot] += points_of(body, value) * size_of(value.dtype);
      const int cost = value.kind == ValueKind::Apply ? info_of(value.op).cost : 1;
      work.instructions += static_cast<double>(points_of(body, value)) * cost;
    }
  }
  for (const auto& [slot, bytes] : loaded) {
    work.bytes += slot.part == Part::Partial ? bytes : std::min(bytes, bytes_of(graph, task, slot));
  }
  if (!task.shape.persistent) work.reread_bytes = work.bytes * (pass_count(task.bodies[0]) - 1);
  return work;
}

Work work_of_call(const Graph& graph, const Task& task) {
  Work work;
  for (const NodeId call : task.calls) {
    for (const NodeId input : graph[call].inputs) work.bytes += bytes_of(graph, task, {input});
  }
  return work;
}

double matmul_us(const Graph& graph, const Node& matmul, const Target& target) {
  const double flops = 2.0 * static_cast<double>(element_count(matmul.type)) *
                       static_cast<double>(graph[matmul.inputs[0]].type.shape.back());
  return flops / (target.multiprocessors * (is_half(matmul.type.dtype) ? kHalfFlopRate : kFullFlopRate));
}

}  // namespace

Cost cost_of(const Graph& graph, const Task& task, const Target& target) {
  Work work = task.bodies.empty() ? work_of_call(graph, task) : work_of_kernel(graph, task);
  for (const Slot slot : task.writes) work.bytes += bytes_of(graph, task, slot);
  // An opaque op does not run, and a collective's time depends on a network that the target does not
  // describe.
  if (task.kind == LaunchKind::Opaque || task.kind == LaunchKind::Collective) return {work.bytes, 0};
  const double memory_us = static_cast<double>(work.bytes + work.reread_bytes) / target.copy_bytes_per_us;
  const double arithmetic_us = task.kind == LaunchKind::Library
                                   ? matmul_us(graph, graph[task.calls[0]], target)
                                   : work.instructions / (target.multiprocessors * kInstructionRate);
  return {work.bytes, kLaunchUs + std::max(memory_us, arithmetic_us)};
}

}  // namespace fusescope
