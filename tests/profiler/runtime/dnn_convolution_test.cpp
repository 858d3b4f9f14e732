#ifdef FUSESCOPE_HAS_CUDNN

#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <utility>

#include "engine/support/error.h"
#include "profiler/support/process.h"
#include "tests/profiler/runtime/gpu_tensors.h"

namespace fusescope {
namespace {

struct ConvolutionCase {
  std::string name;
  DType dtype = DType::BF16;
  Shape x{2, 16, 9, 8};
  Shape w{8, 16, 3, 3};
  std::int64_t stride = 1;
  std::int64_t before = 1;
  std::int64_t after = 1;
  std::int64_t dilation = 1;
  bool channels_last = true;
  bool mixed = false;
  std::int64_t offset = 0;
};

void PrintTo(const ConvolutionCase& given, std::ostream* stream) { *stream << given.name; }

class CudnnConvolution : public testing::GpuTensors {
 protected:
  ConvolutionCall make_call(const ConvolutionCase& given, ConvolutionResult computed) {
    const std::size_t axes = given.x.size() - 2;
    Shape y{given.x[0], given.w[0]};
    for (std::size_t axis = 2; axis < given.x.size(); ++axis) {
      const std::int64_t reach = (given.w[axis] - 1) * given.dilation + 1;
      y.push_back((given.x[axis] + given.before + given.after - reach) / given.stride + 1);
    }
    const auto make = [&](const Shape& shape, ConvolutionResult written_by) {
      std::vector<int> order(shape.size());
      std::iota(order.begin(), order.end(), 0);
      if (given.channels_last != (given.mixed && &shape == &given.w))
        std::rotate(order.begin() + 1, order.begin() + 2, order.end());
      const TensorType type = dense(given.dtype, shape, order);
      return computed == written_by ? result(type, given.offset) : operand(type, given.offset);
    };
    const ConvolutionCall call{{computed, Shape(axes, given.stride), Shape(axes, given.before),
                                Shape(axes, given.dilation), given.x[1] / given.w[1]},
                               make(given.x, ConvolutionResult::InputGradient),
                               make(given.w, ConvolutionResult::WeightGradient),
                               make(y, ConvolutionResult::Output)};
    testing::for_each_index(y, [&](const Shape& index) { add_terms(call, index); });
    return call;
  }

