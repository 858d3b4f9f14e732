#include "app/gui/panels/timeline_panel.h"

#include <fmt/core.h>

#include <cmath>
#include <utility>

#include "app/core/run/caveats.h"
#include "app/gui/model/names.h"
#include "app/gui/panels/no_gpu.h"
#include "app/gui/panels/time_axis.h"
#include "app/gui/widgets/controls.h"
#include "app/gui/widgets/strip.h"

namespace fusescope::gui {
namespace {

constexpr float kLaneGutter = 92;
constexpr float kRankHeadHeight = 24;
constexpr float kLeastLaneHeight = 22;
constexpr float kMostLaneHeight = 40;

/// What the lanes of one frame share.
struct LanePainter {
  const Program& program;
  const Tints& tints;
  TimeScale scale;
  std::optional<int> selected;
  bool stale = false;
  std::optional<Point> mouse;

  void paint_activity(const Activity& activity, Rect place) const {
    const Launch& launch = program.launches[activity.launch];
    const Colour hue = stale ? palette.faint : tint(tints.of(launch));
    if (place.size().x < px(14)) return fill(place, mix(palette.panel, hue, 0.7F));
    fill(place, mix(palette.panel, hue, 0.3F), px(3));
    outline(place, mix(palette.panel, hue, 0.8F), px(3), 1);
    Rect label{{std::max(place.min.x, scale.plot.min.x) + px(6), place.min.y},
               {std::min(place.max.x, scale.plot.max.x) - px(4), place.max.y}};
    if (label.size().x < px(24)) return;
    std::string name = launch.name;
    if (width_of(name, font::kFine) > label.size().x) name = brief_name(launch.name);
    if (launch.facts.communicates) name = with_icon(Icon::Collective, name);
    take_left(label, paint_name(label, name, font::kFine, palette.text) + px(6));
    const std::string time = format_time(activity.end_us - activity.start_us, Basis::Measured);
    if (width_of(time, font::kFine) < label.size().x) paint_text(label, time, font::kFine, palette.dim);
  }

  /// This and the next return what is under the mouse.
  const Activity* paint_lane(const Lane& lane, Rect row) const {
    const Activity* pointed = nullptr;
    float nearest = px(3);
    float painted_to = scale.plot.min.x;
    std::vector<Rect> chosen;
    for (const Activity& activity : lane.activities) {
      const Rect place = scale.place({activity.start_us, activity.end_us}, row);
      if (place.min.x > scale.plot.max.x) break;
      if (activity.launch == selected) chosen.push_back(place);
      if (mouse && row.contains(*mouse) && length(place.nearest(*mouse) - *mouse) < nearest) {
        nearest = length(place.nearest(*mouse) - *mouse);
        pointed = &activity;
      }
      // Launches that share a pixel show as the first of them.
      if (std::exchange(painted_to, std::max(painted_to, place.max.x)) < place.max.x)
        paint_activity(activity, place);
    }
    for (const Rect& place : chosen) outline(place.grown(1), palette.text, px(3), px(2));
    return pointed;
  }

