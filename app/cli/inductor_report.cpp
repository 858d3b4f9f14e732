#include "app/cli/inductor_report.h"

#include <span>

#include "app/cli/terminal.h"
#include "engine/explain/residency.h"
#include "engine/inductor/compare.h"
#include "engine/inductor/folder.h"
#include "engine/inductor/reasons.h"
#include "engine/support/text.h"

namespace fusescope::cli {
namespace {

constexpr std::size_t kStepNodesShown = 12;
constexpr std::size_t kAliveShown = 8;
constexpr std::size_t kSavedShown = 20;
constexpr std::size_t kWidestStepName = 48;

// Inductor names a kernel after all its ops, and numbers it at the end.
std::string short_step_name(const std::string& name) {
  if (name.size() <= kWidestStepName) return name;
  return name.substr(0, kWidestStepName - 19) + "..." + name.substr(name.size() - 16);
}

std::string verdict_mark(inductor::Verdict verdict) {
  return verdict == inductor::Verdict::Same ? "=" : verdict == inductor::Verdict::Differs ? "!=" : "?";
}

void print_steps(const Graph& graph, const inductor::Record& record,
                 const inductor::Differences& differences) {
  Table table({{"#", kRight}, {"Inductor's kernel"}, {""}, {"Fusescope"}});
  for (std::size_t i = 0; i < record.steps.size(); ++i) {
    const inductor::Step& step = record.steps[i];
    const inductor::Contrast& contrast = differences.steps[i];
    table.add_row(
        {std::to_string(i), short_step_name(step.name), verdict_mark(contrast.verdict), contrast.ours});
    if (step.evidence == inductor::Evidence::Unknown) {
      table.add_detail("  nodes: unknown");
    } else if (!step.nodes.empty()) {
      const bool is_inferred = step.evidence >= inductor::Evidence::Buffers;
      table.add_detail(fmt::format("  {}{}: {}", step.assists ? "assists" : "nodes",
                                   is_inferred ? " (inferred)" : "",
                                   abridged(inductor::names_of(graph, step.nodes), kStepNodesShown)));
    }
  }
  table.print();
  print();
}

void print_reuses(const Session& session, const inductor::Record& record,
                  const inductor::Differences& differences) {
  if (record.reuses.empty() && differences.only_ours.empty()) return;
  Table table({{"kernel", kRight}, {"result"}, {"Inductor writes it"}, {""}, {"Fusescope"}});
  for (std::size_t i = 0; i < record.reuses.size(); ++i) {
    const inductor::Reuse& reuse = record.reuses[i];
    table.add_row(
        {std::to_string(reuse.step), describe(session.graph(), reuse.result),
         (reuse.in_place ? "in place of " : "in the dead ") + describe(session.graph(), reuse.target),
         verdict_mark(differences.reuses[i].verdict), differences.reuses[i].ours});
  }
  for (const BufferId id : differences.only_ours) {
    const Buffer& buffer = session.program().buffers[id];
    table.add_row({"", buffer.name, "not in place",
                   "!=", "in place of " + session.program().buffers[*buffer.inplace_of].name});
  }
  table.print();
  print();
}

void print_alive_at_peak(const Graph& graph, const inductor::MemoryPlan& plan) {
  const std::vector<const inductor::Block*> alive = blocks_at(plan, plan.peak_step);
  if (alive.empty()) return;
  const IdVector<NodeId, const SourceLine*> lines = line_of_each_node(graph);
  Table table({{"size", kRight}, {"alive at Inductor's peak"}, {"line"}, {""}});
  for (const inductor::Block* block : std::span(alive).first(std::min(alive.size(), kAliveShown))) {
    const inductor::Tenant& tenant = block->tenant_at(plan.peak_step);
    const SourceLine* source = tenant.buffer.node ? lines[*tenant.buffer.node] : nullptr;
    const bool is_idle = tenant.last < plan.peak_step && &tenant != &block->tenants.back();
    table.add_row({format_bytes(block->bytes), describe(graph, tenant.buffer),
                   source != nullptr ? inductor::place_of(*source) : "",
                   is_idle           ? "dead, and kept for reuse"
                   : block->is_input ? "in a donated input"
                                     : ""});
  }
  if (alive.size() > kAliveShown)
    table.add_detail(fmt::format("and {} more, which --json lists", alive.size() - kAliveShown));
  table.print();
}

void print_peaks(const Session& session, const inductor::Record& record) {
  const inductor::MemoryPlan& plan = record.memory;
  print();
  print(
      fmt::format("Peak memory beyond the inputs, as planned and not measured: Inductor {}{}, Fusescope {}.",
                  plan.unsized.empty() ? "" : "at least ", format_bytes(plan.peak_bytes),
                  format_bytes(session.program().peak_bytes)));
  if (!plan.unsized.empty())
    print(fmt::format("Inductor's is a lower bound, as these have no known size: {}.",
                      abridged(plan.unsized, kAliveShown)));
  if (plan.peak_bytes == 0) return;
  print(fmt::format("Inductor's is in its kernel {}, {}.", plan.peak_step,
                    short_step_name(record.steps[plan.peak_step].name)));
  print_alive_at_peak(session.graph(), plan);
}

void print_saved(const inductor::Findings& findings) {
  if (findings.saved.empty()) return;
  print();
  print(fmt::format("Saved for backward: {} beyond the forward's inputs. The {} is {}",
                    format_bytes(inductor::saved_bytes(findings.saved)),
                    findings.is_backward ? "forward" : "backward", findings.partner));
  Table tensors({{"tensor"}, {"type"}, {"size", kRight}, {"made at"}});
  std::size_t count = 0;
  for (const inductor::SavedTensor& tensor : findings.saved) {
    if (tensor.is_input || ++count > kSavedShown) continue;
    tensors.add_row({tensor.name, to_string(tensor.type),
                     tensor.bytes > 0 ? format_bytes(tensor.bytes) : "a view",
                     inductor::place_of(tensor.source)});
  }
  if (count == 0) return;
  if (count > kSavedShown)
    tensors.add_detail(fmt::format("and {} more, which --json lists", count - kSavedShown));
  tensors.print();
  print();
  Table lines({{"saved", kRight}, {"tensors", kRight}, {"by the line"}, {""}});
  for (const inductor::SavedByLine& line : inductor::saved_by_line(findings.saved)) {
    lines.add_row({format_bytes(line.bytes), std::to_string(line.tensors),
                   line.source.file.empty() ? "unknown" : inductor::place_of(line.source), line.source.code});
  }
  lines.print();
}

Json with_contrast(Json fields, const inductor::Contrast& contrast) {
  fields.update({{"verdict", name_of(contrast.verdict)},
                 {"launches", contrast.launches},
                 {"ours", nullable(contrast.ours)}});
  return fields;
}

Json encode_step(const Graph& graph, const inductor::Step& step) {
  return {{"name", step.name},
          {"kind", name_of(step.kind)},
          {"line", step.line},
          {"evidence", name_of(step.evidence)},
          {"nodes", inductor::names_of(graph, step.nodes)},
          {"assists", step.assists},
          {"ops", step.ops}};
}

Json encode_block(const Graph& graph, const inductor::Block& block) {
  Json holds = Json::array();
  for (const inductor::Tenant& tenant : block.tenants) {
    holds.push_back({{"buffer", tenant.buffer.name},
                     {"node", nullable(tenant.buffer.node ? graph[*tenant.buffer.node].name : "")},
                     {"first", tenant.first},
                     {"last", tenant.last},
                     {"in_place", tenant.in_place}});
  }
  return {{"bytes", block.bytes},      {"first", block.first},      {"last", block.last},
          {"donated", block.is_input}, {"output", block.is_output}, {"holds", holds}};
}

Json encode_reuse(const Graph& graph, const inductor::Reuse& reuse) {
  const auto node = [&](const inductor::Storage& storage) {
    return nullable(storage.node ? graph[*storage.node].name : "");
  };
  return {{"kernel", reuse.step},       {"buffer", reuse.result.name},    {"node", node(reuse.result)},
          {"in_place", reuse.in_place}, {"of_buffer", reuse.target.name}, {"of_node", node(reuse.target)}};
}

}  // namespace

void print_inductor_plan(const Session& session) {
  if (!session.document().debug) return;
  const inductor::Record& record = session.document().debug->record;
  print();
  if (!record.steps.empty()) {
    const inductor::Differences differences = compare(session.graph(), record, session.program());
    print_steps(session.graph(), record, differences);
    print_reuses(session, record, differences);
    print(summarise(differences));
  }
  if (!record.donation_source.empty()) {
    const std::string names = abridged(inductor::names_of(session.graph(), record.donated), kStepNodesShown);
    print(fmt::format("Donated to it: {} (from {}).", names.empty() ? "nothing" : names,
                      record.donation_source));
  }
  if (!record.steps.empty() && !session.options().from_inductor)
    print("--from-inductor starts from its schedule.");
  for (const std::string& note : record.notes) print("Note: " + note);
  if (!record.steps.empty()) print_peaks(session, record);
  print_saved(*session.document().debug);
}

void print_inductor_why(const Session& session, const std::string& a, const std::string& b) {
  if (!session.document().debug) return;
  const inductor::Reasons reasons = reasons_for(session.graph(), session.document().debug->record, a, b);
  print(!reasons.same_kernel   ? "In Inductor, it is unknown whether they share a kernel."
        : *reasons.same_kernel ? "In Inductor, they share a kernel."
                               : "In Inductor, they do not share a kernel.");
  print("  " + reasons.kernel);
  if (!reasons.quote.empty()) print(fmt::format("  \"{}\" ({})", reasons.quote, reasons.quoted_from));
  for (const std::string& line : reasons.legend) print("  " + line + ".");
  if (!reasons.memory.empty()) print("  " + reasons.memory);
}

Json inductor_plan_json(const Session& session) {
  if (!session.document().debug) return nullptr;
  const Graph& graph = session.graph();
  const inductor::Record& record = session.document().debug->record;
  const inductor::Differences differences = compare(graph, record, session.program());
  Json kernels = Json::array();
  for (std::size_t i = 0; i < record.steps.size(); ++i)
    kernels.push_back(with_contrast(encode_step(graph, record.steps[i]), differences.steps[i]));
  Json reuses = Json::array();
  for (std::size_t i = 0; i < record.reuses.size(); ++i)
    reuses.push_back(with_contrast(encode_reuse(graph, record.reuses[i]), differences.reuses[i]));
  Json only_ours = Json::array();
  for (const BufferId id : differences.only_ours) only_ours.push_back(session.program().buffers[id].name);
  const inductor::MemoryPlan& plan = record.memory;
  Json buffers = Json::array();
  for (const inductor::Block& block : plan.blocks) buffers.push_back(encode_block(graph, block));
  return {{"folder", record.folder},
          {"log", nullable(record.log)},
          {"kernels", kernels},
          {"reuses", reuses},
          {"peak_bytes", record.steps.empty() ? Json() : Json(plan.peak_bytes)},
          {"peak_at", record.steps.empty() ? Json() : Json(plan.peak_step)},
          {"live_bytes", plan.live_bytes},
          {"buffers", buffers},
          {"unsized", plan.unsized},
          {"inplace_only_here", only_ours},
          {"donated", inductor::names_of(graph, record.donated)},
          {"donation_source", nullable(record.donation_source)},
          {"notes", record.notes}};
}

Json saved_tensors_json(const Session& session) {
  const auto& findings = session.document().debug;
  if (!findings || findings->partner.empty()) return nullptr;
  Json tensors = Json::array();
  for (const inductor::SavedTensor& tensor : findings->saved) {
    tensors.push_back({{"name", tensor.name},
                       {"dtype", name_of(tensor.type.dtype)},
                       {"shape", tensor.type.shape},
                       {"bytes", tensor.bytes},
                       {"forward_input", tensor.is_input},
                       {"file", nullable(tensor.source.file)},
                       {"line", tensor.source.line},
                       {"code", nullable(tensor.source.code)}});
  }
  return {{"partner", findings->partner},
          {"bytes", inductor::saved_bytes(findings->saved)},
          {"tensors", tensors}};
}

Json inductor_why_json(const Session& session, const std::string& a, const std::string& b) {
  if (!session.document().debug) return nullptr;
  const inductor::Reasons reasons = reasons_for(session.graph(), session.document().debug->record, a, b);
  return {{"same_kernel", nullable(reasons.same_kernel)},
          {"kernel_reason", reasons.kernel},
          {"quote", nullable(reasons.quote)},
          {"quoted_from", nullable(reasons.quoted_from)},
          {"legend", reasons.legend},
          {"memory_reason", nullable(reasons.memory)}};
}

}  // namespace fusescope::cli
