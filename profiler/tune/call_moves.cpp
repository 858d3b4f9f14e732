#include "profiler/tune/call_moves.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "engine/explain/explain.h"
#include "profiler/tune/fingerprint.h"

namespace fusescope {
namespace {

/// A guided search leaves out calls with less than this share of the estimated time,
constexpr double kLeastShare = 0.005;
/// and what the cost model expects to take this many times as long. It knows little of the libraries.
constexpr double kPlausibleCall = 1.6;
constexpr std::size_t kMostCallsTimed = 24;
/// Of the time of the launches that it replaces.
constexpr double kLeastCallGain = 0.03;

struct CallMove {
  std::vector<Decision> decisions;
  double estimate_us = 0;  ///< Of the calls, as they are.
  Planned planned;
  std::vector<int> gone;  ///< The base's launches that it does not have.
  std::vector<int> come;
  double gain_us = 0;
};

std::vector<CallMove> open_moves(const Graph& graph, const Program& program) {
  std::map<std::string, CallMove> moves;
  for (const DecisionInfo& info : list_unweighed(program, {Knob::Impl, Knob::Rewrite})) {
    const std::optional<int> home = program.home[nodes_named(graph, info.key.node).back()];
    if (info.value != kAuto || !home) continue;
    const Launch& launch = program.launches[*home];
    for (const Choice& choice : info.choices) {
      if (choice.value == info.effective || choice.value == name_of(Word::Inexact)) continue;
      CallMove& move =
          moves[fmt::format("{}={} {}", name_of(info.key.knob), choice.value, code_key(launch.work))];
      move.decisions.push_back({info.key, choice.value});
      move.estimate_us += launch.facts.estimate_us;
    }
  }
  std::vector<CallMove> all;
  all.reserve(moves.size());
  for (auto& [key, move] : moves) all.push_back(std::move(move));
  std::ranges::stable_sort(all, std::greater<>(), &CallMove::estimate_us);
  return all;
}

/// The launches of `own` that `other` does not have.
std::vector<int> launches_only_in(const Program& own, const Program& other) {
  const auto key_of = [](const Launch& launch) { return std::pair(launch.nodes, code_key(launch.work)); };
  std::set<std::pair<std::vector<NodeId>, std::string>> others;
  for (const Launch& launch : other.launches) others.insert(key_of(launch));
  std::vector<int> launches = every_launch(own);
  std::erase_if(launches, [&](int index) { return others.contains(key_of(own.launches[index])); });
  return launches;
}

class CallSearch {
 public:
  CallSearch(TrialRunner& runner, const Planned& base) : runner_(runner), base_(base) {}

  std::vector<Decision> run() && {
    plan_moves();
    if (moves_.empty()) return {};
    time_moves();
    std::ranges::stable_sort(moves_, std::greater<>(), &CallMove::gain_us);
    std::vector<Decision> decisions;
    std::set<int> replaced;
    for (const CallMove& move : moves_) {
      const auto is_replaced = [&](int launch) { return replaced.contains(launch); };
      if (move.gain_us <= kLeastCallGain * time_us(*base_.program, base_result_, move.gone) ||
          std::ranges::any_of(move.gone, is_replaced))
        continue;
      replaced.insert(move.gone.begin(), move.gone.end());
      decisions.insert(decisions.end(), move.decisions.begin(), move.decisions.end());
    }
    return decisions;
  }

 private:
  /// Only the launches that differ are compared, as a layer's gain would drown in the noise of the whole.
  double time_us(const Program& program, const TrialResult& result, const std::vector<int>& launches) const {
    return launches.empty() ? 0
                            : time_of(runner_.completed({}, &program, result, launches)).value_or(HUGE_VAL);
  }

  void plan_moves() {
    const Program& program = *base_.program;
    std::vector<CallMove> open = open_moves(*runner_.request.graph, program);
    if (runner_.is_guided())
      std::erase_if(
          open, [&](const CallMove& move) { return move.estimate_us < kLeastShare * estimate_us(program); });
    std::vector<Schedule> schedules;
    schedules.reserve(open.size());
    for (const CallMove& move : open) schedules.push_back(with_decisions(base_.schedule, move.decisions));
    std::vector<Planned> planned = runner_.planner(base_).plan_all(schedules);
    std::set<std::string> seen{fingerprint(program)};
    for (std::size_t i = 0; i < open.size() && (!runner_.is_guided() || moves_.size() < kMostCallsTimed);
         ++i) {
      CallMove& move = open[i];
      move.planned = std::move(planned[i]);
      if (!move.planned.program || !seen.insert(fingerprint(*move.planned.program)).second) continue;
      move.gone = launches_only_in(program, *move.planned.program);
      move.come = launches_only_in(*move.planned.program, program);
      if (!runner_.is_guided() ||
          time_us(*move.planned.program, {}, move.come) <= kPlausibleCall * time_us(program, {}, move.gone))
        moves_.push_back(std::move(move));
    }
  }

  void time_moves() {
    std::vector<Planned> programs;
    std::vector<TrialRunner::BriefTiming> timings{
        {base_.program, {}, [this](const TrialResult& result) { base_result_ = result; }}};
    for (CallMove& move : moves_) {
      programs.push_back(move.planned);
      timings.push_back(
          {move.planned.program, {}, [this, &move](const TrialResult& result) { finish(move, result); }});
    }
    runner_.progress.planned += moves_.size();
    runner_.build(programs);
    runner_.time_briefly(timings);
  }

  void finish(CallMove& move, const TrialResult& result) {
    const Program& program = *move.planned.program;
    if (has_time(result.status) && has_time(base_result_.status))
      move.gain_us = time_us(*base_.program, base_result_, move.gone) - time_us(program, result, move.come);
    const std::size_t more = move.decisions.size() - 1;
    SweepTrial trial{
        .stage = "graph",
        .name = to_string(move.decisions[0]) + (more > 0 ? fmt::format(" and {} like it", more) : ""),
        .schedule = move.planned.schedule};
    if (runner_.log.find(trial) == nullptr)
      runner_.log.add(runner_.completed(std::move(trial), &program, result));
    ++runner_.progress.done;
    runner_.show_progress();
  }

  TrialRunner& runner_;
  const Planned& base_;
  TrialResult base_result_;
  std::vector<CallMove> moves_;
};

}  // namespace

std::vector<Decision> faster_calls(TrialRunner& runner, const Planned& base) {
  return CallSearch(runner, base).run();
}

}  // namespace fusescope
