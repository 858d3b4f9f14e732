#include "profiler/tune/tune.h"

#include <algorithm>
#include <cmath>

#include "engine/compile.h"
#include "engine/support/error.h"
#include "engine/support/text.h"
#include "profiler/results/capacity.h"
#include "profiler/results/inexact_error.h"
#include "profiler/support/hash.h"
#include "profiler/tune/call_moves.h"
#include "profiler/tune/kernel_tuner.h"
#include "profiler/tune/moves.h"
#include "profiler/tune/validate.h"

namespace fusescope {
namespace {

/// A move is followed up if, with its new kernels still untuned, it gains this share of the graph's time.
constexpr double kPromisingGain = 0.015;
constexpr double kMoveCutOff = 1.1;
/// A guided search gives up on the moves after this many have come to nothing.
constexpr int kMostFailedMoves = 2;

/// A sweep is resumed only if it would have tried the same. More time does not make it another sweep.
SweepSetup setup_of(const TuneRequest& request, const DeviceInfo& device) {
  std::string asked = fmt::format("trials={}", request.search.trials);
  for (const auto& [key, value] : request.pinned.decisions)
    asked += " set=" + to_string(Decision{key, value});
  for (const Decision& decision : request.sweep) asked += " sweep=" + to_string(decision);
  if (!request.kernel.empty()) asked += " kernel=" + request.kernel;
  if (request.max_peak_bytes) asked += fmt::format(" max-memory={}", *request.max_peak_bytes);
  if (!request.data.empty()) asked += " data=" + hash_of({request.data});
  return {.graph_file = request.graph->file,
          .graph_hash = request.graph_hash,
          .graph_content = request.graph_content,
          .device = device.name,
          .driver = device.driver,
          .compiler = device.compiler,
          .ranks = device.ranks,
          .cache = request.cache,
          .measured = device.is_gpu,
          .strategy = std::string(name_of(request.search.strategy)),
          .seed = request.search.seed,
          .request = asked};
}

/// The time that the candidates save over the default shapes.
double saving_us(const Batch& batch) {
  double total = 0;
  for (const auto& [kernel, record, point] : batch) {
    const double saved = record->time_us(0) - record->time_us(point);
    if (std::isfinite(saved)) total += saved * kernel.copies();
  }
  return total;
}

class Tuner {
 public:
  Tuner(TrialRunner& runner, Planned start, Planned base)
      : runner_(runner), kernels_(runner), start_(std::move(start)), base_(std::move(base)), best_(base_) {}

  TuneResult run(const std::stop_token& interruption) && {
    try_base(base_);
    try {
      if (runner_.request.kernel.empty() && runner_.request.sweep.empty() && !runner_.must_stop())
        try_calls();
      if (runner_.request.kernel.empty() && !runner_.must_stop()) try_moves();
    } catch (const Cancelled&) {
      runner_.log.commit();
    }
    const bool was_stopped = runner_.must_stop();
    if (!checked_) check_start();
    TuneResult result{.sweep = runner_.log.id(),
                      .measured = runner_.info.is_gpu,
                      .interrupted = was_stopped && interruption.stop_requested(),
                      .out_of_time = was_stopped && !interruption.stop_requested(),
                      .resumed_trials = runner_.log.resumed_trials(),
                      .schedule = best_.schedule,
                      .program = best_.program,
                      .run = checked_.value().run,
                      .time_us = checked_.value().time_us,
                      .baseline_us = baseline_us_,
                      .baseline_peak_bytes = start_.program->peak_bytes,
                      .kernels = kernels_.report(base_, best_.schedule)};
    if (!was_stopped) result.suggestion = measure_suggestion();
    if (!result.interrupted) runner_.log.finish();
    for (const SweepTrial& trial : runner_.log.trials()) ++result.trials[trial.status];
    result.store_error = runner_.log.error();
    return result;
  }

