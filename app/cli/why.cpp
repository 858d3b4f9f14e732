#include "app/cli/commands.h"
#include "app/cli/inductor_report.h"
#include "app/cli/json.h"
#include "app/cli/report.h"
#include "app/cli/terminal.h"

namespace fusescope::cli {

ExitStatus why_command(const Arguments& arguments) {
  const Session session(arguments, "why", Session::Device::IfNamed);
  const std::string& a = arguments.node;
  const std::string& b = arguments.other_node;
  const Explanation answer = explain(session.graph(), session.schedule(), session.target(), a, b);
  if (arguments.json) {
    print_why_json(session, a, b, answer);
    return ExitStatus::Fine;
  }
  print_heading(session);
  print(fmt::format("'{}' and '{}' {} a kernel.", a, b, answer.same_kernel ? "share" : "do not share"));
  print("  " + answer.kernel + (answer.rule ? fmt::format(" [rule: {}]", name_of(*answer.rule)) : ""));
  print(fmt::format("They {} memory.", answer.same_memory ? "share" : "do not share"));
  print("  " + answer.memory);
  print_inductor_why(session, a, b);
  return ExitStatus::Fine;
}

}  // namespace fusescope::cli
