#include "app/cli/commands.h"
#include "app/cli/json.h"
#include "app/cli/report.h"
#include "app/cli/terminal.h"
#include "app/core/run/caveats.h"
#include "app/core/run/own_job.h"
#include "app/core/run/stored_best.h"
#include "engine/support/text.h"

namespace fusescope::cli {
namespace {

std::string describe_registers(const KernelFacts& facts) {
  if (!facts.registers) return "";
  const std::string count = std::to_string(*facts.registers);
  return facts.spill_bytes == 0 ? count
                                : fmt::format("{} ({} spilled)", count, format_bytes(facts.spill_bytes));
}

void print_launches(const Outcome& outcome, const Target& target) {
  const bool measured = outcome.measured();
  Table table({{"#", kRight},
               {"launch"},
               {measured ? "time" : "estimate", kRight},
               {"traffic", kRight},
               {"limit", kRight},
               {"of limit", kRight},
               {"registers", kRight},
               {"shape"}});
  const std::vector<Launch>& launches = outcome.program->launches;
  for (std::size_t i = 0; i < launches.size(); ++i) {
    const Launch& launch = launches[i];
    const double time = outcome.launch_time_us(i);
    const double limit = limit_us(launch.facts.bytes, target);
    const bool bounded = launch.facts.bound_by_memory && time > 0;
    table.add_row({std::to_string(i), launch.name, !launch.facts.runs ? "not run" : format_time(time),
                   format_bytes(launch.facts.bytes), bounded ? format_time(limit) : "",
                   bounded && measured ? fmt::format("{:.0f}%", 100 * limit / time) : "",
                   describe_registers(outcome.result.kernels.at(i)), launch.facts.summary});
  }
  table.print();
}

void print_total(const Outcome& outcome) {
  const std::string_view bound = bound_prefix(*outcome.program);
  if (!outcome.measured()) {
    print(fmt::format("Estimate: {}{} by the cost model. Nothing was measured: that needs a GPU.", bound,
                      format_time(outcome.time_us())));
    return;
  }
  const Measurement& measurement = *outcome.result.measurement;
  print(fmt::format("Time: {}{} (quartiles {} to {}; span {})", bound, format_time(measurement.time.median),
                    format_time(measurement.time.low), format_time(measurement.time.high),
                    format_time(measurement.span.median)));
  print(fmt::format("      the median of {} with a {} cache, by {}",
                    counted(measurement.samples_us.size(), "run"), name_of(measurement.cache),
                    measurement.method == "cupti" ? "CUPTI" : "CUDA events, as CUPTI was not available"));
}

std::string describe_verdict(double time_us, double generated_us, Verdict verdict) {
  return fmt::format("{} against {} generated: {}", format_time(time_us), format_time(generated_us),
                     verdict == Verdict::Same
                         ? "no difference"
                         : fmt::format("{} ({})", name_of(verdict), format_change(time_us, generated_us)));
}

void print_own_kernels(const Outcome& outcome) {
  for (const auto& [launch, file] : outcome.own) {
    const std::optional<OwnTiming> timing = own_timing(outcome, launch);
    print(fmt::format(
        "Your {}: {}", file,
        timing ? describe_verdict(timing->time_us, timing->generated_us, timing->verdict) : "not timed"));
  }
  const RunResult& result = outcome.result;
  if (!outcome.own.empty() && result.verdict && outcome.program->launches.size() > 1)
    print((has_opaque_launch(*outcome.program) ? "All but the opaque ops: " : "The whole graph: ") +
          describe_verdict(outcome.time_us(), result.baseline->time.median, *result.verdict));
}

void print_offer(const Session& session, const Outcome& outcome) {
  constexpr double kWorthwhile = 0.99;  // times from different runs are no finer than this
  const std::optional<StoredBest> best = session.stored_best();
  if (!best || !outcome.own.empty() || best->schedule == session.schedule()) return;
  const bool stands = outcome.measured() && !outcome.failed();
  if (stands && best->time_us > kWorthwhile * outcome.time_us()) return;
  print();
  print("Stored best for this graph and GPU: " + describe_measurement(*best, session.graph()));
  print("  " + describe_schedule(best->schedule));
  print("  --best applies it, and --best -o FILE saves it.");
}

}  // namespace

ExitStatus run_command(const Arguments& arguments) {
  Session session(arguments, "run", Session::Device::Needed);
  const Outcome outcome = session.run(session.job());
  if (arguments.json) {
    print_answer(session, encode_run(session, outcome));
    return session.status(outcome);
  }
  print_heading(session);
  print_launches(outcome, session.target());
  print();
  print_total(outcome);
  print_own_kernels(outcome);
  print(fmt::format("Peak memory: {} beyond the inputs; {}", format_bytes(outcome.program->peak_bytes),
                    describe_total_peak(*outcome.program)));
  print_check(outcome, false);
  print_notes(session);
  print_offer(session, outcome);
  return session.status(outcome);
}

}  // namespace fusescope::cli
