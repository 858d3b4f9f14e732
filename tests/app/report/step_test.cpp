// A step's idle time, peak and ranks.
#include "tests/app/report/fixture.h"

namespace fusescope::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class Step : public TracedRun {
 protected:
  void run_steps(const std::function<void()>& step) {
    for (int i = 0; i < 3; ++i) {
      trace_.mark_step();
      step();
    }
    trace_.mark_step();
  }
};

TEST_F(Step, AHostThatKeepsAheadLeavesNoIdleTime) {
  run_steps([&] { call_forward(trace_); });
  const step::Report made = report();
  EXPECT_DOUBLE_EQ(made.step_us.value(), 350);
  EXPECT_THAT(made.idle, IsEmpty());
  EXPECT_THAT(finding_kinds(made), ::testing::Not(::testing::Contains("host-bound")));
}

TEST_F(Step, TheWallTimeIsThatWithoutTheProfiler) {
  run_steps([&] {
    trace_.begin(kGraphCall);
    trace_.wait(2000);
    trace_.op("aten::mm", {{"nvjet_b", 300}});
    trace_.triton("triton_poi_fused_div_mul_0", 50);
    trace_.end();
  });
  EXPECT_TRUE(report().step_is_profiled);
  EXPECT_NEAR(report().step_us.value(), 2009, 1);
  const step::Report made = report(R"("step_us": [5000, 1200, 1000])");
  EXPECT_FALSE(made.step_is_profiled);
  EXPECT_DOUBLE_EQ(made.step_us.value(), 1000);
  EXPECT_EQ(made.idle.at(0).cause, step::IdleCause::GraphLaunches);
  EXPECT_EQ(made.findings.at(0).kind, "host-bound");
  EXPECT_DOUBLE_EQ(made.findings[0].gain_us.value(), 650);
  EXPECT_FALSE(made.findings[0].gain_is_measured);
  EXPECT_THAT(made.findings[0].remedy, HasSubstr("reduce-overhead"));
  EXPECT_DOUBLE_EQ(report(R"("step_us": [9, 1, 2, 3, 4, 500, 600, 700, 800, 900, 990])").step_us.value(),
                   500);
  EXPECT_THAT(finding_kinds(report(R"("step_us": [355])")),
              ::testing::Not(::testing::Contains("host-bound")));
}

TEST_F(Step, TimeThatTheTraceDoesNotShowIsNotBlamedOnTheHost) {
  run_steps([&] { call_forward(trace_); });
  const step::Report made = report(R"("step_us": [500])");
  ASSERT_EQ(made.idle.size(), 1U);
  EXPECT_EQ(made.idle[0].cause, step::IdleCause::Unexplained);
  EXPECT_DOUBLE_EQ(made.idle[0].time_us, 150);
  EXPECT_THAT(finding_kinds(made), ::testing::Not(::testing::Contains("host-bound")));
}

TEST_F(Step, ThePeakOfACudaGraphHasItsPool) {
  run_steps([&] { trace_.replay(forward_kernels()); });
  const step::Memory memory =
      report(R"("allocated_bytes": 700, "resident": {"weights": 700, "cuda_graphs": 2000})").memory.value();
  EXPECT_EQ(memory.peak_bytes, 2700);
  EXPECT_EQ(memory.alive.at(0).name, "CUDA graphs' pools");
}

TEST_F(Step, IdleTimeAfterAWaitBelongsToItsLineAndToTheLoader) {
  run_steps([&] {
    call_forward(trace_);
    trace_.begin("fusescope::line train.py:12", "cpu_op");
    trace_.synchronise();
    trace_.end();
    trace_.wait(300);
    trace_.begin("enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__");
    trace_.wait(900);
    trace_.end();
  });
  const step::Report made = report();
  ASSERT_EQ(made.idle.size(), 2U);
  EXPECT_EQ(made.idle[0].cause, step::IdleCause::DataLoading);
  EXPECT_NEAR(made.idle[0].time_us, 900, 1);
  EXPECT_EQ(made.idle[1].cause, step::IdleCause::Synchronise);
  EXPECT_NEAR(made.idle[1].time_us, 300, 5);
  EXPECT_EQ(made.idle[1].source.line, 12);
  EXPECT_THAT(made.findings.at(0).remedy, HasSubstr("num_workers"));
}

