#include "profiler/diagnose/remedies.h"

#include <algorithm>
#include <set>

#include "engine/layers/like.h"
#include "engine/plan.h"
#include "engine/support/numbers.h"

namespace fusescope {
namespace {

constexpr std::size_t kMostFusions = 2;

/// Each knob at each number that the table lists for it, other than its default.
std::vector<KnobValues> listed_steps(const KnobValues& now) {
  std::vector<KnobValues> steps;
  for (const auto& [knob, value] : now) {
    for (const int number : info_of(knob).numbers) {
      if (number != info_of(knob).unset) steps.push_back({{knob, number}});
    }
  }
  return steps;
}

/// Changes to a kernel's knobs, which are `now`, that act on the cause. A knob that the kernel lacks counts
/// as 0.
std::vector<KnobValues> steps_for(Bottleneck bottleneck, KnobValues now, std::int64_t blocks,
                                  const Target& target) {
  using enum Knob;
  const auto twice = [&](Knob knob) { return KnobValues{{knob, now[knob] * 2}}; };
  const auto half = [&](Knob knob) { return KnobValues{{knob, now[knob] / 2}}; };
  const auto filling_split = [&](std::int64_t each) {
    const std::int64_t more = ceil_div(each * target.multiprocessors, std::max<std::int64_t>(blocks, 1));
    return KnobValues{{Split, static_cast<int>(now[Split] * more)}};
  };
  switch (bottleneck) {
    case Bottleneck::Rereads:
      return {{{Persistent, 1}}, {{Cluster, 8}}, twice(Cluster), {{NumStages, 8}},
              twice(Block),      half(Tile),     twice(Tile)};
    case Bottleneck::Spills:
      return {half(Unroll), half(Block),   twice(Block), {{Persistent, 0}, {Unroll, 4}},
              half(Vector), twice(Cluster)};
    case Bottleneck::FewBlocks:
      return {filling_split(4), filling_split(1), {{Cluster, 8}}, {{Tile, now[Tile] / 4}},
              {{Unroll, 1}},    half(Block),      twice(Block)};
    case Bottleneck::Uncoalesced:
      return {{{Tile, now[Tile] * 4}},
              {{Tile, now[Tile] * 16}},
              {{Tile, now[Tile] / 4}},
              twice(Vector),
              half(Vector),
              {{Unroll, now[Vector]}}};
    case Bottleneck::BankConflicts: return {half(Vector), twice(Tile), half(Tile), twice(Vector)};
    case Bottleneck::Instructions:
      return {twice(Vector), twice(Unroll), half(Block), {{Vector, now[Vector] * 4}}};
    case Bottleneck::Latency:
    case Bottleneck::Unknown:
      return {twice(Unroll), half(Block),      twice(Block), twice(Vector),
              twice(Split),  {{NumStages, 4}}, half(Unroll), twice(Cluster)};
    case Bottleneck::Products:
    case Bottleneck::Library: return listed_steps(now);
    default: return {};
  }
}

/// Whether the knob changes the kernels, but not their results.
bool is_about_speed(Knob knob) {
  const KnobInfo& info = info_of(knob);
  return info.stage != KnobStage::Order && info.stage != KnobStage::Allocation && info.caution.empty();
}

// The defaults are good, so a decision that was made for this kernel is the first suspect.
std::vector<Remedy> decisions_to_clear(const Program& program, const std::vector<int>& copies) {
  std::set<NodeId> own;
  for (const int copy : copies)
    own.insert(program.launches[copy].nodes.begin(), program.launches[copy].nodes.end());
  const std::vector<NodeId> read = intermediates_read(program, copies.front());
  Remedy shape;
  Remedy structure;
  for (const auto& [key, value] : program.plan->schedule.decisions) {
    const bool is_shape = is_launch_knob(key.knob);
    const auto bears = [&](NodeId node) {
      return own.contains(node) || (!is_shape && std::ranges::count(read, node) > 0);
    };
    if (is_about_speed(key.knob) &&
        (key.node == kEveryNode ||
         std::ranges::any_of(program.plan->flow.find(without_like(key.node)), bears)))
      (is_shape ? shape : structure).push_back({key, std::string(kAuto)});
  }
  std::vector<Remedy> remedies{shape, structure};
  if (std::erase_if(remedies, [](const Remedy& remedy) { return remedy.empty(); }) > 0) return remedies;
  std::ranges::copy(structure, std::back_inserter(remedies.emplace_back(shape)));
  return remedies;
}

void add_fusions(const Program& program, int launch, std::vector<Remedy>& remedies) {
  const Graph& graph = program.plan->flow.graph;
  const std::vector<BufferId>& writes = program.launches[launch].writes;
  const auto stored = std::ranges::find_if(
      writes, [&](BufferId buffer) { return program.buffers[buffer].role != BufferRole::Scratch; });
  std::vector<NodeId> read = intermediates_read(program, launch);
  read.resize(std::min(read.size(), kMostFusions));
  for (const NodeId node : read) {
    if (stored != writes.end())
      remedies.push_back({{{graph[node].name, Knob::Fuse}, graph[program.buffers[*stored].node].name}});
    remedies.push_back({{{graph[node].name, Knob::Recompute}, "on"}});
  }
}

}  // namespace

RepeatedLaunch with_copies(const Program& program, const std::vector<DistinctKernel>& kernels, int launch) {
  const Launch& own = program.launches[launch];
  const auto is_here = [&](NodeId node) { return program.launches[*program.home[node]].group == own.group; };
  for (const DistinctKernel& kernel : kernels) {
    if (std::ranges::none_of(kernel.nodes, is_here)) continue;
    std::vector<int> copies = kernel.launches_in(program);
    // A split reduction has two launches for each copy.
    std::erase_if(copies, [&](int other) { return source_of(program.launches[other]) != source_of(own); });
    return {copies, &kernel};
  }
  return {{launch}};
}

std::vector<NodeId> intermediates_read(const Program& program, int launch) {
  std::vector<NodeId> nodes;
  if (program.launches[launch].facts.is_library_kernel()) return nodes;
  for (const BufferId read : program.launches[launch].reads) {
    const Buffer& buffer = program.buffers[read];
    if (buffer.role == BufferRole::Input || buffer.role == BufferRole::Scratch) continue;
    const LaunchFacts& writer = program.launches[buffer.first].facts;
    if (writer.bound_by_memory && !writer.only_copies) nodes.push_back(buffer.node);
  }
  std::ranges::stable_sort(nodes, std::greater<>(),
                           [&](NodeId node) { return dense_bytes(program.plan->flow.graph[node].type); });
  return nodes;
}

std::vector<Remedy> remedies_for(const Program& program, const RepeatedLaunch& slow, Bottleneck bottleneck) {
  const Plan& plan = *program.plan;
  if (const LaunchFacts& facts = program.launches[slow.copies.front()].facts; facts.communicates)
    return {{{{plan.flow.graph[facts.calls.front()].name, Knob::Overlap}, "on"}}};
  std::vector<Remedy> remedies = decisions_to_clear(program, slow.copies);
  if (bottleneck == Bottleneck::AtLimit || bottleneck == Bottleneck::LaunchBound)
    add_fusions(program, slow.copies.front(), remedies);
  if (slow.kernel == nullptr) return remedies;
  const LaunchFacts& now = program.launches[slow.kernel->launches_in(program).front()].facts;
  const KnobValues knobs = now.knobs();
  for (const KnobValues& step : steps_for(bottleneck, knobs, now.grid, plan.target)) {
    const auto [knob, value] = *step.begin();
    if (knobs.contains(knob) && knobs.at(knob) != value && (value > 0 || is_in_use(knob, value)))
      remedies.push_back(slow.kernel->decisions_for(step));
  }
  return remedies;
}

}  // namespace fusescope
