#include "app/cli/commands.h"
#include "app/cli/json.h"
#include "app/cli/report.h"
#include "app/cli/terminal.h"
#include "engine/compile.h"
#include "engine/support/text.h"

namespace fusescope::cli {
namespace {

void print_launch(int index, const Launch& launch) {
  print();
  if (launch.listing.source.empty()) {
    print(fmt::format("// Launch {}: {} ({}, no generated code). {}", index, launch.name,
                      name_of(launch.kind), launch.summary));
    return;
  }
  const Kernel& kernel = launch.kernel;
  print(fmt::format("// Launch {}: {}<<<{}, {}, {}>>>", index, launch.name, kernel.grid, kernel.block,
                    kernel.shared_bytes));
  print(trim(launch.listing.source));
}

}  // namespace

ExitStatus code_command(const Arguments& arguments) {
  const Session session(arguments, "code", Session::Device::IfNamed);
  if (arguments.json) {
    print_code_json(session, arguments.prelude);
    return ExitStatus::Fine;
  }
  print("// Generated for " + describe_target(session) + ".");
  print(arguments.prelude ? device_prelude() : "// --prelude adds the helpers that these kernels call.");
  int index = 0;
  for (const Launch& launch : session.program().launches) print_launch(index++, launch);
  return ExitStatus::Fine;
}

}  // namespace fusescope::cli
