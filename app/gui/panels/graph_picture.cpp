#include "app/gui/panels/graph_picture.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "app/gui/model/names.h"
#include "app/gui/widgets/paint.h"
#include "engine/plan.h"

namespace fusescope::gui {
namespace {

constexpr float kOpBoxHeight = 39;
constexpr float kGroupBoxHeight = 44;
constexpr float kExitHeight = 16;
constexpr float kWidestName = 150;  ///< With the op beside it.
constexpr float kWidestShape = 170;
constexpr float kWidestTitle = 96;
constexpr float kWidestCollapsedTitle = 180;
constexpr float kGroupTimeWidth = 58;

// A graph starts open if it can then be read as a whole, or has too few groups for an overview to say much.
constexpr std::size_t kMostOpenBoxes = 200;
constexpr float kSmallestOpenZoom = 0.5F;
constexpr std::size_t kFewGroups = 3;

Point size_of_op(const Scene::Box& box, const PictureRequest& request) {
  const std::string_view op = op_beside_name(box);
  const float top = request.name_width(box.name) + (op.empty() ? 0 : 8 + request.detail_width(op));
  const float bottom = request.detail_width(box.shape);
  const float width = std::max(std::min(top, kWidestName), std::min(bottom, kWidestShape));
  return {std::ceil(width + 2 * box_style::kPadding), kOpBoxHeight};
}

Point size_of_collapsed(const Scene::Box& box, const std::string& title, const PictureRequest& request) {
  const float top = box_style::kHandleWidth + std::min(request.title_width(title), kWidestCollapsedTitle);
  const float bottom =
      box_style::kPadding + std::min(request.detail_width(box.shape), kWidestShape) + kGroupTimeWidth;
  return {std::ceil(std::max(top, bottom) + box_style::kPadding + 3),
          std::max(kGroupBoxHeight, kExitHeight * static_cast<float>(box.exits))};
}

Diagram measure(const Scene& scene, const PictureRequest& request) {
  Diagram diagram;
  std::vector<std::string> titles;
  for (const Scene::Group& group : scene.groups) {
    titles.push_back(group.first_launch < 0 ? "" : title_of(group, *request.snapshot->program));
    diagram.title_widths.push_back(std::ceil(std::min(request.title_width(titles.back()), kWidestTitle)) +
                                   box_style::kHandleWidth + kGroupTimeWidth + 9);
  }
  for (const Scene::Box& box : scene.boxes) {
    const Point size = box.collapsed && box.group ? size_of_collapsed(box, titles[*box.group], request)
                                                  : size_of_op(box, request);
    diagram.boxes.push_back({.size = size, .cluster = box.group, .is_whole_cluster = box.collapsed});
  }
  for (const Scene::Edge& edge : scene.edges) {
    const auto exits = static_cast<float>(scene.boxes[edge.from].exits);
    diagram.edges.push_back({edge.from, edge.to, (static_cast<float>(edge.exit) + 0.5F) / exits});
  }
  return diagram;
}

void link_to_earlier(const Scene& scene, const Scene& earlier, Diagram& diagram) {
  for (int box = 0; box < std::ssize(scene.boxes); ++box)
    for (const NodeId node : scene.boxes[box].nodes)
      if (scene.box_of[node] == box) diagram.boxes[box].earlier = earlier.box_of[node];
}

/// After a change such as `*.fuse=off`, the old rows would only be in the way.
bool resembles(const Scene& scene, const Scene& earlier) {
  const std::ptrdiff_t change = std::abs(std::ssize(scene.groups) - std::ssize(earlier.groups));
  return change <= std::max<std::ptrdiff_t>(3, std::ssize(earlier.groups) / 4);
}

/// The old rows grow with each cut. Once they would make a fitted graph much smaller, new ones are better.
void wrap_again_if_cramped(const Diagram& diagram, Point room, Picture& picture) {
  constexpr float kMostShrinking = 0.8F;
  const auto zoom_of = [&](const Layout& layout) {
    return std::min({room.x / layout.size.x, room.y / layout.size.y, 1.0F});
  };
  Layout afresh = lay_out(diagram, room);
  if (zoom_of(picture.layout) >= kMostShrinking * zoom_of(afresh)) return;
  picture.layout = std::move(afresh);
  picture.is_afresh = true;
}

/// One for each decision that names a node, and for each repeat of a "like:".
Badges decision_badges(const Graph& graph, const Schedule& schedule) {
  Badges badges;
  for (const auto& [key, value] : schedule.decisions) {
    const std::vector<NodeId> nodes = nodes_named(graph, key.node);
    if (nodes.empty()) continue;
    badges.emplace(nodes.back(), Badge{.text = fmt::format("{}={}", name_of(key.knob), value),
                                       .meaning = fmt::format("You set {}={}.", to_string(key), value)});
  }
  return badges;
}

Picture picture_of(const Scene& whole, const Folding& folding, const PictureRequest& request) {
  const Snapshot& snapshot = *request.snapshot;
  Picture picture{.scene = collapse(whole, *snapshot.graph, *snapshot.program, folding),
                  .folding = folding,
                  .decided = decision_badges(*snapshot.graph, snapshot.program->plan->expanded.schedule)};
  for (const Scene::Box& box : picture.scene.boxes) picture.marks |= box.marks;

  Diagram diagram = measure(picture.scene, request);
  picture.is_afresh = !request.earlier || !resembles(picture.scene, request.earlier->scene);
  if (picture.is_afresh) {
    picture.layout = lay_out(diagram, request.room);
  } else {
    link_to_earlier(picture.scene, request.earlier->scene, diagram);
    picture.layout = lay_out_like(diagram, request.earlier->layout);
    if (request.is_fitted && picture.scene.groups.size() != request.earlier->scene.groups.size())
      wrap_again_if_cramped(diagram, request.room, picture);
  }
  return picture;
}

}  // namespace

Rect Picture::handle_of(int group) const {
  const Point corner = layout.clusters[group].min;
  return {corner, corner + Point{box_style::kHandleWidth, kTitleHeight}};
}

TextWidths::TextWidths(Font font) {
  for (char c = ' '; c <= '~'; ++c) of_byte_[static_cast<unsigned char>(c)] = width_of({&c, 1}, font) / px(1);
  // The first byte of any other character.
  std::fill(of_byte_.begin() + 0xc0, of_byte_.end(), of_byte_['n']);
}

float TextWidths::operator()(std::string_view text) const {
  float width = 0;
  for (const char c : text) width += of_byte_[static_cast<unsigned char>(c)];
  return width;
}

Picture make_picture(const PictureRequest& request) {
  const Graph& graph = *request.snapshot->graph;
  const Scene whole = make_scene(graph, *request.snapshot->program, request.folding.views);
  if (!request.folding.open.empty()) return picture_of(whole, request.folding, request);

  const auto all = [&](bool open) {
    return Folding{IdVector<NodeId, bool>(graph.nodes.size(), open), request.folding.views};
  };
  if (whole.boxes.size() <= kMostOpenBoxes) {
    Picture open = picture_of(whole, all(true), request);
    const Point size = open.layout.size * kSmallestOpenZoom;
    if (whole.groups.size() <= kFewGroups || (size.x <= request.room.x && size.y <= request.room.y))
      return open;
  }
  return picture_of(whole, all(false), request);
}

std::string_view op_beside_name(const Scene::Box& box) {
  std::string_view name = box.name;
  if (name.starts_with("_foreach_")) name.remove_prefix(std::string_view("_foreach_").size());
  const bool repeats = name.starts_with(box.op) &&
                       name.find_first_not_of("_0123456789", box.op.size()) == std::string_view::npos;
  return repeats ? std::string_view() : box.op;
}

std::string title_of(const Scene::Group& group, const Program& program) {
  if (group.first_launch == group.last_launch) return launch_title(program, group.first_launch);
  return fmt::format("{}-{}  {}", group.first_launch, group.last_launch,
                     program.launches[group.first_launch].name);
}

}  // namespace fusescope::gui
