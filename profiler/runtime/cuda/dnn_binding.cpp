#include "profiler/runtime/cuda/dnn_binding.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "engine/support/numbers.h"
#include "engine/support/overloaded.h"

namespace fusescope {
namespace {

using DnnRole = DnnTensor::Role;

/// Attention's kernels copy rows in pieces of this size.
constexpr std::int64_t kRowAlignment = 16;

std::optional<DnnTensor::Type> cudnn_type(DType dtype) {
  switch (dtype) {
    case DType::F16: return DnnTensor::Type::F16;
    case DType::BF16: return DnnTensor::Type::BF16;
    case DType::F32: return DnnTensor::Type::F32;
    default: return std::nullopt;
  }
}

std::int64_t address_alignment(const TensorRef& tensor) {
  return std::gcd(tensor.offset * size_of(tensor.type.dtype), kAddressAlignment);
}

void add_tensor(DnnBinding& binding, DnnRole role, const TensorRef& tensor) {
  const TensorType& type = tensor.type;
  const std::optional<DnnTensor::Type> known = cudnn_type(type.dtype);
  if (!known || element_count(type) == 0) binding.refusal = "cuDNN cannot be given " + to_string(type);
  binding.problem.tensors.push_back(
      {role, known.value_or(DnnTensor::Type{}), type.shape, type.strides, address_alignment(tensor)});
  binding.places.emplace_back(tensor);
}

/// An axis of size 1 may have any stride, but cuDNN checks it as it does the others.
TensorRef with_plain_unit_strides(TensorRef tensor) {
  auto& [dtype, shape, strides] = tensor.type;
  std::int64_t extent = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] == 1) strides[axis] = extent;
    extent = std::max(extent, shape[axis] * strides[axis]);
  }
  return tensor;
}

void add_rows(DnnBinding& binding, DnnRole role, const TensorRef& given) {
  const TensorRef tensor = with_plain_unit_strides(given);
  add_tensor(binding, role, tensor);
  const auto is_aligned = [&](std::int64_t elements) {
    return elements * size_of(tensor.type.dtype) % kRowAlignment == 0;
  };
  const Shape& strides = tensor.type.strides;
  if (!is_aligned(tensor.offset) || !std::all_of(strides.begin(), strides.end() - 1, is_aligned))
    binding.refusal = fmt::format("cuDNN needs each row to start at a multiple of {} bytes", kRowAlignment);
}

void add_gradient(DnnBinding& binding, DnnRole role, const std::optional<TensorRef>& gradient,
                  const TensorRef& of) {
  if (gradient) return add_rows(binding, role, *gradient);
  const TensorType type = contiguous(of.type.dtype, of.type.shape);
  add_rows(binding, role, {.type = type});
  binding.places.back() = binding.unused_bytes;
  binding.unused_bytes += round_up(dense_bytes(type), kBufferAlignment);
}

/// The queries' axis keeps its stride of 0: with a size of 1 there, cuDNN's backward gives wrong gradients.
TensorRef before_broadcast(TensorRef mask) {
  for (const int axis : {0, 1}) {
    if (mask.type.strides[axis] == 0) mask.type.shape[axis] = 1;
  }
  return with_plain_unit_strides(mask);
}

void add_bias(DnnBinding& binding, const TensorRef& given) {
  const TensorRef mask = before_broadcast(given);
  add_tensor(binding, DnnRole::Bias, mask);
  if (mask.type.strides.back() != 1) binding.refusal = "cuDNN needs a mask whose keys are adjacent";
}

void add_log_sum_exp(DnnBinding& binding, TensorRef sums) {
  sums.type.shape.push_back(1);
  sums.type.strides.push_back(1);
  sums = with_plain_unit_strides(sums);
  add_tensor(binding, DnnRole::LogSumExp, sums);
}

void add_backward(DnnBinding& binding, const AttentionCall& call) {
  const AttentionCall::Backward& backward = *call.backward;
  binding.problem.operation = DnnProblem::Operation::AttentionBackward;
  add_rows(binding, DnnRole::GradOut, backward.grad_out);
  add_gradient(binding, DnnRole::GradQuery, backward.grad_query, call.queries);
  add_gradient(binding, DnnRole::GradKey, backward.grad_key, call.keys);
  add_gradient(binding, DnnRole::GradValue, backward.grad_value, call.values);
  if (backward.grad_mask) {
    add_tensor(binding, DnnRole::GradBias, with_plain_unit_strides(*backward.grad_mask));
    if (!call.mask || backward.grad_mask->type.shape != before_broadcast(*call.mask).type.shape)
      binding.refusal = "cuDNN sums a mask's gradient only over batches and heads that share the mask";
  }
  if (!call.log_sum_exp) binding.refusal = "cuDNN's backward needs the forward's log-sum-exp";
}

DnnProblem::Diagonal diagonal_of(const AttentionCall& call) {
  using enum DnnProblem::Diagonal;
  if (call.causal == Causal::No) return None;
  const std::int64_t queries = call.queries.type.shape[2];
  // cuDNN takes less beside the other corner, so it is asked for only where it makes a difference.
  if (call.causal == Causal::TopLeft || queries == call.keys.type.shape[2]) return TopLeft;
  return queries == 1 && call.window == 0 ? None : BottomRight;
}

TensorType in_format(const TensorType& type, bool channels_last) {
  std::vector<int> order(type.shape.size());
  std::iota(order.begin(), order.end(), 0);
  if (channels_last) std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return dense(type.dtype, type.shape, order);
}

