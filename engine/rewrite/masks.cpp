// A mask tensor that attention can do without, or take at a fraction of its size.

#include <fmt/format.h>

#include <algorithm>

#include "engine/graph/layout.h"
#include "engine/rewrite/search.h"

namespace fusescope::rewriting {
namespace {

constexpr std::size_t kMaskGradient = 3;  // among a backward's results

void drop_mask(WholeCall& call) {
  call.arguments.mask.reset();
  if (call.results.size() > kMaskGradient) call.results.resize(kMaskGradient);
}

bool wants_mask_gradient(const Search& search, const Composite& call) {
  const auto is_used = [&](const auto& self, NodeId node) -> bool {
    return search.returned.contains(node) || std::ranges::any_of(search.users[node], [&](NodeId user) {
             return !is_view(search.graph[user].op) || self(self, user);
           });
  };
  const std::optional<NodeId> gradient =
      call.results.size() > kMaskGradient ? call.results[kMaskGradient] : std::nullopt;
  return gradient && is_used(is_used, *gradient);
}

Rewrite pattern_rewrite(const std::string& mask, const MaskPattern& pattern) {
  Rewrite rewrite{.name = "open-mask", .why = "hides no key, so attention does not read it"};
  if (pattern.causal != Causal::No) {
    rewrite.name = pattern.window > 0 ? "windowed-mask" : "causal-mask";
    rewrite.why = fmt::format(
        "shows each query exactly {} up to its own, so attention skips the rest and does not read it",
        pattern.window > 0 ? fmt::format("the {} keys", pattern.window) : "the keys");
  }
  rewrite.why = fmt::format("the mask '{}' is computed from positions alone. It {}", mask, rewrite.why);
  rewrite.change = [pattern](WholeCall& call) {
    drop_mask(call);
    if (pattern.causal == Causal::No) return;
    call.arguments.causal = pattern.causal;
    call.arguments.window = pattern.window;
  };
  return rewrite;
}

/// Finds the axes along which a computed tensor only repeats itself.
class RepeatFinder {
 public:
  explicit RepeatFinder(const Graph& graph) : graph_(graph) {}

  /// The node's shape, with 1 for each such axis.
  const Shape& distinct_shape(NodeId id, int depth = 0) {
    if (const auto known = shapes_.find(id); known != shapes_.end()) return known->second;
    constexpr int kDeepest = 32;
    return shapes_[id] = depth < kDeepest ? found_shape(graph_[id], depth + 1) : graph_[id].type.shape;
  }

  /// The nearest tensors under `id` that repeat nothing. Constants are computed again.
  void add_sources(NodeId id, std::set<NodeId>& seen, std::vector<NodeId>& sources) {
    const Node& node = graph_[id];
    if (!seen.insert(id).second) return;
    const bool repeats = node.op != Op::Input && distinct_shape(id) != node.type.shape;
    if (!repeats && !is_view(node.op) && node.op != Op::Full && node.op != Op::Iota)
      return sources.push_back(id);
    for (const NodeId input : node.inputs) add_sources(input, seen, sources);
  }

 private:
  Shape found_shape(const Node& node, int depth) {
    const Shape& whole = node.type.shape;
    Shape shape(whole.size(), 1);
    if (node.write_steps > 0) return whole;
    switch (node.op) {
      case Op::Input:
        for (std::size_t axis = 0; axis < shape.size(); ++axis)
          shape[axis] = node.type.strides[axis] != 0 ? whole[axis] : 1;
        return shape;
      case Op::Cat: shape[node.axes[0]] = whole[node.axes[0]]; [[fallthrough]];
      case Op::Full:
      case Op::Pointwise:
      case Op::Expand:
      case Op::Slice:
        for (const NodeId input : node.inputs) {
          const Shape& its = distinct_shape(input, depth);
          for (std::size_t back = 1; back <= std::min(its.size(), shape.size()); ++back) {
            if (its[its.size() - back] > 1) shape[shape.size() - back] = whole[whole.size() - back];
          }
        }
        return shape;
      case Op::Reshape:
        return graph_[node.inputs[0]].type.shape == whole ? distinct_shape(node.inputs[0], depth) : whole;
      default: return whole;
    }
  }

  const Graph& graph_;
  std::map<NodeId, Shape> shapes_;
};

std::int64_t elements_read(const Graph& graph, NodeId mask) {
  const std::optional<StridedView> view = strided_view(graph, mask);
  if (!view) return element_count(graph[mask].type);
  std::int64_t count = 1;
  for (std::size_t axis = 0; axis < view->type.shape.size(); ++axis)
    count *= view->type.strides[axis] != 0 ? view->type.shape[axis] : 1;
  return count;
}

std::optional<Rewrite> unexpanded_rewrite(const Search& search, const AttentionArguments& call, NodeId mask) {
  constexpr std::int64_t kElementsWorthALaunch = 1 << 16;
  const Graph& graph = search.graph;
  const TensorType& type = graph[mask].type;
  const TensorType& query = graph[call.query].type;
  if (type.shape.size() != 4 || query.shape.size() != 4 ||
      compute_type(type.dtype) != compute_type(query.dtype))
    return std::nullopt;
  RepeatFinder finder(graph);
  UnexpandedMask unexpanded{.mask = mask, .shape = finder.distinct_shape(mask)};
  unexpanded.shape.back() = type.shape.back();  // cuDNN needs a value for each key
  const std::int64_t saved = elements_read(graph, mask) - element_count(unexpanded.shape);
  std::set<NodeId> seen;
  finder.add_sources(mask, seen, unexpanded.sources);
  const auto stays_intact = [&](NodeId source) { return search.stays_intact(source); };
  if (saved <= 0 || !std::ranges::all_of(seen, stays_intact)) return std::nullopt;
  return Rewrite{.name = "unexpanded-mask",
                 .why = fmt::format(
                     "the mask '{}' is {}, but only repeats {}, which is all that attention reads",
                     graph[base_of(graph, mask)].name, to_string(type.shape), to_string(unexpanded.shape)),
                 .is_default = saved >= kElementsWorthALaunch,
                 .change = [unexpanded](WholeCall& whole) {
                   drop_mask(whole);
                   whole.unexpanded = unexpanded;
                 }};
}

}  // namespace

std::optional<Rewrite> mask_rewrite(Search& search, const Composite& call) {
  const Graph& graph = search.graph;
  const AttentionArguments& arguments = call.arguments;
  if (!arguments.mask || wants_mask_gradient(search, call)) return std::nullopt;
  const NodeId mask = *arguments.mask;
  const NodeId base = base_of(graph, mask);
  const std::optional<MaskPattern> pattern = search.masks.of(
      mask, graph[arguments.query].type.shape.end()[-2], graph[arguments.key].type.shape.end()[-2]);
  const bool fits = pattern && (pattern->causal == Causal::No || arguments.causal == Causal::No ||
                                pattern->causal == arguments.causal);
  std::optional<Rewrite> rewrite =
      fits ? pattern_rewrite(graph[base].name, *pattern) : unexpanded_rewrite(search, arguments, mask);
  if (!rewrite) return std::nullopt;
  rewrite->nodes = {base};
  rewrite->bypassed = {mask};
  return rewrite;
}

}  // namespace fusescope::rewriting
