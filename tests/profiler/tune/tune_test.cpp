#include "profiler/tune/tune.h"

#include <gmock/gmock.h>

#include "profiler/support/safetensors.h"
#include "tests/profiler/devices.h"
#include "tests/profiler/tune/pretend_gpu.h"
#include "tests/support/rewrite_graphs.h"

namespace fusescope::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::ThrowsMessage;

Graph one_kernel() {
  return graph_of(R"(x: "f32[100003]")", {"a = aten.sin.default(x)", "y = aten.neg.default(a)"}, "y");
}

/// Three kernels, of which the first two are equal.
Graph three_kernels() {
  return graph_of(R"(x: "f32[100003]", u: "f32[100003]", v: "f32[70001]")",
                  {"y = aten.neg.default(x)", "w = aten.neg.default(u)", "z = aten.sin.default(v)"},
                  "y, w, z");
}

class Tune : public ::testing::Test {
 protected:
  static TuneRequest request_for(Graph graph, const std::vector<std::string>& sweep = {}) {
    TuneRequest request{.graph = std::make_shared<const Graph>(std::move(graph)), .graph_hash = "graph"};
    for (const std::string& text : sweep) request.sweep.push_back(parse_decision(text));
    return request;
  }

  static TuneRequest blocks_of(Graph graph) {
    return request_for(std::move(graph), {"*.block=64", "*.block=128", "*.block=512", "*.block=1024"});
  }

  Sweep stored(const TuneResult& result) { return store_.find_sweep(result.sweep).value().sweep; }

  /// The first kernel trial with this block size.
  SweepTrial trial_at(const TuneResult& result, int block) {
    for (const SweepTrial& trial : stored(result).trials) {
      if (trial.knobs.contains(Knob::Block) && trial.knobs.at(Knob::Block) == block) return trial;
    }
    throw std::out_of_range("no such trial");
  }

  static int block_of(const TuneResult& result) { return result.program->launches[0].facts.block; }

  TempDir folder_;
  Store store_{folder_.path() / "store.sqlite"};
  PretendGpu gpu_;
};

TEST_F(Tune, FindsTheBestAndStoresIt) {
  const TuneResult result = tune(request_for(one_kernel()), gpu_, store_);
  EXPECT_EQ(block_of(result), 512);
  EXPECT_EQ(result.time_us, 100);
  EXPECT_EQ(result.baseline_us, 110);
  const Sweep sweep = stored(result);
  EXPECT_TRUE(sweep.finished_at);
  EXPECT_EQ(sweep.best.value().schedule, result.schedule);
  EXPECT_EQ(sweep.best.value().status, TrialStatus::Passed);
  EXPECT_EQ(trial_at(result, 512).registers, 32);
}

TEST_F(Tune, StartsFromTheStoresNearestResult) {
  const KnobValues best = tune(request_for(one_kernel()), gpu_, store_).kernels.at(0).knobs;
  TuneRequest request = request_for(graph_of(R"(x: "f32[90001]")", {"y = aten.cos.default(x)"}, "y"));
  request.search.trials = 2;
  EXPECT_EQ(tune(request, gpu_, store_).kernels.at(0).knobs, best);
}

TEST_F(Tune, TunesEqualKernelsOnceAndOthersInTheSameProgram) {
  TuneRequest request = blocks_of(three_kernels());
  request.pinned = schedule_of({"y.apart=w,z", "w.apart=z"});
  const TuneResult result = tune(request, gpu_, store_);
  ASSERT_EQ(result.kernels.size(), 2U);
  EXPECT_EQ(result.kernels[0].copies + result.kernels[1].copies, 3U);
  EXPECT_EQ(result.time_us, 300);
  EXPECT_EQ(gpu_.timed_briefly.size(), 1 + 5U);
}

TEST_F(Tune, RecordsEachFailureAndGoesOn) {
  gpu_.faults_at = 64;
  gpu_.hangs_at = 128;
  gpu_.does_not_compile_at = 512;
  TuneRequest request = blocks_of(three_kernels());
  const TuneResult result = tune(request, gpu_, store_);
  EXPECT_EQ(block_of(result), 1024);
  EXPECT_EQ(trial_at(result, 64).status, TrialStatus::Fault);
  EXPECT_EQ(trial_at(result, 64).reason, "an illegal address");
  EXPECT_EQ(trial_at(result, 128).status, TrialStatus::Hang);
  EXPECT_EQ(trial_at(result, 512).status, TrialStatus::CompileError);
  EXPECT_EQ(trial_at(result, 512).reason, "ptxas gave up");
}

