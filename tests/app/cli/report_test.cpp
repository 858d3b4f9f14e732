#include "tests/app/cli/fixture.h"
#include "tests/support/debug_folder.h"
#include "tests/support/trace_text.h"

namespace fusescope::testing {
namespace {

using ::testing::HasSubstr;

class ReportCommand : public Cli {
 protected:
  ReportCommand() {
    write_debug_run(folder_);
    for (int step = 0; step < 2; ++step) call_forward(trace_);
  }

  TraceText trace_;
};

TEST_F(ReportCommand, GivesTheContractsFields) {
  folder_.write("mine.json", trace_.json());
  const Json report = json("report run --trace mine.json --by line --device emulator");
  EXPECT_EQ(report["measured"], true);
  EXPECT_EQ(report["step_us"], 350);
  EXPECT_EQ(report["gpu_us"], 350);
  EXPECT_EQ(report["unattributed_us"], 0);
  EXPECT_EQ(report["peak_bytes"], nullptr);
  const Json& row = report["rows"][0];
  EXPECT_EQ(row["name"], "net.py:4");
  EXPECT_EQ(row["count"], 2);
  EXPECT_EQ(row["time_us"], 230);
  EXPECT_EQ(row["nodes"], Json({"mm_1", "sum_1", "div"}));
  EXPECT_EQ(row["fusescope_us"], nullptr);
  for (const char* field :
       {"kind", "title", "nodes", "source", "gain_us", "gain_bytes", "measured", "remedy"})
    EXPECT_TRUE(report["findings"].at(0).contains(field)) << field;
}

TEST_F(ReportCommand, AGraphAloneGivesEstimatesAndSaysSo) {
  EXPECT_THAT(fusescope("report g --device emulator").out, HasSubstr("nothing was measured"));
  const Json report = json("report g --device emulator");
  EXPECT_EQ(report["measured"], false);
  EXPECT_EQ(report["step_us"], nullptr);
  EXPECT_EQ(report["rows"][0]["time_us"], json("plan g")["estimate_us"]);
}

TEST_F(ReportCommand, ACaptureWithNoDisplayPrintsItsStepAndNoControlCharacters) {
  trace_.op("aten::\\u001b[2J{}", {{"k\\u0007", 900}});
  folder_.write("run/step.trace.json", trace_.json());
  const std::string out = fusescope("run/").out;
  EXPECT_THAT(out, HasSubstr("PyTorch's step, measured over 2 steps on NVIDIA H100"));
  EXPECT_THAT(out, HasSubstr("aten:: [2J{}"));
  EXPECT_EQ(out.find_first_of("\x1b\a"), std::string::npos);
}

TEST_F(ReportCommand, ABadTraceIsAnErrorThatNamesIt) {
  folder_.write("cut.json", trace_.json().substr(0, 900));
  expect_error("report run --trace cut.json", 2, "the trace is truncated");
  expect_error("report run --trace missing.json", 2, "missing.json: No such file");
  expect_error("report run --trace /dev/zero", 2, "not a regular file");
}

TEST_F(ReportCommand, AnOptionIsFollowedOrRefused) {
  EXPECT_EQ(json("report run --device emulator")["graphs"].size(), 2U);
  EXPECT_EQ(json("report run --graph 1 --device emulator")["gpu_us"],
            json("plan run --graph 1")["estimate_us"]);
  expect_error("report run --graph 9", 2, "graphs 0 to 1");
  expect_error("report run --dim zz=3", 2, "no graph has that symbol");
  expect_error("report run --rank 1", 2, "--rank needs a trace");
  folder_.write("run/step.trace.json", trace_.json());
  expect_error("report run --set sin.fuse=off", 2, "do not apply to a measured step");
}

TEST_F(ReportCommand, TheShippedCaptureNeedsNoGpu) {
  const Json report =
      json("report " + source_path("assets/examples/step").string() + " --by module --device emulator");
  EXPECT_EQ(report["measured"], true);
  EXPECT_EQ(report["unattributed_us"], 0);
  EXPECT_EQ(report["findings"][0]["kind"], "attention-mask");
  EXPECT_EQ(report["findings"][0]["module"], "layers.0.attention");
  EXPECT_GT(report["peak_bytes"], 1 << 30);
}

}  // namespace
}  // namespace fusescope::testing
