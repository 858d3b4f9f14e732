#include "app/layout/scene.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "engine/plan.h"
#include "engine/support/text.h"

namespace fusescope::gui {
namespace {

constexpr int kNoGroup = -1;

class SceneBuilder {
 public:
  SceneBuilder(const Graph& graph, const Program& program, bool with_views)
      : graph_(graph),
        program_(program),
        flow_(program.plan->flow),
        with_views_(with_views),
        groups_of_(graph.nodes.size()),
        marks_(graph.nodes.size()),
        shown_as_(graph.nodes.size()) {
    scene_.box_of = IdVector<NodeId, int>(graph.nodes.size());
  }

  Scene build() {
    read_launches();
    fold_views();
    read_marks();
    for (const NodeId node : graph_.nodes.ids())
      if (!is_input(node) && shown_as_[node] == node) add_node(node);
    add_inputs();
    for (const NodeId node : graph_.nodes.ids()) scene_.box_of[node] = scene_.box_of[shown_as_[node]];
    add_edges();
    if (with_views_) add_returned_views();
    for (Scene::Box& box : scene_.boxes) describe(box);
    return std::move(scene_);
  }

 private:
  bool is_input(NodeId node) const { return graph_[node].op == Op::Input; }
  bool is_foreach(NodeId node) const {
    const std::optional<CallId> call = graph_[node].call;
    return call && graph_.calls[*call].foreach;
  }

  void read_launches() {
    for (int index = 0; index < std::ssize(program_.launches); ++index) {
      const Launch& launch = program_.launches[index];
      if (launch.group >= std::ssize(scene_.groups)) scene_.groups.resize(launch.group + 1, {-1, -1});
      Scene::Group& group = scene_.groups[launch.group];
      if (group.first_launch < 0) group.first_launch = index;
      group.last_launch = index;
      for (const NodeId node : launch.nodes)
        if (!is_input(node)) groups_of_[node].insert(launch.group);
    }
  }

  /// A view keeps a box where a kernel does nothing but copy it, or stores it.
  void fold_views() {
    IdVector<NodeId, std::set<int>> stored_by(graph_.nodes.size());
    for (const Launch& launch : program_.launches) {
      for (const BufferId buffer : launch.writes)
        stored_by[program_.buffers[buffer].node].insert(launch.group);
      const auto computes = [&](NodeId node) { return !is_view(graph_[node].op) && !is_input(node); };
      if (!launch.nodes.empty() && std::ranges::none_of(launch.nodes, computes))
        stored_by[launch.nodes.back()].insert(launch.group);
    }
    for (const NodeId node : graph_.nodes.ids()) {
      const bool view = is_view(graph_[node].op);
      if (view) groups_of_[node] = stored_by[node];
      if (!view && !is_input(node)) groups_of_[node].merge(stored_by[node]);
      shown_as_[node] = view && groups_of_[node].empty() ? shown_as_[graph_[node].inputs[0]] : node;
      if (const CompositeCall* call = flow_.whole_call_of(node); call != nullptr && !flow_.live[node])
        shown_as_[node] = first_written(*call);
    }
  }

  /// A whole call is one box, which holds the results that it writes.
  NodeId first_written(const CompositeCall& call) const {
    const auto live = std::ranges::find_if(call.results, [&](NodeId node) { return flow_.live[node]; });
    return live != call.results.end() ? *live : call.results[0];
  }

  void mark(NodeId node, Mark kind) { marks_[shown_as_[node]].set(static_cast<std::size_t>(kind)); }

  void read_marks() {
    for (const std::optional<NodeId>& output : graph_.outputs)
      if (output)
        marks_[with_views_ ? *output : shown_as_[*output]].set(static_cast<std::size_t>(Mark::Output));
    for (const Buffer& buffer : program_.buffers) {
      if (buffer.inplace_of) mark(buffer.node, Mark::InPlace);
      if (buffer.donated) mark(buffer.node, Mark::Donated);
      if (buffer.role == BufferRole::Inspected) mark(buffer.node, Mark::Global);
    }
    for (const NodeId node : graph_.nodes.ids()) {
      const Op op = graph_[node].op;
      const auto computes = [&](int group) {
        const Launch& first = program_.launches[scene_.groups[group].first_launch];
        return !first.listing.source.empty() && !first.facts.only_copies;
      };
      if (std::ranges::count_if(groups_of_[node], computes) > 1) mark(node, Mark::Recomputed);
      const std::optional<int> home = program_.home[node];
      if (home && program_.launches[*home].facts.is_library_kernel() &&
          std::ranges::count(program_.launches[*home].facts.calls, node) > 0)
        mark(node, Mark::Library);
      if (op == Op::Opaque) mark(node, Mark::Opaque);
      if (is_collective(op)) mark(node, Mark::Collective);
    }
  }

  int new_box(int group) {
    scene_.boxes.push_back({.group = group == kNoGroup ? std::nullopt : std::optional(group)});
    return static_cast<int>(scene_.boxes.size()) - 1;
  }

  /// The box from which a node in `group` gets `operand`.
  int source_box(NodeId operand, int group) const {
    const auto local = copies_.find({shown_as_[operand], group});
    return local != copies_.end() ? local->second : scene_.box_of[shown_as_[operand]];
  }

  /// Members share a stack only if they read the same boxes, so stacking makes no cycle.
  int box_for(NodeId id, int group) {
    const Node& node = graph_[id];
    const bool updates_member = node.op == Op::Update && is_foreach(shown_as_[node.inputs[0]]);
    if (const CompositeCall* call = flow_.whole_call_of(id); call != nullptr && id != first_written(*call))
      return scene_.box_of[first_written(*call)];
    if (!is_foreach(id) && !updates_member) return new_box(group);
    std::vector<int> sources;
    for (const NodeId operand : node.inputs)
      sources.push_back(is_input(shown_as_[operand]) ? -1 : source_box(operand, group));
    const auto [stack, is_new] = stacks_.try_emplace(
        {updates_member ? std::nullopt : node.call, group, op_label(graph_, id), sources});
    if (is_new) stack->second = new_box(group);
    return stack->second;
  }

