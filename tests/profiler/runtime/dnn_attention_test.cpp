#ifdef FUSESCOPE_HAS_CUDNN

#include <gmock/gmock.h>

#include <limits>

#include "tests/profiler/runtime/gpu_tensors.h"

namespace fusescope {
namespace {

constexpr double kMasked = -std::numeric_limits<double>::infinity();

struct AttentionCase {
  std::string name;
  DType dtype = DType::BF16;
  std::int64_t key_heads = 4;
  std::int64_t queries = 72;
  std::int64_t keys = 72;
  std::int64_t width = 64;
  std::int64_t value_width = 64;
  Causal causal = Causal::No;
  Shape mask;  ///< Before it is broadcast.
  std::optional<DType> mask_dtype;
  bool hidden_row = false;
  bool heads_inside = false;  ///< Operands lie as a projection leaves them, and the rest is row-major.
  int shared_axis = -1;       ///< Along which the keys and values are broadcast.
  bool mask_gradient = false;
  bool only_grad_value = false;
  bool padded_sums = false;
  bool no_sums = false;
  std::int64_t offset = 0;
  int broadcast_grad = -1;  ///< An axis of the gradient that comes in.
  std::string fallback;     ///< A part of the reason, where cuDNN must not run it.
};

void PrintTo(const AttentionCase& given, std::ostream* stream) { *stream << given.name; }

class CudnnAttention : public testing::GpuTensors, public ::testing::WithParamInterface<AttentionCase> {
 protected:
  static constexpr std::int64_t kBatch = 2;
  static constexpr std::int64_t kHeads = 4;

  AttentionCall forward_call(bool writes) {
    const AttentionCase& given = GetParam();
    const auto rows = [&](std::int64_t heads, std::int64_t length, std::int64_t width, int shared_axis) {
      TensorType type = dense(given.dtype, {kBatch, heads, length, width},
                              given.heads_inside ? std::vector{0, 2, 1, 3} : std::vector{0, 1, 2, 3});
      if (shared_axis >= 0) type.strides[shared_axis] = 0;
      return type;
    };
    const auto make = [&](const TensorType& type) { return writes ? result(type) : operand(type); };
    AttentionCall call{
        .queries = operand(rows(kHeads, given.queries, given.width, -1), given.offset),
        .keys = operand(rows(given.key_heads, given.keys, given.width, given.shared_axis)),
        .values = operand(rows(given.key_heads, given.keys, given.value_width, given.shared_axis)),
        .out = make(rows(kHeads, given.queries, given.value_width, -1)),
        .scale = 0.11,
        .causal = given.causal};
    TensorType sums = contiguous(DType::F32, {kBatch, kHeads, given.queries + (given.padded_sums ? 24 : 0)});
    sums.shape[2] = given.queries;
    if (!writes || !given.no_sums) call.log_sum_exp = make(sums);
    if (!given.mask.empty()) call.mask = make_mask();
    return call;
  }

  TensorRef make_mask() {
    const AttentionCase& given = GetParam();
    TensorRef mask = operand(contiguous(given.mask_dtype.value_or(given.dtype), given.mask));
    testing::for_each_index(given.mask, [&](const Shape& index) {
      if (index[3] % 7 == 3) at(mask, index) = kMasked;
      if (given.hidden_row && index[2] == 5) at(mask, index) = kMasked;
    });
    mask.type.shape = {kBatch, kHeads, given.queries, given.keys};
    for (int axis = 0; axis < 4; ++axis) mask.type.strides[axis] *= given.mask[axis] > 1 ? 1 : 0;
    return mask;
  }

  double* row(const TensorRef& tensor, const Shape& query, std::int64_t position) {
    return &at(tensor, {query[0], query[1] * tensor.type.shape[1] / kHeads, position, 0});
  }

