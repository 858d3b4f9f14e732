#pragma once

#include "app/workspace/context.h"
#include "app/workspace/job_thread.h"
#include "app/workspace/own_kernel.h"
#include "app/workspace/publisher.h"

namespace fusescope {

/// Checks each of the user's kernels, and times it against the generated one. Call it from one thread.
class OwnRuns {
 public:
  using Choice = std::function<bool(const OwnKernel&)>;

  OwnRuns(Publisher& publisher, JobCount& jobs) : publisher_(publisher), thread_(jobs) {}

  /// Runs those that are `chosen` and fit their launch. One that was running starts again.
  void start(const std::shared_ptr<SharedRunner>& device, const Choice& chosen);
  /// Until the next start, only the caller changes Snapshot::own_kernels.
  void interrupt();
  /// As interrupt, but those that were running will not start again.
  void cancel();
  /// Makes the messages say what is wrong with the kernels now.
  void announce();
  void finish();

 private:
  void run(const JobContext& context, OwnKernel kernel, const std::stop_token& stop);

  Publisher& publisher_;
  JobThread thread_;
};

}  // namespace fusescope
