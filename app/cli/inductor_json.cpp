#include <nlohmann/json.hpp>

#include "app/cli/inductor_report.h"
#include "engine/inductor/compare.h"
#include "engine/inductor/folder.h"
#include "engine/inductor/reasons.h"

// Scripts rely on these names, as on those in json.cpp. docs/inductor.md lists them.
namespace fusescope::cli {
namespace {

using nlohmann::ordered_json;

ordered_json text_or_null(const std::string& text) {
  return text.empty() ? ordered_json() : ordered_json(text);
}

ordered_json with_contrast(ordered_json fields, const inductor::Contrast& contrast) {
  fields.update({{"verdict", name_of(contrast.verdict)},
                 {"launches", contrast.launches},
                 {"ours", text_or_null(contrast.ours)}});
  return fields;
}

ordered_json encode_step(const Graph& graph, const inductor::Step& step) {
  return {{"name", step.name},
          {"kind", name_of(step.kind)},
          {"line", step.line},
          {"evidence", name_of(step.evidence)},
          {"nodes", inductor::names_of(graph, step.nodes)},
          {"ops", step.ops}};
}

ordered_json encode_reuse(const Graph& graph, const inductor::Reuse& reuse) {
  const auto node = [&](const inductor::Storage& storage) {
    return text_or_null(storage.node ? graph[*storage.node].name : "");
  };
  return {{"kernel", reuse.step},       {"buffer", reuse.result.name},    {"node", node(reuse.result)},
          {"in_place", reuse.in_place}, {"of_buffer", reuse.target.name}, {"of_node", node(reuse.target)}};
}

}  // namespace

ordered_json inductor_plan_json(const Session& session) {
  if (!session.document().debug) return nullptr;
  const Graph& graph = session.graph();
  const inductor::Record& record = session.document().debug->record;
  const inductor::Differences differences = compare(graph, record, session.program());
  ordered_json kernels = ordered_json::array();
  for (std::size_t i = 0; i < record.steps.size(); ++i)
    kernels.push_back(with_contrast(encode_step(graph, record.steps[i]), differences.steps[i]));
  ordered_json reuses = ordered_json::array();
  for (std::size_t i = 0; i < record.reuses.size(); ++i)
    reuses.push_back(with_contrast(encode_reuse(graph, record.reuses[i]), differences.reuses[i]));
  ordered_json only_ours = ordered_json::array();
  for (const BufferId id : differences.only_ours) only_ours.push_back(session.program().buffers[id].name);
  return {{"folder", record.folder},
          {"log", text_or_null(record.log)},
          {"kernels", kernels},
          {"reuses", reuses},
          {"inplace_only_here", only_ours},
          {"donated", inductor::names_of(graph, record.donated)},
          {"donation_source", text_or_null(record.donation_source)},
          {"notes", record.notes}};
}

ordered_json saved_tensors_json(const Session& session) {
  const auto& findings = session.document().debug;
  if (!findings || findings->partner.empty()) return nullptr;
  ordered_json tensors = ordered_json::array();
  for (const inductor::SavedTensor& tensor : findings->saved) {
    tensors.push_back({{"name", tensor.name},
                       {"dtype", name_of(tensor.type.dtype)},
                       {"shape", tensor.type.shape},
                       {"bytes", tensor.bytes},
                       {"forward_input", tensor.is_input},
                       {"file", text_or_null(tensor.source.file)},
                       {"line", tensor.source.line},
                       {"code", text_or_null(tensor.source.code)}});
  }
  return {{"partner", findings->partner},
          {"bytes", inductor::saved_bytes(findings->saved)},
          {"tensors", tensors}};
}

ordered_json inductor_why_json(const Session& session, const std::string& a, const std::string& b) {
  if (!session.document().debug) return nullptr;
  const inductor::Reasons reasons = reasons_for(session.graph(), session.document().debug->record, a, b);
  return {{"same_kernel", reasons.same_kernel ? ordered_json(*reasons.same_kernel) : ordered_json()},
          {"kernel_reason", reasons.kernel},
          {"quote", text_or_null(reasons.quote)},
          {"quoted_from", text_or_null(reasons.quoted_from)},
          {"legend", reasons.legend},
          {"memory_reason", text_or_null(reasons.memory)}};
}

}  // namespace fusescope::cli
