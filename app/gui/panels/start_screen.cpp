#include "app/gui/panels/start_screen.h"

#include <cmath>

#include "app/gui/widgets/controls.h"

namespace fusescope::gui {

std::optional<std::string> StartScreen::draw(Rect area, bool opening) {
  fill(area, colour::kCanvas);
  if (opening) {
    hint(area, "Opening the graph...");
    return std::nullopt;
  }
  const float width = std::min(px(600), area.size().x);
  const Point corner{std::round(area.centre().x - width / 2), std::round(area.min.y + area.size().y * 0.24F)};
  const Pane pane("start", {corner, {corner.x + width, area.max.y}}, colour::kCanvas);
  paragraph("Fusescope", {Face::Bold, 44});
  paragraph(
      "See which ops of a PyTorch graph share a kernel and which tensors share memory. Click a decision, "
      "and see what it does to the time.",
      font::kBody, colour::kDim);

  ImGui::Dummy({0, px(14)});
  paragraph("Drop a graph's file on this window, or type its path.");
  ImGui::SetNextItemWidth(-px(76));
  bool open = ImGui::InputTextWithHint("##path", "fx_graph_readable.py", path_.data(), path_.size(),
                                       ImGuiInputTextFlags_EnterReturnsTrue);
  Rect beside{from_imgui(ImGui::GetItemRectMin()), from_imgui(ImGui::GetItemRectMax()) + Point{px(76), 0}};
  open = button(take_right(beside, px(70)), "Open", path_[0] == 0 ? Look::Disabled : Look::Chosen) || open;

  ImGui::Dummy({0, px(14)});
  section("TO GET A GRAPH");
  paragraph("Run a program that calls torch.compile like this:", font::kSmall, colour::kDim);
  paragraph("TORCH_COMPILE_DEBUG=1 python train.py", font::kCode, colour::kAccent);
  paragraph(
      "Then open an fx_graph_readable.py from under torch_compile_debug/. There are small graphs to start "
      "with in Fusescope's assets/examples folder.",
      font::kSmall, colour::kDim);
  if (!open || path_[0] == 0) return std::nullopt;
  return path_.data();
}

}  // namespace fusescope::gui