TEST_F(Step, ThePeakIsMadeOfWhatIsAliveAtIt) {
  trace_.allocated = 10000;
  run_steps([&] {
    trace_.begin(kGraphCall);
    trace_.allocate(1, 512);
    trace_.op("aten::mm", {{"nvjet_a", 99}});
    trace_.triton("triton_poi_fused_sin_0", 20);
    trace_.allocate(2, 2048);
    trace_.allocate(2, -2048);
    trace_.triton("triton_per_fused_div_sum_1", 30);
    trace_.allocate(3, 4096);
    trace_.op("aten::mm", {{"nvjet_a", 200}});
    trace_.end();
    trace_.allocate(1, -512);
    trace_.allocate(3, -4096);
  });
  const step::Report made = report(R"("resident": {"weights": 6000, "optimizer": 3000})");
  const step::Memory& memory = made.memory.value();
  EXPECT_EQ(memory.peak_bytes, 14608);
  EXPECT_THAT(node_names(made, memory.origin), ElementsAre("mm_1"));
  std::vector<std::string> alive;
  for (const step::Holder& holder : memory.alive)
    alive.push_back(fmt::format(
        "{} {}", holder.is_resident ? holder.name.substr(0, 7) : node_names(made, holder.origin).at(0),
        holder.bytes));
  // The first buffer was allocated for mm, and sin has overwritten it.
  EXPECT_THAT(alive, ElementsAre("weights 6000", "mm_1 4096", "optimiz 3000", "other t 1000", "sin 512"));
}

TEST_F(Step, WithNoHistoryThePeakIsUnknownAndNotZero) {
  call_forward(trace_);
  EXPECT_FALSE(report().memory.has_value());
}

TEST_F(Step, TheSlowestRankIsTheOneThatWaitsLeast) {
  for (const int rank : {0, 1}) {
    trace_ = {};
    run_steps([&] {
      call_forward(trace_);
      if (rank == 1) trace_.op("aten::add", {{"add", 400}});
      trace_.op("c10d::allreduce_", {{"ncclDevKernel_AllReduce", rank == 1 ? 200.0 : 600.0}});
    });
    folder_.write(fmt::format("worker{}.pt.trace.json", rank), trace_.json(rank));
  }
  const step::Report made = step::make_report({.graph = folder_.path()});
  EXPECT_EQ(made.rank, 1);
  ASSERT_EQ(made.ranks.size(), 2U);
  EXPECT_DOUBLE_EQ(made.ranks[0].exposed_us, 600);
  EXPECT_DOUBLE_EQ(made.ranks[1].compute_us, 750);
  EXPECT_THAT(finding_kinds(made), ::testing::IsSupersetOf({"slow-rank", "exposed-communication"}));
  EXPECT_DOUBLE_EQ(step::make_report({.graph = folder_.path(), .rank = 0}).kernels_us, 950);
  EXPECT_THROW(step::make_report({.graph = folder_.path(), .rank = 2}), UserError);
}

TEST_F(Step, AWaitForTheOtherRanksProfilersIsNoCommunication) {
  double collective = 90000;
  run_steps([&] {
    call_forward(trace_);
    trace_.op("c10d::allreduce_", {{"ncclDevKernel_AllReduce", std::exchange(collective, 200)}});
  });
  const step::Report made = report();
  EXPECT_EQ(made.steps, 2);
  EXPECT_DOUBLE_EQ(made.kernels_us, 550);
}

TEST_F(Step, CommunicationBesideOtherKernelsIsHidden) {
  for (const int rank : {0, 1}) {
    trace_ = {};
    run_steps([&] {
      trace_.op("c10d::allreduce_", {{"ncclDevKernel_AllReduce", 400, 9}});
      call_forward(trace_);
      trace_.synchronise();
    });
    folder_.write(fmt::format("worker{}.pt.trace.json", rank), trace_.json(rank));
  }
  const step::Report made = step::make_report({.graph = folder_.path()});
  EXPECT_DOUBLE_EQ(made.ranks.at(0).communication_us, 400);
  EXPECT_DOUBLE_EQ(made.ranks[0].exposed_us, 50);
  EXPECT_DOUBLE_EQ(made.kernels_us, 750);
  EXPECT_DOUBLE_EQ(made.busy_us, 400);
  EXPECT_THAT(made.timeline.lanes, ElementsAre("host", "stream 9", "stream 7"));
}

TEST_F(Step, WithNoTraceTheFiguresAreEstimatesAndTheBreaksAreStillTold) {
  folder_.write("rank0.step.json", R"json({"version": 1,
    "graph_breaks": [{"reason": "Failed to trace builtin operator print", "file": "net.py", "line": 5, "code": "print(y)"}],
    "recompilations": [{"reason": "tensor 'x' size mismatch at index 1. expected 8, actual 24", "file": "net.py", "line": 2},
                       {"reason": "tensor 'y' size mismatch at index 1. expected 8, actual 24", "file": "net.py", "line": 2}]})json");
  EXPECT_FALSE(step::has_trace({.graph = folder_.path()}));
  const step::Report made = step::make_report({.graph = folder_.path()});
  EXPECT_EQ(made.figures, step::Figures::Estimate);
  EXPECT_EQ(made.step_us, std::nullopt);
  expect_rows_add_up(made);
  ASSERT_THAT(finding_kinds(made), ElementsAre("graph-break", "recompile"));
  EXPECT_EQ(made.findings[0].origin.source.line, 5);
  EXPECT_EQ(made.findings[0].gain_us, std::nullopt);
  EXPECT_EQ(made.findings[1].remedy, "torch._dynamo.mark_dynamic(x, 1)");
}

}  // namespace
}  // namespace fusescope::testing
