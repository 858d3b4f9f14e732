#include "app/gui/panels/sweeps_panel.h"

#include <utility>

#include "app/core/run/caveats.h"
#include "app/core/run/stored_best.h"
#include "app/gui/model/names.h"
#include "app/gui/panels/messages.h"
#include "app/gui/panels/styles.h"
#include "app/gui/widgets/controls.h"
#include "app/gui/widgets/dropdown.h"
#include "app/gui/widgets/strip.h"
#include "engine/support/text.h"

namespace fusescope::gui {
namespace {

/// A kernel's table goes on with its knobs and registers; the graph's, with peak memory and the change.
struct TrialColumn {
  enum : std::uint8_t { Number, Time, Status, Rest };
};

Basis basis_of(const Sweep& sweep) { return sweep.setup.measured ? Basis::Measured : Basis::Estimate; }

/// "Recorded on H100 80GB HBM3".
std::string origin_of(const SweepSetup& setup) {
  if (!setup.measured) return "Estimates";
  return fmt::format("{} on {}", setup.recorded ? "Recorded" : "Measured", gpu_name(setup.device));
}

/// "2025-03-01 12:00", from "2025-03-01T12:00:00Z".
std::string start_of(const Sweep& sweep) {
  std::string time = sweep.started_at.substr(0, sweep.started_at.rfind(':'));
  std::ranges::replace(time, 'T', ' ');
  return time + " UTC";
}

std::string details_of(const Sweep& sweep) {
  const SweepSetup& setup = sweep.setup;
  return fmt::format("{}, {}, {}, {}{}{}", start_of(sweep), setup.strategy,
                     counted(sweep.trials.size(), "trial"), name_of(setup.cache),
                     setup.ranks > 1 ? ", " + counted(setup.ranks, "rank") : "",
                     sweep.finished_at ? "" : ", unfinished");
}

Colour status_colour(const SweepTrial& trial) {
  if (is_broken(trial)) return palette.bad;
  if (trial.status == TrialStatus::Partial) return palette.warning;
  return trial.status == TrialStatus::Passed ? palette.good : palette.dim;
}

std::vector<TableColumn> trial_columns(const TrialSet& set, Basis basis) {
  std::vector<TableColumn> columns{
      {"#", 26},
      {basis == Basis::Estimate ? "estimate" : "time", 58},
      {"status", 76, Align::Left,
       "Only finalists are checked. A trial that you apply is checked when it runs."}};
  if (set.key.empty()) {
    columns.push_back({"peak memory", 80, Align::Right, {}, true});
    columns.push_back({"trial", 0, Align::Left});
    return columns;
  }
  for (const Knob knob : set.knobs) {
    const float width = std::max(width_of(name_of(knob), font::kFine) / px(1) + 1, 26.0F);
    columns.push_back({std::string(name_of(knob)), width, Align::Right, {}, true});
  }
  columns.push_back({"regs", 28, Align::Right, "Registers of each thread", true});
  return columns;
}

float natural_width(const std::vector<TableColumn>& columns) {
  float width = 20;
  for (const TableColumn& column : columns) width += (column.width > 0 ? column.width : 260) + 10;
  return px(width);
}

/// What a column after TrialColumn::Status holds, if it is a number.
std::optional<std::int64_t> trial_figure(const TrialSet& set, const SweepTrial& trial, int column) {
  const int index = column - TrialColumn::Rest;
  if (set.key.empty()) return index == 0 ? trial.peak_bytes : std::nullopt;
  if (index >= std::ssize(set.knobs)) return trial.registers;
  const auto value = trial.knobs.find(set.knobs[index]);
  return value == trial.knobs.end() ? std::nullopt : std::optional(value->second);
}

std::vector<const TrialView*> sorted_trials(const TrialSet& set, SortOrder order) {
  const auto key = [&](const TrialView* view) -> std::pair<bool, double> {
    const double sign = order.descending ? -1 : 1;
    if (order.column == TrialColumn::Number) return {false, sign * view->number};
    if (order.column == TrialColumn::Time)
      return {!view->time || is_broken(*view->trial), sign * view->time.value_or(0)};
    if (order.column == TrialColumn::Status) return {false, sign * static_cast<int>(view->trial->status)};
    const auto figure = trial_figure(set, *view->trial, order.column);
    return {!figure, sign * static_cast<double>(figure.value_or(0))};
  };
  std::vector<const TrialView*> views;
  for (const TrialView& view : set.trials) views.push_back(&view);
  std::ranges::stable_sort(views, {}, key);
  return views;
}

void draw_trial(const ShownTrials& shown, const TrialView& view, const TableRow& row) {
  const SweepTrial& trial = *view.trial;
  const TrialSet& set = shown.set;
  const Schedule& schedule = shown.frame.snapshot.schedule;
  const bool clicked = row.hotspot(with_trial(schedule, set, trial) == schedule);
  if (ImGui::IsItemHovered()) shown.offer(view, clicked);
  row.text(TrialColumn::Number, std::to_string(view.number), palette.dim);
  if (view.time)
    row.text(TrialColumn::Time, format_time(*view.time, shown.basis),
             view.contends ? colour_of(shown.basis) : palette.faint);
  row.text(TrialColumn::Status, name_of(trial.status), status_colour(trial));
  int column = TrialColumn::Rest;
  if (set.key.empty()) {
    row.text(column, trial.peak_bytes ? format_size(*trial.peak_bytes) : "");
    return row.text(column + 1, trial.name.empty() ? describe_schedule(trial.schedule) : trial.name);
  }
  for (const Knob knob : set.knobs)
    row.text(column++, trial.knobs.contains(knob) ? spell_knob(knob, trial.knobs.at(knob)) : "");
  row.text(column, trial.registers ? std::to_string(*trial.registers) : "", palette.dim);
}

void draw_sweep_best(const Frame& frame, const Sweep& sweep, Rect& row) {
  if (!sweep.best || !sweep.best->best_us) return;
  const SweepBest& best = *sweep.best;
  const bool is_unchecked = best.status == TrialStatus::Unchecked && !sweep.setup.measured;
  if (best.status != TrialStatus::Passed && best.status != TrialStatus::Partial && !is_unchecked) return;
  if (best.schedule != frame.snapshot.schedule &&
      strip_button(row, "Apply best", fmt::format("{:.400}", describe_schedule(best.schedule)), true))
    frame.commands.emplace_back(command::SetSchedule{
        best.schedule, sweep.setup.measured ? "The best of a sweep" : "A sweep's best estimate"});
  std::string text = (sweep.setup.measured ? "Best: " : "Best estimate: ") +
                     std::string(bound_prefix(frame.program)) + format_time(*best.best_us, basis_of(sweep));
  if (best.baseline_us > 0) text += ", from " + format_time(*best.baseline_us, basis_of(sweep));
  if (best.status == TrialStatus::Partial) text += ", partly checked";
  if (is_unchecked) text += ", unchecked";
  take_right(row, px(6));
  take_right(row, paint_text(row, text, font::kSmall, colour_of(basis_of(sweep)), Align::Right) + px(8));
}

void draw_delete(const Frame& frame, const Sweep& sweep, Rect& strip) {
  const Rect anchor{{strip.max.x - px(240), strip.min.y}, strip.max};
  const bool asked = strip_button(strip, "Delete...", "Remove this sweep from the store");
  if (const Dropdown menu{"delete sweep", asked, anchor, 240}) {
    if (dropdown_item("Delete this sweep", counted(sweep.trials.size(), "trial"), false))
      frame.commands.emplace_back(command::DeleteSweep{sweep.uid});
  }
}

}  // namespace

void SweepsPanel::start(const Frame& frame) {
  try {
    frame.commands.emplace_back(command::Tune{form_.options()});
    chosen_uid_.clear();
  } catch (const UserError&) {
    open_form_ = true;  // it shows the error
  }
}

void SweepsPanel::follow(const Snapshot& snapshot) {
  auto chosen = std::ranges::find(snapshot.sweeps, chosen_uid_, &Sweep::uid);
  if (chosen == snapshot.sweeps.end()) chosen = snapshot.sweeps.begin();
  const auto sweep = chosen == snapshot.sweeps.end() ? nullptr : *chosen;
  if (sweep == sweep_) return;
  sweep_ = sweep;
  sets_ = sweep ? trial_sets(*sweep) : std::vector<TrialSet>();
}

const TrialSet& SweepsPanel::chosen_set() const {
  const auto chosen =
      std::ranges::find_if(sets_, [&](const TrialSet& set) { return set.key == chosen_key_; });
  if (chosen != sets_.end()) return *chosen;
  // The slowest kernel, where a gain counts most, of those that have knobs to map.
  return *std::ranges::max_element(sets_, {}, [](const TrialSet& set) {
    return std::pair(std::min<std::size_t>(set.knobs.size(), 2), set.best);
  });
}

void SweepsPanel::draw_strip(const Frame& frame, Rect strip) {
  const std::optional<Tuning>& tuning = frame.snapshot.tuning;
  if (tuning) {
    if (!tuning->stopping && strip_button(strip, with_icon(Icon::Stop, "Stop sweep"),
                                          "Check the best so far, and end. It can be resumed."))
      frame.commands.emplace_back(command::StopTuning{});
    return strip_progress(strip, tuning->done, tuning->planned,
                          tuning->stopping ? "stopping"
                                           : fmt::format("{}, {} of {}", tuning->stage, tuning->done,
                                                         std::max(tuning->planned, tuning->done)));
  }
  const Rect anchor{{strip.max.x - px(360), strip.min.y}, strip.max};
  const bool asked =
      strip_button(strip, with_icon(Icon::Tune, "New sweep..."), "Choose what to tune, and how");
  if (const Dropdown form{"tune form", std::exchange(open_form_, false) || asked, anchor, 360}) {
    if (form_.draw(frame.focus.launch ? frame.program.launches[*frame.focus.launch].name : "")) {
      start(frame);
      ImGui::CloseCurrentPopup();
    }
  }
  if (sweep_ && strip_button(strip, "Export", "Write this sweep to a .json or .csv file")) {
    FileRequest request{FileRequest::Mode::Save, "Export the sweep", "sweep.json", {".json", ".csv"}};
    frame.requests.file = {std::move(request), [uid = sweep_->uid](const std::string& path) {
                             return command::ExportSweep{uid, path};
                           }};
  }
  if (strip_button(strip, "Import", "Add an exported sweep to the store")) {
    FileRequest request{FileRequest::Mode::Open, "Import a sweep", "", {".json"}};
    frame.requests.file = {std::move(request),
                           [](const std::string& path) { return command::ImportSweep{path}; }};
  }
  if (sweep_ && !sweep_->setup.recorded) draw_delete(frame, *sweep_, strip);
}

void SweepsPanel::draw_pickers(const Frame& frame, Rect row) {
  take_left(row, px(7));
  take_right(row, px(8));
  draw_sweep_best(frame, *sweep_, row);
  const auto take_place = [&](std::string_view label, float share) {
    return take_left(row, std::min(dropdown_button_width(label) + px(6), share * row.size().x)).grown(-px(3));
  };
  const std::string origin = origin_of(sweep_->setup);
  Rect place = take_place(origin, 0.6F);
  const bool clicked = dropdown_button("sweep", place, origin);
  explain_on_hover(origin, details_of(*sweep_));
  if (const Dropdown menu{"sweeps", clicked, place, 600}) {
    for (int row_id = 0; const auto& sweep : frame.snapshot.sweeps) {
      const ScopedId id(row_id++);
      if (dropdown_item(origin_of(sweep->setup), details_of(*sweep), sweep == sweep_))
        chosen_uid_ = sweep->uid;
    }
  }
  if (sets_.empty()) return;
  const TrialSet& current = chosen_set();
  place = take_place(current.title, 1);
  if (const Dropdown menu{"kernels", dropdown_button("kernel", place, current.title), place, 480}) {
    for (int row_id = 0; const TrialSet& set : sets_) {
      const ScopedId id(row_id++);
      const std::string best = set.best ? ", " + format_time(*set.best, basis_of(*sweep_)) : "";
      if (dropdown_item(set.title, counted(set.trials.size(), "trial") + best, &set == &current))
        chosen_key_ = set.key;
    }
  }
}

void SweepsPanel::draw_trials(const ShownTrials& shown, Rect area) {
  const TrialSet& set = shown.set;
  TableSpec spec{trial_columns(set, shown.basis), static_cast<int>(set.trials.size()), &order_};
  if (order_.column >= std::ssize(spec.columns)) order_ = {TrialColumn::Time};
  const float least_charts = px(set.knobs.empty() ? 220 : 450);
  const float width =
      std::min(natural_width(spec.columns), std::max(area.size().x - least_charts, 0.4F * area.size().x));
  const std::vector<const TrialView*> views = sorted_trials(set, order_);
  draw_table("trials", take_left(area, width), spec,
             [&](int index, const TableRow& row) { draw_trial(shown, *views[index], row); });

  take_left(area, px(10));
  take_right(area, px(12));
  take_bottom(area, px(4));
  if (area.size().y < px(70)) return;
  if (!set.knobs.empty() && area.size().y > std::max(px(270), 0.55F * area.size().x)) {
    map_.draw(shown, take_bottom(area, 0.58F * area.size().y));
  } else if (!set.knobs.empty()) {
    map_.draw(shown, take_right(area, 0.54F * area.size().x));
    take_right(area, px(14));
  }
  draw_progress_chart(shown, area);
}

void SweepsPanel::draw(const Frame& frame, Rect strip, Rect area) {
  follow(frame.snapshot);
  draw_strip(frame, strip);
  draw_message_about(frame, Message::Topic::Sweep, area);
  if (!sweep_) {
    return hint(area,
                frame.snapshot.tuning
                    ? "The sweep is starting..."
                    : "This graph has no sweep yet. Press Tune to search its launch shapes and decisions.");
  }
  draw_pickers(frame, take_top(area, px(28)));
  if (sets_.empty()) return hint(area, "This sweep has no trials yet.");
  draw_trials({frame, chosen_set(), basis_of(*sweep_)}, area);
}

}  // namespace fusescope::gui
