#pragma once

#include <array>
#include <unordered_map>

#include "engine/fusion/dag.h"
#include "engine/fusion/group.h"
#include "engine/fusion/roots.h"
#include "engine/impl/generated.h"

namespace fusescope {

/// The second half of fusion. Each root starts as a kernel. Kernels are merged where the user says so, then
/// greedily by the bytes that a merge saves. The dataflow and the epilogues must outlive it.
class Fusion {
 public:
  /// Use fuse().
  Fusion(const Dataflow& flow, const Epilogues& epilogues, Schedule schedule, Target target,
         const Fusion* earlier);
  Fusion(const Fusion&) = delete;
  Fusion& operator=(const Fusion&) = delete;

  /// Each after those that it reads from. A kernel joins the call before it if an implementation accepts both
  /// together, and no decision is against that. A bias that a longer kernel has taken in stays there.
  std::vector<Group> groups(const Decisions& decisions) const;

  const Dataflow& flow() const { return flow_; }
  /// The decisions that it was made from.
  const Schedule& schedule() const { return schedule_; }
  bool is_root(NodeId node) const { return roots_.is_root[node]; }

  /// What keeps the kernels of two roots apart. They must not be one kernel.
  Refusal why_apart(NodeId a, NodeId b) const;

  /// Why a forced fusion or a decomposed call is likely to be slow.
  const std::vector<std::string>& notes() const { return notes_; }

 private:
  struct Kernel {
    std::vector<NodeId> roots;
    Region region;
  };
  struct Candidate;
  /// Empty for a region that no kernel can compute.
  using Outlines = std::unordered_map<std::string, std::optional<Outline>>;
  /// Where an outline may be found without lowering.
  struct OutlineCache {
    const Outlines* earlier = nullptr;  ///< By region_key.
    Outlines by_form;                   ///< By form_key.
  };

  void add_kernel(const std::vector<NodeId>& roots);
  const std::optional<Outline>& outline(const Region& region, OutlineCache& cache);
  std::optional<Refusal> follow(const ForcedMerge& forced, OutlineCache& cache);
  void merge_all_greedily(OutlineCache& cache);
  bool merge_greedily(OutlineCache& cache);
  bool try_merge(int a, int b, OutlineCache& cache);
  std::vector<Candidate> candidates() const;
  void merge(const std::vector<int>& kernels, Kernel merged);

  int kernel_of(NodeId root) const { return dag_.find(first_kernel_[root]); }
  const std::string& name(int kernel) const { return graph_[kernels_[kernel].roots.back()].name; }
  bool is_call(int kernel) const { return flow_.is_barrier(kernels_[kernel].roots[0]); }
  bool is_list_member(int kernel) const;
  Kernel combine(const std::vector<int>& kernels) const;

  static bool is_surely_too_large(const Kernel& a, const Kernel& b);
  std::optional<Refusal> why_cut(const std::vector<int>& kernels, bool named_only) const;
  std::optional<Refusal> why_cycle(int a, int b) const;
  std::optional<Refusal> why_no_gain(int a, int b) const;
  std::optional<Refusal> why_holds_memory(int a, int b) const;
  std::optional<Refusal> why_slow(const Kernel& kernel, const Outline& body) const;

  const Dataflow& flow_;
  const Graph& graph_;
  const Epilogues& epilogues_;
  const Schedule schedule_;
  const Target target_;
  const Decisions decisions_;
  const Roots roots_;
  Dag dag_;
  std::vector<Kernel> kernels_;  // by vertex
  IdVector<NodeId, int> first_kernel_;
  IdVector<NodeId, std::vector<int>> first_readers_;  // of each loaded node, before any merge
  std::set<std::array<std::size_t, 4>> refused_;      // pairs, with their sizes at the time
  Outlines outlines_;                                 // of every merge that was tried, by region_key
  std::vector<std::string> notes_;
};

/// Fusion sees only the decisions on knobs of its stage, so with the same ones and the same dataflow it is
/// `earlier` itself. That may be null. Throws Refused.
std::shared_ptr<const Fusion> fuse(const Dataflow& flow, const Epilogues& epilogues, const Schedule& schedule,
                                   const Target& target, const std::shared_ptr<const Fusion>& earlier);

}  // namespace fusescope
