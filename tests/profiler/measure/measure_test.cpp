#include <gmock/gmock.h>

#include <barrier>
#include <cmath>
#include <random>
#include <thread>

#include "profiler/measure/statistics.h"
#include "profiler/measure/timing.h"

namespace fusescope {
namespace {

using ::testing::FieldsAre;

TEST(Quartiles, Interpolate) {
  EXPECT_THAT(quartiles_of({5, 1, 4, 2, 3}), FieldsAre(2, 3, 4));
  EXPECT_THAT(quartiles_of({0, 4}), FieldsAre(1, 2, 3));
  EXPECT_THAT(quartiles_of({7}), FieldsAre(7, 7, 7));
  EXPECT_THAT(quartiles_of({}), FieldsAre(0, 0, 0));
}

TEST(BusyTime, CountsOverlapsOnceAndGapsNever) {
  EXPECT_EQ(busy_us({{0, 20, 21}, {0, -4, 6}, {1, 1, 2}, {1, 5, 8}}), 13);
  EXPECT_EQ(busy_us({}), 0);
}

/// Of 200 comparisons between times `factor` apart, how many get `verdict`. The times drift, have outliers,
/// and come from a timer that ticks every 32 ns.
int count_verdicts(Verdict verdict, double base_us, double factor, double noise, int pairs) {
  std::mt19937 random(7);
  std::normal_distribution<double> jitter(0, noise);
  int count = 0;
  for (int trial = 0; trial < 200; ++trial) {
    const auto sample = [&](double mean) {
      return std::round(mean * (1 + jitter(random)) * (random() % 50 == 0 ? 2 : 1) / 0.032) * 0.032;
    };
    std::vector<double> times;
    std::vector<double> baseline;
    for (int pair = 0; pair < pairs; ++pair) {
      const double drifted = base_us * (1 + 0.1 * pair / pairs);
      times.push_back(sample(drifted * factor));
      baseline.push_back(sample(drifted));
    }
    count += compare_paired(times, baseline) == verdict ? 1 : 0;
  }
  return count;
}

TEST(Verdict, IsSameForEqualPrograms) {
  EXPECT_GE(count_verdicts(Verdict::Same, 100, 1, 0.01, 50), 194);
  EXPECT_GE(count_verdicts(Verdict::Same, 100, 1, 0.2, 20), 194);
  EXPECT_GE(count_verdicts(Verdict::Same, 2, 1, 0.05, 100), 194);
  EXPECT_EQ(compare_paired(std::vector(20, 0.0), std::vector(20, 0.0)), Verdict::Same);
}

TEST(Verdict, FindsAChangeOfThreePercent) {
  EXPECT_GE(count_verdicts(Verdict::Faster, 100, 0.97, 0.015, 50), 194);
  EXPECT_GE(count_verdicts(Verdict::Slower, 2, 1.03, 0.025, 100), 194);
  EXPECT_GE(count_verdicts(Verdict::Slower, 5000, 1.03, 0.003, 20), 180);
}

TEST(Verdict, IgnoresAChangeTooSmallToMatter) {
  EXPECT_EQ(compare_paired(std::vector(100, 100.3), std::vector(100, 100.0)), Verdict::Same);
}

/// Program p has two launches of `launch_us` times (p + 1), a microsecond apart.
class FakeRecorder final : public Recorder {
 public:
  explicit FakeRecorder(double launch_us) : launch_us_(launch_us) {}

  std::string method() const override { return "fake"; }
  CacheMode cache() const override { return CacheMode::Warm; }
  std::vector<std::size_t> launch_counts() const override { return {2, 2}; }

  Batch record(std::span<const int> programs) override {
    last_order.assign(programs.begin(), programs.end());
    Batch batch;
    for (const int program : programs) {
      const double length = launch_us_ * (program + 1) * (batch.runs.empty() ? first_run_factor : 1);
      batch.runs.push_back({{0, 0, length}, {1, length + 1, 2 * length + 1}});
      batch.wall_us += 2 * length + 1;
    }
    return batch;
  }

  CounterReport count(const std::function<void()>& before_run) override {
    for (int pass = 0; pass < 3; ++pass) before_run();
    return {.launches = {Counters{}, Counters{}}};
  }

