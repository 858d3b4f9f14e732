#include "engine/graph/unfused_attention.h"

#include <algorithm>
#include <cmath>

#include "engine/graph/attention_results.h"

namespace fusescope {
namespace {

/// Goes up from the second matmul. Each step takes a node that may be missing, and passes that on.
class AttentionMatcher {
 public:
  explicit AttentionMatcher(const Graph& graph) : graph_(graph) {}

  std::optional<UnfusedAttention> match(NodeId product) && {
    const Maybe scores = before_softmax(heads_of(operand(take_product(product), 0)));
    const Maybe first = take_product(from_heads(before_scaling(before_mask(scores))));
    const Maybe query = before_widening(heads_of(operand(first, 0)), false, true);
    const Maybe key = before_widening(heads_of(operand(first, 1)), true, true);
    const Maybe value = before_widening(heads_of(operand(product, 1)), false, false);
    if (!scores || !first || !query || !key || !value) return std::nullopt;
    const TensorType& type = graph_[*query].type;
    const auto is_alike = [&](NodeId other) {
      const TensorType& its = graph_[other].type;
      return its.dtype == type.dtype && its.shape[0] == type.shape[0] && its.shape[1] == type.shape[1];
    };
    const Shape expected{type.shape[0], type.shape[1], type.shape[2], graph_[*key].type.shape[2]};
    if (!is_alike(*key) || !is_alike(*value) || graph_[*scores].type.shape != expected) return std::nullopt;
    // Attention would take a bool as shown or hidden, where the graph adds 0 or 1.
    if (mask_ && (!is_float(graph_[*mask_].type.dtype) || found_.steps.contains(base_of(graph_, *mask_))))
      return std::nullopt;
    found_.arguments = {.query = *query, .key = *key, .value = *value, .mask = mask_, .scale = scale_};
    found_.scores = *first;
    return std::move(found_);
  }

 private:
  using Maybe = std::optional<NodeId>;

  Maybe take(Maybe id, bool fits) {
    if (!id || !fits) return std::nullopt;
    found_.steps.insert(*id);
    return id;
  }

  bool is(Maybe id, Pointwise op, std::size_t tensors) const {
    return id && graph_[*id].op == Op::Pointwise && graph_[*id].pointwise == op &&
           graph_[*id].inputs.size() == tensors;
  }

  Maybe take(Maybe id, Pointwise op, std::size_t tensors) { return take(id, is(id, op, tensors)); }

  Maybe take_product(Maybe id) {
    return take(id, id && graph_[*id].op == Op::Matmul && graph_[*id].type.shape.size() == 3 &&
                        graph_[graph_[*id].inputs[0]].type.dtype == DType::F32);
  }

  Maybe take_row_reduction(Maybe id, Reduction reduction) {
    return take(id, id && graph_[*id].op == Op::Reduce && graph_[*id].reduction == reduction &&
                        graph_[*id].axes == std::vector{3} && graph_[*id].type.shape.size() == 4);
  }

  /// After the ops that change nothing.
  Maybe operand(Maybe id, std::size_t position) {
    if (!id) return std::nullopt;
    NodeId node = graph_[*id].inputs[position];
    while (changes_nothing(node) && graph_[node].type.dtype != DType::F16 &&
           graph_[node].type.dtype != DType::BF16) {
      found_.steps.insert(node);
      node = graph_[node].inputs[0];
    }
    return node;
  }

  bool changes_nothing(NodeId id) const {
    const Node& node = graph_[id];
    return is_plain_copy(graph_, id) || ((node.op == Op::Reshape || node.op == Op::Expand) &&
                                         graph_[node.inputs[0]].type.shape == node.type.shape);
  }

  /// Through a reshape that only merges or splits the batch and the heads.
  Maybe regrouped(Maybe id, std::size_t rank, std::size_t operand_rank) {
    if (!id || graph_[*id].op != Op::Reshape) return std::nullopt;
    const Shape& to = graph_[*id].type.shape;
    const Shape& from = graph_[graph_[*id].inputs[0]].type.shape;
    return operand(take(id, to.size() == rank && from.size() == operand_rank &&
                                std::equal(to.end() - 2, to.end(), from.end() - 2)),
                   0);
  }
  Maybe heads_of(Maybe matrices) { return regrouped(matrices, 3, 4); }
  Maybe from_heads(Maybe heads) { return regrouped(heads, 4, 3); }