  /// Returns a query's weights, and writes its row of the forward's results.
  std::vector<double> attend(const AttentionCall& call, const Shape& query) {
    const AttentionCase& given = GetParam();
    const std::int64_t last =
        query[2] + (call.causal == Causal::BottomRight ? given.keys - given.queries : 0);
    const double* q = row(call.queries, query, query[2]);
    std::vector<double> weights;
    for (std::int64_t key = 0; key < given.keys; ++key) {
      double score = call.scale * std::inner_product(q, q + given.width, row(call.keys, query, key), 0.0);
      if (call.mask) score += at(*call.mask, {query[0], query[1], query[2], key});
      weights.push_back(call.causal != Causal::No && key > last ? kMasked : score);
    }
    const double most = std::ranges::max(weights);
    double sum = 0;
    for (double& weight : weights) sum += weight = most == kMasked ? 0 : std::exp(weight - most);
    if (call.log_sum_exp) at(*call.log_sum_exp, query) = sum > 0 ? most + std::log(sum) : 0;
    double* out = row(call.out, query, query[2]);
    std::fill_n(out, given.value_width, 0);
    for (std::int64_t key = 0; key < given.keys && sum > 0; ++key)
      add_scaled(out, weights[key] /= sum, row(call.values, query, key), given.value_width);
    return weights;
  }

  void differentiate(const AttentionCall& call, const Shape& query, const std::vector<double>& weights) {
    const AttentionCase& given = GetParam();
    const auto& [grad_out, grad_query, grad_key, grad_value, grad_mask] = *call.backward;
    const double* grad = row(grad_out, query, query[2]);
    const auto dot = [&](const double* other) {
      return std::inner_product(grad, grad + given.value_width, other, 0.0);
    };
    const double mean = dot(row(call.out, query, query[2]));
    for (std::int64_t key = 0; key < given.keys; ++key) {
      const double score = weights[key] * (dot(row(call.values, query, key)) - mean);
      add_scaled(row(*grad_value, query, key), weights[key], grad, given.value_width);
      if (given.only_grad_value) continue;
      add_scaled(row(*grad_query, query, query[2]), score * call.scale, row(call.keys, query, key),
                 given.width);
      add_scaled(row(*grad_key, query, key), score * call.scale, row(call.queries, query, query[2]),
                 given.width);
      if (grad_mask)
        at(*grad_mask, {query[0] % given.mask[0], query[1] % given.mask[1], query[2] % given.mask[2], key}) +=
            score;
    }
  }

  void run_as_expected(const AttentionCall& call) {
    const std::string fallback = run(call).fallback;
    if (GetParam().fallback.empty()) {
      EXPECT_EQ(fallback, "");
    } else {
      EXPECT_THAT(fallback, ::testing::HasSubstr(GetParam().fallback));
    }
  }

