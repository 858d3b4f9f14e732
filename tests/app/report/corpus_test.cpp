// Real traces, which are not a part of the project.
#include <cstdlib>

#include "profiler/trace/trace.h"
#include "tests/app/report/fixture.h"

namespace fusescope::testing {
namespace {

struct RealTrace {
  std::string model;
  std::vector<std::string> findings;
};

std::ostream& operator<<(std::ostream& out, const RealTrace& trace) { return out << trace.model; }

class RealTraces : public ::testing::TestWithParam<RealTrace> {};

TEST_P(RealTraces, AreWhollyAttributedAndTheirFaultsFound) {
  const char* named = std::getenv("FUSESCOPE_CORPUS");
  const std::filesystem::path folder = (named != nullptr ? named : source_path("../shared/corpus")) /
                                       "debug" / (GetParam().model + "_h100_2.11");
  if (!std::filesystem::exists(folder)) GTEST_SKIP() << folder << " is not here";
  double sum = 0;
  for (const trace::GpuEvent& event : trace::read_trace(folder / "step.trace.json.gz").gpu_events)
    sum += event.end - event.start;
  const step::Report report = step::make_report({.graph = folder});
  EXPECT_EQ(report.steps, 2);
  EXPECT_NEAR(report.kernels_us, sum / 2, 0.01);
  EXPECT_EQ(report.unattributed_us, 0);
  expect_rows_add_up(report);
  EXPECT_EQ(finding_kinds(report), GetParam().findings);
  for (const step::Work& work : report.work)
    EXPECT_TRUE(!work.launch || !work.origin.nodes.empty()) << work.name;
}

INSTANTIATE_TEST_SUITE_P(Corpus, RealTraces,
                         ::testing::Values(RealTrace{"llama_train", {"attention-mask", "needless-copy"}},
                                           RealTrace{"bert_infer", {"attention-fallback"}},
                                           RealTrace{"llama_decode", {}}),
                         ::testing::PrintToStringParamName());

}  // namespace
}  // namespace fusescope::testing
