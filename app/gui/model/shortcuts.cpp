#include "app/gui/model/shortcuts.h"

#include <algorithm>
#include <array>

namespace fusescope::gui {
namespace {

constexpr auto kBindings = std::to_array<Binding>({
    {Shortcut::Open, "Files", "Open a graph", "Ctrl+O", ""},
    {Shortcut::StartScreen, "Files", "Examples and recent files", "Ctrl+H", ""},
    {Shortcut::Reload, "Files", "Read the file again", "Ctrl+Shift+R", ""},
    {Shortcut::Sizes, "Files", "Choose sizes or graph", "Ctrl+D", ""},
    {Shortcut::Save, "Files", "Save the schedule", "Ctrl+S", ""},
    {Shortcut::SaveAs, "Files", "Save the schedule as", "Ctrl+Shift+S", ""},
    {Shortcut::LoadSchedule, "Files", "Load a schedule", "Ctrl+L", ""},
    {Shortcut::SaveCode, "Files", "Save the code", "Ctrl+E", ""},
    {Shortcut::ExportCuda, "Files", "Export a CUDA program", "", ""},
    {Shortcut::ExportTorch, "Files", "Export a PyTorch op", "", ""},
    {Shortcut::ExportPerfetto, "Files", "Export the timeline for Perfetto", "", ""},
    {Shortcut::ExportSvg, "Files", "Export the graph as SVG", "", ""},
    {Shortcut::LoadData, "Files", "Check against a data file", "", ""},
    {Shortcut::SaveResults, "Files", "Save inputs and results", "", ""},
    {Shortcut::ImportSweep, "Files", "Import a sweep", "", ""},
    {Shortcut::Quit, "Files", "Quit", "Ctrl+Q", ""},
    {Shortcut::Undo, "Decisions", "Undo", "Ctrl+Z", ""},
    {Shortcut::Redo, "Decisions", "Redo", "Ctrl+Shift+Z", "Ctrl+Y"},
    {Shortcut::Run, "Decisions", "Run again", "Ctrl+R", "F5"},
    {Shortcut::ReadCounters, "Decisions", "Profile the kernels", "P", ""},
    {Shortcut::Live, "Decisions", "Turn Live on or off", "L", ""},
    {Shortcut::Tune, "Decisions", "Tune", "Ctrl+T", ""},
    {Shortcut::Pin, "Decisions", "Pin as the baseline", "B", ""},
    {Shortcut::Apply, "Decisions", "Apply to your script", "A", ""},
    {Shortcut::Fit, "Graph", "Fit the graph", "F", ""},
    {Shortcut::Search, "Graph", "Find a node", "Ctrl+F", "/"},
    {Shortcut::Collapse, "Graph", "Collapse or expand groups", "C", ""},
    {Shortcut::ShowViews, "Graph", "Show or fold views", "V", ""},
    {Shortcut::PreviousLaunch, "Graph", "Previous launch", "Up", "K"},
    {Shortcut::NextLaunch, "Graph", "Next launch", "Down", "J"},
    {Shortcut::Deselect, "Graph", "Clear the selection", "Esc", ""},
    {Shortcut::Memory, "Tabs", "Memory", "1", "", Tab::Memory},
    {Shortcut::Code, "Tabs", "Code", "2", "", Tab::Code},
    {Shortcut::Sweeps, "Tabs", "Sweeps", "3", "", Tab::Sweeps},
    {Shortcut::History, "Tabs", "History", "4", "", Tab::History},
    {Shortcut::Suggestions, "Tabs", "Suggestions", "5", "", Tab::Suggestions},
    {Shortcut::Inductor, "Tabs", "Inductor", "6", "", Tab::Inductor},
    {Shortcut::Profile, "Tabs", "Profile", "7", "", Tab::Profile},
    {Shortcut::Timeline, "Tabs", "Timeline", "8", "", Tab::Timeline},
    {Shortcut::Roofline, "Tabs", "Roofline", "9", "", Tab::Roofline},
    {Shortcut::HideTabs, "Tabs", "Hide or show the tabs", "0", ""},
    {Shortcut::Step, "Step", "Show the step, or the graph", "S", ""},
    {Shortcut::PyTorchColours, "Step", "Colour by PyTorch's time", "T", ""},
    {Shortcut::Theme, "Window", "Dark or light theme", "Ctrl+Shift+T", ""},
    {Shortcut::Larger, "Window", "Larger text", "Ctrl+=", "Ctrl++"},
    {Shortcut::Smaller, "Window", "Smaller text", "Ctrl+-", ""},
    {Shortcut::Help, "Window", "Keys and mouse", "?", "F1"},
});
static_assert(kBindings.size() == static_cast<std::size_t>(Shortcut::Help) + 1);

}  // namespace

std::span<const Binding> bindings() { return kBindings; }

const Binding& binding_of(Shortcut shortcut) {
  return *std::ranges::find(kBindings, shortcut, &Binding::shortcut);
}

std::optional<Shortcut> shortcut_for(std::string_view chord) {
  for (const Binding& binding : kBindings)
    if (!chord.empty() && (chord == binding.chord || chord == binding.other_chord)) return binding.shortcut;
  return std::nullopt;
}

bool needs_graph(Shortcut shortcut) {
  return shortcut != Shortcut::Open && shortcut != Shortcut::Quit && binding_of(shortcut).group != "Window";
}

}  // namespace fusescope::gui