 private:
  static void add_scaled(double* to, double factor, const double* from, std::int64_t count) {
    for (std::int64_t i = 0; i < count; ++i) to[i] += factor * from[i];
  }
};

TEST_P(CudnnAttention, ForwardMatchesAPlainLoop) {
  const AttentionCall call = forward_call(true);
  testing::for_each_index({kBatch, kHeads, GetParam().queries},
                          [&](const Shape& query) { attend(call, query); });
  run_as_expected(call);
}

TEST_P(CudnnAttention, BackwardMatchesAPlainLoop) {
  const AttentionCase& given = GetParam();
  AttentionCall call = forward_call(false);
  const auto like = [&](const TensorRef& tensor) { return contiguous(given.dtype, tensor.type.shape); };
  call.backward = {.grad_out = operand(like(call.out)), .grad_value = result(like(call.values))};
  if (given.broadcast_grad >= 0) call.backward->grad_out.type.strides[given.broadcast_grad] = 0;
  if (!given.only_grad_value) {
    call.backward->grad_query = result(like(call.queries));
    call.backward->grad_key = result(like(call.keys));
  }
  if (given.mask_gradient) call.backward->grad_mask = result(contiguous(given.dtype, given.mask));
  testing::for_each_index({kBatch, kHeads, given.queries},
                          [&](const Shape& query) { differentiate(call, query, attend(call, query)); });
  run_as_expected(call);
}

const AttentionCase kAttentionCases[] = {
    {.name = "Plain"},
    {.name = "NoSums", .no_sums = true},
    {.name = "OddLengths", .dtype = DType::F16, .queries = 197, .keys = 197, .heads_inside = true},
    {.name = "CausalAndGrouped", .key_heads = 2, .causal = Causal::TopLeft, .heads_inside = true},
    {.name = "TopLeftOfAWideMatrix", .queries = 33, .causal = Causal::TopLeft},
    {.name = "TopLeftOfATallMatrix", .keys = 33, .causal = Causal::TopLeft},
    {.name = "BottomRight", .queries = 33, .causal = Causal::BottomRight},
    {.name = "BottomRightOfATallMatrix",
     .keys = 33,
     .causal = Causal::BottomRight,
     .fallback = "cuDNN refuses it: Bottom right"},
    {.name = "Decode", .key_heads = 1, .queries = 1, .keys = 1000, .mask = {2, 1, 1, 1000}},
    {.name = "DecodeTopLeft", .queries = 1, .causal = Causal::TopLeft},
    {.name = "DecodeBottomRight", .queries = 1, .causal = Causal::BottomRight},
    {.name = "OneKey", .keys = 1},
    {.name = "Narrow", .width = 8, .value_width = 8},
    {.name = "Width40", .width = 40, .value_width = 40},
    {.name = "UnequalWidths", .width = 192, .value_width = 128},
    {.name = "WiderValues", .width = 32, .value_width = 64},
    {.name = "Wide", .width = 256, .value_width = 256},
    {.name = "FullMask", .mask = {2, 4, 72, 72}},
    {.name = "MaskOfHeads", .mask = {1, 4, 72, 72}},
    {.name = "MaskOfKeys", .mask = {2, 1, 1, 72}},
    {.name = "MaskOfOddKeys", .queries = 45, .keys = 77, .mask = {2, 1, 1, 77}},
    {.name = "MaskOfOddLengths", .queries = 45, .keys = 77, .mask = {1, 1, 45, 77}},
    {.name = "MaskOfKeysAndCausal",
     .key_heads = 2,
     .queries = 300,
     .keys = 300,
     .causal = Causal::TopLeft,
     .mask = {2, 1, 1, 300}},
    {.name = "MaskOfKeysByHead", .queries = 200, .keys = 264, .mask = {1, 4, 1, 264}},
    {.name = "MaskAndCausal", .causal = Causal::TopLeft, .mask = {2, 1, 72, 72}},
    {.name = "MaskInF32", .mask = {2, 1, 72, 72}, .mask_dtype = DType::F32},
    {.name = "HiddenRow", .mask = {2, 1, 72, 72}, .hidden_row = true},
    {.name = "HiddenRowAndPaddedSums", .mask = {2, 1, 72, 72}, .hidden_row = true, .padded_sums = true},
    {.name = "HiddenRowOfFew", .queries = 6, .keys = 1024, .mask = {2, 1, 6, 1024}, .hidden_row = true},
    {.name = "MaskGradient", .mask = {1, 4, 72, 72}, .mask_gradient = true},
    {.name = "MaskGradientFull", .mask = {2, 4, 72, 72}, .mask_gradient = true},
    {.name = "MaskGradientOdd", .queries = 49, .keys = 49, .mask = {1, 4, 49, 49}, .mask_gradient = true},
    {.name = "MaskGradientOfBatch", .mask = {2, 1, 72, 72}, .mask_gradient = true},
    {.name = "KeysSharedByBatch", .shared_axis = 0},
    {.name = "KeysSharedByHeads", .shared_axis = 1},
    {.name = "GradSharedByRows", .broadcast_grad = 2},
    {.name = "UnusedGradients", .key_heads = 2, .only_grad_value = true},
    {.name = "PaddedSums", .padded_sums = true},
    {.name = "Offset", .offset = 8},
    {.name = "Misaligned", .offset = 3, .fallback = "multiple of 16 bytes"},
    {.name = "F32", .dtype = DType::F32, .fallback = "only f16 and bf16"},
};

INSTANTIATE_TEST_SUITE_P(Gpu, CudnnAttention, ::testing::ValuesIn(kAttentionCases),
                         ::testing::PrintToStringParamName());

}  // namespace
}  // namespace fusescope

#endif
