#include <algorithm>

#include "app/cli/commands.h"
#include "app/cli/json.h"
#include "app/cli/report.h"
#include "app/cli/terminal.h"
#include "app/core/run/caveats.h"
#include "app/core/run/trials.h"
#include "engine/support/text.h"
#include "profiler/results/capacity.h"

namespace fusescope::cli {
namespace {

std::vector<Decision> all_choices(const Session& session) {
  if (session.device()->is_gpu) require_capacity(session.graph(), session.program(), *session.device());
  print_progress("listing the choices");
  return every_choice(session.program());
}

/// Throws before anything has run if one names no node, or if the only one is refused.
std::vector<Decision> named_choices(const Session& session, const std::vector<std::string>& texts) {
  std::vector<Decision> decisions;
  for (const std::string& text : texts) decisions.push_back(parse_decision(text));
  for (const Decision& decision : decisions) {
    try {
      job_for(session.job(), with_decision(session.schedule(), decision));
    } catch (const Refused& error) {
      if (decisions.size() == 1) throw Refused(to_string(decision), error.refusal());
    }
  }
  return decisions;
}

Trials run_trials(Session& session, const std::vector<Decision>& choices, bool skips_repeats) {
  const Job base = session.job();
  Trials trials{.program = base.program,
                .baseline = std::make_shared<const Outcome>(session.run(base, "the baseline")),
                .choices = choices.size(),
                .skips_repeats = skips_repeats};
  for (const Decision& choice : choices) {
    try_decision(trials, base, choice, [&](const Job& job) {
      return session.run(job, fmt::format("{} of {}: {}", trials.done, trials.choices, to_string(choice)));
    });
  }
  return trials;
}

void print_effects(const Trials& trials) {
  const Outcome& baseline = *trials.baseline;
  const bool is_bound = has_opaque_launch(*baseline.program);
  Table table(
      {{"decision"},
       {fmt::format("{}{}", baseline.measured() ? "time" : "estimate", is_bound ? ", at least" : ""), kRight},
       {is_bound ? "partial change" : "change", kRight},
       {"verdict"},
       {"launches", kRight},
       {"peak memory", kRight},
       {"check"},
       {"took", kRight}});
  table.add_row(
      {"(baseline)", format_time(baseline.time_us()), "", "",
       std::to_string(baseline.program->launches.size()), format_bytes(baseline.program->peak_bytes),
       std::string(name_of(baseline.result.check.status)), fmt::format("{:.0f} ms", baseline.latency_ms)});
  for (const Effect& effect : trials.effects) {
    if (effect.faulted) continue;
    const bool wrong = effect.check == CheckStatus::Failed;
    table.add_row({to_string(effect.decision), format_time(effect.time_us),
                   format_change(effect.time_us, effect.baseline_us),
                   wrong ? "" : std::string(name_of(effect.verdict)), std::to_string(effect.launches),
                   format_bytes(effect.peak_bytes), wrong ? "FAILED" : std::string(name_of(effect.check)),
                   fmt::format("{:.0f} ms", effect.latency_ms)});
    if (wrong) table.add_detail(effect.failure);
  }
  table.print();
}

void print_report(const Session& session, const Trials& trials, bool all) {
  print_heading(session);
  print_effects(trials);
  print();
  for (const Effect& effect : trials.effects) {
    if (effect.faulted)
      print(fmt::format("{} did not finish: {}", to_string(effect.decision), effect.failure));
  }
  if (all) {
    print(fmt::format("Not tried: {} that would repeat a program, and {} (`fusescope decisions` says why).",
                      counted(trials.repeats(), "choice"), counted(trials.refused.size(), "refused one")));
  } else {
    for (const RefusedDecision& each : trials.refused) {
      print(fmt::format("{} is refused: {}", to_string(each.decision), to_string(each.refusal)));
    }
  }
  if (trials.baseline->result.check.status != CheckStatus::Passed) print_check(*trials.baseline, false);
  print_notes(session);
  const bool measured = trials.baseline->measured();
  const bool is_unchecked = trials.baseline->unchecked();
  if (!measured) print("These are the cost model's estimates. Measuring needs a GPU.");
  if (const Effect* best = trials.best()) {
    print(fmt::format("{}{}: --set {}", measured ? "Best" : "Best estimate",
                      is_unchecked ? ", unchecked" : "", shell_quoted(to_string(best->decision))));
  } else {
    print(fmt::format("No decision {}{} than the baseline.", is_unchecked ? "" : "that passed its check ",
                      measured ? "is faster" : "has a lower estimate"));
  }
}

ExitStatus status_of(const Session& session, const Trials& trials, bool all) {
  if (std::ranges::any_of(trials.effects, &Effect::faulted)) return ExitStatus::DeviceFailed;
  if (std::ranges::count(trials.effects, CheckStatus::Failed, &Effect::check) > 0)
    return ExitStatus::CheckFailed;
  const ExitStatus baseline = session.status(*trials.baseline);
  if (baseline != ExitStatus::Fine) return baseline;
  return all || trials.refused.empty() ? ExitStatus::Fine : ExitStatus::BadInput;
}

Json encode_effect(const Effect& effect) {
  return {{"decision", to_string(effect.decision)}, {"time_us", effect.time_us},
          {"baseline_us", effect.baseline_us},      {"verdict", name_of(effect.verdict)},
          {"peak_bytes", effect.peak_bytes},        {"launch_count", effect.launches},
          {"check", name_of(effect.check)},         {"failure", nullable(effect.failure)},
          {"latency_ms", effect.latency_ms}};
}

void print_try_json(const Session& session, const Trials& trials) {
  const auto refused = [](const RefusedDecision& each) {
    return Json{{"decision", to_string(each.decision)},
                {"refusal", to_string(each.refusal)},
                {"rule", name_of(each.refusal.rule)}};
  };
  Json effects = Json::array();
  Json errors = Json::array();
  for (const Effect& effect : trials.effects) {
    if (effect.faulted) {
      errors.push_back({{"decision", to_string(effect.decision)}, {"message", effect.failure}});
    } else {
      effects.push_back(encode_effect(effect));
    }
  }
  const Outcome& baseline = *trials.baseline;
  print_answer(session,
               {{"measured", baseline.measured()},
                {"cache", name_of(session.options().cache)},
                {"baseline",
                 {{"time_us", baseline.time_us()},
                  {"peak_bytes", baseline.program->peak_bytes},
                  {"launch_count", baseline.program->launches.size()},
                  {"check", name_of(baseline.result.check.status)}}},
                {"best", trials.best() != nullptr ? Json(to_string(trials.best()->decision)) : Json()},
                {"trials", effects},
                {"refused", list(trials.refused, refused)},
                {"errors", errors},
                {"skipped", trials.repeats()}});
}

}  // namespace

ExitStatus try_command(const Arguments& arguments) {
  const bool all = arguments.all_trials;
  if (!all && arguments.trials.empty())
    throw UserError("try needs decisions, such as add.fuse=off, or --all");
  Session session(arguments, "try", Session::Device::Needed);
  const Trials trials =
      run_trials(session, all ? all_choices(session) : named_choices(session, arguments.trials), all);
  if (arguments.json) {
    print_try_json(session, trials);
  } else {
    print_report(session, trials, all);
  }
  return status_of(session, trials, all);
}

}  // namespace fusescope::cli
