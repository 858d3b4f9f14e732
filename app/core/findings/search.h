// What the searches for findings share.
#pragma once

#include <functional>
#include <map>
#include <set>

#include "app/core/step/roofline.h"
#include "app/core/step/step_report.h"

namespace fusescope::step {

/// Positions in a report's work.
using WorkSet = std::set<int>;

/// The shares of the roofline that good kernels reach, from which gains are estimated.
inline constexpr double kStreamingShare = 0.8;
inline constexpr double kMatmulShare = 0.65;
inline constexpr double kAttentionShare = 0.35;

/// A node of one of the report's graphs.
struct NodeRef {
  int graph = 0;
  NodeId node{};
};

class Search {
 public:
  explicit Search(const Report& searched);

  const Report& report;
  const Roofs roofs;

  const Graph& graph(int index) const { return *report.graphs[index].document->graph; }
  /// Calls `visit` for each node of the graphs that ran.
  void for_each_node(const std::function<void(const Graph&, NodeRef)>& visit) const;
  /// Adds the work that computes the node.
  void add_work_of(NodeRef node, WorkSet& work) const;
  /// The unexplained work that passes the test, by its line, or without one by its region or name.
  std::map<std::string, WorkSet> by_line(const std::function<bool(const Work&)>& test) const;
  /// The same by graph and kernel, which is what one exported op replaces.
  std::map<std::string, WorkSet> by_kernel(const std::function<bool(const Work&)>& test) const;

  double time_of(const WorkSet& work) const;
  double limit_of(const WorkSet& work) const;
  /// Whether it is at least that share of the kernels' time, and more than noise.
  bool matters(double time_us, double share) const;
  /// "4 launches take 1.14 ms (7.1% of the GPU time)", or for estimates "would take about".
  std::string describe_time(const WorkSet& work) const;
  /// Whether an earlier finding already saves the memory of those nodes.
  bool is_explained(const Origin& origin) const;
  /// What names the graph in a command.
  std::string graph_arguments(int graph) const;
  /// The command that writes our kernel for a node, or with none the whole graph, as a PyTorch op.
  std::string export_command(int graph, const std::string& node, bool from_inductor) const;

  /// With no origin of its own, it takes that of its slowest work. That work then counts as explained.
  void add(Finding finding, const WorkSet& work);
  std::vector<Finding> findings() && { return std::move(findings_); }

 private:
  std::vector<std::multimap<NodeId, int>> work_by_node_;  // by graph
  WorkSet explained_;
  std::vector<Finding> findings_;
};

/// "FILE:LINE".
std::string line_key(const SourceLine& source);

/// Equal for the layers' launches of one kernel, or of one library call on the same shapes.
std::string kernel_key(const Work& work);

/// Adds nodes of the origin's graph. The first also gives it its graph, module and line.
void add_to_origin(const Report& report, NodeRef node, Origin& origin);

// Each is in the file of its subject.
void find_unfused_attention(Search& search);
void find_attention_masks(Search& search);
void find_repeated_heads(Search& search);
void find_needless_copies(Search& search);
void find_patch_convolutions(Search& search);
void find_slow_kernels(Search& search);
void find_missed_fusions(Search& search);
void find_waits(Search& search);
void find_memory_peak(Search& search);
void find_compile_events(Search& search);

}  // namespace fusescope::step
