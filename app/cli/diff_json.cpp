#include <fmt/core.h>

#include <string>
#include <vector>

#include "app/cli/diff_output.h"
#include "app/cli/json.h"
#include "app/core/apply/comparison.h"

namespace fusescope::cli {
namespace {

Json encode_kernel_total(const step::Report& report, const diff::KernelTotal& total) {
  if (total.count == 0) return {};
  const SourceLine& source = total.origin.source;
  return {{"name", total.name},
          {"what", nullable(total.what)},
          {"library_kernel", nullable(total.library)},
          {"graph", total.origin.graph ? Json(report.graphs[*total.origin.graph].title) : Json()},
          {"nodes", step::node_names(report, total.origin)},
          {"module", nullable(total.module)},
          {"source", source.file.empty() ? Json() : Json(fmt::format("{}:{}", source.file, source.line))},
          {"code", nullable(source.code)}};
}

Json encode_kernel_change(const diff::Diff& found, const diff::Change& change) {
  const auto& [a, b] = change.sides;
  return {{"name", change.latest().name},
          {"kind", name_of(change.kind)},
          {"time_us", Json::array({nullable(a.time_us), nullable(b.time_us)})},
          {"change_us", nullable(change.change_us)},
          {"count", Json::array({a.count, b.count})},
          {"a", encode_kernel_total(*found.reports[0], a)},
          {"b", encode_kernel_total(*found.reports[1], b)}};
}

}  // namespace

void print_diff_json(const diff::Diff& found, const DiffArguments& named) {
  const auto both = [&](const auto& field) {
    return Json::array({field(*found.reports[0]), field(*found.reports[1])});
  };
  using step::Report;
  print_document(
      {{"sources", Json::array({named.sides[0], named.sides[1]})},
       {"figures", both([](const Report& report) { return name_of(report.figures); })},
       {"devices", both(step::devices_of)},
       {"comparable", found.same_figures && found.same_devices},
       {"time_us", both([](const Report& report) { return report.kernels_us; })},
       {"lower_bound", found.is_lower_bound},
       {"change_us", nullable(found.change_us)},
       {"step_us", both([](const Report& report) { return nullable(report.step_us); })},
       {"peak_bytes",
        both([](const Report& report) { return report.memory ? Json(report.memory->peak_bytes) : Json(); })},
       {"changes",
        list(found.changes, [&](const diff::Change& change) { return encode_kernel_change(found, change); })},
       {"unchanged", {{"kernels", found.unchanged}, {"time_us", found.unchanged_us}}},
       {"notes", found.notes}});
}

}  // namespace fusescope::cli