TEST_F(Tune, BlamesNoCandidateForABrokenDevice) {
  gpu_.is_broken = true;
  EXPECT_THROW(tune(blocks_of(one_kernel()), gpu_, store_), DeviceError);
  EXPECT_THAT(store_.list_sweeps().at(0).trial_ids, IsEmpty());
}

TEST_F(Tune, TimesNoSpillingOrRepeatedBinary) {
  gpu_.spills_at = 512;
  EXPECT_EQ(trial_at(tune(blocks_of(one_kernel()), gpu_, store_), 512).status, TrialStatus::Spilled);
  for (const auto& program : gpu_.timed_briefly) EXPECT_FALSE(PretendGpu::has_block(*program, 512));

  // These two have one grid.
  gpu_.one_binary = true;
  const TuneResult result =
      tune(request_for(one_kernel(), {"*.vector=2", "*.vector=4", "*.unroll=1", "*.unroll=2"}), gpu_, store_);
  EXPECT_EQ(result.trials.at(TrialStatus::Duplicate), 1U);
}

TEST_F(Tune, AWrongWinnerGivesWayToTheRunnerUp) {
  gpu_.wrong_at = 512;
  const TuneResult result = tune(blocks_of(three_kernels()), gpu_, store_);
  EXPECT_FALSE(PretendGpu::has_block(*result.program, 512));
  EXPECT_EQ(block_of(result), 1024);
  EXPECT_EQ(trial_at(result, 512).status, TrialStatus::Wrong);
  EXPECT_EQ(trial_at(result, 512).reason, "y: is off");
}

TEST_F(Tune, KeepsPinsAndTunesOnlyTheNamedKernel) {
  TuneRequest request = request_for(three_kernels());
  request.pinned = schedule_of({"y.apart=w,z", "w.apart=z", "z.unroll=3"});
  request.kernel = "z";
  const TuneResult result = tune(request, gpu_, store_);
  ASSERT_EQ(result.kernels.size(), 1U);
  for (const TunedKernel::Tried& tried : result.kernels[0].tried)
    EXPECT_EQ(tried.point.resolved.at(Knob::Unroll), 3);
  EXPECT_EQ(result.time_us, 320);
  request.kernel = "nothing";
  EXPECT_THAT([&] { tune(request, gpu_, store_); },
              ThrowsMessage<UserError>(HasSubstr("no kernel or matmul for 'nothing'")));
}

TEST_F(Tune, TakesAGraphDecisionUnlessItBreaksTheCap) {
  gpu_.extra_launch_us = -50;
  TuneRequest request = request_for(one_kernel(), {"a.fuse=off"});
  request.pinned = schedule_of({"y.inplace=off"});
  const TuneResult free = tune(request, gpu_, store_);
  EXPECT_EQ(free.program->launches.size(), 2U);
  request.max_peak_bytes = free.program->peak_bytes - 1;
  const TuneResult capped = tune(request, gpu_, store_);
  EXPECT_EQ(capped.schedule, request.pinned);
  EXPECT_EQ(capped.trials.at(TrialStatus::Refused), 1U);
}

TEST_F(Tune, TriesAnotherImplementationOnAllEqualCallsAtOnce) {
  TuneRequest request =
      request_for(graph_of(R"(x: "bf16[2, 512]", u: "bf16[2, 512]", w: "bf16[512, 512][1, 512]")",
                           {"h = aten.mm.default(x, w)", "y = aten.mm.default(u, w)"}, "h, y"));
  gpu_.slow_impl = "cublas";
  EXPECT_EQ(tune(request, gpu_, store_).schedule, Schedule{});

  gpu_.slow_impl = "generated";
  const TuneResult result = tune(request, gpu_, store_);
  EXPECT_EQ(result.schedule, schedule_of({"h.impl=cublas", "y.impl=cublas"}));
  EXPECT_EQ(result.time_us, 200);
  EXPECT_THAT(stored(result).trials,
              ::testing::Contains(::testing::Field(&SweepTrial::name, "h.impl=cublas and 1 like it")));

  request.pinned = schedule_of({"h.impl=generated"});
  EXPECT_EQ(tune(request, gpu_, store_).schedule, schedule_of({"h.impl=generated", "y.impl=cublas"}));
}

TEST_F(Tune, TurnsOffARewriteThatIsSlower) {
  gpu_.slow_impl = "cublas";
  const Graph graph =
      convolution_of("bf16[2, 16, 4, 4][256, 1, 64, 16]", "bf16[16, 16, 1, 1]", "[1, 1], [0, 0], [1, 1]");
  const TuneResult result = tune(request_for(graph), gpu_, store_);
  EXPECT_THAT(result.program->rewrites, IsEmpty());
  EXPECT_EQ(result.baseline_us - result.time_us, 50);
}

