#include "engine/fusion/lists.h"

#include "engine/fusion/dag.h"
#include "engine/impl/implementations.h"

namespace fusescope {
namespace {

constexpr std::int64_t kMostSmallElements = 65536;
constexpr std::size_t kLeastGathered = 4;
// Their results are all held from the one launch on.
constexpr std::int64_t kMostGatheredBytes = 4 << 20;

// A chain of _foreach calls is one kernel for each tensor, so it has one answer. A named decision beats "*".
bool may_join_list(const Decisions& decisions, const Graph& graph, const Region& region) {
  const Setting* chosen = nullptr;
  for (const NodeId node : region.nodes) {
    const Setting* setting = decisions.find(node, Knob::Foreach);
    if (setting == nullptr) continue;
    if (chosen == nullptr || !chosen->is_named()) {
      chosen = setting;
    } else if (setting->is_named() && setting->value() != chosen->value()) {
      setting->refuse({Rule::Decided,
                       {node},
                       fmt::format("'{}' is in a kernel for which {} holds", graph[node].name,
                                   to_string(chosen->decision))});
    }
  }
  return chosen == nullptr || chosen->is(Word::On);
}

// The _foreach calls that a group can share a launch for.
std::set<CallId> list_calls(const Dataflow& flow, const Decisions& decisions, const Group& group) {
  std::set<CallId> calls;
  if (is_call(group) || !may_join_list(decisions, flow.graph, group.regions[0])) return calls;
  for (const NodeId node : group.regions[0].nodes) {
    if (is_reduction(flow.graph, node) || flow.partial_writes.contains(node)) return {};
    if (flow.is_list_member(node)) calls.insert(*flow.graph[node].call);
  }
  return calls;
}

using Lists = std::vector<std::vector<int>>;

Lists foreach_lists(const Dataflow& flow, const Decisions& decisions, const std::vector<Group>& groups) {
  if (std::ranges::none_of(flow.graph.calls, &Call::foreach)) return {};
  std::map<CallId, std::vector<int>> members;
  for (int group = 0; group < std::ssize(groups); ++group) {
    for (const CallId call : list_calls(flow, decisions, groups[group])) members[call].push_back(group);
  }
  Lists lists;
  for (auto& [call, list] : members) lists.push_back(std::move(list));
  return lists;
}

// Whether the kernel takes no longer than its launch, and could run first of all.
bool is_small_and_ready(const Dataflow& flow, const Decisions& decisions, const Region& region) {
  const Graph& graph = flow.graph;
  const auto is_plain = [&](NodeId node) {
    const Op op = graph[node].op;
    return flow.elements[node] <= kMostSmallElements && op != Op::Reduce && graph[node].write_steps == 0 &&
           !flow.is_list_member(node) && decisions.find(node, Knob::Fuse) == nullptr &&
           (op != Op::Update || flow.reads[graph[node].updates] <= 1);
  };
  return std::ranges::all_of(region.leaves, [&](NodeId leaf) { return graph[leaf].op == Op::Input; }) &&
         std::ranges::all_of(region.nodes, is_plain);
}

// Each layer of a model may have the same small kernel for its parameters, such as a norm's scale or counter.
Lists small_kernel_lists(const Dataflow& flow, const Decisions& decisions, const std::vector<Group>& groups) {
  std::map<std::vector<std::tuple<Op, Pointwise, DType>>, std::vector<int>> by_ops;
  std::int64_t bytes = 0;
  for (int group = 0; group < std::ssize(groups) && bytes < kMostGatheredBytes; ++group) {
    const Region& region = groups[group].regions[0];
    if (groups[group].implementation != &generated_kernel() || !is_small_and_ready(flow, decisions, region))
      continue;
    decltype(by_ops)::key_type ops;
    for (const NodeId id : region.nodes)
      ops.emplace_back(flow.graph[id].op, flow.graph[id].pointwise, flow.graph[id].type.dtype);
    by_ops[ops].push_back(group);
    for (const NodeId id : region.stored) bytes += dense_bytes(flow.graph[id].type);
  }
  Lists lists;
  for (auto& [ops, list] : by_ops) {
    if (list.size() >= kLeastGathered) lists.push_back(std::move(list));
  }
  return lists;
}

// A decision to keep two nodes apart also keeps them out of one list's launch.
class Rivals {
 public:
  Rivals(const Dataflow& flow, const Decisions& decisions) {
    for (const auto& [node, setting] : decisions.named(Knob::Apart)) {
      for (const std::string& name : setting->names()) {
        for (const NodeId other : flow.find(name)) {
          pairs_.emplace_back(base_of(flow.graph, node), base_of(flow.graph, other));
        }
      }
    }
  }

  bool clash(const Group& a, const Group& b) const {
    const auto has = [](const Group& group, NodeId node) { return region_with(group, node) != nullptr; };
    return std::ranges::any_of(pairs_, [&](const auto& pair) {
      return (has(a, pair.first) && has(b, pair.second)) || (has(a, pair.second) && has(b, pair.first));
    });
  }

 private:
  std::vector<std::pair<NodeId, NodeId>> pairs_;
};

}  // namespace

std::vector<Group> gather_lists(const Dataflow& flow, const Decisions& decisions, std::vector<Group> groups) {
  Lists lists = foreach_lists(flow, decisions, groups);
  std::ranges::move(small_kernel_lists(flow, decisions, groups), std::back_inserter(lists));
  if (lists.empty()) return groups;

  Dag dag;
  for (const std::set<int>& producers : producers_of(flow.graph, groups)) dag.add(producers);
  const Rivals rivals(flow, decisions);
  for (const std::vector<int>& first_groups : lists) {
    std::set<int> left;
    for (const int group : first_groups) left.insert(dag.find(group));
    while (left.size() > 1) {
      std::vector<int> together;
      for (const int group : dag.independent({left.begin(), left.end()})) {
        if (!together.empty()) {
          Group& list = groups[together[0]];
          if (rivals.clash(list, groups[group])) continue;
          list.implementation = &generated_list();
          std::ranges::move(groups[group].regions, std::back_inserter(list.regions));
        }
        together.push_back(group);
        left.erase(group);
      }
      dag.merge(together);
    }
  }
  std::vector<Group> gathered;
  for (const int group : dag.order()) gathered.push_back(std::move(groups[group]));
  return gathered;
}

}  // namespace fusescope
