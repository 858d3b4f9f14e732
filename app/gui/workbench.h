#pragma once

#include "app/gui/model/shortcuts.h"
#include "app/gui/panels/code_panel.h"
#include "app/gui/panels/graph_panel.h"
#include "app/gui/panels/history_panel.h"
#include "app/gui/panels/inspector_panel.h"
#include "app/gui/panels/launches_panel.h"
#include "app/gui/panels/memory_panel.h"
#include "app/gui/panels/start_screen.h"
#include "app/gui/panels/suggestions_panel.h"
#include "app/gui/panels/sweeps_panel.h"
#include "app/gui/stage.h"
#include "app/workspace/workspace.h"

namespace fusescope::gui {

/// All that is inside the window. It draws with the current ImGui context, and knows nothing of GLFW or
/// OpenGL.
class Workbench {
 public:
  /// Starts to open the options' graph, if they name one. `wake` is called, from any thread, when there is
  /// something new to draw. Throws UserError for an unknown panel.
  Workbench(const GuiOptions& options, const std::function<void()>& wake);

  /// Call it between ImGui's NewFrame and Render, with what Keyboard::feed returned. It never waits for the
  /// workspace.
  void draw(std::string_view chord = {});

  /// Opens another graph, on the same device.
  void open(const std::string& path);
  void press(Shortcut shortcut);

  /// "gelu.py - 3 launches - Fusescope".
  std::string title() const;
  /// Whether the last frame showed the outcome of every request so far, a run aside.
  bool is_settled() const;
  /// Why the node that the options named could not be selected; empty if it was.
  const std::string& selection_error() const { return selection_error_; }

  Workspace& workspace() { return workspace_; }
  const Stage& stage() const { return stage_; }
  const Camera& camera() const { return panels_.graph.camera(); }
  const Focus& focus() const { return focus_; }

 private:
  enum class Tab : std::uint8_t { Memory, Code, Sweeps, History, Suggestions };

  /// What is forgotten when another graph is opened.
  struct Panels {
    GraphPanel graph;
    LaunchesPanel launches;
    MemoryPanel memory;
    CodePanel code;
    InspectorPanel inspector;
    SweepsPanel sweeps;
    HistoryPanel history;
    SuggestionsPanel suggestions;
  };

  /// The side panels' shares of the window.
  struct Shares {
    float left = 0.165F;
    float right = 0.21F;
    float bottom = 0.29F;
  };

  struct Areas {
    Rect top, left, centre, right, bottom;
    Rect left_gap, right_gap, bottom_gap;
  };

  void favour(const std::string& panel);
  Areas divide(Rect window) const;
  void follow_workspace(Point room);
  void set_focus(const Focus& focus);
  void draw_panels(const Areas& areas, std::vector<Command>& commands);
  void draw_tabs(const Frame& frame, Rect area);
  void drag_splitters(const Areas& areas, Point window);

  OpenOptions options_;
  std::string wanted_node_;
  std::string selection_error_;
  Workspace workspace_;
  Stage stage_;
  Focus focus_;
  Shares shares_;
  Tab tab_ = Tab::Memory;
  Panels panels_;
  StartScreen start_screen_;
  FileDialog file_dialog_;
  std::function<Command(const std::string&)> file_command_;
};

}  // namespace fusescope::gui
