// Attention that runs as two matmuls with a softmax between them.
#include <algorithm>

#include "app/core/findings/mask_pattern.h"
#include "app/core/findings/search.h"
#include "engine/graph/layout.h"
#include "engine/lower/region.h"
#include "engine/support/scan.h"

namespace fusescope::step {
namespace {

constexpr std::size_t kMostNodesBetween = 200;
constexpr std::int64_t kLeastLength = 16;
constexpr double kLeastFallbackShare = 0.01;

struct UnfusedAttention {
  NodeId scores{};
  NodeId output{};
  std::vector<NodeId> between;  ///< Those that are computed from the scores, sorted.
};

bool is_batched_product(const Graph& graph, const Node& node) {
  return node.op == Op::Matmul && node.type.shape.size() == 3 && node.call &&
         !graph.calls[*node.call].composite;
}

std::optional<UnfusedAttention> attention_ending_at(const Graph& graph, NodeId output) {
  if (!is_batched_product(graph, graph[output])) return std::nullopt;
  const NodeId weights = graph[output].inputs[0];
  const Shape& shape = graph[weights].type.shape;
  if (std::min(shape[1], shape[2]) < kLeastLength) return std::nullopt;
  std::size_t visited = 0;
  const Region cone = region_of(graph, {weights}, [&](NodeId node) {
    return graph[node].op == Op::Input || is_barrier(graph[node].op) || ++visited > kMostNodesBetween;
  });
  const auto scores = std::ranges::find_if(cone.leaves, [&](NodeId leaf) {
    return is_batched_product(graph, graph[leaf]) && graph[leaf].type.shape == shape &&
           graph[leaf].call != graph[output].call;
  });
  if (scores == cone.leaves.end()) return std::nullopt;
  UnfusedAttention found{.scores = *scores, .output = output};
  bool has_exp = false;
  bool has_sum = false;
  for (const NodeId id : cone.nodes) {
    const Node& node = graph[id];
    if (std::ranges::none_of(node.inputs, [&](NodeId input) {
          return input == found.scores || contains(found.between, input);
        }))
      continue;
    found.between.push_back(id);
    has_exp = has_exp || (node.op == Op::Pointwise && node.pointwise == Pointwise::Exp);
    has_sum = has_sum || (has_exp && node.op == Op::Reduce && node.reduction == Reduction::Sum);
  }
  return has_sum ? std::optional(found) : std::nullopt;
}

// The CPU has no fused attention with dropout, which multiplies the weights by another tensor.
bool has_dropout(const Graph& graph, const UnfusedAttention& attention) {
  return std::ranges::any_of(attention.between, [&](NodeId id) {
    const Node& node = graph[id];
    const auto is_other = [&](NodeId input) {
      return input != attention.scores && !contains(attention.between, input) &&
             graph[input].type.shape == node.type.shape;
    };
    return node.op == Op::Pointwise && node.pointwise == Pointwise::Mul &&
           std::ranges::any_of(node.inputs, is_other);
  });
}

// The type that the queries had before they were scaled, widened and laid out.
DType dtype_before(const Graph& graph, NodeId node) {
  while ((is_view(graph[node].op) || graph[node].op == Op::Pointwise) && graph[node].inputs.size() == 1 &&
         !is_half(graph[node].type.dtype))
    node = graph[node].inputs[0];
  return graph[node].type.dtype;
}

struct FoundMask {
  MaskPattern pattern;
  bool is_strided = false;  ///< Along the keys, as when it is expanded, which no fused kernel takes.
};

// PyTorch turns a bool mask into a bias, so the tensor that was passed is under that.
bool is_strided_along_keys(const Graph& graph, NodeId mask) {
  while (graph[mask].op == Op::Pointwise && graph[mask].pointwise == Pointwise::Where &&
         !graph[mask].inputs.empty())
    mask = graph[mask].inputs[0];
  const std::optional<StridedView> view = strided_view(graph, mask);
  return view && !view->type.shape.empty() && view->type.shape.back() > 1 && view->type.strides.back() != 1;
}

// The tensor that is added to the scores, or that selects among them. Of several, nothing is known.
std::optional<FoundMask> mask_of(const Graph& graph, const UnfusedAttention& attention,
                                 MaskPatterns& patterns) {
  const auto is_scores = [&](NodeId node) {
    return node == attention.scores || contains(attention.between, node);
  };
  std::optional<FoundMask> found;
  for (const NodeId id : attention.between) {
    const Node& node = graph[id];
    if (node.op == Op::Reduce) break;
    if (node.op != Op::Pointwise || (node.pointwise != Pointwise::Add && node.pointwise != Pointwise::Where))
      continue;
    const auto mask = std::ranges::find_if_not(node.inputs, is_scores);
    if (mask == node.inputs.end()) continue;
    if (found) return FoundMask();
    const bool true_is_masked =
        is_scores(node.inputs.back()) && (node.literals.empty() || !node.literals.back());
    found = {patterns.of(graph, *mask, true_is_masked), is_strided_along_keys(graph, *mask)};
  }
  return found;
}

/// The calls of one line that have one remedy.
struct UnfusedGroup {
  int graph = 0;
  UnfusedAttention first;
  std::optional<FoundMask> mask;
  std::set<std::int64_t> sizes;  ///< Of the scores.
  Origin origin;
  std::set<std::string> lines;
  WorkSet work;
  double flops = 0;
};

// The copies and casts on the call's lines, and there the backward's work on tensors as large as the scores.
bool add_related_work(const Search& search, UnfusedGroup& group, WorkSet& taken) {
  bool has_backward = false;
  for (int index = 0; index < std::ssize(search.report.work); ++index) {
    const Work& work = search.report.work[index];
    if (work.origin.nodes.empty() || taken.contains(index) ||
        !group.lines.contains(line_key(work.origin.source)))
      continue;
    const Graph& graph = search.graph(work.origin.graph.value());
    const auto is_scores = [&](NodeId node) { return group.sizes.contains(element_count(graph[node].type)); };
    const auto touches_scores = [&](NodeId node) {
      return is_scores(node) || std::ranges::any_of(graph[node].inputs, is_scores);
    };
    const auto only_prepares = [&](NodeId node) {
      return graph[node].inputs.size() == 1 && (graph[node].op == Op::Pointwise || is_view(graph[node].op));
    };
    if (!std::ranges::any_of(work.origin.nodes, touches_scores) &&
        !std::ranges::all_of(work.origin.nodes, only_prepares))
      continue;
    group.work.insert(index);
    taken.insert(index);
    has_backward = has_backward || has(search.report.graphs[*work.origin.graph].title, "backward");
  }
  return has_backward;
}

// In f32 and on a CPU, a fused kernel is no faster at the products, and saves only what lies between them.
double fused_time(const Search& search, const UnfusedGroup& group, DType dtype, bool has_backward) {
  if (search.report.on_gpu && is_half(dtype) && search.roofs.tensor > 0)
    return 1e6 * group.flops * (has_backward ? 3.5 : 1) / (kAttentionShare * search.roofs.tensor);
  double products = 0;
  for (const int index : group.work)
    products += search.report.work[index].kind == WorkKind::Library ? search.report.work[index].time_us : 0;
  return products;
}

std::string_view mask_arguments(const std::optional<FoundMask>& mask) {
  if (!mask || mask->pattern.kind == MaskPattern::Kind::Open) return "attn_mask=None";
  if (mask->pattern.kind == MaskPattern::Kind::Causal) return "is_causal=True";
  return mask->is_strided ? "attn_mask=mask.contiguous()" : "attn_mask=mask";
}

void add_remedy(const std::optional<FoundMask>& mask, bool fell_back, Finding& finding) {
  finding.remedy = fmt::format("F.scaled_dot_product_attention(q, k, v, {})", mask_arguments(mask));
  if (!fell_back) {
    finding.advice =
        "Make this call in place of the two matmuls and the softmax, with their scale and dropout_p. If the "
        "scores are changed in another way, use flex_attention.";
  } else if (mask && mask->is_strided) {
    finding.advice = fmt::format(
        "The mask is not contiguous along the keys, which no fused kernel takes{}. Keep the call's other "
        "arguments.",
        mask->pattern.kind == MaskPattern::Kind::Open ? ", and it masks nothing" : "");
  } else {
    finding.remedy =
        "with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.EFFICIENT_ATTENTION):";
    finding.advice = "No fused kernel took the arguments. Run the call under this, and PyTorch says why.";
  }
}

void report_group(Search& search, UnfusedGroup& group, WorkSet& taken) {
  const Graph& graph = search.graph(group.graph);
  const bool has_backward = add_related_work(search, group, taken);
  const Node& scores = graph[group.first.scores];
  const DType dtype = dtype_before(graph, scores.inputs[0]);
  const double gain = search.time_of(group.work) - fused_time(search, group, dtype, has_backward);
  if (!search.matters(gain, kLeastFallbackShare)) return;
  const bool fell_back = has(group.origin.source.code, "scaled_dot_product_attention");
  const bool is_widened = is_half(dtype) && scores.type.dtype == DType::F32;
  Finding finding{.kind = "attention-fallback",
                  .title = fmt::format("Attention {}{}",
                                       fell_back ? "falls back to separate matmuls and a softmax"
                                                 : "is written as separate matmuls and a softmax",
                                       is_widened ? ", in f32" : ""),
                  .origin = group.origin,
                  .evidence = fmt::format("The scores, {}, go through memory. {}.", to_string(scores.type),
                                          search.describe_time(group.work)),
                  .gain_us = gain,
                  .gain_bytes = dense_bytes(scores.type)};
  add_remedy(group.mask, fell_back, finding);
  search.add(std::move(finding), group.work);
}

}  // namespace

void find_unfused_attention(Search& search) {
  std::map<std::string, UnfusedGroup> groups;
  MaskPatterns patterns;
  search.for_each_node([&](const Graph& graph, NodeRef at) {
    const std::optional<UnfusedAttention> attention = attention_ending_at(graph, at.node);
    if (!attention || (!search.report.on_gpu && has_dropout(graph, *attention))) return;
    const Node& scores = graph[attention->scores];
    const std::optional<FoundMask> mask = mask_of(graph, *attention, patterns);
    const std::string key =
        line_key(graph.calls[scores.call.value()].source) + std::string(mask_arguments(mask));
    UnfusedGroup& group =
        groups.try_emplace(key, UnfusedGroup{.graph = at.graph, .first = *attention, .mask = mask})
            .first->second;
    group.sizes.insert(element_count(scores.type));
    std::vector<NodeId> nodes{attention->scores, attention->output};
    nodes.insert(nodes.end(), attention->between.begin(), attention->between.end());
    for (const NodeId node : nodes) {
      if (is_view(graph[node].op) || !graph[node].call) continue;
      const SourceLine& source = graph.calls[*graph[node].call].source;
      if (!source.file.empty()) group.lines.insert(line_key(source));
      add_to_origin(search.report, {at.graph, node}, group.origin);
      search.add_work_of({at.graph, node}, group.work);
    }
    const auto width =
        static_cast<double>(graph[scores.inputs[0]].type.shape[2] + graph[at.node].type.shape[2]);
    group.flops +=
        2 * width * static_cast<double>(element_count(scores.type)) * search.report.graphs[at.graph].calls;
  });
  WorkSet taken;
  for (const auto& [key, group] : groups) taken.insert(group.work.begin(), group.work.end());
  for (auto& [key, group] : groups) report_group(search, group, taken);
}

}  // namespace fusescope::step
