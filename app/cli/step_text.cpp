#include "app/cli/step_text.h"

#include <utf8.h>
#include <algorithm>
#include <set>

#include "app/cli/terminal.h"
#include "engine/support/scan.h"
#include "engine/support/text.h"

namespace fusescope::cli {
namespace {

using step::Figures;
using step::format_duration;
using step::place_of;

constexpr std::size_t kStepRows = 20;
constexpr std::size_t kStepHolders = 8;
constexpr std::size_t kStepNameWidth = 56;

// The end of a generated kernel's name tells it from the others.
std::string shortened(std::string_view text, std::size_t width) {
  std::string line = plain_line(text.starts_with("void ") ? text.substr(5) : text);
  if (std::cmp_less_equal(utf8::distance(line.begin(), line.end()), width)) return line;
  const std::size_t kept_end = has(line, " ") ? 0 : 8;
  auto head = line.begin();
  auto tail = line.end();
  utf8::advance(head, width - kept_end - 3, line.end());
  for (std::size_t i = 0; i < kept_end; ++i) utf8::prior(tail, line.begin());
  return std::string(line.begin(), head) + "..." + std::string(tail, line.end());
}

std::string percent_of(double part, double whole) {
  return whole > 0 ? fmt::format("{:.1f}%", 100 * part / whole) : "";
}

std::string describe_origin(const step::Origin& origin) {
  const std::string place = place_of(origin.source);
  return origin.module.empty() ? place
         : place.empty()       ? "module " + origin.module
                               : fmt::format("{} in {}", place, origin.module);
}

void print_step_heading(const step::Report& report) {
  if (report.figures == Figures::PyTorch) {
    const std::string rank =
        report.ranks.empty() ? "" : fmt::format(", rank {} of {}", report.rank, report.ranks.size());
    print(fmt::format("PyTorch's step, measured over {} on {}{}", counted(report.steps, "step"),
                      report.on_gpu ? report.device : "the CPU", rank));
  } else if (report.figures == Figures::Ours) {
    print(fmt::format(
        "Fusescope's kernels, measured on {}. There is no trace, so these are not PyTorch's times.",
        report.device));
  } else {
    print(
        fmt::format("Estimates for Fusescope's kernels on an {}. There is no trace, so nothing was measured.",
                    report.device));
  }
}

void print_step_totals(const step::Report& report) {
  const double wall = report.step_us.value_or(0);
  Table table(
      {{""}, {report.figures == Figures::Estimate ? "estimate" : "a step", kRight}, {"", kRight}, {""}});
  if (report.step_us)
    table.add_row({"wall", format_duration(wall), "",
                   report.step_is_profiled ? "with the profiler on, which slows the host" : ""});
  std::vector<std::string> remarks;
  if (report.unattributed_us > 0)
    remarks.push_back(format_duration(report.unattributed_us) + " of it is unattributed");
  if (report.busy_us < 0.99 * report.kernels_us)
    remarks.push_back("kernels overlap, and are done in " + format_duration(report.busy_us));
  const bool is_longer = report.step_us && report.busy_us > wall;
  if (is_longer)
    remarks.emplace_back(report.busy_us > 2 * wall
                             ? "the profiled steps were far slower; capture again on a quiet machine"
                             : "the profiled steps were slower than the timed ones");
  if (!report.step_us && report.graphs.size() > 1) remarks.emplace_back("one call of each graph");
  table.add_row({report.on_gpu ? "GPU" : "kernels", format_duration(report.kernels_us),
                 is_longer ? "" : percent_of(report.busy_us, wall), join(remarks, "; ")});
  for (const step::Idle& idle : report.idle) {
    if (idle.time_us < 0.001 * wall) continue;
    const std::string place = place_of(idle.source);
    table.add_row({"idle", format_duration(idle.time_us), percent_of(idle.time_us, wall),
                   std::string(describe(idle.cause)) + (place.empty() ? "" : ", at " + place)});
  }
  if (const std::optional<step::Memory>& memory = report.memory) {
    const std::string reserved =
        memory->reserved_bytes > 0
            ? fmt::format("allocated; {} reserved", format_bytes(memory->reserved_bytes))
            : "allocated";
    table.add_row({"peak", format_bytes(memory->peak_bytes), "",
                   report.figures == Figures::PyTorch ? reserved : "in Fusescope's plan, beyond the inputs"});
  }
  table.print();
}

std::string describe_gain(const step::Finding& finding) {
  std::vector<std::string> gains;
  if (finding.gain_us) gains.push_back(format_duration(*finding.gain_us));
  if (finding.gain_bytes) gains.push_back(format_bytes(*finding.gain_bytes));
  if (gains.empty()) return "not known";
  return fmt::format("{}, {}", join(gains, " and "), finding.gain_is_measured ? "measured" : "estimated");
}

void print_step_findings(const step::Report& report) {
  print();
  print(report.findings.empty() ? "No findings." : "Findings, by what they could win");
  int number = 0;
  for (const step::Finding& finding : report.findings) {
    const auto field = [](const char* name, const std::string& text) {
      if (!text.empty()) print(fmt::format("   {:<9} {}", name, plain_line(text)));
    };
    print();
    print(fmt::format("{}. {} [{}]", ++number, plain_line(finding.title), finding.kind));
    field("gain", describe_gain(finding));
    field("at", place_of(finding.origin.source).empty()
                    ? ""
                    : fmt::format("{}  {}", place_of(finding.origin.source), finding.origin.source.code));
    field("evidence", finding.evidence);
    field("remedy", finding.remedy);
    field("", finding.advice);
  }
}

// The line of its slowest launch, and how many others it has.
std::string lines_of_row(const step::Report& report, const step::Row& row) {
  std::set<std::string> places;
  for (const int work : row.work) places.insert(place_of(report.work[work].origin.source));
  const std::string first = place_of(report.work[row.work[0]].origin.source);
  return places.size() > 1 ? fmt::format("{} +{}", first, places.size() - 1) : first;
}

void print_step_rows(const step::Report& report, const ReportArguments& options) {
  const step::Grouping grouping = grouping_named(options.by);
  const std::vector<step::Row> rows = rows_of(report, grouping);
  const char* const whose = report.figures == Figures::PyTorch ? "PyTorch"
                            : report.figures == Figures::Ours  ? "Fusescope"
                                                               : "estimate";
  Table table({{whose, kRight},
               {"share", kRight},
               {"count", kRight},
               {"roofline", kRight},
               {"Fusescope", kRight},
               {options.by},
               {grouping == step::Grouping::Line ? "code" : "computes"},
               {"from"}});
  const std::size_t shown = options.every_row ? rows.size() : std::min(rows.size(), kStepRows);
  double rest_us = report.kernels_us;
  for (std::size_t i = 0; i < shown; ++i) {
    const step::Row& row = rows[i];
    const std::size_t width = options.every_row ? 4 * kStepNameWidth : kStepNameWidth;
    rest_us -= row.time_us;
    table.add_row(
        {format_duration(row.time_us), percent_of(row.time_us, report.kernels_us),
         fmt::format("{:.4g}", row.count),
         row.limit_us && row.time_us > 0 ? fmt::format("{:.0f}%", 100 * *row.limit_us / row.time_us) : "",
         row.ours_us ? format_duration(*row.ours_us) : "",
         shortened(row.name, grouping == step::Grouping::Kernel ? width * 3 / 4 : width),
         shortened(row.what, grouping == step::Grouping::Line ? 2 * width : width),
         grouping == step::Grouping::Kernel ? lines_of_row(report, row) : ""});
  }
  if (shown < rows.size()) {
    table.add_row({format_duration(rest_us), percent_of(rest_us, report.kernels_us), "", "", "",
                   fmt::format("{} more; --all lists them", rows.size() - shown), "", ""});
  }
  print();
  table.print();
}

void print_step_memory(const step::Report& report, bool every_row) {
  if (!report.memory || report.memory->alive.empty()) return;
  const step::Memory& memory = *report.memory;
  const std::string place = describe_origin(memory.origin);
  print();
  const std::string cause = fmt::format(", which comes with {}{}", shortened(memory.peak_at, kStepNameWidth),
                                        place.empty() ? "" : " at " + place);
  print(plain_line("Alive at the peak" + (memory.peak_at.empty() ? "" : cause)));
  Table table({{"bytes", kRight}, {"share", kRight}, {"tensor"}, {"from"}});
  const auto add = [&](std::int64_t bytes, const std::string& name, const std::string& from) {
    table.add_row({format_bytes(bytes),
                   percent_of(static_cast<double>(bytes), static_cast<double>(memory.peak_bytes)), name,
                   from});
  };
  const std::size_t shown = every_row ? memory.alive.size() : std::min(memory.alive.size(), kStepHolders);
  std::int64_t rest = memory.peak_bytes;
  for (std::size_t i = 0; i < shown; ++i) {
    const step::Holder& holder = memory.alive[i];
    rest -= holder.bytes;
    add(holder.bytes,
        shortened(holder.name, kStepNameWidth) +
            (holder.tensors > 1 ? fmt::format(" ({} tensors)", holder.tensors) : ""),
        describe_origin(holder.origin));
  }
  if (shown < memory.alive.size()) add(rest, fmt::format("{} more", memory.alive.size() - shown), "");
  table.print();
}

void print_step_ranks(const step::Report& report) {
  if (report.ranks.empty()) return;
  Table table({{"rank", kRight},
               {"profiled step", kRight},
               {"compute", kRight},
               {"communication", kRight},
               {"not hidden", kRight},
               {""}});
  for (const step::RankSummary& rank : report.ranks) {
    table.add_row({std::to_string(rank.rank), format_duration(rank.step_us), format_duration(rank.compute_us),
                   format_duration(rank.communication_us), format_duration(rank.exposed_us),
                   rank.rank == report.slowest_rank ? "the slowest" : ""});
  }
  print();
  table.print();
}

void print_step_notes(const step::Report& report) {
  if (!report.notes.empty()) print();
  for (const std::string& note : report.notes) print("Note: " + plain_line(note));
}

}  // namespace

step::Grouping grouping_named(std::string_view name) {
  if (name == "module") return step::Grouping::Module;
  return name == "line" ? step::Grouping::Line : step::Grouping::Kernel;
}

void print_step(const step::Report& report, const ReportArguments& options) {
  print_step_heading(report);
  print();
  print_step_totals(report);
  print_step_ranks(report);
  print_step_findings(report);
  print_step_rows(report, options);
  print_step_memory(report, options.every_row);
  print_step_notes(report);
}

void print_step_summary(const step::Report& report) {
  const bool is_measured = report.figures == Figures::PyTorch;
  if (is_measured) {
    print();
    print_step_heading(report);
    print_step_totals(report);
  }
  if (!report.findings.empty()) {
    Table table({{"finding"}, {"at"}, {"gain"}});
    for (const step::Finding& finding : report.findings)
      table.add_row({shortened(finding.title, 2 * kStepNameWidth), place_of(finding.origin.source),
                     finding.gain_us || finding.gain_bytes ? describe_gain(finding) : ""});
    print();
    table.print();
  }
  print_step_notes(report);
}

}  // namespace fusescope::cli
