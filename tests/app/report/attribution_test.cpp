#include "tests/app/report/fixture.h"

namespace fusescope::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

using Attribution = TracedRun;

TEST_F(Attribution, JoinsEachKernelToItsGraphNodesAndLine) {
  for (int step = 0; step < 3; ++step) {
    call_forward(trace_);
    call_backward(trace_);
  }
  const step::Report made = report();
  EXPECT_EQ(made.steps, 3);
  EXPECT_THAT(times_of(made),
              ElementsAre("mm 100", "sin 20", "sum_1+div 30", "mm_1 200", "mm_2 300", "mul+div_1 50"));
  EXPECT_EQ(made.unattributed_us, 0);
  EXPECT_EQ(made.graphs[made.work[4].origin.graph.value()].title, "model__0_backward_3.1");
  const std::vector<step::Row> lines = rows_of(made, step::Grouping::Line);
  EXPECT_EQ(lines[1].name, "net.py:4");
  EXPECT_DOUBLE_EQ(lines[1].time_us, 230);
  EXPECT_DOUBLE_EQ(lines[2].count, 3);
}

TEST_F(Attribution, TakesModulesFromTheCapture) {
  folder_.write(std::string(kForwardFolder) + "/modules.json",
                R"({"mm": "first", "sin": "first", "mm_1": "second"})");
  call_forward(trace_);
  std::vector<std::string> rows;
  for (const step::Row& row : rows_of(report(), step::Grouping::Module))
    rows.push_back(fmt::format("{} {:g}", row.name, row.time_us));
  EXPECT_THAT(rows, ElementsAre("second 200", "first 120", "(no submodule in model__0_forward_1.0) 30"));
}

TEST_F(Attribution, ALineOfTheUsersTakesThePlaceOfOneInsidePyTorch) {
  folder_.write(
      std::string(kForwardFolder) + "/lines.json",
      R"({"sin": {"file": "/src/model.py", "line": 7, "function": "forward", "code": "y = self.norm"}})");
  call_forward(trace_);
  const step::Report made = report();
  EXPECT_EQ(step::place_of(made.work[0].origin.source), "net.py:3");
  EXPECT_EQ(step::place_of(made.work[1].origin.source), "model.py:7");
}

TEST_F(Attribution, LayersThatShareAGraphKeepTheirOwnModules) {
  folder_.write(std::string(kForwardFolder) + "/modules.json", R"({"mm_1": "layers.0.out"})");
  trace_.mark_step();
  for (const char* layer : {"layers.0", "layers.1"}) {
    trace_.begin(fmt::format("fusescope::module {}", layer), "cpu_op");
    call_forward(trace_);
    trace_.end();
  }
  trace_.mark_step();
  std::vector<std::string> rows;
  const step::Report made =
      report(R"("graphs": [{"folder": "run/model__0_forward_1.0", "module": "layers.0"}])");
  for (const step::Row& row : rows_of(made, step::Grouping::Module))
    rows.push_back(fmt::format("{} {:g}", row.name, row.time_us));
  EXPECT_THAT(rows, ElementsAre("layers.0.out 200", "layers.1.out 200", "layers.0 150", "layers.1 150"));
}

TEST_F(Attribution, FollowsACudaGraphByItsKernelsNames) {
  for (int step = 0; step < 2; ++step) {
    trace_.begin(kGraphCall);
    trace_.op("aten::_foreach_copy_", {{"multi_tensor_apply_kernel", 2}});
    trace_.replay(forward_kernels());
    trace_.end();
  }
  const step::Report made = report();
  EXPECT_THAT(times_of(made),
              ElementsAre("aten::_foreach_copy_ 2", "mm 100", "sin 20", "sum_1+div 30", "mm_1 200"));
  EXPECT_EQ(made.work[0].kind, step::WorkKind::Copy);
}

TEST_F(Attribution, FindsTheGraphsInACudaGraphThatTheUserRecorded) {
  std::vector<TracedKernel> kernels = forward_kernels();
  kernels.insert(kernels.end(),
                 {{"nvjet_b", 300}, {"triton_poi_fused_div_mul_0", 50}, {"at::native::add", 5}});
  trace_.replay(kernels);
  trace_.replay(kernels);
  const step::Report made = report();
  EXPECT_EQ(made.steps, 2);
  EXPECT_THAT(times_of(made), ElementsAre("mm 100", "sin 20", "sum_1+div 30", "mm_1 200", "mm_2 300",
                                          "mul+div_1 50", "at::native::add 5"));
}

TEST_F(Attribution, GivesEagerWorkItsLineAndRegion) {
  call_forward(trace_);
  trace_.begin("fusescope::line /src/train.py:9", "cpu_op");
  trace_.begin("Optimizer.step#AdamW.step");
  trace_.op("aten::_foreach_add_", {{"multi_tensor_apply_kernel", 40}});
  trace_.end();
  trace_.end();
  const step::Work eager = report(R"json("code": {"/src/train.py:9": "optimizer.step()"})json").work.back();
  EXPECT_EQ(eager.kind, step::WorkKind::Eager);
  EXPECT_EQ(eager.region, "Optimizer.step#AdamW.step");
  EXPECT_EQ(step::place_of(eager.origin.source), "train.py:9");
  EXPECT_EQ(eager.origin.source.code, "optimizer.step()");
}

TEST_F(Attribution, CountsAKernelThatNothingExplains) {
  call_forward(trace_);
  trace_.replay({{"mystery", 7}});
  const step::Report made = report();
  EXPECT_DOUBLE_EQ(made.unattributed_us, 7);
  EXPECT_DOUBLE_EQ(made.kernels_us, 357);
}