TEST_F(Tune, GetsUnderACapOrSaysWhatItReached) {
  TuneRequest request = request_for(data_graph("bench/column_sum"));
  request.max_peak_bytes = compiled(*request.graph).peak_bytes / 4;
  EXPECT_LE(tune(request, gpu_, store_).program->peak_bytes, request.max_peak_bytes);
  request.max_peak_bytes = 1;
  EXPECT_THAT([&] { tune(request, gpu_, store_); },
              ThrowsMessage<UserError>(HasSubstr("the smallest needs")));
}

TEST_F(Tune, FittingACapShowsProgressAndCanBeStopped) {
  TuneRequest request = request_for(data_graph("bench/column_sum"));
  request.max_peak_bytes = compiled(*request.graph).peak_bytes / 4;
  std::stop_source stop;
  const auto stop_at_once = [&](const TuneProgress& progress) {
    EXPECT_EQ(progress.stage, "fitting the memory cap");
    EXPECT_GT(progress.planned, 0U);
    stop.request_stop();
  };
  EXPECT_THAT([&] { tune(request, gpu_, store_, stop_at_once, stop.get_token()); },
              ThrowsMessage<UserError>(HasSubstr("stopped before any schedule fitted")));
}

TEST_F(Tune, AnInterruptedSweepKeepsItsBestAndResumes) {
  const TuneRequest request = request_for(one_kernel());
  TempDir other;
  Store other_store(other.path() / "store.sqlite");
  PretendGpu undisturbed;
  const TuneResult whole = tune(request, undisturbed, other_store);

  std::stop_source stop;
  gpu_.on_timing = [&] {
    if (gpu_.timed_briefly.size() == 15) stop.request_stop();
  };
  const TuneResult first = tune(request, gpu_, store_, {}, stop.get_token());
  EXPECT_TRUE(first.interrupted);
  EXPECT_LT(first.time_us, first.baseline_us);
  EXPECT_FALSE(stored(first).finished_at);
  EXPECT_EQ(stored(first).best.value().schedule, first.schedule);

  const TuneResult second = tune(request, gpu_, store_);
  EXPECT_EQ(second.sweep, first.sweep);
  EXPECT_GE(second.resumed_trials, 14U);
  EXPECT_EQ(second.time_us, whole.time_us);
  EXPECT_EQ(second.kernels.at(0).tried.size(), whole.kernels.at(0).tried.size());
  EXPECT_EQ(gpu_.timed_briefly.size(), undisturbed.timed_briefly.size() + 1);  // each run times the defaults
  EXPECT_TRUE(stored(second).finished_at);
}

TEST_F(Tune, ASweepThatIsStillRunningIsNotResumed) {
  const TuneRequest request = blocks_of(one_kernel());
  std::optional<TuneResult> second;
  gpu_.on_timing = [&] {
    if (gpu_.timed_briefly.size() != 3 || second) return;
    Store same_file(store_.path());
    PretendGpu other;
    second = tune(request, other, same_file);
  };
  const TuneResult first = tune(request, gpu_, store_);
  EXPECT_NE(second.value().sweep, first.sweep);
  EXPECT_EQ(second.value().resumed_trials, 0U);
}

TEST_F(Tune, EachTrialIsStoredBeforeTheNextIsTimed) {
  gpu_.spills_at = 128;
  std::size_t finished = 0;
  gpu_.on_timing = [&] { EXPECT_GE(store_.list_sweeps().at(0).trial_ids.size(), finished); };
  tune(request_for(one_kernel()), gpu_, store_,
       [&](const TuneProgress& progress) { finished = progress.trials.size(); });
  EXPECT_GT(finished, 20U);
}

/// A real GPU, on which blocks of 32 trap and blocks of 64 never end.
class Saboteur : public ClientDevice {
 public:
  using ClientDevice::ClientDevice;

  void time(const TimingRequest& request, const std::function<void(Timing)>& on_timing,
            const std::stop_token& stop) override {
    TimingRequest spoiled = request;
    for (std::shared_ptr<const Program>& program : spoiled.programs) {
      auto copy = std::make_shared<Program>(*program);
      KernelCall& kernel = std::get<KernelCall>(copy->launches[0].work);
      const std::size_t body = kernel.source.find("{\n") + 2;
      if (kernel.block == 32) kernel.source.insert(body, "__trap();\n");
      if (kernel.block == 64) kernel.source.insert(body, "while (clock64() > 0) __nanosleep(1000);\n");
      program = copy;
    }
    ClientDevice::time(spoiled, on_timing, stop);
  }
};

