#include "app/gui/workbench/workbench.h"

#include <fmt/core.h>

#include <utility>

#include "app/gui/model/names.h"
#include "app/gui/panels/help_sheet.h"
#include "app/gui/panels/messages.h"
#include "app/gui/panels/no_gpu.h"
#include "app/gui/panels/replace_prompt.h"
#include "app/gui/panels/tab_strip.h"
#include "app/gui/panels/top_bar.h"
#include "app/gui/widgets/controls.h"
#include "app/gui/workbench/file_commands.h"
#include "engine/support/text.h"

namespace fusescope::gui {
namespace {

constexpr float kZoomStep = 0.1F;

}  // namespace

Workbench::Workbench(const GuiOptions& options, const std::function<void()>& wake, const UserFiles& files)
    : options_(options.open),
      prompts_by_itself_(options.screenshot.empty()),
      settings_file_(files.settings_file),
      settings_(load_settings(settings_file_)),
      chosen_theme_(settings_.theme),
      first_view_(choose_first_view(options, settings_)),
      workspace_(wake),
      presenter_(wake) {
  opens_menu_ = first_view_.menu;
  requests_.device_menu = first_view_.device_menu;
  if (first_view_.shortcut && !needs_graph(*first_view_.shortcut))
    press(*std::exchange(first_view_.shortcut, {}));
  saved_settings_ = settings_;
  if (!files.decisions_folder.empty()) workspace_.post(command::KeepDecisions{files.decisions_folder});
  if (!options_.graph.empty()) workspace_.post(command::Open{options_});
}

void Workbench::remember_size(int width, int height) {
  settings_.width = width;
  settings_.height = height;
  save_settings_if_changed();
}

const OpenOptions& Workbench::current_options() const {
  return presenter_.snapshot().graph ? presenter_.snapshot().options : options_;
}

void Workbench::open(std::vector<std::string> paths) {
  std::ranges::stable_partition(
      paths, [](const std::string& path) { return kind_of_file(path) == FileKind::Graph; });
  for (const std::string& path : paths) post_file_command(command_for_file(path, current_options()));
}

void Workbench::post_file_command(Command command) {
  if (std::holds_alternative<command::ImportSweep>(command)) show_tab(Tab::Sweeps);
  workspace_.post(std::move(command));
}

void Workbench::ask_for(FileAction action) {
  file_dialog_.open(std::move(action.request));
  file_command_ = std::move(action.command);
}

void Workbench::show_tab(Tab tab) {
  settings_.tab = tab;
  settings_.shares.bottom_hidden = false;
  if (wants_step_) show_step(false);
}

void Workbench::step_launch(int by) {
  const Program& program = *presenter_.snapshot().program;
  if (program.launches.empty()) return;
  const std::vector<int> rows = panels_.launches.order(program, presenter_.figures());
  const auto row = std::ranges::find(rows, focus_.launch.value_or(-1));
  const auto next =
      row == rows.end() ? 0 : std::clamp<std::ptrdiff_t>(row - rows.begin() + by, 0, std::ssize(rows) - 1);
  set_focus(focus_on_launch(program, rows[next]));
}

void Workbench::press(Shortcut shortcut) {
  const Snapshot& snapshot = presenter_.snapshot();
  if (needs_graph(shortcut) && !snapshot.graph) return;
  if (std::optional<FileAction> action = file_action_for(shortcut, snapshot, current_options()))
    return ask_for(std::move(*action));
  if (const std::optional<Tab> tab = binding_of(shortcut).tab) return show_tab(*tab);
  const auto zoom = [&](float by) {
    settings_.zoom = std::clamp(settings_.zoom + by, Settings::kLeastZoom, Settings::kMostZoom);
  };
  switch (shortcut) {
    case Shortcut::Reload: return workspace_.post(command::Reload{});
    case Shortcut::Sizes: return prompt_.ask(snapshot);
    case Shortcut::Save: return workspace_.post(command::SaveSchedule{});
    case Shortcut::Undo: return workspace_.post(command::Undo{});
    case Shortcut::Redo: return workspace_.post(command::Redo{});
    case Shortcut::Run: return workspace_.post(command::Run{});
    case Shortcut::ReadCounters:
      if (!lacks_gpu(snapshot)) workspace_.post(command::Profile{});
      return show_tab(Tab::Profile);
    case Shortcut::Live: return workspace_.post(command::SetAutoRun{!snapshot.auto_run});
    case Shortcut::Pin: return workspace_.post(command::PinBaseline{});
    case Shortcut::Apply: return ask_to_apply();
    case Shortcut::Fit: return panels_.graph.fit();
    case Shortcut::Search: return panels_.graph.start_search();
    case Shortcut::Collapse: return panels_.graph.toggle_groups();
    case Shortcut::ShowViews: return panels_.graph.toggle_views();
    case Shortcut::Step: return show_step(!shows_step());
    case Shortcut::PyTorchColours: step_.colours_by_pytorch = !step_.colours_by_pytorch; break;
    case Shortcut::PreviousLaunch: return step_launch(-1);
    case Shortcut::NextLaunch: return step_launch(1);
    case Shortcut::Larger: return zoom(kZoomStep);
    case Shortcut::Smaller: return zoom(-kZoomStep);
    case Shortcut::Deselect:
      if (!std::exchange(shows_start_screen_, false)) set_focus({});
      break;
    case Shortcut::StartScreen: shows_start_screen_ = !shows_start_screen_; break;
    case Shortcut::Tune: requests_.tune = !shows_start_screen_; break;
    case Shortcut::HideTabs: settings_.shares.bottom_hidden = !settings_.shares.bottom_hidden; break;
    case Shortcut::Theme:
      settings_.theme = settings_.theme == Theme::Dark ? Theme::Light : Theme::Dark;
      chosen_theme_ = settings_.theme;
      break;
    case Shortcut::Help: shows_help_ = true; break;
    case Shortcut::Quit: quitting_ = true; break;
    default: break;  // those that ask for a file or show a tab
  }
}

void Workbench::take(const Pick& pick) {
  if (pick.shortcut) press(*pick.shortcut);
  if (pick.file) open({*pick.file});
}

std::string Workbench::title() const {
  const Snapshot& snapshot = presenter_.snapshot();
  if (!snapshot.graph) return "Fusescope";
  if (shows_step()) return fmt::format("{} - Fusescope", file_name(snapshot.step->source.graph));
  return fmt::format("{} - {} - Fusescope", graph_name(snapshot),
                     counted(snapshot.program->launches.size(), "launch", "launches"));
}

bool Workbench::is_settled() const {
  const Snapshot& shown = presenter_.snapshot();
  if ((shown.step && shown.step->reading) || step_.selection.is_on_its_way()) return false;
  return !presenter_.is_busy() && !shown.planning && shown.revision == workspace_.snapshot()->revision;
}

void Workbench::set_focus(const Focus& focus) {
  if (focus.node != focus_.node) step_.selection.follow_node(focus.node);
  select_nodes(focus);
}

void Workbench::select_nodes(const Focus& focus) {
  if (focus.node != focus_.node || focus.other != focus_.other) {
    const auto name = [&](std::optional<NodeId> node) {
      return node ? (*presenter_.snapshot().graph)[*node].name : std::string();
    };
    workspace_.post(command::Select{name(focus.node), name(focus.other)});
  }
  focus_ = focus;
}

void Workbench::on_graph_opened(const Snapshot& now, bool stays_in_capture) {
  const bool is_reload = std::exchange(opened_with_, now.options) == now.options;
  if (!is_reload) ++graphs_opened_;
  if (!is_reload && !stays_in_capture) ++captures_opened_;
  panels_ = {};
  focus_ = {};
  shows_start_screen_ = false;
  if (!stays_in_capture) {
    add_recent(settings_, now.options.graph);
    step_ = {};
    wants_step_ = now.step && now.step->comes_first && !first_view_.names_view;
  }
  const bool is_told = is_reload || wants_step_ || first_view_.shortcut == Shortcut::Step;
  if (prompt_.is_open() || (prompts_by_itself_ && !is_told && OpenPrompt::is_needed(now))) prompt_.ask(now);
  show_first_view(std::exchange(first_view_, {}), now);
}

void Workbench::show_first_view(const FirstView& view, const Snapshot& now) {
  panels_.code.show(view.code);
  panels_.memory.show_saved(view.saved_tensors);
  if (view.shortcut) press(*view.shortcut);
  if (view.node.empty()) return;
  if (const std::vector<NodeId> nodes = nodes_named(*now.graph, view.node); !nodes.empty()) {
    select_nodes(focus_on_node(*now.program, nodes.back()));
  } else {
    selection_error_ = fmt::format("{} has no node called '{}'", now.graph->file, view.node);
  }
}

void Workbench::follow_workspace(Point room) {
  const std::shared_ptr<const Graph> graph = presenter_.snapshot().graph;
  const std::shared_ptr<const Program> program = presenter_.snapshot().program;
  const bool had_device = presenter_.snapshot().device.has_value();
  const std::uint64_t capture = presenter_.snapshot().step ? presenter_.snapshot().step->id : 0;
  presenter_.update(workspace_.snapshot(), room,
                    panels_.graph.is_fitted() && !ImGui::IsMouseDown(ImGuiMouseButton_Left));
  const Snapshot& now = presenter_.snapshot();
  if (now.graph != graph) {
    on_graph_opened(now, now.step && now.step->id == capture);
  } else if (now.program != program) {
    const std::optional<NodeId> other = focus_.other;
    focus_ = focus_.node ? focus_on_node(*now.program, *focus_.node) : Focus{};
    focus_.other = other;
  }
  if (now.device && !had_device) add_recent_workers(settings_, now.options.workers);
  if (std::exchange(untyped_, now.untyped) != now.untyped && now.untyped) prompt_.ask(*now.untyped);
  follow_step(now);
}

void Workbench::draw_tabs(const Frame& frame, Rect area) {
  fill(area, palette.panel);
  Rect strip = take_top(area, px(kStripHeight));
  bool& hidden = settings_.shares.bottom_hidden;
  const bool was_hidden = hidden;
  if (button(take_right(strip, px(kStripHeight)).grown(-px(3)),
             glyph(hidden ? Icon::CaretUp : Icon::CaretDown), Look::Flat))
    hidden = !hidden;
  explain_on_hover(binding_of(Shortcut::HideTabs).label);
  if (const auto clicked = draw_tab_strip(strip, was_hidden ? std::nullopt : std::optional(settings_.tab)))
    show_tab(*clicked);
  if (was_hidden) return;
  switch (settings_.tab) {
    case Tab::Memory: return panels_.memory.draw(frame, strip, area);
    case Tab::Code: return panels_.code.draw(frame, strip, area);
    case Tab::Sweeps: return panels_.sweeps.draw(frame, strip, area);
    case Tab::History: return panels_.history.draw(frame, strip, area);
    case Tab::Suggestions: return panels_.suggestions.draw(frame, strip, area);
    case Tab::Inductor: return panels_.inductor.draw(frame, strip, area);
    case Tab::Profile: return panels_.profile.draw(frame, strip, area);
    case Tab::Timeline: return draw_timeline(frame, strip, area);
    case Tab::Roofline: return panels_.roofline.draw(frame, strip, area);
  }
}

void Workbench::draw_plan(const Frame& frame, const Arrangement& areas) {
  draw_top_bar(frame, areas.top);
  const ScopedId scope(graphs_opened_);
  if (panels_.inductor.follow(frame)) panels_.graph.set_badges(panels_.inductor.badges(frame));
  panels_.launches.draw(frame, areas.left);
  panels_.graph.draw(frame, presenter_, areas.centre,
                     step_.colours_by_pytorch ? GraphLook::PyTorchTimes : GraphLook::Groups);
  panels_.inspector.draw(frame, areas.right);
  draw_tabs(frame, areas.bottom);
  drag_splitters(areas, settings_.shares);
}

void Workbench::draw_panels(const Arrangement& areas, std::vector<Command>& commands) {
  const Snapshot& snapshot = presenter_.snapshot();
  Focus next_focus = focus_;
  const Frame frame{snapshot,
                    *snapshot.graph,
                    *snapshot.program,
                    presenter_.figures(),
                    presenter_.profiles(),
                    presenter_.tints(),
                    focus_,
                    next_focus,
                    commands,
                    requests_,
                    settings_.workers,
                    typed_worker_,
                    step_.selection.times()};
  if (shows_step()) {
    draw_step(frame, areas);
  } else {
    draw_plan(frame, areas);
  }
  set_focus(next_focus);

  WindowRequests requests = std::exchange(requests_, {});
  if (requests.file) ask_for(std::move(*requests.file));
  if (requests.shortcut) press(*requests.shortcut);
  if (requests.pick) step_.selection.select(std::move(*requests.pick));
  if (requests.step_graph) commands.emplace_back(open_step_graph(snapshot, *requests.step_graph));
  if (requests.tune) {
    show_tab(Tab::Sweeps);
    panels_.sweeps.start(frame);
  }
  take(draw_menu(areas.menu, settings_.recent, std::exchange(opens_menu_, false)));
}

void Workbench::draw_dialogs() {
  std::vector<Command> commands;
  if (const std::optional<EndangeredFile>& file = presenter_.snapshot().endangered) {
    draw_replace_prompt(*file, commands);
  } else if (file_dialog_.is_open()) {
    if (const std::optional<std::string> path = file_dialog_.draw()) post_file_command(file_command_(*path));
  } else if (shows_help_) {
    shows_help_ = draw_help_sheet();
  } else if (step_.apply.is_open(presenter_.snapshot())) {
    step_.apply.draw(presenter_.snapshot(), commands);
  } else {
    prompt_.draw(presenter_.snapshot(), commands);
  }
  for (Command& command : commands) workspace_.post(std::move(command));
}

void Workbench::save_settings_if_changed() {
  if (settings_file_.empty() || settings_ == saved_settings_) return;
  Settings kept = settings_;
  kept.theme = chosen_theme_;
  save_settings(kept, settings_file_);
  saved_settings_ = settings_;
}

void Workbench::draw(std::string_view chord) {
  if (const auto shortcut = shortcut_for(chord); shortcut && !ImGui::GetIO().WantCaptureKeyboard)
    press(*shortcut);
  if (settings_.theme != current_theme()) apply_theme(settings_.theme, px(1));
  const Rect window{{}, from_imgui(ImGui::GetIO().DisplaySize)};
  const auto arranged = [&] {
    return shows_step() ? arrange_step(window, step_shares_) : arrange(window, settings_.shares);
  };
  follow_workspace(GraphPanel::room_in(arranged().centre));
  const Arrangement areas = arranged();
  const Snapshot& snapshot = presenter_.snapshot();

  std::vector<Command> commands;
  begin_whole_window("workbench", ImGuiWindowFlags_NoBringToFrontOnFocus);
  if (snapshot.graph && !shows_start_screen_) {
    draw_panels(areas, commands);
  } else if (!snapshot.graph && (snapshot.planning || presenter_.is_busy())) {
    fill(window, palette.canvas);
    hint(window, "Opening the graph...");
  } else {
    take(start_screen_.draw(window, snapshot, settings_.recent));
  }
  ImGui::End();
  const bool has_dialog = snapshot.endangered || file_dialog_.is_open() || shows_help_ || prompt_.is_open() ||
                          step_.apply.is_open(snapshot);
  if (snapshot.graph && !has_dialog) draw_messages(snapshot, areas.centre, quote_, commands);
  draw_dialogs();

  if (!ImGui::IsMouseDown(ImGuiMouseButton_Left)) save_settings_if_changed();

  // A click on the picture of a graph that has since been replaced names the wrong nodes.
  if (workspace_.snapshot()->graph != snapshot.graph) return;
  for (Command& command : commands) workspace_.post(std::move(command));
}

}  // namespace fusescope::gui
