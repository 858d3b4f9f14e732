#include "app/gui/panels/suggestions_panel.h"

#include <fmt/core.h>

#include <cmath>

#include "app/core/run/caveats.h"
#include "app/gui/panels/messages.h"
#include "app/gui/panels/styles.h"
#include "app/gui/widgets/controls.h"
#include "app/gui/widgets/strip.h"
#include "app/gui/widgets/table.h"

namespace fusescope::gui {
namespace {

struct SuggestionColumn {
  enum : std::uint8_t { Decision, Time, Change, Bar, Verdict, Peak, PeakChange, Launches, Check };
};

std::vector<TableColumn> suggestion_columns(bool measured) {
  return {{"decision", 0, Align::Left},
          {measured ? "time" : "estimate", 66},
          {"change", 56, Align::Right, "Against the schedule that it was added to"},
          {"", 100, Align::Left, {}, true},
          {"verdict", 52, Align::Left, "Same means no difference that the runs can show"},
          {"peak memory", 80},
          {"", 74, Align::Left, {}, true},
          {"launches", 62, Align::Centre, {}, true},
          {"check", 70, Align::Left}};
}

/// To the left of its middle for a gain. Half its width is a factor of two.
void draw_gain_bar(Rect cell, double ratio, Colour colour) {
  if (cell.size().x < 1) return;
  const Point middle = cell.centre();
  const float end =
      middle.x + cell.size().x / 2 * static_cast<float>(std::clamp(std::log2(ratio), -1.0, 1.0));
  fill({{std::min(middle.x, end), middle.y - px(4)}, {std::max(middle.x, end), middle.y + px(4)}}, colour);
  fill({{middle.x, cell.min.y}, {middle.x + 1, cell.max.y}}, palette.hover);
}

void draw_suggestion(const Frame& frame, const Trials& all, const Effect& effect, const TableRow& row) {
  const bool stale = all.program != frame.snapshot.program;
  const bool wrong = effect.check == CheckStatus::Failed;
  const auto set = frame.snapshot.schedule.decisions.find(effect.decision.key);
  const bool applied = set != frame.snapshot.schedule.decisions.end() && set->second == effect.decision.value;
  const std::string name = to_string(effect.decision);
  if (row.hotspot(applied) && !wrong) frame.commands.emplace_back(command::SetDecision{effect.decision});
  if (ImGui::IsItemHovered())
    tooltip(name, wrong ? effect.failure : caution_of(effect.decision),
            wrong || applied ? "" : "Click to apply it");

  const auto show = [&](int column, const Label& label) {
    row.text(column, label.text, stale ? palette.faint : label.colour);
  };
  const Basis basis = all.baseline->measured() ? Basis::Measured : Basis::Estimate;
  show(SuggestionColumn::Decision,
       {caution_of(effect.decision).empty() ? name : fmt::format("{}  {}", name, glyph(Icon::Info)),
        palette.text});
  if (!wrong && effect.baseline_us > 0) {
    const double ratio = effect.time_us / effect.baseline_us;
    const Label change = time_change_label(ratio, effect.verdict, basis);
    show(SuggestionColumn::Time, {format_time(effect.time_us, basis), colour_of(basis)});
    show(SuggestionColumn::Change, change);
    show(SuggestionColumn::Verdict, {std::string(name_of(effect.verdict)), change.colour});
    draw_gain_bar(row.cell(SuggestionColumn::Bar), ratio, stale ? palette.hover : change.colour);
  }
  show(SuggestionColumn::Peak, {format_size(effect.peak_bytes), palette.text});
  show(SuggestionColumn::PeakChange, size_change_label(effect.peak_bytes - all.program->peak_bytes));
  show(SuggestionColumn::Launches, {std::to_string(effect.launches), palette.text});
  show(SuggestionColumn::Check, check_label(effect.check));
}

std::string summary_of(const Trials& all, bool stale) {
  if (stale) return "Stale: these were tried before the last change";
  const bool gains = all.best() != nullptr;
  return fmt::format("{} tried{}{}{}", all.effects.size(), all.done < all.choices ? " so far" : "",
                     !all.baseline->measured() ? "; times are estimates"
                     : gains                   ? ""
                                               : "; none is faster",
                     has_opaque_launch(*all.program) ? "; lower bounds, for the opaque ops" : "");
}

void draw_suggestions_strip(const Frame& frame, Rect strip) {
  const Trials* all = frame.snapshot.suggestions.get();
  if (frame.snapshot.suggesting) {
    if (strip_button(strip, with_icon(Icon::Stop, "Pause"), "Stop trying decisions"))
      frame.commands.emplace_back(command::StopSuggesting{});
    strip_progress(strip, all != nullptr ? all->done : 0, all != nullptr ? all->choices : 1, {});
  } else if (strip_button(strip, with_icon(Icon::Idea, "Try all"),
                          "Try every decision by itself, whenever the device is free")) {
    frame.commands.emplace_back(command::Suggest{});
  }
  if (all == nullptr || !all->baseline) return;
  const bool stale = all->program != frame.snapshot.program;
  strip_note(strip, summary_of(*all, stale), stale ? palette.warning : palette.dim);
}

}  // namespace

void SuggestionsPanel::keep_fresh(const Frame& frame) {
  const Snapshot& snapshot = frame.snapshot;
  // A graph that is too large to run has too many decisions to try unasked.
  const bool is_live =
      snapshot.auto_run && (snapshot.latest ? !snapshot.latest->unchecked() : snapshot.running);
  if (snapshot.suggestions && snapshot.suggestions->program == snapshot.program) {
    asked_for_ = nullptr;
  } else if (is_live && !snapshot.tuning && asked_for_ != snapshot.program) {
    asked_for_ = snapshot.program;
    frame.commands.emplace_back(command::Suggest{});
  }
}

void SuggestionsPanel::draw(const Frame& frame, Rect strip, Rect area) {
  keep_fresh(frame);
  draw_suggestions_strip(frame, strip);
  draw_message_about(frame, Message::Topic::Suggestions, area);
  const Trials* all = frame.snapshot.suggestions.get();
  if (all == nullptr || all->effects.empty()) {
    const bool finished = all != nullptr && all->baseline && all->done == all->choices;
    return hint(area, frame.snapshot.suggesting
                          ? "Trying each decision by itself, the slowest launches' first..."
                      : finished ? "No single decision changes this graph's program."
                                 : "Press Try all to rank what each single decision would do.");
  }
  draw_table("suggestions", area,
             {suggestion_columns(all->baseline->measured()), static_cast<int>(all->effects.size())},
             [&](int index, const TableRow& row) { draw_suggestion(frame, *all, all->effects[index], row); });
}

}  // namespace fusescope::gui
