#include "app/workspace/workspace.h"

#include <tuple>
#include <utility>

#include "app/workspace/code_file.h"
#include "app/workspace/file_watcher.h"
#include "app/workspace/files.h"
#include "app/workspace/kept_decisions.h"
#include "app/workspace/questions.h"
#include "app/workspace/runs.h"
#include "app/workspace/schedule_file.h"
#include "app/workspace/stored_best.h"
#include "app/workspace/suggester.h"
#include "app/workspace/sweeper.h"
#include "engine/compile.h"
#include "engine/explain/edges.h"
#include "engine/inductor/follow.h"
#include "engine/support/text.h"

namespace fusescope {
namespace {

std::shared_ptr<const Program> plan(const Graph& graph, const Schedule& schedule, const Target& target) {
  return std::make_shared<const Program>(compile(graph, schedule, target));
}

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

void require_edge(const Graph& graph, NodeId producer, NodeId consumer) {
  if (static_cast<std::size_t>(std::max(producer, consumer)) >= graph.nodes.size())
    throw UserError("that edge is not in the open graph");
}

/// What a failure of this command is about.
Message::Topic topic_of(const Command& command) {
  if (std::holds_alternative<command::Tune>(command)) return Message::Topic::Sweep;
  return std::holds_alternative<command::Reload>(command) ? Message::Topic::File : Message::Topic::General;
}

}  // namespace

// `edits_` applies the commands, and alone touches the fields that are not the publisher's. The slow work
// is handed, with a JobContext, to the members that have threads of their own.
class Workspace::State {
 public:
  explicit State(std::function<void()> wake) : publisher_(std::move(wake)) {}

  ~State() {
    edits_.finish();
    watcher_.reset();
    sweeper_.abandon();
    suggester_.finish();
    runs_.finish();
    questions_.finish();
    sweeper_.finish();
  }

  void post(Command command) {
    const Message::Topic topic = topic_of(command);
    auto edit = [this, command = std::move(command), posted = Job::Clock::now()] {
      requested_ = posted;
      std::visit([this](const auto& each) { apply(each); }, command);
    };
    post_edit(std::move(edit), topic);
  }

  std::shared_ptr<const Snapshot> now() const { return publisher_.current(); }
  void wait_until_idle() { jobs_.wait_for_none(); }

 private:
  void post_edit(std::function<void()> edit, Message::Topic topic) {
    publisher_.publish([&](Snapshot& next) { next.planning = ++unfinished_edits_ > 0; });
    edits_.post([this, edit = std::move(edit), topic](const std::stop_token&) {
      publisher_.attempt(edit, {}, topic);
      publisher_.publish([&](Snapshot& next) { next.planning = --unfinished_edits_ > 0; });
    });
  }

  /// The snapshot, for a command that needs a graph.
  std::shared_ptr<const Snapshot> opened() const {
    if (!device_) throw UserError("no graph is open");
    return now();
  }

  JobContext context() const { return {opened(), device_}; }

  void warn(const std::vector<std::string>& lines) {
    if (!lines.empty()) publisher_.say({.kind = Message::Kind::Warning, .text = join(lines, "\n")});
  }

  // The graph. Here and below, each command does all that can fail before it changes anything.

