#include "engine/fusion/products.h"

#include "engine/fusion/dag.h"
#include "engine/graph/matvec.h"
#include "engine/impl/epilogue_body.h"
#include "engine/impl/implementations.h"
#include "engine/impl/matvec.h"

namespace fusescope {
namespace {

/// The nodes that a decision needs a kernel or a buffer of their own for.
std::set<NodeId> decided_nodes(const Dataflow& flow, const Schedule& schedule) {
  std::set<NodeId> nodes;
  for (const auto& [key, value] : schedule.decisions) {
    const KnobScope scope = info_of(key.knob).scope;
    if (key.node == kEveryNode || is_about_launches(key.knob) || scope == KnobScope::Rewritten ||
        scope == KnobScope::HalfArithmetic)
      continue;
    std::vector<std::string> names = names_in({key, value});
    if (key.knob == Knob::Inplace)
      std::erase_if(names, [&](const auto& name) { return nodes_named(flow.graph, name).empty(); });
    names.push_back(key.node);
    for (const std::string& name : names) {
      for (const NodeId node : flow.find(name)) nodes.insert(base_of(flow.graph, node));
    }
  }
  return nodes;
}

bool is_product(const Group& group) {
  return group.implementation == &cublaslt_matmul() || group.implementation == &generated_matvec() ||
         group.implementation == &convolution_call();
}

class ProductFuser {
 public:
  ProductFuser(const Dataflow& flow, const Decisions& decisions, const Schedule& schedule,
               const Target& target, std::vector<Group> groups)
      : flow_(flow),
        decisions_(decisions),
        target_(target),
        decided_(decided_nodes(flow, schedule)),
        groups_(std::move(groups)),
        readers_(graph_.nodes.size()),
        writer_(graph_.nodes.size(), -1) {
    for (const std::set<int>& producers : producers_of(graph_, groups_)) dag_.add(producers);
    for (int group = 0; group < std::ssize(groups_); ++group) {
      for (const NodeId leaf : region(group).leaves) readers_[leaf].push_back(group);
      for (const NodeId node : region(group).stored) writer_[node] = group;
    }
  }

  std::vector<Group> run() && {
    for (int group = 0; group < std::ssize(groups_); ++group) {
      if (is(group, cublaslt_matmul()) && is_generated(barriers_in(graph_, region(group))[0]) &&
          fits_matvec(graph_, region(group), target_))
        groups_[group].implementation = &generated_matvec();
    }
    for (const auto step :
         {&ProductFuser::take_siblings, &ProductFuser::batch_if_asked, &ProductFuser::take_epilogues,
          &ProductFuser::take_prologue, &ProductFuser::batch_siblings}) {
      for (int group = 0; group < std::ssize(groups_); ++group) {
        if (is_product(groups_[group])) (this->*step)(group);
      }
    }
    require_asked_sharing();
    if (!has_merged_) return std::move(groups_);
    std::vector<Group> ordered;
    for (const int group : dag_.order()) ordered.push_back(std::move(groups_[group]));
    return ordered;
  }

 private:
  const Region& region(int group) const { return groups_[group].regions[0]; }
  bool is(int group, const Implementation& implementation) const {
    return groups_[group].implementation == &implementation;
  }

  bool is_generated(NodeId product) const {
    if (!can_be_matvec(graph_, product)) return false;
    const Setting* impl = decisions_.find(product, Knob::Impl);
    if (impl != nullptr && impl->is_named()) return impl->is(Word::Generated);
    if (decisions_.find_named(product, Knob::Algorithm) != nullptr) return false;
    return impl != nullptr ? impl->is(Word::Generated) : suits_matvec(graph_, product);
  }

  /// Whether the group may lose its own launch, and its results their buffers.
  bool is_open(int group) const {
    return region(group).after.empty() && std::ranges::none_of(region(group).nodes, [&](NodeId node) {
             const bool is_kept_apart = decisions_.find(node, Knob::Fuse) != nullptr ||
                                        decisions_.find(node, Knob::Memory) != nullptr;
             return decided_.contains(node) || is_kept_apart || graph_[node].op == Op::Update ||
                    flow_.partial_writes.contains(node) || flow_.is_list_member(node);
           });
  }

  bool is_open_kernel(int group) const {
    return is(group, generated_kernel()) && !region(group).transposed && is_open(group);
  }

  bool is_needed_outside(NodeId node, int a, int b) const {
    return flow_.returned[node] || flow_.written_bases.contains(node) ||
           flow_.computed_before.contains(node) || std::ranges::any_of(readers_[node], [&](int reader) {
             return dag_.find(reader) != a && dag_.find(reader) != b;
           });
  }

  Region united(int a, int b) const {
    Region both = region(a);
    for (const NodeId node : region(b).nodes) insert(both.nodes, node);
    for (const NodeId node : region(b).leaves) insert(both.leaves, node);
    for (const NodeId node : region(b).stored) insert(both.stored, node);
    std::erase_if(both.leaves, [&](NodeId leaf) { return contains(both.stored, leaf); });
    std::erase_if(both.stored, [&](NodeId node) { return !is_needed_outside(node, a, b); });
    return both;
  }

  /// The library rounds only what it stores.
  bool rounds_inside(const Region& both) const {
    return std::ranges::any_of(both.nodes, [&](NodeId node) {
      return decisions_.rounds_eagerly(node) && std::ranges::any_of(flow_.readers(node), [&](NodeId reader) {
               return contains(both.nodes, reader);
             });
    });
  }

