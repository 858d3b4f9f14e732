#include "app/gui/panels/profile_panel.h"

#include <fmt/core.h>

#include <cmath>
#include <ranges>
#include <utility>

#include "app/gui/model/figures.h"
#include "app/gui/model/names.h"
#include "app/gui/model/shortcuts.h"
#include "app/gui/panels/diagnosis_view.h"
#include "app/gui/panels/no_gpu.h"
#include "app/gui/widgets/controls.h"
#include "app/gui/widgets/strip.h"
#include "app/gui/widgets/table.h"
#include "engine/program/program.h"
#include "profiler/diagnose/diagnosis.h"
#include "profiler/results/counters.h"

namespace fusescope::gui {
namespace {

constexpr float kCountersWidth = 260;
constexpr float kStallsWidth = 200;
constexpr float kCounterRowHeight = 19;
constexpr std::ptrdiff_t kStallsShown = 6;

struct CounterRow {
  std::string_view name;
  std::string value;
  std::string help;
};

std::string counted_size(double bytes) { return format_size(std::llround(bytes)); }

std::string sectors_text(double sectors) { return sectors > 0 ? fmt::format("{:.1f}", sectors) : "none"; }

std::string sectors_help(double sectors, double efficiency) {
  return "The 32-byte sectors that one warp's access touches: 4 for neighbouring 4-byte elements, and 16 for "
         "16-byte vectors." +
         (sectors > 0 ? fmt::format(" Threads use {} of their bytes.", format_share(efficiency)) : "");
}

std::vector<CounterRow> counter_rows(const Launch& launch, const Counters& counters) {
  const double loads = counters.sectors_per_load();
  const double stores = counters.sectors_per_store();
  const auto if_counted = [](bool is_counted, const CounterRow& row) {
    return is_counted ? row : CounterRow{row.name, "not counted", "This GPU has no such counter."};
  };
  return {if_counted(counters.has_dram, {"DRAM read", counted_size(counters.dram_read_bytes),
                                         fmt::format("Its compulsory reads and writes come to {}.",
                                                     format_size(launch.facts.bytes))}),
          if_counted(counters.has_dram, {"DRAM written", counted_size(counters.dram_written_bytes),
                                         "What is still in L2 when the launch ends is not counted."}),
          if_counted(counters.has_l2, {"L2 hit rate", format_share(counters.l2_hit_rate),
                                       fmt::format("The SMs read {} from L2, and wrote {}.",
                                                   counted_size(counters.l2_read_bytes),
                                                   counted_size(counters.l2_written_bytes))}),
          {"Achieved occupancy", format_share(counters.occupancy),
           "Resident warps over the most there can be, while an SM has any."},
          {"Sectors a load request", sectors_text(loads), sectors_help(loads, counters.load_efficiency)},
          {"Sectors a store request", sectors_text(stores), sectors_help(stores, counters.store_efficiency)},
          {"Bank conflicts", format_count(counters.bank_conflicts),
           fmt::format("Among {} passes over shared memory.", format_count(counters.shared_wavefronts))},
          {"Local memory traffic", counted_size(counters.local_bytes),
           "Spilled registers and indexed arrays, loaded and stored."}};
}

Rect counter_line(int id) {
  const ScopedId scope(id);
  const Rect line = next_line(kCounterRowHeight);
  hotspot("line", line);
  return line;
}

void draw_counter_rows(const Launch& launch, const Counters& counters, Colour ink) {
  for (int id = 0; const CounterRow& row : counter_rows(launch, counters)) {
    Rect line = counter_line(id++);
    explain_on_hover(row.name, row.help);
    take_right(line, paint_text(line, row.value, font::kSmall, ink, Align::Right));
    paint_text(line, row.name, font::kSmall, palette.dim);
  }
}

void draw_stalls(const std::vector<Stall>& stalls, bool stale) {
  const ScopedId scope("stalls");
  paint_text(counter_line(-1), "WARPS STALL ON", font::kHeading, palette.faint);
  explain_on_hover("Why warps did not issue an instruction",
                   "As shares of the cycles that they were resident.");
  for (int id = 0; const Stall& stall : stalls | std::views::take(kStallsShown)) {
    Rect line = counter_line(id++);
    explain_on_hover(stall.reason, fmt::format("Warps spend {} of their time {}.", format_share(stall.share),
                                               describe(stall)));
    Rect bar = line.grown(-1);
    fill(bar, palette.canvas, px(2));
    fill(take_left(bar, bar.size().x * static_cast<float>(stall.share)),
         stale ? palette.hover : mix(palette.panel, palette.accent, 0.4F), px(2));
    take_left(line, px(6));
    take_right(line, px(6));
    const Colour ink = stale ? palette.dim : palette.text;
    take_right(line, paint_text(line, format_share(stall.share), font::kSmall, ink, Align::Right));
    paint_text(line, stall.reason, font::kSmall, ink);
  }
}

template <typename Draw>
void dense_pane(const char* id, Rect area, const Draw& draw) {
  const Pane pane(id, area, kNoColour, Point{px(10), 0});
  ImGui::PushStyleVar(ImGuiStyleVar_ItemSpacing, {0, 1});
  draw();
  ImGui::PopStyleVar();
}

/// What draw_counters needs in order to put them side by side, and else to show one under the other.
float counters_width(bool side_by_side) { return px(kCountersWidth + (side_by_side ? kStallsWidth : 40)); }

/// What the hardware counted for one launch, and why its warps stalled: side by side where `area` is wide.
void draw_counters(const Launch& launch, const Counters& counters, bool stale, Rect area) {
  const bool side_by_side = area.size().x + px(2) >= counters_width(true);
  if (side_by_side)
    dense_pane("stalls", take_right(area, px(kStallsWidth)), [&] { draw_stalls(counters.stalls, stale); });
  dense_pane("counters", area, [&] {
    draw_counter_rows(launch, counters, stale ? palette.faint : palette.text);
    if (side_by_side) return;
    ImGui::Dummy({0, px(8)});
    draw_stalls(counters.stalls, stale);
  });
}

constexpr float kDiagnosisHeadHeight = 24;
constexpr float kDiagnosisIndent = 40;
constexpr float kRemedyHeight = 22;
constexpr float kLeastRankingWidth = 480;
/// A panel of this height has room for the stalls under the counters.
constexpr float kTallProfile = 330;

/// What the rows share.
struct RankingLayout {
  float remedy_width = 0;
  float height = 0;
  double most_gain_us = 0;
};

RankingLayout ranking_layout(const std::vector<Diagnosis>& diagnoses, float width) {
  RankingLayout layout;
  std::string_view longest;
  for (const Diagnosis& each : diagnoses) {
    layout.remedy_width = std::min(std::max(layout.remedy_width, remedy_width(each)), 0.36F * width);
    layout.most_gain_us = std::max(layout.most_gain_us, each.gain_us);
    if (each.sentence.size() > longest.size()) longest = each.sentence;
  }
  // Another sentence may be a little wider, or break at worse places.
  const float room = 0.94F * (width - px(kDiagnosisIndent + 18) - layout.remedy_width);
  layout.height = std::round(px(kDiagnosisHeadHeight + 8) +
                             std::max(height_of(longest, font::kSmall, room), px(kRemedyHeight - 2)));
  return layout;
}

void paint_diagnosis_head(const Frame& frame, const Outcome& profile, const Diagnosis& diagnosis,
                          double most_gain_us, bool stale, Rect line) {
  const Launch& launch = profile.program->launches[diagnosis.launch];
  const Colour ink = stale ? palette.faint : palette.text;
  paint_text(take_left(line, px(kDiagnosisIndent - 8)), std::to_string(diagnosis.launch), font::kHeading,
             tint(frame.tints.of(launch)), Align::Right);
  take_left(line, px(8));
  Rect gain = take_right(line, px(136));
  take_top(gain, px(3));
  take_bottom(gain, px(3));
  if (const std::string text = gain_text(diagnosis); !text.empty()) {
    fill(gain, palette.canvas, px(2));
    fill({gain.min,
          {gain.min.x + gain.size().x * static_cast<float>(diagnosis.gain_us / most_gain_us), gain.max.y}},
         stale ? palette.control : mix(palette.panel, palette.warning, 0.28F), px(2));
    take_right(gain, px(4));
    paint_text(gain, text, font::kFine, ink, Align::Right);
  }
  take_right(line, px(8));
  paint_text(take_right(line, px(60)), format_time(diagnosis.time_us, Basis::Measured), font::kSmall, ink,
             Align::Right);
  Rect name = line;
  take_right(name, width_of(title_of(diagnosis.bottleneck), font::kHeading) + px(24));
  take_left(line, paint_name(name, launch.name, font::kLabel, ink) + px(8));
  paint_bottleneck(line, diagnosis.bottleneck, stale);
  take_left(line, px(8));
  if (std::ranges::count(profile.own, diagnosis.launch, &OwnLaunch::launch) > 0)
    paint_text(line, "yours", font::kHeading, palette.accent);
}

void draw_diagnosis_row(const Frame& frame, const RankingLayout& layout, const Diagnosis& diagnosis,
                        bool chosen, Rect row) {
  const Outcome& profile = *frame.profiles.last;
  const bool stale = frame.profiles.stale;
  Rect body = row;
  fill(take_bottom(body, 1), palette.line);
  const Rect lit = body;
  take_top(body, px(2));
  take_right(body, px(8));
  const Rect head = take_top(body, px(kDiagnosisHeadHeight));
  take_left(body, px(kDiagnosisIndent));
  Rect remedy = take_right(body, diagnosis.remedy.empty() ? 0 : layout.remedy_width);
  remedy = take_top(remedy, px(kRemedyHeight));
  remedy = take_right(remedy, remedy_width(diagnosis));
  take_right(body, px(10));

  // Of two widgets in one place, the first takes the mouse.
  const bool on_remedy = !diagnosis.remedy.empty() && remedy.contains(from_imgui(ImGui::GetMousePos()));
  if (row_hotspot(lit, on_remedy ? head : lit, chosen))
    frame.next_focus = focus_on_launch_of(*profile.program, frame.program, diagnosis.launch);
  paint_diagnosis_head(frame, profile, diagnosis, layout.most_gain_us, stale, head);
  paint_wrapped(body, sentence_of(diagnosis), font::kSmall, stale ? palette.faint : palette.dim);
  if (!diagnosis.remedy.empty()) remedy_button(frame, diagnosis, remedy);
}

void draw_launch_counters(const Frame& frame, const Outcome& profile, int index, bool stale, Rect area) {
  const std::optional<CounterReport>& report = profile.result.counters;
  const Launch& launch = profile.program->launches[index];
  fill(take_left(area, 1), palette.line);
  if (report && !report->why_none.empty()) {
    const Pane pane("no counters", area, kNoColour);
    paragraph(with_icon(Icon::Warning, "No counters"), font::kStrong, palette.warning);
    paragraph(report->why_none, font::kSmall);
    paragraph("The times are measured. The diagnoses rest on them, and on what the compiler reports.",
              font::kSmall, palette.dim);
    if (chip(with_icon(Icon::Copy, "Copy"), Look::Plain, true))
      ImGui::SetClipboardText(report->why_none.c_str());
    return;
  }
  Rect heading = take_top(area, px(26));
  take_left(heading, px(10));
  paint_name(heading, launch_title(*profile.program, index), font::kHeading, tint(frame.tints.of(launch)));
  if (!report || index >= std::ssize(report->launches) || !report->launches[index])
    return hint(area, "This launch has no counters.");
  draw_counters(launch, *report->launches[index], stale, area);
}

void draw_profile_strip(const Frame& frame, Rect strip) {
  const Snapshot& snapshot = frame.snapshot;
  if (snapshot.profiling) {
    if (strip_button(strip, with_icon(Icon::Stop, "Stop"), "Stop profiling"))
      frame.commands.emplace_back(command::CancelRun{});
    return strip_note(strip, "Profiling...", palette.dim);
  }
  if (strip_button(strip, with_icon(Icon::Run, frame.profiles.last ? "Profile again" : "Profile"),
                   fmt::format("Time the kernels, and read the GPU's counters ({})",
                               binding_of(Shortcut::ReadCounters).chord),
                   !snapshot.profile))
    frame.commands.emplace_back(command::Profile{});
  if (frame.profiles.stale) strip_note(strip, "Stale: from before the last change", palette.warning);
}

}  // namespace

void ProfilePanel::draw_ranking(const Frame& frame, const Diagnosis& shown, Rect area) {
  const std::vector<Diagnosis>& diagnoses = frame.profiles.last->diagnoses;
  const Pane pane("diagnoses", area, kNoColour, kNoPadding);
  const float width = area.size().x - ImGui::GetStyle().ScrollbarSize;
  const RankingLayout layout = ranking_layout(diagnoses, width);
  if (std::exchange(revealed_, shown.launch) != shown.launch)
    reveal_row(static_cast<int>(&shown - diagnoses.data()), layout.height);
  for_visible_rows(static_cast<int>(diagnoses.size()), {width, layout.height}, [&](int index, Rect row) {
    draw_diagnosis_row(frame, layout, diagnoses[index], &diagnoses[index] == &shown, row);
  });
}

void ProfilePanel::draw(const Frame& frame, Rect strip, Rect area) {
  const Snapshot& snapshot = frame.snapshot;
  if (lacks_gpu(snapshot)) return draw_no_gpu(snapshot, "Profiling needs a GPU", area);
  draw_profile_strip(frame, strip);
  const Outcome* profile = frame.profiles.last.get();
  if (profile == nullptr) {
    return hint(area, snapshot.profiling ? "Timing the kernels, and reading the GPU's counters..."
                                         : "Press Profile to learn what holds each kernel back.");
  }
  if (profile->diagnoses.empty()) return hint(area, "The run timed no launch.");

  const Diagnosis* selected = selected_diagnosis(frame);
  const Diagnosis& shown = selected != nullptr ? *selected : profile->diagnoses.front();
  const bool side_by_side =
      area.size().y < px(kTallProfile) && area.size().x >= px(kLeastRankingWidth) + counters_width(true);
  draw_launch_counters(frame, *profile, shown.launch, frame.profiles.stale,
                       take_right(area, std::min(counters_width(side_by_side), area.size().x / 2)));
  draw_ranking(frame, shown, area);
}

}  // namespace fusescope::gui
