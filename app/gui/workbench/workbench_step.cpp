// The part of Workbench that shows a capture's step.
#include <utility>

#include "app/gui/panels/step_bar.h"
#include "app/gui/panels/step_trail.h"
#include "app/gui/widgets/controls.h"
#include "app/gui/widgets/strip.h"
#include "app/gui/workbench/workbench.h"

namespace fusescope::gui {

void Workbench::show_step(bool shown) {
  const Snapshot& snapshot = presenter_.snapshot();
  if (shown && !snapshot.step) workspace_.post(command::ReportStep{});
  wants_step_ = shown;
  shows_start_screen_ = false;
  panels_.graph.mark(panels_.graph.marked());  // the graph has another size now, so they are sought again
}

void Workbench::ask_to_apply() {
  workspace_.post(command::PrepareApply{});
  step_.apply.open();
}

void Workbench::follow_step(const Snapshot& now) {
  const bool is_new_report = step_.selection.follow(now);
  if (is_new_report && focus_.node) {
    step_.selection.follow_node(focus_.node);
  } else if (is_new_report && shows_step() && now.schedule == Schedule{}) {
    if (std::optional<StepPick> pick = first_pick(*now.step->report)) {
      pick->is_first = true;
      step_.selection.select(std::move(*pick));
    }
  }
  if (!step_.selection.is_on_its_way()) return;
  const std::shared_ptr<const Snapshot> latest = workspace_.snapshot();
  if (latest->planning || latest->graph != now.graph || presenter_.is_busy()) return;
  StepSelection::Move move = step_.selection.next_move(now);
  if (move.open) workspace_.post(std::move(*move.open));
  if (!move.nodes) return;
  select_nodes(move.main ? focus_on_node(*now.program, *move.main) : Focus{});
  panels_.graph.mark(std::move(*move.nodes));
}

void Workbench::draw_step(const Frame& frame, const Arrangement& areas) {
  draw_step_bar(frame, areas.top);
  const ScopedId scope(-captures_opened_);
  const std::shared_ptr<const step::Report>& report = frame.snapshot.step->report;
  if (!report) return draw_missing_report(frame, {areas.left.min, areas.window.max});
  const StepPick* pick = step_.selection.pick();
  step_.panel.draw_summary(frame, pick, areas.left);
  step_.panel.draw_lists(frame, pick, areas.right);
  draw_step_trail(frame, *report, pick, areas.bottom);
  panels_.graph.draw(frame, presenter_, areas.centre, GraphLook::InStep);
  drag_step_splitters(areas, step_shares_);
}

void Workbench::draw_timeline(const Frame& frame, Rect strip, Rect area) {
  const std::optional<StepState>& step = frame.snapshot.step;
  const bool has_step = step && step->report && step->report->figures == step::Figures::PyTorch;
  if (has_step) {
    const auto look = [](bool chosen) { return chosen ? Look::Chosen : Look::Plain; };
    if (strip_button(strip, "Our run", look(step_.shows_our_run))) step_.shows_our_run = true;
    if (strip_button(strip, "PyTorch's step", look(!step_.shows_our_run))) step_.shows_our_run = false;
  }
  if (!has_step || step_.shows_our_run) return panels_.timeline.draw(frame, strip, area);
  step_.panel.timeline().draw(frame, step->report, step_.selection.pick(), strip, area);
}

}  // namespace fusescope::gui
