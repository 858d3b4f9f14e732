#include "app/gui/panels/roofline_panel.h"

#include <fmt/core.h>

#include <cmath>
#include <utility>

#include "app/core/run/caveats.h"
#include "app/gui/model/names.h"
#include "app/gui/panels/styles.h"
#include "app/gui/widgets/controls.h"
#include "app/gui/widgets/strip.h"
#include "app/gui/widgets/table.h"
#include "engine/support/text.h"

namespace fusescope::gui {
namespace {

struct RoofColumn {
  enum : std::uint8_t { Number, Name, Intensity, Rate, Share };
};

std::vector<TableColumn> roof_columns() {
  return {{"#", 24},
          {"kernel", 0, Align::Left},
          {"OP/byte", 50, Align::Right, "An exp counts as one operation, and a multiply-add as two"},
          {"OP/s", 56, Align::Right, {}, true},
          {"of roof", 46, Align::Right, "The least time that the roofs allow, over its time"}};
}

/// Marks a figure that rests on an estimated time.
std::string marked_if_estimate(const Roofline& roofline, const std::string& figure) {
  return roofline.basis == Basis::Estimate ? "~" + figure : figure;
}

std::optional<int> selected_point(const Frame& frame, const Roofline& roofline) {
  const std::vector<Launch>& launches = roofline.program->launches;
  const std::optional<int> launch = selected_launch_of(*roofline.program, frame.program, frame.focus);
  for (int i = 0; launch && i < std::ssize(roofline.points); ++i)
    if (launches[roofline.points[i].launch].group == launches[*launch].group) return i;
  return std::nullopt;
}

void describe_point(const Roofline& roofline, const RoofPoint& point, bool of_baseline) {
  const Launch& launch = (of_baseline ? roofline.baseline : roofline.program)->launches[point.launch];
  std::string text = fmt::format(
      "{} operations and {} {} in {}.\nThat is {} of its roof, at {}B/s.", format_count(point.operations),
      format_size(std::llround(point.bytes)), roofline.bytes == ByteCount::Counted ? "of DRAM" : "compulsory",
      format_time(point.time_us, roofline.basis),
      marked_if_estimate(roofline, format_share(point.share_of(roofline.roofs))),
      marked_if_estimate(roofline, format_count(1e6 * point.bytes / point.time_us)));
  std::vector<std::string> before;
  for (const int index : point.before) {
    const RoofPoint& earlier = roofline.baseline_points[index];
    before.push_back(fmt::format("{} ({})", roofline.baseline->launches[earlier.launch].name,
                                 format_time(earlier.time_us, roofline.basis)));
  }
  if (!before.empty()) text += fmt::format("\nIn the baseline: {}.", abridged(std::move(before), 4));
  tooltip(of_baseline ? "Baseline: " + launch.name : launch_title(*roofline.program, point.launch), text);
}

void draw_roof_row(const Frame& frame, const Roofline& roofline, const RoofPoint& point, bool chosen,
                   const TableRow& row) {
  if (row.hotspot(chosen))
    frame.next_focus = focus_on_launch_of(*roofline.program, frame.program, point.launch);
  if (ImGui::IsItemHovered()) describe_point(roofline, point, false);
  const Launch& launch = roofline.program->launches[point.launch];
  const Colour ink = colour_of(roofline.basis);
  paint_text(row.cell(RoofColumn::Number), std::to_string(point.launch), font::kHeading,
             tint(frame.tints.of(launch)), Align::Right);
  paint_name(row.cell(RoofColumn::Name), launch.name, font::kSmall, palette.text);
  if (point.has_place()) {
    row.text(RoofColumn::Intensity, format_count(point.intensity()), palette.dim);
    row.text(RoofColumn::Rate, marked_if_estimate(roofline, format_count(point.rate())), ink);
  } else {
    row.text(RoofColumn::Intensity, point.operations > 0 ? "all in L2" : "no ops", palette.faint);
  }
  row.text(RoofColumn::Share, marked_if_estimate(roofline, format_share(point.share_of(roofline.roofs))),
           ink);
}

void paint_roof_legend(const Roofline& roofline, Rect line) {
  const auto say = [&](std::string_view text, Colour ink) {
    take_left(line, paint_text(line, text, font::kFine, ink) + px(12));
  };
  const auto key = [&](RoofMarker marker, std::string_view text, Colour ink) {
    paint_roof_marker(take_left(line, px(18)).centre() - Point{px(2), 0}, ink, marker);
    say(text, ink);
  };
  if (roofline.basis == Basis::Estimate)
    key(RoofMarker::Estimate, "estimates, not measured", palette.estimate);
  if (roofline.basis == Basis::Measured) key(RoofMarker::Measured, "measured", palette.dim);
  if (roofline.basis == Basis::Stale) key(RoofMarker::Measured, "stale", palette.warning);
  if (!roofline.baseline_points.empty()) {
    key(RoofMarker::Baseline, "baseline", palette.dim);
  } else if (roofline.baseline) {
    say(roofline.bytes == ByteCount::Counted ? "The baseline has no counters." : "The baseline has no times.",
        palette.faint);
  }
  const auto unplaced = std::ranges::count(roofline.points, false, &RoofPoint::has_place);
  if (unplaced > 0) say(counted(unplaced, "kernel is", "kernels are") + " only in the list.", palette.faint);
  if (has_opaque_launch(*roofline.program)) say("Opaque ops have no place.", palette.warning);
}

}  // namespace

void RooflinePanel::draw_strip(const Frame& frame, Rect strip) {
  const auto choice = [&](std::string_view label, ByteCount bytes, bool enabled) {
    const Look look = !enabled ? Look::Disabled : roofline_.bytes == bytes ? Look::Chosen : Look::Flat;
    if (!strip_button(strip, label, look)) return;
    wanted_ = bytes;
    revision_.reset();
  };
  const bool has_counters = has_counted_bytes(frame.snapshot, frame.profiles);
  choice("Counted", ByteCount::Counted, has_counters);
  explain_on_hover("What the hardware counted to and from DRAM",
                   has_counters ? "Writes that are still in L2 when a kernel ends are not among them."
                                : "Profile this schedule on a GPU first.");
  choice("Compulsory", ByteCount::Compulsory, true);
  explain_on_hover("Each byte that a kernel must read or write, once",
                   "A kernel that finds its input in L2 can be above the roof.");
  strip_note(strip, "Bytes", palette.dim);
  take_right(strip, px(8));
  if (view_.across.width < 1 && strip_button(strip, "Zoom out", "Show every kernel and roof")) view_ = {};
}

void RooflinePanel::draw_list(const Frame& frame, std::optional<int> selected, Rect area) {
  fill(take_left(area, 1), palette.line);
  TableSpec spec{roof_columns(), static_cast<int>(roofline_.points.size())};
  if (std::exchange(revealed_, selected) != selected) spec.reveal = selected;
  draw_table("kernels", area, spec, [&](int index, const TableRow& row) {
    draw_roof_row(frame, roofline_, roofline_.points[index], index == selected, row);
  });
}

void RooflinePanel::draw(const Frame& frame, Rect strip, Rect area) {
  const Snapshot& snapshot = frame.snapshot;
  if (std::exchange(revision_, snapshot.revision) != snapshot.revision)
    roofline_ = roofline_of(snapshot, frame.profiles, wanted_);
  if (roofline_.points.empty()) return hint(area, "This graph has no kernel to place.");
  draw_strip(frame, strip);
  const std::optional<int> selected = selected_point(frame, roofline_);
  draw_list(frame, selected, take_right(area, std::min(px(400), 0.4F * area.size().x)));
  if (std::ranges::none_of(roofline_.points, &RoofPoint::has_place))
    return hint(area, "These kernels only move data. The list says how near they come to the bandwidth.");

  take_right(area, px(12));
  Rect legend = take_top(area, px(22));
  take_left(legend, px(52));
  paint_roof_legend(roofline_, legend);
  const std::optional<RoofPick> pick = draw_roofline_plot(
      roofline_, frame.tints, selected, snapshot.device && snapshot.device->is_gpu, view_, area);
  if (!pick) return;
  const RoofPoint& point = (pick->of_baseline ? roofline_.baseline_points : roofline_.points)[pick->point];
  describe_point(roofline_, point, pick->of_baseline);
  if (pick->clicked)
    frame.next_focus = focus_on_launch_of(pick->of_baseline ? *roofline_.baseline : *roofline_.program,
                                          frame.program, point.launch);
}

}  // namespace fusescope::gui
