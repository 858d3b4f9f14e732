#include "app/workspace/parts/tuner.h"

#include "app/core/run/caveats.h"
#include "app/core/run/stored_best.h"
#include "app/workspace/parts/stored_sweeps.h"
#include "app/workspace/shared/own_kernel.h"
#include "engine/layers/like.h"
#include "profiler/tune/tune.h"

namespace fusescope {
namespace {

constexpr std::chrono::milliseconds kLiveInterval{100};

/// Takes the device for one step at a time, so that the user's runs get in between.
class SharedDevice : public TuningDevice {
  template <typename Work>
  auto step(const std::stop_token& stop, const Work& work) {
    std::stop_source either;
    const auto end = [&] { either.request_stop(); };
    const std::stop_callback on_stop(stop, end);
    const std::stop_callback on_cancel(cancelled_, end);
    return device_.use(Priority::Sweep, either.get_token(), [&](Runner& runner, const std::stop_token& turn) {
      return work(runner.client(), turn);
    });
  }

 public:
  SharedDevice(SharedRunner& device, std::stop_token cancelled)
      : device_(device), cancelled_(std::move(cancelled)) {
    info_ = step({}, [&](Client& client, const auto& turn) { return client.device({}, turn); });
  }

  const DeviceInfo& device() override { return info_; }

  std::vector<Build> build(const std::vector<std::string>& sources, const std::stop_token& stop) override {
    return step(stop, [&](Client& client, const auto& turn) { return client.build(sources, turn); });
  }

  void time(const TimingRequest& request, const std::function<void(Timing)>& on_timing,
            const std::stop_token& stop) override {
    step(stop, [&](Client& client, const auto& turn) { client.time(request, on_timing, turn); });
  }

  RunResult run(const RunRequest& request) override {
    return step({}, [&](Client& client, const auto& turn) { return client.run(request, {}, turn); });
  }

 private:
  SharedRunner& device_;
  std::stop_token cancelled_;
  DeviceInfo info_;
};

Message conclusion_of(const TuneResult& result, const Schedule& start) {
  using Kind = Message::Kind;
  if (result.run.check.status == CheckStatus::Failed)
    return {.kind = Kind::Warning,
            .text = "The sweep's starting schedule failed its check.",
            .topic = Message::Topic::Sweep};
  if (result.schedule == start)
    return {.text = nothing_better_than("the starting schedule", result.measured) + ".",
            .topic = Message::Topic::Sweep};
  const std::string about = fmt::format("{}{}", bound_prefix(*result.program), result.measured ? "" : "~");
  const bool is_unchecked = result.run.check.status == CheckStatus::Unchecked;
  const std::string against =
      result.baseline_us > 0 ? fmt::format(" against {}{:.2f} us", about, result.baseline_us) : "";
  return {.kind = Kind::Offer,
          .text = fmt::format("{}{:.2f} us{}, {} by this sweep{}\n{}", about, result.time_us, against,
                              result.measured ? "measured" : "estimated",
                              is_unchecked ? ", and unchecked" : "", describe_schedule(result.schedule)),
          .offered = result.schedule};
}

}  // namespace

void Tuner::apply(const command::Tune& request) {
  shared_.publish([](Snapshot& next) { remove_messages(next, Message::Topic::Sweep); });
  const JobContext context = shared_.context();
  const Snapshot& state = *context.state;
  if (state.tuning) throw UserError("a sweep is running already; stop it first");
  const TuneRequest search = tune_request(*state.document, state.options, state.schedule, request.options);
  finish_ = {};
  shared_.publish([](Snapshot& next) {
    next.tuning = Tuning{.stage = "starting"};
    warn_of_own_kernels(next, "A sweep tries", Message::Topic::Sweep);
  });
  const auto work = [this, context, search, finish = finish_.get_token()](const std::stop_token& stop) {
    sweep(context, search, finish, stop);
  };
  start_job(jobs_, Message::Topic::Sweep, work, [](Snapshot& next) { next.tuning.reset(); });
}

void Tuner::apply(const command::StopTuning&) {
  finish_.request_stop();
  shared_.publish([](Snapshot& next) {
    if (next.tuning) next.tuning->stopping = true;
  });
}

void Tuner::invalidate(Change change, Snapshot& next) {
  if (!resets_device(change)) return;
  jobs_.cancel();  // the sweep stays in the store, and can be resumed
  finish_.request_stop();
  next.tuning.reset();
}

void Tuner::sweep(const JobContext& context, const TuneRequest& request, const std::stop_token& finish,
                  const std::stop_token& stop) {
  Store store(store_path(context.state->options.store));
  const auto show_trials = [&](SweepId id) {
    std::optional<StoredSweep> stored = store.find_sweep(id);
    if (!stored) return;
    const SweepList first{std::make_shared<const Sweep>(std::move(stored->sweep))};
    shared_.publish([&](Snapshot& next) { next.sweeps = merge_sweeps(first, next.sweeps); }, stop);
  };
  Job::Clock::time_point due;
  const auto show_progress = [&](const TuneProgress& progress) {
    const auto start = Job::Clock::now();
    if (start < due) return;
    const Tuning tuning{std::string(progress.stage), progress.done, progress.planned};
    const auto show = [&](Snapshot& next) {
      next.tuning = tuning;
      next.tuning->stopping = finish.stop_requested();
    };
    shared_.publish(show, stop);
    shared_.attempt([&] { show_trials(progress.sweep); }, stop, Message::Topic::Sweep);
    due = start + kLiveInterval + 10 * (Job::Clock::now() - start);  // a long sweep takes longer to read
  };

  SharedDevice device(*context.device, stop);
  TuneResult result = tune(request, device, store, show_progress, finish);
  result.schedule = shortened_with_like(*request.graph, result.schedule, request.pinned);
  shared_.say(conclusion_of(result, request.pinned), stop);
  if (!result.store_error.empty())
    throw UserError("the sweep was not recorded in full: " + result.store_error);
  show_trials(result.sweep);
}

}  // namespace fusescope
