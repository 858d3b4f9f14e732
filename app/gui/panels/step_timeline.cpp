#include "app/gui/panels/step_timeline.h"

#include <fmt/core.h>

#include <cmath>
#include <utility>

#include "app/gui/model/step_words.h"
#include "app/gui/panels/styles.h"
#include "app/gui/panels/time_axis.h"
#include "engine/support/text.h"

namespace fusescope::gui {
namespace {

constexpr float kTrackGutter = 92;
constexpr float kLeastTrackHeight = 20;
constexpr float kMostTrackHeight = 40;
constexpr float kCurveTracks = 2.5F;  ///< The allocator's curve is at least as high as so many tracks.
constexpr float kMostCurveGrowth = 100;

/// What the tracks of one frame share.
struct TrackPainter {
  const step::Report& report;
  TimeScale scale;
  std::vector<bool> picked;  ///< For each work.
  std::optional<int> current;
  std::optional<Point> mouse;

  void paint_span(const step::Span& span, Rect place) const {
    const Colour hue = span.work ? tint_of(report.work[*span.work].kind) : palette.faint;
    const Colour face = mix(palette.canvas, hue, span.work ? 0.8F : 0.45F);
    if (place.size().x > px(4)) take_right(place, 1);
    fill(place, face, place.size().x < px(14) ? 0 : px(3));
    Rect label{{std::max(place.min.x, scale.plot.min.x) + px(6), place.min.y},
               {std::min(place.max.x, scale.plot.max.x) - px(4), place.max.y}};
    if (label.size().x < px(30)) return;
    take_left(label, paint_text(label, brief_kernel_name(span.name), font::kFine, ink_on(face)) + px(6));
    const std::string time = format_time(span.end_us - span.start_us, Basis::Measured);
    if (width_of(time, font::kFine) < label.size().x) paint_text(label, time, font::kFine, ink_on(face));
  }

