// Attention's forms against what PyTorch gave (tests/data/attention/record.py).

#include <gmock/gmock.h>

#include "engine/support/read_content.h"
#include "tests/profiler/devices.h"
#include "tests/support/graphs.h"

namespace fusescope::testing {
namespace {

class RecordedAttention : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override { SKIP_UNLESS_AVAILABLE(GetParam()); }

  static void expect_agreement(const std::string& name, int whole_calls,
                               const std::vector<std::string>& decisions = {}) {
    Client& client = shared_client(GetParam());
    const auto graph = std::make_shared<const Graph>(data_graph("attention/" + name));
    ASSERT_THAT(opaque_ops(*graph), ::testing::IsEmpty());
    const auto program =
        std::make_shared<const Program>(compile(*graph, schedule_of(decisions), client.device().target));
    const auto is_attention = [](const Launch& launch) {
      return std::holds_alternative<AttentionCall>(launch.work);
    };
    EXPECT_EQ(std::ranges::count_if(program->launches, is_attention), whole_calls);
    RunRequest request{.graph = graph, .program = program, .time = false, .data_name = name};
    request.data = read_content(source_path("tests/data/attention/" + name + ".safetensors"));
    const CheckReport report = client.run(request).check;
    EXPECT_TRUE(passed(report));
    EXPECT_THAT(report.comparisons, ::testing::Contains(::testing::Field(&Comparison::against, "data")));
  }
};

TEST_P(RecordedAttention, BroadcastBatchesPackedHeadsAndPaddedRowsAgreeWithPyTorch) {
  expect_agreement("forms", 4);
}

TEST_P(RecordedAttention, TheLowLevelOpsAndTheLastKeysCornerAgreeWithPyTorch) {
  expect_agreement("back_ends", 5);
}

// The reference makes the copies.
TEST_P(RecordedAttention, ACallThatDoesWithoutItsCopiesAgreesWithTheReference) {
  Client& client = shared_client(GetParam());
  const auto graph = std::make_shared<const Graph>(data_graph("attention/copies"));
  const auto program = std::make_shared<const Program>(compile(*graph, {}, client.device().target));
  EXPECT_TRUE(passed(client.run({.graph = graph, .program = program, .time = false}).check));
}

TEST_P(RecordedAttention, TheDecompositionAgreesWithPyTorch) {
  expect_agreement("forms", 0, {"*.impl=decomposed"});
}

TEST_P(RecordedAttention, FlexAttentionAgreesWithPyTorch) { expect_agreement("flex_forward", 0); }

TEST_P(RecordedAttention, FlexAttentionsBackwardAgreesWithPyTorch) { expect_agreement("flex_backward", 0); }

INSTANTIATE_TEST_SUITE_P(, RecordedAttention, ::testing::Values("emulator", "cuda"),
                         [](const auto& device) { return device.param; });

}  // namespace
}  // namespace fusescope::testing