  bool keeps_apart(int a, int b) const {
    const auto is_in_b = [&](NodeId node) { return contains(region(b).nodes, base_of(graph_, node)); };
    return std::ranges::any_of(region(a).nodes, [&](NodeId node) {
      const Setting* apart = decisions_.find_named(node, Knob::Apart);
      return apart != nullptr && std::ranges::any_of(apart->names(), [&](const std::string& name) {
               return std::ranges::any_of(flow_.find(name), is_in_b);
             });
    });
  }

  bool try_merge(int product, int other) {
    if (keeps_apart(product, other) || keeps_apart(other, product)) return false;
    Region both = united(product, other);
    const bool fits = is(product, generated_matvec())
                          ? fits_matvec(graph_, both, target_)
                          : !rounds_inside(both) && groups_[product].implementation->accepts(flow_, both);
    if (!fits || dag_.has_between(product, other)) return false;
    dag_.merge({product, other});
    groups_[product].regions = {std::move(both)};
    groups_[other] = {};
    return has_merged_ = true;
  }

  NodeId rows_of(int group) const {
    return base_of(graph_, graph_[barriers_in(graph_, region(group))[0]].inputs[0]);
  }

  void take_siblings(int group) {
    const auto may_share = [&](int each) {
      return is(each, generated_matvec()) && region(each).after.empty() &&
             flow_.is_rewritten(barriers_in(graph_, region(each))[0], kSharedOperand);
    };
    if (!may_share(group)) return;
    for (const int reader : readers_[rows_of(group)]) {
      if (reader != group && may_share(reader)) try_merge(group, reader);
    }
  }

  bool take_epilogue(int group) {
    for (const NodeId result : std::vector(region(group).stored)) {
      for (const int reader : readers_[result]) {
        if (is_open_kernel(reader) && try_merge(group, reader)) return true;
      }
    }
    return false;
  }

  void take_epilogues(int group) {
    if (!is_open(group)) return;
    while (take_epilogue(group)) continue;
  }

  void take_prologue(int group) {
    if (!is(group, generated_matvec()) || !is_open(group)) return;
    const int writer = writer_[rows_of(group)];
    if (writer >= 0 && is_open_kernel(writer)) try_merge(group, writer);
  }

  /// The later matmul could then run while that does, and a batch would hold it up.
  bool has_collective_between(NodeId first, NodeId second) const {
    for (auto index = static_cast<std::size_t>(first); index < static_cast<std::size_t>(second); ++index) {
      if (is_collective(graph_[static_cast<NodeId>(index)].op)) return true;
    }
    return false;
  }

  /// Only those that took no epilogue can be a batch.
  void batch_siblings(int group) {
    constexpr int kFarthest = 64;  // in nodes: a result that is made much earlier is held for long
    const auto may_share = [&](int each) {
      return is(each, cublaslt_matmul()) && region(each).after.empty() &&
             flow_.is_rewritten(region(each).stored[0], kSharedOperand);
    };
    if (!may_share(group)) return;
    for (const int reader : readers_[rows_of(group)]) {
      if (reader == group || !may_share(reader)) continue;
      const NodeId first = std::min(region(group).stored[0], region(reader).stored[0]);
      const NodeId second = std::max(region(group).stored[0], region(reader).stored[0]);
      // The first one's algorithm is the batch's.
      if (static_cast<int>(second) - static_cast<int>(first) <= kFarthest &&
          !has_collective_between(first, second) && decisions_.find_named(second, Knob::Algorithm) == nullptr)
        try_merge(group, reader);
    }
  }

  /// The decision on a named node that turns on a rewrite of shared operands.
  const Setting* asked_sharing(const Rewrite& rewrite) const {
    if (rewrite.name != kSharedOperand) return nullptr;
    for (const NodeId node : rewrite.nodes) {
      const Setting* setting = decisions_.find_named(node, Knob::Rewrite);
      if (setting != nullptr && setting->is(Word::On)) return setting;
    }
    return nullptr;
  }

  void batch_if_asked(int group) {
    const auto is_asked = [&](std::size_t index) {
      return asked_sharing((*flow_.rewrites)[index]) != nullptr;
    };
    if (std::ranges::any_of(flow_.rewrites_at(region(group).stored[0]), is_asked)) batch_siblings(group);
  }

  void require_asked_sharing() const {
    for (const Rewrite& rewrite : *flow_.rewrites) {
      const auto has_several = [&](const Group& group) {
        return is_product(group) && std::ranges::count_if(rewrite.nodes, [&](NodeId node) {
                                      return contains(group.regions[0].nodes, node);
                                    }) > 1;
      };
      const Setting* setting = asked_sharing(rewrite);
      if (setting == nullptr || std::ranges::any_of(groups_, has_several)) continue;
      setting->refuse(
          {Rule::Barrier, rewrite.nodes,
           "no two of these matmuls can share a launch. They would need one implementation, and with "
           "cuBLASLt no bias; nothing may have to run between them or keep them apart"});
    }
  }

  const Dataflow& flow_;
  const Graph& graph_ = flow_.graph;
  const Decisions& decisions_;
  const Target& target_;
  const std::set<NodeId> decided_;
  std::vector<Group> groups_;  ///< One that another has taken in has no implementation.
  Dag dag_;
  IdVector<NodeId, std::vector<int>> readers_;  ///< These are of the groups as they were at first.
  IdVector<NodeId, int> writer_;
  bool has_merged_ = false;
};

}  // namespace

std::vector<Group> fuse_products(const Dataflow& flow, const Decisions& decisions, const Schedule& schedule,
                                 const Target& target, std::vector<Group> groups) {
  if (std::ranges::none_of(groups, is_product)) return groups;
  return ProductFuser(flow, decisions, schedule, target, std::move(groups)).run();
}

}  // namespace fusescope
