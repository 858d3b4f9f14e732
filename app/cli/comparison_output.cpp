#include "app/cli/comparison_output.h"

#include <fmt/core.h>

#include "app/cli/json.h"
#include "app/cli/terminal.h"
#include "engine/support/safe_text.h"
#include "engine/support/text.h"

namespace fusescope::cli {
namespace {

std::string duration_if_any(const std::optional<double>& us) { return us ? step::format_duration(*us) : ""; }

void print_both_steps(const step::Comparison& comparison) {
  const step::Report& before = *comparison.before;
  const step::Report& after = *comparison.after;
  print(comparison.is_comparable ? fmt::format("One step, measured by PyTorch in each run, on {}",
                                               plain_line(step::devices_of(after)))
                                 : "One step, measured by PyTorch in each run, on different devices");
  Table table({{""}, {"captured", kRight}, {"applied", kRight}, {"change", kRight}, {""}});
  const auto change = [&](double now, double then) {
    return comparison.is_comparable ? format_change(now, then) : "";
  };
  if (before.step_us && after.step_us) {
    table.add_row({"wall", duration_if_any(before.step_us), duration_if_any(after.step_us),
                   change(*after.step_us, *before.step_us),
                   comparison.verdict == Verdict::Same ? "within the spread of the timed steps" : ""});
  }
  table.add_row({before.on_gpu && after.on_gpu ? "GPU" : "kernels", duration_if_any(before.kernels_us),
                 duration_if_any(after.kernels_us), change(after.kernels_us, before.kernels_us), ""});
  if (before.memory && after.memory) {
    const std::int64_t then = before.memory->peak_bytes;
    const std::int64_t now = after.memory->peak_bytes;
    table.add_row({"peak", format_bytes(then), format_bytes(now),
                   change(static_cast<double>(now), static_cast<double>(then)), ""});
  }
  table.print();
}

void print_runners(const step::Comparison& comparison) {
  print();
  Table table(
      {{"graph"}, {"run by"}, {"launches", kRight}, {"captured", kRight}, {"applied", kRight}, {"why"}});
  for (const step::ComparedGraph& graph : comparison.graphs) {
    table.add_row({plain_line(graph.title), std::string(graph.runner()),
                   std::to_string(graph.launches.size()), duration_if_any(graph.before_us),
                   duration_if_any(graph.after_us), plain_line(graph.why)});
  }
  table.print();
}

void print_followed(const step::Comparison& comparison) {
  if (comparison.decisions.empty()) return;
  print();
  Table table({{"decision"}, {"graph"}, {"followed"}, {"why"}});
  for (const step::ComparedDecision& each : comparison.decisions)
    table.add_row({plain_line(each.decision), plain_line(each.graph), each.followed ? "yes" : "no",
                   plain_line(each.why)});
  table.print();
}

Json encode_side(const step::Report* report) {
  if (report == nullptr) return {};
  return {{"device", report->device},
          {"steps", report->steps},
          {"timed_us", report->timed_us},
          {"step_us", nullable(report->step_us)},
          {"gpu_us", report->kernels_us},
          {"peak_bytes", report->memory ? Json(report->memory->peak_bytes) : Json()}};
}

Json encode_runner(const step::ComparedGraph& graph) {
  const auto launch = [](const trace::BackendLaunch& each) {
    return Json{{"name", each.name}, {"by", each.by}, {"nodes", each.nodes}, {"why", each.why}};
  };
  return {{"title", graph.title},
          {"by", graph.runner()},
          {"why", graph.why},
          {"before_us", nullable(graph.before_us)},
          {"after_us", nullable(graph.after_us)},
          {"launches", list(graph.launches, launch)}};
}

Json encode_followed(const step::ComparedDecision& each) {
  return {{"decision", each.decision},
          {"graph", nullable(each.graph)},
          {"followed", each.followed},
          {"why", each.why}};
}

}  // namespace

void print_comparison(const step::Comparison& comparison) {
  print();
  if (comparison.after) {
    print_both_steps(comparison);
  } else {
    print("No step was measured with our back end.");
  }
  for (const std::string& note : comparison.notes) print("  Note: " + plain_line(note));
  print_runners(comparison);
  print_followed(comparison);
  print();
  print("To do the same in your script:");
  print("  " + comparison.python);
  if (!comparison.after) return;
  print();
  print("For the new step's kernels: fusescope report " + shell_quoted(comparison.folder));
}

void print_comparison_json(const step::Comparison& comparison, int exit_status) {
  print_document({{"folder", comparison.folder},
                  {"exit_status", exit_status},
                  {"before", encode_side(comparison.before.get())},
                  {"after", encode_side(comparison.after.get())},
                  {"comparable", comparison.is_comparable},
                  {"verdict", comparison.verdict ? Json(name_of(*comparison.verdict)) : Json()},
                  {"graphs", list(comparison.graphs, encode_runner)},
                  {"decisions", list(comparison.decisions, encode_followed)},
                  {"python", comparison.python},
                  {"notes", comparison.notes}});
}

}  // namespace fusescope::cli
