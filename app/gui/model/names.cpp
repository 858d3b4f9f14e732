#include "app/gui/model/names.h"

#include <fmt/core.h>

#include "engine/inductor/folder.h"

namespace fusescope::gui {

namespace {

std::string_view without_prefix(std::string_view text, std::string_view prefix) {
  return text.substr(text.starts_with(prefix) ? prefix.size() : 0);
}

}  // namespace

std::string_view file_name(std::string_view path) {
  while (path.ends_with('/')) path.remove_suffix(1);
  return path.substr(path.rfind('/') + 1);
}

std::string graph_name(const Snapshot& snapshot) {
  const auto& debug = snapshot.document->debug;
  return std::string(file_name(debug ? debug->record.folder : snapshot.graph->file));
}

std::string_view gpu_name(std::string_view device) { return without_prefix(device, "NVIDIA "); }

std::string launch_title(const Program& program, int launch) {
  return fmt::format("{}  {}", launch, program.launches[launch].name);
}

std::string_view brief_name(std::string_view launch) { return without_prefix(launch, "fused_"); }

}  // namespace fusescope::gui
