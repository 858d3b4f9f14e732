#include "app/gui/panels/graph_painter.h"

#include <fmt/core.h>

#include <cmath>

#include "app/gui/panels/styles.h"
#include "app/gui/widgets/controls.h"

namespace fusescope::gui {
namespace {

constexpr Font kNameFont{Face::Bold, 15};
constexpr Font kDetailFont{Face::Regular, 13};
constexpr Font kTitleFont{Face::Bold, 13};
constexpr Font kBytesFont{Face::Regular, 12};
constexpr float kBoxHeight = 38;
constexpr float kBoxPadding = 7;
constexpr float kWidestName = 128;  ///< With the op beside it.
constexpr float kWidestShape = 170;
constexpr std::size_t kLongestLine = 4096;
constexpr float kTimeWidth = 58;
constexpr float kSmallestText = 7.5F;
/// Below this zoom, boxes and groups are blocks of colour.
constexpr float kLabelledZoom = 0.3F;

constexpr Colour kMemoryEdge = rgb(0x768399);

float layout_width(std::string_view text, Font font) { return width_of(text, font) / px(1); }

/// "mul_3" needs no "mul" beside it.
std::string_view op_beside_name(const Scene::Box& box) {
  std::string_view name = box.name;
  if (name.starts_with("_foreach_")) name.remove_prefix(std::string_view("_foreach_").size());
  const bool repeats = name.starts_with(box.op) &&
                       name.find_first_not_of("_0123456789", box.op.size()) == std::string_view::npos;
  return repeats ? std::string_view() : box.op;
}

std::string title_of(const Scene::Group& group, const Program& program) {
  const std::string& name = program.launches[group.first_launch].name;
  if (group.first_launch == group.last_launch) return fmt::format("{}  {}", group.first_launch, name);
  return fmt::format("{}-{}  {}", group.first_launch, group.last_launch, name);
}

/// From 2 for a scalar to 5 for a gigabyte.
float memory_edge_width(std::int64_t bytes) {
  return 2 + std::clamp(std::log2(static_cast<float>(bytes) + 1) - 10, 0.0F, 20.0F) * 0.15F;
}

class Painter {
 public:
  Painter(const Frame& frame, const Picture& picture, const Camera& camera, const Hit& hovered)
      : frame_(frame),
        scene_(picture.scene),
        layout_(picture.layout),
        camera_(camera),
        hovered_(hovered),
        visible_(camera.visible().grown(kLabelWidth)),
        zoom_(camera.zoom) {}

  void paint() {
    for (int group = 0; group < std::ssize(scene_.groups); ++group)
      if (scene_.groups[group].first_launch >= 0 && layout_.clusters[group].overlaps(visible_))
        paint_group(group);
    // Edges share lines, so the lit ones go on top.
    for (const bool lit : {false, true})
      for (int edge = 0; edge < std::ssize(scene_.edges); ++edge)
        if (layout_.edges[edge].bounds.grown(1).overlaps(visible_) && is_lit(edge) == lit) paint_edge(edge);
    paint_bytes();
    for (int box = 0; box < std::ssize(scene_.boxes); ++box)
      if (layout_.boxes[box].overlaps(visible_)) paint_box(box);
  }

 private:
  Font zoomed(Font font) const { return font.scaled(zoom_ / px(1)); }
  bool is_legible(Font font) const { return font.size * zoom_ >= kSmallestText; }
  bool is_labelled() const { return zoom_ >= kLabelledZoom; }
  /// From afar, text shrinks less than the rest.
  Font at_least(Font font, float size) const {
    return {font.face, std::max(zoomed(font).size, size / px(1))};
  }
  float stroke(float width) const { return std::max(width * zoom_, 1.0F); }
  Rect snapped(const Rect& rect) const {
    const Rect r = camera_.to_window(rect);
    return {{std::round(r.min.x), std::round(r.min.y)}, {std::round(r.max.x), std::round(r.max.y)}};
  }

  bool holds(int box, std::optional<NodeId> node) const {
    return node && (scene_.box_of[*node] == box || scene_.boxes[box].nodes.front() == *node);
  }
  bool is_lit(int edge) const {
    const Scene::Edge& e = scene_.edges[edge];
    return hovered_.edge == edge ||
           (!hovered_.edge && (holds(e.from, frame_.focus.node) || holds(e.to, frame_.focus.node)));
  }

  std::optional<double> time_of(const Scene::Group& group) const {
    double total = 0;
    for (int launch = group.first_launch; launch <= group.last_launch; ++launch) {
      const std::optional<double> time = frame_.figures.launches[launch].time_us;
      if (!time || frame_.program.launches[launch].kind == LaunchKind::Opaque) return std::nullopt;
      total += *time;
    }
    return total;
  }

