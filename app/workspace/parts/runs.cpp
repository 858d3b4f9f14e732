#include "app/workspace/parts/runs.h"

#include <algorithm>
#include <utility>

#include "app/core/document/planner.h"
#include "app/core/run/stored_best.h"
#include "profiler/results/capacity.h"

namespace fusescope {

namespace {

void show_stage(Snapshot& snapshot, const std::string& stage) {
  snapshot.running = !stage.empty();
  snapshot.stage = stage;
}

void forget_results(Snapshot& snapshot) {
  snapshot.latest = snapshot.baseline.outcome = nullptr;
  snapshot.baseline.faults = false;
  change_history(snapshot, &History::forget_results);
  std::erase_if(snapshot.messages, [](const Message& message) {
    return message.kind == Message::Kind::Offer || message.topic == Message::Topic::Run;
  });
}

}  // namespace

void Runs::apply(const command::Profile&) {
  wants_profile_ = !require_device();  // until then, the target may change
  if (wants_profile_) return;
  const JobContext context = shared_.context();
  Job job = context.job_in_use();
  job.count = true;
  shared_.publish([&](Snapshot& next) {
    profiles_.cancel();
    remove_messages(next, Message::Topic::Profile);
    next.profiling = true;
  });
  const auto profile = [this, context, job](const std::stop_token& stop) {
    const auto outcome = std::make_shared<const Outcome>(context.run(job, stop));
    shared_.publish([&](Snapshot& next) { next.profile = outcome; }, stop);
  };
  start_job(profiles_, Message::Topic::Profile, profile, [](Snapshot& next) { next.profiling = false; });
}

void Runs::apply(const command::CancelRun&) {
  trigger_ = RunTrigger::None;
  wants_profile_ = false;
  shared_.publish([&](Snapshot& next) {
    cancel_run(next);
    cancel_profile(next);
  });
}

void Runs::apply(const command::SetAutoRun& set) {
  shared_.publish([&](Snapshot& next) { next.auto_run = set.on; });
  const auto state = shared_.current();
  if (!set.on) return;
  if (state->graph && !state->running && (!state->latest || state->stale())) restart(RunTrigger::Live);
  if (!state->device) trigger_ = std::max(trigger_, RunTrigger::Live);
}

void Runs::apply(const command::SetCache& set) {
  if (shared_.opened()->options.cache != set.cache)
    shared_.change(Change::Conditions, [&](Snapshot& next) { next.options.cache = set.cache; });
}

void Runs::apply(const command::SetDevice& set) {
  OpenOptions options = shared_.opened()->options;
  options.device = set.device;
  options.ranks = set.ranks;
  options.workers = set.workers;
  shared_.device = std::make_shared<SharedRunner>(options);
  shared_.change(Change::Conditions, [&](Snapshot& next) {
    next.options = options;
    next.device.reset();
  });
}

void Runs::apply(const command::PinBaseline&) {
  const auto state = shared_.current();
  if (state->baseline.schedule != state->schedule && state->device && state->device->is_gpu) restart(live());
}

void Runs::invalidate(Change change, Snapshot& next) {
  if (change == Change::Connected || change == Change::Target) return;
  cancel_profile(next);
  next.profile = nullptr;
  if (change == Change::Kernels) return;
  cancel_run(next);
  remove_messages(next, Message::Topic::Profile);
  if (change == Change::Schedule) return;
  wants_profile_ = said_too_large_ = false;
  forget_results(next);
}

void Runs::resume(Change change) {
  if (change == Change::Kernels || change == Change::Target) return;
  restart(change == Change::Connected ? trigger_ : live());
  if (change != Change::Schedule) offer_stored_best();
  if (change == Change::Connected && wants_profile_) apply(command::Profile{});
}

bool Runs::may_run(RunTrigger trigger) {
  if (trigger != RunTrigger::Live) return trigger == RunTrigger::Asked;
  const auto state = shared_.current();
  if (!state->device->is_gpu) return true;  // what is too large for the emulator gets estimates
  const std::string why = why_too_large(*state->graph, *state->program, *state->device, {});
  if (!why.empty() && !std::exchange(said_too_large_, true)) {
    shared_.say({.kind = Message::Kind::Warning,
                 .text = why + " Live leaves it alone; Run still starts it, or says how to shrink it.",
                 .topic = Message::Topic::Run});
  }
  return why.empty();
}

bool Runs::require_device(RunTrigger trigger) {
  const auto state = shared_.opened();
  if (state->device) return true;
  trigger_ = std::max(trigger_, trigger);
  if (!state->running) restart(trigger_);
  return false;
}

void Runs::restart(RunTrigger trigger) {
  const JobContext context = shared_.context();
  shared_.publish([&](Snapshot& next) { cancel_run(next); });
  trigger_ = trigger;
  if (!context.state->device)
    return start("starting the device",
                 [this, context](const std::stop_token& stop) { connect(context, stop); });
  if (!may_run(trigger)) return;
  Job job = context.job();
  job.requested = shared_.requested;
  job.is_awaited = trigger == RunTrigger::Asked;
  start(context.state->tuning ? "waiting" : "starting",
        [this, context, job](const std::stop_token& stop) { run_current(context, job, stop); });
  on_start(trigger);
}

void Runs::start(const std::string& stage, JobQueue::Task work) {
  shared_.publish([&](Snapshot& next) { show_stage(next, stage); });
  start_job(runs_, Message::Topic::Run, std::move(work), [](Snapshot& next) { show_stage(next, ""); });
}

void Runs::cancel_run(Snapshot& next) {
  runs_.cancel();
  show_stage(next, "");
}

void Runs::cancel_profile(Snapshot& next) {
  profiles_.cancel();
  next.profiling = false;
}

void Runs::connect(const JobContext& context, const std::stop_token& stop) {
  const DeviceInfo info =
      context.device->use(Priority::User, stop, [&](Runner& runner, const std::stop_token& turn) {
        return runner.client().device(stage_reporter(stop), turn);
      });
  const auto adopt_if_current = [this, device = context.device, info] {
    if (device == shared_.device && !shared_.current()->device) adopt_device(info);
  };
  shared_.post(adopt_if_current, Message::Topic::Run);
}

void Runs::adopt_device(const DeviceInfo& device) {
  if (const auto state = shared_.current(); device.target != state->target) {
    Planner planner(*state->graph, device.target);
    const auto baseline = planner.plan(state->baseline.schedule);
    const auto program = planner.plan(state->schedule);
    shared_.change(Change::Target, [&](Snapshot& next) {
      next.target = device.target;
      next.program = program;
      next.baseline.program = baseline;
      change_history(next, [&](History& history) { history.set_program(*program); });
    });
  }
  shared_.change(Change::Connected, [&](Snapshot& next) {
    next.device = device;
    remove_messages(next, Message::Topic::Run);
  });
}

void Runs::offer_stored_best() {
  const auto state = shared_.current();
  if (!state->device) return;
  const auto best = find_offer(*state->document, state->options, *state->device, *state->program);
  if (!best || best->schedule == state->schedule) return;
  shared_.say({.kind = Message::Kind::Offer,
               .text = describe_measurement(*best, *state->graph) + "\n" + describe_schedule(best->schedule),
               .offered = best->schedule});
}

Client::Progress Runs::stage_reporter(const std::stop_token& stop) {
  return [this, stop](const std::string& stage) {
    shared_.publish([&](Snapshot& next) { next.stage = stage; }, stop);
  };
}

void Runs::run_current(const JobContext& context, Job job, const std::stop_token& stop) {
  const Baseline& baseline = context.state->baseline;
  if (context.state->device->is_gpu && baseline.schedule != job.schedule && !baseline.faults)
    job.baseline = baseline.outcome ? baseline.outcome : run_baseline(context, stop);
  const auto outcome = run_and_record(context, job, stop);
  const auto show = [&](Snapshot& next) {
    next.latest = outcome;
    remove_messages(next, Message::Topic::Run);
  };
  shared_.publish(show, stop);
}

std::shared_ptr<const Outcome> Runs::run_baseline(const JobContext& context, const std::stop_token& stop) {
  Job job = context.job();
  job.schedule = context.state->baseline.schedule;
  job.program = context.state->baseline.program;
  try {
    return run_and_record(context, job, stop);
  } catch (const DeviceError& error) {
    const auto give_up = [&](Snapshot& next) {
      next.baseline.faults = true;
      add_warning(next, {fmt::format("the baseline did not run: {}", error.what())});
    };
    shared_.publish(give_up, stop);
    return nullptr;
  }
}

std::shared_ptr<const Outcome> Runs::run_and_record(const JobContext& context, const Job& job,
                                                    const std::stop_token& stop) {
  auto outcome =
      std::make_shared<const Outcome>(context.run(job, stop, Priority::User, stage_reporter(stop)));
  const auto record = [&](Snapshot& next) {
    change_history(next, [&](History& history) { history.record(*outcome, context.state->baseline.entry); });
    if (outcome->schedule == next.baseline.schedule) next.baseline.outcome = outcome;
  };
  shared_.publish(record, stop);
  if (!outcome->store_error.empty()) shared_.warn({outcome->store_error});
  return outcome;
}

}  // namespace fusescope
