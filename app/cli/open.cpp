#include "app/cli/commands.h"
#include "app/cli/gui_program.h"
#include "app/cli/json.h"
#include "app/cli/step_text.h"
#include "app/cli/terminal.h"
#include "app/core/report/make_report.h"

namespace fusescope::cli {
namespace {

// The file, with the options that say which graph it stands for and where it runs.
std::string graph_arguments(const OpenOptions& open) {
  std::string text = shell_quoted(open.graph);
  if (open.graph_index) text += fmt::format(" --graph {}", *open.graph_index);
  for (const std::string& dim : open.dims) text += " --dim " + shell_quoted(dim);
  for (const std::string& group : open.groups) text += " --group " + shell_quoted(group);
  for (const std::string& input : open.inputs) text += " --input " + shell_quoted(input);
  if (!open.only.empty()) text += " --only " + shell_quoted(open.only);
  for (const std::string& worker : open.workers) text += " --worker " + shell_quoted(worker);
  return text;
}

void print_next_steps(const std::string& reason, const std::string& graph) {
  print(fmt::format("The GUI was not started: {}. Try these next:", reason));
  Table table({{"to see"}, {"command"}});
  const auto add = [&](const char* what, const char* command, const char* rest) {
    table.add_row({what, fmt::format("fusescope {} {}{}", command, graph, rest)});
  };
  add("the time, checked", "run", "");
  add("what can be changed", "decisions", "");
  add("what each change does", "try", " --all");
  add("the CUDA C++", "code", "");
  add("the GUI's picture", "screenshot", " -o picture.png");
  table.print();
}

}  // namespace

ExitStatus open_command(const Arguments& arguments) {
  const bool has_graph = !arguments.open.graph.empty();
  if (arguments.json) {
    if (!has_graph) throw UserError("--json needs a command or a graph; see `fusescope --help`");
    return plan_command(arguments);
  }
  const std::optional<std::string> no_window = why_no_window();
  if (has_graph && no_window && !arguments.open.graph_index && step::has_trace(arguments.open)) {
    print_step(step::make_report(arguments.open), {});
    print();
  } else if (has_graph) {
    // Even with a window to come, bad input belongs in the terminal and the exit status.
    const Session session(arguments, "plan", Session::Device::IfNamed);
    if (no_window) {
      print_plan(session);
      print();
    }
  }
  if (!no_window) become_gui(arguments);
  print_next_steps(*no_window, has_graph ? graph_arguments(arguments.open) : "GRAPH");
  if (!has_graph) print("`fusescope examples` lists graphs to start with.");
  return ExitStatus::Fine;
}

}  // namespace fusescope::cli
