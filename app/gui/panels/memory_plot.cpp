#include "app/gui/panels/memory_plot.h"

#include <fmt/core.h>

#include <cmath>
#include <numeric>
#include <span>
#include <utility>

#include "app/gui/model/names.h"
#include "app/gui/widgets/controls.h"
#include "engine/program/workspace.h"

namespace fusescope::gui {
namespace {

constexpr float kThinRow = 12;  ///< Too thin for text.
constexpr float kRoomyRow = 17;
constexpr float kGutterWidth = 132;

/// Where the launches are, from left to right.
struct LaunchAxis {
  float origin = 0;
  float pitch = 0;

  float x(float launch) const { return std::round(origin + launch * pitch); }
  Rect column(int launch, Rect rows) const {
    return {{x(static_cast<float>(launch)), rows.min.y}, {x(static_cast<float>(launch + 1)), rows.max.y}};
  }
};

/// Each band's share by size, except that the inputs cannot crowd the arena out.
std::vector<float> band_shares(const MemoryMap& map) {
  constexpr float kLeastArenaShare = 0.25F;
  std::vector<float> shares(map.bands.begin(), map.bands.end());
  const auto inputs_start = shares.begin() + (map.storages[0].input ? 0 : map.storages[0].end_band);
  const float arena = std::accumulate(shares.begin(), inputs_start, 0.0F);
  const float inputs = std::accumulate(inputs_start, shares.end(), 0.0F);
  const float arena_share = arena > 0 ? std::max(arena / (arena + inputs), kLeastArenaShare) : 0;
  for (float& share : std::span(shares.begin(), inputs_start)) share *= arena_share / arena;
  for (float& share : std::span(inputs_start, shares.end())) share *= (1 - arena_share) / inputs;
  return shares;
}

/// The top of each band, and the bottom of the last. Bands have a least height, and share the rest by size.
std::vector<float> band_edges(const MemoryMap& map, float top, float height) {
  const std::vector<float> shares = band_shares(map);
  // Padding between buffers needs no room of its own.
  std::vector<bool> starts_buffer(map.bands.size());
  for (const MemoryMap::Block& block : map.blocks) starts_buffer[block.first_band] = true;
  const auto floors = static_cast<float>(std::ranges::count(starts_buffer, true));
  // Where the names cannot fit anyway, sizes matter more.
  const float even = height / floors;
  const float least = std::min(px(kRoomyRow), even * std::min(0.3F + 0.55F * even / px(kThinRow + 2), 0.85F));
  std::vector<float> edges{top};
  for (std::size_t band = 0; band < map.bands.size(); ++band)
    edges.push_back(edges.back() + (starts_buffer[band] ? least : 0) +
                    (height - least * floors) * shares[band]);
  for (float& edge : edges) edge = std::round(edge);
  return edges;
}

void paint_gutter_label(Rect area, std::string_view name, const std::string& size, Colour colour) {
  if (area.size().y < px(kThinRow)) return;
  take_right(area, px(8));
  take_right(area, paint_text(area, size, font::kFine, palette.faint, Align::Right) + px(4));
  paint_name(area, name, font::kFine, colour);
}

/// Inputs whose rows are too thin for their names share one label.
void paint_storages(const Program& program, const MemoryMap& map, const std::vector<float>& edges,
                    Rect gutter) {
  const auto is_thin = [&](const MemoryMap::Storage& storage) {
    return storage.input && edges[storage.end_band] - edges[storage.first_band] < px(kThinRow);
  };
  for (auto first = map.storages.begin(), end = first; first != map.storages.end(); first = end) {
    end = is_thin(*first) ? std::find_if_not(first, map.storages.end(), is_thin) : first + 1;
    const Rect row{{gutter.min.x, std::max(edges[first->first_band], gutter.min.y)},
                   {gutter.max.x, std::min(edges[(end - 1)->end_band], gutter.max.y)}};
    if (row.size().y < px(kThinRow)) continue;
    std::int64_t bytes = 0;
    for (auto storage = first; storage != end; ++storage) bytes += storage->bytes;
    std::string name = first->input ? program.buffers[*first->input].name : "arena";
    if (end - first > 1) name = fmt::format("{} inputs", end - first);
    fill({row.min - Point{0, 1}, {row.max.x, row.min.y}}, palette.line);
    paint_gutter_label(row, name, format_size(bytes), first->input ? palette.dim : palette.text);
  }
}

void paint_launch_columns(const Frame& frame, const LaunchAxis& columns, Rect plot, Rect axis) {
  const float label_room = px(frame.program.launches.size() > 100 ? 44 : 24);
  const int step = static_cast<int>(round_step(std::max(label_room / columns.pitch, 1.0F)));
  for (int launch = 0; launch < std::ssize(frame.program.launches); ++launch) {
    const Rect column = columns.column(launch, plot);
    if (!column.overlaps(plot)) continue;
    if (frame.focus.launch == launch) {
      fill(column, mix(palette.panel, palette.chosen, 0.45F));
    } else if (launch % 2 == 0 && step == 1) {
      fill(column, mix(palette.panel, palette.canvas, 0.6F));
    }
    if (launch % step != 0) continue;
    const Launch& named = frame.program.launches[launch];
    const bool roomy = columns.pitch > px(70);
    const std::string text = roomy ? launch_title(frame.program, launch) : std::to_string(launch);
    Rect label = columns.column(launch, axis);
    const float half = roomy ? columns.pitch / 2 - px(3) : width_of(text, font::kFine) / 2 + 1;
    label = {{label.centre().x - half, label.min.y}, {label.centre().x + half, label.max.y}};
    if (!roomy && (label.min.x < axis.min.x || label.max.x > axis.max.x)) continue;
    label = {{std::max(label.min.x, axis.min.x), label.min.y},
             {std::min(label.max.x, axis.max.x), label.max.y}};
    paint_text(label, text, font::kFine, step == 1 ? tint(frame.tints.of(named)) : palette.dim,
               Align::Centre);
  }
}

/// The arena's live bytes on top of the inputs'. Launches that share a pixel show as the highest of them.
void paint_live_bytes(const Residency& residency, const LaunchAxis& columns, Rect area) {
  const float scale = (area.size().y - px(4)) /
                      static_cast<float>(std::max<std::int64_t>(residency.total(residency.peak), 1));
  const auto level = [&](std::int64_t bytes) {
    return std::round(area.max.y - static_cast<float>(bytes) * scale);
  };
  int highest = 0;
  for (int launch = 0; launch < std::ssize(residency.arena_bytes); ++launch) {
    if (residency.total(launch) > residency.total(highest)) highest = launch;
    Rect bar = columns.column(launch, area);
    if (bar.size().x == 0) continue;
    const int shown = std::exchange(highest, launch + 1);
    if (!bar.overlaps(area)) continue;
    bar.min.y = level(residency.total(shown));
    fill(bar, mix(palette.panel, palette.accent, shown == residency.peak ? 0.55F : 0.3F));
    fill({{bar.min.x, level(residency.input_bytes[shown])}, bar.max},
         mix(palette.panel, palette.faint, 0.4F));
    fill({bar.min, {bar.max.x, bar.min.y + std::round(px(1.4F))}}, palette.accent);
  }
}

/// A bar for each launch that takes any. They all share one allocation, outside the arena.
void paint_workspace(const Program& program, const LaunchAxis& columns, Rect row) {
  const auto most = static_cast<float>(workspace_bytes(program));
  for (int launch = 0; launch < std::ssize(program.launches); ++launch) {
    const auto bytes = static_cast<float>(program.launches[launch].facts.workspace_bytes);
    Rect bar = columns.column(launch, row);
    if (bytes == 0 || bar.max.x < row.min.x || bar.min.x > row.max.x) continue;
    bar = bar.size().x > px(12) ? Rect{bar.min + Point{px(2), 0}, bar.max - Point{px(2), 0}} : bar;
    bar.max.x = std::max(bar.max.x, bar.min.x + 1);
    bar.min.y = std::round(row.max.y - std::max(px(2), row.size().y * bytes / most));
    fill(bar, mix(palette.panel, palette.library, 0.58F));
  }
}

void mark_most_alive(const Residency& residency, const LaunchAxis& columns, Rect curve, Rect plot) {
  const float x = columns.x(static_cast<float>(residency.peak) + 0.5F);
  if (x < plot.min.x || x > plot.max.x) return;
  for (float y = curve.min.y; y < curve.max.y + px(6); y += px(5))
    fill({{x, y}, {x + 1, y + px(3)}}, palette.text);
  constexpr std::string_view kLabel = "most alive";
  const float room = width_of(kLabel, font::kFine) + px(8);
  const bool on_left = x + room > plot.max.x;
  const Point corner{on_left ? x - room : x + px(5), curve.max.y - px(15)};
  paint_text({corner, corner + Point{room - px(5), px(13)}}, kLabel, font::kFine, palette.text,
             on_left ? Align::Right : Align::Left);
}

Rect place_of(const MemoryMap::Block& block, const LaunchAxis& columns, const std::vector<float>& edges) {
  const Point corner{columns.x(block.start), edges[block.first_band]};
  const float gap = edges[block.end_band] - corner.y > 4 ? 1 : 0;
  // A row thinner than a pixel may get none: to round them all up would show memory as fuller than it is.
  return {corner, {std::max(columns.x(block.end), corner.x + 1), edges[block.end_band] - gap}};
}

Colour hue_of(const Frame& frame, const Buffer& buffer, Rect area) {
  if (buffer.role == BufferRole::Input) return buffer.donated ? palette.donated : palette.faint;
  return area.size().y < px(3)
             ? palette.accent
             : tint(frame.tints.of(frame.program.launches[buffer.first]));  // or it is noise
}

void paint_block(const Frame& frame, const Buffer& buffer, Rect area, Rect boxes) {
  const Colour hue = hue_of(frame, buffer, area);
  const bool roomy = area.size().y >= px(kThinRow) && area.size().x >= px(14);
  const float rounding = roomy ? px(3) : 0;
  fill(area, mix(palette.panel, hue, roomy ? 0.3F : 0.58F), rounding);
  if (const float size = std::min({px(9), area.size().y * 0.8F, area.size().x});
      buffer.inplace_of && size >= px(4))
    arrowhead({area.min.x + size, area.centre().y}, size, palette.warning);
  if (!roomy) return;
  outline(area, mix(palette.panel, hue, 0.8F), rounding, 1);

  Rect label{
      {std::max(area.min.x, boxes.min.x) + px(buffer.inplace_of ? 12 : 6), std::max(area.min.y, boxes.min.y)},
      {std::min(area.max.x, boxes.max.x) - px(4), std::min(area.max.y, boxes.max.y)}};
  if (label.size().y < px(kThinRow) || label.size().x < px(24)) return;
  take_left(label, paint_name(label, buffer.name, font::kFine, palette.text) + px(6));
  std::string note = buffer.role == BufferRole::Input ? "input" : format_size(buffer.bytes);
  if (buffer.role == BufferRole::Output) note += ", output";
  if (buffer.donated) note += ", donated";
  if (width_of(note, font::kFine) < label.size().x) paint_text(label, note, font::kFine, palette.dim);
}

/// A dotted line from a dead buffer to the one that takes its bytes, at an address that both have.
void paint_reuse(Rect dead, Rect successor, Rect boxes, Colour colour) {
  const float y =
      std::round((std::max(dead.min.y, successor.min.y) + std::min(dead.max.y, successor.max.y)) / 2);
  if (y < boxes.min.y || y > boxes.max.y) return;
  const float dot = std::round(px(2));
  for (float x = std::min(successor.min.x, boxes.max.x); x > std::max(dead.max.x, boxes.min.x);
       x -= 2.5F * dot)
    fill({{x - dot, y - 1}, {x, y - 1 + std::round(px(1.4F))}}, colour);
  ImGui::GetWindowDrawList()->AddCircleFilled({successor.min.x, y}, px(3), colour);
}

/// Links of reuse, where there is room; and those of the `lit` block, with an outline around its chain.
void paint_links(const Program& program, const MemoryMap& map, const std::vector<Rect>& places, Rect boxes,
                 std::optional<int> lit) {
  for (int index = 0; index < std::ssize(map.blocks); ++index) {
    const MemoryMap::Block& block = map.blocks[index];
    const Rect place = places[index];
    if (block.reuses && !program.buffers[block.buffer].inplace_of) {
      const bool is_lit = index == lit || block.reuses == lit;
      if (is_lit || (place.size().y >= px(kThinRow) && place.size().x >= px(24)))
        paint_reuse(places[*block.reuses], place, boxes, is_lit ? palette.text : palette.dim);
    }
    if (lit && index != lit && block.chain == map.blocks[*lit].chain)
      outline(place, palette.warning, px(3), px(1.5F));
  }
}

void describe_block(const Program& program, const MemoryMap& map, const MemoryMap::Block& block) {
  const Buffer& buffer = program.buffers[block.buffer];
  std::string text = fmt::format("{}, {}\nAlive from launch {} to {}.", to_string(buffer.type),
                                 format_size(buffer.bytes), buffer.first, buffer.last);
  if (buffer.inplace_of) {
    text += fmt::format("\nIt overwrites '{}' in place.", program.buffers[*buffer.inplace_of].name);
  } else if (block.reuses) {
    text += fmt::format("\nIt reuses bytes of '{}', which is dead by then.",
                        program.buffers[map.blocks[*block.reuses].buffer].name);
  }
  tooltip(buffer.name, text);
}

void describe_column(const Program& program, const Residency& residency, int launch) {
  const std::int64_t workspace = program.launches[launch].facts.workspace_bytes;
  tooltip(
      launch_title(program, launch),
      fmt::format(
          "{} alive: {} in inputs, and {} in the arena.{}", format_size(residency.total(launch)),
          format_size(residency.input_bytes[launch]), format_size(residency.arena_bytes[launch]),
          workspace > 0 ? fmt::format("\nIt may also take {} of workspace.", format_size(workspace)) : ""),
      "Scroll to zoom, and drag to pan.");
}

std::optional<int> block_of(const MemoryMap& map, std::optional<BufferId> buffer) {
  const auto found =
      std::ranges::find_if(map.blocks, [&](const MemoryMap::Block& block) { return block.buffer == buffer; });
  return found != map.blocks.end() ? std::optional(static_cast<int>(found - map.blocks.begin()))
                                   : std::nullopt;
}

/// Returns the block under the mouse.
std::optional<int> paint_blocks(const Frame& frame, const MemoryMap& map, const std::vector<Rect>& places,
                                Rect boxes, const PlotMouse& mouse) {
  const bool points = mouse.hovered && boxes.contains(mouse.position);
  std::optional<int> pointed;
  ImGui::PushClipRect(to_imgui(boxes.min), to_imgui(boxes.max), true);
  for (int index = 0; index < std::ssize(map.blocks); ++index) {
    if (places[index].size().y == 0 || !places[index].overlaps(boxes)) continue;
    paint_block(frame, frame.program.buffers[map.blocks[index].buffer], places[index], boxes);
    if (points && places[index].contains(mouse.position)) pointed = index;
  }
  const std::optional<int> selected = block_of(map, frame.focus.buffer);
  paint_links(frame.program, map, places, boxes, pointed ? pointed : selected);
  if (selected) outline(places[*selected], palette.text, px(3), px(2));
  ImGui::PopClipRect();
  return pointed;
}

}  // namespace

void MemoryPlot::follow_mouse(const Frame& frame, const MemoryMap& map, const PlotMouse& mouse, Rect boxes) {
  const ImGuiIO& io = ImGui::GetIO();
  const Point size = boxes.size();
  launches_.pan(-mouse.drag.x / size.x);
  addresses_.pan(-mouse.drag.y / size.y);
  const Point about = mouse.zoom != 1 ? mouse.position - boxes.min : Point{};
  // Each axis zooms until all its names fit. With a factor of 1, this keeps the view valid for a new program.
  launches_.zoom(io.KeyCtrl ? 1 : mouse.zoom, 4 / static_cast<float>(frame.program.launches.size()),
                 about.x / size.x);
  addresses_.zoom(io.KeyShift ? 1 : mouse.zoom,
                  size.y / (1.2F * px(kRoomyRow) * static_cast<float>(map.bands.size())),
                  std::clamp(about.y / size.y, 0.0F, 1.0F));
}

void MemoryPlot::follow_focus(const Frame& frame, const MemoryMap& map, Rect boxes) {
  if (std::exchange(revealed_, frame.focus.buffer) == frame.focus.buffer) return;
  const std::optional<int> index = block_of(map, frame.focus.buffer);
  if (!index) return;
  const MemoryMap::Block& block = map.blocks[*index];
  const auto launches = static_cast<float>(frame.program.launches.size());
  const float height = boxes.size().y / addresses_.width;
  const std::vector<float> edges = band_edges(map, 0, height);
  launches_.reveal(block.start / launches, block.end / launches);
  addresses_.reveal(edges[block.first_band] / height, edges[block.end_band] / height);
}

void MemoryPlot::draw(const Frame& frame, const MemoryMap& map, const Residency& residency, Rect area) {
  Rect gutter = take_left(area, px(kGutterWidth));
  if (area.size().x < px(40) || area.size().y < px(60))
    return hint({gutter.min, area.max}, "Drag the divider up for more room.");
  const Rect whole = area;
  const Rect axis = take_bottom(area, px(20));
  const Rect plot = area;
  const Rect curve = take_top(area, std::clamp(area.size().y / 5, px(24), px(90)));
  take_top(area, px(6));
  const std::int64_t workspace = workspace_bytes(frame.program);
  const Rect workspace_row = take_top(area, workspace > 0 ? px(kRoomyRow) : 0);
  if (workspace > 0) take_top(area, px(4));
  const Rect boxes = area;

  const PlotMouse mouse = plot_hotspot("plot", whole);
  follow_mouse(frame, map, mouse, boxes);
  follow_focus(frame, map, boxes);
  const Point extent{boxes.size().x / launches_.width, boxes.size().y / addresses_.width};
  const int launches = static_cast<int>(frame.program.launches.size());
  const LaunchAxis columns{boxes.min.x - launches_.start * extent.x, extent.x / static_cast<float>(launches)};
  const std::vector<float> edges = band_edges(map, boxes.min.y - addresses_.start * extent.y, extent.y);
  std::vector<Rect> places;
  places.reserve(map.blocks.size());
  for (const MemoryMap::Block& block : map.blocks) places.push_back(place_of(block, columns, edges));

  paint_gutter_label(take_top(gutter, curve.size().y), "alive", format_size(residency.total(residency.peak)),
                     palette.accent);
  paint_gutter_label({{gutter.min.x, workspace_row.min.y}, {gutter.max.x, workspace_row.max.y}}, "workspace",
                     format_size(workspace), palette.library);
  paint_storages(frame.program, map, edges, {{gutter.min.x, boxes.min.y}, {gutter.max.x, boxes.max.y}});
  ImGui::PushClipRect(to_imgui(whole.min), to_imgui(whole.max), true);
  paint_launch_columns(frame, columns, plot, axis);
  paint_live_bytes(residency, columns, curve);
  paint_workspace(frame.program, columns, workspace_row);
  mark_most_alive(residency, columns, curve, plot);
  ImGui::PopClipRect();

  if (const std::optional<int> pointed = paint_blocks(frame, map, places, boxes, mouse)) {
    describe_block(frame.program, map, map.blocks[*pointed]);
    if (mouse.clicked) frame.next_focus = focus_on_buffer(frame.program, map.blocks[*pointed].buffer);
  } else if (mouse.hovered) {
    const int launch =
        std::clamp(static_cast<int>((mouse.position.x - columns.origin) / columns.pitch), 0, launches - 1);
    describe_column(frame.program, residency, launch);
    if (mouse.clicked) frame.next_focus = focus_on_launch(frame.program, launch);
  }
}

}  // namespace fusescope::gui
