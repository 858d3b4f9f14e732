#include "app/gui/widgets/transcript.h"

#include <imgui.h>

namespace fusescope::gui {
namespace {

Transcript* open_transcript = nullptr;

}  // namespace

Transcript::Transcript() { open_transcript = this; }

Transcript::~Transcript() {
  if (open_transcript == this) open_transcript = nullptr;
}

void Transcript::record(std::string_view text, Rect area) {
  if (open_transcript == nullptr) return;
  const ImVec2 min = ImGui::GetWindowDrawList()->GetClipRectMin();
  const ImVec2 max = ImGui::GetWindowDrawList()->GetClipRectMax();
  const Rect visible{{std::max(area.min.x, min.x), std::max(area.min.y, min.y)},
                     {std::min(area.max.x, max.x), std::min(area.max.y, max.y)}};
  if (visible.size().x > 0 && visible.size().y > 0)
    open_transcript->entries_.push_back({std::string(text), visible});
}

}  // namespace fusescope::gui
