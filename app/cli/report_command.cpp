#include <utility>

#include "app/cli/commands.h"
#include "app/cli/step_json.h"
#include "app/cli/step_source.h"
#include "app/cli/step_text.h"
#include "app/core/report/make_report.h"

namespace fusescope::cli {

namespace {

// A measured step has all of its graphs, as PyTorch compiled them. Without one, these options choose a graph.
OpenOptions source_of_report(OpenOptions options) {
  if (!options.graph_index && options.decisions.empty() && options.schedule.empty()) return options;
  if (step::has_trace(options)) {
    throw UserError(
        "--graph, --set and --schedule do not apply to a measured step; `fusescope run` times one graph with "
        "them");
  }
  return with_one_graph(std::move(options));
}

}  // namespace

ExitStatus report_command(const Arguments& arguments) {
  print_progress("reading the step");
  const OpenOptions options = source_of_report(arguments.open);
  step::Report report = step::make_report(options);
  check_dims_are_used(options.dims, {&report});
  report = step::with_our_times(std::move(report), options, print_progress);
  if (arguments.json) {
    print_document(encode_step(report, grouping_named(arguments.report.by)));
  } else {
    print_step(report, arguments.report);
  }
  return ExitStatus::Fine;
}

}  // namespace fusescope::cli
