#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <set>
#include <unordered_map>

#include "app/core/attribution/attribution.h"
#include "app/core/step/origin.h"
#include "engine/inductor/folder.h"

namespace fusescope::step {
namespace {

using trace::Allocation;
using trace::kNoRange;

// The allocator hands out a block that is up to this much larger than what was asked for.
constexpr std::int64_t kMostRounding = 1 << 20;

constexpr std::array<std::pair<const char*, const char*>, 3> kResidents{
    {{"weights", "weights"}, {"optimizer", "optimizer state"}, {"buffers", "modules' buffers"}}};

class PeakFinder {
 public:
  PeakFinder(const Attribution& attribution, const Report& report)
      : attribution_(attribution), activity_(attribution.activity), report_(report) {
    for (const Allocation& each : activity_.trace.allocations) {
      if (each.device == activity_.device) history_.push_back(each);
    }
    if (!activity_.on_gpu) count_from_residents();
    for (int index = 0; index < std::ssize(activity_.dispatches); ++index) {
      const trace::Context& context = activity_.dispatches[index].context;
      if (context.op != kNoRange) by_op_.emplace(context.op, index);
      if (context.call != kNoRange) by_call_[context.call].push_back(index);
    }
  }

  std::optional<Memory> run(double timeline_start) const {
    const Allocation* peak = nullptr;
    Memory memory;
    for (const Allocation& each : history_) {
      if (attribution_.steps.at(each.time) == kNoStep) continue;
      // The later of two equal peaks has more of its blocks in the history.
      if (each.bytes > 0 && (peak == nullptr || each.total >= peak->total)) peak = &each;
      memory.reserved_bytes = std::max(memory.reserved_bytes, each.reserved);
      const double time = each.time - timeline_start;
      if (time >= 0 && time <= report_.timeline.length_us) memory.samples.push_back({time, each.total});
    }
    if (peak == nullptr) return without_allocations();
    Named named;
    const Holder last = holder_of(*peak, *peak, named);
    memory.peak_bytes = peak->total;
    memory.peak_at = last.name;
    memory.origin = last.origin;
    memory.alive = alive_at(*peak);
    return memory;
  }

 private:
  /// The blocks of Inductor's plan that have an allocation, each with the range of its graph's call.
  using Named = std::set<std::pair<int, const inductor::Block*>>;

  // A step that only replays a CUDA graph allocates nothing.
  std::optional<Memory> without_allocations() const {
    const std::int64_t bytes = attribution_.record.allocated_bytes;
    return bytes == 0 ? std::nullopt : std::optional(Memory{.peak_bytes = bytes, .alive = residents(bytes)});
  }

  std::int64_t resident(const char* name) const {
    const auto bytes = attribution_.record.resident.find(name);
    return bytes == attribution_.record.resident.end() ? 0 : bytes->second;
  }

  // The CPU's allocator keeps no total, but for the blocks that it saw while profiled.
  void count_from_residents() {
    std::int64_t total = 0;
    for (const auto& [key, name] : kResidents) total += resident(key);
    std::unordered_map<std::int64_t, std::int64_t> blocks;
    for (Allocation& each : history_) {
      std::int64_t& held = blocks[each.address];
      total +=
          std::max<std::int64_t>(each.bytes, 0) - std::exchange(held, std::max<std::int64_t>(each.bytes, 0));
      each.total = total;
      each.reserved = 0;
    }
  }

  std::vector<Holder> alive_at(const Allocation& peak) const {
    std::map<std::int64_t, const Allocation*> blocks;
    for (const Allocation* each = history_.data(); each <= &peak; ++each) {
      blocks.erase(each->address);
      if (each->bytes > 0) blocks[each->address] = each;
    }
    std::map<std::string, Holder> holders;
    std::int64_t rest = peak.total;
    Named named;
    for (const auto& [address, block] : blocks) {
      Holder holder = holder_of(*block, peak, named);
      const Origin& origin = holder.origin;
      const std::string key = fmt::format("{}\n{}\n{}:{}\n{}", origin.graph.value_or(-1), holder.name,
                                          origin.source.file, origin.source.line, origin.module);
      Holder& sum = holders.try_emplace(key, std::move(holder)).first->second;
      sum.bytes += block->bytes;
      ++sum.tensors;
      rest -= block->bytes;
    }
    std::vector<Holder> alive = residents(rest);
    for (auto& [key, holder] : holders) alive.push_back(std::move(holder));

    return alive;
  }

  std::vector<Holder> residents(std::int64_t bytes) const {
    std::vector<Holder> found;
    for (const auto& [key, name] : kResidents) {
      const std::int64_t part = std::min(bytes, resident(key));
      if (part > 0) found.push_back({.name = name, .bytes = part, .is_resident = true});
      bytes -= part;
    }
    if (bytes > 0) {
      found.push_back({.name = found.empty() ? "allocated before the trace, as weights are"
                                             : "other tensors and workspace from before the step",
                       .bytes = bytes,
                       .is_resident = true});
    }
    return found;
  }

