#include "app/workspace/workspace.h"

#include <tuple>

#include "app/workspace/job_thread.h"
#include "app/workspace/publisher.h"
#include "app/workspace/runner.h"
#include "app/workspace/schedule_file.h"
#include "app/workspace/stored_best.h"
#include "engine/compile.h"
#include "engine/support/text.h"

namespace fusescope {
namespace {

std::shared_ptr<const Program> plan(const Graph& graph, const Schedule& schedule, const Target& target) {
  return std::make_shared<const Program>(compile(graph, schedule, target));
}

bool same_runner(const OpenOptions& a, const OpenOptions& b) {
  return std::tie(a.device, a.ranks, a.store) == std::tie(b.device, b.ranks, b.store);
}

void show_stage(Snapshot& snapshot, const std::string& stage) {
  snapshot.running = !stage.empty();
  snapshot.stage = stage;
}

void forget_results(Snapshot& snapshot) { snapshot.latest = snapshot.previous = snapshot.first = nullptr; }

}  // namespace

// Three threads: `edits_` applies the commands and alone touches the fields that are not the publisher's;
// `runs_` talks to the device; `questions_` explains the selection. The last two get copies of what they
// need.
class Workspace::State {
 public:
  explicit State(std::function<void()> wake) : publisher_(std::move(wake)) {}

  ~State() {
    edits_.finish();
    runs_.cancel();
    questions_.cancel();
    runs_.finish();
    questions_.finish();
  }

  void post(Command command) {
    post_edit([this, command = std::move(command), posted = Job::Clock::now()] {
      requested_ = posted;
      std::visit([this](const auto& each) { apply(each); }, command);
    });
  }

  std::shared_ptr<const Snapshot> now() const { return publisher_.current(); }
  void wait_until_idle() { jobs_.wait_for_none(); }

 private:
  void post_edit(std::function<void()> edit) {
    publisher_.publish([&](Snapshot& next) { next.planning = ++unfinished_edits_ > 0; });
    edits_.post([this, edit = std::move(edit)](const std::stop_token&) {
      publisher_.attempt(edit);
      publisher_.publish([&](Snapshot& next) { next.planning = --unfinished_edits_ > 0; });
    });
  }

  // Commands. Each does all that can fail before it changes anything.

  void apply(const command::Open& open) {
    const auto before = now();
    const auto document = std::make_shared<const Document>(open_document(open.options));
    const bool keep_device = runner_ && same_runner(before->options, open.options);
    const auto runner = keep_device ? runner_ : std::make_shared<Runner>(open.options, "gui");
    const Target target = keep_device ? before->target : Target{};
    const auto program = plan(*document->graph, document->schedule, target);

    runs_.cancel();
    questions_.cancel();
    document_ = document;
    runner_ = runner;
    undo_.clear();
    redo_.clear();
    saved_ = document->schedule;
    selected_ = {};
    publisher_.publish([&](Snapshot& next) {
      const OpenOptions& options = open.options;
      next = {.revision = next.revision,
              .options = options,
              .graph = document->graph,
              .schedule = document->schedule,
              .program = program,
              .target = target,
              .device = keep_device ? next.device : std::nullopt,
              .schedule_file = options.schedule.empty() ? schedule_path_for(options.graph) : options.schedule,
              .auto_run = next.auto_run,
              .planning = next.planning};
    });
    warn(document->warnings);
    restart_run(before->auto_run);
    offer_stored_best();
  }

  void apply(const command::SetDecision& set) { edit(with_decision(opened()->schedule, set.decision)); }
  void apply(const command::SetSchedule& set) { edit(set.schedule); }
  void apply(const command::ResetSchedule&) { edit({}); }
  void apply(const command::Undo&) { step(undo_, redo_); }
  void apply(const command::Redo&) { step(redo_, undo_); }

  void apply(const command::ToggleEdge& edge) {
    const auto state = opened();
    const auto exists = [&](NodeId id) { return static_cast<std::size_t>(id) < state->graph->nodes.size(); };
    if (!exists(edge.producer) || !exists(edge.consumer))
      throw UserError("that edge is not in the open graph");
    edit(toggle_edge(*state->graph, state->schedule, state->target, edge.producer, edge.consumer));
  }

