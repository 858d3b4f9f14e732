#include "engine/memory/inplace.h"

#include "engine/memory/overwrite.h"

namespace fusescope {
namespace {

class InplaceChooser {
 public:
  InplaceChooser(const Dataflow& flow, const Decisions& decisions, const Tasks& tasks,
                 const Lifetimes& lifetimes)
      : flow_(flow),
        decisions_(decisions),
        tasks_(tasks),
        lifetimes_(lifetimes),
        buffers_(lifetimes.buffers),
        rules_(flow, tasks, lifetimes),
        taken_by_(buffers_.size()),
        is_in_an_input_(buffers_.size(), false),
        body_of_(buffers_.size(), 0),
        chosen_{IdVector<BufferId, std::optional<BufferId>>(buffers_.size()),
                std::vector<bool>(tasks.size())} {
    for (const NodeId input : flow.graph.inputs) is_in_an_input_[lifetimes.ids.at({input})] = true;
  }

  Overwrites run() && {
    for (const auto& [operand, item] : flow_.overwriter_of) {
      if (flow_.live[item]) lay_over(lifetimes_.ids.at({item}), lifetimes_.ids.at({operand}));
    }
    for (const auto& [input, update] : flow_.update_of) {
      const bool lies_over_base =
          flow_.partial_writes.contains(update) && !lifetimes_.ids.contains({update, Part::Landed});
      if (flow_.live[update] && !lies_over_base)
        overwrite(lifetimes_.final_buffer(update), lifetimes_.ids.at({flow_.last_overwriter(input)}));
    }
    for (const auto& [result, write] : flow_.partial_writes) {
      const Slot copy{result, Part::Start};
      overwrite(lifetimes_.ids.at({result}),
                lifetimes_.ids.at(lifetimes_.ids.contains(copy) ? copy : Slot{write.base}));
    }
    for (const auto& [node, setting] : decisions_.named(Knob::Inplace)) follow(node, *setting);
    for (int task = 0; task < std::ssize(tasks_); ++task) choose(task);
    return std::move(chosen_);
  }

 private:
  void lay_over(BufferId result, BufferId target) {
    chosen_.target_of[result] = target;
    taken_by_[target] = result;
  }

  void overwrite(BufferId result, BufferId target) {
    lay_over(result, target);
    if (rules_.needs_sync(result, target)) chosen_.syncs_before_stores[buffers_[result].first] = true;
  }

  BufferId buffer_named(const Setting& setting) const {
    const auto buffer = std::ranges::find(buffers_, setting.value(), &Buffer::name);
    if (buffer != buffers_.end()) return static_cast<BufferId>(buffer - buffers_.begin());
    // Some buffers exist under one schedule and not under another.
    for (const std::string_view part : {"#copy", "#partial", "#landed", "#start"}) {
      if (setting.value().ends_with(part) && nodes_named(flow_.graph, setting.value()).empty()) {
        setting.refuse(
            {Rule::NotApplicable, {}, fmt::format("this plan has no buffer '{}'", setting.value())});
      }
    }
    const NodeId base = base_of(flow_.graph, flow_.find(setting.value()).back());
    if (lifetimes_.ids.contains({base})) return lifetimes_.ids.at({base});
    Refusal refusal = not_stored(flow_.graph, base);
    const auto is_part = [&](const Buffer& other) { return other.name.starts_with(setting.value() + "#"); };
    if (const auto part = std::ranges::find_if(buffers_, is_part); part != buffers_.end())
      refusal.why += fmt::format(", but '{}' has", part->name);
    setting.refuse(refusal);
  }

  void follow(NodeId node, const Setting& setting) {
    if (setting.is(Word::Off)) return;
    if (!lifetimes_.ids.contains({node})) setting.refuse(not_stored(flow_.graph, node));
    const BufferId result = lifetimes_.ids.at({node});
    const BufferId target = buffer_named(setting);
    if (auto refusal = rules_.why_not(result, target)) setting.refuse(*refusal);
    if (const auto rival = taken_by_[target]; rival && rival != result) {
      setting.refuse(
          {Rule::Decided,
           {buffers_[*rival].node},
           fmt::format("'{}' already overwrites '{}'", buffers_[*rival].name, buffers_[target].name)});
    }
    if (flow_.partial_writes.contains(node) && chosen_.target_of[result] != target) {
      setting.refuse({Rule::Decided,
                      {node},
                      fmt::format("other decisions make '{}' start from a copy of '{}'",
                                  buffers_[result].name, buffers_[target].name)});
    }
    overwrite(result, target);
  }