  void add_node(NodeId node) {
    if (groups_of_[node].empty()) groups_of_[node].insert(kNoGroup);
    const std::optional<int> home = program_.home[node];
    for (const int group : groups_of_[node]) {
      const int box = box_for(node, group);
      scene_.boxes[box].nodes.push_back(node);
      copies_[{node, group}] = box;
      if (group == *groups_of_[node].begin() || (home && program_.launches[*home].group == group))
        scene_.box_of[node] = box;
    }
  }

  /// Inputs share a stack if they have the same place among the operands of the same stacks.
  void add_inputs() {
    using Uses = std::set<std::pair<int, std::size_t>>;
    IdVector<NodeId, Uses> uses(graph_.nodes.size());
    for (const auto& [copy, box] : copies_) {
      const std::vector<NodeId>& operands = flow_.operands(copy.first);
      for (std::size_t i = 0; i < operands.size(); ++i) uses[shown_as_[operands[i]]].emplace(box, i);
    }
    std::map<Uses, int> stacks;
    for (const NodeId input : graph_.inputs) {
      const auto [stack, is_new] = stacks.try_emplace(uses[input]);
      if (is_new || uses[input].empty()) stack->second = new_box(kNoGroup);
      scene_.boxes[stack->second].nodes.push_back(input);
      scene_.box_of[input] = stack->second;
    }
  }

  /// Of the producer, or of all that its stack holds.
  std::int64_t bytes_from(NodeId producer, int box) const {
    if (flow_.whole_call_of(producer) != nullptr) return dense_bytes(graph_[producer].type);
    std::int64_t bytes = 0;
    for (const NodeId node : scene_.boxes[box].nodes) bytes += dense_bytes(graph_[node].type);
    return bytes;
  }

  /// Gives a box in `group` to each folded view up to `view`, along `edge`. Returns the last box.
  int unfold(NodeId view, int group, Scene::Edge edge) {
    if (view == shown_as_[view]) return edge.from;
    edge.from = unfold(graph_[view].inputs[0], group, edge);
    const auto [found, is_new] = views_.try_emplace({view, group});
    if (!is_new) return found->second;
    edge.to = found->second = new_box(group);
    scene_.boxes[edge.to].nodes = {view};
    scene_.boxes[edge.to].is_view = true;
    if (!scene_.boxes[scene_.box_of[view]].is_view) scene_.box_of[view] = edge.to;
    scene_.edges.push_back(edge);
    return edge.to;
  }

  void add_edges() {
    std::set<std::pair<int, int>> joined;
    for (const auto& [copy, to] : copies_) {
      const auto [consumer, group] = copy;
      for (const NodeId operand : flow_.operands(consumer)) {
        const int from = source_box(operand, group);
        Scene::Edge edge{.from = from,
                         .to = to,
                         .producer = shown_as_[operand],
                         .consumer = consumer,
                         .operand = operand,
                         .fused = scene_.boxes[from].group == group};
        if (!with_views_ && joined.contains({from, to})) continue;
        edge.bytes = bytes_from(edge.producer, from);
        if (with_views_) edge.from = unfold(operand, group, edge);
        if (joined.emplace(edge.from, to).second) scene_.edges.push_back(edge);
      }
    }
  }

  void add_returned_views() {
    for (const std::optional<NodeId>& output : graph_.outputs) {
      if (!output || shown_as_[*output] == *output) continue;
      const NodeId base = shown_as_[*output];
      const int from = scene_.box_of[base];
      unfold(*output, kNoGroup,
             {.from = from,
              .producer = base,
              .consumer = *output,
              .operand = *output,
              .bytes = bytes_from(base, from)});
    }
  }

  void describe(Scene::Box& box) const {
    const NodeId first = box.nodes.front();
    const Node& node = graph_[first];
    box.name = node.name;
    box.op = !box.group && !is_input(first) && !box.is_view ? "unused" : op_label(graph_, first);
    box.shape = to_string(node.type);
    for (const NodeId member : box.nodes) box.marks |= marks_[member];
    const CompositeCall* whole = flow_.whole_call_of(first);
    if (whole != nullptr && box.group)
      box.op = whole->whole.arguments.backward ? "attention_backward" : "attention";
    if (box.nodes.size() == 1) return;
    box.name = node.call && is_foreach(first) ? graph_.calls[*node.call].name
                                              : fmt::format("{} +{}", node.name, box.nodes.size() - 1);
    if (whole == nullptr) box.shape = counted(box.nodes.size(), "tensor");
  }

  const Graph& graph_;
  const Program& program_;
  const Dataflow& flow_;
  bool with_views_;
  IdVector<NodeId, std::set<int>> groups_of_;
  IdVector<NodeId, Marks> marks_;
  IdVector<NodeId, NodeId> shown_as_;
  std::map<std::pair<NodeId, int>, int> copies_;  ///< The box of each node in each of its groups.
  std::map<std::pair<NodeId, int>, int> views_;   ///< The same for the views that were asked for.
  std::map<std::tuple<std::optional<CallId>, int, std::string, std::vector<int>>, int> stacks_;
  Scene scene_;
};

}  // namespace

Scene make_scene(const Graph& graph, const Program& program, bool with_views) {
  return SceneBuilder(graph, program, with_views).build();
}

}  // namespace fusescope::gui
