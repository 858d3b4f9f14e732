#pragma once

#include "app/gui/model/shortcuts.h"
#include "app/gui/panels/apply_dialog.h"
#include "app/gui/panels/code_panel.h"
#include "app/gui/panels/graph_panel.h"
#include "app/gui/panels/history_panel.h"
#include "app/gui/panels/inductor_panel.h"
#include "app/gui/panels/inspector_panel.h"
#include "app/gui/panels/launches_panel.h"
#include "app/gui/panels/memory_panel.h"
#include "app/gui/panels/open_prompt.h"
#include "app/gui/panels/presenter.h"
#include "app/gui/panels/profile_panel.h"
#include "app/gui/panels/roofline_panel.h"
#include "app/gui/panels/start_screen.h"
#include "app/gui/panels/step_panel.h"
#include "app/gui/panels/suggestions_panel.h"
#include "app/gui/panels/sweeps_panel.h"
#include "app/gui/panels/timeline_panel.h"
#include "app/gui/widgets/file_dialog.h"
#include "app/gui/workbench/arrangement.h"
#include "app/gui/workbench/first_view.h"
#include "app/gui/workbench/step_selection.h"
#include "app/workspace/workspace.h"

namespace fusescope::gui {

/// Where a window keeps things from one start to the next. With these empty, it reads and writes none.
struct UserFiles {
  std::string settings_file;
  std::string decisions_folder;
};

/// All that is inside the window. It draws with the current ImGui context, and knows nothing of GLFW or
/// OpenGL.
class Workbench {
 public:
  /// Starts to open the options' graph, if they name one. `wake` is called, from any thread, when there is
  /// something new to draw. Throws UserError for an unknown panel or theme.
  Workbench(const GuiOptions& options, const std::function<void()>& wake, const UserFiles& files = {});

  /// Call it between ImGui's NewFrame and Render, with what Keyboard::feed returned. It never waits for the
  /// workspace.
  void draw(std::string_view chord = {});

  /// Opens graphs, schedules, data files and exported sweeps, a graph first.
  void open(std::vector<std::string> paths);
  void press(Shortcut shortcut);
  /// For the next start.
  void remember_size(int width, int height);

  /// "gelu.py - 3 launches - Fusescope".
  std::string title() const;
  /// Whether the last frame showed the outcome of every request so far, a run aside.
  bool is_settled() const;
  bool wants_to_quit() const { return quitting_; }
  /// Why the node that the options named could not be selected; empty if it was.
  const std::string& selection_error() const { return selection_error_; }

  Workspace& workspace() { return workspace_; }
  const Presenter& presenter() const { return presenter_; }
  const Camera& camera() const { return panels_.graph.camera(); }
  const Focus& focus() const { return focus_; }
  const Settings& settings() const { return settings_; }
  bool shows_step() const { return wants_step_ && presenter_.snapshot().step; }
  /// The nodes of what is selected in the step.
  const std::vector<NodeId>& marked_nodes() const { return panels_.graph.marked(); }

 private:
  /// What is forgotten when another graph is opened.
  struct Panels {
    GraphPanel graph;
    LaunchesPanel launches;
    InspectorPanel inspector;
    MemoryPanel memory;
    CodePanel code;
    SweepsPanel sweeps;
    HistoryPanel history;
    SuggestionsPanel suggestions;
    InductorPanel inductor;
    ProfilePanel profile;
    TimelinePanel timeline;
    RooflinePanel roofline;
  };

  /// What is forgotten when another capture is opened.
  struct StepView {
    StepSelection selection;
    StepPanel panel;
    ApplyDialog apply;
    bool shows_our_run = false;  ///< In the Timeline tab.
    bool colours_by_pytorch = false;
  };

  const OpenOptions& current_options() const;
  void ask_for(FileAction action);
  void post_file_command(Command command);
  void show_tab(Tab tab);
  void step_launch(int by);
  /// The step's selection follows the first of these, and leads the second.
  void set_focus(const Focus& focus);
  void select_nodes(const Focus& focus);
  void take(const Pick& pick);

  void follow_workspace(Point room);
  void on_graph_opened(const Snapshot& now, bool stays_in_capture);
  void show_first_view(const FirstView& view, const Snapshot& now);
  void draw_panels(const Arrangement& areas, std::vector<Command>& commands);
  void draw_plan(const Frame& frame, const Arrangement& areas);
  void draw_tabs(const Frame& frame, Rect area);
  void draw_dialogs();
  void save_settings_if_changed();

  // In workbench_step.cpp.
  void show_step(bool shown);
  void ask_to_apply();
  void follow_step(const Snapshot& now);
  void draw_step(const Frame& frame, const Arrangement& areas);
  void draw_timeline(const Frame& frame, Rect strip, Rect area);

  OpenOptions options_;
  bool prompts_by_itself_;  ///< A screenshot has nobody to ask.
  std::string settings_file_;
  Settings settings_;
  Settings saved_settings_;
  Theme chosen_theme_;  ///< The one to keep, as --theme holds for one start only.

  FirstView first_view_;  ///< Until the graph is open.
  std::string selection_error_;

  Workspace workspace_;
  Presenter presenter_;
  Focus focus_;
  Panels panels_;
  StepView step_;
  StepShares step_shares_;
  WindowRequests requests_;
  OpenOptions opened_with_;  ///< What the graph on show was opened with.
  std::shared_ptr<const UntypedInputs> untyped_;

  StartScreen start_screen_;
  FaultQuote quote_;
  std::string typed_worker_;
  OpenPrompt prompt_;
  FileDialog file_dialog_;
  std::function<Command(const std::string&)> file_command_;
  /// ImGui keeps scroll positions by id, so each graph and each capture draws under an id of its own.
  int graphs_opened_ = 0;
  int captures_opened_ = 0;
  bool wants_step_ = false;
  bool opens_menu_ = false;
  bool shows_start_screen_ = false;  ///< Though a graph is open.
  bool shows_help_ = false;
  bool quitting_ = false;
};

}  // namespace fusescope::gui
