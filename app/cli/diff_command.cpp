#include <fmt/core.h>

#include <filesystem>
#include <fstream>
#include <memory>
#include <string>
#include <system_error>
#include <utility>

#include "app/cli/commands.h"
#include "app/cli/diff_output.h"
#include "app/cli/step_source.h"
#include "app/cli/terminal.h"
#include "app/core/diff/diff.h"
#include "app/core/document/schedule_file.h"
#include "app/core/report/make_report.h"
#include "engine/support/error.h"

namespace fusescope::cli {
namespace {

constexpr const char* kNoSchedule = "auto";

// Only to give a better error than the graph's parser would. A pipe is not read, as that would drain it.
bool looks_like_schedule(const std::string& path) {
  if (std::error_code missing; !std::filesystem::is_regular_file(path, missing)) return false;
  std::string start(256, '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return start.starts_with('{') && start.find(kScheduleFormat) != std::string::npos;
}

OpenOptions options_of_side(OpenOptions options, const std::string& named) {
  if (named.empty()) throw UserError("A and B each need a name; see `fusescope diff --help`");
  if (!options.graph.empty()) {
    if (named != kNoSchedule) options.schedule = named;
    return with_one_graph(std::move(options));
  }
  if (looks_like_schedule(named))
    throw UserError(
        fmt::format("{}: it is a schedule; name its graph, as in `fusescope diff A B --of GRAPH`", named));
  options.graph = named;
  return options.graph_index ? with_one_graph(std::move(options)) : options;
}

// Both are measured or neither is, so that a failure on one side still leaves two figures of one kind.
void time_both(diff::Both<step::Report>& reports, const diff::Both<OpenOptions>& options) {
  diff::Both<step::Report> timed;
  for (const int side : {0, 1})
    timed[side] = step::with_our_times(reports[side], options[side], print_progress);
  const bool agree = timed[0].figures == timed[1].figures;
  for (const int side : {0, 1}) {
    if (agree || timed[side].figures == step::Figures::Estimate) reports[side] = std::move(timed[side]);
  }
}

}  // namespace

ExitStatus diff_command(const Arguments& arguments) {
  const DiffArguments& named = arguments.diff;
  const diff::Both<OpenOptions> options{options_of_side(arguments.open, named.sides[0]),
                                        options_of_side(arguments.open, named.sides[1])};
  diff::Both<step::Report> reports;
  for (const int side : {0, 1}) {
    print_progress("reading " + named.sides[side]);
    reports[side] = step::make_report(options[side]);
  }
  auto& [a, b] = reports;
  check_dims_are_used(arguments.open.dims, {&a, &b});
  if (a.figures == step::Figures::Estimate && b.figures == step::Figures::Estimate)
    time_both(reports, options);
  const diff::Diff found = diff::diff_reports({std::make_shared<const step::Report>(std::move(a)),
                                               std::make_shared<const step::Report>(std::move(b))});
  if (arguments.json) {
    print_diff_json(found, named);
  } else {
    print_diff(found, named);
  }
  return ExitStatus::Fine;
}

}  // namespace fusescope::cli
