// The files that a report is made from.
#pragma once

#include "app/core/step/step_report.h"

namespace fusescope::step {

/// Of one process. Either may be empty.
struct ProcessFiles {
  std::string trace;
  std::string record;
  bool are_a_pair = false;  ///< If not, the record has the graphs, but its times are of other steps.
};

/// The trace that the options name; else those that `capture` wrote, by rank; else any `*.trace.json` or
/// `*.trace.json.gz` in the folder. Throws UserError.
std::vector<ProcessFiles> find_process_files(const OpenOptions& options);

/// The source's graphs: those that the record lists, if it lists any. One in a folder that cannot be opened
/// gets a note, and a file throws UserError.
std::vector<StepGraph> open_graphs(const OpenOptions& options, const trace::StepRecord& record,
                                   std::vector<std::string>& notes);

/// Whether a source is named as a trace is, and so has no graph.
bool is_trace_file(std::string_view path);

/// A capture's own trace, as the source, stands for its capture.
OpenOptions with_capture_of_trace(OpenOptions options);

/// The capture with a record that a folder lies in. Empty if there is none.
std::string enclosing_capture(const std::string& folder);

}  // namespace fusescope::step