TEST_F(Attribution, AStepWithAnOptimizerHasAllItsMicroBatches) {
  for (int step = 0; step < 2; ++step) {
    for (int part = 0; part < 3; ++part) call_forward(trace_);
    trace_.begin("Optimizer.step#SGD.step");
    trace_.op("aten::add_", {{"add", 10}});
    trace_.end();
  }
  const step::Report made = report();
  EXPECT_EQ(made.steps, 2);
  EXPECT_DOUBLE_EQ(made.kernels_us, 3 * 350 + 10);
  EXPECT_DOUBLE_EQ(made.work[0].count, 3);
}

TEST_F(Attribution, TwoOptimizersAreOneStep) {
  for (int step = 0; step < 3; ++step) {
    call_forward(trace_);
    for (int optimizer = 0; optimizer < 2; ++optimizer) {
      trace_.begin("Optimizer.step#SGD.step");
      trace_.op("aten::add_", {{"add", 10}});
      trace_.end();
    }
  }
  EXPECT_DOUBLE_EQ(report().kernels_us, 370);
}

TEST_F(Attribution, AStepThatCompilesIsLeftOut) {
  trace_.begin("compile_fx_inner (dynamo_timed)", "cpu_op");
  trace_.op("aten::zero_", {{"fill", 9000}});
  trace_.wait(1e6);
  trace_.end();
  for (int step = 0; step < 3; ++step) call_forward(trace_);
  const step::Report made = report();
  EXPECT_EQ(made.steps, 2);
  EXPECT_DOUBLE_EQ(made.kernels_us, 350);
  EXPECT_THAT(made.notes, Contains(HasSubstr("still compiling")));
}

TEST_F(Attribution, SizesThatCannotBeCheckedAreNoted) {
  call_forward(trace_, "");
  EXPECT_THAT(report().notes, Contains(HasSubstr("record_shapes=True")));
  call_forward(trace_);
  EXPECT_THAT(report().notes, ::testing::Not(Contains(HasSubstr("record_shapes=True"))));
}

TEST_F(Attribution, LeavesOutAPartOfAStepAndAnEmptyOne) {
  for (int step = 0; step < 2; ++step) {
    call_forward(trace_);
    call_backward(trace_);
  }
  call_forward(trace_);
  EXPECT_DOUBLE_EQ(report().kernels_us, 700);

  trace_ = {};
  for (int step = 0; step < 2; ++step) {
    trace_.begin(fmt::format("ProfilerStep#{}", step));
    if (step == 0) call_forward(trace_), call_forward(trace_);
    trace_.end();
  }
  EXPECT_DOUBLE_EQ(report().kernels_us, 700);
}

TEST_F(Attribution, WithNoGpuTheOpsAreTheKernels) {
  trace_.begin("fusescope::graph model__0_forward_1.0", "cpu_op");
  trace_.cpu_op("aten::empty", 1);
  trace_.cpu_op("aten::mm", 30);
  trace_.cpu_op("aten::mm", 40);
  trace_.end();
  trace_.cpu_op("aten::add_", 5);
  const step::Report made = report();
  EXPECT_FALSE(made.on_gpu);
  EXPECT_THAT(times_of(made), ElementsAre("mm 30", "mm_1 40", "aten::add_ 5"));
  EXPECT_EQ(made.work[0].limit_us, std::nullopt);
}

TEST_F(Attribution, ALimitIsTheBytesAtTheCardsCopyRate) {
  call_forward(trace_);
  // sin reads and writes 32 floats, and 90% of an H100's 3,350 GB/s is 3,015.
  EXPECT_DOUBLE_EQ(report().work[1].limit_us.value(), 256 / 3.015e6);
}

TEST_F(Attribution, ATraceFromAnotherRunSaysSo) {
  trace_.begin(kGraphCall);
  trace_.op("aten::mm", {{"nvjet_a", 99}});
  trace_.triton("triton_poi_fused_gelu_0", 20);
  trace_.end();
  folder_.write("step.trace.json", trace_.json());
  expect_refused("is from another run than the graphs in");
  expect_refused("it runs triton_poi_fused_gelu_0, which none of them has");

  trace_ = {};
  call_forward(trace_, "[24, 4], [4, 4]");
  folder_.write("step.trace.json", trace_.json());
  expect_refused("its tensors have other sizes");

  trace_ = {};
  trace_.op("aten::mm", {{"nvjet_a", 99}});
  folder_.write("step.trace.json", trace_.json());
  expect_refused("it calls no compiled graph");
}

TEST_F(Attribution, ACallOfAnUnknownGraphAmongKnownOnesIsUnattributed) {
  call_forward(trace_);
  trace_.begin(kGraphCall);
  trace_.triton("triton_poi_fused_gelu_0", 20);
  trace_.end();
  const step::Report made = report();
  EXPECT_DOUBLE_EQ(made.unattributed_us, 20);
  EXPECT_THAT(made.notes, Contains(HasSubstr("1 of the trace's 2 calls is of a graph that is not here")));
}

TEST_F(Attribution, ATraceWithoutTheGpusActivitySaysHowToRecordIt) {
  trace_.cpu_op("triton_poi_fused_sin_0", 5);
  folder_.write("step.trace.json", trace_.json());
  expect_refused("ProfilerActivity.CUDA");
}

}  // namespace
}  // namespace fusescope::testing
