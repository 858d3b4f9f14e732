// How calls are put to cuDNN, which takes no GPU to see.

#ifdef FUSESCOPE_HAS_CUDA

#include "profiler/runtime/cuda/dnn_binding.h"

#include <gmock/gmock.h>

namespace fusescope {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr std::int64_t kAllowedBytes = 1 << 20;

TensorRef row_major(const Shape& shape) { return {.type = contiguous(DType::BF16, shape)}; }

AttentionCall attention_of(std::int64_t queries, std::int64_t keys) {
  return {.queries = row_major({2, 4, queries, 16}),
          .keys = row_major({2, 2, keys, 16}),
          .values = row_major({2, 2, keys, 16}),
          .out = row_major({2, 4, queries, 16})};
}

/// Of a filter of 3 along one axis.
DnnBinding convolution_of(std::int64_t length, std::int64_t results, std::int64_t stride,
                          std::int64_t before) {
  const ConvolutionCall call{{.stride = {stride}, .padding = {before}, .dilation = {1}},
                             row_major({2, 4, length}),
                             row_major({6, 4, 3}),
                             row_major({2, 6, results})};
  return bind_to_cudnn(call, kAllowedBytes);
}

TEST(DnnBinding, PaddingAfterAnAxisEqualsThatBeforeItWhereTheSizesAllow) {
  EXPECT_THAT(convolution_of(8, 4, 2, 1).problem.padding_after, ElementsAre(0, 1));
  EXPECT_THAT(convolution_of(8, 4, 2, 0).problem.padding_after, ElementsAre(0, 1));
  EXPECT_THAT(convolution_of(8, 8, 1, 2).problem.padding_after, ElementsAre(0, 0));
  EXPECT_THAT(convolution_of(8, 4, 1, 0).refusal, HasSubstr("negative padding"));
}

TEST(DnnBinding, OneAxisBecomesTwo) {
  const DnnTensor x = convolution_of(8, 8, 1, 1).problem.tensors[0];
  EXPECT_THAT(x.shape, ElementsAre(2, 4, 1, 8));
  EXPECT_THAT(x.strides, ElementsAre(32, 8, 8, 1));
}

TEST(DnnBinding, AFilterThatFitsBothFormatsTakesThatOfTheOtherTensors) {
  ConvolutionCall call{{.stride = {1, 1}, .padding = {0, 0}, .dilation = {1, 1}},
                       row_major({2, 4, 5, 5}),
                       row_major({4, 4, 1, 1}),
                       row_major({2, 4, 5, 5})};
  EXPECT_THAT(bind_to_cudnn(call, kAllowedBytes).problem.tensors[1].strides, ElementsAre(4, 1, 1, 1));
  call.x.type = call.y.type = dense(DType::BF16, {2, 4, 5, 5}, {0, 2, 3, 1});
  EXPECT_THAT(bind_to_cudnn(call, kAllowedBytes).problem.tensors[1].strides, ElementsAre(4, 1, 4, 4));
}

TEST(DnnBinding, TheBottomRightCornerIsAskedForOnlyWhereItMatters) {
  const auto diagonal = [](std::int64_t queries, std::int64_t keys) {
    AttentionCall call = attention_of(queries, keys);
    call.causal = Causal::BottomRight;
    return bind_to_cudnn(call, kAllowedBytes).problem.causal;
  };
  EXPECT_EQ(diagonal(8, 8), DnnProblem::Diagonal::TopLeft);
  EXPECT_EQ(diagonal(1, 8), DnnProblem::Diagonal::None);
  EXPECT_EQ(diagonal(2, 8), DnnProblem::Diagonal::BottomRight);
}

TEST(DnnBinding, GradientsThatTheGraphDoesNotTakeLieApartInTheWorkspace) {
  AttentionCall call = attention_of(8, 8);
  call.log_sum_exp = {.type = contiguous(DType::F32, {2, 4, 8})};
  call.backward = {.grad_out = call.out, .grad_value = call.values};
  const DnnBinding binding = bind_to_cudnn(call, kAllowedBytes);
  ASSERT_EQ(binding.refusal, "");
  std::vector<std::int64_t> offsets;
  for (const auto& place : binding.places) {
    if (const auto* offset = std::get_if<std::int64_t>(&place)) offsets.push_back(*offset);
  }
  EXPECT_THAT(offsets, ElementsAre(0, 2048));
  EXPECT_EQ(binding.unused_bytes, 2048 + 1024);
  EXPECT_EQ(binding.problem.workspace_bytes, kAllowedBytes - binding.unused_bytes);
}

TEST(DnnBinding, AMaskOfKeysKeepsItsQueriesAndItsGradientIsRefused) {
  AttentionCall call = attention_of(8, 8);
  call.log_sum_exp = {.type = contiguous(DType::F32, {2, 4, 8})};
  call.mask = {.type = {DType::BF16, {2, 4, 8, 8}, {8, 0, 0, 1}}};
  call.backward = {.grad_out = call.out};
  const DnnBinding binding = bind_to_cudnn(call, kAllowedBytes);
  EXPECT_EQ(binding.refusal, "");
  EXPECT_THAT(binding.problem.tensors[4].shape, ElementsAre(2, 1, 8, 8));
  call.backward->grad_mask = row_major({2, 1, 1, 8});
  EXPECT_THAT(bind_to_cudnn(call, kAllowedBytes).refusal, HasSubstr("mask's gradient"));
}

TEST(DnnBinding, WhatCudnnCannotBeGivenHasAReason) {
  const auto refusal = [](const auto& change) {
    AttentionCall call = attention_of(8, 8);
    change(call);
    return bind_to_cudnn(call, kAllowedBytes).refusal;
  };
  EXPECT_EQ(refusal([](AttentionCall& call) { call.keys.offset = 8; }), "");
  EXPECT_THAT(refusal([](AttentionCall& call) { call.keys.offset = 4; }), HasSubstr("multiple of 16 bytes"));
  EXPECT_THAT(refusal([](AttentionCall& call) { call.dropout = 0.1; }), HasSubstr("dropout"));
  EXPECT_THAT(refusal([](AttentionCall& call) { call = attention_of(8, 0); }), HasSubstr("[2, 2, 0, 16]"));
  EXPECT_THAT(
      refusal([](AttentionCall& call) { call.mask = {.type = contiguous(DType::Bool, {2, 4, 8, 8})}; }),
      HasSubstr("b8"));
}

}  // namespace
}  // namespace fusescope

#endif
