#include <gmock/gmock.h>

#include "tests/app/workspace/workspace_fixture.h"

namespace fusescope::testing {
namespace {

class LargeWorkspace : public WorkspaceFixture {};

TEST_F(LargeWorkspace, LiveGivesUncheckedEstimatesForEachDecision) {
  options_.graph = folder_.write("large.fx.txt", R"(class M(torch.nn.Module):
    def forward(self, x: "bf16[8192, 8192]"):
        y: "bf16[8192, 8192]" = torch.ops.aten.mm.default(x, x)
        a: "bf16[8192, 8192]" = torch.ops.aten.sin.default(y)
        b: "bf16[8192, 8192]" = torch.ops.aten.cos.default(a)
        return (b,)
)");
  open();
  const double fused_us = after(command::SetAutoRun{true})->latest->time_us();
  const State state = decide("a.fuse=off");
  EXPECT_FALSE(state->stale());
  EXPECT_TRUE(state->latest->unchecked());
  EXPECT_FALSE(state->latest->measured());
  EXPECT_GT(state->latest->time_us(), fused_us);
  EXPECT_EQ(state->history->entries().back().result.value().check, CheckStatus::Unchecked);
  EXPECT_THAT(state->messages, ::testing::IsEmpty());
}

}  // namespace
}  // namespace fusescope::testing
