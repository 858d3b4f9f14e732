#include "engine/cut/cut_out.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "engine/graph/attention.h"
#include "engine/graph/layout.h"
#include "engine/plan.h"
#include "engine/reference/seed_ranges.h"
#include "engine/support/error.h"

namespace fusescope {
namespace {

int group_named(const Graph& graph, const Program& program, const std::string& name) {
  const std::vector<NodeId> nodes = nodes_named(graph, name);
  for (const NodeId node : std::views::reverse(nodes)) {
    for (const NodeId each : {base_of(graph, node), node}) {
      if (program.home[each] && graph[each].op != Op::Input)
        return program.launches[*program.home[each]].group;
    }
  }
  if (!nodes.empty()) {
    throw UserError(
        fmt::format("--only: '{}' is {}, which no kernel computes", name,
                    graph[nodes[0]].op == Op::Input ? "an input" : "unused, empty or only a view"));
  }
  const auto launch = std::ranges::find(program.launches, name, &Launch::name);
  if (launch == program.launches.end())
    throw UserError(fmt::format("--only: {} has no node or launch called '{}'", graph.file, name));
  // It only moves updates into their inputs, so it computes no node.
  if (launch->facts.only_copies)
    throw UserError(fmt::format("--only: '{}' is only a copy; name the node that it copies", name));
  return launch->group;
}

class GraphCutter {
 public:
  GraphCutter(const Graph& whole, const Program& program, int group)
      : whole_(whole), flow_(program.plan->flow), program_(program) {
    for (const Launch& launch : program.launches) {
      if (launch.group == group) {
        read_launch(launch);
      } else {
        read_elsewhere_.insert(launch.reads.begin(), launch.reads.end());
      }
    }
    find_nodes();
  }

  Graph cut() && {
    part_.file = whole_.file;
    part_.donated.emplace();
    const IdVector<NodeId, SeedRange> ranges = seed_ranges(whole_);
    for (const NodeId id : whole_.inputs) {
      if (given_.contains(id)) add_input(id, ranges[id]);
    }
    for (const NodeId id : given_) {
      if (whole_[id].op != Op::Input) add_input(id, ranges[id]);
    }
    for (const NodeId id : inside_) add_node(id);
    add_whole_call();
    add_outputs();
    add_windows();
    part_.groups = whole_.groups;
    part_.notes = whole_.notes;
    for (const DataSize& size : whole_.data_sizes) {
      // A size that was read in another kernel is only a number here.
      const auto found = ids_.find(size.read_from);
      if (found != ids_.end()) part_.data_sizes.emplace_back(size).read_from = found->second;
    }
    return std::move(part_);
  }

 private:
  void read_launch(const Launch& launch) {
    computed_.insert(launch.nodes.begin(), launch.nodes.end());
    wanted_.insert(wanted_.end(), launch.facts.calls.begin(), launch.facts.calls.end());
    for (const NodeId call : launch.facts.calls) {
      if (flow_.whole_call_of(call) != nullptr) whole_call_ = flow_.whole_call_of(call);
    }
    if (whole_call_ != nullptr)
      wanted_.insert(wanted_.end(), whole_call_->operands.begin(), whole_call_->operands.end());
    for (const BufferId id : launch.reads) {
      const Buffer& buffer = program_.buffers[id];
      if (buffer.role == BufferRole::Scratch) continue;
      read_[buffer.node] = id;
      // An update's buffer also stands for the value that it was set to.
      if (whole_[buffer.node].op == Op::Update) read_.emplace(whole_[buffer.node].inputs[0], id);
    }
    for (const BufferId id : launch.writes) {
      const Buffer& buffer = program_.buffers[id];
      if (buffer.role == BufferRole::Scratch) continue;
      written_.push_back(id);
      wanted_.push_back(buffer.node);
      const Node& node = whole_[buffer.node];
      if (buffer.inplace_of && node.op != Op::Update && !node.overwrites)
        overwritten_.insert(*buffer.inplace_of);
    }
  }

