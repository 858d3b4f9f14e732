#include <fmt/chrono.h>

#include <ctime>

#include "app/cli/capture_folder.h"
#include "app/cli/commands.h"
#include "app/cli/gui_program.h"
#include "app/cli/json.h"
#include "app/cli/step_json.h"
#include "app/cli/step_text.h"
#include "app/cli/terminal.h"
#include "app/core/document/document.h"
#include "app/core/report/capture_files.h"
#include "app/core/report/make_report.h"
#include "engine/compile.h"
#include "engine/import/debug_folders.h"
#include "engine/inductor/folder.h"
#include "engine/support/text.h"

namespace fusescope::cli {
namespace {

struct CapturedGraph {
  GraphFolder folder;
  std::string error;  ///< Why it cannot be opened. When set, nothing below is.
  std::size_t ops = 0;
  std::size_t inductor_kernels = 0;
  std::size_t launches = 0;
  std::int64_t peak_bytes = 0;
  std::optional<std::int64_t> saved_bytes;
};

CapturedGraph summarise_graph(const GraphFolder& folder) {
  CapturedGraph captured{.folder = folder};
  try {
    const Document document = open_document({.graph = folder.path});
    const Program program = compile(*document.graph, {}, {});
    captured.ops = document.graph->calls.size();
    captured.launches = program.launches.size();
    captured.peak_bytes = program.peak_bytes;
    if (!document.debug) return captured;
    captured.inductor_kernels = document.debug->record.steps.size();
    if (!document.debug->saved.empty()) captured.saved_bytes = inductor::saved_bytes(document.debug->saved);
  } catch (const UserError& error) {
    captured.error = error.what();
  }
  return captured;
}

void print_captured(const std::string& folder, const std::vector<CapturedGraph>& graphs) {
  print();
  print(fmt::format("Captured {} in {}", counted(graphs.size(), "graph"), folder));
  Table table({{"graph", kRight},
               {"title"},
               {"ops", kRight},
               {"Inductor's kernels", kRight},
               {"our launches", kRight},
               {"our peak", kRight},
               {"saved for backward", kRight}});
  int index = 0;
  for (const CapturedGraph& graph : graphs) {
    if (!graph.error.empty()) {
      table.add_row({std::to_string(index++), graph.folder.title, "", "", "", "", ""});
      table.add_detail("  " + graph.error);
      continue;
    }
    table.add_row({std::to_string(index++), graph.folder.title, std::to_string(graph.ops),
                   std::to_string(graph.inductor_kernels), std::to_string(graph.launches),
                   format_bytes(graph.peak_bytes),
                   graph.saved_bytes ? format_bytes(*graph.saved_bytes) : ""});
  }
  table.print();
}

// A report that cannot be made loses nothing of the capture.
std::optional<step::Report> report_on(const std::string& folder) {
  try {
    print_progress("reading the step");
    return step::make_report({.graph = folder});
  } catch (const UserError& error) {
    print_warning(error.what());
    return std::nullopt;
  }
}

void print_ways_on(const std::string& folder) {
  print();
  Table next({{"to see"}, {"command"}});
  const std::string graph = shell_quoted(folder) + " --graph 0";
  next.add_row({"the step in the GUI", "fusescope " + shell_quoted(folder)});
  next.add_row({"every kernel, and the remedies", "fusescope report " + shell_quoted(folder)});
  next.add_row({"Inductor's kernels, and the saved tensors", "fusescope plan " + graph});
  next.add_row({"why two ops did not fuse", "fusescope why " + graph + " NODE NODE"});
  next.add_row({"the step under our back end", "fusescope apply " + shell_quoted(folder)});
  next.print();
}

void print_captured_json(const std::string& folder, int status, const std::vector<CapturedGraph>& graphs,
                         const std::optional<step::Report>& report) {
  Json entries = Json::array();
  for (const CapturedGraph& graph : graphs) {
    Json entry{{"title", graph.folder.title}, {"folder", graph.folder.path.string()}};
    if (graph.error.empty()) {
      entry.update({{"nodes", graph.ops},
                    {"inductor_kernels", graph.inductor_kernels},
                    {"launch_count", graph.launches},
                    {"peak_bytes", graph.peak_bytes},
                    {"saved_bytes", nullable(graph.saved_bytes)}});
    } else {
      entry["error"] = graph.error;
    }
    entries.push_back(std::move(entry));
  }
  print_document({{"folder", folder},
                  {"exit_status", status},
                  {"graphs", entries},
                  {"report", report ? encode_step(*report, step::Grouping::Kernel) : Json()}});
}

}  // namespace

ExitStatus capture_command(const Arguments& arguments) {
  const CaptureArguments& capture = arguments.capture;
  if (capture.command.empty())
    throw UserError("give the command to run, as in `fusescope capture -- python train.py`");
  const std::string folder = capture.folder.empty()
                                 ? fmt::format("capture-{:%Y%m%d-%H%M%S}", fmt::localtime(std::time(nullptr)))
                                 : capture.folder;
  const int status = capture_into(folder, capture, arguments.json);
  if (status != 0) print_warning(fmt::format("'{}' ended with status {}", capture.command[0], status));

  std::vector<CapturedGraph> graphs;
  for (const GraphFolder& each : list_graph_folders(folder)) {
    print_progress("reading " + each.title);
    graphs.push_back(summarise_graph(each));
  }
  if (graphs.empty()) {
    print_warning(
        "nothing was compiled: the command must run a function or a module from torch.compile, with "
        "the Inductor back end");
  }
  if (!graphs.empty() && step::find_process_files({.graph = folder}).empty()) {
    print_warning(
        "nothing was measured: the command must keep the PYTHONPATH that it is given, and run Python without "
        "-E, -I or -S");
  }
  const std::optional<step::Report> report = graphs.empty() ? std::nullopt : report_on(folder);
  if (arguments.json) print_captured_json(folder, status, graphs, report);
  if (!arguments.json && !graphs.empty()) {
    print_captured(folder, graphs);
    if (report) print_step_summary(*report);
    print_ways_on(folder);
  }
  if (capture.open && status == 0 && !graphs.empty()) {
    const std::optional<std::string> no_window = why_no_window();
    std::fflush(stdout);
    if (!no_window) become_gui({.open = {.graph = folder}});
    print_note("The GUI was not started: " + *no_window);
  }
  return static_cast<ExitStatus>(status);
}

}  // namespace fusescope::cli
