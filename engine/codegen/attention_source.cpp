#include "engine/codegen/attention_source.h"

#include <algorithm>
#include <numeric>

#include "engine/codegen/spelling.h"

namespace fusescope {

namespace embedded {
extern const char* const mma_cuh;
extern const char* const attention_tiles_cuh;
}  // namespace embedded

namespace {

/// The most elements, up to 16 bytes of them, that can be moved at once.
std::int64_t aligned_run(const AttentionOperand& operand, bool may_overread) {
  const auto& [dtype, shape, strides] = operand.type;
  if (strides[3] != 1) return 1;
  std::int64_t run = std::gcd(std::int64_t{16} / size_of(dtype), operand.offset);
  for (int axis = 0; axis < 3; ++axis) run = std::gcd(run, shape[axis] > 1 ? strides[axis] : 0);
  return std::gcd(run, may_overread ? 8 : shape[3]);  // a tile may start at any eighth key
}

}  // namespace

std::map<const TensorRef*, std::string_view> AttentionSource::names() const {
  std::map<const TensorRef*, std::string_view> all{
      {&call_.queries, "queries"}, {&call_.keys, "keys"}, {&call_.values, "values"}, {&call_.out, "out"}};
  const auto add = [&](const std::optional<TensorRef>& tensor, std::string_view name) {
    if (tensor) all[&*tensor] = name;
  };
  add(call_.mask, "mask");
  add(call_.log_sum_exp, "log_sum_exp");
  add(call_.saved_seed, "saved_seed");
  if (!call_.backward) return all;
  all[&call_.backward->grad_out] = "grad_out";
  add(call_.backward->grad_query, "grad_query");
  add(call_.backward->grad_key, "grad_key");
  add(call_.backward->grad_value, "grad_value");
  add(call_.backward->grad_mask, "grad_mask");
  return all;
}

AttentionOperand AttentionSource::operand(const TensorRef& tensor) const {
  TensorType type = tensor.type;
  type.shape.resize(4, 1);
  type.strides.resize(4, 0);
  return {std::string(names().at(&tensor)), type, tensor.offset};
}

AttentionOperand AttentionSource::operand(const std::optional<TensorRef>& tensor) const {
  if (tensor) return operand(*tensor);
  return {.type = contiguous(compute_type(call_.queries.type.dtype), {1, 1, 1, 1})};
}

std::string AttentionSource::matrices(std::string_view name, const AttentionOperand& operand,
                                      std::int64_t groups, std::int64_t fold, bool may_overread) {
  const Shape& shape = operand.type.shape;
  Shape strides = operand.type.strides;
  for (int axis = 0; axis < 4; ++axis) strides[axis] *= shape[axis] > 1 ? 1 : 0;
  line("using {} = Matrices<{}, {}, {}, {}, {}, {}, {}>;", name, c_type(operand.type.dtype), shape[2] * fold,
       shape[3], fmt::join(strides, ", "), fold, std::max<std::int64_t>(groups * fold / shape[1], 1),
       aligned_run(operand, may_overread));
  return fmt::format("{}{{{}}}", name, operand.pointer);
}

KernelCall AttentionSource::finish(std::string_view text, std::string_view statement, std::int64_t grid,
                                   int block, std::int64_t shared_bytes, std::int64_t resident_blocks) const {
  const std::map<const TensorRef*, std::string_view> named = names();
  std::string parameters;
  for (const TensorRef* tensor : const_cast<AttentionCall&>(call_).tensors())
    parameters += fmt::format("{}* {}, ", c_type(tensor->type.dtype), named.at(tensor));
  return {.source = fmt::format("{}\n{}\nconstexpr int kThreads = {};\nusing Real = {};\n{}\n{}\n"
                                "extern \"C\" __global__ void __launch_bounds__(kThreads, {}) {}(\n"
                                "    {}Real* workspace) {{\n  {}{};\n}}\n",
                                embedded::mma_cuh, embedded::attention_tiles_cuh, block,
                                c_compute_type(call_.queries.type.dtype), declarations_, text,
                                resident_blocks, kKernelEntry, parameters,
                                call_.starts_early ? "follow_earlier_launch();\n  " : "", statement),
          .grid = grid,
          .block = block,
          .shared_bytes = shared_bytes,
          .starts_early = call_.starts_early};
}

}  // namespace fusescope