  void apply(const command::Open& open) {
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

  Document open_or_ask_for_types(const OpenOptions& options) {
    publisher_.publish([](Snapshot& next) { next.untyped = nullptr; });
    try {
      return open_document(options);
    } catch (const MissingTypes& error) {
      const auto untyped = std::make_shared<const UntypedInputs>(UntypedInputs{options, error.inputs});
      publisher_.publish([&](Snapshot& next) { next.untyped = untyped; });
      throw;
    }
  }

  void apply(const command::Reload&) {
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

  /// The history starts with the document's decisions. Those `carried` follow, so an undo takes them away.
  void replace_graph(const OpenOptions& options, Document opened_document, FittedSchedule carried,
                     const std::string& opened_label, const std::string& carried_label) {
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
      history.add(fmt::format("{} {}", carried_label, counted(count, "decision")), carried.schedule,
                  *program);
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

  void apply(const command::WatchFile& request) {
    watches_ = request.on;
    watch();
  }

  void watch() {
    watcher_.reset();
    if (watches_ && device_) watcher_.emplace(now()->graph->file, [this] { post(command::Reload{}); });
  }

  void apply(const command::KeepDecisions& keep) { state_folder_ = keep.folder; }

  // The schedule and its history.

  void apply(const command::SetDecision& set) { edit(with_decision(opened()->schedule, set.decision)); }
  void apply(const command::SetSchedule& set) { edit(set.schedule, set.label); }
  void apply(const command::ResetSchedule&) { edit({}, "Cleared every decision"); }
  void apply(const command::Undo&) { go_to(device_ ? now()->history->now().parent : std::nullopt); }
  void apply(const command::Redo&) { go_to(device_ ? now()->history->now().next : std::nullopt); }
  void apply(const command::GoTo& go) { go_to(require_entry(go.entry)); }

  void apply(const command::ToggleEdge& edge) {
    const auto state = opened();
    require_edge(*state->graph, edge.producer, edge.consumer);
    const auto& preview = state->preview;
    if (preview && preview->program && preview->producer == edge.producer &&
        preview->consumer == edge.consumer)
      return edit(preview->schedule, {}, preview->program);
    Toggled next = toggle_edge(*state->graph, state->schedule, state->target, *state->program, edge.producer,
                               edge.consumer);
    edit(next.schedule, {}, std::make_shared<const Program>(std::move(next.program)));
  }

  void apply(const command::SaveSchedule& save) {
    const auto state = opened();
    const std::string path = save.path.empty() ? state->schedule_file : save.path;
    save_schedule(path, *state->graph, state->schedule);
    mark_saved(path, state->schedule);
    publisher_.say(
        {.text = fmt::format("Saved {} to {}", counted(saved_.decisions.size(), "decision"), path)});
  }

  void apply(const command::SaveCode& save) {
    const auto state = opened();
    refuse_to_overwrite(save.path, state->graph->file, "the graph");
    write_file_atomically(save.path, program_code(*state->program));
    publisher_.say({.text = "Saved the code to " + save.path});
  }

  void apply(const command::LoadSchedule& load) {
    const FittedSchedule fitted = load_schedule(load.path, *opened()->graph);
    edit(fitted.schedule, "Loaded " + load.path);
    mark_saved(load.path, fitted.schedule);
    warn(fitted.changes);
  }

  void apply(const command::FollowInductor&) {
    constexpr std::size_t kGapsShown = 8;
    const auto state = opened();
    inductor::Followed followed = follow_inductor(*state->document, state->target);
    edit(followed.schedule, "Started from Inductor's schedule");
    if (followed.gaps.empty()) return publisher_.say({.text = "The schedule is now Inductor's."});
    if (const std::size_t count = followed.gaps.size(); count > kGapsShown) {
      followed.gaps.resize(kGapsShown);
      followed.gaps.push_back(fmt::format("`fusescope plan --from-inductor` lists all {}.", count));
    }
    warn(followed.gaps);
  }

  void apply(const command::PinBaseline& pin) {
    const auto state = opened();
    const std::size_t entry = require_entry(pin.entry.value_or(state->history->current()));
    const Schedule& schedule = state->history->entries()[entry].schedule;
    const bool is_current = schedule == state->schedule;
    const auto program = program_of(schedule);
    publisher_.publish([&](Snapshot& next) {
      next.baseline = {entry, schedule, program, is_current && !next.stale() ? next.latest : nullptr};
    });
    if (!is_current && state->device && state->device->is_gpu) restart_run(state->auto_run);
  }

  std::size_t require_entry(std::size_t entry) const {
    if (entry >= opened()->history->entries().size()) throw UserError("the history has no such entry");
    return entry;
  }

  std::shared_ptr<const Program> program_of(const Schedule& schedule) const {
    const auto state = now();
    if (schedule == state->schedule) return state->program;
    if (schedule == state->baseline.schedule) return state->baseline.program;
    return plan(*state->graph, schedule, state->target);
  }

  void edit(const Schedule& schedule, std::string label = {}, std::shared_ptr<const Program> program = {}) {
    const auto state = opened();
    if (schedule == state->schedule) return;
    if (!program) program = program_of(schedule);
    if (label.empty()) label = describe_change(state->schedule, schedule);
    adopt(schedule, program, [&](History& history) { history.add(label, schedule, *program); });
  }

  void go_to(std::optional<std::size_t> entry) {
    const auto state = now();
    if (!entry || *entry == state->history->current()) return;
    const Schedule& schedule = state->history->entries()[*entry].schedule;
    const auto program = program_of(schedule);
    adopt(schedule, program, [&](History& history) { history.go_to(*entry, *program); });
  }

  void adopt(const Schedule& schedule, const std::shared_ptr<const Program>& program,
             const std::function<void(History&)>& note) {
    runs_.cancel();
    suggester_.stop();
    questions_.cancel();
    publisher_.publish([&](Snapshot& next) {
      next.schedule = schedule;
      next.program = program;
      next.preview = nullptr;
      next.unsaved = schedule != saved_;
      change_history(next, note);
      std::erase_if(next.messages, [&](const Message& message) {
        return message.kind == Message::Kind::Refusal || message.kind == Message::Kind::Info ||
               (message.kind == Message::Kind::Offer && message.offered == schedule);
      });
    });
    restart_run(now()->auto_run);
    questions_.explain(now(), selected_);
    autosave();  // last, as it waits for the disk
  }

  void autosave() {
    if (state_folder_.empty()) return;
    const auto state = now();
    try {
      keep_decisions(state_folder_, *state->document, state->schedule);
    } catch (const UserError& error) {
      warn({fmt::format("the decisions will not come back by themselves: {}", error.what())});
    }
  }

  void mark_saved(const std::string& path, const Schedule& schedule) {
    saved_ = schedule;
    publisher_.publish([&](Snapshot& next) {
      next.schedule_file = path;
      next.unsaved = next.schedule != saved_;
    });
  }

  // The device.

  void apply(const command::Run&) {
    opened();
    restart_run(true);
  }

  void apply(const command::CancelRun&) {
    run_wanted_ = false;
    runs_.cancel();
  }

  void apply(const command::SetAutoRun& set) {
    publisher_.publish([&](Snapshot& next) { next.auto_run = set.on; });
    const auto state = now();
    if (set.on && state->graph && !state->running && (!state->latest || state->stale())) restart_run(true);
    if (set.on && !state->device) run_wanted_ = true;
  }

  void apply(const command::SetCache& set) {
    if (opened()->options.cache != set.cache)
      change_conditions([&](Snapshot& next) { next.options.cache = set.cache; });
  }

  void apply(const command::SetDevice& set) {
    OpenOptions options = opened()->options;
    options.device = set.device;
    options.ranks = set.ranks;
    device_ = std::make_shared<SharedRunner>(options);
    change_conditions([&](Snapshot& next) {
      next.options = options;
      next.device.reset();
    });
  }

  void apply(const command::SetData& set) {
    const auto document = std::make_shared<Document>(*opened()->document);
    document->data_file = set.path;
    document->data = set.path.empty() ? "" : read_file(set.path);
    if (!set.path.empty() && document->data.empty()) throw UserError(set.path + ": the data file is empty");
    change_conditions([&](Snapshot& next) {
      next.options.data = set.path;
      next.document = document;
    });
  }

  void apply(const command::SaveResults& save) { runs_.save(context(), save.path); }

  /// For a change after which the old results say nothing about new ones.
  void change_conditions(const Publisher::Change& change) {
    stop_device_work();
    publisher_.publish([&](Snapshot& next) {
      change(next);
      forget_results(next);
    });
    start_afresh();
  }

  void stop_device_work() {
    runs_.cancel();
    suggester_.stop();
    sweeper_.abandon();
    suggestions_wanted_ = false;
  }

  void start_afresh() {
    restart_run(now()->auto_run);
    offer_stored_best();
  }

  /// Ends the run in progress, and starts another if it is `wanted`. An unknown device is asked for either
  /// way.
  void restart_run(bool wanted) {
    runs_.cancel();
    run_wanted_ = wanted;
    if (now()->device) {
      if (wanted) runs_.start(context(), requested_);
      return;
    }
    runs_.connect(context(), [this, device = device_](const DeviceInfo& info) {
      const auto adopt_if_current = [this, device, info] {
        if (device == device_ && !now()->device) adopt_device(info);
      };
      post_edit(adopt_if_current, Message::Topic::Run);
    });
  }

  void adopt_device(const DeviceInfo& device) {
    if (device.target != now()->target) retarget(device.target);
    publisher_.publish([&](Snapshot& next) { next.device = device; });
    publisher_.withdraw(Message::Topic::Run);
    restart_run(run_wanted_);
    offer_stored_best();
    if (std::exchange(suggestions_wanted_, false)) suggester_.start(context());
  }

  void retarget(const Target& target) {
    const auto state = now();
    const auto program = plan(*state->graph, state->schedule, target);
    const bool at_baseline = state->baseline.schedule == state->schedule;
    const auto baseline = at_baseline ? program : plan(*state->graph, state->baseline.schedule, target);
    questions_.cancel();
    publisher_.publish([&](Snapshot& next) {
      next.target = target;
      next.program = program;
      next.baseline.program = baseline;
      next.preview = nullptr;
      change_history(next, [&](History& history) { history.go_to(history.current(), *program); });
    });
    questions_.explain(now(), selected_);
  }

  void offer_stored_best() {
    const auto state = now();
    if (!state->device) return;
    const std::optional<StoredBest> best = find_offer(*state->document, state->options, *state->device);
    if (!best || best->schedule == state->schedule) return;
    publisher_.say({.kind = Message::Kind::Offer,
                    .text = describe_measurement(*best) + "\n" + describe_schedule(best->schedule),
                    .offered = best->schedule});
  }

  // Searches.

  void apply(const command::Suggest&) {
    if (opened()->device) return suggester_.start(context());
    suggestions_wanted_ = true;  // not yet, as the target may change
    if (!now()->running) restart_run(run_wanted_);
  }

  void apply(const command::StopSuggesting&) {
    suggestions_wanted_ = false;
    suggester_.stop();
  }

  void apply(const command::Tune& tune) {
    publisher_.withdraw(Message::Topic::Sweep);
    sweeper_.start(context(), tune.options);
    suggester_.stop();
  }

  void apply(const command::StopTuning&) { sweeper_.stop(); }
  void apply(const command::ImportSweep& request) { sweeper_.import_file(context(), request.path); }
  void apply(const command::ExportSweep& request) { sweeper_.export_file(context(), request); }

  // Questions and messages.

  void apply(const command::Select& select) {
    if (!select.node.empty()) opened();
    selected_ = select;
    questions_.forget_selection();
    if (device_) questions_.explain(now(), select);
  }

  void apply(const command::Preview& edge) {
    require_edge(*opened()->graph, edge.producer, edge.consumer);
    questions_.preview(now(), edge);
  }

  void apply(const command::ShowPtx& show) {
    const auto program = opened()->program;
    if (show.launch < 0 || show.launch >= std::ssize(program->launches)) return;  // of an earlier program
    questions_.show_ptx(now(), show.launch);
  }

  void apply(const command::DismissMessage& dismiss) {
    publisher_.publish([&](Snapshot& next) {
      std::erase_if(next.messages, [&](const Message& message) { return message.id == dismiss.id; });
    });
  }

  Publisher publisher_;
  int unfinished_edits_ = 0;  // changed only inside Publisher::publish, which serialises it

  std::shared_ptr<SharedRunner> device_;  // null until a graph is open
  Schedule saved_;
  command::Select selected_;
  std::string state_folder_;
  bool watches_ = false;
  bool run_wanted_ = false;           // once the device is known
  bool suggestions_wanted_ = false;   // likewise
  Job::Clock::time_point requested_;  // when the last command was posted

  JobCount jobs_;
  JobThread edits_{jobs_};
  Runs runs_{publisher_, jobs_};
  Questions questions_{publisher_, jobs_};
  Suggester suggester_{publisher_, jobs_};
  Sweeper sweeper_{publisher_, jobs_};
  std::optional<FileWatcher> watcher_;
};

Workspace::Workspace(std::function<void()> wake) : state_(std::make_unique<State>(std::move(wake))) {}

Workspace::~Workspace() = default;

void Workspace::post(Command command) { state_->post(std::move(command)); }

std::shared_ptr<const Snapshot> Workspace::snapshot() const { return state_->now(); }

std::shared_ptr<const Snapshot> Workspace::wait_until_idle() {
  state_->wait_until_idle();
  return state_->now();
}

}  // namespace fusescope
