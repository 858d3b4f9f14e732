#include "app/gui/panels/graph_painter.h"

#include <fmt/core.h>

#include <cmath>

#include "app/gui/model/names.h"
#include "app/gui/panels/styles.h"
#include "app/gui/widgets/controls.h"

namespace fusescope::gui {
namespace {

constexpr Font kBytesFont{Face::Regular, 12};
constexpr Font kBadgeFont{Face::Bold, 11};
constexpr Font kFarTitleFont{Face::Bold, 11.5F};
constexpr float kNarrowestFarTitle = 90;
constexpr float kWidestBadge = 110;
constexpr std::size_t kLongestLine = 4096;

// Levels of detail, in units of the window before px().
constexpr float kSmallestText = 7;
/// Below this zoom, boxes and groups are blocks of colour.
constexpr float kLabelledZoom = 0.3F;
/// Below this, groups have no frames and no fused edges.
constexpr float kFramedZoom = 0.15F;
/// Below this, a group is one block, and only long edges are drawn.
constexpr float kBoxedZoom = 0.08F;
constexpr float kShortestFarEdge = 16;

/// From 1.8 for up to 4 KiB to 7 for a gigabyte.
float memory_edge_width(std::int64_t bytes) {
  return 1.8F + std::clamp(std::log2(static_cast<float>(bytes) + 1) - 12, 0.0F, 18.0F) * 0.29F;
}

class Painter {
 public:
  Painter(const Frame& frame, const Picture& picture, const Camera& camera, const Overlay& overlay)
      : frame_(frame), picture_(picture), camera_(camera), overlay_(overlay) {}

  void paint() {
    for (int group = 0; group < std::ssize(scene_.groups); ++group)
      if (!scene_.groups[group].collapsed && layout_.clusters[group].overlaps(visible_)) paint_group(group);
    // Edges share lines, so the lit ones go on top.
    std::vector<int> lit;
    for (int edge = 0; edge < std::ssize(scene_.edges); ++edge) {
      if (!layout_.edges[edge].bounds.overlaps(visible_)) continue;
      if (is_lit(edge)) {
        lit.push_back(edge);
      } else if (is_worth_drawing(edge)) {
        paint_edge(edge, false);
      }
    }
    for (const int edge : lit) paint_edge(edge, true);
    if (is_legible(kBytesFont)) paint_bytes();
    for (int box = 0; box < std::ssize(scene_.boxes); ++box)
      if (layout_.boxes[box].overlaps(visible_)) paint_box(box);
    for (int group = 0; !is_labelled() && group < std::ssize(scene_.groups); ++group)
      if (layout_.clusters[group].overlaps(visible_)) paint_far_title(group);
  }

 private:
  Font zoomed(Font font) const { return font.scaled(detail_); }
  bool is_legible(Font font) const { return font.size * detail_ >= kSmallestText; }
  bool is_labelled() const { return detail_ >= kLabelledZoom; }
  /// From afar, text shrinks less than the rest.
  Font at_least(Font font, float size) const { return {font.face, std::max(zoomed(font).size, size)}; }
  float stroke(float width) const { return std::max(width * zoom_, 1.0F); }
  Rect snapped(const Rect& rect) const {
    const Rect r = camera_.to_window(rect);
    return {{std::round(r.min.x), std::round(r.min.y)}, {std::round(r.max.x), std::round(r.max.y)}};
  }

  /// Groups are grey where colour stands for time.
  Colour hue_of(int group) const {
    return overlay_.times != nullptr ? palette.faint : tint_of_group(frame_, scene_, group);
  }
  std::optional<double> pytorch_us(const Scene::Box& box) const {
    return overlay_.times != nullptr ? overlay_.times->slowest_us(box.nodes) : std::nullopt;
  }
  Colour warmth_of(double us) const { return warmth(overlay_.times->place_on_scale(us)); }

