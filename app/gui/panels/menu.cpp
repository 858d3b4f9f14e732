#include "app/gui/panels/menu.h"

#include <cfloat>
#include <cmath>
#include <filesystem>
#include <span>

#include "app/gui/model/names.h"
#include "app/gui/widgets/controls.h"
#include "app/gui/widgets/imgui_compat.h"
#include "app/gui/widgets/keyboard.h"

namespace fusescope::gui {
namespace {

constexpr std::size_t kRecentInMenu = 5;

bool menu_item(std::string_view label, std::string_view note) {
  const Point corner = from_imgui(ImGui::GetCursorScreenPos());
  Rect row{corner, corner + Point{std::round(px(300)), std::round(px(23))}};
  const bool clicked = labelled_hotspot(row, label);
  if (ImGui::IsItemHovered()) fill(row, palette.chosen, px(4));
  take_left(row, px(8));
  take_right(row, px(8));
  take_right(row, paint_text(row, note, font::kSmall, palette.faint, Align::Right));
  paint_name(row, label, font::kSmall, palette.text);
  return clicked;
}

void menu_rule() {
  ImGui::Dummy({0, px(4)});
  ImGui::Separator();
  ImGui::Dummy({0, px(5)});
}

Pick draw_menu_items(std::span<const std::string> recent) {
  Pick pick;
  const auto items = [&](std::initializer_list<Shortcut> shortcuts) {
    for (const Shortcut shortcut : shortcuts)
      if (menu_item(binding_of(shortcut).label, binding_of(shortcut).chord)) pick.shortcut = shortcut;
  };
  using enum Shortcut;
  items({Open, StartScreen, Reload, Sizes, Step, Apply});
  if (!recent.empty()) menu_rule();
  for (const std::string& path : recent) {
    const ScopedId id(static_cast<int>(&path - recent.data()));
    const std::string folder = std::filesystem::path(path).parent_path().filename();
    if (menu_item(with_icon(Icon::Recent, file_name(path)), shortened(folder, font::kSmall, px(130))))
      pick.file = path;
    explain_on_hover(file_name(path), path);
  }
  menu_rule();
  items({Save, SaveAs, LoadSchedule, SaveCode});
  menu_rule();
  items({ExportCuda, ExportTorch, ExportPerfetto, ExportSvg});
  menu_rule();
  items({LoadData, SaveResults, ImportSweep});
  menu_rule();
  items({Theme, Larger, Smaller, Help, Quit});
  return pick;
}

}  // namespace

Pick draw_menu(Rect area, const std::vector<std::string>& recent, bool open) {
  fill(area, palette.bar);
  const Point middle = area.centre() + Point{px(3), 0};
  if (button(Rect{middle, middle}.grown(px(16)), glyph(Icon::Menu), Look::Flat, font::kLarge) || open)
    ImGui::OpenPopup("menu");
  explain_on_hover("Files, theme and help");

  ImGui::SetNextWindowPos({area.min.x + px(6), area.max.y - px(4)});
  ImGui::SetNextWindowSizeConstraints({0, 0}, {FLT_MAX, ImGui::GetIO().DisplaySize.y - area.max.y});
  ImGui::PushStyleVar(ImGuiStyleVar_WindowPadding, {px(6), px(6)});
  const bool is_open = ImGui::BeginPopup("menu", ImGuiWindowFlags_NoMove);
  ImGui::PopStyleVar();
  if (!is_open) return {};
  capture_keyboard();
  ImGui::PushStyleVar(ImGuiStyleVar_ItemSpacing, {0, 0});
  Pick pick = draw_menu_items(std::span(recent).first(std::min(recent.size(), kRecentInMenu)));
  ImGui::PopStyleVar();
  if (pick.shortcut || pick.file || key_pressed(ImGuiKey_Escape)) ImGui::CloseCurrentPopup();
  ImGui::EndPopup();
  return pick;
}

}  // namespace fusescope::gui
