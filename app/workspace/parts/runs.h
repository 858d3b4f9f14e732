#pragma once

#include <functional>
#include <memory>
#include <string>

#include "app/workspace/shared/part.h"

namespace fusescope {

/// Why a run would start. Each outranks the one before.
enum class RunTrigger : std::uint8_t { None, Live, Asked };

/// The device, and the user's runs and profiles on it.
class Runs : public Part {
 public:
  using Part::Part;

  void apply(const command::Run&) { restart(RunTrigger::Asked); }
  void apply(const command::Profile&);
  void apply(const command::CancelRun&);
  void apply(const command::SetAutoRun& set);
  void apply(const command::SetCache& set);
  void apply(const command::SetDevice& set);
  void apply(const command::PinBaseline&);
  void invalidate(Change change, Snapshot& next) override;
  void resume(Change change) override;

  /// The trigger of a run after an edit.
  RunTrigger live() const { return shared_.current()->auto_run ? RunTrigger::Live : RunTrigger::None; }
  /// Live does not start a program that is too large for the GPU, and says so once.
  bool may_run(RunTrigger trigger);
  /// Whether the device has answered. If not, it is started, and then runs the program for `trigger`.
  bool require_device(RunTrigger trigger = RunTrigger::None);

  std::function<void(RunTrigger)> on_start;  ///< Called whenever a run starts.

 private:
  /// Ends the run in progress, and starts another if there is a trigger. An unknown device is started either
  /// way.
  void restart(RunTrigger trigger);
  void start(const std::string& stage, JobQueue::Task work);
  void cancel_run(Snapshot& next);
  void cancel_profile(Snapshot& next);
  void connect(const JobContext& context, const std::stop_token& stop);
  void adopt_device(const DeviceInfo& device);
  void offer_stored_best();
  Client::Progress stage_reporter(const std::stop_token& stop);
  /// On a GPU, in turns with the baseline.
  void run_current(const JobContext& context, Job job, const std::stop_token& stop);
  std::shared_ptr<const Outcome> run_baseline(const JobContext& context, const std::stop_token& stop);
  std::shared_ptr<const Outcome> run_and_record(const JobContext& context, const Job& job,
                                                const std::stop_token& stop);

  RunTrigger trigger_ = RunTrigger::None;  ///< For when the device has answered.
  bool wants_profile_ = false;             ///< Likewise.
  bool said_too_large_ = false;
  JobQueue runs_{shared_.pool};
  JobQueue profiles_{shared_.pool};  ///< A run does not end a profile.
};

}  // namespace fusescope