  bool holds(int box, std::optional<NodeId> node) const {
    return node && (scene_.box_of[*node] == box || scene_.boxes[box].nodes.front() == *node);
  }
  bool is_chosen(int group) const {
    const std::optional<int> launch = frame_.focus.launch;
    return launch && frame_.program.launches[*launch].group == group;
  }
  bool is_lit(int edge) const {
    const Scene::Edge& e = scene_.edges[edge];
    if (!hovered_.edge) return holds(e.from, frame_.focus.node) || holds(e.to, frame_.focus.node);
    // With views on show, an edge is in several pieces.
    const Scene::Edge& hovered = scene_.edges[*hovered_.edge];
    return e.producer == hovered.producer && e.consumer == hovered.consumer;
  }
  bool is_worth_drawing(int edge) const {
    if (detail_ >= kFramedZoom) return true;
    if (scene_.edges[edge].fused) return false;
    return detail_ >= kBoxedZoom || length(layout_.edges[edge].bounds.size()) * detail_ > kShortestFarEdge;
  }

  std::optional<double> time_of(const Scene::Group& group) const {
    double total = 0;
    for (int launch = group.first_launch; launch <= group.last_launch; ++launch) {
      const std::optional<double> time = frame_.figures.launches[launch].time_us;
      if (!time) return std::nullopt;
      total += *time;
    }
    return total;
  }

  /// Takes what it needs from the right of `area`.
  void paint_time(const Scene::Group& group, Rect& area, float font_size) const {
    const std::optional<double> time = time_of(group);
    if (!time || overlay_.times != nullptr) return;
    const Basis basis = frame_.figures.basis;
    const float width = paint_text(area, format_time(*time, basis), {Face::Regular, font_size},
                                   colour_of(basis), Align::Right);
    take_right(area, width + 5 * zoom_);
  }

  /// Paints the group's arrow and name on the left of `area`.
  void paint_title(int index, Rect area, Font font, Colour ink) const {
    const Scene::Group& group = scene_.groups[index];
    const Point middle = take_left(area, box_style::kHandleWidth * zoom_).centre() + Point{zoom_, 0};
    const auto corner = [&](float along, float across) {
      return to_imgui(middle + (group.collapsed ? Point{along, across} : Point{-across, along}) * zoom_);
    };
    ImGui::GetWindowDrawList()->AddTriangleFilled(corner(3.5F, 0), corner(-2.5F, 4), corner(-2.5F, -4),
                                                  hovered_.handle == index ? palette.text : ink);
    const bool is_cramped = area.size().x < 3 * px(font.size);
    paint_name(area, is_cramped ? std::to_string(group.first_launch) : title_of(group, frame_.program), font,
               ink);
  }

  void paint_group(int index) const {
    const bool chosen = is_chosen(index);
    Rect area = snapped(layout_.clusters[index]);
    if (detail_ < kFramedZoom) {
      const float strength = detail_ < kBoxedZoom ? 0.6F : 0.3F;
      return fill(area, mix(palette.canvas, hue_of(index), chosen ? 1 : strength));
    }
    const float rounding = is_labelled() ? 7 * zoom_ : 0;
    fill(area, mix(palette.canvas, hue_of(index), is_labelled() ? 0.13F : 0.25F), rounding);
    outline(area, mix(palette.canvas, hue_of(index), chosen || hovered_.group == index ? 1 : 0.5F), rounding,
            stroke(chosen ? 1.8F : 1));
    if (!is_labelled()) return;
    Rect title = take_top(area, (kTitleHeight - 4) * zoom_);  // clear of the badges of the top boxes
    take_right(title, 9 * zoom_);
    const Font font = at_least(box_style::kTitle, std::min(10.0F, kTitleHeight * detail_));
    if (title.size().x > 7 * px(font.size)) paint_time(scene_.groups[index], title, font.size);
    paint_title(index, title, font, mix(hue_of(index), palette.text, 0.3F));
  }

  /// Where boxes have no labels, a group that is large enough still has its name, over its top left corner.
  void paint_far_title(int index) const {
    const Rect area = snapped(layout_.clusters[index]);
    if (area.size().x < px(kNarrowestFarTitle) || area.size().y < px(kFarTitleFont.size)) return;
    const std::string title =
        elided(title_of(scene_.groups[index], frame_.program), kFarTitleFont, area.size().x - px(6));
    const Point corner = area.min - Point{0, px(5)};
    const Rect tag{corner, corner + Point{width_of(title, kFarTitleFont) + px(6), px(kFarTitleFont.size)}};
    fill(tag, mix(palette.canvas, hue_of(index), 0.25F));
    paint_text(tag, title, kFarTitleFont, palette.text, Align::Centre);
  }