  void paint_group(int index) const {
    const Scene::Group& group = scene_.groups[index];
    const std::optional<int> launch = frame_.focus.launch;
    const bool chosen = launch && frame_.program.launches[*launch].group == index;
    Rect area = snapped(layout_.clusters[index]);
    fill(area, mix(colour::kCanvas, tint(index), is_labelled() ? 0.13F : 0.3F), 7 * zoom_);
    outline(area, mix(colour::kCanvas, tint(index), chosen || hovered_.group == index ? 1 : 0.5F), 7 * zoom_,
            stroke(chosen ? 1.8F : 1));
    if (!is_labelled()) return;
    Rect title = take_top(area, kTitleHeight * zoom_);
    take_left(title, 9 * zoom_);
    take_right(title, 9 * zoom_);
    const Font font = at_least(kTitleFont, std::min(10.0F, title.size().y));
    if (const std::optional<double> time = time_of(group); time && title.size().x > 52) {
      const Basis basis = frame_.figures.basis;
      take_right(title, 5 * zoom_ + paint_text(title, format_time(*time, basis), {Face::Regular, font.size},
                                               colour_of(basis), Align::Right));
    }
    const bool is_cramped = title.size().x < 4 * px(font.size);
    paint_text(title, is_cramped ? std::to_string(group.first_launch) : title_of(group, frame_.program), font,
               mix(tint(index), colour::kText, 0.2F));
  }

  void paint_edge(int index) {
    const Scene::Edge& edge = scene_.edges[index];
    if (edge.fused && zoom_ < kLabelledZoom / 3) return;
    const std::optional<int> group = scene_.boxes[edge.to].group;
    Colour colour = edge.fused && group ? mix(tint(*group), colour::kDim, 0.3F) : kMemoryEdge;
    if (!is_labelled()) colour = mix(colour, colour::kCanvas, 0.45F);
    if (is_lit(index)) colour = hovered_.edge ? colour::kAccent : mix(colour, colour::kText, 0.6F);
    const float width =
        (edge.fused ? 1.3F : memory_edge_width(edge.bytes)) + (hovered_.edge == index ? 1.2F : 0);
    const float head = 5 + width;

    const Path& path = layout_.edges[index].path;
    // The line stops inside the arrowhead, whose tip would be blunt otherwise.
    const Point end = path.back() - Point{0.8F * head, 0};
    std::size_t count = path.size() - 1;
    while (count > 1 && path[count - 1].x > end.x && std::abs(path[count - 1].y - end.y) < head) --count;
    for (std::size_t i = 1; i <= count; ++i)
      extend_line(path[i - 1], i < count ? path[i] : end, colour, width);
    finish_line(colour, width);
    if (head * zoom_ > 2) arrowhead(camera_.to_window(path.back()), head * zoom_, colour);
  }

  /// Leaves out what is off screen or under a pixel. ImGui cannot draw a line of any length in one piece.
  void extend_line(Point from, Point to, Colour colour, float width) {
    const Rect piece{{std::min(from.x, to.x), std::min(from.y, to.y)},
                     {std::max(from.x, to.x), std::max(from.y, to.y)}};
    const bool in_sight = piece.overlaps(visible_);
    if (!in_sight || points_.size() > kLongestLine) finish_line(colour, width);
    if (!in_sight) return;
    if (points_.empty()) points_.push_back(to_imgui(camera_.to_window(from)));
    const Point at = camera_.to_window(to);
    if (std::abs(at.x - points_.back().x) + std::abs(at.y - points_.back().y) > 1.5F)
      points_.push_back(to_imgui(at));
  }

  void finish_line(Colour colour, float width) {
    ImGui::GetWindowDrawList()->AddPolyline(points_.data(), static_cast<int>(points_.size()), colour, 0,
                                            stroke(width));
    points_.clear();
  }

  /// One label for each box whose value is in global memory.
  void paint_bytes() const {
    if (!is_legible(kDetailFont)) return;
    std::vector<bool> labelled(scene_.boxes.size());
    for (std::size_t index = 0; index < scene_.edges.size(); ++index) {
      const Scene::Edge& edge = scene_.edges[index];
      const Point centre = layout_.edges[index].label;
      if (edge.fused || labelled[edge.from] || !visible_.contains(centre)) continue;
      labelled[edge.from] = true;
      const std::string text = format_size(edge.bytes);
      const Point half{layout_width(text, kBytesFont) / 2 + 3, 7};
      const Rect area = snapped({centre - half, centre + half});
      fill(area, colour::kControl, 5 * zoom_);
      paint_text(area.grown(2), text, zoomed(kBytesFont), colour::kText, Align::Centre);
    }
  }

