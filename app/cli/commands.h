#pragma once

#include "app/cli/arguments.h"

// Each command is in the file of its name. It prints its answer on stdout, and throws for main() to report.
namespace fusescope::cli {

/// With no command: the GUI, or with no display the plan.
ExitStatus open_command(const Arguments& arguments);
ExitStatus report_command(const Arguments& arguments);
ExitStatus diff_command(const Arguments& arguments);
ExitStatus plan_command(const Arguments& arguments);
ExitStatus decisions_command(const Arguments& arguments);
ExitStatus why_command(const Arguments& arguments);
ExitStatus code_command(const Arguments& arguments);
ExitStatus check_command(const Arguments& arguments);
ExitStatus run_command(const Arguments& arguments);
ExitStatus try_command(const Arguments& arguments);
ExitStatus tune_command(const Arguments& arguments);
ExitStatus export_command(const Arguments& arguments);
ExitStatus profile_command(const Arguments& arguments);
ExitStatus screenshot_command(const Arguments& arguments);
/// Its status is the captured command's.
ExitStatus capture_command(const Arguments& arguments);
/// Likewise.
ExitStatus apply_command(const Arguments& arguments);

ExitStatus examples_command(const Arguments& arguments);
/// For assets/completion. Reads the words after "fusescope" from stdin, one a line, of which the last is
/// being typed. Prints "files" if it may be a file's name, or else "words"; then a "WORD SUMMARY" line for
/// each match.
ExitStatus complete_command(const Arguments& arguments);
/// The options and commands, for assets/fusescope.1.in.
ExitStatus man_sections_command(const Arguments& arguments);

// These five are in sweeps.cpp.
ExitStatus sweeps_list_command(const Arguments& arguments);
ExitStatus sweeps_show_command(const Arguments& arguments);
ExitStatus sweeps_export_command(const Arguments& arguments);
ExitStatus sweeps_import_command(const Arguments& arguments);
ExitStatus sweeps_delete_command(const Arguments& arguments);

class Session;
/// What `plan` prints.
void print_plan(const Session& session);

}  // namespace fusescope::cli
