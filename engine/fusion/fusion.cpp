#include "engine/fusion/fusion.h"

#include <array>

#include "engine/fusion/region_key.h"
#include "engine/graph/convolution_node.h"
#include "engine/support/text.h"

namespace fusescope {
namespace {

constexpr int kRounds = 6;
// Each reader of a tensor is tried with this many of the next, which keeps the search linear.
constexpr std::size_t kSiblingWindow = 4;
// Joining siblings that are further apart holds their results in memory for too long.
constexpr int kSiblingDistance = 64;
constexpr std::size_t kMostNodes = 384;
constexpr std::size_t kMostTensors = 48;
constexpr std::int64_t kLeastHeldBytes = 16 << 20;
constexpr std::int64_t kMostHeldForAByteSaved = 64;

std::vector<NodeId> united(const std::vector<NodeId>& a, const std::vector<NodeId>& b) {
  std::vector<NodeId> all;
  all.reserve(a.size() + b.size());
  std::ranges::set_union(a, b, std::back_inserter(all));
  return all;
}

bool has_reduction(const Graph& graph, const std::vector<NodeId>& roots) {
  return std::ranges::any_of(roots, [&](NodeId node) { return is_reduction(graph, node); });
}

std::vector<std::string> decomposition_notes(const Dataflow& flow) {
  std::vector<std::string> notes;
  std::map<std::string_view, std::vector<std::string>> by_cause;
  for (const auto& [call, cause] : flow.form.decomposed)
    by_cause[cause].push_back(flow.graph.calls[call].name);
  if (by_cause.empty()) return notes;
  notes.emplace_back(
      "attention is run as matmuls around a softmax, which needs a score buffer that flash attention does "
      "not: its time and memory do not compare with PyTorch's");
  for (const auto& [cause, calls] : by_cause) {
    if (!cause.empty()) notes.push_back(fmt::format("{} is decomposed, as {}", abridged(calls, 3), cause));
  }
  return notes;
}

// A whole call reads all of its operands, even those that its live results do not depend on, and nothing
// else.
Region region_of_call(const Graph& graph, const CompositeCall& call, const std::vector<NodeId>& results) {
  std::vector<NodeId> leaves;
  std::vector<NodeId> views;
  for (NodeId node : call.operands) {
    for (; is_view(graph[node].op); node = graph[node].inputs[0]) views.push_back(node);
    insert(leaves, node);
  }
  Region region = region_of(graph, results, [&](NodeId node) { return contains(leaves, node); });
  for (const NodeId view : views) insert(region.nodes, view);
  region.leaves = std::move(leaves);
  return region;
}

// An opaque op's or a whole call's results, and a coalesced collective's tensors, come from one launch.
std::map<NodeId, std::vector<NodeId>> roots_by_launch(const Dataflow& flow, const Roots& roots) {
  const Graph& graph = flow.graph;
  std::map<NodeId, std::vector<NodeId>> launches;
  std::map<CallId, std::vector<NodeId>> collectives;
  for (const NodeId id : graph.nodes.ids()) {
    if (!roots.is_root[id]) continue;
    const Node& node = graph[id];
    if (is_collective(node.op) && node.call) {
      collectives[*node.call].push_back(id);
    } else if (const CompositeCall* call = flow.whole_call_of(id)) {
      launches[call->results[0]].push_back(id);
    } else {
      launches[node.op == Op::OpaqueItem ? node.inputs[0] : id].push_back(id);
    }
  }
  for (auto& [call, nodes] : collectives) launches[nodes.back()] = nodes;
  return launches;
}

}  // namespace

struct Fusion::Candidate {
  bool is_sibling = false;
  std::int64_t saved_bytes = 0;
  int a = 0;
  int b = 0;
};

std::shared_ptr<const Fusion> fuse(const Dataflow& flow, const Epilogues& epilogues, const Schedule& schedule,
                                   const Target& target, const std::shared_ptr<const Fusion>& earlier) {
  Schedule own;
  for (const auto& [key, value] : schedule.decisions) {
    if (info_of(key.knob).stage == KnobStage::Fusion) own.decisions.emplace(key, value);
  }
  if (earlier && &earlier->flow() == &flow && earlier->schedule() == own) return earlier;
  return std::make_shared<const Fusion>(flow, epilogues, std::move(own), target, earlier.get());
}

Fusion::Fusion(const Dataflow& flow, const Epilogues& epilogues, Schedule schedule, Target target,
               const Fusion* earlier)
    : flow_(flow),
      graph_(flow.graph),
      epilogues_(epilogues),
      schedule_(std::move(schedule)),
      target_(std::move(target)),
      decisions_(flow, schedule_),
      roots_(choose_roots(flow, epilogues, decisions_)),
      first_kernel_(graph_.nodes.size(), -1),
      first_readers_(graph_.nodes.size()),
      notes_(decomposition_notes(flow)) {
  for (const auto& [last, roots] : roots_by_launch(flow_, roots_)) add_kernel(roots);
  OutlineCache cache{earlier != nullptr ? &earlier->outlines_ : nullptr};
  // Forced merges go first, so that no greedy merge gets in their way. One that fails may still hold later: a
  // node whose readers have all been merged need not be stored any more.
  std::vector<std::pair<const ForcedMerge*, Refusal>> postponed;
  for (const ForcedMerge& forced : roots_.forced_merges) {
    if (auto refusal = follow(forced, cache)) postponed.emplace_back(&forced, std::move(*refusal));
  }
  merge_all_greedily(cache);
  for (const auto& [forced, first_refusal] : postponed) {
    if (follow(*forced, cache)) forced->setting->refuse(first_refusal);
  }
  if (!postponed.empty()) merge_all_greedily(cache);
}

void Fusion::merge_all_greedily(OutlineCache& cache) {
  for (int round = 0; round < kRounds && merge_greedily(cache);) ++round;
}

void Fusion::add_kernel(const std::vector<NodeId>& roots) {
  const bool call = flow_.is_barrier(roots[0]);
  const CompositeCall* whole = flow_.whole_call_of(roots[0]);
  const auto is_loaded = [&](NodeId node) {
    return roots_.is_loaded[node] || (call && roots_.is_root[node]);
  };
  Region region =
      whole != nullptr ? region_of_call(graph_, *whole, roots) : region_of(graph_, roots, is_loaded);
  region.stored = roots;
  std::set<int> producers;
  for (const NodeId leaf : region.leaves) {
    if (roots_.is_root[leaf]) producers.insert(first_kernel_[leaf]);
  }
  if (const auto earlier = flow_.runs_after.find(roots[0]); earlier != flow_.runs_after.end()) {
    for (const NodeId node : earlier->second) {
      insert(region.after, node);
      producers.insert(first_kernel_[node]);
    }
  }
  const int kernel = dag_.add(producers);
  for (const NodeId root : roots) first_kernel_[root] = kernel;
  for (const NodeId leaf : region.leaves) first_readers_[leaf].push_back(kernel);
  kernels_.push_back({roots, std::move(region)});
}

bool Fusion::is_list_member(int kernel) const {
  return !is_call(kernel) && !has_reduction(graph_, kernels_[kernel].roots) &&
         std::ranges::any_of(kernels_[kernel].region.nodes,
                             [&](NodeId node) { return flow_.is_list_member(node); });
}

Fusion::Kernel Fusion::combine(const std::vector<int>& kernels) const {
  Kernel all;
  Region& region = all.region;
  for (const int kernel : kernels) {
    const Kernel& part = kernels_[kernel];
    all.roots = united(all.roots, part.roots);
    region.nodes = united(region.nodes, part.region.nodes);
    region.leaves = united(region.leaves, part.region.leaves);
    region.transposed |= part.region.transposed;
  }
  std::erase_if(region.leaves, [&](NodeId leaf) { return contains(all.roots, leaf); });
  const auto is_outside = [&](int reader) {
    return std::ranges::find(kernels, dag_.find(reader)) == kernels.end();
  };
  std::ranges::copy_if(all.roots, std::back_inserter(region.stored), [&](NodeId root) {
    return flow_.pinned[root] || std::ranges::any_of(first_readers_[root], is_outside);
  });
  return all;
}

void Fusion::merge(const std::vector<int>& kernels, Kernel merged) {
  dag_.merge(kernels);
  for (const int kernel : kernels) kernels_[kernel] = {};
  kernels_[kernels[0]] = std::move(merged);
}

std::optional<Refusal> Fusion::why_cut(const std::vector<int>& kernels, bool named_only) const {
  for (const int kernel : kernels) {
    for (const NodeId root : kernels_[kernel].roots) {
      for (auto [entry, end] = roots_.cuts.equal_range(root); entry != end; ++entry) {
        const Cut& cut = entry->second;
        const auto brings_other = [&](int k) {
          return k != kernel && contains(kernels_[k].region.nodes, cut.other);
        };
        if ((named_only && !cut.setting->is_named()) || std::ranges::none_of(kernels, brings_other)) continue;
        return Refusal{Rule::Decided,
                       {root, cut.other},
                       fmt::format("{} keeps '{}' and '{}' apart", to_string(cut.setting->decision),
                                   graph_[root].name, graph_[cut.other].name)};
      }
    }
  }
  return std::nullopt;
}

std::optional<Refusal> Fusion::why_cycle(int a, int b) const {
  const std::vector<int> between = dag_.between({a, b});
  if (between.empty()) return std::nullopt;
  const auto call = std::ranges::find_if(between, [&](int kernel) { return is_call(kernel); });
  const int via = call != between.end() ? *call : between[0];
  return Refusal{
      Rule::Cycle,
      {kernels_[via].roots.back()},
      fmt::format("'{}' has to run between the kernels of '{}' and '{}'", name(via), name(a), name(b))};
}

const std::optional<Outline>& Fusion::outline(const Region& region, OutlineCache& cache) {
  const auto [entry, is_new] = outlines_.try_emplace(region_key(region));
  auto& [key, outline] = *entry;
  if (!is_new) return outline;
  if (cache.earlier != nullptr) {
    if (const auto known = cache.earlier->find(key); known != cache.earlier->end())
      return outline = known->second;
  }
  const auto [form, is_first] = cache.by_form.try_emplace(form_key(graph_, region));
  if (is_first) {
    const auto lowered = outline_kernel(graph_, region, target_);
    if (const auto* found = std::get_if<Outline>(&lowered)) form->second = *found;
  }
  return outline = form->second;
}

// What why_slow would find, without going through a kernel that may read thousands of tensors.
bool Fusion::is_surely_too_large(const Kernel& a, const Kernel& b) {
  const auto overflows = [](const Kernel& own, const Kernel& other) {
    return own.region.nodes.size() > kMostNodes ||
           own.region.leaves.size() > kMostTensors + other.roots.size();
  };
  return !a.region.transposed && !b.region.transposed && (overflows(a, b) || overflows(b, a));
}

std::optional<Refusal> Fusion::why_slow(const Kernel& kernel, const Outline& body) const {
  const Region& region = kernel.region;
  const auto slow = [&](NodeId culprit, std::string why) {
    return Refusal{Rule::Slow, {culprit}, std::move(why)};
  };
  if (region.nodes.size() > kMostNodes || region.leaves.size() + region.stored.size() > kMostTensors) {
    return slow(kernel.roots.back(),
                fmt::format("one kernel with {} nodes and {} tensors, up to '{}', would run out of registers",
                            region.nodes.size(), region.leaves.size() + region.stored.size(),
                            graph_[kernel.roots.back()].name));
  }
  if (body.why_writes_are_slow) {
    const NodeId last = kernel.roots.back();
    return slow(last, fmt::format("the kernel of '{}' {}", graph_[last].name, *body.why_writes_are_slow));
  }
  const auto is_gather = [&](NodeId node) { return graph_[node].op == Op::Gather; };
  for (const NodeId root : kernel.roots) {
    const std::string& root_name = graph_[root].name;
    const std::int64_t count = flow_.elements[root];
    if (is_reduction(graph_, root)) {
      if (region.transposed) {
        return slow(root,
                    fmt::format("the threads that reduce '{}' would read addresses far apart", root_name));
      }
      if (body.why_shape_is_slow)
        return slow(root, fmt::format("the kernel of '{}' {}", root_name, *body.why_shape_is_slow));
    } else if (changes_memory_format(graph_, graph_[root]) && has_reduction(graph_, kernel.roots)) {
      return slow(
          root,
          fmt::format("'{}' transposes, and a reduction's threads would use addresses far apart", root_name));
    } else if (changes_memory_format(graph_, graph_[root]) && std::ranges::any_of(region.nodes, is_gather)) {
      return slow(root, fmt::format("'{}' transposes, and a square of lookups would not fit in registers",
                                    root_name));
    } else if (!contains(region.stored, root) && roots_.is_costly[root] && count != body.rows &&
               !(body.reduces_columns && count == body.columns) && 4 * count <= body.rows * body.columns) {
      return slow(root, fmt::format("'{}' is costly, and each element would be computed {} times", root_name,
                                    body.rows * body.columns / count));
    }
  }
  return std::nullopt;
}

std::optional<Refusal> Fusion::why_no_gain(int a, int b) const {
  const Kernel& first = kernels_[a];
  const Kernel& second = kernels_[b];
  const auto refusal = [&](Rule rule, std::string_view why) {
    return Refusal{rule,
                   {first.roots.back(), second.roots.back()},
                   fmt::format("the kernels of '{}' and '{}' {}", name(a), name(b), why)};
  };
  for (const Kernel* kernel : {&first, &second}) {
    const Epilogue* epilogue = epilogues_.at(kernel->roots.back());
    if (epilogue != nullptr && !epilogue->why_not_generated.empty())
      return refusal(Rule::Slow, epilogue->why_not_generated);
  }
  const bool listed = is_list_member(a) || is_list_member(b);
  if (listed && (has_reduction(graph_, first.roots) || has_reduction(graph_, second.roots))) {
    return refusal(Rule::Slow, "would take one tensor out of its list's launch");
  }
  const auto feeds = [](const Kernel& from, const Kernel& to) {
    return std::ranges::any_of(from.roots, [&](NodeId root) { return contains(to.region.leaves, root); });
  };
  if (feeds(first, second) || feeds(second, first)) return std::nullopt;

  // A scalar that a whole list reads does not tie its members to each other.
  const std::int64_t count = flow_.elements[first.roots.back()];
  const bool share = std::ranges::any_of(first.region.leaves, [&](NodeId leaf) {
    const bool is_own =
        flow_.elements[leaf] == count && (count > 1 || first_readers_[leaf].size() <= kSiblingWindow);
    return contains(second.region.leaves, leaf) && (!listed || is_own);
  });
  if (!share)
    return refusal(Rule::NoGain, "have no tensor in common, so one kernel would move the same bytes");
  const int gap = static_cast<int>(std::max(first.roots.front(), second.roots.front())) -
                  static_cast<int>(std::min(first.roots.back(), second.roots.back()));
  if (listed || gap <= kSiblingDistance) return std::nullopt;
  return refusal(
      Rule::Slow,
      fmt::format("are {} nodes apart, so joining them would hold a result in memory for long", gap));
}

// Apart, the earlier kernel's large operands could be freed before the next are made, as a loss in chunks
// intends.
std::optional<Refusal> Fusion::why_holds_memory(int a, int b) const {
  const auto ready_at = [&](int kernel) {
    const std::vector<NodeId>& leaves = kernels_[kernel].region.leaves;
    return leaves.empty() ? 0 : static_cast<std::size_t>(leaves.back());
  };
  if (ready_at(a) > ready_at(b)) std::swap(a, b);
  const Kernel& later = kernels_[b];
  const auto is_done_by_then = [&](int reader) {
    return dag_.find(reader) == a ||
           static_cast<std::size_t>(kernels_[dag_.find(reader)].roots[0]) <= ready_at(a);
  };
  std::int64_t saved = 0;
  std::int64_t held = 0;
  for (const NodeId node : united(kernels_[a].region.leaves, kernels_[a].roots)) {
    if (contains(later.region.leaves, node) || contains(later.roots, node)) {
      saved += dense_bytes(graph_[node].type);
    } else if (graph_[node].op != Op::Input && !flow_.returned[node] && !contains(kernels_[a].roots, node) &&
               std::ranges::all_of(first_readers_[node], is_done_by_then)) {
      held += dense_bytes(graph_[node].type);
    }
  }
  const std::int64_t least = std::max(kLeastHeldBytes, saved * kMostHeldForAByteSaved);
  for (std::size_t index = ready_at(a) + 1; held >= least && index <= ready_at(b); ++index) {
    const auto made = static_cast<NodeId>(index);
    if (!roots_.is_root[made] || contains(kernels_[a].roots, made) || dense_bytes(graph_[made].type) < least)
      continue;
    return Refusal{Rule::NoGain,
                   {kernels_[a].roots.back(), later.roots.back()},
                   fmt::format("one kernel for '{}' and '{}' would save little more than a launch, and hold "
                               "{} while '{}' is made",
                               name(a), name(b), format_bytes(held), graph_[made].name)};
  }
  return std::nullopt;
}

// For two kernels that are not calls, and have nothing between them.
bool Fusion::try_merge(int a, int b, OutlineCache& cache) {
  if (why_cut({a, b}, false) || why_holds_memory(a, b)) return false;
  Kernel merged = combine({a, b});
  const std::optional<Outline>& body = outline(merged.region, cache);
  // A kernel that was forced to be transposed is no slower for taking in its neighbours.
  if (!body || (!merged.region.transposed && why_slow(merged, *body))) return false;
  merge({a, b}, std::move(merged));
  return true;
}

// Whatever runs between the forced nodes has to join them.
std::optional<Refusal> Fusion::follow(const ForcedMerge& forced, OutlineCache& cache) {
  std::set<int> distinct;
  for (const NodeId root : forced.roots) distinct.insert(kernel_of(root));
  std::vector<int> kernels(distinct.begin(), distinct.end());
  if (kernels.size() <= 1) return std::nullopt;
  for (const int via : dag_.between(kernels)) {
    if (is_call(via)) {
      return Refusal{
          Rule::Cycle,
          {kernels_[via].roots.back()},
          fmt::format("'{}' has to run between '{}' and '{}', and is a launch of its own", name(via),
                      graph_[forced.roots.front()].name, graph_[forced.roots.back()].name)};
    }
    kernels.push_back(via);
  }
  if (auto refusal = why_cut(kernels, true)) return refusal;
  Kernel merged = combine(kernels);
  if (!outline(merged.region, cache)) {
    Region transposed = merged.region;
    transposed.transposed = true;
    if (!outline(transposed, cache)) return std::get<Refusal>(outline_kernel(graph_, merged.region, target_));
    merged.region = std::move(transposed);
  }
  if (const auto slow = why_slow(merged, outline(merged.region, cache).value())) {
    notes_.push_back(
        fmt::format("{} is likely to be slow: {}", to_string(forced.setting->decision), slow->why));
  }
  merge(kernels, std::move(merged));
  return std::nullopt;
}

std::vector<Fusion::Candidate> Fusion::candidates() const {
  std::vector<Candidate> all;
  for (const NodeId node : graph_.nodes.ids()) {
    if (first_readers_[node].empty()) continue;
    const int producer = flow_.is_fusable(node) && roots_.is_root[node] ? kernel_of(node) : -1;
    std::vector<int> readers;
    for (const int reader : first_readers_[node]) {
      if (const int kernel = dag_.find(reader); kernel != producer && !is_call(kernel))
        readers.push_back(kernel);
    }
    if (readers.empty()) continue;
    std::ranges::sort(readers);
    readers.erase(std::ranges::unique(readers).begin(), readers.end());
    const std::int64_t bytes = dense_bytes(graph_[node].type);
    for (std::size_t i = 0; i < readers.size(); ++i) {
      if (producer >= 0) all.push_back({false, bytes, producer, readers[i]});
      for (std::size_t j = i + 1; j < readers.size() && j <= i + kSiblingWindow; ++j) {
        all.push_back({true, bytes, readers[i], readers[j]});
      }
    }
  }
  std::ranges::stable_sort(all, {},
                           [](const Candidate& c) { return std::pair(c.is_sibling, -c.saved_bytes); });
  return all;
}

bool Fusion::merge_greedily(OutlineCache& cache) {
  bool changed = false;
  for (const Candidate& candidate : candidates()) {
    const int a = dag_.find(candidate.a);
    const int b = dag_.find(candidate.b);
    if (a == b || is_surely_too_large(kernels_[a], kernels_[b]) || why_no_gain(a, b)) continue;
    const std::array<std::size_t, 4> pair{static_cast<std::size_t>(a), kernels_[a].roots.size(),
                                          static_cast<std::size_t>(b), kernels_[b].roots.size()};
    // A cycle is not remembered, as what is between the two may yet join one of them.
    if (refused_.contains(pair) || dag_.has_between(a, b)) continue;
    if (try_merge(a, b, cache)) {
      changed = true;
    } else {
      refused_.insert(pair);
    }
  }
  return changed;
}

std::vector<Group> Fusion::groups(const Decisions& decisions) const {
  std::vector<Group> groups;
  std::vector<std::size_t> group_of(kernels_.size());
  for (const int kernel : dag_.order()) {
    Region region = kernels_[kernel].region;
    const Epilogue* epilogue = region.stored.size() == 1 ? epilogues_.at(region.stored[0]) : nullptr;
    if (epilogue != nullptr && !is_decided_apart(flow_, decisions, epilogue->call, region)) {
      const int call = kernel_of(epilogue->call);
      Region both = combine({call, kernel}).region;
      if (both.stored == region.stored && implementation_of(flow_, both) != nullptr) {
        region = std::move(both);
        groups[group_of[call]].regions.clear();
      }
    }
    group_of[kernel] = groups.size();
    Group& group = groups.emplace_back(Group{implementation_of(flow_, region)});
    ensure(group.implementation != nullptr, "nothing implements '{}'", name(kernel));
    group.regions.push_back(std::move(region));
  }
  std::erase_if(groups, [](const Group& group) { return group.regions.empty(); });
  return groups;
}

Refusal Fusion::why_apart(NodeId a, NodeId b) const {
  const int first = kernel_of(a);
  const int second = kernel_of(b);
  for (const int kernel : {first, second}) {
    if (is_call(kernel)) return barrier_refusal(flow_, kernels_[kernel].roots[0]);
  }
  if (auto refusal = why_cut({first, second}, false)) return *refusal;
  if (auto refusal = why_cycle(first, second)) return *refusal;
  const Kernel merged = combine({first, second});
  const auto lowered = outline_kernel(graph_, merged.region, target_);
  if (const auto* refusal = std::get_if<Refusal>(&lowered)) return *refusal;
  if (auto refusal = why_no_gain(first, second)) return *refusal;
  if (auto refusal = why_holds_memory(first, second)) return *refusal;
  if (auto refusal = why_slow(merged, std::get<Outline>(lowered)); refusal && !merged.region.transposed)
    return *refusal;
  return {
      Rule::NoGain,
      {a, b},
      fmt::format("nothing forbids it, but many kernels read the same tensors, and the search tried only the "
                  "nearest of them with '{}'",
                  graph_[a].name)};
}

}  // namespace fusescope
