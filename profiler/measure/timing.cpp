#include "profiler/measure/timing.h"

#include <algorithm>
#include <boost/core/demangle.hpp>
#include <cmath>
#include <limits>
#include <map>

#include "profiler/measure/statistics.h"
#include "profiler/support/wire.h"

namespace fusescope {
namespace {

constexpr int kFirstRounds = 10;               // with fewer, compare_paired can find nothing
constexpr int kFewestRoundsWithOutliers = 20;  // with fewer, one of them can hide a change
constexpr double kOutlier = 0.015;
constexpr int kMostRounds = 100;
constexpr double kBudgetUs = 25'000;
constexpr int kRunsBeforeCutOff = 2;
constexpr int kRunsAfterCutOff = 5;

struct RunTimes {
  double busy_us = 0;
  double span_us = 0;
  std::vector<double> launches_us;
};

/// A round runs each program once. Every other round goes backwards, so that neither drift nor what ran just
/// before favours one of them.
std::vector<int> turns(int programs, int rounds) {
  std::vector<int> order;
  for (int round = 0; round < rounds; ++round) {
    for (int turn = 0; turn < programs; ++turn) order.push_back(round % 2 == 0 ? turn : programs - 1 - turn);
  }
  return order;
}

int agree_on_rounds(double round_us, int fewest, Peers& peers) {
  for (const std::string& theirs : peers.exchange(wire::encode(round_us))) {
    round_us = std::max(round_us, wire::decode<double>(theirs));
  }
  const int rounds = static_cast<int>(std::clamp<double>(kBudgetUs / round_us, fewest, kMostRounds));
  return rounds + rounds % 2;
}

/// A launch that starts early mostly waits for the one before it on its stream, so its time counts from the
/// end of that.
Trace without_early_starts(Trace trace) {
  std::ranges::stable_sort(trace, {}, &Interval::launch);
  std::map<int, double> earlier_ends;  // by stream
  for (auto first = trace.begin(); first != trace.end();) {
    const auto end =
        std::find_if(first, trace.end(), [&](const Interval& each) { return each.launch != first->launch; });
    const std::span own(first, end);
    for (Interval& each : own) {
      if (const auto earlier = earlier_ends.find(each.stream); earlier != earlier_ends.end())
        each.start_us = std::clamp(earlier->second, each.start_us, each.end_us);
    }
    for (const Interval& each : own)
      earlier_ends[each.stream] = std::max(earlier_ends[each.stream], each.end_us);
    first = end;
  }
  return trace;
}

RunTimes times_of(const Trace& trace, std::size_t launches) {
  RunTimes times{.busy_us = busy_us(trace)};
  if (!trace.empty()) {
    times.span_us = std::ranges::max(trace, {}, &Interval::end_us).end_us -
                    std::ranges::min(trace, {}, &Interval::start_us).start_us;
  }
  std::vector<Trace> by_launch(launches);
  for (const Interval& interval : without_early_starts(trace))
    by_launch.at(interval.launch).push_back(interval);
  for (const Trace& own : by_launch) times.launches_us.push_back(busy_us(own));
  return times;
}

/// Takes each run whole from the rank that was busy longest in it, so that its launches add up.
std::vector<RunTimes> on_slowest_rank(const std::vector<RunTimes>& mine, Peers& peers) {
  std::vector<RunTimes> slowest;
  for (const std::string& encoded : peers.exchange(wire::encode(mine))) {
    const auto theirs = wire::decode<std::vector<RunTimes>>(encoded);
    if (slowest.empty()) slowest = theirs;
    for (std::size_t run = 0; run < slowest.size(); ++run) {
      if (theirs.at(run).busy_us > slowest[run].busy_us) slowest[run] = theirs[run];
    }
  }
  return slowest;
}

Measurement summarise(const std::vector<RunTimes>& runs, const Recorder& recorder) {
  const auto column = [&runs](const auto& pick) {
    std::vector<double> values(runs.size());
    std::ranges::transform(runs, values.begin(), pick);
    return values;
  };
  Measurement measurement{.method = recorder.method(), .cache = recorder.cache()};
  measurement.samples_us = column(&RunTimes::busy_us);
  measurement.time = quartiles_of(measurement.samples_us);
  measurement.span = quartiles_of(column(&RunTimes::span_us));
  for (std::size_t launch = 0; launch < runs.front().launches_us.size(); ++launch) {
    measurement.launch_samples_us.push_back(
        column([launch](const RunTimes& run) { return run.launches_us[launch]; }));
    measurement.launches.push_back(quartiles_of(measurement.launch_samples_us.back()));
  }
  return measurement;
}

/// Without its parameters.
std::string readable(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return symbol;
  std::string name = boost::core::demangle(symbol.c_str());
  if (name.starts_with("void ")) name.erase(0, 5);
  return name.substr(0, name.rfind('('));
}

/// `mine` are this rank's traces of the measurement's runs.
std::vector<Activity> timeline_of(const Measurement& measurement, const std::vector<Trace>& mine,
                                  Peers& peers) {
  const std::vector<double>& samples = measurement.samples_us;
  const auto typical = std::ranges::min_element(
      samples, {}, [&](double sample) { return std::abs(sample - measurement.time.median); });
  std::vector<Activity> timeline;
  int rank = 0;
  for (const std::string& encoded : peers.exchange(wire::encode(mine.at(typical - samples.begin())))) {
    auto trace = wire::decode<Trace>(encoded);
    std::ranges::stable_sort(trace, {}, &Interval::start_us);
    for (const Interval& each : trace) {
      const double origin = trace.front().start_us;
      timeline.push_back({rank, each.stream, each.launch, readable(each.name), each.start_us - origin,
                          each.end_us - origin});
    }
    ++rank;
  }
  return timeline;
}

bool has_outlier(const Measurement& measurement) {
  const double median = measurement.time.median;
  return std::ranges::any_of(measurement.samples_us, [median](double sample) {
    return std::abs(sample - median) > kOutlier * median;
  });
}

bool beats(const RunTimes& run, const Threshold& threshold) {
  double total = 0;
  for (const int launch : threshold.launches) total += run.launches_us.at(launch);
  return total <= threshold.time_us;
}

}  // namespace

double busy_us(const Trace& trace) {
  std::vector<std::pair<double, double>> spans;
  spans.reserve(trace.size());
  for (const Interval& interval : trace) spans.emplace_back(interval.start_us, interval.end_us);
  std::ranges::sort(spans);
  double total = 0;
  double covered_until = std::numeric_limits<double>::lowest();
  for (const auto& [start, end] : spans) {
    total += std::max(0.0, end - std::max(start, covered_until));
    covered_until = std::max(covered_until, end);
  }
  return total;
}

std::vector<Measurement> measure(Recorder& recorder, Peers& peers) {
  const std::vector<std::size_t> launch_counts = recorder.launch_counts();
  const int programs = static_cast<int>(launch_counts.size());
  recorder.record(turns(programs, 1));  // pays for whatever is loaded on first use

  std::vector<std::vector<RunTimes>> runs(programs);
  std::vector<std::vector<Trace>> traces(programs);
  std::vector<Measurement> measurements(programs);
  const auto add_rounds = [&](int rounds) {
    const std::vector<int> order = turns(programs, rounds);
    Recorder::Batch batch = recorder.record(order);
    for (std::size_t run = 0; run < order.size(); ++run) {
      runs[order[run]].push_back(times_of(batch.runs.at(run), launch_counts[order[run]]));
      traces[order[run]].push_back(std::move(batch.runs[run]));
    }
    for (int i = 0; i < programs; ++i) measurements[i] = summarise(on_slowest_rank(runs[i], peers), recorder);
    return batch.wall_us / rounds;
  };
  const double round_us = add_rounds(kFirstRounds);
  const int fewest =
      std::ranges::any_of(measurements, has_outlier) ? kFewestRoundsWithOutliers : kFirstRounds;
  if (const int more = agree_on_rounds(round_us, fewest, peers) - kFirstRounds; more > 0) add_rounds(more);
  for (int i = 0; i < programs; ++i)
    measurements[i].timeline = timeline_of(measurements[i], traces[i], peers);
  return measurements;
}

std::optional<CounterReport> count_on_first_rank(Recorder& recorder, Peers& peers,
                                                 const std::function<void()>& checkpoint) {
  if (peers.rank() != 0) {
    while (!peers.exchange({}).front().empty()) checkpoint();
    return std::nullopt;
  }
  CounterReport report = recorder.count([&] {
    peers.exchange("another run");
    checkpoint();
  });
  peers.exchange({});
  return report;
}

Timing measure_briefly(Recorder& recorder, int program, std::span<const Threshold> thresholds, Peers& peers) {
  const std::size_t launches = recorder.launch_counts().at(program);
  const auto record = [&](int count) {
    std::vector<RunTimes> mine;
    for (const Trace& trace : recorder.record(std::vector(count, program)).runs)
      mine.push_back(times_of(trace, launches));
    return on_slowest_rank(mine, peers);
  };
  std::vector<RunTimes> runs = record(1 + kRunsBeforeCutOff);
  runs.erase(runs.begin());  // it paid for whatever is loaded on first use
  const bool cut_off =
      !thresholds.empty() && std::ranges::none_of(thresholds, [&](const Threshold& threshold) {
        return std::ranges::any_of(runs, [&](const RunTimes& run) { return beats(run, threshold); });
      });
  if (!cut_off) std::ranges::move(record(kRunsAfterCutOff), std::back_inserter(runs));
  return {summarise(runs, recorder), cut_off};
}

}  // namespace fusescope