  void paint_edge(int index, bool lit) {
    const Scene::Edge& edge = scene_.edges[index];
    const std::optional<int> group = scene_.boxes[edge.to].group;
    Colour colour = edge.fused && group ? mix(hue_of(*group), palette.dim, 0.3F) : palette.memory;
    if (!is_labelled() || overlay_.times != nullptr) colour = mix(colour, palette.canvas, 0.45F);
    if (lit) colour = hovered_.edge ? palette.accent : mix(colour, palette.text, 0.6F);
    const float width =
        (edge.fused ? 1.3F : memory_edge_width(edge.bytes)) + (lit && hovered_.edge ? 1.2F : 0);
    const float head = 5 + width;

    const Path& path = layout_.edges[index].path;
    // The line stops inside the arrowhead, whose tip would be blunt otherwise.
    const Point end = path.back() - Point{0.8F * head, 0};
    std::size_t count = path.size() - 1;
    while (count > 1 && path[count - 1].x > end.x && std::abs(path[count - 1].y - end.y) < head) --count;
    for (std::size_t i = 1; i <= count; ++i)
      extend_line(path[i - 1], i < count ? path[i] : end, colour, width);
    finish_line(colour, width);
    if (is_labelled() && visible_.contains(path.back()))
      arrowhead(camera_.to_window(path.back()), head * zoom_, colour);
  }

  /// Leaves out what is off screen or under a pixel. ImGui cannot draw a line of any length in one piece.
  void extend_line(Point from, Point to, Colour colour, float width) {
    const Rect piece{{std::min(from.x, to.x), std::min(from.y, to.y)},
                     {std::max(from.x, to.x), std::max(from.y, to.y)}};
    const bool in_sight = piece.overlaps(visible_);
    if ((!in_sight && !points_.empty()) || points_.size() > kLongestLine) finish_line(colour, width);
    if (!in_sight) return;
    if (points_.empty()) points_.push_back(to_imgui(camera_.to_window(from)));
    const Point at = camera_.to_window(to);
    if (std::abs(at.x - points_.back().x) + std::abs(at.y - points_.back().y) > px(is_labelled() ? 1.5F : 3))
      points_.push_back(to_imgui(at));
  }

  void finish_line(Colour colour, float width) {
    ImGui::GetWindowDrawList()->AddPolyline(points_.data(), static_cast<int>(points_.size()), colour, 0,
                                            stroke(width));
    points_.clear();
  }

  /// One label for each value that is in global memory.
  void paint_bytes() const {
    for (std::size_t index = 0; index < scene_.edges.size(); ++index) {
      const std::optional<Point> centre = layout_.edges[index].label;
      if (!centre || !visible_.contains(*centre)) continue;
      const std::string text = format_size(scene_.edges[index].bytes);
      const Point half{width_of(text, kBytesFont) / px(2) + 3, 7};
      const Rect area = snapped({*centre - half, *centre + half});
      fill(area, palette.control, 5 * zoom_);
      paint_text(area.grown(2), text, zoomed(kBytesFont), palette.text, Align::Centre);
    }
  }

