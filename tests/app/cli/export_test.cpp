#include "tests/app/cli/fixture.h"

namespace fusescope::testing {
namespace {

using ::testing::HasSubstr;

TEST_F(Cli, ExportsWithNoWorkerInTheFormatOfTheFilesEnding) {
  use_lone_copy();
  EXPECT_EQ(json("export g --set sin.fuse=off -o g.cu").at("format"), "cu");
  EXPECT_THAT(read("g.cu"), HasSubstr("Decisions: sin.fuse=off"));
  EXPECT_EQ(json("export g --format torch -o module").at("exported"), "module");
  EXPECT_THAT(read("module"), HasSubstr("def run("));
  EXPECT_THAT(fusescope("export g -o g.svg").out, HasSubstr("Wrote g.svg"));
  expect_error("export g -o g.txt", 2, "--format takes");
  expect_error("export g --format svg -o g", 2, "the graph");
}

TEST_F(Cli, ExportsNoTimelineWithoutAGpu) {
  expect_error("export g --device emulator -o g.json", 2, "the emulator has none");
  EXPECT_FALSE(fs::exists(folder_.path() / "g.json"));
}

TEST_F(Cli, OnlyWorksOnOneKernelAndSavesForTheWholeGraph) {
  const std::string options = " g --set sin.fuse=off --set cos.fuse=off --only cos";
  const Json plan = json("plan" + options + " --set cos.block=64 -o s.json");
  EXPECT_EQ(plan.at("nodes"), 1);
  EXPECT_EQ(plan.at("launches").at(0).at("arguments"), Json({"sin", "cos"}));
  EXPECT_EQ(json("check --device emulator" + options).at("check"), "passed");
  EXPECT_EQ(json("plan g --schedule s.json").at("schedule"),
            Json({"cos.fuse=off", "cos.block=64", "sin.fuse=off"}));
  expect_error("plan g --only nothing", 2, "no node or launch called 'nothing'");
}

TEST_F(Cli, ACutOutKernelStillAnswersToItsLaunchsName) {
  folder_.write("two", R"(def forward(self, x: "f32[8]", y: "f32[3, 5]"):
    a = torch.ops.aten.sin.default(x)
    b = torch.ops.aten.sin.default(y)
    return (a, b))");
  folder_.write("own.cu", fusescope("code two --only fused_sin_1").out);
  EXPECT_EQ(json("check two --device emulator --only fused_sin_1 --kernel fused_sin_1=own.cu").at("check"),
            "passed");
}

TEST_F(Cli, ALongPlanEndsWithWhatFillsMemoryAndWhatMovesTheMost) {
  EXPECT_THAT(fusescope("plan " + source_path("tests/data/bench/decoder_block.fx.txt").string()).out,
              ::testing::ContainsRegex(
                  "fullest in launch [0-9]+, with [^ ]+ .256.0 MiB.*most traffic: [^ ]+ .512.0 MiB"));
}

}  // namespace
}  // namespace fusescope::testing