  std::optional<double> number_in(NodeId id, std::size_t position) const {
    const std::optional<Scalar>& literal = graph_[id].literals.at(position);
    if (!literal) return std::nullopt;
    return std::visit([](auto number) { return static_cast<double>(number); }, *literal);
  }

  Maybe before_scaling(Maybe id) {
    while (is(id, Pointwise::Mul, 1) || (is(id, Pointwise::Div, 1) && number_in(id.value(), 1))) {
      const NodeId node = id.value();
      const double factor = number_in(node, graph_[node].literals[0] ? 0 : 1).value();
      scale_ *= graph_[node].pointwise == Pointwise::Mul ? factor : 1 / factor;
      id = operand(take(id, graph_[node].type.dtype == DType::F32), 0);
    }
    return id;
  }

  Maybe before_mask(Maybe scores) {
    if (!scores || !take(scores, Pointwise::Add, 2)) return scores;
    mask_ = graph_[*scores].inputs[1];
    return operand(scores, 0);
  }

  /// The scores that `hidden` compares with -inf, if it says that all of a row's are that.
  Maybe hidden_rows_of(Maybe hidden) {
    const Maybe any = take_row_reduction(operand(take(hidden, Pointwise::LogicalNot, 1), 0), Reduction::Max);
    const Maybe equal = take(operand(take(operand(any, 0), Pointwise::LogicalNot, 1), 0), Pointwise::Eq, 1);
    return equal && number_in(*equal, 1) == -HUGE_VAL ? operand(equal, 0) : std::nullopt;
  }

  bool is_zero(NodeId id) const {
    return graph_[id].op == Op::Full && !graph_[id].literals.empty() && number_in(id, 0) == 0.0;
  }

  Maybe before_softmax(Maybe weights) {
    Maybe compared;
    if (weights && take(weights, Pointwise::Where, 3) && is_zero(graph_[*weights].inputs[1])) {
      found_.zeroes_hidden_rows = true;
      compared = hidden_rows_of(operand(weights, 0));
      weights = operand(weights, 2);
    }
    const Maybe quotient = take(weights, Pointwise::Div, 2);
    const Maybe exponentials = take(operand(quotient, 0), Pointwise::Exp, 1);
    const Maybe summed = operand(take_row_reduction(operand(quotient, 1), Reduction::Sum), 0);
    const Maybe shifted = take(operand(exponentials, 0), Pointwise::Sub, 2);
    const Maybe scores = operand(shifted, 0);
    const Maybe largest_of = operand(take_row_reduction(operand(shifted, 1), Reduction::Max), 0);
    const bool fits =
        summed == exponentials && largest_of == scores && (!found_.zeroes_hidden_rows || compared == scores);
    return fits ? scores : std::nullopt;
  }

  Maybe before_widening(Maybe id, bool is_transposed, bool may_be_scaled) {
    const std::vector<int> swap{0, 1, 3, 2};
    while (id && (is_transposed || !is_half(graph_[*id].type.dtype))) {
      const NodeId node = *id;
      if (graph_[node].op == Op::Permute && graph_[node].axes == swap) {
        is_transposed = !is_transposed;
        id = operand(take(id, true), 0);
      } else if (is(id, Pointwise::Cast, 1)) {
        id = operand(take(id, graph_[node].type.dtype == DType::F32), 0);
      } else {
        id = may_be_scaled ? before_scaling(id) : id;
        if (id == node) return std::nullopt;
      }
    }
    return id;
  }

  const Graph& graph_;
  UnfusedAttention found_;
  Maybe mask_;
  double scale_ = 1;
};

}  // namespace

std::optional<UnfusedAttention> unfused_attention_at(const Graph& graph, NodeId product) {
  if (graph[product].op != Op::Matmul || graph.calls[graph[product].call.value()].composite)
    return std::nullopt;
  return AttentionMatcher(graph).match(product);
}

}  // namespace fusescope
