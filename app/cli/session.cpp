#include "app/cli/session.h"

#include <algorithm>

#include "app/cli/terminal.h"
#include "app/workspace/files.h"
#include "app/workspace/own_job.h"
#include "app/workspace/stored_best.h"
#include "engine/compile.h"
#include "engine/support/text.h"

namespace fusescope::cli {
namespace {

void protect_inputs(const Arguments& arguments, const Graph& graph) {
  const OpenOptions& open = arguments.open;
  const auto protect = [&](const std::string& output) {
    refuse_to_overwrite(output, graph.file, "the graph");
    refuse_to_overwrite(output, open.data, "the --data file");
    refuse_to_overwrite(output, open.store, "the store");
    for (const KernelFile& kernel : parse_kernel_options(open))
      refuse_to_overwrite(output, kernel.path, "your kernel");
  };
  for (const std::string& schedule : {arguments.save_schedule, arguments.tune.output, arguments.remedies})
    protect(schedule);
  for (const std::string& other : {arguments.save_data, arguments.output}) {
    protect(other);
    refuse_to_overwrite(other, open.schedule, "the schedule");
  }
}

}  // namespace

Session::Session(const Arguments& arguments, const std::string& command, Device need)
    : arguments_(arguments), document_(open_document(arguments.open)), runner_(arguments.open, command) {
  protect_inputs(arguments, graph());
  for (const std::string& warning : document_.warnings) warn(warning);
  if (need == Device::Needed || arguments.best || !options().device.empty() || !options().workers.empty()) {
    device_ = runner_.client().device(print_progress);
    target_ = device_->target;
  }
  if (arguments.best) start_from_best();
  planned_ = with_own_kernels(job(schedule()), graph(), target_, read_kernel_files(options()));
  if (!arguments.save_schedule.empty()) save(arguments.save_schedule, schedule());
}

void Session::save(const std::string& file, const Schedule& decisions) {
  const FittedSchedule saved = save_decisions(file, document_, decisions);
  for (const std::string& change : saved.changes) warn("for the whole graph, " + change);
  print_note(fmt::format("Saved {} to {}", counted(saved.schedule.decisions.size(), "decision"), file));
}

void Session::start_from_best() {
  const std::optional<StoredBest> best = find_stored_best(document_, options(), *device_);
  if (!best) {
    throw UserError(
        fmt::format("--best: the store has no checked, measured schedule for {} on this device ({}) with {} "
                    "and a {} cache; "
                    "`fusescope tune` finds one on a GPU",
                    graph().file, device_->name, counted(device_->ranks, "rank"), name_of(options().cache)));
  }
  print_note("Starting from the stored best: " + describe_measurement(*best));
  document_.schedule = best->schedule;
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

std::optional<StoredBest> Session::stored_best() const { return find_offer(document_, options(), *device_); }

Job Session::job() const {
  Job job = planned_;
  job.requested = Job::Clock::now();
  return job;
}

Job Session::job(const Schedule& other) const {
  Job job{.schedule = other, .cache = options().cache};  // first, so that its latency includes the planning
  job.program = std::make_shared<const Program>(compile(graph(), other, target_));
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

ExitStatus Session::status(const Outcome& outcome) const {
  if (outcome.result.check.status == CheckStatus::Failed) return ExitStatus::CheckFailed;
  return named_file_failed_ ? ExitStatus::BadInput : ExitStatus::Fine;
}

void Session::warn(const std::string& text) {
  if (std::ranges::find(warnings_, text) != warnings_.end()) return;
  warnings_.push_back(text);
  print_warning(text);
}

void Session::save_data(const std::string& content) {
  try {
    write_file_atomically(arguments_.save_data, content);
    print_note("Saved the inputs and results to " + arguments_.save_data);
  } catch (const UserError& error) {
    warn(error.what());
    named_file_failed_ = true;
  }
}

}  // namespace fusescope::cli
