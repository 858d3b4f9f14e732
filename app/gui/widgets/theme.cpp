#include "app/gui/widgets/theme.h"

#include <array>
#include <cmath>
#include <utility>

namespace fusescope::gui {
namespace {

float current_scale = 1;

}  // namespace

Colour tint(int group) {
  constexpr std::array kTints{rgb(0x56b4e9), rgb(0xe69f00), rgb(0x1fb98e), rgb(0xcc79a7),
                              rgb(0xe0d652), rgb(0x4a86e0), rgb(0xe0702a)};
  return kTints[static_cast<std::size_t>(group) % kTints.size()];
}

Colour mix(Colour from, Colour to, float share) {
  const ImVec4 a = ImGui::ColorConvertU32ToFloat4(from);
  const ImVec4 b = ImGui::ColorConvertU32ToFloat4(to);
  return ImGui::ColorConvertFloat4ToU32({std::lerp(a.x, b.x, share), std::lerp(a.y, b.y, share),
                                         std::lerp(a.z, b.z, share), std::lerp(a.w, b.w, share)});
}

void apply_theme(float scale) {
  current_scale = scale;
  ImGuiStyle style;
  ImGui::StyleColorsDark(&style);
  style.WindowPadding = {12, 8};
  style.FramePadding = {8, 4};
  style.ItemSpacing = {6, 4};
  style.CellPadding = {4, 2};
  style.ScrollbarSize = 11;
  style.WindowBorderSize = 0;
  style.FrameRounding = style.PopupRounding = style.ScrollbarRounding = 4;
  style.ScaleAllSizes(scale);

  using namespace colour;
  const std::initializer_list<std::pair<ImGuiCol, Colour>> colours{
      {ImGuiCol_Text, kText},           {ImGuiCol_TextDisabled, kFaint},
      {ImGuiCol_WindowBg, kLine},       {ImGuiCol_ChildBg, kNone},
      {ImGuiCol_PopupBg, kBar},         {ImGuiCol_Border, kHover},
      {ImGuiCol_Separator, kLine},      {ImGuiCol_FrameBg, kControl},
      {ImGuiCol_Header, kChosen},       {ImGuiCol_HeaderHovered, kControl},
      {ImGuiCol_HeaderActive, kHover},  {ImGuiCol_ScrollbarBg, kNone},
      {ImGuiCol_ScrollbarGrab, kHover}, {ImGuiCol_TextSelectedBg, kChosen}};
  for (const auto& [index, value] : colours) style.Colors[index] = ImGui::ColorConvertU32ToFloat4(value);
  ImGui::GetStyle() = style;
}

float px(float length) { return length * current_scale; }

}  // namespace fusescope::gui
