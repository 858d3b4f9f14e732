#pragma once

#include <gmock/gmock.h>

#include "app/core/report/make_report.h"
#include "tests/support/debug_folder.h"
#include "tests/support/trace_text.h"

namespace fusescope::testing {

inline std::vector<std::string> finding_kinds(const step::Report& report) {
  std::vector<std::string> kinds;
  for (const step::Finding& finding : report.findings) kinds.push_back(finding.kind);
  return kinds;
}

inline void expect_rows_add_up(const step::Report& report) {
  for (const step::Grouping grouping :
       {step::Grouping::Kernel, step::Grouping::Module, step::Grouping::Line}) {
    double sum = 0;
    for (const step::Row& row : rows_of(report, grouping)) sum += row.time_us;
    EXPECT_NEAR(sum, report.kernels_us, 1e-6 * sum);
  }
}

/// A capture of the graphs of debug_folder.h, and a trace to write for it.
class TracedRun : public ::testing::Test {
 protected:
  TracedRun() { write_debug_run(folder_); }

  step::Report report(const std::string& record = "") const {
    folder_.write("rank0.trace.json", trace_.json());
    if (!record.empty()) folder_.write("rank0.step.json", R"({"version": 1, )" + record + "}");
    step::Report made = step::make_report({.graph = folder_.path()});
    expect_rows_add_up(made);
    return made;
  }

  /// "mm 100" for each piece of work: its nodes, or else its name, and its time.
  static std::vector<std::string> times_of(const step::Report& report) {
    std::vector<std::string> times;
    for (const step::Work& work : report.work) {
      const std::string nodes = join(node_names(report, work.origin), "+");
      times.push_back(fmt::format("{} {:g}", nodes.empty() ? work.name : nodes, work.time_us));
    }
    return times;
  }

  void expect_refused(const std::string& cause) const {
    EXPECT_THAT([&] { step::make_report({.graph = folder_.path()}); },
                ::testing::ThrowsMessage<UserError>(::testing::HasSubstr(cause)));
  }

  TempDir folder_;
  TraceText trace_;
};

}  // namespace fusescope::testing