  void paint_box(int index) const {
    const Scene::Box& box = scene_.boxes[index];
    const Rect area = snapped(layout_.boxes[index]);
    const Colour hue = box.group ? hue_of(*box.group) : palette.faint;
    const std::optional<double> time = pytorch_us(box);
    const bool marked = !overlay_.marked.empty() && overlay_.marked[index];
    const bool found = !overlay_.found.empty() && overlay_.found[index];
    const bool chosen = holds(index, frame_.focus.node) || holds(index, frame_.focus.other) ||
                        (box.collapsed && box.group && is_chosen(*box.group));
    if (!is_labelled()) {
      if (chosen || found) return fill(area.grown(px(1)), chosen ? palette.text : palette.warning);
      if (marked) return fill(area.grown(px(1)), palette.accent);
      if (time) return fill(area, warmth_of(*time));
      if (overlay_.times != nullptr) return fill(area, palette.control);
      if (detail_ >= kBoxedZoom || box.collapsed || !box.group) fill(area, mix(palette.canvas, hue, 0.7F));
      return;
    }

    // From afar a rounded corner is less than a pixel, and costs more than all the rest.
    const float rounding = is_legible(box_style::kName) ? (box.group && !box.is_view ? 5 : 11) * zoom_ : 0;
    const bool hovered = hovered_.box == index || (box.collapsed && hovered_.group == box.group);
    const bool is_tinted = box.group && !box.is_view && overlay_.times == nullptr;
    const Colour face = time ? warmth_of(*time) : is_tinted ? mix(palette.bar, hue, 0.16F) : palette.panel;
    const Colour rim = time ? mix(face, palette.text, hovered ? 0.7F : 0.2F)
                            : mix(face, hue,
                                  hovered         ? 1
                                  : box.collapsed ? 0.75F
                                                  : 0.55F);
    if (marked)
      outline(area.grown(std::max(3 * zoom_, px(2))), palette.accent, 1.5F * rounding, stroke(2.2F));
    if (found) fill(area.grown(std::max(2.5F * zoom_, px(2))), palette.warning, 1.6F * rounding);
    if (box.nodes.size() > 1) {
      const Point shift = Point{3, 3} * zoom_;
      fill({area.min + shift, area.max + shift}, rim, rounding);
    }
    fill(area, face, rounding);
    outline(area, chosen ? palette.text : rim, rounding, stroke(chosen ? 2 : 1));
    if (time) {
      paint_timed_labels(box, *time, area, ink_on(face));
    } else if (box.collapsed && box.group) {
      paint_collapsed_labels(box, *box.group, area);
    } else {
      paint_labels(box, area);
    }
    if (overlay_.times == nullptr) paint_marks(box, area);
    paint_badges(box, area);
  }

  /// Along the lower edge, clear of the text and of the lines that leave on the right.
  void paint_marks(const Scene::Box& box, Rect area) const {
    Point at{area.max.x - 6 * zoom_, area.max.y + 3 * zoom_};
    for (std::size_t mark = 0; mark < kMarkCount; ++mark) {
      if (!box.marks[mark]) continue;
      const MarkStyle& style = style_of(static_cast<Mark>(mark));
      badge(at, 6.5F * zoom_, style.icon, style.colour);
      at.x -= 15 * zoom_;
    }
  }

  /// Along the upper edge: for each kind the first, and how many more there are.
  void paint_badges(const Scene::Box& box, Rect area) const {
    // From afar a tag has no text, and keeps below the group's title, which is then drawn larger than life.
    const float rise = is_legible(kBadgeFont) ? 8 : 2;
    Rect strip{area.min + Point{2, -rise} * zoom_, {area.max.x + 20 * zoom_, area.min.y + 3 * zoom_}};
    for (const Badges* layer : {&picture_.decided, &overlay_.badges}) {
      const std::vector<const Badge*> badges = badges_on(box, *layer);
      if (badges.empty()) continue;
      const Badge& first = *badges.front();
      const auto more =
          std::ranges::count_if(badges, [&](const Badge* each) { return each->text != first.text; });
      const Font font = zoomed(kBadgeFont);
      const std::string rest = more > 0 ? fmt::format(" +{}", more) : "";
      const float room = std::min(kWidestBadge * zoom_, strip.size().x - 8 * zoom_) - width_of(rest, font);
      // Of "knob=value", the knob alone says more than a piece of both.
      const std::size_t kept = width_of(first.text, font) <= room ? first.text.size() : first.text.find('=');
      const std::string text = elided(first.text.substr(0, kept), font, room) + rest;
      const Rect tag = take_left(strip, width_of(text, font) + 8 * zoom_);
      const Colour face = first.tint ? tint(*first.tint) : palette.accent;
      fill(tag, face, 4 * zoom_);
      if (is_legible(kBadgeFont)) paint_text(tag, text, font, ink_on(face), Align::Centre);
      take_left(strip, 3 * zoom_);
    }
  }

  /// From afar a box has one line, in larger type.
  Font far_font() const { return at_least(box_style::kName, std::min(10.5F, 27 * detail_)); }

