// The copies around an attention call that it can do without.

#include <fmt/format.h>

#include <algorithm>

#include "engine/graph/attention.h"
#include "engine/graph/attention_results.h"
#include "engine/graph/layout.h"
#include "engine/rewrite/search.h"
#include "engine/support/text.h"

namespace fusescope::rewriting {
namespace {

using OperandField = NodeId AttentionArguments::*;

bool have_same_elements(const StridedView& a, const StridedView& b) {
  return a.offset == b.offset && a.type.shape == b.type.shape && lie_alike(a.type, b.type);
}

bool is_read_only_by_attention(const Search& search, NodeId operand) {
  return !search.returned.contains(operand) && std::ranges::all_of(search.users[operand], [&](NodeId user) {
    return search.graph.calls[search.graph[user].call.value()].composite.has_value();
  });
}

/// The copy that makes the operand, if nothing else needs it.
std::optional<NodeId> copy_behind(const Search& search, NodeId operand) {
  const Graph& graph = search.graph;
  const NodeId copy = before_reshapes(graph, operand);
  if (graph[operand].type.shape.size() != 4 || !is_plain_copy(graph, copy) ||
      search.written_by_calls.contains(copy) || !is_read_only_by_attention(search, operand))
    return std::nullopt;
  // A 16-bit call's own result is a copy too.
  if (const std::optional<Composite>& maker = graph.calls[graph[copy].call.value()].composite;
      maker && std::ranges::count(maker->results, copy) > 0)
    return std::nullopt;
  for (NodeId view = operand; view != copy; view = graph[view].inputs[0]) {
    if (!search.only_user(graph[view].inputs[0])) return std::nullopt;
  }
  return copy;
}

bool can_be_read(const Search& search, NodeId source) {
  const std::optional<StridedView> view = strided_view(search.graph, source);
  if (!view || !search.stays_intact(source) || view->type.strides.back() != 1) return false;
  return view->type.shape.back() % kAttentionAlignment != 0 || has_aligned_rows(view->type, view->offset);
}

/// `repeated` is [batch, heads, repeats, length, width], as `shape` with its heads in groups.
std::optional<NodeId> before_repeats(const Graph& graph, NodeId repeated, const Shape& shape) {
  std::optional<StridedView> once = strided_view(graph, repeated);
  if (!once || once->type.shape.size() != 5 || once->type.strides[2] != 0) return std::nullopt;
  once->type.shape.erase(once->type.shape.begin() + 2);
  once->type.strides.erase(once->type.strides.begin() + 2);
  if (once->type.shape != Shape{shape[0], once->type.shape[1], shape[2], shape[3]}) return std::nullopt;
  for (NodeId view = repeated; is_view(graph[view].op);) {
    view = graph[view].inputs[0];
    if (have_same_elements(strided_view(graph, view).value(), *once)) return view;
  }
  return std::nullopt;
}

std::optional<NodeId> only_user_of_reshapes(const Search& search, NodeId node) {
  std::optional<NodeId> user = search.only_user(node);
  while (user && search.graph[*user].op == Op::Reshape) user = search.only_user(*user);
  return user;
}

/// The node that adds up the gradients of each head's copies, and is the only one to read them.
std::optional<NodeId> sum_over_repeats(const Search& search, std::optional<NodeId> gradient,
                                       const Shape& repeated) {
  const Graph& graph = search.graph;
  const std::optional<NodeId> sum = gradient ? only_user_of_reshapes(search, *gradient) : std::nullopt;
  const bool fits = sum && sums_repeated_heads(graph, *sum) &&
                    graph[graph[*sum].inputs[0]].type.shape == repeated &&
                    written_type(graph, *sum).strides.back() == 1;
  return fits ? sum : std::nullopt;
}

std::optional<NodeId> transposed_copy_of(const Search& search, NodeId result) {
  const Graph& graph = search.graph;
  const std::optional<NodeId> view = search.only_user(result);
  if (!view || graph[*view].op != Op::Permute || graph[*view].axes.size() != 4 || graph[*view].axes[3] != 3)
    return std::nullopt;
  const std::optional<NodeId> copy = only_user_of_reshapes(search, *view);
  return copy && transposition_before(graph, *copy) == view ? copy : std::nullopt;
}

/// Other tensors for a call to read and write.
struct Replacements {
  std::vector<std::pair<OperandField, NodeId>> operands;
  std::optional<NodeId> grad_output;
  std::map<std::size_t, NodeId> results;