  std::vector<int> last_order;
  double first_run_factor = 1;

 private:
  double launch_us_;
};

TEST(Measure, InterleavesProgramsAndSummarisesEach) {
  FakeRecorder recorder(10);
  const std::vector<Measurement> measured = measure(recorder, no_peers());
  recorder.last_order.resize(6);
  EXPECT_THAT(recorder.last_order, ::testing::ElementsAre(0, 1, 1, 0, 0, 1));
  ASSERT_EQ(measured.size(), 2);
  EXPECT_EQ(measured[0].time.median, 20);
  EXPECT_EQ(measured[0].span.median, 21);
  EXPECT_EQ(measured[1].launches.at(1).median, 20);
  EXPECT_EQ(measured[1].method, "fake");
  EXPECT_EQ(measured[1].cache, CacheMode::Warm);
}

TEST(Measure, RunsSlowProgramsLessOften) {
  const auto samples = [](double launch_us) {
    FakeRecorder recorder(launch_us);
    return measure(recorder, no_peers())[0].samples_us.size();
  };
  EXPECT_EQ(samples(1), 100);
  EXPECT_EQ(samples(100), 42);
  EXPECT_EQ(samples(1e6), 10);
}

TEST(Measure, RunsASlowProgramMoreOftenAfterAnOutlier) {
  FakeRecorder recorder(1e6);
  recorder.first_run_factor = 1.05;
  EXPECT_EQ(measure(recorder, no_peers())[0].samples_us.size(), 20);
}

class TwoThreads final : public Peers {
 public:
  struct Meeting {
    std::barrier<> barrier{2};
    std::vector<std::string> parts{2};
  };

  TwoThreads(Meeting& meeting, int rank) : meeting_(meeting), rank_(rank) {}

  int rank() const override { return rank_; }
  int rank_count() const override { return 2; }
  std::vector<std::string> exchange(std::string mine) override {
    meeting_.parts[rank_] = std::move(mine);
    meeting_.barrier.arrive_and_wait();
    std::vector<std::string> all = meeting_.parts;
    meeting_.barrier.arrive_and_wait();
    return all;
  }

 private:
  Meeting& meeting_;
  int rank_;
};

TEST(Measure, TakesTheSlowestRankAndTheSameRunsOnAll) {
  TwoThreads::Meeting meeting;
  FakeRecorder fast(1);
  FakeRecorder slow(100);
  std::jthread other([&] {
    TwoThreads peers(meeting, 1);
    measure(slow, peers);
  });
  TwoThreads peers(meeting, 0);
  const Measurement measured = measure(fast, peers)[0];
  other.join();
  EXPECT_EQ(fast.last_order, slow.last_order);
  EXPECT_EQ(measured.time.median, 200);
  EXPECT_EQ(measured.launches.at(0).median, 100);
  std::vector<std::pair<int, double>> ends;
  for (const Activity& activity : measured.timeline) ends.emplace_back(activity.rank, activity.end_us);
  EXPECT_EQ(ends, (std::vector<std::pair<int, double>>{{0, 1}, {0, 3}, {1, 100}, {1, 201}}));
}

TEST(Measure, KeepsTheTimelineOfATypicalRun) {
  FakeRecorder recorder(10);
  recorder.first_run_factor = 3;
  EXPECT_EQ(measure(recorder, no_peers())[0].timeline.at(1).end_us, 21);
}

TEST(Measure, CountsOnOneRankWhileTheOthersKeepInStep) {
  TwoThreads::Meeting meeting;
  std::array<int, 2> checkpoints{};
  const auto count = [&](int rank) {
    TwoThreads peers(meeting, rank);
    FakeRecorder recorder(1);
    return count_on_first_rank(recorder, peers, [&] {
      peers.exchange({});
      ++checkpoints[rank];
    });
  };
  std::jthread other([&] { EXPECT_FALSE(count(1)); });
  EXPECT_EQ(count(0)->launches.size(), 2);
  other.join();
  EXPECT_THAT(checkpoints, ::testing::ElementsAre(3, 3));
}

}  // namespace
}  // namespace fusescope
