// Findings about how a fused attention call is made.
#include <algorithm>

#include "app/core/findings/mask_pattern.h"
#include "app/core/findings/search.h"
#include "engine/graph/layout.h"
#include "engine/support/text.h"

namespace fusescope::step {
namespace {

// A cause that the graph proves is worth telling even when it costs little.
constexpr double kLeastProvenShare = 0.002;
constexpr std::int64_t kLeastMaskSide = 16;

struct AttentionCallRef {
  NodeRef at;  ///< One of its products.
  const Composite* composite = nullptr;
};

std::vector<AttentionCallRef> attention_calls(const Search& search) {
  std::vector<AttentionCallRef> calls;
  std::set<const Composite*> seen;
  search.for_each_node([&](const Graph& graph, NodeRef at) {
    const Node& node = graph[at.node];
    if (node.op != Op::Matmul || !node.call || !graph.calls[*node.call].composite) return;
    if (seen.insert(&*graph.calls[*node.call].composite).second)
      calls.push_back({at, &*graph.calls[*node.call].composite});
  });
  return calls;
}

void add_call_work(const Search& search, const AttentionCallRef& call, WorkSet& work) {
  WorkSet found;
  search.add_work_of(call.at, found);
  for (const std::optional<NodeId>& result : call.composite->results) {
    if (result && found.empty()) search.add_work_of({call.at.graph, *result}, found);
  }
  work.merge(found);
}

// A backward has only the forward's tensors, so it is known by their sizes.
std::string sizes_key(const Search& search, const AttentionCallRef& call) {
  const Graph& graph = search.graph(call.at.graph);
  const AttentionArguments& arguments = call.composite->arguments;
  return fmt::format("{} {}", to_string(graph[arguments.query].type),
                     graph[arguments.key].type.shape.end()[-2]);
}

bool has_full_mask(const Graph& graph, const AttentionArguments& call) {
  if (!call.mask || graph[*call.mask].type.shape.size() < 2) return false;
  const Shape& shape = graph[*call.mask].type.shape;
  return shape.back() >= kLeastMaskSide && shape.end()[-2] >= kLeastMaskSide;
}

struct MaskedCalls {
  MaskPattern pattern;
  TensorType mask;
  Origin origin;
  WorkSet calls;
  WorkSet makers;  ///< The work that only computes the mask.
  std::set<std::string> sizes;
};

void add_makers(const Search& search, int graph, const MaskPattern& pattern, WorkSet& makers) {
  WorkSet found;
  for (const NodeId node : pattern.nodes) search.add_work_of({graph, node}, found);
  for (const int work : found) {
    if (std::ranges::includes(pattern.nodes, search.report.work[work].origin.nodes)) makers.insert(work);
  }
}

Finding mask_finding(const Search& search, const MaskedCalls& group) {
  using Kind = MaskPattern::Kind;
  const Kind kind = group.pattern.kind;
  Finding finding{.kind = "attention-mask", .origin = group.origin};
  const char* const content = kind == Kind::Causal ? "it is causal"
                              : kind == Kind::Open ? "it masks nothing"
                                                   : "it compares positions";
  const double share = group.pattern.evaluated_share;
  const std::string sample =
      share < 1 ? fmt::format(" in the {:.2g}% of its rows that were evaluated", 100 * share) : "";
  finding.evidence =
      fmt::format("The mask is a {} tensor, and {}{}. The kernel loads it, and computes every score. {}.",
                  to_string(group.mask), content, sample, search.describe_time(group.calls));
  // Reading the mask costs about a tenth, and a kernel that knows the pattern skips the masked blocks.
  constexpr double kReadingShare = 0.1;
  const double skipped = kind == Kind::Unknown || kind == Kind::Causal ? 0.5 : group.pattern.masked_share;
  finding.gain_us =
      search.time_of(group.calls) * std::max(skipped, kReadingShare) + search.time_of(group.makers);
  if (kind == Kind::Causal || kind == Kind::Open) {
    finding.title = kind == Kind::Causal ? "Attention is given a mask tensor where is_causal=True would do"
                                         : "Attention is given a mask that masks nothing";
    finding.remedy = fmt::format("F.scaled_dot_product_attention(q, k, v, attn_mask=None{})",
                                 kind == Kind::Causal ? ", is_causal=True" : "");
    finding.advice = "Drop the mask from the call, and keep its other arguments.";
  } else {
    finding.title = "Attention is given a whole mask tensor that is computed from positions";
    finding.remedy = "flex_attention(q, k, v, block_mask=create_block_mask(mask_mod, B, None, L, S))";
    finding.advice =
        "mask_mod(b, h, q, kv) gives the mask's rule, and masked blocks are skipped. If the mask is only "
        "causal, as with no padding, pass is_causal=True instead.";
  }
  return finding;
}

// The copy of a [batch, heads, repeats, length, width] view that has each head several times.
std::optional<std::int64_t> repeats_of(const Graph& graph, const Node& node) {
  if (node.op != Op::Pointwise || node.pointwise != Pointwise::Copy || node.inputs.empty())
    return std::nullopt;
  const Node& view = graph[node.inputs[0]];
  if (view.op != Op::Expand || view.type.shape.size() != 5) return std::nullopt;
  Shape once = view.type.shape;
  const std::int64_t repeats = std::exchange(once[2], 1);
  return repeats > 1 && graph[view.inputs[0]].type.shape == once ? std::optional(repeats) : std::nullopt;
}

// The call that has the copy as its keys or values, or among its own steps where it can do without it.
bool feeds_attention(const Graph& graph, const IdVector<NodeId, std::vector<NodeId>>& users, NodeId node) {
  return std::ranges::any_of(users[node], [&](NodeId user) {
    const bool is_step = graph[user].call && graph.calls[*graph[user].call].composite;
    return is_step || (graph[user].op == Op::Reshape && graph[graph[user].inputs[0]].op != Op::Reshape &&
                       feeds_attention(graph, users, user));
  });
}

struct RepeatedHeads {
  Origin origin;
  Shape shape;
  WorkSet work;
  std::int64_t saved_bytes = 0;
};

// The backward adds up the gradients of a head's copies.
void add_gradient_sums(const Search& search, RepeatedHeads& group) {
  search.for_each_node([&](const Graph& graph, NodeRef at) {
    const Node& node = graph[at.node];
    if (node.op == Op::Reduce && node.axes == std::vector{2} &&
        graph[node.inputs[0]].type.shape == group.shape && !graph.calls[node.call.value()].composite)
      search.add_work_of(at, group.work);
  });
}

}  // namespace

void find_attention_masks(Search& search) {
  const std::vector<AttentionCallRef> calls = attention_calls(search);
  MaskPatterns patterns;
  std::map<std::string, MaskedCalls> groups;
  for (const AttentionCallRef& call : calls) {
    const Graph& graph = search.graph(call.at.graph);
    const AttentionArguments& arguments = call.composite->arguments;
    if (arguments.backward || !has_full_mask(graph, arguments)) continue;
    const MaskPattern pattern = patterns.of(graph, *arguments.mask);
    if (pattern.kind == MaskPattern::Kind::Unknown && !pattern.compares_positions) continue;
    MaskedCalls& group = groups[line_key(graph.calls[graph[call.at.node].call.value()].source) +
                                std::to_string(static_cast<int>(pattern.kind))];
    group.pattern = pattern;
    group.mask = graph[*arguments.mask].type;
    group.sizes.insert(sizes_key(search, call));
    add_to_origin(search.report, call.at, group.origin);
    add_to_origin(search.report, {call.at.graph, base_of(graph, *arguments.mask)}, group.origin);
    add_call_work(search, call, group.calls);
    add_makers(search, call.at.graph, pattern, group.makers);
  }
  std::set<const Composite*> taken;
  for (auto& [key, group] : groups) {
    for (const AttentionCallRef& call : calls) {
      const AttentionArguments& arguments = call.composite->arguments;
      if (arguments.backward && has_full_mask(search.graph(call.at.graph), arguments) &&
          group.sizes.contains(sizes_key(search, call)) && taken.insert(call.composite).second)
        add_call_work(search, call, group.calls);
    }
    Finding finding = mask_finding(search, group);
    group.calls.merge(group.makers);
    if (search.matters(finding.gain_us.value(), kLeastProvenShare))
      search.add(std::move(finding), group.calls);
  }
}

void find_repeated_heads(Search& search) {
  std::map<Shape, RepeatedHeads> groups;
  std::map<int, IdVector<NodeId, std::vector<NodeId>>> users;
  search.for_each_node([&](const Graph& graph, NodeRef at) {
    const Node& node = graph[at.node];
    const std::optional<std::int64_t> repeats = repeats_of(graph, node);
    if (!repeats || graph.calls[node.call.value()].composite) return;
    if (!users.contains(at.graph)) users[at.graph] = users_of(graph);
    if (!feeds_attention(graph, users[at.graph], at.node)) return;
    RepeatedHeads& group = groups[node.type.shape];
    group.shape = node.type.shape;
    add_to_origin(search.report, at, group.origin);
    search.add_work_of(at, group.work);
    const auto is_it = [&](const std::optional<NodeId>& output) {
      return output && base_of(graph, *output) == at.node;
    };
    if (std::ranges::any_of(graph.outputs, is_it))
      group.saved_bytes += dense_bytes(node.type) / *repeats * (*repeats - 1);
  });
  for (auto& [shape, group] : groups) {
    add_gradient_sums(search, group);
    // Our own attention reads the heads where they are, so its time is not the copy's.
    std::erase_if(group.work, [&](int work) { return search.report.work[work].kind != WorkKind::Generated; });
    const auto repeats = static_cast<double>(shape[2]);
    const double gain = search.time_of(group.work) * (1 - 1 / repeats);
    if (!group.work.empty() && !search.matters(gain, kLeastProvenShare)) continue;
    search.add({.kind = "needless-copy",
                .title = fmt::format("Attention's key and value heads are copied {} times", shape[2]),
                .origin = group.origin,
                .evidence = fmt::format(
                    "{} heads are expanded and copied to make {}.{}", shape[1], shape[1] * shape[2],
                    group.work.empty() ? ""
                                       : fmt::format(" With the sums of their gradients, {}.",
                                                     search.describe_time(group.work))),
                .remedy = "F.scaled_dot_product_attention(q, k, v, enable_gqa=True)",
                .advice = "Pass the keys and values as they were before this line repeats them.",
                .gain_us = group.work.empty() ? std::nullopt : std::optional(gain),
                .gain_bytes = group.saved_bytes > 0 ? std::optional(group.saved_bytes) : std::nullopt},
               group.work);
  }
}

}  // namespace fusescope::step