  void find_nodes() {
    for (std::vector<NodeId> pending = wanted_; !pending.empty();) {
      const NodeId id = pending.back();
      pending.pop_back();
      const Node& node = whole_[id];
      const bool is_inside =
          node.op != Op::Input && (computed_.contains(id) || (is_view(node.op) && !read_.contains(id)));
      if (!(is_inside ? inside_ : given_).insert(id).second || !is_inside) continue;
      pending.insert(pending.end(), node.inputs.begin(), node.inputs.end());
      if (node.op == Op::Update) pending.push_back(node.updates);
    }
  }

  void add_input(NodeId old, const SeedRange& range) {
    const auto buffer = read_.find(old);
    const bool is_read = buffer != read_.end();
    const NodeId id = ids_[old] =
        part_.nodes.add({.name = whole_[old].name,
                         .type = is_read ? program_.buffers[buffer->second].type : stored_type(whole_[old]),
                         .is_number = whole_[old].is_number});
    part_.inputs.push_back(id);
    if (is_read && overwritten_.erase(buffer->second) > 0) part_.donated->push_back(id);
    if (std::ranges::count(whole_.aliased, old) > 0) part_.aliased.push_back(id);
    // A range would be used in place of the model's own weights.
    const auto data = std::ranges::find(whole_.input_data, old, &InputData::input);
    if (data != whole_.input_data.end() && std::ranges::count(whole_.ranges, old, &InputRange::input) == 0) {
      part_.input_data.emplace_back(*data).input = id;
    } else {
      part_.ranges.push_back({id, range.low, range.high});
    }
  }

  void add_node(NodeId old) {
    Node node = whole_[old];
    for (NodeId& input : node.inputs) input = ids_.at(input);
    if (node.op == Op::Update) node.updates = ids_.at(node.updates);
    if (node.overwrites) node.overwrites = ids_.at(*node.overwrites);
    if (node.call) {
      if (!calls_.contains(*node.call)) {
        Call call = whole_.calls[*node.call];
        call.foreach = flow_.is_list_member(old);  // not if it reduces a list, which may be left behind
        call.composite.reset();                    // only a part of it may be here
        calls_[*node.call] = part_.calls.add(std::move(call));
      }
      node.call = calls_.at(*node.call);
    }
    ids_[old] = part_.nodes.add(std::move(node));
  }

  void add_whole_call() {
    if (whole_call_ == nullptr) return;
    const auto id_of = [&](NodeId old) {
      return ids_.contains(old) ? std::optional(ids_.at(old)) : std::nullopt;
    };
    // Where a rewrite made the call, it does so again.
    if (const std::optional<Composite>& own = whole_.calls[whole_call_->call].composite)
      part_.calls[calls_.at(whole_call_->call)].composite = renumbered(*own, id_of);
  }

  /// A storage is passed as the tensors that lie on it, after the other inputs.
  void add_windows() {
    std::set<NodeId> storages;
    for (const InputWindow& window : whole_.windows) {
      if (!given_.contains(window.storage)) continue;
      part_.windows.emplace_back(window).storage = ids_.at(window.storage);
      storages.insert(window.storage);
    }
    std::size_t position = part_.inputs.size() - storages.size();
    for (InputWindow& window : part_.windows) window.position = position++;
  }

  /// Those that the whole graph returns come first, in its order.
  void add_outputs() {
    const IdVector<NodeId, std::vector<NodeId>> users = users_of(part_);
    std::map<NodeId, std::size_t> positions;
    for (const BufferId id : written_) {
      const Buffer& buffer = program_.buffers[id];
      const bool is_only_inspected = buffer.role == BufferRole::Inspected && !read_elsewhere_.contains(id) &&
                                     !users[ids_.at(buffer.node)].empty();
      if (whole_[buffer.node].op == Op::Update || is_only_inspected) continue;
      const auto returns_it = [&](const std::optional<TensorRef>& output) {
        return output && output->buffer == id;
      };
      positions.emplace(buffer.node,
                        std::ranges::find_if(program_.outputs, returns_it) - program_.outputs.begin());
    }
    std::set<std::pair<std::size_t, NodeId>> ordered;
    for (const auto& [node, position] : positions) ordered.emplace(position, node);
    for (const auto& [position, node] : ordered) part_.outputs.emplace_back(ids_.at(node));
  }

