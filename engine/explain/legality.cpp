#include "engine/explain/legality.h"

#include <algorithm>

#include "engine/memory/overwrite.h"

namespace fusescope {
namespace {

bool is_refusable(const Setting& setting) {
  const Refusable when = info_of(setting.decision.key.knob).refusable;
  return when == Refusable::Always || (when == Refusable::UnlessOff && !setting.is(Word::Off));
}

std::string risk_of(const Plan& plan, NodeId node, const Setting& setting) {
  const Knob knob = setting.decision.key.knob;
  if (knob == Knob::Donate && setting.is(Word::On) && contains(plan.analysis->likely_donated, node))
    return fmt::format("this looks like a tensor saved for backward; {}", kDonationRisk);
  if (setting.is(Word::Inexact)) return "it lowers precision; a run reports by how much";
  if (knob == Knob::Algorithm && setting.number() != 0)
    return "only the GPU's cuBLASLt can say whether it has this many; a run reports it if not";
  if (knob == Knob::Engine && setting.number() != 0)
    return "only the GPU's cuDNN can say whether it has this many; a run reports it if not";
  return {};
}

}  // namespace

Legality::Legality(const Plan& plan) : plan_(plan), flow_(plan.flow), groups_of_(flow_.graph.nodes.size()) {
  Schedule everywhere = plan.schedule;
  std::erase_if(everywhere.decisions, [](const auto& entry) { return entry.first.node != kEveryNode; });
  schedule_of_.assign(plan.placed.groups.size(), everywhere);
  for (int group = 0; group < std::ssize(plan.placed.groups); ++group) {
    for (const Region& region : plan.placed.groups[group].regions) {
      for (const NodeId node : region.nodes) groups_of_[node].push_back(group);
    }
  }
  for (const BufferId id : plan.arena.buffers.ids()) buffers_.emplace(plan.arena.buffers[id].name, id);
  for (const Knob knob : all_knobs()) {
    for (const auto& [node, setting] : plan.decisions.named(knob)) add_named(node, *setting);
  }
}

void Legality::add_named(NodeId node, const Setting& setting) {
  const Decision& decision = setting.decision;
  for (const int group : groups_of_[node]) schedule_of_[group].decisions[decision.key] = decision.value;
  if (!is_refusable(setting)) return;
  has_refusable_ = true;
  if (info_of(decision.key.knob).stage != KnobStage::Allocation) return;
  overwrites_.insert(node);
  for (const Buffer& buffer : plan_.arena.buffers) {
    if (buffer.node == node && buffer.inplace_of)
      overwrites_.insert(plan_.arena.buffers[*buffer.inplace_of].node);
  }
}

Choice Legality::weigh(const Decision& decision) const {
  const Setting setting{decision};
  const std::vector<NodeId>& nodes = flow_.find(decision.key.node);
  const KnobStage stage = info_of(decision.key.knob).stage;
  Choice choice{decision.value, std::nullopt, risk_of(plan_, nodes[0], setting)};
  try {
    const Decisions alone(flow_, with_decision({}, decision));  // refuses what does not suit the node
    if (nodes.size() > 1 || needs_replan(nodes[0], setting)) {
      choice.note += new_note(*replan(plan_, with_decision(plan_.schedule, decision)));
    } else if (stage == KnobStage::Lowering || stage == KnobStage::Launch) {
      try_kernels(nodes[0], setting);
    } else if (decision.key.knob == Knob::Inplace) {
      try_overwrite(nodes[0], setting);
    }
  } catch (const Refused& refused) {
    choice.refusal = refused.refusal();
  }
  return choice;
}

bool Legality::needs_replan(NodeId node, const Setting& setting) const {
  const Knob knob = setting.decision.key.knob;
  const KnobStage stage = info_of(knob).stage;
  const Op op = flow_.graph[node].op;
  // The value that it replaces may be all that keeps a node in memory, or out of a library call.
  if (stage != KnobStage::Launch && plan_.decisions.find_named(node, knob) != nullptr) return true;
  switch (stage) {
    case KnobStage::Dataflow: return true;
    case KnobStage::Fusion:
      // A node that is no root is already repeated in the kernels of all its readers.
      if (!plan_.fusion->is_root(base_of(flow_.graph, node))) {
        if (knob == Knob::Recompute && setting.is(Word::On)) return false;
        if (knob == Knob::Fuse) return has_refusable_;
      }
      [[fallthrough]];
    case KnobStage::Order: return has_refusable_ || is_refusable(setting);
    case KnobStage::Lowering:
      // This can take a node out of the library call that computes it, such as a matmul's bias.
      if (const std::optional<int> home = plan_.placed.home[node];
          home && is_call(plan_.placed.groups[*home]))
        return has_refusable_ || flow_.is_fusable(node);
      [[fallthrough]];
    case KnobStage::Launch: return is_near_overwrite(node);
    case KnobStage::Allocation: break;
  }
  if (knob != Knob::Inplace) return is_refusable(setting) || is_near_overwrite(node);
  // These get a copy of their operand or result, or lose it, as the decision asks.
  if (is_collective(op) || flow_.partial_writes.contains(node) ||
      (op == Op::Update && plan_.decisions.find(node, knob) != nullptr))
    return true;
  const auto target = buffers_.find(setting.value());
  return is_near_overwrite(node) ||
         (target != buffers_.end() && overwrites_.contains(plan_.arena.buffers[target->second].node));
}

// Whether an overwrite is safe depends only on the launches that touch its two buffers.
bool Legality::is_near_overwrite(NodeId node) const {
  if (overwrites_.empty()) return false;
  const auto is_end = [&](NodeId other) {
    const Node& each = flow_.graph[other];
    return overwrites_.contains(other) || (each.op == Op::Update && overwrites_.contains(each.updates));
  };
  const auto touches = [&](const Region& region) {
    return std::ranges::any_of(region.nodes, is_end) || std::ranges::any_of(region.leaves, is_end);
  };
  return is_end(node) || std::ranges::any_of(groups_of_[node], [&](int group) {
           return std::ranges::any_of(plan_.placed.groups[group].regions, touches);
         });
}

// A launch knob bears on the node's home, and any other on every kernel that repeats the node.
void Legality::try_kernels(NodeId node, const Setting& setting) const {
  if (!is_refusable(setting) && !has_refusable_) return;
  const bool is_launch = is_launch_knob(setting.decision.key.knob);
  const std::vector<int>& groups = groups_of_[node];
  for (const int group : std::set(groups.begin(), groups.end())) {
    if (is_launch && group != plan_.placed.home[node]) continue;
    const Decisions decisions(flow_, with_decision(schedule_of_[group], setting.decision));
    // The members of a list have only their launch shape in common, which can leave too little shared memory.
    const bool may_crowd =
        !schedule_of_[group].decisions.empty() && decisions.is(node, Knob::Memory, Word::Shared);
    if (is_launch || may_crowd || groups.size() > 1) {
      try_group(plan_, decisions, group);
    } else {
      try_region_of(plan_, decisions, node);
    }
  }
}

void Legality::try_overwrite(NodeId node, const Setting& setting) const {
  if (setting.is(Word::Off)) return;
  const OverwriteRules rules(flow_, plan_.tasks, plan_.lifetimes);
  if (auto refusal = rules.why_not(plan_.lifetimes.ids.at({node}), buffers_.at(setting.value())))
    setting.refuse(*std::move(refusal));
}

std::string Legality::new_note(const Plan& changed) const {
  for (const std::string& note : changed.fusion->notes()) {
    if (std::ranges::count(plan_.fusion->notes(), note) == 0) return note;
  }
  return {};
}

}  // namespace fusescope
