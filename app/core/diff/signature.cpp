#include "app/core/diff/signature.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <string_view>
#include <utility>

#include "app/core/step/origin.h"
#include "engine/support/text.h"

namespace fusescope::diff {
namespace {

bool is_index(std::string_view word) {
  return !word.empty() && word.find_first_not_of("0123456789") == std::string_view::npos;
}

std::string module_pattern(const std::string& module) {
  std::vector<std::string> parts = split(module, '.');
  std::ranges::replace_if(parts, is_index, std::string("*"));
  return join(parts, ".");
}

// Inductor numbers its kernels in order, after the names of their ops.
std::string without_kernel_number(const std::string& name) {
  const std::size_t last = name.rfind('_');
  const bool is_numbered = (name.starts_with("triton_") || name.starts_with("cpp_")) &&
                           is_index(std::string_view(name).substr(last + 1));
  return is_numbered ? name.substr(0, last) : name;
}

// Sorted, as an edit may reorder independent nodes. Views are left out, as they cost nothing by themselves.
void sign_nodes(const Graph& graph, const std::vector<NodeId>& nodes, Signature& signature) {
  std::vector<std::string> ops;
  std::vector<std::string> types;
  for (const NodeId id : nodes) {
    const Node& node = graph[id];
    if (is_view(node.op) || node.op == Op::Input) continue;
    ops.push_back(op_label(graph, id));
    std::string typed = ops.back() + ' ' + to_string(node.type);
    for (const NodeId operand : node.inputs) typed += ' ' + to_string(graph[operand].type);
    types.push_back(std::move(typed));
  }
  std::ranges::sort(ops);
  std::ranges::sort(types);
  signature.ops = join(ops, " ");
  signature.types = join(types, "; ");
}

Signature signature_of(const step::Report& report, const step::Work& work) {
  const step::Origin& origin = work.origin;
  Signature signature{.module = module_pattern(origin.module)};
  if (!origin.source.code.empty()) signature.code = origin.source.function + ": " + origin.source.code;
  if (origin.graph) {
    const step::StepGraph& graph = report.graphs[*origin.graph];
    signature.is_backward = graph.title.find("_backward_") != std::string::npos;
    if (graph.document) sign_nodes(*graph.document->graph, origin.nodes, signature);
    if (!signature.ops.empty()) return signature;
    // A kernel that only copies a view is named after its node.
    if (!origin.nodes.empty() && graph.document) {
      signature.ops = "copy";
      signature.types = to_string((*graph.document->graph)[origin.nodes.back()].type);
      return signature;
    }
  }
  signature.ops = signature.types = fmt::format("{} {}", without_kernel_number(work.name), work.region);
  return signature;
}

void add_opaque_ops(const step::Report& report, int index, std::vector<SignedWork>& all) {
  const Graph& graph = *report.graphs[index].document->graph;
  std::set<NodeId> computed;
  for (const step::Work& work : report.work) {
    if (work.origin.graph == index) computed.insert(work.origin.nodes.begin(), work.origin.nodes.end());
  }
  for (const NodeId id : graph.nodes.ids()) {
    if (graph[id].op != Op::Opaque || computed.contains(id)) continue;
    const step::Work work{.kind = step::WorkKind::Library,
                          .name = graph[id].name,
                          .what = op_label(graph, id),
                          .origin = step::origin_of(report, index, {id}),
                          .count = 1};
    all.push_back({signature_of(report, work), work, std::nullopt});
  }
}

}  // namespace

std::vector<SignedWork> signed_work(const step::Report& report) {
  std::vector<SignedWork> all;
  for (int index = 0; index < std::ssize(report.work); ++index)
    all.push_back({signature_of(report, report.work[index]), report.work[index], index});
  if (report.figures == step::Figures::PyTorch) return all;
  for (int index = 0; index < std::ssize(report.graphs); ++index) {
    if (report.graphs[index].document) add_opaque_ops(report, index, all);
  }
  return all;
}

}  // namespace fusescope::diff