TEST_F(Tune, GoesOnInANewWorkerAfterARealFaultAndARealHang) {
  SKIP_UNLESS_AVAILABLE("cuda");
  WorkerOptions options = worker_options("cuda");
  options.watchdog_seconds = 2;
  Client client(options);
  Saboteur device(client);
  const TuneResult result =
      tune(request_for(one_kernel(), {"*.block=32", "*.block=64", "*.block=512"}), device, store_);
  EXPECT_EQ(trial_at(result, 32).status, TrialStatus::Fault);
  EXPECT_EQ(trial_at(result, 64).status, TrialStatus::Hang);
  EXPECT_TRUE(trial_at(result, 512).time_us);
  EXPECT_TRUE(passed(result.run.check));
}

/// Pretends the times, and checks on the emulator, where blocks of 512 leave out their last.
class TailSkipper : public PretendGpu {
 public:
  RunResult run(const RunRequest& request) override {
    Program program = *request.program;
    if (program.launches[0].facts.block == 512) --std::get<KernelCall>(program.launches[0].work).grid;
    RunRequest real = request;
    real.program = std::make_shared<const Program>(program);
    RunResult result = PretendGpu::run(request);
    result.check = shared_client("emulator").run(real).check;
    return result;
  }
};

TEST_F(Tune, ACandidateThatSkipsItsTailIsWrong) {
  TailSkipper device;
  const TuneResult result = tune(blocks_of(one_kernel()), device, store_);
  EXPECT_EQ(trial_at(result, 512).status, TrialStatus::Wrong);
  EXPECT_EQ(block_of(result), 1024);
  EXPECT_TRUE(passed(result.run.check));
}

class TuneOn : public Tune, public ::testing::WithParamInterface<std::string> {};

TEST_P(TuneOn, AnIncrementEndsAsOneAfterASweep) {
  SKIP_UNLESS_AVAILABLE(GetParam());
  const auto filled = [](float value) {
    const std::vector<float> values(4099, value);
    return StoredTensor{
        DType::F32, {4099}, std::string(reinterpret_cast<const char*>(values.data()), 4 * values.size())};
  };
  TuneRequest request = request_for(graph_of(
      R"(x: "f32[4099]")", {"add = aten.add.Tensor(x, 1)", "copy_ = aten.copy_.default(x, add)"}, "copy_"));
  request.data = to_safetensors({{"input.x", filled(0)}});
  request.data_name = "zeros";
  Client& client = shared_client(GetParam());
  ClientDevice device(client);
  const TuneResult result = tune(request, device, store_);
  EXPECT_EQ(result.measured, client.device().is_gpu);
  EXPECT_GT(result.kernels.at(0).tried.size(), 1U);
  const RunResult after = client.run({.graph = request.graph,
                                      .program = result.program,
                                      .data = request.data,
                                      .data_name = request.data_name,
                                      .save = true});
  EXPECT_TRUE(parse_safetensors(after.saved, "saved").at("mutated.x") == filled(1));
}

TEST_P(TuneOn, MeasuresARewriteThatLowersPrecisionButDoesNotMakeIt) {
  SKIP_UNLESS_AVAILABLE(GetParam());
  TuneRequest request = request_for(wide_attention_graph());
  request.search.trials = 1;
  ClientDevice device(shared_client(GetParam()));
  const TuneResult result = tune(request, device, store_);
  EXPECT_THAT(result.program->rewrites, IsEmpty());
  const TunedSuggestion suggestion = result.suggestion.value();
  EXPECT_EQ(to_string(suggestion.decision), "*.rewrite=inexact");
  EXPECT_GT(suggestion.error, 0);
  EXPECT_LT(suggestion.error, 0.01);
}

TEST_P(TuneOn, TwoRanksTuneAndCheckTogether) {
  SKIP_UNLESS_AVAILABLE(GetParam());
  TuneRequest request = request_for(data_graph("check/allreduce_inplace"), {"*.block=64", "*.block=512"});
  ClientDevice device(shared_client(GetParam(), 2));
  const TuneResult result = tune(request, device, store_);
  EXPECT_TRUE(passed(result.run.check));
  EXPECT_EQ(result.run.check.comparisons.back().rank, 1);
  EXPECT_EQ(trial_at(result, 64).time_us.has_value(), result.measured);
  EXPECT_EQ(stored(result).setup.ranks, 2);
}

INSTANTIATE_TEST_SUITE_P(Devices, TuneOn, ::testing::Values("emulator", "cuda"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace fusescope::testing
