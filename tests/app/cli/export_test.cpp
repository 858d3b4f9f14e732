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

}  // namespace
}  // namespace fusescope::testing
