#include "app/cli/json.h"

#include "app/core/run/caveats.h"
#include "app/core/run/own_job.h"

namespace fusescope::cli {
namespace {

Json encode_graph_entry(const GraphEntry& graph) {
  return {{"title", nullable(graph.title)}, {"line", graph.line}, {"ops", graph.ops}};
}

Json encode_symbol(const Symbol& symbol) {
  return {{"name", symbol.name}, {"value", symbol.value}, {"source", name_of(symbol.source)}};
}

Json encode_number(const RunTimeNumber& number) {
  const auto encode = [](auto value) { return Json(value); };
  return {{"name", number.name}, {"value", number.value ? std::visit(encode, *number.value) : Json()}};
}

Json encode_measurement(const std::optional<Measurement>& measurement) {
  if (!measurement) return nullptr;
  return {{"method", measurement->method},
          {"runs", measurement->samples_us.size()},
          {"low_us", measurement->time.low},
          {"high_us", measurement->time.high},
          {"span_us", measurement->span.median}};
}

Json encode_timed_launch(const Session& session, const Outcome& outcome, std::size_t index) {
  const Launch& launch = outcome.program->launches[index];
  const KernelFacts& facts = outcome.result.kernels.at(index);
  return {{"name", launch.name},
          {"kind", launch.facts.kind},
          {"impl", nullable(facts.fallback.empty() ? launch.facts.impl : "generated")},
          {"fallback", nullable(facts.fallback)},
          {"time_us", launch.facts.runs ? Json(outcome.launch_time_us(index)) : Json()},
          {"flops", launch.facts.runs ? Json(launch.facts.flops) : Json()},
          {"bytes", launch.facts.bytes},
          {"estimate_us", launch.facts.estimate_us},
          {"limit_us",
           launch.facts.bound_by_memory ? Json(limit_us(launch.facts.bytes, session.target())) : Json()},
          {"registers", nullable(facts.registers)},
          {"spill_bytes", facts.registers ? Json(facts.spill_bytes) : Json()}};
}

Json encode_own_kernels(const Outcome& outcome) {
  Json kernels = Json::array();
  for (const auto& [launch, file] : outcome.own) {
    const std::optional<OwnTiming> timing = own_timing(outcome, launch);
    kernels.push_back({{"launch", outcome.program->launches[launch].name},
                       {"file", file},
                       {"time_us", timing ? Json(timing->time_us) : Json()},
                       {"generated_us", timing ? Json(timing->generated_us) : Json()},
                       {"verdict", timing ? Json(name_of(timing->verdict)) : Json()}});
  }
  return kernels;
}

Json encode_stored_best(const Session& session) {
  const std::optional<StoredBest> best = session.stored_best();
  if (!best) return nullptr;
  return {{"schedule", encode_schedule(best->schedule)},
          {"in_use", best->schedule == session.schedule()},
          {"time_us", best->time_us},
          {"peak_bytes", nullable(best->peak_bytes)},
          {"check", name_of(best->partly_checked ? CheckStatus::Partial : CheckStatus::Passed)},
          {"origin", best->origin},
          {"measured_at", best->measured_at}};
}

}  // namespace

Json encode_rule(const std::optional<Rule>& rule) { return rule ? Json(name_of(*rule)) : Json(); }

Json encode_schedule(const Schedule& schedule) {
  return list(schedule.decisions,
              [](const auto& entry) { return to_string(Decision{entry.first, entry.second}); });
}

void print_answer(const Session& session, Json fields) {
  const ImportReport& report = session.document().report;
  Json document{{"graph", session.graph().file},
                {"graph_index", report.chosen},
                {"graphs", list(report.graphs, encode_graph_entry)},
                {"only", nullable(session.options().only)},
                {"symbols", list(report.symbols, encode_symbol)},
                {"numbers", list(report.numbers, encode_number)},
                {"schedule", encode_schedule(session.schedule())},
                {"target", session.target().name},
                {"device", session.device() ? Json(session.device()->name) : Json()},
                {"opaque", opaque_ops(session.graph())},
                {"opaque_bytes", opaque_bytes(session.program())},
                {"lower_bound", has_opaque_launch(session.program())},
                {"notes", session.notes()},
                {"warnings", session.warnings()}};
  auto& all = document.get_ref<Json::object_t&>();
  all.reserve(all.size() + fields.size());  // or it copies its values as it grows
  for (auto& [key, value] : fields.get_ref<Json::object_t&>()) document[key] = std::move(value);
  print_document(document);
}

Json encode_check(const Session& session, const Outcome& outcome) {
  const auto comparison = [&](const Comparison& each) {
    return Json{{"name", each.name},
                {"against", each.against},
                {"launch", each.launch ? Json(outcome.program->launches.at(*each.launch).name) : Json()},
                {"rank", each.rank},
                {"passed", each.passed},
                {"elements", each.elements},
                {"wrong", each.wrong},
                {"unjudged", each.unjudged},
                {"input_sets", each.input_sets},
                {"relative_l2", each.relative_l2},
                {"nan_share", each.nan_share},
                {"detail", nullable(each.detail)}};
  };
  const CheckReport& check = outcome.result.check;
  return {{"ranks", session.device()->ranks},
          {"hosts", session.device()->hosts},
          {"check", name_of(check.status)},
          {"check_notes", check.notes},
          {"comparisons", list(check.comparisons, comparison)}};
}

Json encode_run(const Session& session, const Outcome& outcome) {
  Json fields{{"measured", outcome.measured()},
              {"time_us", outcome.time_us()},
              {"measurement", encode_measurement(outcome.result.measurement)},
              {"cache", name_of(session.options().cache)},
              {"peak_bytes", outcome.program->peak_bytes},
              {"total_peak_bytes", outcome.program->total_peak_bytes},
              {"compile_ms", outcome.result.compile_ms},
              {"latency_ms", outcome.latency_ms},
              {"recorded", outcome.own.empty() && outcome.store_error.empty()},
              {"own_kernels", encode_own_kernels(outcome)},
              {"stored_best", encode_stored_best(session)},
              {"launches", Json::array()}};
  for (std::size_t i = 0; i < outcome.program->launches.size(); ++i) {
    fields["launches"].push_back(encode_timed_launch(session, outcome, i));
  }
  fields.update(encode_check(session, outcome));
  return fields;
}

}  // namespace fusescope::cli
