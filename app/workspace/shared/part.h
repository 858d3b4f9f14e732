#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "app/core/files/outputs.h"
#include "app/workspace/shared/command.h"
#include "app/workspace/shared/job_queue.h"
#include "app/workspace/shared/poller.h"
#include "app/workspace/shared/publisher.h"
#include "app/workspace/shared/shared_runner.h"

namespace fusescope {

/// What one part tells all the others of.
enum class Change : std::uint8_t {
  Graph,       ///< Another graph, or another version of it.
  Conditions,  ///< Another device, cache mode or data file, so old results say nothing about new ones.
  Connected,   ///< The device has answered.
  Target,      ///< The program was planned again, for the device that is about to be connected.
  Schedule,
  Kernels,  ///< The user's own.
};

/// Whether it ends all work on the device.
constexpr bool resets_device(Change change) {
  return change == Change::Graph || change == Change::Conditions;
}

/// What a job works from: the workspace as it was when the job was asked for.
struct JobContext {
  SnapshotPtr state;
  std::shared_ptr<SharedRunner> device;
  bool may_replace = false;  ///< The user has agreed to lose the file that the job writes to.

  /// A run of the current program, as it was generated.
  Job job() const {
    return {.schedule = state->schedule, .program = state->program, .cache = state->options.cache};
  }
  /// The same with the user's kernels. Throws UserError if one of them cannot be used.
  Job job_in_use() const;
  Outcome run(const Job& job, const std::stop_token& stop, Priority priority = Priority::User,
              const Client::Progress& progress = {}) const;
  /// A WouldReplace that a command throws becomes a question to the user.
  Outputs outputs() const { return {state->options, state->document.get(), may_replace}; }
};

class Part;

/// What the parts of a Workspace have in common. Jobs use only the Publisher and `post`.
class SharedState : public Publisher {
 public:
  using Publisher::Publisher;

  /// Runs `work` in order with the commands, and turns what it throws into a message.
  void post(std::function<void()> work, Message::Topic topic);
  /// The snapshot, for a command that needs a graph. Throws UserError.
  SnapshotPtr opened() const;
  JobContext context() const { return {opened(), device, may_replace}; }
  /// Publishes `update` together with what each part invalidates, and then has each part resume.
  void change(Change change, const Update& update);
  /// Finishes the commands and the saves, and cancels the rest of the work.
  void close();

  std::vector<Part*> parts;
  std::shared_ptr<SharedRunner> device;  ///< Null until a graph is open.
  bool may_replace = false;              ///< While a command that the user has confirmed is applied again.
  Job::Clock::time_point requested;      ///< When the last command was posted.
  ThreadPool pool;
  Poller poller;

 private:
  JobQueue commands_{pool};
  int unfinished_ = 0;  ///< Of those. It changes only inside an update.
};

/// One subject of a Workspace: its state, its share of the Snapshot, and an `apply` for each of its commands.
/// Only the command queue calls a part, which hands slow work to a JobQueue of its own. An `apply` does all
/// that can fail before it changes anything.
class Part {
 public:
  explicit Part(SharedState& shared) : shared_(shared) { shared.parts.push_back(this); }
  virtual ~Part() = default;
  Part(const Part&) = delete;
  Part& operator=(const Part&) = delete;

  /// Cancels the jobs that the change makes stale, and takes their results out of `next`. It runs inside an
  /// update, so it must not publish.
  virtual void invalidate(Change /*change*/, Snapshot& /*next*/) {}
  /// Starts the work that the change calls for.
  virtual void resume(Change /*change*/) {}
  /// Cancels the jobs that outlive a graph.
  virtual void close() {}

 protected:
  /// Posts a job whose errors become messages about `topic`. Unless it is cancelled, `done` is then
  /// published.
  void start_job(JobQueue& queue, Message::Topic topic, JobQueue::Task work, Publisher::Update done = {});

  SharedState& shared_;
};

}  // namespace fusescope
