#include "app/cli/step_json.h"

#include <set>

namespace fusescope::cli {
namespace {

Json source_json(const SourceLine& source) {
  return source.file.empty() ? Json() : Json(fmt::format("{}:{}", source.file, source.line));
}

/// Adds "graph", "nodes", "module", "source" and "code".
Json with_origin(Json fields, const step::Report& report, const step::Origin& origin) {
  const SourceLine& source = origin.source;
  fields.update({{"graph", origin.graph ? Json(report.graphs[*origin.graph].title) : Json()},
                 {"nodes", step::node_names(report, origin)},
                 {"module", nullable(origin.module)},
                 {"source", source_json(source)},
                 {"code", nullable(source.code)}});
  return fields;
}

// The origin is that of its slowest launch, and the nodes are those of all.
Json encode_step_row(const step::Report& report, const step::Row& row) {
  Json fields = with_origin({{"name", row.name},
                             {"what", nullable(row.what)},
                             {"count", row.count},
                             {"time_us", row.time_us},
                             {"share", report.kernels_us > 0 ? row.time_us / report.kernels_us : 0},
                             {"limit_us", nullable(row.limit_us)},
                             {"fusescope_us", nullable(row.ours_us)},
                             {"launches", row.work}},
                            report, report.work[row.work[0]].origin);
  std::set<std::string> seen;
  fields["nodes"].clear();
  for (const int work : row.work) {
    for (const std::string& name : step::node_names(report, report.work[work].origin)) {
      if (seen.insert(name).second) fields["nodes"].push_back(name);
    }
  }
  return fields;
}

Json encode_step_work(const step::Report& report, const step::Work& work) {
  const auto kernel = [](const step::KernelTime& each) {
    return Json{{"name", each.name}, {"count", each.count}, {"time_us", each.time_us}};
  };
  return with_origin({{"name", work.name},
                      {"kind", name_of(work.kind)},
                      {"what", nullable(work.what)},
                      {"index", nullable(work.launch)},
                      {"count", work.count},
                      {"time_us", work.time_us},
                      {"limit_us", nullable(work.limit_us)},
                      {"fusescope_us", nullable(work.ours_us)},
                      {"kernels", list(work.kernels, kernel)}},
                     report, work.origin);
}

Json encode_step_finding(const step::Report& report, const step::Finding& finding) {
  return with_origin({{"kind", finding.kind},
                      {"title", finding.title},
                      {"evidence", finding.evidence},
                      {"gain_us", nullable(finding.gain_us)},
                      {"gain_bytes", nullable(finding.gain_bytes)},
                      {"measured", finding.gain_is_measured},
                      {"remedy", finding.remedy},
                      {"advice", finding.advice},
                      {"launches", finding.work}},
                     report, finding.origin);
}

Json encode_step_memory(const step::Report& report) {
  if (!report.memory) return {};
  const step::Memory& memory = *report.memory;
  const auto holder = [&](const step::Holder& each) {
    return with_origin({{"name", each.name}, {"bytes", each.bytes}, {"resident", each.is_resident}}, report,
                       each.origin);
  };
  return {{"peak_at", with_origin({{"name", memory.peak_at}}, report, memory.origin)},
          {"reserved_bytes", memory.reserved_bytes > 0 ? Json(memory.reserved_bytes) : Json()},
          {"alive", list(memory.alive, holder)}};
}

Json encode_step_rank(const step::RankSummary& rank) {
  return {{"rank", rank.rank},
          {"step_us", rank.step_us},
          {"compute_us", rank.compute_us},
          {"communication_us", rank.communication_us},
          {"exposed_us", rank.exposed_us}};
}

}  // namespace

Json encode_step(const step::Report& report, step::Grouping grouping) {
  const auto idle = [](const step::Idle& each) {
    return Json{
        {"cause", name_of(each.cause)}, {"time_us", each.time_us}, {"source", source_json(each.source)}};
  };
  const auto graph = [](const step::StepGraph& each) {
    return Json{{"title", each.title}, {"index", each.open.graph_index.value_or(0)}, {"calls", each.calls}};
  };
  return {
      {"measured", report.figures != step::Figures::Estimate},
      {"figures", name_of(report.figures)},
      {"device", report.device},
      {"trace", nullable(report.trace)},
      {"steps", report.steps},
      {"step_us", nullable(report.step_us)},
      {"step_is_profiled", report.step_is_profiled},
      {"gpu_us", report.kernels_us},
      {"busy_us", report.busy_us},
      {"idle_us", report.step_us ? Json(std::max(0.0, *report.step_us - report.busy_us)) : Json()},
      {"unattributed_us", report.unattributed_us},
      {"peak_bytes", report.memory ? Json(report.memory->peak_bytes) : Json()},
      {"idle", list(report.idle, idle)},
      {"findings",
       list(report.findings, [&](const step::Finding& each) { return encode_step_finding(report, each); })},
      {"rows",
       list(rows_of(report, grouping), [&](const step::Row& each) { return encode_step_row(report, each); })},
      {"launches", list(report.work, [&](const step::Work& each) { return encode_step_work(report, each); })},
      {"memory", encode_step_memory(report)},
      {"graphs", list(report.graphs, graph)},
      {"rank", report.rank},
      {"slowest_rank", report.slowest_rank},
      {"ranks", list(report.ranks, encode_step_rank)},
      {"notes", report.notes}};
}

}  // namespace fusescope::cli
