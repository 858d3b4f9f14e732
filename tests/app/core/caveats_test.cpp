#include "app/core/run/caveats.h"

#include <gmock/gmock.h>

namespace fusescope {
namespace {

TEST(Fallbacks, AreToldOnceForEachReason) {
  Program program;
  for (const char* name : {"a", "b", "c", "d"})
    program.launches.push_back({.name = name, .facts = {.library = "cuDNN"}});
  const RunResult result{
      .kernels = {
          {.fallback = "it is missing"}, {}, {.fallback = "it is missing"}, {.fallback = "no engine."}}};
  EXPECT_THAT(describe_fallbacks(program, result),
              ::testing::ElementsAre("Generated kernels ran a, c in place of cuDNN: it is missing.",
                                     "Generated kernels ran d in place of cuDNN: no engine."));
}

}  // namespace
}  // namespace fusescope
