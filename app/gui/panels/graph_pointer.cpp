#include "app/gui/panels/graph_pointer.h"

#include <fmt/core.h>

#include "app/gui/panels/styles.h"
#include "app/gui/widgets/controls.h"
#include "engine/support/text.h"

namespace fusescope::gui {
namespace {

constexpr float kEdgeReach = 7;
/// From further away edges are everywhere, and a stray click would change the schedule.
constexpr float kEdgePickingZoom = 0.3F;
constexpr std::size_t kMostBadgeLines = 6;

std::optional<int> edge_near(const Layout& layout, Point at, float reach) {
  std::optional<int> nearest;
  for (int edge = 0; edge < std::ssize(layout.edges); ++edge) {
    if (!layout.edges[edge].bounds.grown(reach).contains(at)) continue;
    if (const float away = distance(at, layout.edges[edge].path); away < reach) {
      reach = away;
      nearest = edge;
    }
  }
  return nearest;
}

std::string bytes_change(std::int64_t bytes) {
  if (bytes == 0) return "unchanged";
  return (bytes > 0 ? "+" : "−") + format_size(std::abs(bytes));
}

std::string effects_of(const EdgePreview& preview) {
  const int launches = preview.launches_change;
  return fmt::format("memory traffic {}\npeak memory {}\n{}", bytes_change(preview.bytes_change),
                     bytes_change(preview.peak_change),
                     launches == 0 ? "as many launches"
                                   : counted(std::abs(launches), "launch", "launches") +
                                         (launches > 0 ? " more" : " fewer"));
}

void describe_edge(const Frame& frame, const Scene::Edge& edge) {
  const Graph& graph = frame.graph;
  const std::string title = fmt::format("{} to {}", graph[edge.producer].name, graph[edge.consumer].name);
  std::string text = edge.fused ? "Fused: the value stays on chip."
                                : fmt::format("{} through global memory.", format_size(edge.bytes));
  std::vector<std::string> views;
  for (NodeId view = edge.operand; view != edge.producer; view = graph[view].inputs[0])
    views.insert(views.begin(), graph[view].name);
  if (!views.empty())
    text += fmt::format("\nRead as {} through {}.", to_string(graph[edge.operand].type), join(views, ", "));

  if (const std::string fixed = why_fixed(graph, edge); !fixed.empty())
    return tooltip(title, text + "\n" + fixed, "Click to compare the two nodes.");
  const std::string_view verb = is_fused(graph, frame.program, edge.producer, edge.consumer) ? "cut" : "fuse";
  const EdgePreview* preview = frame.snapshot.preview.get();
  const bool is_known =
      preview != nullptr && preview->producer == edge.producer && preview->consumer == edge.consumer;
  if (is_known && preview->refusal)
    return tooltip(title, fmt::format("{}\nCannot {}: {}.", text, verb, preview->refusal->why));
  ImGui::SetMouseCursor(ImGuiMouseCursor_Hand);
  tooltip(title, text, fmt::format("Click to {}{}", verb, is_known ? ":\n" + effects_of(*preview) : "."));
}

/// A line for each of the box's marks and badges.
std::string notes_on(const Scene::Box& box, const Picture& picture, const Overlay& overlay) {
  std::string text;
  for (std::size_t mark = 0; mark < kMarkCount; ++mark) {
    const MarkStyle& style = style_of(static_cast<Mark>(mark));
    if (box.marks[mark]) text += fmt::format("\n{}: {}", style.name, style.meaning);
  }
  for (const Badges* layer : {&picture.decided, &overlay.badges}) {
    const std::vector<const Badge*> badges = badges_on(box, *layer);
    for (std::size_t i = 0; i < std::min(badges.size(), kMostBadgeLines); ++i)
      text += "\n" + badges[i]->meaning;
    if (badges.size() > kMostBadgeLines)
      text += fmt::format("\nAnd {} more.", badges.size() - kMostBadgeLines);
  }
  return text;
}

/// A line for each of PyTorch's launches that computes some of the box.
std::string pytorch_lines(const Frame& frame, const Scene::Box& box) {
  if (frame.pytorch == nullptr) return {};
  const std::vector<int> launches = frame.pytorch->work_of(box.nodes);
  std::string text;
  for (std::size_t i = 0; i < std::min(launches.size(), kMostBadgeLines); ++i) {
    const step::Work& work = frame.pytorch->report().work[launches[i]];
    text += fmt::format("\nPyTorch measured {} a step in {}.", format_time(work.time_us, Basis::Measured),
                        work.name);
  }
  if (launches.size() > kMostBadgeLines)
    text += fmt::format("\nAnd {} more.", launches.size() - kMostBadgeLines);
  return text;
}

void describe_box(const Frame& frame, const Scene::Box& box, const std::string& notes) {
  std::string text = fmt::format("{}, {}", box.op, box.shape);
  if (const std::optional<CallId> call = frame.graph[box.nodes.front()].call) {
    const std::string& code = frame.graph.calls[*call].source.code;
    if (!code.empty()) text += "\n" + code;
  }
  tooltip(box.name, text + pytorch_lines(frame, box) + notes,
          box.nodes.size() > 1 ? "Each click selects the next tensor." : "");
}

void describe_collapsed_group(const Frame& frame, const Picture& picture, const Overlay& overlay, int index) {
  const Scene::Group& group = picture.scene.groups[index];
  const auto box = std::ranges::find(picture.scene.boxes, index, &Scene::Box::group);
  if (box == picture.scene.boxes.end()) return;
  std::string text = box->shape;
  if (const std::string& summary = frame.program.launches[group.first_launch].facts.summary; !summary.empty())
    text += "\n" + summary;
  tooltip(title_of(group, frame.program),
          text + pytorch_lines(frame, *box) + notes_on(*box, picture, overlay), "Double-click to open it.");
}

}  // namespace

Hit hit_test(const Picture& picture, const Camera& camera, Point mouse) {
  const Layout& layout = picture.layout;
  const Point at = camera.to_layout(mouse);
  const bool is_near = camera.zoom >= px(kEdgePickingZoom);
  std::optional<int> group;
  for (int each = 0; each < std::ssize(layout.clusters); ++each)
    if (layout.clusters[each].contains(at)) group = each;
  if (group && is_near && picture.handle_of(*group).contains(at)) return {.handle = group};
  if (group && picture.scene.groups[*group].collapsed) return {.group = group};
  for (int box = 0; box < std::ssize(layout.boxes); ++box)
    if (layout.boxes[box].contains(at)) return {.box = box};
  const std::optional<int> edge =
      is_near ? edge_near(layout, at, px(kEdgeReach) / camera.zoom) : std::nullopt;
  return edge ? Hit{.edge = edge} : Hit{.group = group};
}

std::string why_fixed(const Graph& graph, const Scene::Edge& edge) {
  if (graph[edge.producer].op == Op::Input) return "An input is always read from memory.";
  for (const NodeId end : {edge.producer, edge.consumer})
    if (is_barrier(graph[end].op)) return fmt::format("'{}' is a launch of its own.", graph[end].name);
  if (is_view(graph[edge.consumer].op)) return fmt::format("'{}' is only a view.", graph[edge.consumer].name);
  return {};
}

void describe_hovered(const Frame& frame, const Picture& picture, const Overlay& overlay) {
  const Scene& scene = picture.scene;
  const Hit& hit = overlay.hovered;
  if (hit.box) {
    describe_box(frame, scene.boxes[*hit.box], notes_on(scene.boxes[*hit.box], picture, overlay));
  } else if (hit.edge) {
    describe_edge(frame, scene.edges[*hit.edge]);
  } else if (hit.handle) {
    ImGui::SetMouseCursor(ImGuiMouseCursor_Hand);
    tooltip(scene.groups[*hit.handle].collapsed ? "Open this group" : "Collapse this group");
  } else if (hit.group && scene.groups[*hit.group].collapsed) {
    describe_collapsed_group(frame, picture, overlay, *hit.group);
  }
}

Focus focus_after_click(const Frame& frame, const Scene& scene, const Scene::Box& box) {
  if (ImGui::GetIO().KeyShift && frame.focus.node && frame.focus.node != box.nodes.front()) {
    Focus pair = frame.focus;
    pair.other = box.nodes.front();
    return pair;
  }
  auto next = std::ranges::find(box.nodes, frame.focus.node);
  if (next == box.nodes.end() || ++next == box.nodes.end()) next = box.nodes.begin();
  Focus focus = focus_on_node(frame.program, *next);
  // A recomputed node is selected in the kernel where it was clicked.
  if (box.group && (!focus.launch || frame.program.launches[*focus.launch].group != box.group))
    focus.launch = scene.groups[*box.group].first_launch;
  return focus;
}

}  // namespace fusescope::gui
