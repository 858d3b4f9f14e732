#include "app/cli/session.h"

#include <algorithm>

#include "app/cli/commands.h"
#include "app/cli/terminal.h"
#include "app/core/run/own_job.h"
#include "app/core/run/stored_best.h"
#include "engine/program/known_targets.h"
#include "engine/support/text.h"

namespace fusescope::cli {
namespace {

Outputs reserve_outputs(const Arguments& arguments, const Document& document) {
  Outputs outputs(arguments.open, &document, arguments.force);
  for (const std::string& schedule : {arguments.save_schedule, arguments.save_result})
    outputs.reserve(schedule, OutputKind::Schedule);
  outputs.reserve(arguments.save_data, OutputKind::Data);
  outputs.reserve(arguments.screenshot, OutputKind::Screenshot);
  if (arguments.command == export_command)
    outputs.reserve(arguments.output, output_kind(choose_export_format(arguments.format, arguments.output)));
  return outputs;
}

}  // namespace

Session::Session(const Arguments& arguments, const std::string& command, Device need)
    : arguments_(arguments),
      document_(open_document(arguments.open)),
      outputs_(reserve_outputs(arguments, document_)),
      runner_(arguments.open, command) {
  for (const std::string& warning : document_.warnings) warn(warning);
  choose_target(need);
  Planner planner(graph(), target_);
  if (arguments.best) start_from_best(planner);
  const Job generated{.schedule = schedule(),
                      .program = planner.plan(schedule()),
                      .cache = options().cache,
                      .is_awaited = !document_.data.empty()};
  planned_ = with_own_kernels(generated, graph(), target_, read_kernel_files(options()));
  if (!arguments.save_schedule.empty()) save(arguments.save_schedule, schedule());
}

void Session::choose_target(Device need) {
  if (has_named_target()) target_ = target_named(arguments_.architecture);
  const bool is_needed =
      need == Device::Needed || arguments_.best || !options().device.empty() || !options().workers.empty();
  if (!is_needed && (need == Device::IfNamed || has_named_target())) return;
  try {
    device_ = runner_.client().device(print_progress);
    if (!has_named_target()) target_ = device_->target;
  } catch (const NoWorker&) {
    if (is_needed) throw;
  }
}

void Session::save(const std::string& file, const Schedule& decisions) {
  outputs_.require(file, OutputKind::Schedule);
  const RemappedSchedule saved = save_decisions(file, document_, decisions, document_.dropped);
  for (const std::string& change : saved.changes) warn("for the whole graph, " + change);
  print_note(describe_save(saved, file));
}

void Session::start_from_best(Planner& planner) {
  const std::optional<StoredBest> best = find_stored_best(document_, options(), *device_);
  if (!best) {
    throw UserError(
        fmt::format("--best: the store has no checked, measured schedule for {} on this device ({}) with {} "
                    "and a {} cache; "
                    "`fusescope tune` finds one on a GPU",
                    graph().file, device_->name, counted(device_->ranks, "rank"), name_of(options().cache)));
  }
  print_note("Starting from the stored best: " + describe_measurement(*best, graph()));
  // It may have been stored by a version that decomposed an op in another way.
  const RemappedSchedule remapped = without_refused(planner, {.schedule = best->schedule});
  for (const std::string& change : remapped.changes)
    warn("the stored best no longer has that time: " + change);
  document_.schedule = remapped.schedule;
  for (const std::string& text : options().decisions) {
    const Decision decision = parse_decision(text);
    if (document_.whole && document_.whole->rest.decisions.contains(decision.key)) continue;
    document_.schedule = with_decision(std::move(document_.schedule), decision);
  }
}

std::vector<std::string> Session::notes() const {
  std::vector<std::string> all = document_.report.notes;
  all.insert(all.end(), program().notes.begin(), program().notes.end());
  return all;
}

std::optional<StoredBest> Session::stored_best() const {
  return find_offer(document_, options(), *device_, program());
}

Job Session::job() const {
  Job job = planned_;
  job.requested = Job::Clock::now();
  return job;
}

Outcome Session::run(Job job, const std::string& label) {
  job.save = !arguments_.save_data.empty();
  Client::Progress progress = print_progress;
  if (!label.empty()) {
    print_progress(label);
    progress = {};
  }
  Outcome outcome = runner_.run(document_, job, progress);
  if (job.save) save_data(outcome.result.saved);
  if (!outcome.store_error.empty()) {
    warn(outcome.store_error);
    named_file_failed_ = named_file_failed_ || !options().store.empty();
  }
  return outcome;
}

Outcome Session::check(Job job, const std::string& label) {
  job.time = false;
  return run(std::move(job), label);
}

ExitStatus Session::status(const Outcome& outcome) const {
  if (outcome.failed()) return ExitStatus::CheckFailed;
  return named_file_failed_ ? ExitStatus::BadInput : ExitStatus::Fine;
}

void Session::warn(const std::string& text) {
  if (std::ranges::find(warnings_, text) != warnings_.end()) return;
  warnings_.push_back(text);
  print_warning(text);
}

void Session::save_data(const std::string& content) {
  try {
    outputs_.write(arguments_.save_data, OutputKind::Data, content);
    print_note("Saved the inputs and results to " + arguments_.save_data);
  } catch (const UserError& error) {
    warn(error.what());
    named_file_failed_ = true;
  }
}

}  // namespace fusescope::cli