  /// Returns what is under the mouse.
  const step::Span* paint_track(const Track& track, Rect row) const {
    const step::Span* pointed = nullptr;
    float nearest = px(3);
    float painted_to = scale.plot.min.x;
    float underlined_to = scale.plot.min.x;
    std::optional<Rect> chosen;
    for (const step::Span* span : track.spans) {
      if (span->end_us < scale.start_us) continue;
      const Rect place = scale.place({span->start_us, span->end_us}, row);
      if (place.min.x > scale.plot.max.x) break;
      if (mouse && row.contains(*mouse) && length(place.nearest(*mouse) - *mouse) < nearest) {
        nearest = length(place.nearest(*mouse) - *mouse);
        pointed = span;
      }
      // Bars that share a pixel show as the first of them.
      if (std::exchange(painted_to, std::max(painted_to, place.max.x)) < place.max.x)
        paint_span(*span, place);
      if (!span->work || !picked[*span->work]) continue;
      if (span->work == current && !chosen) chosen = place;
      if (std::exchange(underlined_to, place.max.x) < place.max.x)
        fill({{place.min.x, place.max.y + 1}, {place.max.x, place.max.y + px(3)}}, palette.text);
    }
    if (chosen) outline(chosen->grown(1), palette.text, px(3), px(2));
    return pointed;
  }
};

void describe_span(const step::Report& report, const step::Span& span) {
  std::string text = fmt::format("PyTorch measured {}, from {} into the step.",
                                 format_time(span.end_us - span.start_us, Basis::Measured),
                                 format_time(span.start_us, Basis::Measured));
  const step::Work* work = span.work ? &report.work[*span.work] : nullptr;
  if (work != nullptr) text += fmt::format("\n{:.200}\n{}", work->what, module_and_line(work->origin));
  tooltip(fmt::format("{:.160}", span.name), trim(text),
          work != nullptr && !work->origin.nodes.empty() ? "Click to see its nodes. Scroll to zoom."
                                                         : "Scroll to zoom, and drag to pan.");
}

/// One column to a pixel, as high as the most that was allocated in its time.
void paint_allocations(const std::vector<step::MemorySample>& samples, const TimeScale& scale,
                       std::int64_t top_bytes, Rect plot) {
  const double pixel_us = scale.width_us / plot.size().x;
  auto next = std::ranges::upper_bound(samples, scale.start_us, {}, &step::MemorySample::time_us);
  std::int64_t level = (next == samples.begin() ? next : next - 1)->bytes;
  float last_y = 0;
  for (int column = 0; column < static_cast<int>(plot.size().x); ++column) {
    std::int64_t most = level;
    for (; next != samples.end() && next->time_us < scale.start_us + (column + 1) * pixel_us; ++next)
      most = std::max(most, level = next->bytes);
    const float x = plot.min.x + static_cast<float>(column);
    const float y =
        std::round(plot.max.y - plot.size().y * static_cast<float>(most) / static_cast<float>(top_bytes));
    fill({{x, y}, {x + 1, plot.max.y}}, mix(palette.canvas, palette.accent, 0.25F));
    if (column == 0) last_y = y;
    fill({{x, std::min(y, last_y)}, {x + 1, std::max(y, last_y) + px(1.5F)}}, palette.accent);
    last_y = y;
  }
}

void draw_allocator_curve(const step::Memory& memory, const TimeScale& scale, std::optional<Point> mouse,
                          Rect row) {
  const step::MemorySample& peak = *std::ranges::max_element(memory.samples, {}, &step::MemorySample::bytes);
  const Rect label = take_top(row, px(18));
  paint_allocations(memory.samples, scale, std::max<std::int64_t>(peak.bytes, 1), row);
  if (const float x = scale.x(peak.time_us); x >= row.min.x && x <= row.max.x) {
    fill({{x, label.min.y + px(3)}, {x + 1, row.max.y}}, palette.text);
    const std::string text = "peak " + format_size(peak.bytes);
    const float width = width_of(text, font::kFine) + px(6);
    const float left = x + width < row.max.x ? x + px(6) : x - width;
    paint_text({{left, label.min.y}, {left + width, label.max.y}}, text, font::kFine, palette.text);
  }
  if (!mouse || !row.contains(*mouse)) return;
  const double us = scale.start_us + scale.width_us * (mouse->x - row.min.x) / row.size().x;
  const auto after = std::ranges::upper_bound(memory.samples, us, {}, &step::MemorySample::time_us);
  tooltip(format_size((after == memory.samples.begin() ? after : after - 1)->bytes),
          fmt::format("Allocated by PyTorch, {} into the step.", format_time(us, Basis::Measured)));
}

}  // namespace

void StepTimeline::follow_pick(const StepPick* pick) {
  const std::optional<int> work = pick != nullptr ? pick->current() : std::nullopt;
  if (std::exchange(revealed_, work) == work || !work) return;
  const step::Timeline& timeline = report_->timeline;
  if (const auto span = std::ranges::find(timeline.spans, work, &step::Span::work);
      span != timeline.spans.end())
    view_.reveal(static_cast<float>(span->start_us / timeline.length_us),
                 static_cast<float>(span->end_us / timeline.length_us));
}

void StepTimeline::draw_tracks(const Frame& frame, const StepPick* pick, Rect axis, Rect area) {
  const step::Report& report = *report_;
  const double length_us = report.timeline.length_us;
  const bool has_curve = report.memory && !report.memory->samples.empty();
  const float count = static_cast<float>(tracks_.size()) + (has_curve ? kCurveTracks : 0);
  const float height =
      std::floor(std::clamp((area.size().y - px(6)) / count, px(kLeastTrackHeight), px(kMostTrackHeight)));
  const Point corner = from_imgui(ImGui::GetCursorScreenPos());
  const float filled = std::min(area.size().y - px(6), count * height + px(kMostCurveGrowth));
  Rect rows{corner, {axis.max.x, corner.y + std::max(count * height, has_curve ? filled : 0)}};
  const PlotMouse mouse =
      plot_hotspot("tracks", {corner, {rows.max.x, std::max(rows.max.y, corner.y + area.size().y)}});
  move_view(view_, length_us, mouse, axis);
  TrackPainter painter{report, {axis, view_.start * length_us, view_.width * length_us}};
  painter.picked.resize(report.work.size());
  if (pick != nullptr) {
    for (const int work : pick->work) painter.picked[work] = true;
    painter.current = pick->current();
  }
  if (mouse.hovered && mouse.position.x >= axis.min.x) painter.mouse = mouse.position;

  Rect gutter = take_left(rows, px(kTrackGutter));
  take_left(gutter, px(12));
  for (int lane = -1; const Track& track : tracks_) {
    const Rect name = take_top(gutter, height);
    if (std::exchange(lane, track.lane) != track.lane)
      paint_text(name, report.timeline.lanes[track.lane], font::kFine, palette.dim);
  }
  if (has_curve) paint_text(gutter, "allocated", font::kFine, palette.dim);

  ImGui::PushClipRect(to_imgui(rows.min), to_imgui(rows.max), true);
  fill(rows, palette.canvas);
  for (const double tick : painter.scale.ticks()) fill(painter.scale.place({tick, tick}, rows), palette.line);
  const step::Span* pointed = nullptr;
  for (const Track& track : tracks_) {
    Rect row = take_top(rows, height);
    take_top(row, height / 7);
    take_bottom(row, height / 7);
    if (const step::Span* found = row.overlaps(area) ? painter.paint_track(track, row) : nullptr)
      pointed = found;
  }
  if (has_curve) draw_allocator_curve(*report.memory, painter.scale, painter.mouse, rows);
  ImGui::PopClipRect();
  if (pointed == nullptr) return;
  describe_span(report, *pointed);
  if (!mouse.clicked || !pointed->work) return;
  frame.requests.pick = pick_of_work(report, report.work[*pointed->work].name, {*pointed->work});
  revealed_ = pointed->work;  // it may also have run earlier, out of view
}

void StepTimeline::draw(const Frame& frame, const std::shared_ptr<const step::Report>& report,
                        const StepPick* pick, Rect strip, Rect area) {
  if (std::exchange(report_, report) != report) tracks_ = tracks_of(report->timeline);
  const double length_us = report->timeline.length_us;
  if (tracks_.empty() || length_us <= 0) return hint(area, "The trace has no whole step to draw.");
  if (view_.width < 1 && strip_button(strip, "Zoom out", "Show the whole step")) view_ = {};
  const std::string_view note = "One of PyTorch's steps, with the profiler on";
  if (width_of(note, font::kSmall) + px(8) < strip.size().x) strip_note(strip, note, palette.dim);
  follow_pick(pick);
  Rect axis = take_top(area, px(20));
  fill({{axis.min.x, axis.max.y - 1}, axis.max}, palette.line);
  take_left(axis, px(kTrackGutter));
  take_right(axis, ImGui::GetStyle().ScrollbarSize + px(4));
  if (axis.size().x < px(40)) return;
  {
    const Pane pane("step timeline", area, kNoColour, kNoPadding, ImGuiWindowFlags_NoScrollWithMouse);
    draw_tracks(frame, pick, axis, area);
  }
  paint_time_axis({axis, view_.start * length_us, view_.width * length_us}, axis);
}

}  // namespace fusescope::gui
