// Which rewrites a schedule makes.

#include <algorithm>
#include <unordered_map>

#include "engine/graph/refusal.h"
#include "engine/schedule/form.h"

namespace fusescope {
namespace {

bool is_about_own_kernel(const Decision& decision) {
  const Knob knob = decision.key.knob;
  if (knob == Knob::Memory) return decision.value != name_of(Word::Global);
  return !is_about_launches(knob) && info_of(knob).scope != KnobScope::Result;
}

/// What the decisions on named nodes ask of one rewrite.
struct Demands {
  std::optional<Decision> own;    ///< Its `rewrite`.
  std::optional<Decision> other;  ///< One that can be followed only with it, or only without.
  bool other_needs_it = false;
};

class RewriteChooser {
 public:
  RewriteChooser(const Graph& graph, const std::vector<Rewrite>& rewrites, const Schedule& schedule)
      : graph_(graph), rewrites_(rewrites), schedule_(schedule), demands_(rewrites.size()) {}

  std::vector<bool> run() && {
    for (const auto& [key, value] : schedule_.decisions) {
      if (key.node == kEveryNode) continue;
      if (roles_.empty()) index();
      if (key.knob == Knob::Rewrite) {
        read_own({key, value});
      } else {
        read_other({key, value});
      }
    }
    std::vector<bool> are_on;
    for (std::size_t i = 0; i < rewrites_.size(); ++i) are_on.push_back(is_on(rewrites_[i], demands_[i]));
    return are_on;
  }

 private:
  enum class Role : std::uint8_t { Bypassed, Absorbed, Convolution };

  void index() {
    for (std::size_t i = 0; i < rewrites_.size(); ++i) {
      const Rewrite& rewrite = rewrites_[i];
      for (const NodeId node : rewrite.bypassed)
        roles_.emplace(graph_[node].name, std::pair(i, Role::Bypassed));
      for (const NodeId node : rewrite.absorbed)
        roles_.emplace(graph_[node].name, std::pair(i, Role::Absorbed));
      for (const NodeId node : rewrite.nodes) at_node_.emplace(node, i);
      if (rewrite.name != kConvolutionAsMatmul) continue;
      const Node& node = graph_[rewrite.nodes[0]];
      roles_.emplace(node.name, std::pair(i, Role::Convolution));
      roles_.emplace(graph_.calls[node.call.value()].name, std::pair(i, Role::Convolution));
    }
    roles_.emplace(kEveryNode, std::pair(0, Role::Bypassed));  // no node has that name
  }

  void read_own(const Decision& decision) {
    for (const NodeId node : rewritten_nodes_named(graph_, decision.key.node)) {
      for (auto [entry, end] = at_node_.equal_range(node); entry != end; ++entry) {
        std::optional<Decision>& own = demands_[entry->second].own;
        if (own && own->value != decision.value) refuse(decision, *own);
        own = decision;
      }
    }
  }

  void read_other(const Decision& decision) {
    const Knob knob = decision.key.knob;
    std::vector<std::string> names = names_in(decision);
    names.push_back(decision.key.node);
    for (const std::string& name : names) {
      for (auto [entry, end] = roles_.equal_range(name); entry != end; ++entry) {
        const auto [index, role] = entry->second;
        const bool bears = role == Role::Bypassed ||
                           (role == Role::Absorbed && is_about_own_kernel(decision)) ||
                           (role == Role::Convolution && is_about_launches(knob));
        if (!bears || (demands_[index].other && knob != Knob::Impl)) continue;
        demands_[index].other = decision;
        demands_[index].other_needs_it =
            role == Role::Convolution && (knob == Knob::Algorithm || decision.value == name_of(Word::Cublas));
      }
    }
  }

  [[noreturn]] static void refuse(const Decision& decision, const Decision& rival) {
    throw Refused(
        to_string(decision),
        {Rule::Decided, {}, fmt::format("{} asks the opposite of the same rewrite", to_string(rival))});
  }

  std::string_view everywhere(Knob knob) const {
    const auto found = schedule_.decisions.find({std::string(kEveryNode), knob});
    return found != schedule_.decisions.end() ? found->second : std::string_view();
  }

  bool is_on(const Rewrite& rewrite, const Demands& demands) const {
    const std::string_view word = demands.own ? demands.own->value : everywhere(Knob::Rewrite);
    if (rewrite.lowers_precision) return word == name_of(Word::Inexact) && (demands.own || !demands.other);
    if (demands.own) {
      const bool wanted = word != name_of(Word::Off);
      if (demands.other && demands.other_needs_it != wanted) refuse(*demands.own, *demands.other);
      return wanted;
    }
    if (demands.other) return demands.other_needs_it;
    const std::string_view impl = rewrite.name == kConvolutionAsMatmul ? everywhere(Knob::Impl) : "";
    if (!impl.empty() && impl != name_of(Word::Decomposed)) return impl == name_of(Word::Cublas);
    return word == name_of(Word::On) || (word != name_of(Word::Off) && rewrite.is_default);
  }

  const Graph& graph_;
  const std::vector<Rewrite>& rewrites_;
  const Schedule& schedule_;
  std::vector<Demands> demands_;
  std::unordered_multimap<std::string_view, std::pair<std::size_t, Role>> roles_;
  std::multimap<NodeId, std::size_t> at_node_;
};

}  // namespace

std::vector<NodeId> rewritten_nodes_named(const Graph& graph, const std::string& name) {
  std::vector<NodeId> nodes;
  for (const NodeId id : graph.nodes.ids()) {
    const Node& node = graph[id];
    if (node.name == name) {
      nodes.push_back(base_of(graph, id));
    } else if (node.call && graph.calls[*node.call].name == name) {
      nodes.push_back(id);
    }
  }
  return nodes;
}

std::vector<bool> chosen_rewrites(const Graph& graph, const std::vector<Rewrite>& rewrites,
                                  const Schedule& schedule) {
  if (rewrites.empty()) return {};
  return RewriteChooser(graph, rewrites, schedule).run();
}

}  // namespace fusescope
