#include "engine/inductor/follow.h"

#include <set>

#include "engine/compile.h"
#include "engine/inductor/compare.h"
#include "engine/plan.h"
#include "engine/support/text.h"

namespace fusescope::inductor {
namespace {

// Each decision changes what the greedy search does with the rest, which may call for more.
constexpr int kFollowRounds = 8;

class Follower {
 public:
  Follower(const Graph& graph, const Record& record, const Target& target)
      : graph_(graph),
        record_(record),
        program_(compile(graph, {}, target)),
        analysis_(program_.plan->analysis),
        flow_(analysis_->flow),
        steps_of_(graph.nodes.size()) {
    for (int step = 0; step < std::ssize(record.steps); ++step) {
      for (const NodeId node : significant_nodes(graph, record.steps[step])) steps_of_[node].push_back(step);
    }
  }

  Followed run() && {
    for (const NodeId input : record_.donated) {
      if (!flow_.donated.contains(input)) propose(input, Knob::Donate, "on");
    }
    settle();
    for (int round = 0; round < kFollowRounds && regroup(); ++round) settle();
    copy_in_place();
    settle();
    report();
    return {std::move(schedule_), std::move(gaps_)};
  }

 private:
  bool propose(NodeId node, Knob knob, const std::string& value) {
    const DecisionKey key{graph_[node].name, knob};
    if (refused_.contains(key) || schedule_.decisions[key] == value) return false;
    schedule_.decisions[key] = value;
    return true;
  }

  // Takes back each decision that is refused.
  void settle() {
    for (;;) {
      try {
        program_ = recompile(program_, schedule_);
        break;
      } catch (const Refused& refused) {
        const auto culprit = std::ranges::find_if(schedule_.decisions, [&](const auto& entry) {
          return std::string_view(refused.what()).starts_with(to_string(entry.first) + "=");
        });
        if (culprit == schedule_.decisions.end()) throw;
        refused_[culprit->first] = to_string(refused.refusal());
        schedule_.decisions.erase(culprit);
      }
    }
    differences_ = compare(graph_, record_, program_);
  }

  bool is_in(NodeId node, int step) const { return std::ranges::count(steps_of_[node], step) > 0; }

  // Whether Inductor keeps the node in memory, for a kernel that does not compute it.
  bool is_loaded(NodeId node) const {
    return std::ranges::any_of(flow_.readers(node), [&](NodeId reader) {
      return std::ranges::any_of(steps_of_[reader], [&](int step) { return !is_in(node, step); });
    });
  }

  bool is_repeated(NodeId node) const {
    const Op op = graph_[node].op;
    return steps_of_[node].size() > 1 && op != Op::Reduce && op != Op::Update && !is_loaded(node);
  }

  // The step's nodes that one kernel alone computes, and that hold it together.
  std::vector<NodeId> anchors_of(int step) const {
    std::vector<NodeId> anchors = significant_nodes(graph_, record_.steps[step]);
    std::erase_if(anchors, [&](NodeId node) {
      if (!flow_.live[node] || !flow_.is_fusable(node) || steps_of_[node][0] != step) return true;
      return !flow_.pinned[node] && !is_loaded(node) && !is_reduction(graph_, node);
    });
    std::erase_if(anchors, [&](NodeId node) { return is_repeated(node) && !flow_.pinned[node]; });
    return anchors;
  }

  std::string value_naming(const std::vector<NodeId>& nodes) const {
    std::vector<std::string> names;
    for (const NodeId node : nodes) names.push_back(graph_[node].name);
    return join(names, ",");
  }

  bool stores(NodeId node) const {
    return std::ranges::any_of(program_.buffers, [&](const Buffer& buffer) { return buffer.node == node; });
  }

  bool gather(int index) {
    const Step& step = record_.steps[index];
    bool changed = false;
    for (const NodeId node : significant_nodes(graph_, step)) {
      if (!flow_.live[node] || !flow_.is_fusable(node)) continue;
      if (is_repeated(node) && stores(node)) changed |= propose(node, Knob::Recompute, "on");
      if (is_loaded(node) && !stores(node)) changed |= propose(node, Knob::Recompute, "off");
    }
    // The tensors of a list share a launch and no loops, and neither do the parts of a C++ kernel.
    const bool is_list =
        std::ranges::any_of(step.nodes, [&](NodeId node) { return flow_.is_list_member(node); });
    std::vector<NodeId> anchors = anchors_of(index);
    std::set<std::optional<int>> groups;
    for (const NodeId node : anchors) groups.insert(group_of(node));
    if (is_list || step.loops > 1 || groups.size() < 2) return changed;
    const NodeId last = anchors.back();
    anchors.pop_back();
    return propose(last, Knob::Fuse, value_naming(anchors)) || changed;
  }

  std::optional<int> group_of(NodeId node) const {
    const std::optional<int> home = program_.home[node];
    return home ? std::optional(program_.launches[*home].group) : std::nullopt;
  }

  // Where one of our kernels has anchors of several steps, the first of each is kept from the others.
  bool separate() {
    std::map<std::optional<int>, std::map<int, NodeId>> merged;
    for (int step = 0; step < std::ssize(record_.steps); ++step) {
      for (const NodeId node : anchors_of(step)) merged[group_of(node)].emplace(step, node);
    }
    bool changed = false;
    for (const auto& [group, anchors] : merged) {
      for (auto first = anchors.begin(); group && std::next(first) != anchors.end(); ++first) {
        std::vector<NodeId>& rivals = rivals_[first->second];
        for (auto other = std::next(first); other != anchors.end(); ++other) insert(rivals, other->second);
        changed |= propose(first->second, Knob::Apart, value_naming(rivals));
      }
    }
    return changed;
  }

