#include "app/gui/panels/graph_panel.h"

#include <fmt/core.h>

#include <cmath>

#include "app/gui/panels/styles.h"
#include "app/gui/widgets/controls.h"
#include "engine/support/text.h"

namespace fusescope::gui {
namespace {

constexpr float kMargin = 16;
constexpr float kLargestFit = 1.3F;
constexpr float kLargestZoom = 3;
constexpr float kLegibleZoom = 0.45F;
constexpr float kEdgeReach = 7;

float fitting_zoom(const Layout& layout, Rect viewport) {
  const Point room = viewport.grown(-px(kMargin)).size();
  return std::clamp(std::min(room.x / (layout.size.x + 1), room.y / (layout.size.y + 1)), 1e-4F,
                    px(kLargestFit));
}

Hit hit_test(const Layout& layout, const Camera& camera, Point mouse) {
  const Point at = camera.to_layout(mouse);
  for (int box = 0; box < std::ssize(layout.boxes); ++box)
    if (layout.boxes[box].contains(at)) return {.box = box};
  Hit hit;
  // From afar edges are everywhere, and a stray click would change the schedule.
  float nearest = camera.zoom < px(0.25F) ? 0 : px(kEdgeReach) / camera.zoom;
  for (int edge = 0; edge < std::ssize(layout.edges); ++edge) {
    if (!layout.edges[edge].bounds.grown(nearest).contains(at)) continue;
    if (const float away = distance(at, layout.edges[edge].path); away < nearest) {
      nearest = away;
      hit.edge = edge;
    }
  }
  for (int group = 0; !hit.edge && group < std::ssize(layout.clusters); ++group)
    if (layout.clusters[group].contains(at)) hit.group = group;
  return hit;
}

/// Why a click could not change the edge; empty when it might.
std::string why_fixed(const Graph& graph, const Scene::Edge& edge) {
  if (graph[edge.producer].op == Op::Input) return "An input is always read from memory.";
  for (const NodeId end : {edge.producer, edge.consumer})
    if (is_barrier(graph[end].op)) return fmt::format("'{}' is a launch of its own.", graph[end].name);
  return {};
}

void use_edge(const Frame& frame, const Scene::Edge& edge, bool clicked) {
  const Graph& graph = frame.graph;
  std::string text = edge.fused ? "Fused: the value stays on chip."
                                : fmt::format("{} through global memory.", format_size(edge.bytes));
  std::vector<std::string> views;
  for (NodeId view = edge.operand; view != edge.producer; view = graph[view].inputs[0])
    views.insert(views.begin(), graph[view].name);
  if (!views.empty())
    text += fmt::format("\nRead as {} through {}.", to_string(graph[edge.operand].type), join(views, ", "));

  const std::string fixed = why_fixed(graph, edge);
  const std::string title = fmt::format("{} to {}", graph[edge.producer].name, graph[edge.consumer].name);
  if (!fixed.empty()) {
    tooltip(title, text + "\n" + fixed, "Click to compare the two nodes.");
    if (!clicked) return;
    frame.next_focus = focus_on_node(frame.program, edge.producer);
    frame.next_focus.other = edge.consumer;
    return;
  }
  ImGui::SetMouseCursor(ImGuiMouseCursor_Hand);
  tooltip(title, text,
          is_fused(graph, frame.program, edge.producer, edge.consumer)
              ? "Click to cut: they will run in different kernels."
              : "Click to fuse them into one kernel, or to learn why that cannot be.");
  if (clicked) frame.commands.emplace_back(command::ToggleEdge{edge.producer, edge.consumer});
}

void use_box(const Frame& frame, const Scene& scene, const Scene::Box& box, bool clicked) {
  std::string text = fmt::format("{}, {}", box.op, box.shape);
  for (std::size_t mark = 0; mark < kMarkCount; ++mark)
    if (box.marks[mark]) text += fmt::format("\n{}", style_of(static_cast<Mark>(mark)).meaning);
  tooltip(box.name, text, box.nodes.size() > 1 ? "Each click selects the next tensor." : "");
  if (!clicked) return;
  if (ImGui::GetIO().KeyShift && frame.focus.node && frame.focus.node != box.nodes.front()) {
    frame.next_focus.other = box.nodes.front();
    return;
  }
  auto next = std::ranges::find(box.nodes, frame.focus.node);
  if (next == box.nodes.end() || ++next == box.nodes.end()) next = box.nodes.begin();
  frame.next_focus = focus_on_node(frame.program, *next);
  // A recomputed node is selected in the kernel where it was clicked.
  const std::optional<int> home = frame.next_focus.launch;
  if (box.group && (!home || frame.program.launches[*home].group != box.group))
    frame.next_focus.launch = scene.groups[*box.group].first_launch;
}

void use(const Frame& frame, const Scene& scene, const Hit& hit, bool clicked) {
  if (hit.box) {
    use_box(frame, scene, scene.boxes[*hit.box], clicked);
  } else if (hit.edge) {
    use_edge(frame, scene.edges[*hit.edge], clicked);
  } else if (clicked) {
    frame.next_focus =
        hit.group ? focus_on_launch(frame.program, scene.groups[*hit.group].first_launch) : Focus{};
  }
}

bool was_dragged() {
  const ImVec2 drag = ImGui::GetMouseDragDelta(ImGuiMouseButton_Left);
  return drag.x != 0 || drag.y != 0;
}

}  // namespace

Point GraphPanel::room_in(Rect area) {
  take_bottom(area, px(kStripHeight));
  const Point room = area.grown(-px(kMargin)).size() * (1 / px(1));
  return {std::max(room.x, 200.0F), std::max(room.y, 200.0F)};
}

void GraphPanel::move_camera(const Layout& layout) {
  const ImGuiIO& io = ImGui::GetIO();
  if (ImGui::IsItemActive() && was_dragged()) {
    camera_.centre = camera_.centre - from_imgui(io.MouseDelta) * (1 / camera_.zoom);
    fitted_ = false;
  }
  if (ImGui::IsItemHovered() && io.MouseWheel != 0) {
    const float least = fitting_zoom(layout, camera_.viewport) / 2;
    camera_.zoom_about(from_imgui(io.MousePos),
                       std::clamp(camera_.zoom * std::pow(1.2F, io.MouseWheel), least, px(kLargestZoom)));
    fitted_ = false;
  }
  if (fitted_) {
    camera_.centre = layout.size * 0.5F;
    camera_.zoom = fitting_zoom(layout, camera_.viewport);
  }
}

void GraphPanel::reveal(const Picture& picture, NodeId node) {
  const Point centre = picture.layout.boxes[picture.scene.box_of[node]].centre();
  const bool legible = camera_.zoom >= px(kLegibleZoom);
  if (legible && camera_.visible().contains(centre)) return;
  camera_.centre = centre;
  if (!legible) camera_.zoom = px(0.85F);
  fitted_ = false;
}

void GraphPanel::draw(const Frame& frame, const Picture& picture, Rect area) {
  Rect strip = take_bottom(area, px(kStripHeight));
  {
    const Pane pane("graph", area, colour::kCanvas, kNoScrolling);
    ImGui::PushClipRect(to_imgui(area.min), to_imgui(area.max), false);
    camera_.viewport = area;
    const bool clicked = hotspot("canvas", area) && !was_dragged();
    move_camera(picture.layout);
    if (frame.focus.node && frame.focus.node != revealed_) reveal(picture, *frame.focus.node);
    revealed_ = frame.focus.node;

    Hit hovered;
    if (ImGui::IsItemHovered() && !(ImGui::IsItemActive() && was_dragged())) {
      hovered = hit_test(picture.layout, camera_, from_imgui(ImGui::GetMousePos()));
      use(frame, picture.scene, hovered, clicked);
      // What was clicked here is in sight already, unless it is too small to read.
      if (camera_.zoom >= px(kLegibleZoom)) revealed_ = frame.next_focus.node;
    }
    paint_graph(frame, picture, camera_, hovered);
    if (picture.scene.boxes.empty()) hint(area, "This graph has no nodes.");
    ImGui::PopClipRect();
  }
  const Pane pane("legend", strip, colour::kCanvas, kNoScrolling);
  take_left(strip, px(14));
  take_right(strip, px(6));
  const std::string label = with_icon(Icon::Fit, "Fit");
  if (button(take_right(strip, button_width(label) + px(8)).grown(-px(4)), label,
             fitted_ ? Look::Flat : Look::Plain))
    fit();
  explain_on_hover("Show the whole graph (F)", "Drag to pan, and scroll to zoom.");
  draw_legend(picture.scene, strip);
  if (camera_.zoom < px(0.3F))
    paint_text(strip, "Scroll to zoom, or click a launch", font::kSmall, colour::kFaint, Align::Right);
}

}  // namespace fusescope::gui
