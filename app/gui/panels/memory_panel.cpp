#include "app/gui/panels/memory_panel.h"

#include <fmt/core.h>

#include <cmath>
#include <numeric>

#include "app/gui/panels/styles.h"
#include "app/gui/widgets/controls.h"

namespace fusescope::gui {
namespace {

constexpr Font kLabelFont{Face::Regular, 13};
constexpr float kThinRow = 12;  ///< Too thin for text.
constexpr float kGutterWidth = 140;
/// With more buffers than this, the inputs that are only read are left out at first.
constexpr std::size_t kFewBuffers = 6;

/// Where the launches are, from left to right.
struct Timeline {
  float origin = 0;
  float pitch = 0;

  float x(float launch) const { return std::round(origin + launch * pitch); }
  Rect column(int launch, Rect rows) const {
    return {{x(static_cast<float>(launch)), rows.min.y}, {x(static_cast<float>(launch + 1)), rows.max.y}};
  }
};

/// The top of each band, and the bottom of the last. Bands have a least height, and share the rest by size.
std::vector<float> band_edges(const MemoryMap& map, Rect area) {
  const auto total = static_cast<float>(std::accumulate(map.bands.begin(), map.bands.end(), std::int64_t{0}));
  // Padding between buffers needs no room of its own.
  std::vector<bool> starts_buffer(map.bands.size());
  for (const MemoryMap::Block& block : map.blocks) starts_buffer[block.first_band] = true;
  const auto floors = static_cast<float>(std::ranges::count(starts_buffer, true));
  const float least = std::min(px(17), 0.75F * area.size().y / floors);
  std::vector<float> edges{area.min.y};
  for (std::size_t band = 0; band < map.bands.size(); ++band)
    edges.push_back(edges.back() + (starts_buffer[band] ? least : 0) +
                    (area.size().y - least * floors) * static_cast<float>(map.bands[band]) / total);
  for (float& edge : edges) edge = std::round(edge);
  return edges;
}

void paint_gutter_label(Rect area, std::string_view name, const std::string& size, Colour colour) {
  if (area.size().y < px(kThinRow)) return;
  take_right(area, px(8));
  take_right(area, paint_text(area, size, kLabelFont, colour::kFaint, Align::Right) + px(4));
  paint_name(area, name, kLabelFont, colour);
}

/// Inputs whose rows are too thin for their names share one label.
void paint_storages(const Program& program, const MemoryMap& map, const std::vector<float>& edges,
                    Rect gutter) {
  const auto is_thin = [&](const MemoryMap::Storage& storage) {
    return storage.input && edges[storage.end_band] - edges[storage.first_band] < px(kThinRow);
  };
  for (auto first = map.storages.begin(); first != map.storages.end();) {
    const auto end = is_thin(*first) ? std::find_if_not(first, map.storages.end(), is_thin) : first + 1;
    std::int64_t bytes = 0;
    for (auto storage = first; storage != end; ++storage) bytes += storage->bytes;
    std::string name = first->input ? program.buffers[*first->input].name : "arena";
    if (end - first > 1) name = fmt::format("{} inputs", end - first);
    const Rect row{{gutter.min.x, edges[first->first_band]}, {gutter.max.x, edges[(end - 1)->end_band]}};
    if (row.size().y >= px(kThinRow)) fill({row.min - Point{0, 1}, {row.max.x, row.min.y}}, colour::kLine);
    paint_gutter_label(row, name, format_size(bytes), first->input ? colour::kDim : colour::kText);
    first = end;
  }
}

/// The first of 1, 2, 5, 10, 20, ... that is at least `least`.
int round_step(float least) {
  for (int power = 1;; power *= 10)
    for (const int digit : {1, 2, 5})
      if (static_cast<float>(digit * power) >= least) return digit * power;
}

void paint_launches(const Frame& frame, const Timeline& timeline, Rect plot, Rect axis) {
  const int step = round_step(px(34) / timeline.pitch);
  for (int launch = 0; launch < std::ssize(frame.program.launches); ++launch) {
    const Rect column = timeline.column(launch, plot);
    if (!column.overlaps(plot)) continue;
    if (frame.focus.launch == launch) {
      fill(column, mix(colour::kPanel, colour::kChosen, 0.45F));
    } else if (launch % 2 == 0 && step == 1) {
      fill(column, mix(colour::kPanel, colour::kCanvas, 0.6F));
    }
    if (launch % step != 0) continue;
    const Launch& named = frame.program.launches[launch];
    const bool roomy = timeline.pitch > px(70);
    const Rect label = timeline.column(launch, axis).grown(roomy ? -px(3) : px(17));
    if (roomy || (label.min.x > plot.min.x - px(8) && label.max.x < plot.max.x + px(8)) || step == 1)
      paint_text(label, roomy ? fmt::format("{}  {}", launch, named.name) : std::to_string(launch),
                 kLabelFont, step == 1 ? tint(named.group) : colour::kDim, Align::Centre);
  }
}

void paint_curve(const MemoryMap& map, const Timeline& timeline, Rect area) {
  const auto peak = std::ranges::max_element(map.live_bytes);
  const auto scale = (area.size().y - px(4)) / static_cast<float>(std::max<std::int64_t>(*peak, 1));
  for (int launch = 0; launch < std::ssize(map.live_bytes); ++launch) {
    Rect bar = timeline.column(launch, area);
    if (!bar.grown(1).overlaps(area)) continue;
    bar.min.y = std::round(bar.max.y - static_cast<float>(map.live_bytes[launch]) * scale);
    fill(bar, mix(colour::kPanel, colour::kAccent, map.live_bytes[launch] == *peak ? 0.45F : 0.2F));
    fill({bar.min, {bar.max.x, bar.min.y + std::round(px(1.4F))}}, colour::kAccent);
  }
}

Rect place_of(const MemoryMap::Block& block, const Timeline& timeline, const std::vector<float>& edges) {
  const Point corner{timeline.x(block.start), edges[block.first_band]};
  const float gap = edges[block.end_band] - corner.y > 4 ? 1 : 0;
  return {
      corner,
      {std::max(timeline.x(block.end), corner.x + 1), std::max(edges[block.end_band] - gap, corner.y + 1)}};
}

void paint_block(const Frame& frame, const MemoryMap::Block& block, Rect area, Rect plot) {
  const Buffer& buffer = frame.program.buffers[block.buffer];
  const bool is_input = buffer.role == BufferRole::Input;
  const Colour hue = is_input ? colour::kFaint : tint(frame.program.launches[buffer.first].group);
  const bool roomy = area.size().y >= px(kThinRow) && area.size().x >= px(14);
  const float rounding = roomy ? px(3) : 0;
  fill(area, mix(colour::kPanel, hue, roomy ? 0.36F : 0.58F), rounding);
  if (roomy) outline(area, mix(colour::kPanel, hue, 0.8F), rounding, 1);
  if (block.reuses && !buffer.inplace_of && area.size().x >= px(24))
    fill({area.min, {area.min.x + px(3), area.max.y}}, mix(hue, colour::kText, 0.6F));
  if (frame.focus.buffer == block.buffer) outline(area, colour::kText, rounding, px(2));
  if (!roomy) return;

  Rect label{{std::max(area.min.x, plot.min.x) + px(buffer.inplace_of ? 12 : 7), area.min.y},
             {std::min(area.max.x, plot.max.x) - px(4), area.max.y}};
  take_left(label, paint_name(label, buffer.name, kLabelFont, colour::kText) + px(6));
  std::string note = is_input ? "input" : format_size(buffer.bytes);
  if (buffer.role == BufferRole::Output) note += ", output";
  if (buffer.donated) note += ", donated";
  if (width_of(note, kLabelFont) < label.size().x) paint_text(label, note, kLabelFont, colour::kDim);
}

void describe(const Program& program, const MemoryMap::Block& block) {
  const Buffer& buffer = program.buffers[block.buffer];
  std::string text = fmt::format("{}, {}\nAlive from launch {} to {}.", to_string(buffer.type),
                                 format_size(buffer.bytes), buffer.first, buffer.last);
  if (buffer.inplace_of) {
    text += fmt::format("\nIt overwrites '{}' in place.", program.buffers[*buffer.inplace_of].name);
  } else if (block.reuses) {
    text += "\nIt reuses the bytes of dead buffers.";
  }
  tooltip(buffer.name, text);
}

}  // namespace

void MemoryPanel::draw_strip(const Frame& frame, Rect strip) {
  const bool all_inputs = all_inputs_.value_or(frame.program.buffers.size() <= kFewBuffers);
  if (mapped_ != frame.snapshot.program) map_ = map_memory(frame.program, all_inputs);
  mapped_ = frame.snapshot.program;

  constexpr std::string_view kLabel = "All inputs";
  if (button(take_right(strip, button_width(kLabel) + px(8)).grown(-px(4)), kLabel,
             all_inputs ? Look::Current : Look::Plain)) {
    all_inputs_ = !all_inputs;
    mapped_.reset();
  }
  explain_on_hover("Show the inputs that are only read, too");
  const auto entry = [&](std::string_view name) {
    take_right(strip, px(14));
    take_right(strip, paint_text(strip, name, kLabelFont, colour::kDim, Align::Right));
    return take_right(strip, px(20)).centre();
  };
  const Point reuse = entry("reuses dead bytes");
  fill({reuse - Point{px(0), px(6)}, reuse + Point{px(3), px(6)}}, colour::kText);
  arrowhead(entry("overwrites in place") + Point{px(4), 0}, px(9), colour::kWarning);
}

void MemoryPanel::move_view(const Frame& frame, Rect plot) {
  const ImGuiIO& io = ImGui::GetIO();
  if (ImGui::IsItemActive()) view_start_ -= io.MouseDelta.x / plot.size().x * view_width_;
  if (ImGui::IsItemHovered() && io.MouseWheel != 0) {
    const float least = std::min(4 / static_cast<float>(frame.program.launches.size()), 1.0F);
    const float width = std::clamp(view_width_ * std::pow(0.8F, io.MouseWheel), least, 1.0F);
    view_start_ += (view_width_ - width) * (io.MousePos.x - plot.min.x) / plot.size().x;
    view_width_ = width;
  }
  view_start_ = std::clamp(view_start_, 0.0F, 1 - view_width_);
}

void MemoryPanel::draw(const Frame& frame, Rect strip, Rect area) {
  draw_strip(frame, strip);
  const Pane pane("memory", area, colour::kPanel, kNoScrolling);
  if (frame.program.launches.empty() || map_.blocks.empty())
    return hint(area, "This graph writes no memory.");
  take_left(area, px(12));
  take_right(area, px(12));
  Rect gutter = take_left(area, px(kGutterWidth));
  if (area.size().x < px(40) || area.size().y < px(70)) return;

  const bool clicked = hotspot("plot", area) && ImGui::GetMouseDragDelta().x == 0;
  const bool hovered = ImGui::IsItemHovered();
  move_view(frame, area);
  const float length = area.size().x / view_width_;
  const Timeline timeline{area.min.x - view_start_ * length,
                          length / static_cast<float>(frame.program.launches.size())};

  const Rect whole = area;
  const Rect axis = take_bottom(area, px(22));
  const Rect plot = area;
  const Rect curve = take_top(area, std::min(px(40), area.size().y / 5));
  take_top(area, px(6));
  const std::vector<float> edges = band_edges(map_, area);

  paint_gutter_label(take_top(gutter, curve.size().y), "live peak",
                     format_size(std::ranges::max(map_.live_bytes)), colour::kAccent);
  paint_storages(frame.program, map_, edges, gutter);

  ImGui::PushClipRect(to_imgui(whole.min), to_imgui(whole.max), true);
  paint_launches(frame, timeline, plot, axis);
  paint_curve(map_, timeline, curve);
  const Point mouse = from_imgui(ImGui::GetMousePos());
  const MemoryMap::Block* pointed = nullptr;
  for (const MemoryMap::Block& block : map_.blocks) {
    const Rect place = place_of(block, timeline, edges);
    if (!place.overlaps(plot)) continue;
    paint_block(frame, block, place, plot);
    if (frame.program.buffers[block.buffer].inplace_of) {
      const float size = std::min({px(9), place.size().y * 0.8F, place.size().x});
      arrowhead({place.min.x + size, place.centre().y}, size, colour::kWarning);
    }
    if (hovered && place.contains(mouse)) pointed = &block;
  }
  ImGui::PopClipRect();

  if (pointed != nullptr) {
    describe(frame.program, *pointed);
    if (clicked) frame.next_focus = focus_on_buffer(frame.program, pointed->buffer);
  } else if (hovered) {
    const int launch = std::clamp(static_cast<int>((mouse.x - timeline.origin) / timeline.pitch), 0,
                                  static_cast<int>(map_.live_bytes.size()) - 1);
    tooltip(frame.program.launches[launch].name,
            fmt::format("{} alive in the arena.", format_size(map_.live_bytes[launch])));
    if (clicked) frame.next_focus = focus_on_launch(frame.program, launch);
  }
}

}  // namespace fusescope::gui
