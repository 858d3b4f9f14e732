#include "engine/memory/runs.h"

#include <algorithm>
#include <map>
#include <utility>

#include "engine/memory/occupancy.h"
#include "engine/support/numbers.h"

namespace fusescope {
namespace {

struct HeldBytes {
  std::int64_t bytes = 0;
  /// When it takes memory. It starts at -1 if it is there before the first launch, and ends at the launch
  /// count if it is there after the last.
  LaunchSpan span{-1, -1};
  bool is_callers = false;

  bool is_alive_in(int first, int end) const { return span.first < end && span.last >= first; }
  bool is_inside(int first, int end) const { return !is_callers && span.first >= first && span.last < end; }
};

std::map<BufferId, HeldBytes> find_allocations(const Program& program, const CallersInputs& inputs) {
  const int count = static_cast<int>(program.launches.size());
  std::map<BufferId, HeldBytes> allocations;
  for (int launch = 0; launch < count; ++launch) {
    for (const BufferId buffer : program.launches[launch].arguments) {
      HeldBytes& allocation =
          allocations.try_emplace(first_in_place(program, buffer), HeldBytes{.span = {launch}}).first->second;
      allocation.bytes =
          std::max(allocation.bytes, round_up(program.buffers[buffer].bytes, kBufferAlignment));
      allocation.span.last = launch;
    }
  }
  for (auto& [id, allocation] : allocations) {
    if (program.buffers[id].role != BufferRole::Input) continue;
    allocation.is_callers = true;
    if (!inputs.late.contains(id)) allocation.span.first = -1;
    if (!inputs.freed.contains(id)) allocation.span.last = count;
  }
  for (const std::optional<TensorRef>& output : program.outputs) {
    const auto found = output ? allocations.find(first_in_place(program, output->buffer)) : allocations.end();
    if (found != allocations.end()) found->second.span.last = count;
  }
  return allocations;
}

class RunCutter {
 public:
  RunCutter(const Program& program, const CallersInputs& inputs,
            const std::function<std::int64_t(int)>& workspace_bytes)
      : program_(program),
        allocations_(find_allocations(program, inputs)),
        workspace_bytes_(workspace_bytes) {}

  std::vector<LaunchRun> cut() const {
    const int count = static_cast<int>(program_.launches.size());
    const std::int64_t budget = allowed_bytes(count);
    std::vector<LaunchRun> runs;
    for (int first = 0; first < count; first = runs.back().end) {
      // A longer run nearly always needs more, so the longest that fits is found by bisection.
      int fits = first + 1;
      for (int too_long = count + 1, end = count; too_long - fits > 1; end = (fits + too_long) / 2)
        (peak_of(packed(first, end)) <= budget ? fits : too_long) = end;
      runs.push_back(with_tensors(packed(first, fits)));
    }
    return runs;
  }

 private:
  std::int64_t allowed_bytes(int count) const {
    constexpr std::int64_t kSlackBytes = 256 << 10;
    std::int64_t peak = 0;
    for (int launch = 0; launch < count; ++launch) peak = std::max(peak, peak_of(packed(launch, launch + 1)));
    std::int64_t kept = 0;  // the weights, which no schedule could save
    for (const auto& [id, allocation] : allocations_) {
      if (allocation.span.first < 0 && allocation.span.last == count) kept += allocation.bytes;
    }
    return peak + (peak - kept) / 100 + kSlackBytes;
  }

  std::int64_t peak_of(const LaunchRun& run) const {
    std::int64_t bytes = run.arena_bytes + run.workspace_bytes;
    for (const auto& [id, allocation] : allocations_) {
      if (allocation.is_alive_in(run.first, run.end) && !allocation.is_inside(run.first, run.end))
        bytes += allocation.bytes;
    }
    return bytes;
  }

  /// With its arena, which so far has only each allocation's first buffer. The largest go first.
  LaunchRun packed(int first, int end) const {
    LaunchRun run{.first = first, .end = end};
    for (int launch = first; launch < end; ++launch)
      run.workspace_bytes = std::max(run.workspace_bytes, workspace_bytes_(launch));
    std::vector<std::pair<BufferId, const HeldBytes*>> inside;
    for (const auto& [id, allocation] : allocations_) {
      if (allocation.is_inside(first, end)) inside.emplace_back(id, &allocation);
    }
    std::ranges::stable_sort(inside, std::greater<>(), [](const auto& entry) { return entry.second->bytes; });
    Occupancy arena(end - first);
    for (const auto& [id, allocation] : inside) {
      const LaunchSpan span{allocation->span.first - first, allocation->span.last - first};
      const std::int64_t offset = arena.find_room(span, allocation->bytes);
      arena.take(span, offset, allocation->bytes);
      run.in_arena.push_back({id, static_cast<std::size_t>(offset)});
      run.arena_bytes = std::max(run.arena_bytes, offset + allocation->bytes);
    }
    return run;
  }

  LaunchRun with_tensors(LaunchRun run) const {
    std::map<BufferId, std::size_t> offsets;
    for (const auto& [id, offset] : std::exchange(run.in_arena, {})) offsets[id] = offset;
    std::set<BufferId> used;
    std::set<BufferId> written;
    for (int index = run.first; index < run.end; ++index) {
      const Launch& launch = program_.launches[index];
      used.insert(launch.arguments.begin(), launch.arguments.end());
      for (const BufferId buffer : launch.writes) written.insert(first_in_place(program_, buffer));
    }
    std::map<BufferId, std::size_t> positions;
    for (const BufferId buffer : used) {
      const BufferId id = first_in_place(program_, buffer);
      if (const auto offset = offsets.find(id); offset != offsets.end()) {
        run.in_arena.push_back({buffer, offset->second});
        continue;
      }
      const auto [position, is_new] = positions.try_emplace(id, run.tensors.size());
      if (is_new) run.tensors.push_back(id);
      if (is_new && written.contains(id)) run.written.push_back(id);
      run.in_tensors.push_back({buffer, position->second});
    }
    return run;
  }

  const Program& program_;
  const std::map<BufferId, HeldBytes> allocations_;
  const std::function<std::int64_t(int)>& workspace_bytes_;
};

}  // namespace

BufferId first_in_place(const Program& program, BufferId buffer) {
  while (const std::optional<BufferId> overwritten = program.buffers[buffer].inplace_of)
    buffer = *overwritten;
  return buffer;
}

std::vector<LaunchRun> cut_into_runs(const Program& program, const CallersInputs& inputs,
                                     const std::function<std::int64_t(int launch)>& workspace_bytes) {
  return RunCutter(program, inputs, workspace_bytes).cut();
}

}  // namespace fusescope