  const Graph& whole_;
  const Dataflow& flow_;
  const Program& program_;
  const CompositeCall* whole_call_ = nullptr;
  std::set<NodeId> computed_;
  std::vector<NodeId> wanted_;
  std::map<NodeId, BufferId> read_;
  std::vector<BufferId> written_;
  std::set<BufferId> overwritten_;
  std::set<BufferId> read_elsewhere_;
  std::set<NodeId> inside_;
  std::set<NodeId> given_;

  Graph part_;
  std::map<NodeId, NodeId> ids_;
  std::map<CallId, CallId> calls_;
};

std::string key_of(const Graph& part) {
  std::string key;
  for (const Node& node : part.nodes) key += (node.op == Op::Input ? " <" : " ") + node.name;
  for (const std::optional<NodeId>& output : part.outputs) key += " >" + part[output.value()].name;
  for (const NodeId input : part.donated.value()) key += " !" + part[input].name;
  return key;
}

/// A launch shape belongs to a node's home, and a node that is recomputed here may have that elsewhere.
bool shapes_another_kernel(const Graph& graph, const Program& program, int group, const DecisionKey& key) {
  if (!shapes_kernel(key.knob) || key.node == kEveryNode) return false;
  return std::ranges::none_of(nodes_named(graph, key.node), [&](NodeId node) {
    return program.home[node] && program.launches[*program.home[node]].group == group;
  });
}

}  // namespace

bool carries_over(const Graph& whole, const Graph& part, const Decision& decision) {
  const auto& [name, knob] = decision.key;
  // What the kernel may overwrite depends on the kernels after it, so the cut-out graph says that itself.
  if (knob == Knob::Donate) return false;
  if (name == kEveryNode) return true;
  // A kernel that is cut out of a decomposed call is no call any more.
  if (knob == Knob::Impl && decision.value == name_of(Word::Decomposed) &&
      std::ranges::none_of(part.calls, [](const Call& call) { return call.composite.has_value(); }))
    return false;
  const auto is_computed = [&](const std::string& wanted) {
    const std::vector<NodeId> here = nodes_named(part, wanted);
    if (here.empty() || part[here[0]].op == Op::Input) return false;
    // When a call's last node is elsewhere, its name would pass to the others. Only some knobs mean those.
    const std::vector<NodeId> there = nodes_named(whole, wanted);
    return is_about_launches(knob) || there.size() != 1 || whole[there[0]].name == part[here[0]].name;
  };
  const auto is_named_rightly = [&](const std::string& other) {
    return knob == Knob::Inplace ? !nodes_named(part, other).empty() : is_computed(other);
  };
  return is_computed(name) && std::ranges::all_of(names_in(decision), is_named_rightly);
}

CutOut cut_out(const Program& program, const std::string& name) {
  const Graph& graph = program.plan->flow.graph;
  const int group = group_named(graph, program, name);
  CutOut cut{.graph = GraphCutter(graph, program, group).cut()};
  cut.key = key_of(cut.graph);
  cut.graph.notes.push_back(fmt::format(
      "this is only the kernel of '{}'; in the whole graph, earlier kernels may leave its inputs in L2",
      name));
  cut.rest = program.plan->schedule;  // a "like:" stays there, and the kernel gets what that means for it
  for (const auto& [key, value] : program.plan->expanded.schedule.decisions) {
    if (!carries_over(graph, cut.graph, {key, value}) || shapes_another_kernel(graph, program, group, key))
      continue;
    cut.schedule.decisions[key] = value;
    cut.rest.decisions.erase(key);
  }
  return cut;
}

}  // namespace fusescope