  bool regroup() {
    bool changed = separate();
    for (int step = 0; step < std::ssize(record_.steps); ++step) {
      if (differences_.steps[step].verdict == Verdict::Differs) changed |= gather(step);
    }
    return changed;
  }

  void copy_in_place() {
    for (std::size_t i = 0; i < record_.reuses.size(); ++i) {
      const Reuse& reuse = record_.reuses[i];
      if (!reuse.in_place || differences_.reuses[i].verdict != Verdict::Differs) continue;
      if (stores(*reuse.result.node) && stores(*reuse.target.node))
        propose(*reuse.result.node, Knob::Inplace, graph_[*reuse.target.node].name);
    }
    // A reuse whose buffer has no known node could be any of these.
    std::set<int> uncertain;
    for (const Reuse& reuse : record_.reuses) {
      if (reuse.in_place && !reuse.result.node) uncertain.insert(reuse.step);
    }
    for (const BufferId id : differences_.only_ours) {
      const NodeId node = program_.buffers[id].node;
      if (graph_[node].op != Op::Update && !uncertain.contains(steps_of_[node][0]))
        propose(node, Knob::Inplace, "off");
    }
  }

  std::string refusal_of(const std::vector<NodeId>& nodes, const std::vector<Knob>& knobs) const {
    for (const NodeId node : nodes) {
      for (const Knob knob : knobs) {
        if (const auto why = refused_.find({graph_[node].name, knob}); why != refused_.end())
          return why->second;
      }
    }
    return {};
  }

  std::string why_not_step(const Step& step) const {
    if (std::string why = refusal_of(step.nodes, {Knob::Fuse, Knob::Apart, Knob::Recompute}); !why.empty())
      return why;
    if (step.loops > 1) return "the files do not say which nodes each of its loops has";
    if (is_opaque(step.kind)) return "Fusescope does a part of this call in a kernel of its own";
    for (const NodeId node : significant_nodes(graph_, step)) {
      const std::string& name = graph_[node].name;
      if (flow_.is_list_member(node))
        return "Fusescope gathers a list's tensors into launches by its own rules";
      if (flow_.is_barrier(node)) return barrier_refusal(flow_, node).why;
      if (steps_of_[node].size() > 1 && is_reduction(graph_, node))
        return fmt::format(
            "Inductor splits the reduction '{}' over two kernels, which is a launch shape here", name);
      if (steps_of_[node].size() > 1 && is_loaded(node))
        return fmt::format("Inductor repeats '{}' for some readers and loads it for others", name);
    }
    return "no decision gives exactly this grouping";
  }

  void report_steps() {
    std::map<std::string, std::vector<std::string>> by_reason;
    std::vector<std::string> reasons;
    for (std::size_t i = 0; i < record_.steps.size(); ++i) {
      const Step& step = record_.steps[i];
      const bool is_unknown = step.evidence == Evidence::Unknown;
      if (!is_unknown && differences_.steps[i].verdict != Verdict::Differs) continue;
      const std::string why = is_unknown ? "its ops are unknown" : why_not_step(step);
      if (!by_reason.contains(why)) reasons.push_back(why);
      by_reason[why].push_back(std::to_string(i));
    }
    for (const std::string& why : reasons) {
      const std::vector<std::string>& steps = by_reason[why];
      gaps_.push_back(fmt::format("Inductor's {} {} {} not followed: {}.",
                                  steps.size() > 1 ? "kernels" : "kernel", join(steps, ", "),
                                  steps.size() > 1 ? "are" : "is", why));
    }
  }

  void report() {
    report_steps();
    std::size_t recycled = 0;
    for (std::size_t i = 0; i < record_.reuses.size(); ++i) {
      const Reuse& reuse = record_.reuses[i];
      const Contrast& contrast = differences_.reuses[i];
      if (contrast.verdict == Verdict::Same) continue;
      recycled += reuse.in_place ? 0 : 1;
      if (!reuse.in_place) continue;
      std::string why = "which nodes these buffers hold is unknown";
      if (contrast.verdict == Verdict::Differs) why = refusal_of({*reuse.result.node}, {Knob::Inplace});
      gaps_.push_back(fmt::format("{} does not overwrite {}: {}.", describe(graph_, reuse.result),
                                  describe(graph_, reuse.target), why.empty() ? contrast.ours : why));
    }
    for (const NodeId input : record_.donated) {
      if (const std::string why = refusal_of({input}, {Knob::Donate}); !why.empty())
        gaps_.push_back(fmt::format("{} is not donated: {}.", graph_[input].name, why));
    }
    if (recycled > 0) {
      gaps_.push_back(
          fmt::format("{} of a dead buffer may differ: Fusescope packs buffers into one arena, and no "
                      "decision says which bytes one takes.",
                      counted(recycled, "reuse")));
    }
  }

  const Graph& graph_;
  const Record& record_;
  Program program_;
  const std::shared_ptr<const Analysis> analysis_;
  const Dataflow& flow_;
  IdVector<NodeId, std::vector<int>> steps_of_;
  Schedule schedule_;
  std::map<DecisionKey, std::string> refused_;
  std::map<NodeId, std::vector<NodeId>> rivals_;
  Differences differences_;
  std::vector<std::string> gaps_;
};

}  // namespace

Followed follow(const Graph& graph, const Record& record, const Target& target) {
  return Follower(graph, record, target).run();
}

}  // namespace fusescope::inductor
