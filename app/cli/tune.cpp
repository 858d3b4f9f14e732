#include <unistd.h>

#include <algorithm>
#include <chrono>

#include "app/cli/commands.h"
#include "app/cli/interruption.h"
#include "app/cli/json.h"
#include "app/cli/report.h"
#include "app/cli/terminal.h"
#include "app/core/run/caveats.h"
#include "app/core/run/stored_best.h"
#include "app/core/run/tuning.h"
#include "engine/layers/like.h"
#include "engine/support/text.h"
#include "profiler/tune/tune.h"

namespace fusescope::cli {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// With more, the answer is a file and not a command line.
constexpr std::size_t kMostDecisionsShown = 24;

/// Redraws often on a terminal, and prints a line now and then elsewhere.
class ProgressBar {
 public:
  explicit ProgressBar(bool measured) : measured_(measured) {}

  void operator()(const TuneProgress& progress) {
    if (progress.stage == stage_ && Clock::now() < next_) return;
    stage_ = progress.stage;
    next_ = Clock::now() + (isatty(STDERR_FILENO) != 0 ? 50ms : 2000ms);
    constexpr std::size_t kWidth = 20;
    const std::size_t planned = std::max({progress.planned, progress.done, std::size_t{1}});
    const std::string best =
        fmt::format(", best {}so far {}", measured_ ? "" : "estimate ", format_time(progress.best_us));
    print_progress(fmt::format("[{:.<{}}] {}/{} {}{}", std::string(kWidth * progress.done / planned, '#'),
                               kWidth, progress.done, planned, progress.stage,
                               progress.best_us > 0 ? best : ""));
  }

