#include "engine/reference/fused_attention.h"

#include <algorithm>
#include <optional>

#include "engine/graph/unfused_attention.h"
#include "engine/reference/fields.h"
#include "engine/reference/numbers.h"
#include "engine/reference/terms.h"

namespace fusescope::reference {
namespace {

/// A backward may round its weights, and then the gradient of the scores that it makes from them. A forward
/// may divide by the sum of the rounded weights.
constexpr double kWeightRoundings = 2;
/// Many roundings add up as a random walk. This many units of the terms' root sum of squares is some twenty
/// standard deviations, and is the worst case of one rounding up to 144 terms.
constexpr double kRandomWalk = 12;

const AttentionArguments* attention_of(const Graph& graph, const Node& node) {
  if (!node.call || !graph.calls[*node.call].composite) return nullptr;
  return &graph.calls[*node.call].composite->arguments;
}

/// What a launch rounds the weights to. For attention in f32, that is the type of the values before their
/// cast.
DType weights_type(const Graph& graph, const Node& product) {
  if (attention_of(graph, product) != nullptr) return graph[product.inputs[0]].type.dtype;
  NodeId values = product.inputs[1];
  while (!is_half(graph[values].type.dtype)) values = graph[values].inputs[0];
  return graph[values].type.dtype;
}

/// Whether a launch does without a mask, which the reference then computes.
bool has_own_mask(const Graph& graph, NodeId product, const std::vector<NodeId>& computed) {
  const AttentionArguments* call = attention_of(graph, graph[product]);
  const std::optional<NodeId> mask =
      call != nullptr ? call->mask : unfused_attention_at(graph, product).value().arguments.mask;
  return mask && std::ranges::binary_search(computed, base_of(graph, *mask));
}

Value plain_product(ReferenceMachine& machine, const Value& a, const Value& b) {
  return range_fields(matmul(machine, a, b, DType::F64)).value;
}

/// A matmul's operand as plain numbers.
struct Factor {
  Value value;
  Value size;
  std::optional<Value> slack;  ///< How far from `value` a kernel's may be, its relative rounding aside.
};

Factor factor_of(ReferenceMachine& machine, const Value& x, DType stored) {
  using enum Pointwise;
  const PlainOps plain{machine, x.type.shape};
  const auto [value, low, high] = range_fields(x);
  Factor factor{value, plain(Abs, {value})};
  if (!x.bounded) return factor;
  factor.slack = plain(Sub, {high, low});
  if (stored == DType::F16 && x.type.dtype != stored) {
    // It may be rounded to a denormal, or overflow, before or after it is scaled.
    const FloatFormat format = format_of(stored);
    const Value fits = plain(Lt, {plain(Add, {factor.size, *factor.slack}), format.most / 64});
    factor.slack =
        plain(Where, {fits, plain(Add, {*factor.slack, format.least_normal * format.ulp}), infinity()});
  }
  return factor;
}

/// How far the operands' ranges can move the product.
Value spread_of(ReferenceMachine& machine, const Factor& a, const Factor& b, const Shape& shape) {
  using enum Pointwise;
  if (!a.slack)
    return b.slack ? plain_product(machine, a.size, *b.slack) : full(machine, DType::F64, shape, 0.0);
  if (!b.slack) return plain_product(machine, *a.slack, b.size);
  const Value most = PlainOps{machine, b.size.type.shape}(Add, {b.size, *b.slack});
  return PlainOps{machine, shape}(
      Add, {plain_product(machine, *a.slack, most), plain_product(machine, a.size, *b.slack)});
}

/// What rounding each term can do to `total`, in units of one rounding. Terms that are all rounded the same
/// way move it by a share of itself.
Value rounded_terms(ReferenceMachine& machine, const Factor& a, const Factor& b, const Value& total) {
  using enum Pointwise;
  const PlainOps plain{machine, total.type.shape};
  const auto squared = [&](const Value& x) { return PlainOps{machine, x.type.shape}(Square, {x}); };
  const Value walk = plain(Sqrt, {plain_product(machine, squared(a.size), squared(b.size))});
  const Value likely = plain(Fma, {walk, kRandomWalk / kWeightRoundings, plain(Abs, {total})});
  return plain(Mul, {plain(Minimum, {likely, plain_product(machine, a.size, b.size)}), kWeightRoundings});
}

/// How many query heads a product of a backward sums over: those that share a key, or 1.
std::int64_t heads_summed(const Graph& graph, const Node& node) {
  if (attention_of(graph, node) == nullptr) return 1;
  const AttentionArguments& call = *attention_of(graph, node);
  const Shape& queries = graph[call.query].type.shape;
  const std::int64_t rows = queries[queries.size() - 2];
  const std::int64_t inner = graph[node.inputs[0]].type.shape.back();
  const auto matrices = [&](NodeId id) {
    const Shape& shape = graph[id].type.shape;
    return element_count(Shape(shape.begin(), shape.end() - 2));
  };
  const std::int64_t heads = matrices(call.query) / std::max<std::int64_t>(matrices(call.key), 1);
  return call.backward && heads * rows == inner ? heads : 1;
}

/// cuDNN rounds each head's gradient, which may be a denormal, before it sums those that share a key.
Value with_rounded_heads(ReferenceMachine& machine, Value units, const Factor& a, const Factor& b,
                         std::int64_t heads, DType stored) {
  const int inner = static_cast<int>(a.value.type.shape.size()) - 1;
  const std::int64_t rows = a.value.type.shape[inner] / heads;
  const Shape shape = units.type.shape;
  const PlainOps plain{machine, shape};
  for (std::int64_t head = 0; head < heads; ++head) {
    const Value part = plain_product(machine, sliced(a.value, inner, head * rows, rows),
                                     sliced(b.value, inner - 1, head * rows, rows));
    units = plain(Pointwise::Add, {units, plain(Pointwise::Abs, {part})});
  }
  return plain(Pointwise::Add, {units, static_cast<double>(heads) * format_of(stored).least_normal});
}

}  // namespace

FusedAttention::FusedAttention(const Graph& graph, const std::vector<NodeId>& computed) {
  std::set<CallId> calls;
  for (const NodeId id : computed) {
    const Node& node = graph[id];
    if (const std::optional<UnfusedAttention> unfused = unfused_attention_at(graph, id);
        unfused && std::ranges::binary_search(computed, unfused->scores)) {
      products.insert(id);
      std::ranges::copy_if(unfused->steps, std::inserter(rescaled, rescaled.end()), [&](NodeId step) {
        return graph[step].op == Op::Pointwise && graph[step].pointwise == Pointwise::Add;
      });
    }
    if (node.op != Op::Matmul || attention_of(graph, node) == nullptr) continue;
    const auto is_inside = [&](NodeId each) {
      return graph[each].call == node.call && std::ranges::binary_search(computed, each);
    };
    for (NodeId weights : node.inputs) {
      std::vector<NodeId> passed;
      for (; is_inside(weights) && passes_values_on(graph[weights]); weights = graph[weights].inputs[0]) {
        if (graph[weights].op == Op::Pointwise && is_half(graph[weights].type.dtype))
          passed.push_back(weights);
      }
      if (!is_inside(weights) || graph[weights].op != Op::Pointwise) continue;
      products.insert(id);
      unrounded.insert(passed.begin(), passed.end());
      calls.insert(node.call.value());
    }
  }
  for (const NodeId id : computed) {
    const Node& node = graph[id];
    if (node.op != Op::Pointwise || !is_float(node.type.dtype) || !node.call || !calls.contains(*node.call))
      continue;
    // Beside the rounding of 16-bit weights, only a mask can be large enough to matter.
    const bool has_wide_weights = !is_half(graph[attention_of(graph, node)->query].type.dtype);
    if (node.pointwise == Pointwise::Add || (node.pointwise == Pointwise::Sub && has_wide_weights))
      rescaled.insert(id);
  }
}

Value attention_product(ReferenceMachine& machine, const Graph& graph, const Node& node, const Value& a,
                        const Value& b) {
  const DType stored = weights_type(graph, node);
  const Factor left = factor_of(machine, a, stored);
  const Factor right = factor_of(machine, b, stored);
  const Value product = matmul(machine, left.value, right.value, compute_type(stored));
  const Shape& shape = product.type.shape;
  Value margin = spread_of(machine, left, right, shape);
  if (is_half(stored)) {
    Value units = rounded_terms(machine, left, right, range_fields(product).value);
    if (const std::int64_t heads = heads_summed(graph, node); heads > 1)
      units = with_rounded_heads(machine, units, left, right, heads, stored);
    margin = PlainOps{machine, shape}(Pointwise::Fma, {units, format_of(stored).ulp / 2, margin});
  }
  add_margin(machine, product, margin);
  return pointwise(machine, Pointwise::Copy, product.type.dtype, {product}, node.type.dtype, shape);
}

Value allowing_rescaling(ReferenceMachine& machine, const Value& sum) {
  constexpr double kUlps = 4;
  const DType dtype = compute_type(sum.type.dtype);
  const Value one = packed(machine, full(machine, dtype, {}, 1.0), true);
  add_margin(machine, one, full(machine, DType::F64, {}, kUlps * format_of(dtype).ulp));
  return pointwise(machine, Pointwise::Mul, dtype, {sum, one}, sum.type.dtype, sum.type.shape);
}

std::vector<StressSet> with_attention_sets(const Graph& graph, const Uses& uses,
                                           std::vector<StressSet> sets) {
  std::vector<NodeId> computed = uses.nodes;
  std::erase_if(computed, [&](NodeId id) { return uses.operands.contains(id); });
  const std::set<NodeId> products = FusedAttention(graph, computed).products;
  if (products.empty()) return sets;
  // The reference would let huge scores outweigh a bias that stands for a mask's False.
  if (has_own_mask(graph, *products.begin(), computed))
    std::erase_if(sets, [](const StressSet& set) { return set.scale > 1 || set.offset != 0; });
  // Seeded keys are small, so that every weight is much the same, and a wrong scale would hardly show.
  sets.insert(sets.begin(), {.name = "scores that differ widely", .range = SeedRange{-2, 2}});
  // A kernel skips the blocks that a causal mask hides, where the decomposition multiplies a NaN by 0.
  for (StressSet& set : sets) set.forgives_overflow = true;
  return sets;
}

}  // namespace fusescope::reference
