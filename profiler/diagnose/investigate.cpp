#include "profiler/diagnose/investigate.h"

#include <algorithm>
#include <map>
#include <set>

#include "engine/plan.h"
#include "engine/support/text.h"
#include "profiler/diagnose/remedies.h"
#include "profiler/measure/statistics.h"
#include "profiler/tune/fingerprint.h"
#include "profiler/tune/trial_runner.h"

namespace fusescope {
namespace {

/// Planning and timing a remedy each cost about as much as the graph has nodes. This is the allowance for
/// all.
constexpr std::size_t kNodesForRemedies = 100'000;
constexpr std::size_t kFewestRemedies = 12;
constexpr std::size_t kMostRemedies = 48;
/// A remedy must take this share off what it changes, and beat a likelier one by as much.
constexpr double kWorthAClick = 0.02;
/// The cost model is too rough to drop a remedy, unless it finds it this many times as slow.
constexpr double kHopeless = 3;

struct SlowKernel {
  RepeatedLaunch launch;
  Bottleneck bottleneck = Bottleneck::Unknown;
  double possible_gain_us = 0;
};

struct Candidate {
  const SlowKernel* kernel = nullptr;
  Remedy remedy;
  std::shared_ptr<const Program> program;
};

struct Saving {
  double us = 0;
  double before_us = 0;  ///< Of the launches that changed.
};

/// A kernel at its limit can still gain, if what it reads need not have been stored.
std::vector<SlowKernel> kernels_to_improve(const Program& program,
                                           const std::vector<DistinctKernel>& distinct,
                                           const std::vector<Diagnosis>& diagnoses) {
  std::vector<SlowKernel> kernels;
  std::set<int> seen;
  for (const Diagnosis& diagnosis : diagnoses) {
    if (seen.contains(diagnosis.launch)) continue;
    const RepeatedLaunch launch = with_copies(program, distinct, diagnosis.launch);
    seen.insert(launch.copies.begin(), launch.copies.end());
    double each =
        diagnosis.bottleneck == Bottleneck::Library ? kWorthAClick * diagnosis.time_us : diagnosis.gain_us;
    for (const NodeId node : intermediates_read(program, diagnosis.launch))
      each += static_cast<double>(dense_bytes(program.plan->flow.graph[node].type)) /
              program.plan->target.copy_bytes_per_us;
    kernels.push_back({launch, diagnosis.bottleneck, each * static_cast<double>(launch.copies.size())});
  }
  std::ranges::stable_sort(kernels, std::greater<>(), &SlowKernel::possible_gain_us);
  return kernels;
}

bool has_launch(const Program& program, const Launch& launch) {
  return std::ranges::any_of(program.launches, [&](const Launch& each) {
    return each.nodes == launch.nodes && code_key(each.work) == code_key(launch.work);
  });
}

/// A remedy such as `*.block=auto` suits many kernels, but its saving can be had only once. It goes to the
/// first kernel that it changes.
std::vector<Candidate> plan_candidates(const Program& program, const std::vector<SlowKernel>& kernels) {
  const std::size_t most =
      std::clamp(kNodesForRemedies / (program.home.size() + 1), kFewestRemedies, kMostRemedies);
  std::vector<Candidate> candidates;
  std::vector<Schedule> schedules;
  for (const SlowKernel& kernel : kernels) {
    if (candidates.size() >= most) break;
    for (Remedy& remedy : remedies_for(program, kernel.launch, kernel.bottleneck)) {
      schedules.push_back(with_decisions(program.plan->schedule, remedy));
      candidates.push_back({&kernel, std::move(remedy)});
    }
  }
  std::vector<Planned> planned = Planner{program}.plan_all(schedules);
  std::set<std::string> seen{fingerprint(program)};
  std::vector<Candidate> kept;
  for (std::size_t i = 0; i < planned.size(); ++i) {
    if (!planned[i].program || estimate_us(*planned[i].program) > kHopeless * estimate_us(program)) continue;
    const Launch& launch = program.launches[candidates[i].kernel->launch.copies.front()];
    if (!launch.facts.communicates && has_launch(*planned[i].program, launch)) continue;
    if (!seen.insert(fingerprint(*planned[i].program)).second) continue;
    candidates[i].program = std::move(planned[i].program);
    kept.push_back(std::move(candidates[i]));
  }
  return kept;
}

/// Each run's time in the launches of `program` that `other` does not have.
std::vector<double> own_samples(const Program& program, const Measurement& measurement,
                                const Program& other) {
  std::vector<int> own = every_launch(program);
  std::erase_if(own, [&](int launch) { return has_launch(other, program.launches[launch]); });
  return samples_of(measurement, own);
}

/// A small kernel's gain would drown in a large graph's noise, so it is judged on the launches that changed.
/// The whole graph must be no slower.
std::optional<Saving> saving_of(const Program& before, const Measurement& old_times, const Program& after,
                                const Measurement& new_times) {
  if (old_times.samples_us.size() != new_times.samples_us.size())
    return std::nullopt;  // they were not in turns
  std::vector<double> old_samples = own_samples(before, old_times, after);
  std::vector<double> new_samples = own_samples(after, new_times, before);
  const Verdict whole = compare_paired(new_times.samples_us, old_times.samples_us);
  if (whole == Verdict::Slower) return std::nullopt;
  const double changed_us = quartiles_of(old_samples).median;
  if (whole == Verdict::Faster)
    return Saving{old_times.time.median - new_times.time.median,
                  changed_us > 0 ? changed_us : old_times.time.median};
  if (changed_us == 0 || compare_paired(new_samples, old_samples) != Verdict::Faster) return std::nullopt;
  return Saving{changed_us - quartiles_of(new_samples).median, changed_us};
}

std::int64_t traffic_of(const Program& program) {
  std::int64_t bytes = 0;
  for (const Launch& launch : program.launches) bytes += launch.facts.bytes;
  return bytes;
}

void adopt_remedy(Diagnosis& diagnosis, const Candidate& candidate, double saving_us,
                  const Program& program) {
  diagnosis.remedy = candidate.remedy;
  diagnosis.saving_us = saving_us;
  diagnosis.gain_us =
      std::max(diagnosis.gain_us, saving_us / static_cast<double>(candidate.kernel->launch.copies.size()));
  const std::int64_t needless = traffic_of(program) - traffic_of(*candidate.program);
  if (diagnosis.bottleneck != Bottleneck::AtLimit || needless <= 0) return;
  diagnosis.bottleneck = Bottleneck::ExtraTraffic;
  diagnosis.sentence = fmt::format(
      "It runs at the limit, but the graph need not move so much: {} of its {} goes through memory for "
      "values that could stay on chip.",
      format_bytes(needless), format_bytes(traffic_of(program)));
}

std::vector<std::optional<Measurement>> time_on_worker(
    Client& client, const RunRequest& request, const std::vector<std::shared_ptr<const Program>>& programs,
    const std::stop_token& stop) {
  std::set<std::string> sources;
  for (const auto& program : programs) {
    for (const Launch& launch : program->launches) {
      if (!source_of(launch).empty()) sources.insert(source_of(launch));
    }
  }
  client.build({sources.begin(), sources.end()}, stop);
  std::vector<std::optional<Measurement>> measurements;
  const TimingRequest timing{.graph = request.graph,
                             .programs = programs,
                             .cache = request.cache,
                             .data = request.data,
                             .data_name = request.data_name};
  client.time(timing, [&](Timing each) { measurements.push_back(std::move(each.measurement)); }, stop);
  return measurements;
}

}  // namespace

std::vector<Diagnosis> investigate(const std::shared_ptr<const Program>& program, const Target& target,
                                   const RunResult& result, const TimeInTurns& time, const IsRight& is_right,
                                   double clock_mhz) {
  const Plan& plan = *program->plan;
  std::vector<Diagnosis> diagnoses = diagnose(*program, target, result, clock_mhz);
  const std::vector<DistinctKernel> distinct = distinct_kernels(plan.flow.graph, plan.schedule, *program);
  const std::vector<SlowKernel> kernels = kernels_to_improve(*program, distinct, diagnoses);
  const std::vector<Candidate> candidates = plan_candidates(*program, kernels);
  if (candidates.empty()) return diagnoses;

  std::vector programs{program};
  for (const Candidate& candidate : candidates) programs.push_back(candidate.program);
  const std::vector<std::optional<Measurement>> times = time(programs);

  std::map<int, Diagnosis*> by_launch;
  for (Diagnosis& diagnosis : diagnoses) by_launch[diagnosis.launch] = &diagnosis;
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    if (!times.at(0) || !times.at(i + 1)) continue;
    const std::optional<Saving> saving =
        saving_of(*program, *times[0], *candidates[i].program, *times[i + 1]);
    std::optional<bool> right;  // only a remedy that would be offered is checked
    for (const int launch : candidates[i].kernel->launch.copies) {
      if (!by_launch.contains(launch)) continue;
      Diagnosis& diagnosis = *by_launch[launch];
      ++diagnosis.remedies_timed;
      if (!saving ||
          saving->us <= diagnosis.saving_us + kWorthAClick * (saving->before_us - diagnosis.saving_us))
        continue;
      if (!right) right = is_right(candidates[i].program);
      if (*right) adopt_remedy(diagnosis, candidates[i], saving->us, *program);
    }
  }
  std::ranges::stable_sort(diagnoses, std::greater<>(), &Diagnosis::gain_us);
  return diagnoses;
}

