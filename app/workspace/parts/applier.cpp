#include "app/workspace/parts/applier.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <cerrno>
#include <filesystem>
#include <system_error>

#include "app/core/apply/apply_process.h"
#include "app/core/apply/comparison.h"
#include "app/core/apply/secrets.h"
#include "app/workspace/shared/step_graphs.h"
#include "engine/support/safe_text.h"
#include "engine/support/scan.h"
#include "engine/support/text.h"

namespace fusescope {
namespace {

void check_runnable(const command::ApplyAndMeasure& request) {
  if (trim(request.line).empty()) throw UserError("there is no command to run");
  if (plain_line(request.line) != request.line) throw UserError("the command has hidden characters");
  if (has(request.line, kSecretMark))
    throw UserError(fmt::format("the command still has {} in place of a value", kSecretMark));
  if (std::error_code missing; !std::filesystem::is_directory(request.folder, missing))
    throw UserError(request.folder + ": there is no such folder to run the command in");
}

// It may be removed again, so it must not be one that is already there.
std::string new_applied_folder(const ApplyRun& run) {
  std::string folder = applied_folder_for(run.capture, run.run_in);
  if (mkdir(folder.c_str(), S_IRWXU) != 0)
    throw UserError(
        fmt::format("{}: cannot make the folder: {}", folder, std::generic_category().message(errno)));
  return folder;
}

}  // namespace

void Applier::apply(const command::PrepareApply&) {
  const SnapshotPtr state = shared_.opened();
  if (!can_apply(*state)) throw UserError("only a capture with a measured step can be run again");
  ApplyState prepared = state->applying
                            ? *state->applying
                            : ApplyState{.recorded = read_recorded_command(state->step->source.graph)};
  prepared.decisions.clear();
  for (const auto& [name, graph] : decided_) prepared.decisions[name] = graph.schedule.decisions.size();
  // A job that is under way owns the rest.
  shared_.publish([&](Snapshot& next) {
    if (!next.applying) next.applying = prepared;
    next.applying->decisions = prepared.decisions;
  });
}

void Applier::apply(const command::ApplyAndMeasure& request) {
  apply(command::PrepareApply{});
  const JobContext context = shared_.context();
  if (context.state->applying->running) return;
  shared_.publish([](Snapshot& next) {
    next.applying = ApplyState{
        .recorded = next.applying->recorded, .decisions = next.applying->decisions, .running = true};
  });
  const auto work = [this, request, graphs = decided_, context](const std::stop_token& stop) {
    try {
      measure(request, graphs, context, stop);
    } catch (const UserError& error) {
      shared_.publish([&](Snapshot& next) { next.applying->error = error.what(); }, stop);
    }
  };
  start_job(jobs_, Message::Topic::General, work, [](Snapshot& next) {
    next.applying->running = false;
    if (!next.applying->output.empty())
      add_message(next, {.text = "Your command has ended. Apply shows what was measured."});
  });
}

void Applier::measure(const command::ApplyAndMeasure& request, const DecidedGraphs& graphs,
                      const JobContext& context, const std::stop_token& stop) {
  check_runnable(request);
  const std::shared_ptr<const step::Report> before = context.state->step->report;
  ApplyRun run{.capture = before->source,
               .line = request.line,
               .run_in = std::filesystem::absolute(request.folder),
               .options = {.kernels = request.kernels}};
  const auto show = [&](const std::string& output) {
    shared_.publish([&](Snapshot& next) { next.applying->output = output; }, stop);
  };
  // Holding the turn keeps the workspace's own runs off the GPU meanwhile.
  const int status = context.device->use(Priority::User, stop, [&](Runner&, const std::stop_token& turn) {
    run.output = new_applied_folder(run);
    for (const auto& [name, graph] : graphs) {
      run.options.schedules.push_back(fmt::format("{}/{}.schedule.json", run.output, name));
      save_decisions(run.options.schedules.back(), *graph.document, graph.schedule);
    }
    return run_apply_process(run, show, turn);
  });
  if (status != 0) {
    const std::string error = fmt::format("the run ended with status {}", status);
    shared_.publish([&](Snapshot& next) { next.applying->error = error; }, stop);
  }
  if (status != 0 && !std::filesystem::exists(run.output)) return;
  const auto result = std::make_shared<const step::Comparison>(
      step::compare_runs(before, run.output, run.options, run.run_in));
  shared_.publish([&](Snapshot& next) { next.applying->result = result; }, stop);
}

void Applier::apply(const command::StopApplying&) {
  jobs_.cancel();
  shared_.publish([](Snapshot& next) {
    if (next.applying) next.applying->running = false;
  });
}

void Applier::invalidate(Change change, Snapshot& next) {
  const std::uint64_t capture = next.step ? next.step->id : 0;
  if (capture != capture_) {
    jobs_.cancel();
    next.applying.reset();
    decided_.clear();
    capture_ = capture;
  }
  if (capture == 0 || (change != Change::Graph && change != Change::Schedule)) return;
  const std::string name = std::filesystem::path(next.graph->file).parent_path().filename();
  decided_.erase(name);
  if (!next.schedule.decisions.empty()) decided_[name] = {next.document, next.schedule};
}

}  // namespace fusescope
