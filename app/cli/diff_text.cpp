#include <fmt/core.h>

#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <ranges>
#include <string>
#include <vector>

#include "app/cli/diff_output.h"
#include "app/cli/terminal.h"
#include "app/core/apply/comparison.h"
#include "engine/support/safe_text.h"
#include "engine/support/text.h"

namespace fusescope::cli {
namespace {

constexpr std::size_t kChangesShown = 20;

std::string whose_times(const step::Report& report) {
  const char* whose = report.figures == step::Figures::PyTorch ? "measured by PyTorch on"
                      : report.figures == step::Figures::Ours  ? "our kernels, measured on"
                                                               : "our kernels, estimated for";
  return plain_line(fmt::format("{} {}", whose, step::devices_of(report)));
}

// A schedule's graph, or the one that was chosen in a folder, is not among the names.
std::string name_of_side(const std::string& named, const step::Report& report) {
  return plain_line(named == report.source ? named : fmt::format("{}, with {}", named, report.source));
}

std::string total_time(const diff::Diff& found, int side, double us) {
  return (found.is_lower_bound[side] ? "at least " : "") + step::format_duration(us);
}

std::string signed_duration(const std::optional<double>& us) {
  if (!us) return "";
  constexpr double kLeastShown = 0.01;
  return std::abs(*us) < kLeastShown ? "0" : (*us < 0 ? "-" : "+") + step::format_duration(std::abs(*us));
}

void add_time_totals(const diff::Diff& found, Table& table) {
  const step::Report& a = *found.reports[0];
  const step::Report& b = *found.reports[1];
  if (a.step_us && b.step_us) {
    table.add_row({"wall", step::format_duration(*a.step_us), step::format_duration(*b.step_us),
                   signed_duration(*b.step_us - *a.step_us), format_change(*b.step_us, *a.step_us)});
  }
  const bool has_share = found.change_us && !found.is_lower_bound[0];
  table.add_row({"kernels", total_time(found, 0, a.kernels_us), total_time(found, 1, b.kernels_us),
                 signed_duration(found.change_us),
                 has_share ? format_change(b.kernels_us, a.kernels_us) : ""});
}

void add_peak_totals(const diff::Diff& found, Table& table) {
  const std::optional<step::Memory>& a = found.reports[0]->memory;
  const std::optional<step::Memory>& b = found.reports[1]->memory;
  if (!a && !b) return;
  std::vector<std::string> cells{"peak", a ? format_bytes(a->peak_bytes) : "unknown",
                                 b ? format_bytes(b->peak_bytes) : "unknown", "", ""};
  if (found.peaks_are_comparable) {
    const std::int64_t more = b->peak_bytes - a->peak_bytes;
    cells[3] = more == 0 ? "0" : (more < 0 ? "-" : "+") + format_bytes(std::abs(more));
    cells[4] = format_change(static_cast<double>(b->peak_bytes), static_cast<double>(a->peak_bytes));
  }
  table.add_row(cells);
}

std::string time_cell(const diff::KernelTotal& total) {
  if (total.count == 0) return "-";
  return total.time_us ? step::format_duration(*total.time_us) : "not run";
}

std::string runs_cell(const diff::Change& change) {
  const auto& [a, b] = change.sides;
  return a.count == b.count || a.count == 0 || b.count == 0
             ? fmt::format("{:.4g}", change.latest().count)
             : fmt::format("{:.4g} to {:.4g}", a.count, b.count);
}

std::string label_of_kernel(const diff::KernelTotal& total) {
  return plain_line(total.what.empty() ? total.name : total.what);
}

void add_change_row(const diff::Change& change, Table& table) {
  const auto& [a, b] = change.sides;
  const diff::KernelTotal& latest = change.latest();
  table.add_row({std::string(name_of(change.kind)), signed_duration(change.change_us), time_cell(a),
                 time_cell(b), runs_cell(change), label_of_kernel(latest), plain_line(latest.module)});
  const SourceLine& source = latest.origin.source;
  if (!source.file.empty()) table.add_detail(plain_line(step::place_of(source) + "  " + source.code));
  if (change.kind == diff::ChangeKind::Edited && a.what != b.what)
    table.add_detail("was " + label_of_kernel(a));
  if (!a.library.empty() && !b.library.empty() && a.library != b.library)
    table.add_detail(plain_line(fmt::format("runs {}, and ran {}", b.library, a.library)));
}

void print_changed_kernels(const diff::Diff& found, bool every_row) {
  if (found.changes.empty())
    return print(fmt::format("No change in {}.", counted(found.unchanged, "kernel")));
  const std::size_t shown = every_row ? found.changes.size() : kChangesShown;
  Table table(
      {{""}, {"change", kRight}, {"A", kRight}, {"B", kRight}, {"runs", kRight}, {"kernel"}, {"module"}});
  for (const diff::Change& change : found.changes | std::views::take(shown)) add_change_row(change, table);
  table.print();
  if (found.changes.size() > shown)
    print(fmt::format("{} more changed; --all lists them.", found.changes.size() - shown));
  if (found.unchanged == 0) return;
  print(fmt::format("No change in {}: {} in A, and {} in B.", counted(found.unchanged, "other kernel"),
                    total_time(found, 0, found.unchanged_us[0]),
                    total_time(found, 1, found.unchanged_us[1])));
}

}  // namespace

void print_diff(const diff::Diff& found, const DiffArguments& named) {
  for (const int side : {0, 1}) {
    const step::Report& report = *found.reports[side];
    print(fmt::format("{} is {}: {}", "AB"[side], name_of_side(named.sides[side], report),
                      whose_times(report)));
  }
  print();
  Table totals({{""}, {"A", kRight}, {"B", kRight}, {"change", kRight}, {"", kRight}});
  add_time_totals(found, totals);
  add_peak_totals(found, totals);
  totals.print();
  for (const std::string& note : found.notes) print("  Note: " + plain_line(note));
  print();
  print_changed_kernels(found, named.every_row);
}

}  // namespace fusescope::cli