  void apply(const command::Run&) {
    opened();
    restart_run(true);
  }

  void apply(const command::CancelRun&) { cancel_run(); }

  void apply(const command::SetAutoRun& set) {
    publisher_.publish([&](Snapshot& next) { next.auto_run = set.on; });
    const auto state = now();
    if (set.on && state->graph && !state->running && (!state->latest || state->stale())) restart_run(true);
    if (set.on && !state->device) run_wanted_ = true;
  }

  void apply(const command::SetCache& set) {
    if (opened()->options.cache == set.cache) return;
    cancel_run();
    publisher_.publish([&](Snapshot& next) {
      next.options.cache = set.cache;
      forget_results(next);
      std::erase_if(next.messages,
                    [](const Message& message) { return message.kind == Message::Kind::Offer; });
    });
    restart_run(now()->auto_run);
    offer_stored_best();
  }

  void apply(const command::Select& select) {
    if (!select.node.empty()) opened();
    selected_ = select;
    questions_.cancel();
    publisher_.publish([](Snapshot& next) { next.selection = nullptr; });
    explain_selection();
  }

  void apply(const command::SaveSchedule& save) {
    const auto state = opened();
    const std::string path = save.path.empty() ? state->schedule_file : save.path;
    save_schedule(path, *state->graph, state->schedule);
    mark_saved(path);
    publisher_.say(
        {.text = fmt::format("Saved {} to {}", counted(saved_.decisions.size(), "decision"), path)});
  }

  void apply(const command::LoadSchedule& load) {
    const FittedSchedule fitted = load_schedule(load.path, *opened()->graph);
    edit(fitted.schedule);
    mark_saved(load.path);
    warn(fitted.changes);
  }

  void apply(const command::DismissMessage& dismiss) {
    publisher_.publish([&](Snapshot& next) {
      std::erase_if(next.messages, [&](const Message& message) { return message.id == dismiss.id; });
    });
  }

  // The schedule and its history.

  /// The snapshot, for a command that needs a graph.
  std::shared_ptr<const Snapshot> opened() const {
    if (!document_) throw UserError("no graph is open");
    return now();
  }

  void edit(const Schedule& schedule) {
    const auto state = opened();
    if (schedule == state->schedule) return;
    const auto program = plan(*state->graph, schedule, state->target);
    undo_.push_back(state->schedule);
    redo_.clear();
    adopt(schedule, program);
  }

  void step(std::vector<Schedule>& from, std::vector<Schedule>& to) {
    if (from.empty()) return;
    const auto state = now();
    const Schedule schedule = from.back();
    const auto program = plan(*state->graph, schedule, state->target);
    from.pop_back();
    to.push_back(state->schedule);
    adopt(schedule, program);
  }

  void adopt(const Schedule& schedule, const std::shared_ptr<const Program>& program) {
    runs_.cancel();
    publisher_.publish([&](Snapshot& next) {
      next.schedule = schedule;
      next.program = program;
      next.can_undo = !undo_.empty();
      next.can_redo = !redo_.empty();
      next.unsaved = schedule != saved_;
      std::erase_if(next.messages, [&](const Message& message) {
        return message.kind == Message::Kind::Refusal ||
               (message.kind == Message::Kind::Offer && message.offered == schedule);
      });
    });
    restart_run(now()->auto_run);
    explain_selection();
  }

  void mark_saved(const std::string& path) {
    saved_ = now()->schedule;
    publisher_.publish([&](Snapshot& next) {
      next.schedule_file = path;
      next.unsaved = false;
    });
  }

  void warn(const std::vector<std::string>& lines) {
    if (!lines.empty()) publisher_.say({.kind = Message::Kind::Warning, .text = join(lines, "\n")});
  }

  // The device.

  void cancel_run() {
    run_wanted_ = false;
    runs_.cancel();
    publisher_.publish([](Snapshot& next) { show_stage(next, ""); });
  }

