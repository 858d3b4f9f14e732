#pragma once

#include <memory>

#include "app/workspace/shared_runner.h"
#include "app/workspace/snapshot.h"

namespace fusescope {

/// What a job on another thread works from: the workspace as it was when the job was asked for.
struct JobContext {
  std::shared_ptr<const Snapshot> state;
  std::shared_ptr<SharedRunner> device;

  /// A run of the current program.
  Job job() const {
    return {.schedule = state->schedule, .program = state->program, .cache = state->options.cache};
  }
};

}  // namespace fusescope
