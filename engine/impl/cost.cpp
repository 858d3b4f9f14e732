#include "engine/impl/cost.h"

#include <cmath>

#include "engine/lower/demand.h"
#include "engine/schedule/shared_memory.h"

namespace fusescope {
namespace {

constexpr double kLatencyUs = 0.45;  // of a load from memory
constexpr double kSectorBytes = 32;
constexpr double kLateWrites = 0.15;  // the share of L2 that is written back after a kernel has ended
constexpr std::int64_t kThreadsAtOnce = 1536;  // on one multiprocessor, with a usual number of registers
// For each multiprocessor and microsecond.
constexpr double kByteRate = 6.0e4;
constexpr double kInstructionRate = 2.1e5;
constexpr int kStatisticInstructions = 7;

double points_of(const Body& body, const Value& value) {
  return static_cast<double>((value.by_row ? body.rows : 1) * (value.by_column ? body.columns : 1));
}

std::int64_t bytes_of(const Graph& graph, const Task& task, Slot slot) {
  const auto scratch = task.scratch.find(slot);
  const TensorType& type = scratch != task.scratch.end() ? scratch->second : graph[slot.node].type;
  return std::min(dense_bytes(type), storage_bytes(type));
}

double instructions_of(const Body& body, const Value& value) {
  if (value.kind == ValueKind::Reduce) {
    const int each = value.statistic == Statistic::None ? 1 : kStatisticInstructions;
    return static_cast<double>(body.rows * body.columns) * each;
  }
  return points_of(body, value) * (value.kind == ValueKind::Apply ? info_of(value.op).cost : 1);
}

// The share of a body's loads that each later pass has to fetch again.
double share_not_held(const Body& body, const LaunchShape& shape) {
  if (shape.persistent) return 0;
  if (shape.family != Family::Row) return 1;
  const std::int64_t held =
      std::int64_t{shape.stages} * shape.unroll * shape.threads_per_row() * shape.vector;
  return std::max(1 - static_cast<double>(held) / static_cast<double>(body.columns), 0.0);
}

void add_loads(const Graph& graph, const Task& task, const Body& body, std::map<Slot, double>& wanted,
               Traffic& traffic) {
  const auto discardable =
      discardable_loads(body, [&](const Value& value) { return is_invariant(value, task.shape.family); });
  const double times = 1 + (pass_count(body) - 1) * share_not_held(body, task.shape);
  for (const ValueId id : live_values(body)) {
    const Value& value = body.values[id];
    traffic.instructions += instructions_of(body, value);
    if (value.kind != ValueKind::Load) continue;
    const double bytes = points_of(body, value) * element_bytes(value);
    const double most =
        value.slot.part == Part::Partial ? bytes : static_cast<double>(bytes_of(graph, task, value.slot));
    const double before = wanted[value.slot];
    wanted[value.slot] = std::min(before + bytes, most);
    double fetched = (wanted[value.slot] - before) * times;
    if (discardable.contains(id)) fetched /= 2;  // as under a causal mask
    const bool is_sparse =
        !value.subscripts.empty() && lanes_of(body, task.shape).stride_of(value.index) == Stride::Scattered;
    traffic.loaded += is_sparse ? std::min(points_of(body, value) * kSectorBytes, most) : fetched;
  }
}

// A partial write reaches at most one element for each point. One that combines also reads them.
void add_store(const Graph& graph, const Task& task, Slot slot, Traffic& traffic) {
  std::int64_t bytes = bytes_of(graph, task, slot);
  auto moved = static_cast<double>(bytes);
  int times = 1;
  if (!task.is_list && !task.bodies.empty()) {
    const Body& body = task.bodies[0];
    const auto store = std::ranges::find(body.stores, slot, &StoreOp::slot);
    if (store != body.stores.end() && store->changes_part) {
      const std::int64_t points = body.rows * body.columns;
      const bool is_sparse = lanes_of(body, task.shape).stride_of(store->address) == Stride::Scattered;
      bytes = std::min(bytes, points * size_of(graph[slot.node].type.dtype));
      moved = is_sparse ? std::min(moved, static_cast<double>(points) * kSectorBytes)
                        : static_cast<double>(bytes);
      times += static_cast<int>(store->combines.has_value());
    }
  }
  traffic.bytes += times * bytes;
  traffic.loaded += (times - 1) * moved;
  traffic.stored += moved;
}

// Each batch of loads takes the memory's latency, so too few in flight cannot use its bandwidth.
double waiting_us(const Body& body, const LaunchShape& shape, const Target& target) {
  const std::int64_t shared = std::max<std::int64_t>(lay_out_shared(body, shape).bytes, 1);
  const std::int64_t each = std::max<std::int64_t>(
      std::min(kThreadsAtOnce / shape.block, target.shared_bytes_per_block / shared), 1);
  const std::int64_t threads =
      std::min(block_count(body, shape), each * target.multiprocessors) * shape.block;
  const std::int64_t at_once = threads * shape.unroll * shape.vector * std::max(shape.stages, 1);
  const double batches = static_cast<double>(body.rows * body.columns) / static_cast<double>(at_once);
  return kLatencyUs * std::max(batches, 1.0);
}

// Near the longest, but longer where several limits are close, as they do not overlap perfectly.
double longest_of(std::initializer_list<double> times) {
  constexpr double kSharpness = 4;
  double sum = 0;
  for (const double time : times) sum += std::pow(time, kSharpness);
  return std::pow(sum, 1 / kSharpness);
}

}  // namespace

Traffic traffic_of(const Graph& graph, const Task& task) {
  Traffic traffic;
  std::map<Slot, double> wanted;
  for (const Body& body : task.bodies) add_loads(graph, task, body, wanted, traffic);
  for (const auto& [slot, bytes] : wanted) traffic.bytes += static_cast<std::int64_t>(bytes);
  for (const NodeId call : task.calls) {
    for (const NodeId input : graph[call].inputs) traffic.bytes += bytes_of(graph, task, {input});
    traffic.loaded = static_cast<double>(traffic.bytes);
  }
  for (const Slot slot : task.writes) add_store(graph, task, slot, traffic);
  return traffic;
}

double memory_us(const Traffic& traffic, double multiprocessors, const Target& target) {
  const double late = std::min(traffic.stored / 2, kLateWrites * static_cast<double>(target.l2_bytes));
  return (traffic.loaded + traffic.stored - late) /
         std::min(target.copy_bytes_per_us, multiprocessors * kByteRate);
}

Cost kernel_cost(const Graph& graph, const Task& task, const Target& target) {
  const Traffic traffic = traffic_of(graph, task);
  const bool is_plain = !task.bodies.empty() && !task.is_list;
  const std::int64_t blocks = is_plain ? block_count(task.bodies[0], task.shape) : target.multiprocessors;
  const auto busy = static_cast<double>(std::min<std::int64_t>(blocks, target.multiprocessors));
  const double computing = traffic.instructions / (busy * kInstructionRate);
  const double waiting = is_plain ? waiting_us(task.bodies[0], task.shape, target) : kLatencyUs;
  return {traffic.bytes, kLaunchUs + longest_of({memory_us(traffic, busy, target), computing, waiting})};
}

}  // namespace fusescope
