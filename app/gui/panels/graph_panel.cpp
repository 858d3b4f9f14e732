#include "app/gui/panels/graph_panel.h"

#include <cmath>
#include <utility>

#include "app/gui/panels/graph_minimap.h"
#include "app/gui/panels/graph_pointer.h"
#include "app/gui/panels/styles.h"
#include "app/gui/widgets/chart.h"
#include "app/gui/widgets/controls.h"
#include "app/layout/geometry.h"
#include "app/layout/scene.h"

namespace fusescope::gui {
namespace {

constexpr float kSampleWidth = 16;
constexpr float kSampleGap = 5;

/// Takes an entry from the left of `area`, leaving room for `later` samples. Returns where its sample goes.
Rect take_legend_entry(Rect& area, std::string_view name, std::string_view meaning, std::size_t later) {
  const float bare = px(kSampleWidth + kSampleGap);
  const float named = bare + width_of(name, font::kFine) + px(12);
  const bool has_room = named + static_cast<float>(later) * bare <= area.size().x;
  Rect entry = take_left(area, has_room ? named : bare);
  hotspot(std::string(name).c_str(), entry);
  explain_on_hover(name, meaning);
  const Rect sample = take_left(entry, px(kSampleWidth));
  take_left(entry, px(kSampleGap));
  if (has_room) paint_text(entry, name, font::kFine, palette.dim);
  return sample;
}

void paint_edge_sample(Rect sample, Colour colour, float width) {
  line({sample.min.x, sample.centre().y}, {sample.max.x, sample.centre().y}, colour, px(width));
}

/// Explains the two kinds of edge, and these marks. Where there is no room for every name, the last are left
/// to their tooltips.
void draw_graph_legend(const Marks& marks, Rect area) {
  std::size_t later = marks.count();
  const Rect fused = take_legend_entry(
      area, "fused", "The value stays on chip, inside one kernel. Click such an edge to cut it.", later + 1);
  paint_edge_sample(fused, tint(0), 1.3F);
  const Rect stored = take_legend_entry(
      area, "global memory", "Thicker for more bytes. Click such an edge to fuse its ends.", later);
  paint_edge_sample(stored, palette.memory, 3.5F);
  for (std::size_t mark = 0; mark < kMarkCount; ++mark) {
    if (!marks[mark]) continue;
    const MarkStyle& style = style_of(static_cast<Mark>(mark));
    badge(take_legend_entry(area, style.name, style.meaning, --later).centre(), px(7), style.icon,
          style.colour);
  }
}

void draw_time_legend(const PyTorchTimes& times, Rect area) {
  constexpr std::string_view kTitle = "PyTorch's measured time";
  const std::string least = format_time(times.least_us, Basis::Measured);
  const std::string most = format_time(times.most_us, Basis::Measured);
  Rect scale = take_left(area, width_of(kTitle, font::kFine) + width_of(least + most, font::kFine) + px(112));
  hotspot("scale", scale);
  explain_on_hover(
      kTitle,
      "Each box has the time in one step of the slowest of PyTorch's kernels that computes any of it, "
      "so boxes that share a kernel show the same time. The scale is logarithmic. The boxes are "
      "grouped as Fusescope would fuse them.");
  take_left(scale, paint_text(scale, kTitle, font::kFine, palette.text) + px(10));
  heat_legend(scale, least, most, warmth);
  take_left(area, px(16));
  const Point middle =
      take_legend_entry(area, "not measured", "No kernel in the trace is known to compute it.", 0).centre();
  const Rect sample{middle - Point{px(8), px(5)}, middle + Point{px(8), px(5)}};
  fill(sample, palette.panel, px(2));
  outline(sample, palette.faint, px(2), 1);
  take_right(area, px(12));
  if (constexpr std::string_view kNote = "grouped by our kernels";
      width_of(kNote, font::kFine) < area.size().x)
    paint_text(area, kNote, font::kFine, palette.faint, Align::Right);
}

constexpr float kGraphLegendHeight = 26;
constexpr float kWidestSearch = 380;
constexpr float kZoomPerNotch = 1.2F;
constexpr float kPanPerNotch = 60;

struct GraphAreas {
  Rect toolbar, canvas, legend;
};

GraphAreas divide_graph_panel(Rect area) {
  const Rect toolbar = take_top(area, px(kStripHeight));
  const Rect legend = take_bottom(area, px(kGraphLegendHeight));
  return {toolbar, area, legend};
}

bool has_open_group(const Scene& scene) {
  return !std::ranges::all_of(scene.groups, &Scene::Group::collapsed);
}

bool toolbar_button(Rect& strip, std::string_view label, Look look = Look::Flat) {
  take_right(strip, px(4));
  return button(take_right(strip, button_width(label)), label, look);
}

/// The selected node's box, in the selected launch if it has several.
int selected_box(const Scene& scene, NodeId node, std::optional<int> group) {
  for (int box = 0; group && box < std::ssize(scene.boxes); ++box)
    if (scene.boxes[box].group == group && std::ranges::count(scene.boxes[box].nodes, node) > 0) return box;
  return scene.box_of[node];
}

}  // namespace

Point GraphPanel::room_in(Rect area) {
  const Point room = fitted_area(divide_graph_panel(area).canvas).size() * (1 / px(1));
  return {std::max(room.x, 200.0F), std::max(room.y, 200.0F)};
}

void GraphPanel::mark(std::vector<NodeId> nodes) {
  marked_ = std::move(nodes);
  requests_.marked = !marked_.empty();
}

void GraphPanel::draw(const Frame& frame, Presenter& presenter, Rect area, GraphLook look) {
  look_ = look == GraphLook::PyTorchTimes && frame.pytorch == nullptr ? GraphLook::Groups : look;
  GraphAreas areas = divide_graph_panel(area);
  const bool is_new_picture = navigator_.follow(presenter.shared_picture(), areas.canvas);
  if (is_new_picture) {
    search_.refresh(frame, presenter.picture());
    previewed_.reset();
  }
  follow_selection(frame, presenter, is_new_picture);
  draw_toolbar(frame, presenter, areas.toolbar);
  apply_requests(frame, presenter);
  draw_canvas(frame, presenter, areas.canvas);

  const Pane pane("legend", areas.legend, palette.canvas, kNoScrolling);
  take_left(areas.legend, px(14));
  if (look != GraphLook::Groups && frame.pytorch != nullptr)
    return draw_time_legend(*frame.pytorch, areas.legend);
  draw_graph_legend(presenter.picture().marks, areas.legend);
}

void GraphPanel::draw_toolbar(const Frame& frame, Presenter& presenter, Rect area) {
  const Pane pane("graph tools", area, palette.panel, kNoScrolling);
  Rect strip = area.grown(-px(4));
  const bool is_roomy = strip.size().x > px(480);
  const auto label = [&](Icon icon, std::string_view text) {
    return is_roomy || glyph(icon).empty() ? with_icon(icon, text) : std::string(glyph(icon));
  };
  if (toolbar_button(strip, label(Icon::Fit, "Fit"))) fit();
  explain_on_hover("Show the whole graph", "Drag to pan, and scroll to zoom.");
  const bool collapses = has_open_group(presenter.picture().scene);
  if (toolbar_button(strip,
                     collapses ? label(Icon::Collapse, "Collapse all") : label(Icon::Expand, "Open all")))
    toggle_groups();
  explain_on_hover(collapses ? "Collapse every group to one box" : "Open every group",
                   "For one group, click its arrow or double-click it.");
  if (toolbar_button(strip, "Views", presenter.folding().views ? Look::Chosen : Look::Flat)) toggle_views();
  explain_on_hover("Show views",
                   "Reshapes, permutes and slices move no data, so they are folded into edges.");
  if (frame.pytorch != nullptr && look_ != GraphLook::InStep) {
    if (toolbar_button(strip, "PyTorch's time", look_ == GraphLook::Groups ? Look::Flat : Look::Chosen))
      frame.requests.shortcut = Shortcut::PyTorchColours;
    explain_on_hover("Colour by PyTorch's measured time (T)");
  }

  take_left(strip, px(4));
  take_right(strip, px(8));
  if (const auto match = search_.draw(frame, presenter.picture(), take_left(strip, px(kWidestSearch)))) {
    select(frame, focus_on_match(frame.program, *match));
    reveal(presenter, seen_, match->node.has_value());
  }
}

void GraphPanel::apply_requests(const Frame& frame, Presenter& presenter) {
  const Picture& picture = presenter.picture();
  if (requests_.groups || requests_.views) {
    Folding folding = presenter.folding();
    if (std::exchange(requests_.views, false)) folding.views = !folding.views;
    if (std::exchange(requests_.groups, false))
      folding.open = IdVector<NodeId, bool>(folding.open.size(), !has_open_group(picture.scene));
    presenter.fold(std::move(folding), true);
  }
  if (std::exchange(requests_.marked, false)) open_marked(frame.graph, presenter);
  if (presenter.is_busy() || !std::exchange(requests_.reveal, false) || !seen_.node) return;
  std::optional<int> group;
  if (seen_.launch) group = frame.program.launches[*seen_.launch].group;
  const int box = selected_box(picture.scene, *seen_.node, group);
  const Rect& part = picture.layout.boxes[box];
  if (!marked_.empty()) return reveal_marked(frame.graph, picture, part);
  group = picture.scene.boxes[box].group;
  navigator_.reveal(group ? picture.layout.clusters[*group] : part, part);
}

void GraphPanel::open_marked(const Graph& graph, Presenter& presenter) {
  constexpr std::ptrdiff_t kMostOpened = 6;  // a finding may have nodes in every layer
  if (marked_.empty() || !seen_.node) return;
  requests_.reveal = true;
  const Scene& scene = presenter.picture().scene;
  const std::vector<bool> marked = marked_boxes(graph, scene);
  const bool opens_all = std::ranges::count(marked, true) <= kMostOpened;
  const std::vector<std::vector<NodeId>> deciding = deciding_nodes(scene);
  Folding folding = presenter.folding();
  bool opens = false;
  for (int index = 0; index < std::ssize(scene.boxes); ++index) {
    const Scene::Box& box = scene.boxes[index];
    const bool is_wanted = marked[index] && (opens_all || index == scene.box_of[*seen_.node]);
    const bool is_one_call = box.nodes.size() < 2 || box.marks[static_cast<std::size_t>(Mark::Library)];
    if (!is_wanted || !box.collapsed || !box.group || is_one_call) continue;
    for (const NodeId node : deciding[*box.group]) folding.open[node] = true;
    opens = true;
  }
  if (opens) presenter.fold(std::move(folding), false);
}

void GraphPanel::reveal_marked(const Graph& graph, const Picture& picture, const Rect& part) {
  const std::vector<bool> marked = marked_boxes(graph, picture.scene);
  std::vector<Rect> others;
  for (std::size_t box = 0; box < marked.size(); ++box)
    if (marked[box]) others.push_back(picture.layout.boxes[box]);
  navigator_.close_in_on(part, std::move(others));
}

std::vector<bool> GraphPanel::marked_boxes(const Graph& graph, const Scene& scene) const {
  std::vector<bool> boxes(marked_.empty() ? 0 : scene.boxes.size());
  for (const NodeId node : marked_) {
    const int box = scene.box_of[node];
    // A folded view's box is its base's, which is not meant.
    if (!is_view(graph[node].op) || std::ranges::count(scene.boxes[box].nodes, node) > 0) boxes[box] = true;
  }
  return boxes;
}

void GraphPanel::follow_selection(const Frame& frame, Presenter& presenter, bool is_new_picture) {
  const Focus& focus = frame.focus;
  // A new program renumbers the launches, which is no new selection.
  const bool is_new = focus.node != seen_.node || (focus.launch != seen_.launch && !is_new_picture);
  seen_ = focus;
  if (!focus.node || !std::ranges::binary_search(marked_, *focus.node)) marked_.clear();
  if (!is_new || !focus.node || requests_.marked) return;
  const bool is_of_launch = focus.launch && focus_on_launch(frame.program, *focus.launch).node == focus.node;
  reveal(presenter, focus, !is_of_launch);
}

void GraphPanel::select(const Frame& frame, const Focus& focus) {
  seen_ = frame.next_focus = focus;
  if (focus.node) navigator_.anchor_at({*focus.node});
}

void GraphPanel::reveal(Presenter& presenter, const Focus& focus, bool opening) {
  if (!focus.node) return;
  const Scene& scene = presenter.picture().scene;
  const Scene::Box& box = scene.boxes[scene.box_of[*focus.node]];
  navigator_.anchor_at({*focus.node});
  if (opening && box.collapsed && box.group && box.nodes.size() > 1) toggle_group(presenter, *box.group);
  requests_.reveal = true;
}

void GraphPanel::draw_canvas(const Frame& frame, Presenter& presenter, Rect area) {
  const Picture& picture = presenter.picture();
  const Pane pane("graph", area, palette.canvas, kNoScrolling);
  ImGui::PushClipRect(to_imgui(area.min), to_imgui(area.max), false);
  const std::optional<Camera> minimap = minimap_camera(picture.layout, camera());
  const Point mouse = from_imgui(ImGui::GetMousePos());
  const Badges none;
  const std::vector<bool> marked = marked_boxes(frame.graph, picture.scene);
  Overlay overlay{.found = search_.found_boxes(),
                  .badges = look_ == GraphLook::Groups ? badges_ : none,
                  .marked = marked,
                  .times = look_ == GraphLook::Groups ? nullptr : frame.pytorch};

  // The first of two widgets that overlap gets the mouse, and the minimap is drawn last.
  const bool on_minimap = minimap && minimap->viewport.contains(mouse) && !is_panning_;
  if (!on_minimap) {
    const bool clicked = hotspot("canvas", area) && !was_dragged();
    is_panning_ = ImGui::IsItemActive();
    move_camera();
    if (ImGui::IsItemActivated()) is_second_click_ = ImGui::IsMouseDoubleClicked(ImGuiMouseButton_Left);
    if (ImGui::IsItemHovered() && !(is_panning_ && was_dragged())) {
      overlay.hovered = hit_test(picture, camera(), mouse);
      if (look_ == GraphLook::InStep) overlay.hovered.edge.reset();
      describe_hovered(frame, picture, overlay);
      if (clicked) click(frame, presenter, overlay.hovered);
    }
  }
  preview(frame, picture.scene, overlay.hovered);
  paint_graph(frame, picture, camera(), overlay);
  if (minimap) draw_minimap(frame, picture, *minimap, overlay, navigator_);
  if (picture.scene.boxes.empty()) hint(area, "This graph has no nodes.");
  ImGui::PopClipRect();
}

void GraphPanel::move_camera() {
  const ImGuiIO& io = ImGui::GetIO();
  if (ImGui::IsItemActive() && was_dragged()) navigator_.pan(from_imgui(io.MouseDelta));
  if (!ImGui::IsItemHovered()) return;
  if (io.MouseWheel != 0) navigator_.zoom(from_imgui(io.MousePos), std::pow(kZoomPerNotch, io.MouseWheel));
  if (io.MouseWheelH != 0) navigator_.pan({px(kPanPerNotch) * io.MouseWheelH, 0});
}

void GraphPanel::preview(const Frame& frame, const Scene& scene, const Hit& hit) {
  std::optional<std::pair<NodeId, NodeId>> ends;
  if (hit.edge && why_fixed(frame.graph, scene.edges[*hit.edge]).empty())
    ends = {scene.edges[*hit.edge].producer, scene.edges[*hit.edge].consumer};
  if (std::exchange(previewed_, ends) != ends && ends)
    frame.commands.emplace_back(command::Preview{ends->first, ends->second});
}

void GraphPanel::click(const Frame& frame, Presenter& presenter, const Hit& hit) {
  const Scene& scene = presenter.picture().scene;
  if (hit.edge) return click_edge(frame, scene, scene.edges[*hit.edge]);
  if (hit.handle) return toggle_group(presenter, *hit.handle);
  if (hit.group && is_second_click_) return toggle_group(presenter, *hit.group);
  if (hit.box) {
    select(frame, focus_after_click(frame, scene, scene.boxes[*hit.box]));
  } else {
    select(frame,
           hit.group ? focus_on_launch(frame.program, scene.groups[*hit.group].first_launch) : Focus{});
  }
  if (hit.box || hit.group) navigator_.make_legible(from_imgui(ImGui::GetMousePos()));
}

void GraphPanel::click_edge(const Frame& frame, const Scene& scene, const Scene::Edge& edge) {
  if (!why_fixed(frame.graph, edge).empty()) {
    Focus pair = focus_on_node(frame.program, edge.producer);
    pair.other = edge.consumer;
    return select(frame, pair);
  }
  // A recomputed producer's own box may be far from this copy of it.
  navigator_.anchor_at({scene.box_of[edge.producer] == edge.from ? edge.producer : edge.consumer});
  frame.commands.emplace_back(command::ToggleEdge{edge.producer, edge.consumer});
}

void GraphPanel::toggle_group(Presenter& presenter, int group) {
  const Scene& scene = presenter.picture().scene;
  Folding folding = presenter.folding();
  const std::vector<NodeId> nodes = deciding_nodes(scene)[group];
  for (const NodeId node : nodes) folding.open[node] = scene.groups[group].collapsed;
  if (!nodes.empty()) navigator_.anchor_at({.node = nodes.front(), .by_group = true});
  presenter.fold(std::move(folding), false);
}

}  // namespace fusescope::gui
