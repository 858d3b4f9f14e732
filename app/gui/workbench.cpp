#include "app/gui/workbench.h"

#include <fmt/core.h>

#include <utility>

#include "app/gui/panels/messages.h"
#include "app/gui/panels/top_bar.h"
#include "app/gui/widgets/controls.h"
#include "engine/support/text.h"

namespace fusescope::gui {
namespace {

constexpr float kTopBarHeight = 52;
constexpr float kSplitterWidth = 5;

}  // namespace

Workbench::Workbench(const GuiOptions& options, const std::function<void()>& wake)
    : options_(options.open), wanted_node_(options.select), workspace_(wake), stage_(wake) {
  favour(options.panel);
  if (!options_.graph.empty()) workspace_.post(command::Open{options_});
}

void Workbench::favour(const std::string& panel) {
  if (panel == "graph") {
    shares_.bottom = 0;
  } else if (panel == "launches") {
    shares_.left = 0.3F;
  } else if (panel == "inspector") {
    shares_.right = 0.34F;
  } else if (panel == "memory" || panel == "code") {
    shares_.bottom = 0.52F;
    tab_ = panel == "code" ? Tab::Code : Tab::Memory;
  } else if (panel == "sweeps" || panel == "history" || panel == "suggestions") {
    shares_.bottom = 0.52F;
    tab_ = panel == "sweeps" ? Tab::Sweeps : panel == "history" ? Tab::History : Tab::Suggestions;
  } else if (!panel.empty()) {
    throw UserError(
        fmt::format("there is no panel '{}'; choose graph, launches, inspector, memory, code, sweeps, "
                    "history or suggestions",
                    panel));
  }
}

void Workbench::open(const std::string& path) {
  workspace_.post(command::Open{{.graph = path,
                                 .device = options_.device,
                                 .ranks = options_.ranks,
                                 .cache = options_.cache,
                                 .store = options_.store}});
}

void Workbench::press(Shortcut shortcut) {
  if (!stage_.snapshot().graph) return;
  switch (shortcut) {
    case Shortcut::Undo: return workspace_.post(command::Undo{});
    case Shortcut::Redo: return workspace_.post(command::Redo{});
    case Shortcut::Run: return workspace_.post(command::Run{});
    case Shortcut::Save: return workspace_.post(command::SaveSchedule{});
    case Shortcut::Fit: return panels_.graph.fit();
    case Shortcut::Search: return panels_.graph.start_search();
    case Shortcut::Collapse: return panels_.graph.toggle_groups();
    case Shortcut::ShowViews: return panels_.graph.toggle_views();
    case Shortcut::Deselect: return set_focus({});
    default: return;
  }
}

std::string Workbench::title() const {
  const Snapshot& snapshot = stage_.snapshot();
  if (!snapshot.graph) return "Fusescope";
  return fmt::format("{} - {} - Fusescope", file_name(snapshot.graph->file),
                     counted(snapshot.program->launches.size(), "launch", "launches"));
}

bool Workbench::is_settled() const {
  const Snapshot& shown = stage_.snapshot();
  return !stage_.is_busy() && !shown.planning && shown.revision == workspace_.snapshot()->revision;
}

Workbench::Areas Workbench::divide(Rect window) const {
  const Point size = window.size();
  const auto side = [&](float share, float least) {
    return std::min(std::max(share * size.x, px(least)), 0.4F * size.x);
  };
  Areas areas;
  areas.top = take_top(window, px(kTopBarHeight));
  take_top(window, 1);
  areas.right = take_right(window, side(shares_.right, 280));
  areas.right_gap = take_right(window, px(kSplitterWidth));
  areas.bottom = take_bottom(window, std::max(shares_.bottom * size.y, px(kStripHeight)));
  areas.bottom_gap = take_bottom(window, px(kSplitterWidth));
  areas.left = take_left(window, side(shares_.left, 230));
  areas.left_gap = take_left(window, px(kSplitterWidth));
  areas.centre = window;
  return areas;
}

void Workbench::drag_splitters(const Areas& areas, Point window) {
  if (const float by = splitter("left", areas.left_gap); by != 0)
    shares_.left = (areas.left.size().x + by) / window.x;
  if (const float by = splitter("right", areas.right_gap); by != 0)
    shares_.right = (areas.right.size().x - by) / window.x;
  if (const float by = splitter("bottom", areas.bottom_gap); by != 0)
    shares_.bottom = std::min((areas.bottom.size().y - by) / window.y, 0.75F);
}

void Workbench::set_focus(const Focus& focus) {
  if (focus.node != focus_.node || focus.other != focus_.other) {
    const auto name = [&](std::optional<NodeId> node) {
      return node ? (*stage_.snapshot().graph)[*node].name : std::string();
    };
    workspace_.post(command::Select{name(focus.node), name(focus.other)});
  }
  focus_ = focus;
}

void Workbench::follow_workspace(Point room) {
  const std::shared_ptr<const Graph> graph = stage_.snapshot().graph;
  const std::shared_ptr<const Program> program = stage_.snapshot().program;
  stage_.update(workspace_.snapshot(), room, panels_.graph.is_fitted() && !ImGui::IsAnyItemActive());
  const Snapshot& now = stage_.snapshot();
  if (now.graph != graph) {
    panels_ = {};
    focus_ = {};
    if (wanted_node_.empty()) return;
    const std::string name = std::exchange(wanted_node_, {});
    const std::vector<NodeId> nodes = nodes_named(*now.graph, name);
    if (nodes.empty()) selection_error_ = fmt::format("{} has no node called '{}'", now.graph->file, name);
    if (!nodes.empty()) set_focus(focus_on_node(*now.program, nodes.back()));
  } else if (now.program != program) {
    const std::optional<NodeId> other = focus_.other;
    focus_ = focus_.node ? focus_on_node(*now.program, *focus_.node) : Focus{};
    focus_.other = other;
  }
}

void Workbench::draw_tabs(const Frame& frame, Rect area) {
  fill(area, colour::kPanel);
  Rect strip = take_top(area, px(kStripHeight));
  take_right(strip, px(8));
  const bool collapsed = area.size().y < px(kStripHeight);
  for (const auto& [choice, label] : {std::pair{Tab::Memory, "MEMORY"},
                                      {Tab::Code, "CODE"},
                                      {Tab::Sweeps, "SWEEPS"},
                                      {Tab::History, "HISTORY"},
                                      {Tab::Suggestions, "SUGGESTIONS"}}) {
    if (!tab(strip, label, tab_ == choice && !collapsed)) continue;
    tab_ = choice;
    if (collapsed) shares_.bottom = Shares().bottom;
  }
  if (collapsed) return;
  if (tab_ == Tab::Memory) panels_.memory.draw(frame, strip, area);
  if (tab_ == Tab::Code) panels_.code.draw(frame, strip, area);
  if (tab_ == Tab::Sweeps) panels_.sweeps.draw(frame, strip, area);
  if (tab_ == Tab::History) panels_.history.draw(frame, strip, area);
  if (tab_ == Tab::Suggestions) panels_.suggestions.draw(frame, strip, area);
}

void Workbench::draw_panels(const Areas& areas, std::vector<Command>& commands) {
  const Snapshot& snapshot = stage_.snapshot();
  Focus next_focus = focus_;
  Wishes wishes;
  const Frame frame{snapshot, *snapshot.graph, *snapshot.program, stage_.figures(),
                    focus_,   next_focus,      commands,          wishes};
  draw_top_bar(frame, areas.top);
  panels_.launches.draw(frame, areas.left);
  panels_.graph.draw(frame, stage_, areas.centre);
  panels_.inspector.draw(frame, areas.right);
  draw_tabs(frame, areas.bottom);
  set_focus(next_focus);
  if (wishes.tune) {
    tab_ = Tab::Sweeps;
    shares_.bottom = std::max(shares_.bottom, Shares().bottom);
    panels_.sweeps.start(frame);
  }
  if (wishes.file) {
    file_dialog_.open(wishes.file->request);
    file_command_ = wishes.file->command;
  }
}

void Workbench::draw(std::string_view chord) {
  if (const auto shortcut = shortcut_for(chord); shortcut && !ImGui::GetIO().WantCaptureKeyboard)
    press(*shortcut);
  const Rect window{{}, from_imgui(ImGui::GetIO().DisplaySize)};
  const Areas areas = divide(window);
  follow_workspace(GraphPanel::room_in(areas.centre));
  const Snapshot& snapshot = stage_.snapshot();

  ImGui::SetNextWindowPos({0, 0});
  ImGui::SetNextWindowSize(to_imgui(window.size()));
  ImGui::PushStyleVar(ImGuiStyleVar_WindowPadding, {0, 0});
  ImGui::Begin("workbench", nullptr,
               ImGuiWindowFlags_NoDecoration | ImGuiWindowFlags_NoMove |
                   ImGuiWindowFlags_NoBringToFrontOnFocus | kNoScrolling);
  ImGui::PopStyleVar();
  std::vector<Command> commands;
  if (snapshot.graph) {
    draw_panels(areas, commands);
    drag_splitters(areas, window.size());
  } else if (const auto path = start_screen_.draw(window, snapshot.planning || stage_.is_busy())) {
    open(*path);
  }
  ImGui::End();
  if (const auto path = file_dialog_.draw()) commands.push_back(file_command_(*path));
  draw_messages(snapshot, snapshot.graph ? areas.centre : window, commands);

  // A click on the picture of a graph that has since been replaced names the wrong nodes.
  if (workspace_.snapshot()->graph != snapshot.graph) return;
  for (Command& command : commands) workspace_.post(std::move(command));
}

}  // namespace fusescope::gui