bool has_format(const TensorType& type, bool channels_last) {
  const Shape strides = in_format(type, channels_last).strides;
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    if (type.shape[axis] > 1 && type.strides[axis] != strides[axis]) return false;
  }
  return true;
}

/// cuDNN reads a tensor's format from all of its strides, and one with axes of size 1 may fit both formats.
void settle_formats(std::array<TensorRef, 3>& tensors) {
  const auto all_have = [&](bool channels_last) {
    return std::ranges::all_of(tensors,
                               [&](const TensorRef& each) { return has_format(each.type, channels_last); });
  };
  const bool preferred = all_have(true) || !all_have(false);
  for (TensorRef& tensor : tensors) {
    for (const bool channels_last : {!preferred, preferred}) {
      if (has_format(tensor.type, channels_last)) tensor.type = in_format(tensor.type, channels_last);
    }
  }
}

/// cuDNN has no convolution along one axis.
void add_unit_axis(ConvolutionCall& call) {
  for (TensorRef* tensor : {&call.x, &call.w, &call.y}) {
    tensor->type.shape.insert(tensor->type.shape.begin() + 2, 1);
    tensor->type.strides.insert(tensor->type.strides.begin() + 2, 1);
  }
  Convolution& convolution = call.convolution;
  convolution.stride.insert(convolution.stride.begin(), 1);
  convolution.dilation.insert(convolution.dilation.begin(), 1);
  convolution.padding.insert(convolution.padding.begin(), 0);
}

/// A stride leaves a choice. More engines take equal padding, so this is the nearest to it.
Shape padding_after(const ConvolutionCall& call) {
  const Convolution& convolution = call.convolution;
  Shape after;
  for (std::size_t axis = 0; axis < convolution.stride.size(); ++axis) {
    const std::int64_t stride = convolution.stride[axis];
    const std::int64_t before = convolution.padding[axis];
    const std::int64_t reach = (call.y.type.shape[axis + 2] - 1) * stride +
                               (call.w.type.shape[axis + 2] - 1) * convolution.dilation[axis] + 1;
    const std::int64_t least = reach - before - call.x.type.shape[axis + 2];
    after.push_back(std::clamp(before, least, least + stride - 1));
  }
  return after;
}

DnnProblem::Operation operation_of(ConvolutionResult result) {
  using enum DnnProblem::Operation;
  if (result == ConvolutionResult::Output) return Convolution;
  return result == ConvolutionResult::InputGradient ? InputGradient : WeightGradient;
}

}  // namespace

std::vector<std::byte*> DnnBinding::pointers(const Addresses& addresses) const {
  const Overloaded address_of{[&](const TensorRef& tensor) { return addresses.of(tensor); },
                              [&](std::int64_t offset) { return addresses.workspace + offset; }};
  std::vector<std::byte*> all;
  all.reserve(places.size());
  for (const auto& place : places) all.push_back(std::visit(address_of, place));
  return all;
}

DnnBinding bind_to_cudnn(const AttentionCall& call, std::int64_t workspace_bytes) {
  DnnBinding binding{{.operation = DnnProblem::Operation::Attention,
                      .scale = static_cast<float>(call.scale),
                      .causal = diagonal_of(call),
                      .window = static_cast<int>(call.window)}};
  add_rows(binding, DnnRole::Queries, call.queries);
  add_rows(binding, DnnRole::Keys, call.keys);
  add_rows(binding, DnnRole::Values, call.values);
  add_rows(binding, DnnRole::Out, call.out);
  if (call.mask) add_bias(binding, *call.mask);
  if (call.log_sum_exp) add_log_sum_exp(binding, *call.log_sum_exp);
  if (call.backward) add_backward(binding, call);
  binding.problem.workspace_bytes = workspace_bytes - binding.unused_bytes;
  if (call.dropout > 0) binding.refusal = "cuDNN's dropout draws numbers that the check cannot repeat";
  if (!is_half(call.queries.type.dtype)) binding.refusal = "cuDNN's attention takes only f16 and bf16";
  return binding;
}

DnnBinding bind_to_cudnn(const ConvolutionCall& given, std::int64_t workspace_bytes) {
  ConvolutionCall call = given;
  if (call.convolution.stride.size() == 1) add_unit_axis(call);
  DnnBinding binding{{.operation = operation_of(call.convolution.result),
                      .engine = call.engine.value_or(0),
                      .workspace_bytes = workspace_bytes,
                      .stride = call.convolution.stride,
                      .dilation = call.convolution.dilation,
                      .padding_before = call.convolution.padding,
                      .padding_after = padding_after(call),
                      .relu = call.relu}};
  std::array tensors{call.x, call.w, call.y};
  settle_formats(tensors);
  add_tensor(binding, DnnRole::X, tensors[0]);
  add_tensor(binding, DnnRole::W, tensors[1]);
  add_tensor(binding, DnnRole::Y, tensors[2]);
  const TensorType& y = tensors[2].type;
  if (call.bias) {
    Shape channels(y.shape.size(), 1);
    channels[1] = y.shape[1];
    add_tensor(binding, DnnRole::Bias,
               {call.bias->buffer, call.bias->offset, in_format(contiguous(y.dtype, channels), true)});
  }
  if (call.addend) add_tensor(binding, DnnRole::Addend, {call.addend->buffer, call.addend->offset, y});
  if (std::ranges::min(binding.problem.padding_before) < 0 ||
      std::ranges::min(binding.problem.padding_after) < 0)
    binding.refusal = "cuDNN takes no negative padding";
  return binding;
}

}  // namespace fusescope
