#include "app/gui/panels/profile_panel.h"

#include <fmt/core.h>

#include <cmath>
#include <utility>

#include "app/gui/model/names.h"
#include "app/gui/model/shortcuts.h"
#include "app/gui/panels/counters_view.h"
#include "app/gui/panels/diagnosis_view.h"
#include "app/gui/panels/no_gpu.h"
#include "app/gui/widgets/strip.h"
#include "app/gui/widgets/table.h"

namespace fusescope::gui {
namespace {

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

void paint_diagnosis_head(const Outcome& profile, const Diagnosis& diagnosis, double most_gain_us, bool stale,
                          Rect line) {
  const Launch& launch = profile.program->launches[diagnosis.launch];
  const Colour ink = stale ? colour::kFaint : colour::kText;
  paint_text(take_left(line, px(kDiagnosisIndent - 8)), std::to_string(diagnosis.launch), font::kHeading,
             tint(launch.group), Align::Right);
  take_left(line, px(8));
  Rect gain = take_right(line, px(136));
  take_top(gain, px(3));
  take_bottom(gain, px(3));
  if (const std::string text = gain_text(diagnosis); !text.empty()) {
    fill(gain, colour::kCanvas, px(2));
    fill({gain.min,
          {gain.min.x + gain.size().x * static_cast<float>(diagnosis.gain_us / most_gain_us), gain.max.y}},
         stale ? colour::kControl : mix(colour::kPanel, colour::kWarning, 0.28F), px(2));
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
    paint_text(line, "yours", font::kHeading, colour::kAccent);
}

void draw_diagnosis_row(const Frame& frame, const RankingLayout& layout, const Diagnosis& diagnosis,
                        bool chosen, Rect row) {
  const Outcome& profile = *frame.profiles.last;
  const bool stale = frame.profiles.stale;
  Rect body = row;
  fill(take_bottom(body, 1), colour::kLine);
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
  paint_diagnosis_head(profile, diagnosis, layout.most_gain_us, stale, head);
  paint_wrapped(body, sentence_of(diagnosis), font::kSmall, stale ? colour::kFaint : colour::kDim);
  if (!diagnosis.remedy.empty()) remedy_button(frame, diagnosis, remedy);
}

void draw_launch_counters(const Outcome& profile, int index, bool stale, Rect area) {
  const std::optional<CounterReport>& report = profile.result.counters;
  const Launch& launch = profile.program->launches[index];
  fill(take_left(area, 1), colour::kLine);
  if (report && !report->why_none.empty()) {
    const Pane pane("no counters", area, colour::kNone);
    paragraph(with_icon(Icon::Warning, "No counters"), font::kStrong, colour::kWarning);
    paragraph(report->why_none, font::kSmall);
    paragraph("The times are measured. The diagnoses rest on them, and on what the compiler reports.",
              font::kSmall, colour::kDim);
    if (chip(with_icon(Icon::Copy, "Copy"), Look::Plain, true))
      ImGui::SetClipboardText(report->why_none.c_str());
    return;
  }
  Rect heading = take_top(area, px(26));
  take_left(heading, px(10));
  paint_name(heading, launch_title(*profile.program, index), font::kHeading, tint(launch.group));
  if (!report || index >= std::ssize(report->launches) || !report->launches[index])
    return hint(area, "This launch has no counters.");
  draw_counters(launch, *report->launches[index], stale, area);
}

void draw_profile_strip(const Frame& frame, Rect strip) {
  const Snapshot& snapshot = frame.snapshot;
  if (snapshot.profiling) {
    if (strip_button(strip, with_icon(Icon::Stop, "Stop"), "Stop profiling"))
      frame.commands.emplace_back(command::CancelRun{});
    return strip_note(strip, "Profiling...", colour::kDim);
  }
  if (strip_button(strip, with_icon(Icon::Run, frame.profiles.last ? "Profile again" : "Profile"),
                   fmt::format("Time the kernels, and read the GPU's counters ({})",
                               binding_of(Shortcut::ReadCounters).chord),
                   !snapshot.profile))
    frame.commands.emplace_back(command::Profile{});
  if (frame.profiles.stale) strip_note(strip, "Stale: from before the last change", colour::kWarning);
}

}  // namespace

void ProfilePanel::draw_ranking(const Frame& frame, const Diagnosis& shown, Rect area) {
  const std::vector<Diagnosis>& diagnoses = frame.profiles.last->diagnoses;
  const Pane pane("diagnoses", area, colour::kNone, kNoPadding);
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
  draw_launch_counters(*profile, shown.launch, frame.profiles.stale,
                       take_right(area, std::min(counters_width(side_by_side), area.size().x / 2)));
  draw_ranking(frame, shown, area);
}

}  // namespace fusescope::gui
