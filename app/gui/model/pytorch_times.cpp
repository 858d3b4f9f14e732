#include "app/gui/model/pytorch_times.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "app/workspace/shared/step_graphs.h"

namespace fusescope::gui {

std::optional<PyTorchTimes> PyTorchTimes::of(const std::shared_ptr<const step::Report>& report,
                                             const Document& document) {
  if (!report || report->figures != step::Figures::PyTorch) return std::nullopt;
  const std::optional<int> position = position_in(*report, document);
  if (!position) return std::nullopt;
  const step::StepGraph& measured = report->graphs[*position];
  const Graph& graph = *document.graph;
  std::unordered_map<std::string_view, NodeId> named;
  for (const NodeId node : graph.nodes.ids()) named.emplace(graph[node].name, node);

  PyTorchTimes times;
  times.report_ = report;
  times.work_ = IdVector<NodeId, std::vector<int>>(graph.nodes.size(), {});
  // Attention is one launch, so each of its nodes stands for it as a matmul does.
  for (const Node& node : graph.nodes)
    times.is_barrier_.add(is_barrier(node.op) || (node.call && graph.calls[*node.call].composite));
  times.has_barrier_.resize(report->work.size());
  times.least_us = HUGE_VAL;
  double total_us = 0;
  for (int index = 0; index < std::ssize(report->work); ++index) {
    const step::Work& work = report->work[index];
    if (work.origin.graph != position || work.time_us <= 0) continue;
    total_us += work.time_us;
    for (const NodeId theirs : work.origin.nodes) {
      const auto ours = named.find((*measured.document->graph)[theirs].name);
      if (ours == named.end()) continue;
      times.work_[ours->second].push_back(index);
      if (work.kind == step::WorkKind::Library && times.is_barrier_[ours->second])
        times.has_barrier_[index] = true;
      times.least_us = std::min(times.least_us, work.time_us);
      times.most_us = std::max(times.most_us, work.time_us);
    }
  }
  if (times.most_us == 0) return std::nullopt;
  if (measured.calls > 0 && measured.sizes_are_known && measured.document->graph_hash == document.graph_hash)
    times.call_us = total_us / measured.calls;
  return times;
}

std::vector<int> PyTorchTimes::work_of(std::span<const NodeId> nodes) const {
  std::vector<int> all;
  for (const NodeId node : nodes) all.insert(all.end(), work_[node].begin(), work_[node].end());
  std::ranges::sort(all, {}, [&](int work) { return std::pair(-report_->work[work].time_us, work); });
  all.erase(std::unique(all.begin(), all.end()), all.end());
  return all;
}

std::optional<double> PyTorchTimes::slowest_us(std::span<const NodeId> nodes) const {
  std::optional<std::pair<bool, double>> slowest;
  for (const NodeId node : nodes) {
    for (const int index : work_[node]) {
      const std::pair rank(!has_barrier_[index] || is_barrier_[node], report_->work[index].time_us);
      slowest = std::max(slowest.value_or(rank), rank);
    }
  }
  return slowest ? std::optional(slowest->second) : std::nullopt;
}

float PyTorchTimes::place_on_scale(double us) const {
  return most_us > least_us ? static_cast<float>(std::log(us / least_us) / std::log(most_us / least_us)) : 1;
}

}  // namespace fusescope::gui
