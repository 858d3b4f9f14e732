#include "engine/fusion/roots.h"

namespace fusescope {
namespace {

// Longer chains are cut into pieces, which keeps lowering shallow. Fusion joins the pieces again if it can.
constexpr int kLongestChain = 128;
// A transposition between reshapes can double the length of an index, so it counts as this many ops.
constexpr int kPermuteLength = 16;

class RootChooser {
 public:
  RootChooser(const Dataflow& flow, const Epilogues& epilogues, const Decisions& decisions)
      : flow_(flow),
        graph_(flow.graph),
        epilogues_(epilogues),
        decisions_(decisions),
        asked_by_(graph_.nodes.size(), nullptr),
        sources_(graph_.nodes.size()),
        depth_(graph_.nodes.size(), 0) {
    roots_.is_root = roots_.is_loaded = IdVector<NodeId, bool>(graph_.nodes.size(), false);
    roots_.cost = IdVector<NodeId, int>(graph_.nodes.size(), 0);
  }

  Roots run() && {
    for (const NodeId node : graph_.nodes.ids()) {
      if (flow_.live[node]) read_fuse(node);
    }
    for (const auto& [node, setting] : decisions_.named(Knob::Apart)) read_apart(node, *setting);
    for (const NodeId node : graph_.nodes.ids()) {
      if (flow_.live[node]) choose(node);
    }
    for (ForcedMerge& forced : roots_.forced_merges)
      std::erase_if(forced.roots, [&](NodeId node) { return !roots_.is_root[node]; });
    return std::move(roots_);
  }

 private:
  void ask_for_root(NodeId node, const Setting& setting) {
    if (asked_by_[node] == nullptr || setting.is_named()) asked_by_[node] = &setting;
  }

  // The later node needs no root of its own: only merging kernels can bring it to the earlier one.
  void cut(NodeId a, NodeId b, const Setting& setting) {
    const NodeId earlier = flow_.result_of_step(std::min(a, b));
    const NodeId later = std::max(a, b);
    if (!flow_.is_fusable(earlier) || !flow_.is_fusable(later)) return;
    if (flow_.result_of_step(later) == earlier) setting.refuse(step_refusal(graph_, std::min(a, b), earlier));
    ask_for_root(earlier, setting);
    roots_.cuts.emplace(earlier, Cut{later, &setting});
  }

  std::vector<NodeId> nodes_in(const Setting& setting) const {
    std::vector<NodeId> nodes;
    for (const std::string& name : setting.names()) {
      std::ranges::copy(flow_.find(name), std::back_inserter(nodes));
    }
    return nodes;
  }

  void read_fuse(NodeId node) {
    const Setting* setting = decisions_.find(node, Knob::Fuse);
    if (setting == nullptr || (is_view(graph_[node].op) && !setting->is_named())) return;
    const NodeId base = base_of(graph_, node);
    if (setting->is(Word::Off)) {
      for (const NodeId reader : flow_.readers(node)) cut(base, reader, *setting);
      return;
    }
    ForcedMerge forced{{flow_.result_of_step(base)}, setting};
    for (const NodeId other : nodes_in(*setting)) {
      if (auto refusal = why_never(flow_, other, Knob::Fuse, setting->parsed)) setting->refuse(*refusal);
      insert(forced.roots, flow_.result_of_step(base_of(graph_, other)));
    }
    // A node that is repeated wherever it is read is already in the kernel of its readers. It needs no root,
    // which other kernels would have to load, unless something else gives it one.
    const std::vector<NodeId> readers = flow_.readers(forced.roots[0]);
    const bool only_readers = std::all_of(forced.roots.begin() + 1, forced.roots.end(), [&](NodeId other) {
      return std::ranges::find(readers, other) != readers.end();
    });
    for (const NodeId root : forced.roots) {
      if (root != forced.roots[0] || !only_readers) ask_for_root(root, *setting);
    }
    roots_.forced_merges.push_back(std::move(forced));
  }

