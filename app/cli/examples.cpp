#include <fmt/core.h>

#include "app/cli/commands.h"
#include "app/cli/json.h"
#include "app/cli/terminal.h"
#include "app/core/files/bundled.h"

namespace fusescope::cli {

ExitStatus examples_command(const Arguments& arguments) {
  const std::vector<Example> examples = bundled_examples();
  if (examples.empty()) {
    throw UserError("the examples are not installed; they belong in share/fusescope/examples, beside bin/");
  }
  if (arguments.json) {
    const auto encode = [](const Example& example) {
      return Json{{"name", example.name}, {"path", example.path}, {"summary", example.summary}};
    };
    print_document({{"examples", list(examples, encode)}});
    return ExitStatus::Fine;
  }
  for (const Example& example : examples) {
    print(shell_quoted(example.path));
    print("    " + example.summary);
  }
  print();
  print("The comment at the top of each file says what to try. Start with:");
  print(fmt::format("  fusescope plan {}", shell_quoted(examples.back().path)));
  print("Or with a recorded training step:");
  print(fmt::format("  fusescope report {}", shell_quoted(bundled_folder("examples").value_or("") / "step")));
  return ExitStatus::Fine;
}

}  // namespace fusescope::cli