 private:
  /// Those that one element of y has a part in.
  void add_terms(const ConvolutionCall& call, const Shape& y_index) {
    const Convolution& how = call.convolution;
    Shape filter = call.w.type.shape;
    const std::int64_t group = y_index[1] / (std::exchange(filter[0], 1) / how.groups);
    testing::for_each_index(filter, [&](Shape w_index) {
      w_index[0] = y_index[1];
      Shape x_index{y_index[0], group * filter[1] + w_index[1]};
      for (std::size_t axis = 0; axis < how.stride.size(); ++axis) {
        x_index.push_back(y_index[axis + 2] * how.stride[axis] + w_index[axis + 2] * how.dilation[axis] -
                          how.padding[axis]);
        if (x_index.back() < 0 || x_index.back() >= call.x.type.shape[axis + 2]) return;
      }
      double& x = at(call.x, x_index);
      double& w = at(call.w, w_index);
      double& y = at(call.y, y_index);
      if (how.result == ConvolutionResult::Output) y += x * w;
      if (how.result == ConvolutionResult::InputGradient) x += w * y;
      if (how.result == ConvolutionResult::WeightGradient) w += x * y;
    });
  }
};

class CudnnConvolutionForms : public CudnnConvolution,
                              public ::testing::WithParamInterface<ConvolutionCase> {};

TEST_P(CudnnConvolutionForms, OutputMatchesAPlainLoop) {
  EXPECT_EQ(run(make_call(GetParam(), ConvolutionResult::Output)).fallback, "");
}

TEST_P(CudnnConvolutionForms, InputGradientMatchesAPlainLoop) {
  EXPECT_EQ(run(make_call(GetParam(), ConvolutionResult::InputGradient)).fallback, "");
}

TEST_P(CudnnConvolutionForms, WeightGradientMatchesAPlainLoop) {
  EXPECT_EQ(run(make_call(GetParam(), ConvolutionResult::WeightGradient)).fallback, "");
}

const ConvolutionCase kConvolutionCases[] = {
    {.name = "ChannelsLast"},
    {.name = "ChannelsFirst", .dtype = DType::F16, .channels_last = false},
    {.name = "MixedFormats", .mixed = true},
    {.name = "F32", .dtype = DType::F32},
    {.name = "F32ChannelsFirst", .dtype = DType::F32, .channels_last = false},
    {.name = "Pointwise", .w = {8, 16, 1, 1}, .before = 0, .after = 0},
    {.name = "PointwiseChannelsFirst", .w = {8, 16, 1, 1}, .before = 0, .after = 0, .channels_last = false},
    {.name = "StridedPointwise", .w = {8, 16, 1, 1}, .stride = 2, .before = 0, .after = 0},
    {.name = "ThreeChannels", .x = {2, 3, 20, 20}, .w = {8, 3, 7, 7}, .stride = 2, .before = 3, .after = 3},
    {.name = "OneChannel", .x = {1, 1, 9, 9}, .w = {5, 1, 3, 3}},
    {.name = "Dilated", .before = 2, .after = 2, .dilation = 2},
    {.name = "DilatedAndStrided", .stride = 2, .dilation = 2},
    {.name = "Grouped", .w = {8, 4, 3, 3}},
    {.name = "Depthwise", .w = {16, 1, 3, 3}, .stride = 2},
    {.name = "DepthwiseChannelsFirst", .w = {32, 1, 3, 3}, .channels_last = false},
    {.name = "PaddedAfter", .stride = 2, .before = 0},
    {.name = "PaddedBefore", .before = 2, .after = 0},
    {.name = "PaddedBeforeF32", .dtype = DType::F32, .before = 2, .after = 0, .channels_last = false},
    {.name = "PaddedBeyondTheFilter", .before = 4, .after = 4},
    {.name = "OneAxis", .x = {2, 16, 31}, .w = {8, 16, 5}, .stride = 2},
    {.name = "OneAxisDepthwiseCausal",
     .x = {2, 16, 31},
     .w = {16, 1, 4},
     .before = 3,
     .after = 0,
     .channels_last = false},
    {.name = "ThreeAxes", .x = {2, 8, 4, 5, 6}, .w = {8, 8, 3, 3, 3}},
    {.name = "ThreeAxesF32",
     .dtype = DType::F32,
     .x = {2, 4, 4, 5, 6},
     .w = {6, 2, 3, 3, 3},
     .channels_last = false},
    {.name = "ThreeAxesF32Last", .dtype = DType::F32, .x = {2, 4, 4, 5, 6}, .w = {6, 4, 3, 3, 3}},
    {.name = "Misaligned", .offset = 1},
};

INSTANTIATE_TEST_SUITE_P(Gpu, CudnnConvolutionForms, ::testing::ValuesIn(kConvolutionCases),
                         ::testing::PrintToStringParamName());

TEST_F(CudnnConvolution, GeneratedKernelsRunF64AndSayWhy) {
  EXPECT_THAT(run(make_call({.dtype = DType::F64}, ConvolutionResult::Output)).fallback,
              ::testing::HasSubstr("f64"));
}

TEST_F(CudnnConvolution, EveryEngineIsRightAndOnePastThemIsAnError) {
  ConvolutionCall call = make_call({}, ConvolutionResult::WeightGradient);
  const auto run_all = [&] {
    for (call.engine = 0; *call.engine <= 16; ++*call.engine) EXPECT_EQ(run(call).fallback, "");
  };
  EXPECT_THAT(run_all, ::testing::ThrowsMessage<UserError>(::testing::HasSubstr("cuDNN offers it 0 to")));
  EXPECT_GT(call.engine, 1);
}

TEST_F(CudnnConvolution, PlansAreKeptInMemoryAndOnDiskAndADamagedOneIsBuiltAgain) {
  const ConvolutionCall call = make_call({.x = {3, 16, 7, 7}}, ConvolutionResult::Output);
  const auto damage_plans = [] {
    std::error_code none_yet;
    for (const auto& entry :
         std::filesystem::directory_iterator(environment("FUSESCOPE_CACHE_DIR") + "/cudnn", none_yet))
      std::ofstream(entry.path(), std::ios::app) << "more";
  };
  damage_plans();
  EXPECT_FALSE(run(call).cached);
  restart();
  EXPECT_TRUE(run(call).cached);
  damage_plans();
  EXPECT_TRUE(run(call).cached);
  restart();
  EXPECT_FALSE(run(call).cached);
}

}  // namespace
}  // namespace fusescope

#endif
