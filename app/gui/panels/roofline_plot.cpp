#include "app/gui/panels/roofline_plot.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "app/gui/widgets/controls.h"

namespace fusescope::gui {
namespace {

constexpr float kRoofDotRadius = 4.5F;
constexpr float kRoofLabelHeight = 16;
constexpr std::size_t kFewRoofPoints = 12;  ///< With more, their joins are fainter.
constexpr float kNarrowestRoofView = 0.15F;

/// An axis, by the logarithms of its ends.
struct Decades {
  double low = HUGE_VAL;
  double high = -HUGE_VAL;

  /// With `margin` decades to spare on each side.
  void include(double value, double margin) {
    low = std::min(low, std::log10(value) - margin);
    high = std::max(high, std::log10(value) + margin);
  }
  float share(double value) const { return static_cast<float>((std::log10(value) - low) / (high - low)); }
  Decades part(Span view) const {
    return {low + (high - low) * view.start, low + (high - low) * (view.start + view.width)};
  }
  /// Powers of ten, and with room to spare 2 and 5 times them. There are about `most` at most.
  std::vector<double> ticks(float most) const {
    const double crowding = (high - low) / std::max(most, 1.0F);
    std::vector<double> values;
    for (int power = static_cast<int>(std::floor(low)); power <= high;
         power += static_cast<int>(std::ceil(crowding))) {
      for (const double digit : {1, 2, 5}) {
        const double value = digit * std::pow(10.0, power);
        if ((digit == 1 || crowding < 0.2) && share(value) >= 0 && share(value) <= 1) values.push_back(value);
      }
    }
    return values;
  }
};

struct FlatRoof {
  std::string_view name;
  double rate = 0;
};

struct RoofScale {
  Rect plot;
  Decades across;
  Decades up;

