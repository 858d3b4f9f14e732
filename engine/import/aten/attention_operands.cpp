#include "engine/import/aten/attention_operands.h"

#include <cmath>

#include "engine/graph/attention.h"
#include "engine/graph/layout.h"
#include "engine/import/aten/formula.h"
#include "engine/import/aten/random.h"
#include "engine/support/error.h"

namespace fusescope::aten {
namespace {

// cuDNN scales the biased scores, so a type's lowest number becomes -inf, and a row that has nothing else
// gives zeros where other back ends give the mean of the values. This is as far below any score, and scales
// exactly.
constexpr double kLowestBias = -0x1p100;

class AttentionReader {
 public:
  AttentionReader(GraphBuilder& builder, const Arguments& arguments, AttentionApi api)
      : b_(builder), a_(arguments), api_(api) {}

  AttentionOperands read() && {
    call_.has_length_first = api_ == AttentionApi::LowLevelFlash || api_ == AttentionApi::LowLevelEfficient;
    // Sequences of several lengths in one batch.
    if (a_.flag("return_debug_mask") || (call_.has_length_first && a_.has("cum_seq_q"))) throw Unsupported();
    call_.query = heads("query");
    call_.key = heads("key");
    call_.value = heads("value");
    call_.score_scale = a_.operand("scale", 1 / std::sqrt(static_cast<double>(width(call_.query))));
    call_.scale = number_in(call_.score_scale);
    call_.causal = corner();
    call_.dropout = a_.real("dropout_p", 0);
    call_.seed = seed_of_call(b_);
    batch_ = batch_shape(b_.graph(), call_);
    suits_cudnn_ = is_half(float_type(b_, call_.query)) && call_.dropout == 0 &&
                   width(call_.query) % kAttentionAlignment == 0 &&
                   width(call_.value) % kAttentionAlignment == 0;
    call_.query = matrices(call_.query, "query");
    call_.key = matrices(call_.key, "key");
    call_.value = matrices(call_.value, "value");
    if (a_.has("attn_mask") || a_.has("attn_bias"))
      call_.mask = mask(a_.tensor(a_.has("attn_mask") ? "attn_mask" : "attn_bias"));
    if (a_.has("grad_out")) call_.backward = saved();
    return call_;
  }

 private:
  std::int64_t width(NodeId x) const { return b_.shape(x).back(); }
  std::int64_t length(NodeId x) const { return b_.shape(x)[b_.rank(x) - 2]; }

  NodeId heads(std::string_view name) {
    const NodeId x = a_.tensor(name);
    if (b_.rank(x) < 2) throw UserError(fmt::format("the {} needs at least two axes", name));
    if (element_count(b_.shape(x)) == 0 || (call_.has_length_first && b_.rank(x) != 4)) throw Unsupported();
    return call_.has_length_first ? b_.transpose(x, 1, 2) : x;
  }

  Causal corner() const {
    const Causal last = length(call_.query) == length(call_.key) ? Causal::TopLeft : Causal::BottomRight;
    if (api_ != AttentionApi::LowLevelEfficient) {
      if (!a_.flag("is_causal")) return Causal::No;
      return api_ == AttentionApi::Standard || api_ == AttentionApi::Cudnn ? Causal::TopLeft : last;
    }
    switch (a_.integer("custom_mask_type")) {
      case 0: return Causal::No;
      case 1: return Causal::TopLeft;
      case 2: return last;
      default: throw UserError("'custom_mask_type' must be 0, 1 or 2");
    }
  }

  /// x, or else a copy of it, if it does not lie as a batch of heads that `suits`.
  NodeId in_memory(NodeId x, std::string_view role, const auto& suits) {
    const std::optional<StridedView> view = strided_view(b_.graph(), x);
    const std::optional<TensorType> type = view ? with_one_batch_axis(view->type, batch_) : std::nullopt;
    if (view && type && suits(*type, view->offset)) return x;
    if (Shape shape = b_.shape(x);
        !with_one_batch_axis(contiguous(b_.dtype(x), shape), batch_) && shape.size() > 3) {
      shape.erase(shape.begin(), shape.end() - 3);
      shape.insert(shape.begin(), batch_.begin(), batch_.end());
      x = b_.expand(x, shape);
    }
    return b_.with_role(row_major_copy(b_, x), role);
  }

  NodeId matrices(NodeId x, std::string_view role) {
    return in_memory(x, role, [&](const TensorType& type, std::int64_t offset) {
      return type.strides.back() == 1 && (!suits_cudnn_ || has_aligned_rows(type, offset));
    });
  }

