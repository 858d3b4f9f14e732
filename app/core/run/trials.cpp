#include "app/core/run/trials.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "app/core/run/runner.h"
#include "engine/explain/explain.h"
#include "profiler/measure/statistics.h"
#include "profiler/tune/fingerprint.h"

namespace fusescope {
namespace {

bool is_trusted(const Effect& effect, CheckStatus baseline) {
  return effect.check == CheckStatus::Passed ||
         (effect.check != CheckStatus::Failed && baseline == effect.check);
}

Effect effect_of(const Decision& decision, const Outcome& outcome, const Outcome& baseline) {
  const RunResult& result = outcome.result;
  Effect effect{.decision = decision,
                .time_us = outcome.time_us(),
                .baseline_us = result.baseline ? result.baseline->time.median : baseline.time_us(),
                .check = result.check.status,
                .failure = first_failure(result.check),
                .peak_bytes = outcome.program->peak_bytes,
                .launches = outcome.program->launches.size(),
                .latency_ms = outcome.latency_ms};
  effect.verdict = result.verdict.value_or(compare_estimates(effect.time_us, effect.baseline_us));
  return effect;
}

}  // namespace

Verdict compare_estimates(double time, double baseline) {
  if (std::abs(time - baseline) <= kEstimateResolution * baseline) return Verdict::Same;
  return time < baseline ? Verdict::Faster : Verdict::Slower;
}

void rank(std::vector<Effect>& effects, CheckStatus baseline) {
  std::ranges::stable_sort(effects, {}, [&](const Effect& effect) {
    return std::tuple(effect.check == CheckStatus::Failed, !is_trusted(effect, baseline), effect.time_us,
                      effect.faulted ? 0 : effect.peak_bytes);
  });
}

const Effect* best_of(const std::vector<Effect>& ranked, CheckStatus baseline) {
  const auto best = std::ranges::find_if(ranked, [&](const Effect& effect) {
    return effect.verdict == Verdict::Faster && is_trusted(effect, baseline);
  });
  return best == ranked.end() ? nullptr : &*best;
}

std::vector<Decision> every_choice(const Program& program) {
  std::vector<Decision> choices;
  for (const DecisionInfo& info : list_unweighed(program, all_knobs())) {
    for (const Choice& choice : info.choices) {
      if (choice.value != info.value) choices.push_back({info.key, choice.value});
    }
  }
  return choices;
}

void try_decision(Trials& trials, const Job& base, const Decision& decision,
                  const std::function<Outcome(const Job&)>& run) {
  if (trials.fingerprints.empty()) trials.fingerprints.insert(fingerprint(*base.program));
  ++trials.done;
  Job job;
  try {
    job = job_for(base, with_decision(base.schedule, decision));
    job.baseline = trials.baseline;
    if (trials.skips_repeats && !trials.fingerprints.insert(fingerprint(*job.program)).second) return;
    trials.effects.push_back(effect_of(decision, run(job), *trials.baseline));
  } catch (const Refused& error) {
    return trials.refused.push_back({decision, error.refusal()});
  } catch (const DeviceError& error) {  // the next trial gets a new worker
    trials.effects.push_back({.decision = decision,
                              .failure = error.what(),
                              .peak_bytes = job.program->peak_bytes,
                              .launches = job.program->launches.size(),
                              .faulted = true});
  }
  rank(trials.effects, trials.baseline->result.check.status);
}

}  // namespace fusescope