 private:
  /// Tunes the base's kernels, and keeps the outcome if it is right and faster than the best so far.
  bool try_base(const Planned& base) {
    kernels_.search(base);
    runner_.show_progress("checking");
    const std::optional<CheckedProgram> checked = kernels_.check_best(base, best_);
    if (!checked || !checked->beats_rival) return false;
    base_ = base;
    keep(*checked, checked->rival_us);
    return true;
  }

  void check_start() {
    runner_.show_progress("checking");
    const CheckedProgram checked = runner_.check_or_throw(best_);
    runner_.record(checked);
    if (is_right(checked.result.status)) kernels_.mark_right(base_, checked);
    keep(checked, checked.time_us);
  }

  /// `old_best_us` is what the best so far took beside it.
  void keep(const CheckedProgram& checked, double old_best_us) {
    baseline_us_ = best_.schedule == start_.schedule ? old_best_us : time_start();
    best_ = checked.planned;
    checked_ = checked;
    runner_.progress.best_us = checked.time_us;
    SweepBest best{
        .schedule = best_.schedule, .status = checked.result.status, .peak_bytes = best_.program->peak_bytes};
    if (is_right(best.status)) best.best_us = checked.time_us;
    if (is_right(best.status) && baseline_us_ > 0) best.baseline_us = baseline_us_;
    runner_.log.set_best(best);
  }

  /// 0 if it cannot be timed, as when it needs more memory than the GPU has.
  double time_start() {
    if (baseline_us_ > 0) return baseline_us_;
    const std::vector<TrialResult> results = runner_.time_in_turns({start_});
    return results.empty() ? 0 : time_of(runner_.completed({}, start_.program.get(), results[0])).value_or(0);
  }

  void try_calls() {
    runner_.show_progress("implementations");
    const std::vector<Decision> decisions = faster_calls(runner_, base_);
    if (decisions.empty() || runner_.must_stop()) return;
    const Planned base = runner_.planner(base_).plan(with_decisions(base_.schedule, decisions));
    if (base.program) try_base(base);
  }

  std::optional<TunedSuggestion> measure_suggestion() {
    if (base_.program->suggested.empty() || !runner_.request.kernel.empty()) return std::nullopt;
    TunedSuggestion suggestion{
        .decision = {{std::string(kEveryNode), Knob::Rewrite}, std::string(name_of(Word::Inexact))}};
    // The tuned shapes of the kernels that it replaces would keep it from being made.
    const Planned planned = runner_.planner(base_).plan(with_decision(start_.schedule, suggestion.decision));
    if (!planned.program) return std::nullopt;
    runner_.show_progress("suggestions");
    const CheckedProgram checked = runner_.check(planned);
    const std::optional<double> error = inexact_error(*planned.program, checked.run.check);
    if (!is_right(checked.result.status) || !error) return std::nullopt;
    suggestion.time_us = checked.time_us;
    suggestion.error = *error;
    return suggestion;
  }

  void try_moves() {
    runner_.show_progress("decisions");
    int failed = 0;
    for (const auto& [share, decision] : time_moves(promising_moves(runner_.request, base_))) {
      if (runner_.must_stop() || (runner_.is_guided() && failed == kMostFailedMoves)) break;
      const Planned base = runner_.planner(base_).plan(with_decision(base_.schedule, decision));
      if (base.program && !try_base(base)) ++failed;
    }
  }

