#include <zlib.h>

#include "engine/support/read_content.h"
#include "tests/app/report/fixture.h"

namespace fusescope::testing {
namespace {

class TraceFiles : public TracedRun {
 protected:
  TraceFiles() {
    for (int step = 0; step < 50; ++step) call_forward(trace_);
  }

  std::filesystem::path write_zipped(const std::string& text) const {
    const std::filesystem::path path = folder_.path() / "step.trace.json.gz";
    gzFile file = gzopen(path.c_str(), "wb");
    gzwrite(file, text.data(), static_cast<unsigned>(text.size()));
    gzclose(file);
    return path;
  }

  double gpu_time() const { return step::make_report({.graph = folder_.path()}).kernels_us; }
};

TEST_F(TraceFiles, ZippedOrSavedOnWindowsTheyGiveTheSame) {
  write_zipped(trace_.json());
  EXPECT_DOUBLE_EQ(gpu_time(), 350);
  write_zipped("\xEF\xBB\xBF" + join(split(trace_.json(), '\n'), "\r\n"));
  EXPECT_DOUBLE_EQ(gpu_time(), 350);
  const std::string text = trace_.json();
  const std::size_t events = text.find("[\n");
  write_zipped(text.substr(events, text.rfind('}') - events));
  EXPECT_DOUBLE_EQ(gpu_time(), 350);
}

TEST_F(TraceFiles, ATruncatedOneSaysSoWithItsLine) {
  const std::string text = trace_.json();
  const std::filesystem::path path = write_zipped(text);
  std::filesystem::resize_file(path, std::filesystem::file_size(path) / 2);
  expect_refused("the trace is truncated");
  write_zipped(text.substr(0, text.find("nvjet_a")));
  expect_refused("step.trace.json.gz:6: the trace is truncated");
  write_zipped("");
  expect_refused("the trace is empty");
}

TEST_F(TraceFiles, ADamagedOneOrAnotherKindOfFileNamesTheCause) {
  std::string bytes = read_content(write_zipped(trace_.json()));
  bytes[bytes.size() - 6] ^= 1;
  folder_.write("step.trace.json.gz", bytes);
  expect_refused("its gzip data cannot be read");
  write_zipped("{\"traceEvents\": [\n{\"cat\": \"kernel\" \"ts\": 1}]}");
  expect_refused(":2: the trace is damaged: unexpected string literal");
  write_zipped("{\"traceEvents\": [\n\n{\"cat\": \"kernel\", \"name\": \"k\"}]}");
  expect_refused(":3: the event 'k' has no valid time");
  write_zipped(R"({"version": 1})");
  expect_refused("it is not a torch.profiler trace");
  write_zipped("import os\n");
  expect_refused(":1: it is not a JSON trace");
}

TEST_F(TraceFiles, OnePastALimitIsRefused) {
  write_zipped(R"({"traceEvents": [{"name": ")" + std::string(17 << 20, 'a') + "\"}]}");
  expect_refused("a value in the trace is too large");
  write_zipped(std::string(600, '['));
  expect_refused("the JSON nests too deeply");
}

TEST_F(TraceFiles, ADamagedOrLaterRecordIsNamed) {
  folder_.write("rank0.trace.json", trace_.json());
  folder_.write("rank0.step.json", R"({"version": 1, "step_us": ["fast"]})");
  expect_refused("rank0.step.json: the step's record is damaged");
  folder_.write("rank0.step.json", R"({"version": 2})");
  expect_refused("a later Fusescope wrote it");
}

TEST_F(TraceFiles, ATraceKeepsTheRecordBesideItAndNoOther) {
  EXPECT_DOUBLE_EQ(report(R"("step_us": [9000])").step_us.value(), 9000);
  const step::Report alone = step::make_report({.graph = folder_.path() / "rank0.trace.json"});
  EXPECT_DOUBLE_EQ(alone.step_us.value(), 9000);
  EXPECT_EQ(alone.graphs.size(), 2U);
  const TempDir other;
  other.write("rank0.step.json", R"({"version": 1, "step_us": [777]})");
  EXPECT_DOUBLE_EQ(
      step::make_report({.graph = folder_.path(), .trace = other.write("rank0.trace.json", trace_.json())})
          .step_us.value(),
      777);
}

TEST_F(TraceFiles, OneRanksTruncatedTraceLeavesTheOthers) {
  folder_.write("rank1.trace.json", trace_.json(1).substr(0, 900));
  EXPECT_THAT(report().notes, ::testing::Contains(::testing::HasSubstr("the trace is truncated")));
}

TEST_F(TraceFiles, AFolderOfCapturesIsRefused) {
  for (const char* record : {"a/rank0.step.json", "b/rank0.step.json"})
    write_in(folder_, record, R"({"version": 1})");
  expect_refused("it holds several captures");
}

TEST_F(TraceFiles, ANamedTraceTakesThePlaceOfTheCapturesAndOfItsTimes) {
  EXPECT_DOUBLE_EQ(report(R"("step_us": [9000])").kernels_us, 350);
  const TempDir elsewhere;
  TraceText own;
  call_backward(own);
  call_forward(own);
  const step::Report made =
      step::make_report({.graph = folder_.path(), .trace = elsewhere.write("mine.json", own.json())});
  EXPECT_DOUBLE_EQ(made.kernels_us, 700);
  EXPECT_LT(made.step_us.value(), 710);
}

}  // namespace
}  // namespace fusescope::testing