  bool is_open(BufferId id) const {
    const Buffer& buffer = buffers_[id];
    if (chosen_.target_of[id] || buffer.role == BufferRole::Scratch ||
        flow_.graph[buffer.node].op == Op::Update)
      return false;
    if (decisions_.is(buffer.node, Knob::Inplace, Word::Off)) return false;
    return is_collective(flow_.graph[buffer.node].op) || !decisions_.is(buffer.node, Knob::Reuse, Word::Off);
  }

  void find_bodies(const Task& task) {
    for (const Slot slot : task.reads) body_of_[lifetimes_.ids.at(slot)] = 0;
    if (task.bodies.size() < 2) return;
    for (const Task::Load& load : task.loads) body_of_[lifetimes_.ids.at(load.slot)] = load.body;
    for (std::size_t index = 1; index < task.bodies.size(); ++index) {
      for (const StoreOp& store : task.bodies[index].stores) body_of_[lifetimes_.ids.at(store.slot)] = index;
    }
  }

  /// The buffers that a task reads for the last time. Only the body that loads one may overwrite it, and only
  /// with a result of its size. Donated storage goes first: what stays there never needs the arena.
  using Dying = std::map<std::pair<std::size_t, std::int64_t>, std::vector<BufferId>>;

  Dying dying_in(int task) const {
    Dying dying;
    for (const bool in_an_input : {true, false}) {
      for (const Slot slot : tasks_[task].reads) {
        const BufferId id = lifetimes_.ids.at(slot);
        const bool is_kept = buffers_[id].role == BufferRole::Input && !buffers_[id].donated;
        if (is_in_an_input_[id] == in_an_input && lifetimes_.last_reader[id] == task && !is_kept &&
            slot.part != Part::Partial)
          dying[{body_of_[id], buffers_[id].bytes}].push_back(id);
      }
    }
    return dying;
  }

  void choose(int task) {
    find_bodies(tasks_[task]);
    Dying dying = dying_in(task);
    for (const Slot slot : tasks_[task].writes) {
      const BufferId result = lifetimes_.ids.at(slot);
      if (is_open(result)) {
        const std::vector<BufferId>& targets = dying[{body_of_[result], buffers_[result].bytes}];
        const auto target = std::ranges::find_if(
            targets, [&](BufferId other) { return !taken_by_[other] && !rules_.why_not(result, other); });
        if (target != targets.end()) overwrite(result, *target);
      }
      if (const std::optional<BufferId> target = chosen_.target_of[result])
        is_in_an_input_[result] = static_cast<bool>(is_in_an_input_[*target]);
    }
  }

  const Dataflow& flow_;
  const Decisions& decisions_;
  const Tasks& tasks_;
  const Lifetimes& lifetimes_;
  const IdVector<BufferId, Buffer>& buffers_;
  OverwriteRules rules_;
  IdVector<BufferId, std::optional<BufferId>> taken_by_;
  IdVector<BufferId, bool> is_in_an_input_;  // known up to the task at hand
  IdVector<BufferId, std::size_t> body_of_;  // in the task at hand
  Overwrites chosen_;
};

}  // namespace

Refusal not_stored(const Graph& graph, NodeId node) {
  return {Rule::NotApplicable,
          {node},
          fmt::format("'{}' stays inside its kernel, so it has no buffer", graph[node].name)};
}

Overwrites choose_inplace(const Dataflow& flow, const Decisions& decisions, const Tasks& tasks,
                          const Lifetimes& lifetimes) {
  return InplaceChooser(flow, decisions, tasks, lifetimes).run();
}

}  // namespace fusescope
