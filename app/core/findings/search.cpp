#include "app/core/findings/search.h"

#include <algorithm>
#include <cmath>

#include "app/core/step/origin.h"
#include "engine/lower/region.h"
#include "engine/support/safe_text.h"
#include "engine/support/text.h"

namespace fusescope::step {

Search::Search(const Report& searched)
    : report(searched), roofs(roofs_of(searched.target, 0)), work_by_node_(searched.graphs.size()) {
  for (int index = 0; index < std::ssize(report.work); ++index) {
    const Origin& origin = report.work[index].origin;
    for (const NodeId node : origin.nodes) work_by_node_[origin.graph.value()].emplace(node, index);
  }
}

void Search::for_each_node(const std::function<void(const Graph&, NodeRef)>& visit) const {
  for (int index = 0; index < std::ssize(report.graphs); ++index) {
    if (work_by_node_[index].empty()) continue;
    for (const NodeId node : graph(index).nodes.ids()) visit(graph(index), {index, node});
  }
}

void Search::add_work_of(NodeRef node, WorkSet& work) const {
  const auto [first, last] = work_by_node_[node.graph].equal_range(node.node);
  for (auto entry = first; entry != last; ++entry) work.insert(entry->second);
}

std::map<std::string, WorkSet> Search::by_line(const std::function<bool(const Work&)>& test) const {
  std::map<std::string, WorkSet> groups;
  for (int index = 0; index < std::ssize(report.work); ++index) {
    const Work& work = report.work[index];
    if (explained_.contains(index) || !test(work)) continue;
    const bool has_line = !work.origin.source.file.empty();
    groups[work.region + (has_line              ? line_key(work.origin.source)
                          : work.region.empty() ? work.name
                                                : "")]
        .insert(index);
  }
  return groups;
}

std::map<std::string, WorkSet> Search::by_kernel(const std::function<bool(const Work&)>& test) const {
  std::map<std::string, WorkSet> groups;
  for (const auto& [line, found] : by_line(test)) {
    for (const int index : found) groups[kernel_key(report.work[index])].insert(index);
  }
  return groups;
}

double Search::time_of(const WorkSet& work) const {
  double time = 0;
  for (const int index : work) time += report.work[index].time_us;
  return time;
}

double Search::limit_of(const WorkSet& work) const {
  double limit = 0;
  for (const int index : work) limit += report.work[index].limit_us.value_or(report.work[index].time_us);
  return limit;
}

bool Search::matters(double time_us, double share) const {
  constexpr double kNoiseUs = 5;
  return time_us >= std::max(share * report.kernels_us, kNoiseUs);
}

std::string Search::describe_time(const WorkSet& work) const {
  double count = 0;
  for (const int index : work) count += report.work[index].count;
  const std::size_t launches = std::max(1L, std::lround(count));
  const double time = time_of(work);
  const std::string verb = report.figures == Figures::Estimate ? "would take about"
                           : launches == 1                     ? "takes"
                                                               : "take";
  return fmt::format("{}{} {} {}, {:.1f}% of the {} time", counted(launches, "launch", "launches"),
                     report.figures == Figures::PyTorch ? "" : " of ours", verb, format_duration(time),
                     report.kernels_us > 0 ? 100 * time / report.kernels_us : 0,
                     report.on_gpu ? "GPU" : "kernels'");
}

std::string Search::graph_arguments(int graph) const {
  const OpenOptions& open = report.graphs[graph].open;
  std::string text = shell_quoted(open.graph);
  if (open.graph_index) text += fmt::format(" --graph {}", *open.graph_index);
  for (const std::string& dim : open.dims) text += " --dim " + shell_quoted(dim);
  return text;
}

std::string Search::export_command(int graph, const std::string& node, bool from_inductor) const {
  std::string command = "fusescope export " + graph_arguments(graph);
  if (from_inductor) command += " --from-inductor";
  return command +
         (node.empty() ? " -o graph.py" : fmt::format(" --only {} -o kernel.py", shell_quoted(node)));
}

bool Search::is_explained(const Origin& origin) const {
  WorkSet work;
  for (const NodeId node : origin.nodes) add_work_of({origin.graph.value(), node}, work);
  return std::ranges::any_of(findings_, [&](const Finding& finding) {
    return finding.gain_bytes &&
           std::ranges::any_of(finding.work, [&](int index) { return work.contains(index); });
  });
}

void Search::add(Finding finding, const WorkSet& work) {
  finding.work.assign(work.begin(), work.end());
  std::ranges::stable_sort(finding.work, std::greater(),
                           [&](int index) { return report.work[index].time_us; });
  if (!finding.origin.graph && finding.origin.source.file.empty() && !work.empty()) {
    finding.origin = report.work[finding.work[0]].origin;
    for (const int index : work) {
      const Origin& origin = report.work[index].origin;
      if (origin.graph != finding.origin.graph) continue;
      for (const NodeId node : origin.nodes) insert(finding.origin.nodes, node);
    }
  }
  explained_.insert(work.begin(), work.end());
  findings_.push_back(std::move(finding));
}

std::string line_key(const SourceLine& source) { return fmt::format("{}:{}", source.file, source.line); }

std::string kernel_key(const Work& work) {
  return fmt::format("{} {} {}", work.origin.graph.value_or(-1), work.name,
                     work.kind == WorkKind::Generated ? "" : work.what);
}

void add_to_origin(const Report& report, NodeRef node, Origin& origin) {
  if (!origin.graph) origin = origin_of(report, node.graph, {node.node});
  if (origin.graph == node.graph) insert(origin.nodes, node.node);
}

}  // namespace fusescope::step