  /// The moves that are worth following up, by the share of the time that they gain. A move keeps the knobs
  /// of the kernels that it leaves alone, and is not charged for the tuning that it undoes.
  std::multimap<double, Decision, std::greater<>> time_moves(const std::vector<Move>& moves) {
    if (moves.empty()) return {};
    std::vector<SweepTrial> trials;
    std::vector<double> savings_us;
    const auto add = [&](std::string name, const Planned& planned) {
      const Batch best = planned.program ? kernels_.best_of(planned) : Batch{};
      trials.push_back(
          {.stage = "graph", .name = std::move(name), .schedule = with_shapes(planned.schedule, best)});
      savings_us.push_back(saving_us(best));
      if (!planned.program && runner_.log.find(trials.back()) == nullptr)
        runner_.log.add(runner_.completed(trials.back(), nullptr, {TrialStatus::Refused, planned.refusal}));
    };
    add("no change", base_);
    for (const Move& move : moves) add(to_string(move.decision), move.planned);
    runner_.log.commit();
    time_trials(trials, kMoveCutOff * (runner_.progress.best_us + savings_us[0]));

    const auto logged_us = [&](std::size_t i) {
      const SweepTrial* trial = runner_.log.find(trials[i]);
      return trial != nullptr ? time_of(*trial) : std::nullopt;
    };
    std::multimap<double, Decision, std::greater<>> gains;
    const std::optional<double> now_us = logged_us(0);
    for (std::size_t i = 1; now_us && i < trials.size(); ++i) {
      const std::optional<double> time_us = logged_us(i);
      const double share = time_us ? 1 - (*time_us + savings_us[i] - savings_us[0]) / *now_us : 0;
      if (share >= kPromisingGain) gains.emplace(share, moves[i - 1].decision);
    }
    return gains;
  }

  /// Times those that are not in the log yet, and cuts off any that is slower than `bar_us`.
  void time_trials(std::vector<SweepTrial> trials, double bar_us) {
    std::erase_if(trials, [&](const SweepTrial& trial) { return runner_.log.find(trial) != nullptr; });
    runner_.progress.planned += trials.size();
    std::vector<Schedule> schedules;
    std::ranges::transform(trials, std::back_inserter(schedules), &SweepTrial::schedule);
    const std::vector<Planned> programs = runner_.planner(best_).plan_all(schedules);
    runner_.build(programs);

    const std::int64_t allowed_spill = runner_.spill_bytes(*base_.program, every_launch(*base_.program));
    std::vector<TrialRunner::BriefTiming> timings;
    for (std::size_t i = 0; i < programs.size(); ++i) {
      const Program* program = programs[i].program.get();
      const SweepTrial& trial = trials[i];
      const auto finish = [this, program, &trial](const TrialResult& result) {
        runner_.log.add(runner_.completed(trial, program, result));
        ++runner_.progress.done;
        runner_.show_progress();
      };
      if (program == nullptr) {
        finish({TrialStatus::Refused, programs[i].refusal});
      } else if (const auto why = runner_.why_not_time(*program, every_launch(*program), allowed_spill)) {
        finish(*why);
      } else {
        timings.push_back({programs[i].program, {}, finish});
        if (bar_us > 0) timings.back().thresholds.push_back({every_launch(*program), bar_us});
      }
    }
    runner_.time_briefly(timings);
  }

  TrialRunner& runner_;
  KernelTuner kernels_;
  const Planned start_;
  Planned base_;
  Planned best_;  ///< `base_`, with or without tuned launch knobs.
  std::optional<CheckedProgram>
      checked_;  ///< Of `best_`. The first base is checked only if nothing beats it.
  double baseline_us_ = 0;
};

}  // namespace

TuneResult tune(const TuneRequest& request, TuningDevice& device, Store& store,
                const OnTuneProgress& progress, const std::stop_token& stop) {
  const DeviceInfo& info = device.device();
  const Planned start{request.pinned,
                      std::make_shared<const Program>(compile(*request.graph, request.pinned, info.target))};
  validate(request, *start.program);
  const Planned base = fit_under_cap(request, start, progress, stop);
  if (info.is_gpu) require_capacity(*request.graph, *base.program, info);

  TrialLog log(store, setup_of(request, info), request.resume);
  TrialRunner runner(request, device, log, base, progress, stop);
  try {
    return Tuner(runner, start, base).run(stop);
  } catch (const NoWorker& error) {
    log.commit();
    if (log.trials().empty() || !log.error().empty()) throw;
    throw NoWorker(fmt::format("{}\nSweep {} is in the store with its {}, and the same request resumes it",
                               error.what(), static_cast<std::int64_t>(log.id()),
                               counted(log.trials().size(), "trial")));
  }
}

}  // namespace fusescope
