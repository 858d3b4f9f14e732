#include "app/cli/commands.h"
#include "app/cli/step_json.h"
#include "app/cli/step_text.h"
#include "app/core/report/make_report.h"

namespace fusescope::cli {

ExitStatus report_command(const Arguments& arguments) {
  print_progress("reading the step");
  const step::Report report =
      step::with_our_times(step::make_report(arguments.open), arguments.open, print_progress);
  if (arguments.json) {
    print_document(encode_step(report, grouping_named(arguments.report.by)));
  } else {
    print_step(report, arguments.report);
  }
  return ExitStatus::Fine;
}

}  // namespace fusescope::cli