  void read_apart(NodeId node, const Setting& setting) {
    for (const NodeId other : nodes_in(setting)) {
      const auto [earlier, later] = std::minmax(node, other);
      const NodeId base = base_of(graph_, earlier);
      if (base != base_of(graph_, later)) {
        cut(base, base_of(graph_, later), setting);
      } else if (base != later) {  // the edge into a view stands for the edges out of it
        for (const NodeId reader : flow_.readers(later)) cut(base, reader, setting);
      } else {
        setting.refuse({Rule::NotApplicable,
                        {node},
                        fmt::format("'{}' cannot be apart from itself", graph_[node].name)});
      }
    }
  }

  void measure(NodeId id) {
    const Node& node = graph_[id];
    std::int64_t cost =
        node.op == Op::Pointwise ? info_of(node.pointwise).cost : static_cast<int>(!is_view(node.op));
    for (const NodeId input : node.inputs) {
      if (roots_.is_loaded[input]) {
        insert(sources_[id], input);
        continue;
      }
      cost += roots_.cost[input];
      depth_[id] = std::max(depth_[id], depth_[input] + (node.op == Op::Permute ? kPermuteLength : 1));
      for (const NodeId source : sources_[input]) insert(sources_[id], source);
    }
    roots_.cost[id] = static_cast<int>(std::min<std::int64_t>(cost, 1 << 20));
  }

  // Storing a node costs a write and a read for each reader. Repeating it costs each reader the node's
  // sources.
  bool is_worth_storing(NodeId id) const {
    const int reads = flow_.reads[id];
    const std::int64_t count = flow_.elements[id];
    if (roots_.cost[id] > kCheapCost)
      return reads > 1 || (reads == 1 && flow_.elements[flow_.readers(id)[0]] >= 4 * count);
    if (reads <= 1) return false;
    std::int64_t source_bytes = 0;
    for (const NodeId source : sources_[id])
      source_bytes += std::min(flow_.elements[source], count) * size_of(graph_[source].type.dtype);
    const std::int64_t bytes = dense_bytes(graph_[id].type);
    return source_bytes > 2 * bytes + bytes / 4;
  }

  // Whether "recompute=on" holds. A named decision beats one on "*", and two named ones must agree.
  bool is_repeated(NodeId id) {
    const Setting* recompute = decisions_.find(id, Knob::Recompute);
    if (recompute == nullptr || !recompute->is(Word::On)) return false;
    const Setting* rival = asked_by_[id];
    if (!recompute->is_named())
      return rival == nullptr && depth_[id] <= kLongestChain && !flow_.meets_its_extreme[id];
    if (rival != nullptr && rival->is_named()) {
      recompute->refuse(
          {Rule::Decided,
           {id},
           fmt::format("{} gives '{}' one kernel of its own", to_string(rival->decision), graph_[id].name)});
    }
    roots_.cuts.erase(id);
    return true;
  }

  void choose(NodeId id) {
    const Op op = graph_[id].op;
    if (op == Op::Input || flow_.is_barrier(id)) {
      roots_.is_root[id] = op != Op::Input;
      roots_.is_loaded[id] = true;
      return;
    }
    measure(id);
    if (is_view(op) || flow_.result_of_step(id) != id) return;
    if (is_repeated(id)) {
      roots_.is_root[id] = flow_.pinned[id];
      return;
    }
    roots_.is_root[id] = roots_.is_loaded[id] =
        flow_.pinned[id] || asked_by_[id] != nullptr || is_reduction(graph_, id) ||
        decisions_.is(id, Knob::Recompute, Word::Off) || depth_[id] > kLongestChain || is_worth_storing(id) ||
        flow_.meets_its_extreme[id] || epilogues_.need_in_memory(id);
  }

  const Dataflow& flow_;
  const Graph& graph_;
  const Epilogues& epilogues_;
  const Decisions& decisions_;
  IdVector<NodeId, const Setting*> asked_by_;
  IdVector<NodeId, std::vector<NodeId>> sources_;  // the loaded nodes that each is computed from
  IdVector<NodeId, int> depth_;
  Roots roots_;
};

}  // namespace

Roots choose_roots(const Dataflow& flow, const Epilogues& epilogues, const Decisions& decisions) {
  return RootChooser(flow, epilogues, decisions).run();
}

}  // namespace fusescope