  // Without the axes that only repeat it.
  NodeId unexpanded(NodeId x) {
    const std::optional<StridedView> view = strided_view(b_.graph(), x);
    for (int axis = 0; view && axis + 1 < std::ssize(view->type.shape); ++axis) {
      if (view->type.strides[axis] == 0 && view->type.shape[axis] > 1) x = b_.slice(x, axis, 0, 1);
    }
    return x;
  }

  // The second operand is kLowestBias, but for an x of -inf.
  NodeId not_below_lowest(NodeId x, std::string_view role) {
    const NodeId least = b_.pointwise(Pointwise::Fma, {x, 0x1p-100, kLowestBias});
    return b_.with_role(b_.pointwise(Pointwise::Maximum, {x, least}), role);
  }

  // Layers mostly share one mask, and so they share the bias that is made from it.
  std::optional<NodeId> earlier_bias(NodeId mask, DType dtype) const {
    const Graph& graph = b_.graph();
    const std::optional<StridedView> wanted = strided_view(graph, mask);
    for (const Call& call : graph.calls) {
      if (!wanted || !call.composite || !call.composite->arguments.mask) continue;
      const Node& bias = graph[*call.composite->arguments.mask];
      if (bias.op != Op::Pointwise || bias.type.dtype != dtype || !graph.calls[bias.call.value()].composite ||
          (bias.pointwise != Pointwise::Where && bias.pointwise != Pointwise::Maximum))
        continue;
      const std::optional<StridedView> source = strided_view(graph, bias.inputs[0]);
      if (source && source->base == wanted->base && source->offset == wanted->offset &&
          source->type == wanted->type)
        return call.composite->arguments.mask;
    }
    return std::nullopt;
  }

  NodeId bias_for_cudnn(NodeId x) {
    const bool is_bool = b_.dtype(x) == DType::Bool;
    const DType dtype = b_.dtype(is_bool ? call_.query : x);
    if (const std::optional<NodeId> earlier = earlier_bias(x, dtype)) return *earlier;
    const NodeId bias =
        is_bool ? b_.pointwise(Pointwise::Where, {x, 0.0, -kInfinity}, dtype) : not_below_lowest(x, "bias");
    return with_memory_format(b_, bias, "torch.contiguous_format");
  }

  NodeId mask(NodeId x) {
    const DType dtype = b_.dtype(x);
    limits_bias_ =
        suits_cudnn_ && api_ != AttentionApi::Cudnn && (dtype == DType::BF16 || dtype == DType::F32);
    if (limits_bias_ || (suits_cudnn_ && dtype == DType::Bool)) x = bias_for_cudnn(unexpanded(x));
    return in_memory(x, "mask",
                     [](const TensorType& type, std::int64_t) { return type.strides.back() <= 1; });
  }

  // Some back ends pad its rows, and some keep a last axis.
  NodeId log_sum_exp() {
    Shape rows = b_.shape(call_.query);
    rows.back() = 1;
    NodeId sums = a_.tensor("logsumexp");
    if (b_.rank(sums) + 1 == rows.size())
      sums = b_.slice(sums, static_cast<int>(rows.size()) - 2, 0, length(call_.query));
    sums = b_.cast(b_.reshape(sums, rows), compute_type(b_.dtype(call_.query)));
    if (limits_bias_) sums = not_below_lowest(sums, "limited_sums");  // the forward may have been PyTorch's
    return in_memory(sums, "log_sum_exp", [&](const TensorType& type, std::int64_t) {
      return !suits_cudnn_ || type.shape[2] == 1 || type.strides[2] == 1;
    });
  }

  AttentionBackward saved() {
    tensor_like(b_, a_, "grad_out", "out");
    AttentionBackward backward{matrices(heads("grad_out"), "grad_out"), matrices(heads("out"), "out"),
                               log_sum_exp()};
    if (a_.has("philox_seed") && call_.dropout != 0) {
      const NodeId first = b_.select(flattened(b_, a_.tensor("philox_seed")), 0, 0);
      backward.seed = b_.strided_operand(b_.cast(first, DType::I64));
    }
    return backward;
  }

  GraphBuilder& b_;
  const Arguments& a_;
  const AttentionApi api_;
  AttentionOperands call_;
  Shape batch_;
  bool suits_cudnn_ = false;
  bool limits_bias_ = false;
};

}  // namespace

AttentionOperands attention_operands(GraphBuilder& builder, const Arguments& arguments, AttentionApi api) {
  return AttentionReader(builder, arguments, api).read();
}

}  // namespace fusescope::aten
