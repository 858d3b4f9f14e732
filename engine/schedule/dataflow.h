#pragma once

#include <map>
#include <mutex>
#include <set>
#include <unordered_map>

#include "engine/graph/partial_write.h"
#include "engine/schedule/form.h"

namespace fusescope {

/// Facts about a graph in one form, which no other decision changes. The graph must outlive it.
///
/// A composite call that the form does not decompose is whole: its results are barriers that read its
/// operands, and its steps are not live.
struct Dataflow {
  /// In the form that the schedule gives it. `known` is null, or the graph's rewrites. Throws Refused.
  explicit Dataflow(const Graph& of, const Schedule& schedule = {}, Rewrites known = nullptr);

  /// Whether the schedule gives the graph this same form. Throws Refused.
  bool has_form_of(const Schedule& schedule) const;
  /// The positions in `rewrites` of those that apply at the node.
  std::vector<std::size_t> rewrites_at(NodeId node) const;
  /// Whether a rewrite of this name is on at the node.
  bool is_rewritten(NodeId node, std::string_view name) const;

  /// The composite call that has the node as a result or a step, or null.
  const CompositeCall* composite_of(NodeId node) const;
  /// The same, if that call is whole.
  const CompositeCall* whole_call_of(NodeId node) const;
  /// What a launch needs to compute the node: its inputs, or the operands of its whole call.
  const std::vector<NodeId>& operands(NodeId node) const;
  /// Whether the node belongs to a launch that is no fused kernel, and takes its operands from memory.
  bool is_barrier(NodeId node) const;
  /// The live nodes, views aside, that read `node` directly or through views: one entry for each way they do.
  std::vector<NodeId> readers(NodeId node) const;
  /// As nodes_named, but throws UserError for an unknown name.
  const std::vector<NodeId>& find(const std::string& name) const;
  /// All that a call was decomposed into.
  const std::vector<NodeId>& nodes_of(CallId call) const { return nodes_of_[call]; }
  /// The last value that opaque calls leave in the memory of `node`: itself, if none writes there.
  NodeId last_overwriter(NodeId node) const;
  /// The result of the partial write that `node` is a step of. For any other node, itself.
  NodeId result_of_step(NodeId node) const;
  /// Whether a generated kernel computes the node, fused with others.
  bool is_fusable(NodeId node) const;
  /// Whether the node applies an op to one tensor of a list.
  bool is_list_member(NodeId node) const;

  const Graph& graph;
  const Rewrites rewrites;
  const std::vector<bool> rewrite_is_on;
  const std::vector<CompositeCall> composites;
  const Form form;
  /// The nodes that some launch computes or reads. A tensor with no elements needs no launch.
  IdVector<NodeId, bool> live;
  IdVector<NodeId, std::vector<NodeId>> users;  ///< Live ones only.
  IdVector<NodeId, int> reads;                  ///< How many readers() there are.
  IdVector<NodeId, std::int64_t> elements;
  IdVector<NodeId, bool> returned;  ///< Itself or through a view.
  /// Must be in memory under any schedule: returned, an update, or the operand of a library call.
  IdVector<NodeId, bool> pinned;
  /// Floats that reach a floor, a comparison or a cast to an integer through pointwise ops alone.
  IdVector<NodeId, bool> before_whole_number;
  /// Floats that are compared with their own extreme, as in an argmax. Two kernels that each computed one
  /// might round differently, and then no element would be equal.
  IdVector<NodeId, bool> meets_its_extreme;
  std::map<NodeId, NodeId> update_of;             ///< By input.
  std::set<NodeId> donated;                       ///< On the file's "# donated:" line.
  std::map<NodeId, PartialWrite> partial_writes;  ///< By result.
  std::set<NodeId> written_bases;                 ///< Of those.
  /// The OpaqueItem that is written over a node, by that node.
  std::map<NodeId, NodeId> overwriter_of;
  /// For an opaque call that writes in place, the nodes that must be in memory before it runs, though it does
  /// not read them. For a collective, the one before it.
  std::map<NodeId, std::vector<NodeId>> runs_after;
  std::map<NodeId, NodeId> computed_before;  ///< The former, each with one such call.
  std::set<NodeId> aliased;                  ///< As the graph's.

 private:
  void index_names() const;

  // Made when the first name is looked up, which a plan with no named decision never does.
  mutable std::once_flag has_names_;
  mutable std::unordered_map<std::string_view, std::vector<NodeId>> names_;
  IdVector<NodeId, const CompositeCall*> composite_of_;
  IdVector<CallId, std::vector<NodeId>> nodes_of_;
  IdVector<CallId, bool> maps_list_;
  std::map<NodeId, NodeId> results_of_steps_;
  std::multimap<NodeId, std::size_t> rewrites_at_;
};

}  // namespace fusescope