  /// Ends the run in progress, and starts another if it is `wanted`. An unknown device is asked for either
  /// way.
  void restart_run(bool wanted) {
    cancel_run();
    run_wanted_ = wanted;
    if (!now()->device) {
      connect();
    } else if (wanted) {
      run();
    }
  }

  void post_to_device(const std::string& stage, JobThread::Task task) {
    publisher_.publish([&](Snapshot& next) { show_stage(next, stage); });
    runs_.post([this, task = std::move(task)](const std::stop_token& stop) {
      publisher_.attempt([&] { task(stop); }, stop);
      publisher_.publish([](Snapshot& next) { show_stage(next, ""); }, stop);
    });
  }

  void connect() {
    post_to_device("starting the device", [this, runner = runner_](const std::stop_token&) {
      post_edit([this, runner, device = runner->device()] {
        if (runner == runner_ && !now()->device) adopt_device(device);
      });
    });
  }

  void adopt_device(const DeviceInfo& device) {
    const auto state = now();
    const bool same_target = device.target == state->target;
    const auto program = same_target ? state->program : plan(*state->graph, state->schedule, device.target);
    publisher_.publish([&](Snapshot& next) {
      next.device = device;
      next.target = device.target;
      next.program = program;
    });
    restart_run(run_wanted_);
    if (!same_target) explain_selection();
    offer_stored_best();
  }

  void offer_stored_best() {
    const auto state = now();
    if (!state->device) return;
    const std::optional<StoredBest> best = find_offer(*document_, state->options, *state->device);
    if (!best || best->schedule == state->schedule) return;
    publisher_.say({.kind = Message::Kind::Offer,
                    .text = describe_measurement(*best) + "\n" + describe_schedule(best->schedule),
                    .offered = best->schedule});
  }

  void run() {
    const auto state = now();
    const bool changed = state->latest && state->latest->schedule != state->schedule;
    const Job job{.schedule = state->schedule,
                  .program = state->program,
                  .baseline = changed ? state->latest : state->previous,
                  .cache = state->options.cache,
                  .requested = requested_};
    post_to_device(
        "starting", [this, job, runner = runner_, document = document_](const std::stop_token& stop) {
          const auto progress = [&](const std::string& stage) {
            publisher_.publish([&](Snapshot& next) { next.stage = stage; }, stop);
          };
          const auto outcome = std::make_shared<const Outcome>(runner->run(*document, job, progress, stop));
          const auto show = [&](Snapshot& next) {
            next.latest = outcome;
            next.previous = job.baseline;
            if (!next.first) next.first = outcome;
          };
          publisher_.publish(show, stop);
          if (!outcome->store_error.empty()) warn({outcome->store_error});
        });
  }

  // The selection.

  void explain_selection() {
    questions_.cancel();
    if (selected_.node.empty()) return;
    questions_.post([this, state = now(), select = selected_](const std::stop_token& stop) {
      publisher_.attempt([&] { answer(*state, select, stop); }, stop);
    });
  }

  void answer(const Snapshot& state, const command::Select& select, const std::stop_token& stop) {
    const auto selection = std::make_shared<Selection>(Selection{select.node, select.other, state.program});
    selection->decisions = list_decisions(*state.graph, state.schedule, state.target, select.node);
    if (!select.other.empty() && !stop.stop_requested()) {
      selection->explanation = explain(*state.graph, state.schedule, state.target, select.node, select.other);
    }
    publisher_.publish([&](Snapshot& next) { next.selection = selection; }, stop);
  }

  Publisher publisher_;
  int unfinished_edits_ = 0;  // changed only inside Publisher::publish, which serialises it

  std::shared_ptr<const Document> document_;
  std::shared_ptr<Runner> runner_;
  std::vector<Schedule> undo_;
  std::vector<Schedule> redo_;
  Schedule saved_;
  command::Select selected_;
  bool run_wanted_ = false;           // once the device is known
  Job::Clock::time_point requested_;  // when the last command was posted

  JobCount jobs_;
  JobThread edits_{jobs_};
  JobThread runs_{jobs_};
  JobThread questions_{jobs_};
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
