#include <tuple>

#include <utility>

#include "app/workspace/kept_decisions.h"
#include "app/workspace/schedule_file.h"
#include "app/workspace/workspace_state.h"
#include "engine/support/text.h"

namespace fusescope {
namespace {

bool same_runner(const OpenOptions& a, const OpenOptions& b) {
  return std::tie(a.device, a.ranks, a.store) == std::tie(b.device, b.ranks, b.store);
}

/// The options' graph and data, with no decisions.
Document open_without_decisions(OpenOptions options) {
  options.schedule.clear();
  options.decisions.clear();
  options.from_inductor = false;
  return open_document(options);
}

}  // namespace

void Workspace::State::apply(const command::Open& open) {
  const OpenOptions& options = open.options;
  Document document = open_or_ask_for_types(options);
  FittedSchedule carried;
  if (!state_folder_.empty() && options.schedule.empty() && options.decisions.empty() &&
      !options.from_inductor)
    carried = kept_decisions(state_folder_, document);
  replace_graph(options, std::move(document), std::move(carried), "Opened", "Restored");
  mark_saved(options.schedule.empty() ? schedule_path_for(now()->graph->file) : options.schedule,
             now()->document->schedule);
  watch();
}

Document Workspace::State::open_or_ask_for_types(const OpenOptions& options) {
  publisher_.publish([](Snapshot& next) { next.untyped = nullptr; });
  try {
    return open_document(options);
  } catch (const MissingTypes& error) {
    const auto untyped = std::make_shared<const UntypedInputs>(UntypedInputs{options, error.inputs});
    publisher_.publish([&](Snapshot& next) { next.untyped = untyped; });
    throw;
  }
}

void Workspace::State::apply(const command::Reload&) {
  const auto state = opened();
  publisher_.withdraw(Message::Topic::File);
  Document document = open_without_decisions(state->options);
  if (document.graph_content == state->document->graph_content && document.data == state->document->data)
    return;
  FittedSchedule carried =
      fit_schedule(*document.graph, state->schedule, landmarks_for(*state->graph, state->schedule));
  replace_graph(state->options, std::move(document), std::move(carried), "Reloaded", "Kept");
  mark_saved(state->schedule_file, saved_);
  publisher_.say({.text = "Reloaded " + state->graph->file, .topic = Message::Topic::File});
}

void Workspace::State::replace_graph(const OpenOptions& options, Document opened_document,
                                     FittedSchedule carried, const std::string& opened_label,
                                     const std::string& carried_label) {
  const auto before = now();
  const auto document = std::make_shared<const Document>(std::move(opened_document));
  const bool keep_device = device_ && same_runner(before->options, options);
  const auto device = keep_device ? device_ : std::make_shared<SharedRunner>(options);
  const Target target = keep_device ? before->target : Target{};
  auto program = plan(*document->graph, document->schedule, target);
  History history;
  history.add(opened_label, document->schedule, *program);
  carried = without_refused(*document->graph, std::move(carried), target);
  if (const std::size_t count = carried.schedule.decisions.size(); count > 0) {
    program = plan(*document->graph, carried.schedule, target);
    history.add(fmt::format("{} {}", carried_label, counted(count, "decision")), carried.schedule, *program);
  }

  stop_device_work();
  questions_.cancel();
  device_ = device;
  selected_ = {};
  publisher_.publish([&](Snapshot& next) {
    Snapshot fresh{
        .revision = next.revision, .options = options, .document = document, .graph = document->graph};
    fresh.schedule = history.now().schedule;
    fresh.program = program;
    fresh.target = target;
    if (keep_device) fresh.device = next.device;
    fresh.baseline = {history.current(), fresh.schedule, program};
    fresh.auto_run = next.auto_run;
    fresh.planning = next.planning;
    change_history(fresh, [&](History& empty) { empty = history; });
    next = std::move(fresh);
  });
  if (history.current() > 0) publisher_.say({.text = history.now().label + ". Undo takes them away."});
  warn(document->warnings);
  warn(carried.changes);
  start_afresh();
  sweeper_.list(context());
}

void Workspace::State::apply(const command::WatchFile& request) {
  watches_ = request.on;
  watch();
}

void Workspace::State::watch() {
  watcher_.reset();
  if (watches_ && device_) watcher_.emplace(now()->graph->file, [this] { post(command::Reload{}); });
}

void Workspace::State::apply(const command::KeepDecisions& keep) { state_folder_ = keep.folder; }

}  // namespace fusescope
