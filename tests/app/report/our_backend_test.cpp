// A report on a script whose graphs our back end runs.

#include "tests/app/report/fixture.h"
#include "tests/support/applied_run.h"

namespace fusescope::testing {
namespace {

class OurBackend : public TracedRun {
 protected:
  step::Report report_with(int our_kernels) const {
    write_measured_run(folder_, true, our_kernels);
    step::Report made = step::make_report({.graph = folder_.path()});
    expect_rows_add_up(made);
    EXPECT_EQ(made.unattributed_us, 0);
    return made;
  }
};

TEST_F(OurBackend, ItsKernelsHaveTheirLaunchesNamesAndNodes) {
  const step::Report made = report_with(2);
  EXPECT_THAT(times_of(made), ::testing::IsSupersetOf({"sin 20", "mm_2 100", "mul 30", "div_1 10"}));
  EXPECT_THAT(rows_of(made, step::Grouping::Kernel),
              ::testing::Contains(::testing::Field(&step::Row::name, "fused_div_1")));
  EXPECT_THAT(made.notes, ::testing::Contains(::testing::HasSubstr("back end ran 1 of the 2 graphs")));
}

TEST_F(OurBackend, KernelsThatCannotBeToldApartAreOnlyTheirGraphs) {
  const step::Report made = report_with(1);
  EXPECT_THAT(times_of(made), ::testing::Contains("fused_kernel 30"));
  EXPECT_EQ(made.graphs.at(made.work.back().origin.graph.value()).title, "model__0_backward_3.1");
}

}  // namespace
}  // namespace fusescope::testing
