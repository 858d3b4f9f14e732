#include "app/workspace/trials.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>

#include "engine/compile.h"
#include "engine/explain.h"
#include "profiler/support/hash.h"

namespace fusescope {
namespace {

/// The cost model cannot tell programs apart more finely than this.
constexpr double kEstimateResolution = 0.01;

std::string address_of(const Program& program, BufferId id) {
  const Buffer& buffer = program.buffers[id];
  return fmt::format("{}+{};", buffer.storage ? static_cast<int>(*buffer.storage) : -1, buffer.offset);
}

std::string describe(const Program& program, const Launch& launch) {
  const Kernel& kernel = launch.kernel;
  std::string text =
      fmt::format("{} {} {} {} {} {};", name_of(launch.kind), kernel.grid, kernel.block, kernel.shared_bytes,
                  launch.algorithm.value_or(0), launch.joins_before.value_or(-1));
  for (const BufferId argument : launch.arguments) text += address_of(program, argument);
  for (const TableWord& word : kernel.table) {
    text += fmt::format("{}{};", word.buffer ? address_of(program, *word.buffer) : "", word.value);
  }
  for (const std::vector<TensorRef>* tensors : {&launch.operands, &launch.results}) {
    for (const TensorRef& tensor : *tensors) {
      text += fmt::format("{}{}{}{};", address_of(program, tensor.buffer), tensor.offset,
                          to_string(tensor.type), to_string(tensor.type.strides));
    }
  }
  return text;
}

/// The program with one more decision; or nothing, and then `candidates` has the refusal.
std::optional<Program> plan_with(const Graph& graph, const Schedule& schedule, const Target& target,
                                 const Decision& decision, Candidates& candidates) {
  try {
    return compile(graph, with_decision(schedule, decision), target);
  } catch (const Refused& error) {
    candidates.refused.push_back({decision, error.refusal()});
    return std::nullopt;
  }
}

Verdict compare_estimates(double time, double baseline) {
  if (std::abs(time - baseline) <= kEstimateResolution * baseline) return Verdict::Same;
  return time < baseline ? Verdict::Faster : Verdict::Slower;
}

bool is_trusted(const Effect& effect, CheckStatus baseline) {
  return effect.check == CheckStatus::Passed ||
         (effect.check == CheckStatus::Partial && baseline == effect.check);
}

}  // namespace

std::string fingerprint(const Program& program) {
  std::string hash = std::to_string(program.peak_bytes);
  for (const Launch& launch : program.launches) {
    hash = hash_of({hash, launch.kernel.source, describe(program, launch)});
  }
  return hash;
}

Candidates vet(const Graph& graph, const Schedule& schedule, const Target& target,
               const std::vector<Decision>& decisions) {
  Candidates candidates;
  for (const Decision& decision : decisions) {
    if (plan_with(graph, schedule, target, decision, candidates)) candidates.accepted.push_back(decision);
  }
  return candidates;
}

Candidates every_candidate(const Graph& graph, const Schedule& schedule, const Target& target) {
  Candidates candidates;
  std::set<std::string> seen{fingerprint(compile(graph, schedule, target))};
  for (const DecisionInfo& info : list_decisions(graph, schedule, target)) {
    for (const Choice& choice : info.choices) {
      const Decision decision{info.key, choice.value};
      if (choice.value == info.value) continue;
      if (choice.refusal) {
        candidates.refused.push_back({decision, *choice.refusal});
      } else if (const auto program = plan_with(graph, schedule, target, decision, candidates)) {
        if (seen.insert(fingerprint(*program)).second) {
          candidates.accepted.push_back(decision);
        } else {
          ++candidates.repeats;
        }
      }
    }
  }
  return candidates;
}

Effect effect_of(const Decision& decision, const Outcome& outcome, const Outcome& baseline) {
  const RunResult& result = outcome.result;
  Effect effect{.decision = decision,
                .time_us = outcome.time_us(),
                .baseline_us = result.baseline ? result.baseline->time.median : baseline.time_us(),
                .check = result.check.status,
                .peak_bytes = outcome.program->peak_bytes,
                .launches = outcome.program->launches.size(),
                .latency_ms = outcome.latency_ms};
  effect.verdict = result.verdict.value_or(compare_estimates(effect.time_us, effect.baseline_us));
  const auto wrong = std::ranges::find(result.check.comparisons, false, &Comparison::passed);
  if (wrong != result.check.comparisons.end())
    effect.failure = fmt::format("{}: {}", wrong->name, wrong->detail);
  return effect;
}

void rank(std::vector<Effect>& effects, CheckStatus baseline) {
  std::ranges::stable_sort(effects, {}, [&](const Effect& effect) {
    return std::tuple(effect.check == CheckStatus::Failed, !is_trusted(effect, baseline), effect.time_us,
                      effect.peak_bytes);
  });
}

const Effect* best_of(const std::vector<Effect>& ranked, CheckStatus baseline) {
  const auto best = std::ranges::find_if(ranked, [&](const Effect& effect) {
    return effect.verdict == Verdict::Faster && is_trusted(effect, baseline);
  });
  return best == ranked.end() ? nullptr : &*best;
}

}  // namespace fusescope