  const Activity* paint_rank(const RankLanes& rank, Rect rows) const {
    const float height = rows.size().y / static_cast<float>(rank.lanes.size());
    const Rect visible{{scale.plot.min.x, rows.min.y}, {scale.plot.max.x, rows.max.y}};
    Rect gutter = take_left(rows, px(kLaneGutter));
    take_left(gutter, px(12));
    for (const Lane& lane : rank.lanes)
      paint_text(take_top(gutter, height),
                 lane.stream == 0 ? "main stream" : fmt::format("stream {}", lane.stream), font::kFine,
                 palette.dim);

    ImGui::PushClipRect(to_imgui(visible.min), to_imgui(visible.max), true);
    fill(visible, palette.canvas);
    for (const double tick : scale.ticks()) fill(scale.place({tick, tick}, visible), palette.line);
    for (const Period& overlap : rank.overlaps)
      fill(scale.place(overlap, visible), mix(palette.canvas, stale ? palette.faint : palette.good, 0.45F));
    const Activity* pointed = nullptr;
    for (const Lane& lane : rank.lanes) {
      Rect row = take_top(rows, height);
      const float margin = std::round(height / 7);
      take_top(row, margin);
      take_bottom(row, margin);
      if (const Activity* found = paint_lane(lane, row)) pointed = found;
    }
    ImGui::PopClipRect();
    return pointed;
  }
};

void paint_rank_head(const Program& program, const RankLanes& rank, bool stale, Rect line) {
  const auto time = [](double us) { return format_time(us, Basis::Measured); };
  const auto say = [&](const std::string& text, Colour ink) {
    take_left(line, paint_text(line, text, font::kFine, stale ? palette.faint : ink) + px(8));
  };
  Rect gutter = take_left(line, px(kLaneGutter));
  take_left(gutter, px(12));
  paint_text(gutter, fmt::format("RANK {}", rank.rank), font::kHeading, palette.faint);
  say(fmt::format("Busy for {} of {}.", time(rank.busy_us), time(rank.end_us)), palette.dim);
  if (has_opaque_launch(program)) say("Opaque ops did not run.", palette.warning);
  if (rank.collective_us <= 0) return;
  say(fmt::format("Collectives take {}.", time(rank.collective_us)), palette.dim);
  const double hidden = covered_us(rank.overlaps, {0, rank.end_us});
  if (hidden <= 0) return say("None of that overlaps compute.", palette.warning);
  const Point swatch = take_left(line, px(16)).centre() - Point{px(2), 0};
  fill(Rect{swatch, swatch}.grown(px(5)), mix(palette.canvas, stale ? palette.faint : palette.good, 0.45F));
  say(fmt::format("{} of that, {}, overlaps compute.", time(hidden),
                  format_share(hidden / rank.collective_us)),
      palette.good);
}

void describe_activity(const Program& program, const RankLanes& rank, const Activity& activity) {
  const Launch& launch = program.launches[activity.launch];
  const double time = activity.end_us - activity.start_us;
  std::string text =
      fmt::format("{}, from {:.2f} to {:.2f} µs, on rank {}.", format_time(time, Basis::Measured),
                  activity.start_us, activity.end_us, activity.rank);
  if (const double hidden = covered_us(rank.overlaps, {activity.start_us, activity.end_us}); hidden > 0)
    text += fmt::format("\n{} of it overlaps {}.", format_time(hidden, Basis::Measured),
                        launch.facts.communicates ? "compute" : "a collective");
  if (!launch.facts.summary.empty()) text += "\n" + launch.facts.summary;
  if (!activity.name.empty() && activity.name != kKernelEntry)
    text += fmt::format("\n{:.160}", activity.name);
  tooltip(launch_title(program, activity.launch), text, "Scroll to zoom, and drag to pan.");
}

}  // namespace

void TimelinePanel::follow_run(const Frame& frame) {
  if (std::exchange(run_, frame.snapshot.latest) == frame.snapshot.latest) return;
  ranks_.clear();
  if (run_ && run_->measured()) ranks_ = lanes_of(*run_->program, run_->result.measurement->timeline);
  end_us_ = kNarrowestViewUs;
  for (const RankLanes& rank : ranks_) end_us_ = std::max(end_us_, rank.end_us);
}

void TimelinePanel::follow_focus(std::optional<int> launch) {
  if (std::exchange(revealed_, launch) == launch) return;
  for (const Lane& lane : ranks_.front().lanes) {
    const auto found = std::ranges::find(lane.activities, launch.value_or(-1), &Activity::launch);
    if (found != lane.activities.end())
      view_.reveal(static_cast<float>(found->start_us / end_us_),
                   static_cast<float>(found->end_us / end_us_));
  }
}

void TimelinePanel::draw_strip(const Frame& frame, Rect strip) {
  if (view_.width < 1 && strip_button(strip, "Zoom out", "Show the whole run")) view_ = {};
  if (frame.snapshot.stale()) return strip_note(strip, "Stale: from before the last change", palette.warning);
  strip_note(strip, describe_runs(*run_->result.measurement), palette.dim);
}

void TimelinePanel::draw_ranks(const Frame& frame, Rect axis, Rect area) {
  float lanes = 0;
  for (const RankLanes& rank : ranks_) lanes += static_cast<float>(rank.lanes.size());
  const float head = std::round(px(kRankHeadHeight));
  const float heads = head * static_cast<float>(ranks_.size());
  const float lane_height = std::floor(
      std::clamp((area.size().y - heads - px(6)) / lanes, px(kLeastLaneHeight), px(kMostLaneHeight)));
  const Point corner = from_imgui(ImGui::GetCursorScreenPos());
  Rect rows{corner, {axis.max.x, corner.y + heads + lanes * lane_height}};

  const PlotMouse mouse =
      plot_hotspot("lanes", {rows.min, {rows.max.x, std::max(rows.max.y, corner.y + area.size().y)}});
  move_view(view_, end_us_, mouse, axis);
  const Program& ran = *run_->program;
  LanePainter painter{ran,
                      frame.tints,
                      {axis, view_.start * end_us_, view_.width * end_us_},
                      selected_launch_of(ran, frame.program, frame.focus),
                      frame.snapshot.stale()};
  if (mouse.hovered && mouse.position.x >= axis.min.x) painter.mouse = mouse.position;
  for (const RankLanes& rank : ranks_) {
    paint_rank_head(ran, rank, painter.stale, take_top(rows, head));
    const Rect place = take_top(rows, lane_height * static_cast<float>(rank.lanes.size()));
    const Activity* pointed = place.overlaps(area) ? painter.paint_rank(rank, place) : nullptr;
    if (pointed == nullptr) continue;
    describe_activity(ran, rank, *pointed);
    if (!mouse.clicked) continue;
    frame.next_focus = focus_on_launch_of(ran, frame.program, pointed->launch);
    revealed_ = pointed->launch;  // another rank may have run it at a time that is out of view
  }
}

void TimelinePanel::draw(const Frame& frame, Rect strip, Rect area) {
  if (lacks_gpu(frame.snapshot)) return draw_no_gpu(frame.snapshot, "A timeline needs a GPU", area);
  follow_run(frame);
  if (ranks_.empty()) {
    return hint(area, frame.snapshot.running ? "Waiting for the run to end..."
                      : run_                 ? "The run timed no launch."
                                             : "Press Run to record when each launch starts and ends.");
  }
  draw_strip(frame, strip);
  follow_focus(selected_launch_of(*run_->program, frame.program, frame.focus));
  Rect axis = take_top(area, px(20));
  fill({{axis.min.x, axis.max.y - 1}, axis.max}, palette.line);
  take_left(axis, px(kLaneGutter));
  take_right(axis, ImGui::GetStyle().ScrollbarSize + px(4));
  if (axis.size().x < px(40)) return;
  {
    const Pane pane("timeline", area, kNoColour, kNoPadding, ImGuiWindowFlags_NoScrollWithMouse);
    draw_ranks(frame, axis, area);
  }
  paint_time_axis({axis, view_.start * end_us_, view_.width * end_us_}, axis);
}

}  // namespace fusescope::gui
