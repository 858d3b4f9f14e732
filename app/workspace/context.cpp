#include "app/workspace/context.h"

#include "app/workspace/files.h"
#include "app/workspace/own_job.h"
#include "app/workspace/own_kernel.h"
#include "app/workspace/stored_best.h"

namespace fusescope {

Job JobContext::job() const {
  return {.schedule = state->schedule, .program = state->program, .cache = state->options.cache};
}

Job JobContext::job_in_use() const {
  return with_own_kernels(job(), *state->graph, state->target, usable_kernel_files(*state));
}

void JobContext::protect_inputs_from(const std::string& path) const {
  refuse_to_overwrite(path, state->graph->file, "the graph");
  refuse_to_overwrite(path, state->options.data, "the data file");
  refuse_to_overwrite(path, state->schedule_file, "the schedule");
  refuse_to_overwrite(path, store_path(state->options.store), "the store");
  for (const auto& kernel : state->own_kernels) refuse_to_overwrite(path, kernel->file.path, "your kernel");
}

}  // namespace fusescope
