#include <fmt/core.h>

#include <filesystem>

#include "app/cli/capture_folder.h"
#include "app/cli/commands.h"
#include "app/cli/comparison_output.h"
#include "app/cli/terminal.h"
#include "app/core/apply/recorded_command.h"
#include "app/core/document/schedule_file.h"
#include "app/core/report/make_report.h"

namespace fusescope::cli {
namespace {

std::shared_ptr<const step::Report> measured_step_of(const std::string& capture) {
  std::error_code missing;
  if (!std::filesystem::is_directory(capture, missing) || !step::has_trace({.graph = capture}))
    throw UserError(capture + ": it has no measured step to compare with; `fusescope capture` makes one");
  print_progress("reading the step");
  return std::make_shared<const step::Report>(step::make_report({.graph = capture}));
}

// A mistake in one would otherwise show only once the script has started and compiled.
void check_readable(const BackendOptions& options) {
  for (const std::string& decision : options.decisions) parse_decision(decision);
  for (const std::string& file : options.schedules) load_schedule(file, Graph());
}

// The shell gets the very line that was shown.
std::vector<std::string> confirmed_command(const std::string& capture, const RecordedCommand& recorded) {
  const std::string way =
      fmt::format("Give the command, as in `fusescope apply {} -- {}`", shell_quoted(capture),
                  recorded.line.empty() ? "python train.py" : "COMMAND");
  if (recorded.line.empty()) throw UserError(fmt::format("{} {}", recorded.caveat, way));
  print_note(fmt::format("The capture's command, to be run in {}:\n\n    {}\n",
                         recorded.folder.empty() ? "the current folder" : recorded.folder, recorded.line));
  if (!recorded.caveat.empty()) print_note(recorded.caveat);
  if (!recorded.is_complete()) throw UserError("nothing was run. " + way);
  if (!can_ask()) throw UserError("nothing was run, as there is no terminal to ask on. " + way);
  if (!confirm("Run it?")) throw UserError("nothing was run");
  return shell_words(recorded.line);
}

/// The process is in `folder` while this lives.
class InFolder {
 public:
  explicit InFolder(const std::string& folder) {
    std::error_code error;
    before_ = std::filesystem::current_path(error);
    if (!error) std::filesystem::current_path(folder, error);
    if (error) throw UserError(fmt::format("{}: cannot run the command there: {}", folder, error.message()));
  }
  ~InFolder() {
    std::error_code gone;
    std::filesystem::current_path(before_, gone);
  }
  InFolder(const InFolder&) = delete;
  InFolder& operator=(const InFolder&) = delete;

 private:
  std::filesystem::path before_;
};

int run_applied(CaptureArguments run, BackendOptions options, const std::string& run_in, bool json) {
  const std::string folder = std::filesystem::absolute(run.folder);
  for (std::string& file : options.schedules) file = std::filesystem::absolute(file);
  run.backend = std::move(options);
  print_note("Running the command with our back end, until its step is measured");
  const InFolder moved(run_in);
  return capture_into(folder, run, json);
}

}  // namespace

ExitStatus apply_command(const Arguments& arguments) {
  const std::string& capture = arguments.open.graph;
  check_readable(arguments.apply);
  const std::shared_ptr<const step::Report> before = measured_step_of(capture);
  const RecordedCommand recorded = read_recorded_command(capture);
  CaptureArguments run = arguments.capture;
  const std::string run_in = run.command.empty() && !recorded.folder.empty() ? recorded.folder : ".";
  if (run.command.empty()) run.command = confirmed_command(capture, recorded);
  if (run.steps == 0) run.steps = recorded.steps;
  if (run.folder.empty()) run.folder = applied_folder_for(capture, "");

  const int status = run_applied(run, arguments.apply, run_in, arguments.json);
  if (status != 0) print_warning(fmt::format("the command ended with status {}", status));
  print_progress("reading the new step");
  const step::Comparison comparison = step::compare_runs(before, run.folder, arguments.apply, run_in);
  if (arguments.json) {
    print_comparison_json(comparison, status);
  } else {
    print_comparison(comparison);
  }
  return status == 0 && !comparison.after ? ExitStatus::BadInput : static_cast<ExitStatus>(status);
}

}  // namespace fusescope::cli
