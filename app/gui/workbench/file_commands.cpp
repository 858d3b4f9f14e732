#include "app/gui/workbench/file_commands.h"

#include <filesystem>

#include "app/core/options/options.h"
#include "app/gui/model/file_facts.h"

namespace fusescope::gui {
namespace {

template <typename Request>
Command command_with(const std::string& path) {
  return Request{path};
}

/// "models/gelu.fx.txt" and ".cu" give "models/gelu.cu".
std::string beside_graph(const std::string& graph, std::string_view ending) {
  std::filesystem::path path = std::filesystem::path(graph).replace_extension();
  if (path.extension() == ".fx") path.replace_extension();
  return path.concat(ending);
}

}  // namespace

Command command_for_file(const std::string& path, const OpenOptions& current) {
  switch (kind_of_file(path)) {
    case FileKind::Schedule: return command::LoadSchedule{path};
    case FileKind::Data: return command::SetData{path};
    case FileKind::Sweep: return command::ImportSweep{path};
    case FileKind::Graph: break;
  }
  return command::Open{options_for(path, current)};
}

std::optional<FileAction> file_action_for(Shortcut shortcut, const Snapshot& snapshot,
                                          const OpenOptions& current) {
  using enum FileRequest::Mode;
  const std::string& graph = current.graph;
  const auto ask = [&](FileRequest::Mode mode, const std::string& path,
                       const std::vector<std::string>& endings,
                       const decltype(FileAction::command)& command) {
    return FileAction{{mode, std::string(binding_of(shortcut).label), path, endings}, command};
  };
  const auto ask_export = [&](const std::string& format, std::string_view stem, const std::string& ending) {
    return ask(Save, beside_graph(graph, std::string(stem) + ending), {ending},
               [format](const std::string& path) { return command::Export{format, path}; });
  };
  const std::string& schedule = snapshot.schedule_file;
  switch (shortcut) {
    case Shortcut::Open: {
      FileAction action = ask(Open, graph, {".py", ".txt", ".log", ".pt2", ".onnx"},
                              [current](const std::string& path) { return command_for_file(path, current); });
      action.request.takes_folders = true;
      return action;
    }
    case Shortcut::SaveAs: return ask(Save, schedule, {".json"}, command_with<command::SaveSchedule>);
    case Shortcut::LoadSchedule: return ask(Open, schedule, {".json"}, command_with<command::LoadSchedule>);
    case Shortcut::SaveCode:
      return ask(Save, beside_graph(graph, ".cu"), {".cu"}, command_with<command::SaveCode>);
      // A graph's own file may end in ".py", and Save the code takes ".cu".
    case Shortcut::ExportCuda: return ask_export("cu", "_main", ".cu");
    case Shortcut::ExportTorch: return ask_export("torch", "_op", ".py");
    case Shortcut::ExportPerfetto: return ask_export("perfetto", ".trace", ".json");
    case Shortcut::ExportSvg: return ask_export("svg", "", ".svg");
    case Shortcut::LoadData: return ask(Open, graph, {".safetensors"}, command_with<command::SetData>);
    case Shortcut::SaveResults:
      return ask(Save, beside_graph(graph, ".results.safetensors"), {".safetensors"},
                 command_with<command::SaveResults>);
    case Shortcut::ImportSweep: return ask(Open, graph, {".json"}, command_with<command::ImportSweep>);
    default: return std::nullopt;
  }
}

}  // namespace fusescope::gui
