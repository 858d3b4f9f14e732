#include "engine/program/attention_tensors.h"

#include <algorithm>

#include "engine/graph/attention.h"
#include "engine/graph/attention_results.h"
#include "engine/graph/layout.h"
#include "engine/support/error.h"

namespace fusescope {
namespace {

/// Gives each tensor of a call the four axes that an AttentionCall has, and keeps the first reason why one
/// cannot.
class AttentionDescriber {
 public:
  AttentionDescriber(const Graph& graph, const Composite& call, const BufferOf& buffer_of)
      : graph_(graph),
        arguments_(call.arguments),
        results_(call.results),
        buffer_of_(buffer_of),
        batch_(batch_shape(graph, arguments_)) {}

  AttentionCall describe() {
    require(arguments_.scale.has_value(), "its scale is known only at run time");
    AttentionCall call{.queries = matrices(arguments_.query),
                       .keys = matrices(arguments_.key),
                       .values = matrices(arguments_.value),
                       .scale = arguments_.scale.value_or(1),
                       .causal = arguments_.causal,
                       .window = arguments_.window,
                       .dropout = arguments_.dropout,
                       .seed = arguments_.dropout != 0 ? arguments_.seed : 0};
    if (arguments_.backward) {
      add_backward(*arguments_.backward, call);
    } else {
      add_forward(call);
    }
    const Shape& out = call.out.type.shape;
    require(out[1] % call.keys.type.shape[1] == 0 && out[1] % call.values.type.shape[1] == 0,
            "its heads do not form groups");
    if (arguments_.mask) call.mask = mask({out[0], out[1], out[2], call.keys.type.shape[2]});
    return call;
  }

  const std::optional<std::string>& obstacle() const { return obstacle_; }

 private:
  void require(bool holds, std::string_view otherwise) {
    if (!holds && !obstacle_) obstacle_ = otherwise;
  }

  void require_of(NodeId node, bool holds, std::string_view otherwise) {
    if (!holds) require(false, fmt::format("'{}' {}", graph_[node].name, otherwise));
  }

  TensorRef window(NodeId node) {
    std::optional<StridedView> view = strided_view(graph_, node);
    if (std::ranges::count(results_, node) > 0) view = StridedView{node, 0, written_type(graph_, node)};
    const std::optional<TensorType> type = view ? with_one_batch_axis(view->type, batch_) : std::nullopt;
    require_of(node, type.has_value(), "does not lie as a batch of heads");
    if (!view || !type) return {.type = contiguous(graph_[node].type.dtype, {1, 1, 1, 1})};
    return {buffer_of_(view->base).value_or(BufferId{}), view->offset, *type};
  }

  TensorRef matrices(NodeId node) {
    TensorRef tensor = window(node);
    require_of(node, tensor.type.dtype == graph_[arguments_.query].type.dtype,
               "has another type than the query");
    return tensor;
  }

  TensorRef row_statistics(NodeId node) {
    TensorRef tensor = window(node);
    tensor.type.shape.pop_back();
    tensor.type.strides.pop_back();
    return tensor;
  }

  static void broadcast(TensorType& type, std::size_t axis, std::int64_t size) {
    if (type.shape[axis] == size) return;
    type.shape[axis] = size;
    type.strides[axis] = 0;
  }

  TensorRef mask(const Shape& scores) {
    const NodeId node = arguments_.mask.value();
    TensorRef tensor = window(node);
    const DType dtype = tensor.type.dtype;
    require_of(node, dtype == DType::Bool || (is_float(dtype) && !is_fp8(dtype)),
               "is neither bools nor a bias");
    for (std::size_t axis = 1; axis < scores.size(); ++axis) broadcast(tensor.type, axis, scores[axis]);
    return tensor;
  }

  std::optional<NodeId> stored_result(std::size_t position) const {
    if (position >= results_.size() || !results_[position]) return std::nullopt;
    return buffer_of_(*results_[position]) ? results_[position] : std::nullopt;
  }

  void add_forward(AttentionCall& call) {
    const NodeId output = results_.at(0).value();
    call.out = matrices(output);
    if (const std::optional<NodeId> sums = stored_result(1)) call.log_sum_exp = row_statistics(*sums);
    broadcast(call.queries.type, 1, call.out.type.shape[1]);
    // Its numbers depend on each score's position, and a broadcast would give a score several.
    const Shape& query = graph_[arguments_.query].type.shape;
    const bool has_own_scores =
        element_count(query) / query.back() == element_count(call.out.type) / call.out.type.shape.back();
    require(has_own_scores || (call.dropout == 0 && !call.log_sum_exp), "its query is broadcast");
  }

  std::optional<TensorRef> gradient(std::size_t position, NodeId of) {
    const std::optional<NodeId> result = stored_result(position);
    if (!result) return std::nullopt;
    require_of(of, written_type(graph_, *result).shape == graph_[of].type.shape, "is broadcast");
    return matrices(*result);
  }

  void add_backward(const AttentionBackward& saved, AttentionCall& call) {
    call.out = matrices(saved.output);
    call.log_sum_exp = row_statistics(saved.log_sum_exp);
    const Shape& queries = call.queries.type.shape;
    require_of(saved.output,
               call.out.type.shape == Shape{queries[0], queries[1], queries[2], call.values.type.shape[3]},
               "does not have the output's shape");
    AttentionCall::Backward& backward = call.backward.emplace();
    backward.grad_out = matrices(saved.grad_output);
    backward.grad_query = gradient(0, arguments_.query);
    backward.grad_key = gradient(1, arguments_.key);
    backward.grad_value = gradient(2, arguments_.value);
    if (const std::optional<NodeId> of_mask = stored_result(3)) {
      TensorType& type = backward.grad_mask.emplace(window(*of_mask)).type;
      require_of(*of_mask, is_float(type.dtype), "is the gradient of bools");
      if (type.strides[0] == 0) type.shape[0] = 1;
    }
    if (!saved.seed) return;
    const StridedView seed = strided_view(graph_, *saved.seed).value();
    call.saved_seed = {buffer_of_(seed.base).value_or(BufferId{}), seed.offset, seed.type};
  }

  const Graph& graph_;
  const AttentionArguments& arguments_;
  const std::vector<std::optional<NodeId>>& results_;
  const BufferOf& buffer_of_;
  const Shape batch_;
  std::optional<std::string> obstacle_;
};

}  // namespace

std::optional<std::string> why_no_attention_call(const Graph& graph, const Composite& call) {
  const BufferOf all_stored = [](NodeId) { return BufferId{}; };
  AttentionDescriber describer(graph, call, all_stored);
  describer.describe();
  return describer.obstacle();
}

AttentionCall attention_call(const Graph& graph, const Composite& call, const BufferOf& buffer_of) {
  AttentionDescriber describer(graph, call, buffer_of);
  AttentionCall described = describer.describe();
  ensure(!describer.obstacle(), "attention cannot run as one launch, as {}",
         describer.obstacle().value_or(""));
  return described;
}

}  // namespace fusescope