  void operator()(WholeCall& call) const {
    for (const auto& [field, node] : operands) call.arguments.*field = node;
    if (grad_output) call.arguments.backward.value().grad_output = *grad_output;
    for (const auto& [position, node] : results) call.results[position] = node;
  }
};

/// One tensor can be several operands. A copy that the call still needs as one of them is not worth going
/// round.
bool still_reads_a_copy(const Graph& graph, const Composite& call, const Rewrite& rewrite) {
  WholeCall whole{call};
  rewrite.change(whole);
  return std::ranges::any_of(operands_of(whole), [&](NodeId operand) {
    return std::ranges::count(rewrite.nodes, base_of(graph, operand)) > 0;
  });
}

std::string quoted_names(const Graph& graph, const std::vector<NodeId>& nodes) {
  std::vector<std::string> names;
  names.reserve(nodes.size());
  for (const NodeId node : nodes) names.push_back(fmt::format("'{}'", graph[node].name));
  return join(names, ", ");
}

}  // namespace

std::optional<Rewrite> grouped_heads_rewrite(Search& search, const Composite& call) {
  const Graph& graph = search.graph;
  Rewrite rewrite{.name = "grouped-heads"};
  Replacements replacements;
  std::vector<NodeId> sums;
  for (const auto& [position, field] :
       {std::pair(1, &AttentionArguments::key), std::pair(2, &AttentionArguments::value)}) {
    const NodeId operand = call.arguments.*field;
    const std::optional<NodeId> copy = copy_behind(search, operand);
    if (!copy) continue;
    const std::optional<NodeId> source =
        before_repeats(graph, graph[*copy].inputs[0], graph[operand].type.shape);
    if (!source || !can_be_read(search, *source)) continue;
    if (call.arguments.backward) {
      const std::optional<NodeId> sum =
          sum_over_repeats(search, call.results.at(position), graph[*copy].type.shape);
      if (!sum) continue;
      sums.push_back(replacements.results[position] = *sum);
    }
    replacements.operands.emplace_back(field, *source);
    rewrite.nodes.push_back(*copy);
    rewrite.bypassed.push_back(operand);
  }
  if (rewrite.nodes.empty()) return std::nullopt;
  rewrite.why = fmt::format("attention reads each shared head where it lies, and so needs no {} to repeat it",
                            quoted_names(graph, rewrite.nodes));
  if (!sums.empty()) rewrite.why += fmt::format(". It also adds up {} itself", quoted_names(graph, sums));
  rewrite.nodes.insert(rewrite.nodes.end(), sums.begin(), sums.end());
  rewrite.absorbed = sums;
  rewrite.change = replacements;
  return still_reads_a_copy(graph, call, rewrite) ? std::nullopt : std::optional(std::move(rewrite));
}

std::optional<Rewrite> layout_rewrite(Search& search, const Composite& call, const Rewrite* grouped_heads) {
  const Graph& graph = search.graph;
  Rewrite rewrite{.name = "attention-layout"};
  Replacements replacements;
  const auto source_of = [&](NodeId operand) -> std::optional<NodeId> {
    const std::optional<NodeId> copy = copy_behind(search, operand);
    if (!copy || (grouped_heads != nullptr && std::ranges::count(grouped_heads->nodes, *copy) > 0))
      return std::nullopt;
    const NodeId source = graph[*copy].inputs[0];
    if (graph[source].type.shape != graph[operand].type.shape || !can_be_read(search, source))
      return std::nullopt;
    rewrite.nodes.push_back(*copy);
    rewrite.bypassed.push_back(operand);
    return source;
  };
  for (const OperandField field :
       {&AttentionArguments::query, &AttentionArguments::key, &AttentionArguments::value}) {
    if (const auto source = source_of(call.arguments.*field))
      replacements.operands.emplace_back(field, *source);
  }
  if (call.arguments.backward) replacements.grad_output = source_of(call.arguments.backward->grad_output);
  const std::size_t matrices = std::min<std::size_t>(call.results.size(), call.arguments.backward ? 3 : 1);
  for (std::size_t i = 0; i < matrices; ++i) {
    const std::optional<NodeId>& result = call.results[i];
    const std::optional<NodeId> copy = result ? transposed_copy_of(search, *result) : std::nullopt;
    if (!copy) continue;
    rewrite.nodes.push_back(replacements.results[i] = *copy);
    rewrite.absorbed.push_back(*copy);
    search.written_by_calls.insert(*copy);
  }
  if (rewrite.nodes.empty()) return std::nullopt;
  rewrite.why = fmt::format("attention takes any strides, so no kernel has to lay out {}",
                            quoted_names(graph, rewrite.nodes));
  rewrite.change = replacements;
  return rewrite;
}

}  // namespace fusescope::rewriting