  void paint_collapsed_labels(const Scene::Box& box, int group, Rect area) const {
    if (!is_legible(box_style::kDetail)) {
      // The box's colour says as much as the prefix does.
      paint_text(area.grown(-2 * zoom_), brief_name(box.name), far_font(), palette.text, Align::Centre);
      return;
    }
    take_right(area, box_style::kPadding * zoom_);
    paint_title(group, take_top(area, (kTitleHeight - 3) * zoom_), zoomed(box_style::kTitle),
                mix(hue_of(group), palette.text, 0.3F));
    take_left(area, box_style::kPadding * zoom_);
    Rect details = take_top(area, 15 * zoom_);
    paint_time(scene_.groups[group], details, zoomed(box_style::kDetail).size);
    paint_text(details, box.shape, zoomed(box_style::kDetail), palette.dim);
  }

  void paint_timed_labels(const Scene::Box& box, double us, Rect area, Colour ink) const {
    if (!is_legible(box_style::kDetail)) {
      const Rect inside = area.grown(-2 * zoom_);
      paint_text(inside, shortened(brief_name(box.name), far_font(), inside.size().x), far_font(), ink,
                 Align::Centre);
      return;
    }
    take_right(area, (box_style::kPadding - 3) * zoom_);
    take_top(area, box.collapsed ? 0 : 3 * zoom_);
    Rect top = take_top(area, (box.collapsed ? kTitleHeight - 3 : 17) * zoom_);
    take_left(area, (box_style::kPadding - 1) * zoom_);
    if (box.collapsed && box.group) {
      paint_title(*box.group, top, zoomed(box_style::kTitle), ink);
    } else {
      top.min.x = area.min.x;
      paint_name(top, box.name, zoomed(box_style::kName), ink);
    }
    const Font font = zoomed(box_style::kDetail);
    const std::string time = format_time(us, Basis::Measured);
    const std::string owned = "PyTorch " + time;
    paint_text(take_top(area, 15 * zoom_), width_of(owned, font) <= area.size().x ? owned : time, font, ink);
  }

  void paint_labels(const Scene::Box& box, Rect area) const {
    area = {area.min + Point{box_style::kPadding - 1, 3} * zoom_,
            area.max - Point{box_style::kPadding - 3, 3} * zoom_};
    const Colour ink = box.is_view ? palette.dim : palette.text;
    if (!is_legible(box_style::kDetail)) {
      const Font font = far_font();
      const bool name_says_more = !box.group || width_of(box.name, font) <= area.size().x;
      paint_text(area, name_says_more ? shortened(box.name, font, area.size().x) : box.op, font, ink,
                 Align::Centre);
      return;
    }
    const Font detail = zoomed(box_style::kDetail);
    Rect top = take_top(area, 17 * zoom_);
    const std::string_view op = op_beside_name(box);
    Rect name = top;
    if (!op.empty()) take_right(name, std::min(width_of(op, detail) + 7 * zoom_, top.size().x * 0.6F));
    take_left(top, paint_name(name, box.name, zoomed(box_style::kName), ink) + 5 * zoom_);
    paint_text(top, op, detail, box.group ? mix(hue_of(*box.group), palette.text, 0.35F) : palette.faint);
    paint_text(area, box.shape, detail, palette.dim);
  }

  const Frame& frame_;
  const Picture& picture_;
  const Camera& camera_;
  const Overlay& overlay_;
  const Scene& scene_ = picture_.scene;
  const Layout& layout_ = picture_.layout;
  const Hit& hovered_ = overlay_.hovered;
  Rect visible_ = camera_.visible().grown(kLabelWidth);
  float zoom_ = camera_.zoom;
  float detail_ = zoom_ / px(1);  ///< The zoom before px().
  std::vector<ImVec2> points_;
};

}  // namespace

Colour tint_of_group(const Frame& frame, const Scene& scene, int group) {
  const int launch = scene.groups[group].first_launch;
  return launch < 0 ? palette.faint : tint(frame.tints.of(frame.program.launches[launch]));
}

void paint_graph(const Frame& frame, const Picture& picture, const Camera& camera, const Overlay& overlay) {
  Painter(frame, picture, camera, overlay).paint();
}

std::vector<const Badge*> badges_on(const Scene::Box& box, const Badges& badges) {
  std::vector<const Badge*> found;
  for (const NodeId node : box.nodes)
    for (auto [at, end] = badges.equal_range(node); at != end; ++at) found.push_back(&at->second);
  return found;
}

}  // namespace fusescope::gui