  // A wrapper allocates a buffer just before the launch that writes it, and an op allocates its own.
  const Work* work_at(const Allocation& block) const {
    const trace::Context context = activity_.host.at(block.thread, block.time);
    int dispatch = -1;
    if (const auto op = by_op_.find(context.op); op != by_op_.end()) {
      dispatch = op->second;
    } else if (const auto call = by_call_.find(context.call); call != by_call_.end()) {
      const auto next = std::ranges::lower_bound(call->second, block.time, {},
                                                 [&](int each) { return activity_.dispatches[each].time; });
      dispatch = next == call->second.end() ? call->second.back() : *next;
    }
    const int work = dispatch < 0 ? kNoWork : attribution_.work_of_dispatch[dispatch];
    return work == kNoWork ? nullptr : &report_.work[work];
  }

  Holder holder_of(const Allocation& block, const Allocation& peak, Named& named) const {
    const trace::Context context = activity_.host.at(block.thread, block.time);
    const Work* work = work_at(block);
    if (work == nullptr) {
      const int range = context.op != kNoRange ? context.op : context.call;
      const std::string op =
          context.op == kNoRange ? "a compiled graph" : activity_.trace[activity_.trace.ranges[range].name];
      return {.name = range == kNoRange ? "outside any op" : op, .origin = attribution_.origin_of(context)};
    }
    // Our back end allocates for a whole run of launches at once.
    if (const auto graph = work->origin.graph;
        graph && report_.graphs[*graph].is_ours() && context.op == kNoRange)
      return {.name = "buffers of " + report_.graphs[*graph].title, .origin = {.graph = graph}};
    if (!work->launch) return {.name = work->name, .origin = work->origin};
    const bool is_same_call = activity_.host.at(peak.thread, peak.time).call == context.call;
    const Work* at_peak = is_same_call ? work_at(peak) : nullptr;
    const auto claim = [&](const inductor::Block& planned) {
      return named.emplace(context.call, &planned).second;
    };
    Holder holder =
        buffer_holder(*work, block.bytes, at_peak != nullptr ? at_peak->launch : std::nullopt, claim);
    move_to_caller(report_.graphs[work->origin.graph.value()], attribution_.origin_of(context).module,
                   holder.origin);
    return holder;
  }

  // Inductor hands a buffer from tensor to tensor, and its plan says whose it is at `step`, or in the end.
  Holder buffer_holder(const Work& work, std::int64_t bytes, std::optional<int> step,
                       const std::function<bool(const inductor::Block&)>& claim) const {
    const int graph = work.origin.graph.value();
    const Document& document = *report_.graphs[graph].document;
    const inductor::Record& record = document.debug->record;
    for (const inductor::Block& block : record.memory.blocks) {
      if (block.is_input || block.bytes > bytes ||
          bytes - block.bytes > std::min(kMostRounding, block.bytes + 512) ||
          block.first >= std::ssize(record.steps) ||
          record.steps[block.first].line != record.steps[*work.launch].line || !claim(block))
        continue;
      const std::optional<NodeId> node = block.tenant_at(step.value_or(block.last)).buffer.node;
      if (!node) break;
      const Node& held = (*document.graph)[*node];
      Origin origin = origin_of(report_, graph, {*node});
      if (origin.source.file.empty()) origin.source = work.origin.source;
      return {.name = fmt::format("{} {}", held.name, to_string(held.type)), .origin = std::move(origin)};
    }
    return {.name = work.name, .origin = work.origin};
  }

  const Attribution& attribution_;
  const Activity& activity_;
  const Report& report_;
  std::vector<Allocation> history_;
  std::unordered_map<int, int> by_op_;                 // dispatches, by range
  std::unordered_map<int, std::vector<int>> by_call_;  // likewise
};

// The allocator counts a CUDA graph's buffers as free, though nothing else can use them. What it does count
// of the pools must not count twice.
void add_graph_pools(const trace::StepRecord& record, Memory& memory) {
  const auto pools = record.resident.find("cuda_graphs");
  if (pools == record.resident.end()) return;
  const std::int64_t bytes = memory.reserved_bytes > 0
                                 ? std::min(pools->second, memory.reserved_bytes - memory.peak_bytes)
                                 : pools->second;
  if (bytes <= 0) return;
  memory.peak_bytes += bytes;
  for (MemorySample& sample : memory.samples) sample.bytes += bytes;
  memory.alive.push_back({.name = "CUDA graphs' pools", .bytes = bytes, .is_resident = true});
}

}  // namespace

void add_memory(const Attribution& attribution, double timeline_start, Report& report) {
  report.memory = PeakFinder(attribution, report).run(timeline_start);
  if (!report.memory) return;
  add_graph_pools(attribution.record, *report.memory);
  std::ranges::stable_sort(report.memory->alive, std::greater(), &Holder::bytes);
  for (const trace::Gpu& gpu : attribution.activity.trace.gpus) {
    if (gpu.id == attribution.activity.device) report.memory->device_bytes = gpu.bytes;
  }
}

}  // namespace fusescope::step
