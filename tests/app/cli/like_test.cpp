#include <gmock/gmock.h>

#include "tests/app/cli/fixture.h"
#include "tests/support/layered_graph.h"

namespace fusescope::testing {
namespace {

using ::testing::HasSubstr;

TEST_F(Cli, LikeIsTriedAndListed) {
  folder_.write("m", layered_graph(3));
  const Json tried = json("try m --device emulator like:sin1.fuse=off");
  EXPECT_EQ(tried.at("trials").at(0).at("check"), "passed");
  EXPECT_EQ(tried.at("trials").at(0).at("launch_count"),
            tried.at("baseline").at("launch_count").get<int>() + 3);

  const Json listed = json("decisions m like:sin1");
  EXPECT_EQ(listed.at("layer").at("like"), Json({"sin1", "sin0", "sin2"}));
  EXPECT_THAT(listed.at("decisions").dump(), HasSubstr("like:sin1.fuse"));
  EXPECT_THAT(fusescope("decisions m sin1").out, HasSubstr("like:sin1 decides for 3 nodes"));
  EXPECT_EQ(json("decisions m last").at("layer"), Json());
}

TEST_F(Cli, LikeInAScheduleFindsItsNodesAfterAnEdit) {
  ChainStep first{"sin", "a = x.sin()"};
  ChainStep second{"cos", "x = a.cos()"};
  folder_.write("m", chain_graph({first, second, first, second}));
  json("plan m --set like:sin_1.apart=cos_1 -o s.json");
  folder_.write("m", chain_graph({{"sin", "x = x.sin()"}, first, second, first, second}));
  const Json plan = json("plan m --schedule s.json");
  EXPECT_EQ(plan.at("schedule"), Json({"like:sin_2.apart=cos_1"}));
  EXPECT_EQ(plan.at("launches").size(), 3U);
}

TEST_F(Cli, TuneSweepsAndSavesLike) {
  folder_.write("m", layered_graph(3));
  const Json answer =
      json("tune m --device emulator --set '*.fuse=off' --sweep like:sin0.fuse=mul0 -o best.json");
  EXPECT_EQ(answer.at("best"), Json({"*.fuse=off", "like:sin0.fuse=mul0"}));
  EXPECT_THAT(read("best.json"), HasSubstr("like:sin0.fuse=mul0"));
}

TEST_F(Cli, LikeIsCompleted) {
  folder_.write("m", layered_graph(2));
  const auto completed = [&](const std::string& start) {
    folder_.write("words", "plan\nm\n--set\n" + start + "\n");
    return fusescope("complete <words").out;
  };
  EXPECT_THAT(completed("li"), HasSubstr("like: "));
  EXPECT_THAT(completed("like:si"), HasSubstr("like:sin1. "));
  EXPECT_THAT(completed("like:sin1.fuse="), HasSubstr("like:sin1.fuse=off"));
}

}  // namespace
}  // namespace fusescope::testing
