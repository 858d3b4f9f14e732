#include "app/cli/report.h"

#include <algorithm>
#include <filesystem>

#include "app/cli/terminal.h"
#include "app/core/run/caveats.h"
#include "engine/program/workspace.h"
#include "engine/support/text.h"

namespace fusescope::cli {
namespace {

std::string describe_device(const Session& session) {
  const DeviceInfo& device = *session.device();
  std::string text = device.name;
  if (!device.hosts.empty()) text += " on " + abridged(device.hosts, 3);
  if (device.ranks > 1) text += ", " + counted(device.ranks, "rank");
  if (device.is_gpu) return fmt::format("{} (driver {}, {})", text, device.driver, device.compiler);
  text += ", standing in for " + device.target.name;
  return device.why_no_gpu.empty() ? text : fmt::format("{} ({})", text, device.why_no_gpu);
}

void print_graphs(const std::string& path, const ImportReport& report) {
  print(fmt::format("The {} has {} graphs; --graph N opens another.",
                    std::filesystem::is_directory(path) ? "folder" : "file", report.graphs.size()));
  Table table({{"graph", kRight}, {"line", kRight}, {"ops", kRight}, {"title"}});
  int index = 0;
  for (const GraphEntry& graph : report.graphs)
    table.add_row({std::to_string(index++), graph.line > 0 ? std::to_string(graph.line) : "",
                   std::to_string(graph.ops), graph.title});
  table.print();
  print();
}

std::string describe_choice(const ImportReport& report) {
  if (report.graphs.size() < 2) return "";
  const std::string& title = report.graphs[report.chosen].title;
  return fmt::format(", graph {}{}", report.chosen, title.empty() ? "" : ": " + title);
}

std::string describe_symbols(const std::vector<Symbol>& symbols) {
  std::vector<std::string> values;
  values.reserve(symbols.size());
  for (const Symbol& symbol : symbols) {
    values.push_back(fmt::format("{}={}{}", symbol.name, symbol.value,
                                 symbol.source == Symbol::Source::Default ? " (assumed)" : ""));
  }
  return join(values, ", ");
}

std::string describe_numbers(const std::vector<RunTimeNumber>& numbers) {
  const auto spell = [](auto value) { return fmt::format("={}", value); };
  std::vector<std::string> values;
  values.reserve(numbers.size());
  for (const auto& [name, value] : numbers)
    values.push_back(name + (value ? std::visit(spell, *value) : " (known at run time)"));
  return abridged(values, 12);
}

void print_comparisons(const Outcome& outcome, bool every_tensor) {
  const std::vector<Comparison>& comparisons = outcome.result.check.comparisons;
  const bool several_ranks = std::ranges::any_of(comparisons, [](const Comparison& c) { return c.rank > 0; });
  Table table({{"result"},
               {"tensor"},
               {"against"},
               {"launch"},
               {"rank", kRight},
               {"elements", kRight},
               {"wrong", kRight},
               {"unjudged", kRight},
               {"input sets", kRight},
               {"relative L2", kRight},
               {"NaN", kRight}});
  for (const Comparison& each : comparisons) {
    if (!every_tensor && each.passed && each.nan_share == 0 && each.unjudged == 0) continue;
    table.add_row({!each.passed        ? "WRONG"
                   : each.unjudged > 0 ? "unjudged"
                                       : "ok",
                   each.name, each.against,
                   each.launch ? outcome.program->launches.at(*each.launch).name : "",
                   several_ranks ? std::to_string(each.rank) : "", std::to_string(each.elements),
                   each.passed ? "" : std::to_string(each.wrong),
                   each.unjudged > 0 ? std::to_string(each.unjudged) : "", std::to_string(each.input_sets),
                   fmt::format("{:.1e}", each.relative_l2),
                   each.nan_share > 0 ? fmt::format("{:.3g}%", 100 * each.nan_share) : ""});
    if (!each.detail.empty()) table.add_detail(each.detail);
  }
  table.print();
}

}  // namespace

std::string describe_target(const Session& session) {
  const std::string text = describe(session.target());
  if (session.has_named_target()) return text + ", as --arch says";
  if (!session.device())
    return text + ", the default target; --device auto plans for this machine's GPU, and --arch for another";
  return session.device()->is_gpu ? text : text + ", which the emulator stands in for";
}

void print_heading(const Session& session) {
  const ImportReport& report = session.document().report;
  if (report.graphs.size() > 1 && !session.options().graph_index)
    print_graphs(session.options().graph, report);
  print(fmt::format("Graph:     {}{} ({})", session.graph().file, describe_choice(report),
                    counted(session.graph().calls.size(), "node")));
  if (const auto& whole = session.document().whole) {
    print(fmt::format("Only:      the kernel of {}, cut out of {}", session.options().only,
                      counted(whole->graph->calls.size(), "node")));
  }
  if (!report.symbols.empty()) print("Sizes:     " + describe_symbols(report.symbols));
  if (!report.numbers.empty()) print("Numbers:   " + describe_numbers(report.numbers));
  if (!session.schedule().decisions.empty()) print("Decisions: " + decisions_text(session.schedule()));
  if (session.device()) print("Device:    " + describe_device(session));
  if (!session.device() || session.has_named_target()) print("Target:    " + describe_target(session));
  print();
}

std::string describe_total_peak(const Program& program) {
  const std::int64_t workspace = workspace_bytes(program);
  return fmt::format("{} in all, with the inputs{}", format_bytes(program.total_peak_bytes),
                     workspace > 0 ? fmt::format(" and up to {} of workspace", format_bytes(workspace)) : "");
}

void print_notes(const Session& session) {
  if (has_opaque_launch(session.program())) print(describe_opaque_work(session.graph(), session.program()));
  for (const std::string& note : session.notes()) print("Note: " + note);
}

void print_check(const Outcome& outcome, bool every_tensor) {
  const CheckReport& check = outcome.result.check;
  const auto wrong = std::ranges::count(check.comparisons, false, &Comparison::passed);
  const std::string total = counted(check.comparisons.size(), "comparison");
  if (check.status == CheckStatus::Failed) {
    print(fmt::format("Check FAILED in {} of {}", wrong, total));
  } else if (outcome.unchecked()) {
    print("UNCHECKED: no kernel was run or compared");
  } else {
    print(fmt::format("Check {}: no error in {}", name_of(check.status), total));
  }
  print_comparisons(outcome, every_tensor);
  if (std::ranges::any_of(check.comparisons, [](const Comparison& c) { return c.nan_share > 0; })) {
    print(
        "NaN is the share of the expected values that are NaN on the first inputs. Those elements are judged "
        "on other inputs.");
  }
  for (const std::string& note : check.notes) print("Note: " + note);
  for (const std::string& note : describe_fallbacks(*outcome.program, outcome.result)) print("Note: " + note);
}

}  // namespace fusescope::cli
