#include "app/export/export.h"
#include "app/workspace/code_file.h"
#include "app/workspace/files.h"
#include "app/workspace/workspace_state.h"

namespace fusescope {
namespace {

/// The current program's profile, or else its last run. Null if neither was measured.
std::shared_ptr<const Outcome> measured_run(const Snapshot& state) {
  if (state.profile && state.profile->measured()) return state.profile;
  return state.latest && !state.stale() && state.latest->measured() ? state.latest : nullptr;
}

std::string own_kernels_aside(const std::vector<OwnLaunch>& own) {
  std::string aside;
  for (const OwnLaunch& each : own) aside += (aside.empty() ? ", with your " : ", ") + each.file;
  return aside;
}

}  // namespace

void Workspace::State::apply(const command::SaveCode& save) {
  context().protect_inputs_from(save.path);
  const Job job = context().job_in_use();
  write_file_atomically(save.path, program_code(*job.program));
  publisher_.say({.text = "Saved the code to " + save.path + own_kernels_aside(job.own)});
}

void Workspace::State::apply(const command::Export& request) {
  const auto state = opened();
  const ExportFormat format = choose_export_format(request.format, request.path);
  context().protect_inputs_from(request.path);
  const auto run = format == ExportFormat::Perfetto ? measured_run(*state) : nullptr;
  const bool has_code = format == ExportFormat::Cuda || format == ExportFormat::Torch;
  const Job job = has_code ? context().job_in_use() : context().job();
  const ExportSource source{*state->graph,
                            state->schedule,
                            run ? *run->program : *job.program,
                            state->target,
                            run ? &*run->result.measurement : nullptr,
                            request.path};
  write_file_atomically(request.path, export_text(format, source));
  publisher_.say({.text = fmt::format("Exported {} to {}{}", info_of(format).summary, request.path,
                                      own_kernels_aside(run ? run->own : job.own))});
}

}  // namespace fusescope
