#include <gmock/gmock.h>

#include "profiler/diagnose/diagnosis.h"

namespace fusescope {
namespace {

/// Of a call of 1e12 flops that took 2 ms on an H100.
Diagnosis diagnosis_of_call(DType dtype, std::int64_t bytes, const std::string& fallback = {}) {
  Program program;
  const BufferId operand = program.buffers.add({.type = {dtype}});
  program.launches.push_back(
      {.reads = {operand},
       .facts = {
           .library = "cuDNN", .bytes = bytes, .flops = 1e12, .uses_tensor_cores = dtype != DType::F32}});
  const RunResult result{.kernels = {{.fallback = fallback}},
                         .measurement = Measurement{.launches = {{.median = 2000}}}};
  return diagnose(program, {}, result, 1980).at(0);
}

TEST(Products, AreSetAgainstTheRoofOfTheirType) {
  using ::testing::HasSubstr;
  EXPECT_THAT(diagnosis_of_call(DType::BF16, 1000).sentence,
              HasSubstr("47% of the nominal 16-bit matmul rate"));
  EXPECT_THAT(diagnosis_of_call(DType::F8E4M3, 1000).sentence,
              HasSubstr("23% of the nominal FP8 matmul rate"));
  EXPECT_THAT(diagnosis_of_call(DType::F32, 1000).sentence, HasSubstr("of the nominal fp32 rate"));
  EXPECT_THAT(diagnosis_of_call(DType::BF16, 4'800'000'000).sentence, HasSubstr("80% of the copy rate"));
}

TEST(Products, AreNotTheLibrarysAfterAFallback) {
  EXPECT_EQ(diagnosis_of_call(DType::BF16, 1000).bottleneck, Bottleneck::Library);
  EXPECT_EQ(diagnosis_of_call(DType::BF16, 1000, "cuDNN is missing").bottleneck, Bottleneck::Products);
}

}  // namespace
}  // namespace fusescope
