#include "app/workspace/parts/steps.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "app/core/report/make_report.h"
#include "app/workspace/shared/step_graphs.h"
#include "engine/import/debug_folders.h"

namespace fusescope {

namespace {

/// A folder of graphs' folders, and not one graph's own.
bool is_capture_folder(const std::string& path) {
  std::error_code missing;
  return std::filesystem::is_directory(path, missing) && !graph_file_in(path);
}

bool leads_to_trace(const OpenOptions& options) {
  try {
    return step::has_trace(options);
  } catch (const UserError&) {
    return true;  // making the report says what is wrong, and the graph opens meanwhile
  }
}

StepState step_for(const OpenOptions& options) {
  const bool has_trace = leads_to_trace(options);
  const bool names_graph = options.graph_index || !options.only.empty() || !options.schedule.empty() ||
                           !options.decisions.empty() || options.from_inductor;
  const bool names_step = is_capture_folder(options.graph) || !options.trace.empty();
  StepState step{
      .source = options, .has_trace = has_trace, .comes_first = has_trace && names_step && !names_graph};
  if (!is_capture_folder(options.graph)) return step;
  // The report is of all the graphs, and decisions or data for one would not fit the others.
  step.source = options_for(options.graph, options);
  step.source.log = options.log;
  step.source.dims = options.dims;
  step.source.groups = options.groups;
  step.source.trace = options.trace;
  step.source.rank = options.rank;
  return step;
}

bool is_inside(const std::string& file, const std::string& folder) {
  std::error_code unreadable;
  const std::filesystem::path way = std::filesystem::relative(file, folder, unreadable);
  return !way.empty() && *way.begin() != "..";
}

/// Whether `options` only turn to another graph of the capture. To open the capture itself, with no
/// graph or sizes, starts afresh.
bool stays_in_capture(const StepState& step, const OpenOptions& options, const Document& document) {
  if (!options.trace.empty() && options.trace != step.source.trace) return false;
  if (is_capture_folder(step.source.graph))
    return is_inside(document.graph->file, step.source.graph) &&
           (options.graph_index || !options.dims.empty() || !is_capture_folder(options.graph));
  const std::optional<int> position = step.report ? position_in(*step.report, document) : std::nullopt;
  return position && step.report->graphs[*position].document->graph_hash == document.graph_hash;
}

/// They say what could not be timed.
std::vector<std::string> notes_added(const step::Report& before, const step::Report& after) {
  std::vector<std::string> notes = after.notes;
  std::erase_if(notes, [&](const std::string& note) { return std::ranges::count(before.notes, note) > 0; });
  return notes;
}

}  // namespace

void Steps::apply(const command::Open& open) {
  opening_ = open.options;
  upcoming_ = step_for(open.options);
  if (!upcoming_->has_trace && !is_capture_folder(open.options.graph)) upcoming_.reset();
}

void Steps::apply(const command::Reload&) {
  if (shared_.opened()->step) apply(command::ReportStep{});
}

void Steps::apply(const command::ReportStep& report) {
  const auto state = shared_.opened();
  StepState step = state->step ? *state->step : step_for(state->options);
  if (!state->step) step.id = ++captures_;
  if (report.rank) step.source.rank = report.rank;
  shared_.publish([&](Snapshot& next) { replace(next, step); });
  read();
}

void Steps::invalidate(Change change, Snapshot& next) {
  if (resets_device(change) && shared_.device != timed_on_) stop_timing(next);
  if (change != Change::Graph) return;
  const std::optional<OpenOptions> asked = std::exchange(opening_, std::nullopt);
  if (!asked || asked->graph != next.options.graph) {  // the files have changed
    if (next.step && !next.step->reading) replace(next, next.step);
  } else if (!next.step || !stays_in_capture(*next.step, *asked, *next.document)) {
    if (upcoming_) upcoming_->id = ++captures_;
    replace(next, upcoming_);
  }
}

void Steps::resume(Change /*change*/) { read(); }

void Steps::close() {
  reads_.cancel();
  timings_.cancel();
}

void Steps::replace(Snapshot& next, std::optional<StepState> step) {
  reads_.cancel();
  stop_timing(next);
  untimed_ = nullptr;
  next.step = std::move(step);
  must_read_ = next.step.has_value();
  if (!next.step) return;
  next.step->reading = true;
  next.step->timing.clear();
  next.step->error.clear();
  next.step->report = nullptr;
}

void Steps::read() {
  if (!std::exchange(must_read_, false)) return;
  const auto work = [this, source = shared_.current()->step->source](const std::stop_token& stop) {
    try {
      const auto report = std::make_shared<const step::Report>(step::make_report(source));
      shared_.publish([&](Snapshot& next) { next.step->report = report; }, stop);
    } catch (const UserError& error) {
      shared_.publish([&](Snapshot& next) { next.step->error = error.what(); }, stop);
    }
  };
  start_job(reads_, Message::Topic::General, work, [](Snapshot& next) { next.step->reading = false; });
}

void Steps::apply(const command::TimeOurKernels&) {
  const JobContext context = shared_.context();
  const Snapshot& state = *context.state;
  if (!state.step || !state.step->report) throw UserError("there is no report of a step to add our times to");
  if (!untimed_) untimed_ = state.step->report;
  shared_.publish([&](Snapshot& next) {
    stop_timing(next);
    next.step->timing = "waiting for the GPU";
  });
  timed_on_ = context.device;
  const auto work = [this, context, untimed = untimed_](const std::stop_token& stop) {
    const OpenOptions options = on_device_of(context.state->step->source, context.state->options);
    const auto progress = [&](std::string_view stage) {
      if (!stage.empty()) shared_.publish([&](Snapshot& next) { next.step->timing = stage; }, stop);
    };
    // It has a worker of its own. Holding the turn keeps the workspace's off the GPU meanwhile.
    const auto timed = context.device->use(Priority::User, stop, [&](Runner&, const std::stop_token& turn) {
      return std::make_shared<const step::Report>(step::with_our_times(*untimed, options, progress, turn));
    });
    const auto show = [&](Snapshot& next) {
      next.step->report = timed;
      add_warning(next, notes_added(*untimed, *timed));
    };
    shared_.publish(show, stop);
  };
  start_job(timings_, Message::Topic::General, work, [](Snapshot& next) { next.step->timing.clear(); });
}

void Steps::apply(const command::StopTimingOurKernels&) {
  shared_.publish([&](Snapshot& next) { stop_timing(next); });
}

void Steps::stop_timing(Snapshot& next) {
  timings_.cancel();
  timed_on_ = nullptr;
  if (next.step) next.step->timing.clear();
}

}  // namespace fusescope
