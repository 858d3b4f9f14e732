#include <algorithm>

#include "app/cli/commands.h"
#include "app/cli/json.h"
#include "app/cli/report.h"
#include "app/cli/terminal.h"
#include "app/core/run/caveats.h"
#include "engine/program/roofs.h"
#include "engine/support/text.h"
#include "profiler/diagnose/investigate.h"

namespace fusescope::cli {
namespace {

/// --json has the rest.
constexpr std::size_t kMostKernelsShown = 10;
constexpr std::size_t kMostFlagsShown = 3;

/// A kernel that a model's equal layers launch several times is shown once.
struct Ranked {
  const Diagnosis* first = nullptr;
  std::size_t copies = 0;
  double gain_us = 0;
};

std::vector<Ranked> rank_kernels(const Outcome& outcome) {
  const auto identity = [&](const Diagnosis& diagnosis) {
    const Launch& launch = outcome.program->launches[diagnosis.launch];
    return std::tie(launch.facts.bytes, launch.facts.summary, source_of(launch), diagnosis.bottleneck);
  };
  std::vector<Ranked> kernels;
  for (const Diagnosis& diagnosis : outcome.diagnoses) {
    auto found = std::ranges::find_if(
        kernels, [&](const Ranked& each) { return identity(*each.first) == identity(diagnosis); });
    if (found == kernels.end()) found = kernels.insert(found, {&diagnosis});
    ++found->copies;
    found->gain_us += diagnosis.gain_us;
  }
  std::ranges::stable_sort(kernels, std::greater<>(), &Ranked::gain_us);
  return kernels;
}

std::string describe_remedy(const Diagnosis& diagnosis) {
  if (diagnosis.remedy.empty()) {
    return diagnosis.remedies_timed == 0 ? ""
                                         : fmt::format("Nothing to try: timed {}, and none was faster.",
                                                       counted(diagnosis.remedies_timed, "change"));
  }
  std::vector<std::string> flags;
  for (const Decision& decision : diagnosis.remedy)
    flags.push_back("--set " + shell_quoted(to_string(decision)));
  std::string rest;
  if (flags.size() > kMostFlagsShown) {
    rest = fmt::format(" and {} more, which --remedies saves", flags.size() - kMostFlagsShown);
    flags.resize(kMostFlagsShown);
  }
  return fmt::format("Try {}{}: {} faster when timed.", join(flags, " "), rest,
                     format_time(diagnosis.saving_us));
}

void print_diagnoses(const Outcome& outcome, std::span<const Ranked> kernels) {
  Table table({{"#", kRight},
               {"launch"},
               {"copies", kRight},
               {"time", kRight},
               {"to win, at most", kRight},
               {"bottleneck"}});
  for (const Ranked& kernel : kernels) {
    const Diagnosis& diagnosis = *kernel.first;
    table.add_row({std::to_string(diagnosis.launch), outcome.program->launches[diagnosis.launch].name,
                   kernel.copies > 1 ? std::to_string(kernel.copies) : "", format_time(diagnosis.time_us),
                   kernel.gain_us > 0 ? format_time(kernel.gain_us) : "-",
                   std::string(title_of(diagnosis.bottleneck))});
    table.add_detail(diagnosis.sentence);
    if (std::string remedy = describe_remedy(diagnosis); !remedy.empty()) table.add_detail(std::move(remedy));
  }
  table.print();
}

void print_counters(const CounterReport& report, std::span<const Ranked> kernels) {
  const auto bytes = [](double count) { return format_bytes(static_cast<std::int64_t>(count)); };
  const auto share = [](double part) { return fmt::format("{:.0f}%", 100 * part); };
  Table table({{"#", kRight},
               {"DRAM read", kRight},
               {"written", kRight},
               {"L2 hits", kRight},
               {"occupancy", kRight},
               {"sectors a load, store", kRight},
               {"bank conflicts", kRight},
               {"local", kRight},
               {"stalls"}});
  for (const Ranked& kernel : kernels) {
    const std::optional<Counters>& counters = report.launches.at(kernel.first->launch);
    if (!counters) continue;
    std::vector<std::string> stalls;
    for (const Stall& stall : counters->stalls) stalls.push_back(stall.reason + " " + share(stall.share));
    stalls.resize(std::min<std::size_t>(stalls.size(), 2));
    table.add_row(
        {std::to_string(kernel.first->launch), counters->has_dram ? bytes(counters->dram_read_bytes) : "-",
         counters->has_dram ? bytes(counters->dram_written_bytes) : "-",
         counters->has_l2 ? share(counters->l2_hit_rate) : "-", share(counters->occupancy),
         fmt::format("{:.1f}, {:.1f}", counters->sectors_per_load(), counters->sectors_per_store()),
         fmt::format("{:.0f}", counters->bank_conflicts), bytes(counters->local_bytes), join(stalls, ", ")});
  }
  table.print();
}

void print_profile(const Outcome& outcome) {
  const std::vector<Ranked> kernels = rank_kernels(outcome);
  const std::span shown = std::span(kernels).first(std::min(kernels.size(), kMostKernelsShown));
  print_diagnoses(outcome, shown);
  if (shown.size() < kernels.size())
    print(fmt::format("  and {} with less to win; --json has them all",
                      counted(kernels.size() - shown.size(), "kernel")));
  print();
  const CounterReport& report = outcome.result.counters.value();
  if (report.why_none.empty()) {
    print_counters(report, shown);
  } else {
    print(fmt::format("No counters: {}.", report.why_none));
  }
  print();
  print(fmt::format("Time: {}{}, with a {} cache", bound_prefix(*outcome.program),
                    format_time(outcome.time_us()), name_of(outcome.result.measurement->cache)));
}

/// Each remedy was checked by itself, but not with the others. The answer is worth printing whatever happens.
ExitStatus save_remedies(const std::string& path, Session& session, const Outcome& outcome) {
  try {
    const Schedule all = with_remedies(session.program(), outcome.diagnoses);
    if (all != session.schedule() &&
        session.check(job_for(session.job(), all), "checking the remedies together").failed()) {
      print_error("the remedies were not saved: together they fail the check");
      return ExitStatus::CheckFailed;
    }
    session.save(path, all);
    return session.status(outcome);
  } catch (const UserError& error) {
    print_error(error.what());
    return ExitStatus::BadInput;
  } catch (const DeviceError& error) {
    print_error(fmt::format("the remedies were not saved: {}", error.what()));
    return ExitStatus::DeviceFailed;
  }
}

void require_gpu(const DeviceInfo& device) {
  if (device.is_gpu) return;
  const std::string advice = "--worker reaches one on another machine, and `fusescope run` gives estimates";
  if (device.why_no_gpu.empty())
    throw UserError("profiling needs a GPU, and the emulator has no times or counters; " + advice);
  throw DeviceError(fmt::format("profiling needs a GPU, and {}; {}", device.why_no_gpu, advice));
}

Json encode_counters(const Counters& counters) {
  Json fields;
  for (const auto& [name, field] : kCounterFields)
    fields[std::string(name)] = counters.has(field) ? Json(counters.*field) : Json();
  fields["sectors_per_load"] = counters.sectors_per_load();
  fields["sectors_per_store"] = counters.sectors_per_store();
  fields["stalls"] = list(counters.stalls, [](const Stall& stall) {
    return Json{{"reason", stall.reason}, {"share", stall.share}};
  });
  return fields;
}

Json encode_diagnosis(const Program& program, const Diagnosis& diagnosis) {
  return {{"launch", diagnosis.launch},
          {"name", program.launches[diagnosis.launch].name},
          {"bottleneck", name_of(diagnosis.bottleneck)},
          {"sentence", diagnosis.sentence},
          {"time_us", diagnosis.time_us},
          {"gain_bound_us", diagnosis.gain_us},
          {"remedy", list(diagnosis.remedy, [](const Decision& each) { return to_string(each); })},
          {"saving_us", diagnosis.remedy.empty() ? Json() : Json(diagnosis.saving_us)},
          {"remedies_timed", diagnosis.remedies_timed}};
}

/// The launch's place on the roofline.
Json encode_roof(const Outcome& outcome, std::size_t index, const Roofs& roofs) {
  const Launch& launch = outcome.program->launches[index];
  const double time_us = outcome.launch_time_us(index);
  if (!outcome.measured() || !launch.facts.runs || launch.facts.communicates || time_us <= 0) return nullptr;
  const Pipe pipe = pipe_of(*outcome.program, launch);
  const double least_us = roofs.least_us(launch.facts.flops, static_cast<double>(launch.facts.bytes), pipe);
  return {{"name", name_of(pipe)},
          {"flops_per_us", roofs.peak(pipe) / 1e6},
          {"least_us", least_us},
          {"share", least_us / time_us}};
}

void print_profile_json(const Session& session, const Outcome& outcome) {
  Json fields = encode_run(session, outcome);
  const CounterReport report = outcome.result.counters.value_or(CounterReport{});
  const Roofs roofs = roofs_of(session.target(), session.device()->clock_mhz);
  for (std::size_t i = 0; i < outcome.program->launches.size(); ++i) {
    fields["launches"][i]["roof"] = encode_roof(outcome, i, roofs);
    const bool is_counted = i < report.launches.size() && report.launches[i];
    fields["launches"][i]["counters"] = is_counted ? encode_counters(*report.launches[i]) : Json();
  }
  fields["why_no_counters"] = nullable(report.why_none);
  fields["copy_bytes_per_us"] = session.target().copy_bytes_per_us;
  fields["diagnoses"] = list(outcome.diagnoses,
                             [&](const Diagnosis& each) { return encode_diagnosis(*outcome.program, each); });
  print_answer(session, std::move(fields));
}

}  // namespace

ExitStatus profile_command(const Arguments& arguments) {
  Session session(arguments, "profile", Session::Device::Needed);
  require_gpu(*session.device());
  Job job = session.job();
  job.count = true;
  const Outcome outcome = session.run(std::move(job));
  const ExitStatus status = !arguments.save_result.empty() && outcome.measured()
                                ? save_remedies(arguments.save_result, session, outcome)
                                : session.status(outcome);
  if (arguments.json) {
    print_profile_json(session, outcome);
    return status;
  }
  print_heading(session);
  if (outcome.measured()) print_profile(outcome);
  print_check(outcome, false);
  print_notes(session);
  return status;
}

}  // namespace fusescope::cli
