// What the commands say of figures that are not measured, not checked, or not of the whole graph.

#include <gmock/gmock.h>

#include "tests/app/cli/fixture.h"
#include "tests/support/query.h"

namespace fusescope::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class LargeGraph : public Cli {
 protected:
  LargeGraph() {
    folder_.write("g", R"(class M(torch.nn.Module):
    def forward(self, x: "bf16[8192, 8192]", w: "bf16[8192, 8192]"):
        y: "bf16[8192, 8192]" = torch.ops.aten.mm.default(x, w)
        a: "bf16[8192, 8192]" = torch.ops.aten.sin.default(y)
        b: "bf16[8192, 8192]" = torch.ops.aten.cos.default(a)
        return (b,)
)");
  }
};

TEST_F(LargeGraph, PlanGivesEachLaunchsWorkAndAllTheMemory) {
  constexpr std::int64_t kTensor = std::int64_t{8192} * 8192 * 2;
  const Json plan = json("plan g");
  const Json& product = plan.at("launches").at(0);
  EXPECT_EQ(product.at("impl"), "cublas");
  EXPECT_EQ(product.at("flops"), 2 * 0x1p39);
  EXPECT_EQ(plan.at("launches").at(1).at("impl"), "generated");
  EXPECT_EQ(plan.at("total_peak_bytes"), plan.at("peak_bytes").get<std::int64_t>() + 2 * kTensor +
                                             product.at("workspace_bytes").get<std::int64_t>());
  EXPECT_EQ(plan.at("lower_bound"), false);
}

TEST_F(LargeGraph, RunGivesAnEstimateThatIsMarkedEverywhere) {
  const Json run = json("run g --device emulator --store s");
  EXPECT_EQ(run.at("check"), "unchecked");
  EXPECT_EQ(run.at("measured"), false);
  EXPECT_EQ(run.at("time_us"), json("plan g").at("estimate_us"));
  EXPECT_EQ(query(folder_.path() / "s", "SELECT status, measured FROM results"), "unchecked|0");
  EXPECT_THAT(fusescope("run g --device emulator").out,
              AllOf(HasSubstr("Estimate: "), HasSubstr("UNCHECKED"), Not(HasSubstr("passed"))));
}

TEST_F(LargeGraph, TryAndTuneRankByEstimates) {
  const Json tried = json("try g a.fuse=b --device emulator --set a.fuse=off");
  EXPECT_EQ(tried.at("best"), "a.fuse=b");
  EXPECT_EQ(tried.at("trials").at(0).at("check"), "unchecked");
  const Json tuned = json("tune g --device emulator --trials 4");
  EXPECT_EQ(tuned.at("check"), "unchecked");
  EXPECT_FALSE(tuned.at("statuses").contains("passed"));
  EXPECT_GT(tuned.at("time_us"), 0);
  EXPECT_THAT(fusescope("sweeps list").out, HasSubstr("unchecked"));
}

TEST_F(LargeGraph, WhatNeedsARunIsStillRefused) {
  expect_error("check g --device emulator", 2, "FUSESCOPE_EMULATOR_MINUTES");
  expect_error("run g --device emulator --save results", 2, "too large for the emulator");
}

TEST_F(Cli, AnOpaqueOpNeverCountsAsZero) {
  folder_.write("g", R"(class M(torch.nn.Module):
    def forward(self, x: "f32[1024]"):
        y: "f32[1024]" = torch.ops.mine.shuffle.default(x)
        a: "f32[1024]" = torch.ops.aten.sin.default(y)
        b: "f32[1024]" = torch.ops.aten.cos.default(a)
        return (b,)
)");
  const Json run = json("run g --device emulator --store s");
  EXPECT_EQ(run.at("lower_bound"), true);
  EXPECT_EQ(run.at("opaque_bytes"), 3 * 4096);  // it may also write to its operand
  EXPECT_EQ(run.at("launches").at(0).at("time_us"), nullptr);
  EXPECT_GT(run.at("launches").at(0).at("estimate_us"), 0);
  EXPECT_EQ(query(folder_.path() / "s",
                  "SELECT bytes, time_us, estimate_us > 0 FROM launches WHERE kind = 'opaque'"),
            "12288|NULL|1");
  for (const std::string command : {"plan g", "run g", "try g a.fuse=off", "tune g --trials 1"}) {
    EXPECT_THAT(fusescope(command + " --device emulator").out,
                AllOf(HasSubstr("at least"), HasSubstr("12.0 KiB"), HasSubstr("lower bound")))
        << command;
  }
}

}  // namespace
}  // namespace fusescope::testing