std::vector<Diagnosis> investigate(const RunRequest& request, const RunResult& result, Client& client,
                                   const Client::Progress& progress, const std::stop_token& stop) {
  const Target target = client.device().target;
  const double clock_mhz = client.device().clock_mhz;
  const auto time = [&](const auto& programs) {
    if (progress) progress("timing " + counted(programs.size() - 1, "remedy", "remedies"));
    return time_on_worker(client, request, programs, stop);
  };
  const auto is_right = [&](const std::shared_ptr<const Program>& program) {
    if (progress) progress("checking a remedy");
    const RunRequest check{.graph = request.graph,
                           .program = program,
                           .time = false,
                           .data = request.data,
                           .data_name = request.data_name};
    const CheckStatus status = client.run(check, {}, stop).check.status;
    return status == CheckStatus::Passed || (status == CheckStatus::Partial && result.check.status == status);
  };
  try {
    return investigate(request.program, target, result, time, is_right, clock_mhz);
  } catch (const DeviceError& error) {
    std::vector<Diagnosis> diagnoses = diagnose(*request.program, target, result, clock_mhz);
    diagnoses.at(0).sentence += fmt::format(" No remedy could be timed: {}", error.what());
    return diagnoses;
  }
}

Schedule with_remedies(const Program& program, const std::vector<Diagnosis>& diagnoses) {
  Schedule schedule = program.plan->schedule;
  for (const Diagnosis& diagnosis : diagnoses) {
    Schedule changed = with_decisions(schedule, diagnosis.remedy);
    if (changed != schedule && Planner{program}.plan(changed).program) schedule = std::move(changed);
  }
  return schedule;
}

}  // namespace fusescope
