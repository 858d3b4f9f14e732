#include "app/gui/panels/diagnosis_view.h"

#include <fmt/core.h>

#include <cctype>
#include <cmath>

#include "engine/support/text.h"

namespace fusescope::gui {
namespace {

constexpr double kLeastGainShown = 0.01;  ///< Of the launch's time.

Colour bottleneck_colour(Bottleneck bottleneck) {
  switch (bottleneck) {
    case Bottleneck::AtLimit: return palette.good;
    case Bottleneck::Products:
    case Bottleneck::Library:
    case Bottleneck::Collective: return palette.library;
    case Bottleneck::LaunchBound:
    case Bottleneck::Unknown: return palette.dim;
    default: return palette.warning;
  }
}

std::string remedy_text(const Diagnosis& diagnosis, std::size_t most) {
  std::vector<std::string> decisions;
  for (const Decision& decision : diagnosis.remedy) decisions.push_back(to_string(decision));
  return abridged(std::move(decisions), most);
}

std::string remedy_label(const Diagnosis& diagnosis) {
  return fmt::format("Win {}: {}", format_time(diagnosis.saving_us, Basis::Measured),
                     remedy_text(diagnosis, 2));
}

}  // namespace

const Diagnosis* selected_diagnosis(const Frame& frame) {
  if (!frame.profiles.last) return nullptr;
  const Outcome& profile = *frame.profiles.last;
  const std::optional<int> launch = selected_launch_of(*profile.program, frame.program, frame.focus);
  const auto found = std::ranges::find(profile.diagnoses, launch.value_or(-1), &Diagnosis::launch);
  return found != profile.diagnoses.end() ? &*found : nullptr;
}

void paint_bottleneck(Rect& line, Bottleneck bottleneck, bool stale) {
  const std::string_view title = title_of(bottleneck);
  const Colour ink = stale ? palette.faint : bottleneck_colour(bottleneck);
  const Rect place = take_left(line, width_of(title, font::kHeading) + px(14));
  const float middle = std::round(place.centre().y);
  fill({{place.min.x, middle - px(9)}, {place.max.x, middle + px(9)}}, mix(palette.panel, ink, 0.16F), px(9));
  paint_text(place, title, font::kHeading, ink, Align::Centre);
}

std::string sentence_of(const Diagnosis& diagnosis) {
  std::string text = diagnosis.sentence;
  for (std::size_t at = text.find(" us", 1); at != std::string::npos; at = text.find(" us", at + 1)) {
    const bool is_unit = std::isdigit(static_cast<unsigned char>(text[at - 1])) != 0 &&
                         std::isalpha(static_cast<unsigned char>(text[at + 3])) == 0;
    if (is_unit) text.replace(at + 1, 1, "µ");
  }
  return text;
}

std::string gain_text(const Diagnosis& diagnosis) {
  if (diagnosis.gain_us <= kLeastGainShown * diagnosis.time_us) return {};
  return fmt::format("up to {} to win", format_time(diagnosis.gain_us, Basis::Measured));
}

float remedy_width(const Diagnosis& diagnosis) {
  return diagnosis.remedy.empty() ? 0 : button_width(remedy_label(diagnosis));
}

void remedy_button(const Frame& frame, const Diagnosis& diagnosis, Rect area) {
  Schedule schedule = frame.snapshot.schedule;
  for (const Decision& decision : diagnosis.remedy) schedule = with_decision(std::move(schedule), decision);
  const bool is_set = schedule == frame.snapshot.schedule;
  if (button(area, is_set ? with_icon(Icon::Passed, remedy_text(diagnosis, 2)) : remedy_label(diagnosis),
             is_set ? Look::Disabled : Look::Chosen))
    frame.commands.emplace_back(command::SetDecisions{diagnosis.remedy});
  explain_on_hover(remedy_text(diagnosis, 12),
                   is_set ? "This is set. Profile again to see what is left."
                          : "The graph was timed with it, and was that much faster. A click sets it.");
}

void draw_selected_diagnosis(const Frame& frame) {
  const Diagnosis* diagnosis = selected_diagnosis(frame);
  if (diagnosis == nullptr) return;
  const bool stale = frame.profiles.stale;
  section(stale ? "DIAGNOSIS, STALE" : "DIAGNOSIS");
  Rect line = next_line(20);
  ImGui::Dummy(to_imgui(line.size()));
  paint_bottleneck(line, diagnosis->bottleneck, stale);
  paint_text(line, gain_text(*diagnosis), font::kSmall, stale ? palette.faint : palette.dim, Align::Right);
  paragraph(sentence_of(*diagnosis), font::kSmall, stale ? palette.faint : palette.text);
  if (diagnosis->remedy.empty()) {
    if (diagnosis->remedies_timed > 0)
      paragraph(fmt::format("{} timed, and no gain found.",
                            counted(diagnosis->remedies_timed, "remedy", "remedies")),
                font::kSmall, palette.faint);
    return;
  }
  line = next_line(22);
  remedy_button(frame, *diagnosis, take_left(line, remedy_width(*diagnosis)));
}

}  // namespace fusescope::gui