  void paint_box(int index) const {
    const Scene::Box& box = scene_.boxes[index];
    const Rect area = snapped(layout_.boxes[index]);
    const Colour hue = box.group ? tint(*box.group) : colour::kFaint;
    const bool chosen = holds(index, frame_.focus.node) || holds(index, frame_.focus.other);
    if (!is_labelled()) return fill(area, chosen ? colour::kText : mix(colour::kCanvas, hue, 0.75F));

    const float rounding = (box.group ? 5 : 11) * zoom_;
    const Colour face = box.group ? mix(colour::kBar, hue, 0.16F) : colour::kPanel;
    const Colour rim = mix(face, hue, hovered_.box == index ? 1 : 0.55F);
    if (box.nodes.size() > 1) {
      const Point shift = Point{3, 3} * zoom_;
      fill({area.min + shift, area.max + shift}, rim, rounding);
    }
    fill(area, face, rounding);
    outline(area, chosen ? colour::kText : rim, rounding, stroke(chosen ? 2 : 1));
    paint_labels(box, area);

    Point at{area.max.x - 3 * zoom_, area.max.y};
    for (std::size_t mark = 0; mark < kMarkCount; ++mark) {
      if (!box.marks[mark]) continue;
      const MarkStyle& style = style_of(static_cast<Mark>(mark));
      badge(at, 7 * zoom_, style.icon, style.colour);
      at = {at.x - 16 * zoom_, area.max.y + 2 * zoom_};
    }
  }

  void paint_labels(const Scene::Box& box, Rect area) const {
    area = {area.min + Point{kBoxPadding - 1, 3} * zoom_, area.max - Point{kBoxPadding - 3, 3} * zoom_};
    if (!is_legible(kDetailFont)) {
      const Font font = at_least(kNameFont, std::min(10.5F, 27 * zoom_));
      const bool name_says_more = !box.group || width_of(box.name, font) <= area.size().x;
      paint_text(area, name_says_more ? shortened(box.name, font, area.size().x) : box.op, font,
                 colour::kText, Align::Centre);
      return;
    }
    Rect top = take_top(area, 17 * zoom_);
    const std::string_view op = op_beside_name(box);
    Rect name = top;
    if (!op.empty())
      take_right(name, std::min(width_of(op, zoomed(kDetailFont)) + 7 * zoom_, top.size().x / 2));
    take_left(top, paint_name(name, box.name, zoomed(kNameFont), colour::kText) + 5 * zoom_);
    paint_text(top, op, zoomed(kDetailFont),
               box.group ? mix(tint(*box.group), colour::kText, 0.35F) : colour::kFaint);
    paint_text(area, box.shape, zoomed(kDetailFont), colour::kDim);
  }

  const Frame& frame_;
  const Scene& scene_;
  const Layout& layout_;
  const Camera& camera_;
  const Hit& hovered_;
  Rect visible_;
  float zoom_;
  std::vector<ImVec2> points_;
};

}  // namespace

Diagram measure(const Scene& scene, const Program& program) {
  Diagram diagram;
  for (const Scene::Box& box : scene.boxes) {
    const std::string_view op = op_beside_name(box);
    const float top =
        layout_width(box.name, kNameFont) + (op.empty() ? 0 : 6 + layout_width(op, kDetailFont));
    const float width =
        std::max(std::min(top, kWidestName), std::min(layout_width(box.shape, kDetailFont), kWidestShape)) +
        2 * kBoxPadding;
    diagram.boxes.push_back({{std::ceil(width), kBoxHeight}, box.group});
  }
  for (const Scene::Edge& edge : scene.edges) diagram.edges.push_back({edge.from, edge.to});
  for (const Scene::Group& group : scene.groups) {
    const float title = group.first_launch < 0 ? 0 : layout_width(title_of(group, program), kTitleFont);
    diagram.title_widths.push_back(std::ceil(std::min(title, 96.0F)) + kTimeWidth + 18);
  }
  return diagram;
}

void paint_graph(const Frame& frame, const Picture& picture, const Camera& camera, const Hit& hovered) {
  Painter(frame, picture, camera, hovered).paint();
}

void draw_legend(const Scene& scene, Rect& area) {
  const auto entry = [&](float sample_width, std::string_view name,
                         std::string_view meaning) -> std::optional<Rect> {
    const float width = px(sample_width + 19) + width_of(name, kDetailFont);
    if (width > area.size().x) return std::nullopt;
    Rect part = take_left(area, width);
    hotspot(name.data(), part);
    explain_on_hover(name, meaning);
    const Rect sample = take_left(part, px(sample_width));
    take_left(part, px(5));
    paint_text(part, name, kDetailFont, colour::kDim);
    return sample;
  };
  const auto edge_sample = [](const std::optional<Rect>& sample, Colour colour, float width) {
    if (sample)
      line({sample->min.x, sample->centre().y}, {sample->max.x, sample->centre().y}, colour, px(width));
  };
  edge_sample(entry(18, "fused", "The value stays on chip, inside one kernel. Click such an edge to cut it."),
              tint(0), 1.3F);
  edge_sample(entry(18, "global memory", "Thicker for more bytes. Click such an edge to fuse its ends."),
              kMemoryEdge, 3.5F);

  Marks present;
  for (const Scene::Box& box : scene.boxes) present |= box.marks;
  for (std::size_t mark = 0; mark < kMarkCount; ++mark) {
    if (!present[mark]) continue;
    const MarkStyle& style = style_of(static_cast<Mark>(mark));
    if (const auto sample = entry(14, style.name, style.meaning))
      badge(sample->centre(), px(7), style.icon, style.colour);
  }
}

}  // namespace fusescope::gui
