// Attention that the graph spells out in f32, as one 16-bit call.

#include <algorithm>

#include "engine/graph/unfused_attention.h"
#include "engine/rewrite/search.h"

namespace fusescope::rewriting {
namespace {

/// The node that rounds the heads of `product` back to `dtype`, and is the only one to read them.
std::optional<NodeId> narrowed_result(const Search& search, NodeId product, DType dtype, const Shape& shape) {
  const Graph& graph = search.graph;
  const std::optional<NodeId> heads = search.only_user(product);
  if (!heads || graph[*heads].op != Op::Reshape || graph[*heads].type.shape != shape) return std::nullopt;
  const std::optional<NodeId> cast = search.only_user(*heads);
  const bool fits = cast && graph[*cast].op == Op::Pointwise && graph[*cast].pointwise == Pointwise::Cast &&
                    graph[*cast].type.dtype == dtype && !graph.calls[graph[*cast].call.value()].foreach;
  return fits ? cast : std::nullopt;
}

bool is_self_contained(const Search& search, const UnfusedAttention& found, NodeId product) {
  return std::ranges::all_of(found.steps, [&](NodeId step) {
    const auto is_step = [&](NodeId user) { return found.steps.contains(user); };
    return step == product ||
           (!search.returned.contains(step) && std::ranges::all_of(search.users[step], is_step));
  });
}

std::vector<NodeId> read_by_steps(const Graph& graph, const std::set<NodeId>& steps) {
  std::vector<NodeId> read;
  for (const NodeId step : steps) {
    std::ranges::copy_if(graph[step].inputs, std::back_inserter(read),
                         [&](NodeId input) { return !steps.contains(input); });
  }
  return read;
}

}  // namespace

std::optional<Rewrite> half_precision_rewrite(Search& search, NodeId product) {
  const Graph& graph = search.graph;
  const std::optional<UnfusedAttention> found = unfused_attention_at(graph, product);
  if (!found || !is_self_contained(search, *found, product)) return std::nullopt;
  const TensorType& query = graph[found->arguments.query].type;
  Shape shape = query.shape;
  shape.back() = graph[product].type.shape.back();
  const std::optional<NodeId> result = narrowed_result(search, product, query.dtype, shape);
  WholeCall whole{{found->arguments, {result}}, read_by_steps(graph, found->steps)};
  const auto stays_intact = [&](NodeId node) { return search.stays_intact(node); };
  if (!result || !std::ranges::all_of(whole.before_steps, stays_intact)) return std::nullopt;

  const Composite as_written = whole;
  if (const std::optional<Rewrite> mask = mask_rewrite(search, as_written); mask && mask->is_default)
    mask->change(whole);
  // A row that the mask hides whole would be NaN, where a launch gives zeros.
  if ((whole.arguments.mask || whole.unexpanded) && !found->zeroes_hidden_rows) return std::nullopt;
  if (const std::optional<Rewrite> layout = layout_rewrite(search, as_written, nullptr))
    layout->change(whole);
  return Rewrite{.name = "half-precision-attention",
                 .nodes = {found->scores, product},
                 .why =
                     "this is attention in f32 on 16-bit tensors. As one call it would round the softmax's "
                     "weights to 16 bits, and store no scores",
                 .is_default = false,
                 .lowers_precision = true,
                 .call = graph[*result].call,
                 .change = [whole](WholeCall& call) { call = whole; }};
}

}  // namespace fusescope::rewriting