  Point at(double intensity, double rate) const {
    return {plot.min.x + plot.size().x * across.share(intensity),
            plot.max.y - plot.size().y * up.share(rate)};
  }
  Point at(const RoofPoint& point) const { return at(point.intensity(), point.rate()); }
};

/// From the lowest up. Those of the tensor cores are left out unless a kernel uses them.
std::vector<FlatRoof> flat_roofs(const Roofline& roofline) {
  std::vector<FlatRoof> roofs;
  for (const Pipe pipe : {Pipe::Fp32, Pipe::Tensor16, Pipe::Tensor8}) {
    const bool is_used =
        pipe == Pipe::Fp32 || std::ranges::count(roofline.points, pipe, &RoofPoint::pipe) > 0;
    if (is_used && roofline.roofs.peak(pipe) > 0) roofs.push_back({name_of(pipe), roofline.roofs.peak(pipe)});
  }
  return roofs;
}

RoofScale roof_scale(const Roofline& roofline, const std::vector<FlatRoof>& flats, Rect plot) {
  RoofScale scale{plot};
  const double bandwidth = roofline.roofs.bytes;
  const auto include = [&](double intensity, double rate) {
    scale.across.include(intensity, 0.6);
    scale.up.include(rate, 0.3);
  };
  for (const FlatRoof& roof : flats) include(roof.rate / bandwidth, roof.rate);
  for (const auto* points : {&roofline.points, &roofline.baseline_points}) {
    for (const RoofPoint& point : *points) {
      if (!point.has_place()) continue;
      include(point.intensity(), point.rate());
      if (flats.empty()) include(point.intensity(), point.intensity() * bandwidth);
    }
  }
  scale.up.high += (scale.up.high - scale.up.low) * px(kRoofLabelHeight) / plot.size().y;
  return scale;
}

void paint_roof_axes(const RoofScale& scale, Rect gutter, Rect axis) {
  const Rect plot = scale.plot;
  fill(plot, palette.canvas, px(3));
  for (const double rate : scale.up.ticks(plot.size().y / px(20))) {
    const float y = std::round(scale.at(1, rate).y);
    fill({{plot.min.x, y}, {plot.max.x, y + 1}}, palette.line);
    paint_text({{gutter.min.x, y}, {gutter.max.x - px(6), y}}, format_count(rate), font::kFine, palette.dim,
               Align::Right);
  }
  take_right(axis, paint_text(axis, "operations a byte", font::kFine, palette.faint, Align::Right));
  for (const double intensity : scale.across.ticks(plot.size().x / px(50))) {
    const float x = std::round(scale.at(intensity, 1).x);
    fill({{x, plot.min.y}, {x + 1, plot.max.y}}, palette.line);
    if (x + px(22) < axis.max.x)
      paint_text({{x - px(24), axis.min.y}, {x + px(24), axis.max.y}}, format_count(intensity), font::kFine,
                 palette.dim, Align::Centre);
  }
}

/// The slope's label goes in the top left corner, where no kernel can be.
void paint_roofs(const RoofScale& scale, double bandwidth, const std::vector<FlatRoof>& flats, bool on_gpu) {
  const double left = std::pow(10.0, scale.across.low);
  const double right = std::pow(10.0, scale.across.high);
  const double knee = flats.empty() ? right : flats.back().rate / bandwidth;
  Rect corner = scale.plot.grown(-px(6));
  fill({corner.min, corner.min + Point{px(150), px(2 * kRoofLabelHeight)}}, palette.canvas);
  paint_text(take_top(corner, px(kRoofLabelHeight)), "operations a second", font::kFine, palette.faint);
  paint_text(take_top(corner, px(kRoofLabelHeight)),
             fmt::format("copy {}B/s, {}", format_count(bandwidth), on_gpu ? "measured" : "assumed"),
             font::kFine, palette.accent);
  line(scale.at(left, left * bandwidth), scale.at(knee, knee * bandwidth), palette.accent, px(2));
  for (const FlatRoof& roof : flats) {
    const Point start = scale.at(roof.rate / bandwidth, roof.rate);
    if (start.x > scale.plot.max.x) continue;
    const float y = std::round(start.y);
    fill({{start.x, y - 1}, {scale.plot.max.x, y + 1}}, palette.dim);
    // Kernels come close under the highest roof, and pass through the lower one.
    const float top = &roof == &flats.back() ? y - px(kRoofLabelHeight + 1) : y + px(2);
    paint_text({{scale.plot.min.x, top}, {scale.plot.max.x - px(6), top + px(kRoofLabelHeight)}},
               fmt::format("{} {}OP/s, nominal", roof.name, format_count(roof.rate)), font::kFine,
               palette.dim, Align::Right);
  }
}

void paint_joins(const Roofline& roofline, const RoofScale& scale, const RoofPoint& point, Colour ink) {
  for (const int index : point.before) {
    const RoofPoint& earlier = roofline.baseline_points[index];
    if (point.has_place() && earlier.has_place()) line(scale.at(earlier), scale.at(point), ink, px(1));
  }
}

void paint_baseline_points(const Roofline& roofline, const RoofScale& scale, std::optional<int> selected) {
  const Colour ink = roofline.points.size() > kFewRoofPoints ? palette.hover : palette.faint;
  for (const RoofPoint& point : roofline.points) paint_joins(roofline, scale, point, ink);
  if (selected) paint_joins(roofline, scale, roofline.points[*selected], palette.text);
  for (const RoofPoint& point : roofline.baseline_points)
    if (point.has_place()) paint_roof_marker(scale.at(point), palette.dim, RoofMarker::Baseline);
}

/// A point gets its launch's number where that covers no other point or number.
void paint_current_points(const Roofline& roofline, const Tints& tints, const RoofScale& scale,
                          std::optional<int> selected) {
  const RoofMarker marker = roofline.basis == Basis::Estimate ? RoofMarker::Estimate : RoofMarker::Measured;
  const auto ink = [&](const RoofPoint& point) {
    return roofline.basis == Basis::Stale ? palette.faint
                                          : tint(tints.of(roofline.program->launches[point.launch]));
  };
  std::map<std::pair<long, long>, const RoofPoint*> by_pixel;  // a model's equal layers fall on each other
  for (const RoofPoint& point : roofline.points) {
    if (!point.has_place()) continue;
    const Point at = scale.at(point) * (1 / px(2));
    by_pixel.emplace(std::pair(std::lround(at.x), std::lround(at.y)), &point);
  }
  std::vector<Rect> taken;
  for (const auto& [pixel, point] : by_pixel) {
    const Point at = scale.at(*point);
    paint_roof_marker(at, ink(*point), marker);
    taken.push_back(Rect{at, at}.grown(px(kRoofDotRadius)));
  }
  for (const auto& [pixel, point] : by_pixel) {
    const std::string number = std::to_string(point->launch);
    const Point corner = scale.at(*point) + Point{px(kRoofDotRadius + 3), px(-1)};
    const Rect label{corner, corner + Point{width_of(number, font::kHeading) + 1, px(12)}};
    if (std::ranges::any_of(taken, [&](const Rect& other) { return other.overlaps(label); })) continue;
    paint_text(label, number, font::kHeading, ink(*point));
    taken.push_back(label);
  }
  if (!selected || !roofline.points[*selected].has_place()) return;
  const RoofPoint& chosen = roofline.points[*selected];
  paint_roof_marker(scale.at(chosen), ink(chosen), marker);
  ImGui::GetWindowDrawList()->AddCircle(to_imgui(scale.at(chosen)), px(kRoofDotRadius + 3), palette.text, 0,
                                        px(2));
}

void steer_roof_view(RoofView& view, const PlotMouse& mouse, Rect plot) {
  const Point size = plot.size();
  view.across.pan(-mouse.drag.x / size.x);
  view.up.pan(mouse.drag.y / size.y);
  if (mouse.zoom == 1) return;
  view.across.zoom(mouse.zoom, kNarrowestRoofView, (mouse.position.x - plot.min.x) / size.x);
  view.up.zoom(mouse.zoom, kNarrowestRoofView, (plot.max.y - mouse.position.y) / size.y);
}

std::optional<RoofPick> nearest_point(const Roofline& roofline, const RoofScale& scale, Point mouse) {
  std::optional<RoofPick> pick;
  float nearest = px(2 * kRoofDotRadius);
  for (const bool of_baseline : {false, true}) {
    const std::vector<RoofPoint>& points = of_baseline ? roofline.baseline_points : roofline.points;
    for (int i = 0; i < std::ssize(points); ++i) {
      if (!points[i].has_place()) continue;
      // A current point lies over the baseline's.
      const float away = length(scale.at(points[i]) - mouse) + (of_baseline ? px(3) : 0);
      if (away >= nearest) continue;
      nearest = away;
      pick = RoofPick{i, of_baseline};
    }
  }
  return pick;
}

}  // namespace

void paint_roof_marker(Point at, Colour colour, RoofMarker marker) {
  ImDrawList& list = *ImGui::GetWindowDrawList();
  const float radius = px(kRoofDotRadius);
  switch (marker) {
    case RoofMarker::Measured: return list.AddCircleFilled(to_imgui(at), radius, colour, 12);
    case RoofMarker::Estimate: return list.AddCircle(to_imgui(at), radius, colour, 12, px(1.5F));
    case RoofMarker::Baseline: return list.AddNgon(to_imgui(at), 1.4F * radius, colour, 4, px(1.3F));
  }
}

std::optional<RoofPick> draw_roofline_plot(const Roofline& roofline, const Tints& tints,
                                           std::optional<int> selected, bool on_gpu, RoofView& view,
                                           Rect area) {
  const Rect gutter = take_left(area, px(52));
  const Rect axis = take_bottom(area, px(20));
  if (area.size().x < px(120) || area.size().y < px(60)) {
    hint(area, "Drag the divider up for more room.");
    return std::nullopt;
  }
  const PlotMouse mouse = plot_hotspot("roofline", area);
  steer_roof_view(view, mouse, area);
  const std::vector<FlatRoof> flats = flat_roofs(roofline);
  const RoofScale whole = roof_scale(roofline, flats, area);
  const RoofScale scale{area, whole.across.part(view.across), whole.up.part(view.up)};
  paint_roof_axes(scale, gutter, axis);
  ImGui::PushClipRect(to_imgui(area.min), to_imgui(area.max), true);
  paint_roofs(scale, roofline.roofs.bytes, flats, on_gpu);
  paint_baseline_points(roofline, scale, selected);
  paint_current_points(roofline, tints, scale, selected);
  ImGui::PopClipRect();

  if (!mouse.hovered) return std::nullopt;
  std::optional<RoofPick> pick = nearest_point(roofline, scale, mouse.position);
  if (pick) pick->clicked = mouse.clicked;
  return pick;
}

}  // namespace fusescope::gui
