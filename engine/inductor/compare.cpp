#include "engine/inductor/compare.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "engine/lower/region.h"
#include "engine/support/text.h"

namespace fusescope::inductor {
namespace {

constexpr std::size_t kNamesInPhrase = 4;

std::vector<NodeId> without(const std::vector<NodeId>& all, const std::vector<NodeId>& some) {
  std::vector<NodeId> rest;
  std::ranges::set_difference(all, some, std::back_inserter(rest));
  return rest;
}

std::string launch_list(const std::vector<int>& launches) {
  std::vector<std::string> numbers;
  for (const int launch : launches) numbers.push_back(std::to_string(launch));
  return (launches.size() == 1 ? "launch " : "launches ") + abridged(std::move(numbers), 2 * kNamesInPhrase);
}

class Comparer {
 public:
  Comparer(const Graph& graph, const Record& record, const Program& program)
      : graph_(graph), record_(record), program_(program), groups_of_(graph.nodes.size()) {
    for (const Step& step : record.steps) {
      const std::vector<NodeId> nodes = significant_nodes(graph, step);
      placed_.insert(nodes.begin(), nodes.end());
      for (const NodeId node : nodes) {
        if (is_reduction(graph, node)) first_stage_.emplace(node, &step);
      }
    }
    for (int index = 0; index < std::ssize(program.launches); ++index) {
      const Launch& launch = program.launches[index];
      if (launch.facts.only_copies) continue;
      groups_[launch.group].launches.push_back(index);
      for (const NodeId node : launch.nodes) {
        if (placed_.contains(node)) insert(groups_[launch.group].nodes, node);
        groups_of_[node].insert(launch.group);
      }
    }
    for (const BufferId id : program.buffers.ids()) {
      if (program.buffers[id].role != BufferRole::Scratch) buffers_.emplace(program.buffers[id].node, id);
    }
  }

  Differences run() const {
    Differences differences;
    for (const Step& step : record_.steps) differences.steps.push_back(contrast(step));
    std::set<NodeId> theirs;
    for (const Reuse& reuse : record_.reuses) {
      differences.reuses.push_back(contrast(reuse));
      if (reuse.in_place && reuse.result.node) theirs.insert(*reuse.result.node);
    }
    for (const BufferId id : program_.buffers.ids()) {
      const Buffer& buffer = program_.buffers[id];
      if (buffer.inplace_of && placed_.contains(buffer.node) && !theirs.contains(buffer.node))
        differences.only_ours.push_back(id);
    }
    return differences;
  }

 private:
  struct OurGroup {
    std::vector<int> launches;
    std::vector<NodeId> nodes;
  };

  // Those that between them have the nodes: the one with most of them, and so on for the rest.
  std::vector<const OurGroup*> cover(std::vector<NodeId> nodes) const {
    std::vector<const OurGroup*> chosen;
    while (!nodes.empty()) {
      const OurGroup* best = nullptr;
      std::pair<std::size_t, std::size_t> least;
      for (const int index : groups_of_[nodes.back()]) {
        const OurGroup& group = groups_.at(index);
        const std::pair left(without(nodes, group.nodes).size(), group.nodes.size());
        if (best == nullptr || left < least) std::tie(best, least) = std::pair(&group, left);
      }
      chosen.push_back(best);
      nodes = without(nodes, best->nodes);
    }
    return chosen;
  }

  std::string listed(const std::vector<NodeId>& nodes) const {
    return abridged(names_of(graph_, nodes), kNamesInPhrase);
  }

  Contrast contrast(const Step& step) const {
    if (step.evidence == Evidence::Unknown) return {};
    std::vector<NodeId> nodes = significant_nodes(graph_, step);
    std::erase_if(nodes, [&](NodeId node) { return groups_of_[node].empty(); });
    if (nodes.empty()) return {.ours = "not compared: it only copies, fills, waits or finishes a call"};
    const std::vector<const OurGroup*> groups = cover(nodes);
    Contrast result{.verdict = Verdict::Differs};
    for (const OurGroup* group : groups)
      result.launches.insert(result.launches.end(), group->launches.begin(), group->launches.end());
    std::ranges::sort(result.launches);
    result.ours = launch_list(result.launches);
    std::vector<NodeId> extra = without(groups[0]->nodes, nodes);
    // We keep the stages of a split reduction in one group.
    for (const NodeId node : nodes) {
      if (first_stage_.contains(node)) extra = without(extra, first_stage_.at(node)->nodes);
    }
    if (groups.size() > 1) {
      result.ours =
          fmt::format("split over {}: {} elsewhere", result.ours, listed(without(nodes, groups[0]->nodes)));
    } else if (!extra.empty()) {
      result.ours += ", joined with " + listed(extra);
    } else if (step.loops > 1) {
      result.ours += fmt::format(", where Inductor runs {} loops", step.loops);
    } else {
      result.verdict = Verdict::Same;
      add_epilogue(step, result);
    }
    return result;
  }

