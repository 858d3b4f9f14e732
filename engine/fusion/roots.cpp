#include "engine/fusion/roots.h"
#include "engine/graph/convolution_node.h"
#include "engine/lower/tiling.h"

namespace fusescope {
namespace {

// Longer chains are cut into pieces, which keeps lowering shallow. Fusion joins the pieces again if it can.
constexpr int kLongestChain = 128;
// A transposition between reshapes can double the length of an index, so it counts as this many ops.
constexpr int kPermuteLength = 16;
// In instructions for one element: above the first a node is not worth computing twice, and below the second
// it takes no longer than loading it.
constexpr int kCheapCost = 48;
constexpr int kFreeCost = 8;
// A large GPU runs about this many in the time that a small launch takes.
constexpr double kInstructionsInLaunch = 6e7;
constexpr double kInstructionsForByte = 10;  // and this many in the time that it moves one
constexpr int kLookupCost = 12;              // of a gather whose index differs from lane to lane

int inner_axis(const TensorType& type) {
  std::vector<int> order = axis_order(type);
  std::erase_if(order, [&](int axis) { return type.shape[axis] == 1; });
  return order.empty() ? 0 : order.back();
}

int own_cost(const Graph& graph, const Node& node) {
  if (node.op == Op::Pointwise) return info_of(node.pointwise).cost;
  if (node.op != Op::Gather || node.type.shape.empty()) return static_cast<int>(!is_view(node.op));
  const int inner = inner_axis(node.type);
  const bool takes_rows = graph[node.inputs[1]].type.strides[inner] == 0 && node.type.shape[inner] % 8 == 0;
  return takes_rows ? 1 : kLookupCost;
}

// Whether neighbouring lanes take elements of the operand that are not neighbours, as from a table's columns.
bool reads_across(const Node& node, const TensorType& operand) {
  return node.op == Op::Pointwise && !operand.shape.empty() && operand.shape == node.type.shape &&
         operand.strides[inner_axis(node.type)] > 1;
}

class RootChooser {
 public:
  RootChooser(const Dataflow& flow, const Epilogues& epilogues, const Decisions& decisions)
      : flow_(flow),
        graph_(flow.graph),
        epilogues_(epilogues),
        decisions_(decisions),
        asked_by_(graph_.nodes.size(), nullptr),
        sources_(graph_.nodes.size()),
        depth_(graph_.nodes.size(), 0),
        cost_(graph_.nodes.size(), 0),
        has_gather_(graph_.nodes.size(), false) {
    roots_.is_root = roots_.is_loaded = roots_.is_costly = IdVector<NodeId, bool>(graph_.nodes.size(), false);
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
    std::int64_t cost = own_cost(graph_, node);
    has_gather_[id] = node.op == Op::Gather;
    for (const NodeId input : node.inputs) {
      if (roots_.is_loaded[input]) {
        insert(sources_[id], input);
        continue;
      }
      cost += cost_[input];
      has_gather_[id] = has_gather_[id] || has_gather_[input];
      if (has_gather_[input] && reads_across(node, graph_[input].type)) cost += kLookupCost;
      depth_[id] = std::max(depth_[id], depth_[input] + (node.op == Op::Permute ? kPermuteLength : 1));
      for (const NodeId source : sources_[input]) insert(sources_[id], source);
    }
    cost_[id] = static_cast<int>(std::min<std::int64_t>(cost, 1 << 20));
    roots_.is_costly[id] = cost > kCheapCost || is_repeated_too_often(id);
  }

  // Whether each lane of the reader's vectors takes another element of its broadcast operand, and would find
  // it beside the last one's if that were stored.
  bool differs_by_lane(NodeId operand, NodeId reader) const {
    const TensorType& type = graph_[operand].type;
    const TensorType& wide = graph_[reader].type;
    const int inner = inner_axis(wide);
    const std::ptrdiff_t axis = inner - std::ssize(wide.shape) + std::ssize(type.shape);
    const bool straddles = wide.shape[inner] < kShortestRow && wide.shape[inner] % 8 != 0;
    return straddles || (axis >= 0 && type.shape[axis] > 1 && type.strides[axis] == 1);
  }

  // How often the readers that take each element many times would compute it: a norm's scale for each
  // channel, a rotation's cosine, or an image that is upsampled. `own` is how many elements there are.
  double repeated_uses(NodeId id, std::int64_t own) const {
    double uses = 0;
    for (const NodeId user : flow_.users[id]) {
      const Node& reader = graph_[user];
      if (is_view(reader.op)) {
        uses += repeated_uses(user, own);
      } else if (reader.op == Op::Gather && reader.inputs[0] == id) {
        // Gathers along several axes are a chain, of which the last is the widest.
        uses += std::max(flow_.elements[user] > own ? static_cast<double>(flow_.elements[user]) : 0,
                         repeated_uses(user, own));
      } else if (reader.op == Op::Pointwise && flow_.elements[user] >= 4 * own && differs_by_lane(id, user)) {
        uses += static_cast<double>(flow_.elements[user]);
      }
    }
    return uses;
  }

  bool is_repeated_too_often(NodeId id) const {
    if (cost_[id] <= kFreeCost || is_view(graph_[id].op)) return false;
    const auto is_input = [&](NodeId source) { return graph_[source].op == Op::Input; };
    // Every layer's kernel for its parameters shares one launch.
    const double launch = kInstructionsInLaunch / (std::ranges::all_of(sources_[id], is_input) ? 4 : 1);
    const double traffic = 2 * kInstructionsForByte * static_cast<double>(dense_bytes(graph_[id].type));
    return cost_[id] * repeated_uses(id, flow_.elements[id]) > launch + traffic;
  }

  // A cast to a wider type is left to each of its readers, so they count as readers of its operand.
  int reads_through_widening(NodeId id) const {
    int reads = flow_.reads[id];
    for (const NodeId user : flow_.users[id]) {
      const Node& reader = graph_[user];
      const bool widens = reader.op == Op::Pointwise && reader.pointwise == Pointwise::Cast &&
                          size_of(reader.type.dtype) > size_of(graph_[id].type.dtype);
      if (widens && !flow_.pinned[user]) reads += flow_.reads[user] - 1;
    }
    return reads;
  }

  // Storing a node costs a write and a read for each reader. Repeating it costs each reader the node's
  // sources.
  bool is_worth_storing(NodeId id) const {
    if (changes_memory_format(graph_, graph_[id])) return true;  // only a kernel of its own may be tiled
    const int reads = reads_through_widening(id);
    const std::int64_t count = flow_.elements[id];
    if (cost_[id] > kCheapCost)
      return reads > 1 || (reads == 1 && flow_.elements[flow_.readers(id)[0]] >= 4 * count);
    if (roots_.is_costly[id]) return true;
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
  IdVector<NodeId, int> cost_;  // roughly the instructions that one element takes, back to the loaded nodes
  IdVector<NodeId, bool> has_gather_;  // likewise
  Roots roots_;
};

}  // namespace

Roots choose_roots(const Dataflow& flow, const Epilogues& epilogues, const Decisions& decisions) {
  return RootChooser(flow, epilogues, decisions).run();
}

}  // namespace fusescope
