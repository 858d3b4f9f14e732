// Convolutions and their gradients, by each implementation, against the reference.

#include <gmock/gmock.h>

#include "tests/profiler/devices.h"
#include "tests/support/graphs.h"

namespace fusescope::testing {
namespace {

class Convolutions : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override { SKIP_UNLESS_AVAILABLE(GetParam()); }

  /// `settings` are aten.convolution's, from the stride on.
  static void check_all_three(const std::string& x, const std::string& w, const std::string& settings) {
    const auto graph = std::make_shared<const Graph>(graph_of(
        fmt::format(R"(x: "{}", w: "{}")", x, w),
        {fmt::format("y = aten.convolution.default(x, w, None, {})", settings),
         fmt::format("all = aten.convolution_backward.default(y, x, w, None, {}, [True, True, False])",
                     settings),
         "dx = all[0]", "dw = all[1]"},
        "y, dx, dw"));
    Client& client = shared_client(GetParam());
    for (const char* impl : {"*.impl=generated", "*.impl=cudnn"}) {
      const auto program =
          std::make_shared<const Program>(compile(*graph, schedule_of({impl}), client.device().target));
      EXPECT_TRUE(passed(client.run({.graph = graph, .program = program, .time = false}).check))
          << x << " * " << w << ", " << impl;
      if (!client.device().is_gpu) break;  // the emulator runs the same kernels for both
    }
  }
};

TEST_P(Convolutions, ChannelsLastOverSeveralTiles) {
  check_all_three("bf16[3, 24, 19, 13][5928, 1, 312, 24]", "bf16[70, 24, 3, 2][144, 1, 48, 24]",
                  "[2, 1], [1, 1], [1, 1], False, [0, 0], 1");
}

TEST_P(Convolutions, GroupedAndDilatedInThreeAxes) {
  check_all_three("f32[2, 6, 5, 8, 7]", "f32[4, 3, 2, 3, 2]",
                  "[1, 2, 3], [0, 3, 1], [2, 2, 1], False, [0, 0, 0], 2");
}

TEST_P(Convolutions, TransposedInOneAxis) {
  check_all_three("f64[2, 5, 11]", "f64[5, 3, 4]", "[3], [2], [1], True, [2], 1");
}

TEST_P(Convolutions, DepthwiseChannelsLast) {
  check_all_three("f16[2, 44, 11, 21][10164, 1, 924, 44]", "f16[44, 1, 3, 3]",
                  "[2, 2], [1, 1], [1, 1], False, [0, 0], 44");
}

TEST_P(Convolutions, DepthwiseRowMajor) {
  check_all_three("f32[2, 3, 12, 17]", "f32[3, 1, 7, 6]", "[1, 1], [3, 6], [1, 2], False, [0, 0], 3");
}

TEST_P(Convolutions, FailTheCheckWhenTheyAreOneElementOff) {
  const auto graph = std::make_shared<const Graph>(graph_of(
      R"(x: "bf16[1, 8, 12]", w: "bf16[8, 8, 3]")", {"y = aten.conv1d.default(x, w, None, [2], [1])"}, "y"));
  Client& client = shared_client(GetParam());
  Program program = compile(*graph, schedule_of({"y.impl=generated"}), client.device().target);
  std::get<ConvolutionCall>(program.launches.at(0).work).convolution.padding = {0};
  const auto wrong = std::make_shared<const Program>(std::move(program));
  EXPECT_EQ(client.run({.graph = graph, .program = wrong, .time = false}).check.status, CheckStatus::Failed);
}

INSTANTIATE_TEST_SUITE_P(On, Convolutions, ::testing::Values("emulator", "cuda"),
                         [](const auto& device) { return device.param; });

}  // namespace
}  // namespace fusescope::testing