  // What is left of an extern call makes no difference while it rides in a kernel that runs anyway.
  void add_epilogue(const Step& step, Contrast& contrast) const {
    // Attention's seeds are constants that it returns, and no part of its work.
    const auto last = std::find_if(step.nodes.rbegin(), step.nodes.rend(),
                                   [&](NodeId node) { return graph_[node].op != Op::Full; });
    const std::optional<int> home = last != step.nodes.rend() ? program_.home[*last] : std::nullopt;
    if (!is_opaque(step.kind) || !home || std::ranges::count(contrast.launches, *home) > 0) return;
    const auto group = groups_.find(program_.launches[*home].group);
    const bool is_extra = group != groups_.end() && group->second.nodes.empty();
    if (is_extra) contrast.verdict = Verdict::Differs;
    contrast.ours += fmt::format(", and launch {} {}", *home, is_extra ? "only to finish it" : "finishes it");
  }

  // An addmm's result stays in the kernel that adds the bias, and its matmul has the buffer.
  std::optional<BufferId> buffer_of(NodeId node) const {
    if (const auto own = buffers_.find(node); own != buffers_.end()) return own->second;
    for (const NodeId input : graph_[node].inputs) {
      const NodeId base = base_of(graph_, input);
      const bool takes_bias = graph_[base].op == Op::Matmul || graph_[base].op == Op::Convolution;
      if (takes_bias && graph_[base].call == graph_[node].call) return buffer_of(base);
    }
    return std::nullopt;
  }

  Contrast contrast(const Reuse& reuse) const {
    if (!reuse.result.node || !reuse.target.node) return {};
    Contrast result{.verdict = Verdict::Differs};
    for (const NodeId node : {*reuse.result.node, *reuse.target.node}) {
      if (buffer_of(node)) continue;
      result.ours = fmt::format("{} needs no buffer", graph_[node].name);
      return result;
    }
    const Buffer& ours = program_.buffers[*buffer_of(*reuse.result.node)];
    const Buffer& target = program_.buffers[*buffer_of(*reuse.target.node)];
    result.launches = {ours.first};
    const bool overlaps = ours.storage == target.storage && ours.offset < target.offset + target.bytes &&
                          target.offset < ours.offset + ours.bytes;
    const bool overwrites = ours.inplace_of == buffer_of(*reuse.target.node);
    if (reuse.in_place ? overwrites : overlaps) result.verdict = Verdict::Same;
    if (ours.inplace_of) {
      result.ours = "in place of " + program_.buffers[*ours.inplace_of].name;
    } else {
      result.ours = overlaps ? "in the bytes of " + target.name + ", which is dead" : "in other bytes";
    }
    return result;
  }

  const Graph& graph_;
  const Record& record_;
  const Program& program_;
  std::set<NodeId> placed_;
  std::map<NodeId, const Step*> first_stage_;  // by reduction
  std::map<int, OurGroup> groups_;
  IdVector<NodeId, std::set<int>> groups_of_;
  std::map<NodeId, BufferId> buffers_;
};

}  // namespace

std::string_view name_of(Verdict verdict) {
  constexpr std::array<std::string_view, 3> kNames{"same", "differs", "unknown"};
  return kNames[static_cast<std::size_t>(verdict)];
}

Differences compare(const Graph& graph, const Record& record, const Program& program) {
  return Comparer(graph, record, program).run();
}

std::string summarise(const Differences& differences) {
  const auto tally = [](const std::vector<Contrast>& all) {
    const auto count = [&](Verdict verdict) { return std::ranges::count(all, verdict, &Contrast::verdict); };
    const std::string known =
        fmt::format("{} the same here, {} different", count(Verdict::Same), count(Verdict::Differs));
    return count(Verdict::Unknown) == 0 ? known
                                        : fmt::format("{}, {} not compared", known, count(Verdict::Unknown));
  };
  std::string kernels = fmt::format("Inductor has {}: {}.", counted(differences.steps.size(), "kernel"),
                                    tally(differences.steps));
  if (differences.reuses.empty()) return kernels;
  return fmt::format("{} It reuses {}: {}.", kernels, counted(differences.reuses.size(), "buffer"),
                     tally(differences.reuses));
}

std::vector<NodeId> significant_nodes(const Graph& graph, const Step& step) {
  if (step.assists) return {};
  const auto is_call = [&](NodeId node) { return is_barrier(graph[node].op); };
  const bool calls_only = is_opaque(step.kind) && std::ranges::any_of(step.nodes, is_call);
  std::vector<NodeId> nodes = step.nodes;
  std::erase_if(nodes, [&](NodeId node) {
    return calls_only ? !is_call(node) : graph[node].op == Op::Full || graph[node].op == Op::Iota;
  });
  return nodes;
}

}  // namespace fusescope::inductor
