#include "app/gui/panels/graph_minimap.h"

#include "app/gui/widgets/controls.h"

namespace fusescope::gui {
namespace {

constexpr Point kLargestMinimap{190, 130};
constexpr float kMinimapShare = 0.24F;  ///< Of the canvas, each way.
constexpr float kMinimapBorder = 5;
constexpr float kMinimapInset = 8;

Rect no_smaller_than(float side, Rect rect) {
  const Point half = Point{std::max(rect.size().x, side), std::max(rect.size().y, side)} * 0.5F;
  return {rect.centre() - half, rect.centre() + half};
}

}  // namespace

std::optional<Camera> minimap_camera(const Layout& layout, const Camera& main) {
  if (layout.boxes.empty() || main.visible().grown(1).contains(Rect{{}, layout.size})) return std::nullopt;
  const Point room = main.viewport.size() * kMinimapShare;
  const float zoom = std::min(std::min(room.x, px(kLargestMinimap.x)) / layout.size.x,
                              std::min(room.y, px(kLargestMinimap.y)) / layout.size.y);
  const Point corner = main.viewport.grown(-px(kMinimapInset + kMinimapBorder)).max;
  const Rect area = Rect{corner - layout.size * zoom, corner}.grown(px(kMinimapBorder));
  return Camera{.viewport = area, .centre = layout.size * 0.5F, .zoom = zoom};
}

void draw_minimap(const Frame& frame, const Picture& picture, const Camera& minimap, const Overlay& overlay,
                  Navigator& navigator) {
  const Rect area = minimap.viewport;
  hotspot("minimap", area);
  if (ImGui::IsItemActive())
    navigator.centre_on(minimap.to_layout(area.nearest(from_imgui(ImGui::GetMousePos()))));

  fill(area, palette.panel, px(4));
  outline(area, ImGui::IsItemHovered() ? palette.dim : palette.faint, px(4), 1);
  const Layout& layout = picture.layout;
  for (int group = 0; group < std::ssize(layout.clusters); ++group)
    fill(no_smaller_than(1, minimap.to_window(layout.clusters[group])),
         mix(palette.panel,
             overlay.times != nullptr ? palette.hover : tint_of_group(frame, picture.scene, group), 0.55F));
  for (std::size_t box = 0; overlay.times != nullptr && box < layout.boxes.size(); ++box) {
    if (const std::optional<double> time = overlay.times->slowest_us(picture.scene.boxes[box].nodes))
      fill(no_smaller_than(1, minimap.to_window(layout.boxes[box])),
           warmth(overlay.times->place_on_scale(*time)));
  }
  for (std::size_t box = 0; box < overlay.found.size(); ++box)
    if (overlay.found[box])
      fill(no_smaller_than(px(3), minimap.to_window(layout.boxes[box])), palette.warning);

  const Rect view = no_smaller_than(px(6), minimap.to_window(navigator.camera().visible()));
  outline({area.nearest(view.min), area.nearest(view.max)}, palette.text, px(1), px(1.5F));
}

}  // namespace fusescope::gui