 private:
  bool measured_;
  std::string_view stage_;
  Clock::time_point next_;
};

std::string describe(const KnobValues& knobs) {
  std::vector<std::string> parts;
  for (const auto& [knob, value] : knobs) {
    if (is_in_use(knob, value)) parts.push_back(fmt::format("{}={}", name_of(knob), spell_knob(knob, value)));
  }
  return join(parts, " ");
}

std::string change(double now, double before) { return now != before ? format_change(now, before) : ""; }

void print_kernels(const TuneResult& result) {
  Table table({{"kernel"},
               {"copies", kRight},
               {"tried", kRight},
               {result.measured ? "default" : "default (estimate)", kRight},
               {result.measured ? "best" : "best (estimate)", kRight},
               {result.measured ? "change" : "estimated change", kRight},
               {"knobs"}});
  for (const TunedKernel& kernel : result.kernels) {
    table.add_row({kernel.name, kernel.copies > 1 ? std::to_string(kernel.copies) : "",
                   fmt::format("{} of {}", kernel.tried.size(), kernel.shapes),
                   format_time(kernel.default_us), format_time(kernel.time_us),
                   change(kernel.time_us, kernel.default_us), describe(kernel.knobs)});
  }
  table.print();
  if (!result.kernels.empty()) print();
}

void print_tally(const TuneResult& result, double seconds) {
  std::size_t total = 0;
  std::vector<std::string> parts;
  for (const auto& [status, count] : result.trials) {
    total += count;
    parts.push_back(fmt::format("{} {}", count, name_of(status)));
  }
  const auto id = static_cast<std::int64_t>(result.sweep);
  print(fmt::format("Sweep {}: {} in {:.1f} s ({}). `fusescope sweeps show {}` lists them.", id,
                    counted(total, "trial"), seconds, join(parts, ", "), id));
  if (result.resumed_trials > 0)
    print(fmt::format("It was resumed after {}.", counted(result.resumed_trials, "trial")));
  if (result.interrupted) print("It was interrupted. The same command resumes it.");
  if (result.out_of_time) print("It ended with its budget.");
}

void print_best(const Session& session, const TuneResult& result) {
  const auto time = [&](double us) {
    return fmt::format("{}{}{}", bound_prefix(*result.program), result.measured ? "" : "an estimated ",
                       format_time(us));
  };
  const char* const mark = result.run.check.status == CheckStatus::Unchecked ? ", unchecked" : "";
  const std::string figures =
      fmt::format("{} with a peak of {}", time(result.time_us), format_bytes(result.program->peak_bytes));
  if (result.schedule == session.schedule()) {
    print(fmt::format("{}: {}{}.", nothing_better_than("the starting schedule", result.measured), figures,
                      mark));
    return;
  }
  std::string percent = change(result.time_us, result.baseline_us);
  if (!percent.empty() && has_opaque_launch(*result.program)) percent += ", partial";
  print(fmt::format("{}{}: {}, against {} with {}{}.", result.measured ? "Best" : "Best estimate", mark,
                    figures, result.baseline_us > 0 ? time(result.baseline_us) : "a start",
                    format_bytes(result.baseline_peak_bytes), percent.empty() ? "" : " (" + percent + ")"));
  std::vector<std::string> options;
  for (const auto& [key, value] : result.schedule.decisions)
    options.push_back("--set " + shell_quoted(to_string(Decision{key, value})));
  print("  " + (options.size() <= kMostDecisionsShown
                    ? join(options, " ")
                    : counted(options.size(), "decision") + ", which -o FILE saves"));
}

void print_suggestion(const TuneResult& result) {
  if (!result.suggestion) return;
  const auto& [decision, time_us, error] = *result.suggestion;
  print(fmt::format(
      "Not applied, as it lowers precision: with --set {}, the starting schedule takes {}{}. The measured "
      "relative L2 error of what it rewrites is {:.1e}.",
      shell_quoted(to_string(decision)), result.measured ? "" : "an estimated ", format_time(time_us),
      error));
}

void print_report(const Session& session, const TuneResult& result, double seconds) {
  print_heading(session);
  print_kernels(result);
  print_tally(result, seconds);
  print_check({.schedule = result.schedule, .program = result.program, .result = result.run}, false);
  print_notes(session);
  if (!result.measured)
    print("These are the cost model's estimates, which tell few launch shapes apart. Measuring needs a GPU.");
  if (result.run.check.status != CheckStatus::Failed) print_best(session, result);
  print_suggestion(result);
}

Json encode_knobs(const KnobValues& knobs) {
  Json object = Json::object();
  for (const auto& [knob, value] : knobs) object[std::string(name_of(knob))] = value;
  return object;
}

Json encode_tuned_kernel(const TunedKernel& kernel) {
  const auto tried = [](const TunedKernel::Tried& each) {
    return Json{{"knobs", encode_knobs(each.point.resolved)},
                {"blocks", each.point.blocks},
                {"status", name_of(each.status)},
                {"time_us", nullable(each.time_us)}};
  };
  return {{"name", kernel.name},
          {"family", kernel.family},
          {"copies", kernel.copies},
          {"shapes", kernel.shapes},
          {"knobs", encode_knobs(kernel.knobs)},
          {"time_us", kernel.time_us},
          {"baseline_us", kernel.default_us},
          {"trials", list(kernel.tried, tried)}};
}

Json encode_suggestion(const std::optional<TunedSuggestion>& suggestion) {
  if (!suggestion) return {};
  return {{"decision", to_string(suggestion->decision)},
          {"time_us", suggestion->time_us},
          {"error", suggestion->error}};
}

void print_tune_json(const Session& session, const TuneResult& result, double seconds) {
  const auto known = [](double us) { return us > 0 ? Json(us) : Json(); };
  std::size_t trials = 0;
  Json statuses = Json::object();
  for (const auto& [status, count] : result.trials) {
    statuses[std::string(name_of(status))] = count;
    trials += count;
  }
  print_answer(session, {{"sweep", result.sweep},
                         {"measured", result.measured},
                         {"finished", !result.interrupted},
                         {"out_of_time", result.out_of_time},
                         {"seconds", seconds},
                         {"best", encode_schedule(result.schedule)},
                         {"check", name_of(result.run.check.status)},
                         {"time_us", known(result.time_us)},
                         {"baseline_us", known(result.baseline_us)},
                         {"peak_bytes", result.program->peak_bytes},
                         {"baseline_peak_bytes", result.baseline_peak_bytes},
                         {"trials", trials},
                         {"resumed_trials", result.resumed_trials},
                         {"statuses", statuses},
                         {"store_error", nullable(result.store_error)},
                         {"suggestion", encode_suggestion(result.suggestion)},
                         {"kernels", list(result.kernels, encode_tuned_kernel)}});
}

}  // namespace

ExitStatus tune_command(const Arguments& arguments) {
  const Clock::time_point start = Clock::now();
  Session session(arguments, "tune", Session::Device::Needed);
  const TuneRequest request =
      tune_request(session.document(), arguments.open, session.schedule(), arguments.tune);
  Store store(store_path(arguments.open.store));
  ClientDevice device(session.client());

  const Interruption interruption;
  TuneResult result = tune(request, device, store, ProgressBar(device.device().is_gpu), interruption.token());
  result.schedule = shortened_with_like(session.graph(), result.schedule, request.pinned);
  const double seconds = std::chrono::duration<double>(Clock::now() - start).count();
  const bool is_wrong = result.run.check.status == CheckStatus::Failed;

  bool is_saved = result.store_error.empty();
  if (!is_saved) print_error("the sweep was not recorded in full: " + result.store_error);
  try {
    if (!arguments.save_result.empty() && !is_wrong) session.save(arguments.save_result, result.schedule);
  } catch (const UserError& error) {
    print_error(error.what());  // the answer is still worth printing
    is_saved = false;
  }
  if (arguments.json) {
    print_tune_json(session, result, seconds);
  } else {
    print_report(session, result, seconds);
  }
  if (is_wrong) return ExitStatus::CheckFailed;
  if (!is_saved) return ExitStatus::BadInput;
  return result.interrupted ? ExitStatus::Interrupted : ExitStatus::Fine;
}

}  // namespace fusescope::cli
