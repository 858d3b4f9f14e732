#include "app/gui/widgets/theme.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace fusescope::gui {
namespace {

constexpr Colour rgb(std::uint32_t hex) { return IM_COL32(hex >> 16 & 255, hex >> 8 & 255, hex & 255, 255); }

constexpr Palette kDarkPalette{.canvas = rgb(0x14171c),
                               .panel = rgb(0x1c2027),
                               .bar = rgb(0x232831),
                               .control = rgb(0x2e3440),
                               .hover = rgb(0x3b4352),
                               .line = rgb(0x343b48),
                               .chosen = rgb(0x27486e),
                               .text = rgb(0xe8ebf0),
                               .dim = rgb(0xa8b1c0),
                               .faint = rgb(0x7f899b),
                               .accent = rgb(0x6cb6ff),
                               .estimate = rgb(0xc9b6f2),
                               .good = rgb(0x4fd6b8),
                               .bad = rgb(0xff8f5e),
                               .warning = rgb(0xf0cf65),
                               .memory = rgb(0x768399),
                               .donated = rgb(0xf0a3cc),
                               .library = rgb(0xb4c2d9),
                               .keyword = rgb(0xd5a3e8),
                               .tints = {rgb(0x56b4e9), rgb(0xe69f00), rgb(0x1fb98e), rgb(0xcc79a7),
                                         rgb(0xe0d652), rgb(0x5a92e6), rgb(0xe0702a)}};

constexpr Palette kLightPalette{.canvas = rgb(0xffffff),
                                .panel = rgb(0xf5f6f8),
                                .bar = rgb(0xeceef2),
                                .control = rgb(0xe0e4ea),
                                .hover = rgb(0xcdd3dc),
                                .line = rgb(0xd2d7df),
                                .chosen = rgb(0xc5ddf8),
                                .text = rgb(0x171b22),
                                .dim = rgb(0x495363),
                                .faint = rgb(0x6c7686),
                                .accent = rgb(0x0b62c4),
                                .estimate = rgb(0x6b42b8),
                                .good = rgb(0x00735f),
                                .bad = rgb(0xb8400a),
                                .warning = rgb(0x856200),
                                .memory = rgb(0x8591a5),
                                .donated = rgb(0xab3577),
                                .library = rgb(0x4d5f7d),
                                .keyword = rgb(0x8a35a8),
                                .tints = {rgb(0x0a7ab8), rgb(0xb06f00), rgb(0x008562), rgb(0xb44a86),
                                          rgb(0x7f7a00), rgb(0x3a55c8), rgb(0xc4500a)}};

float current_scale = 1;
Theme applied_theme = Theme::Dark;

float luminance(Colour colour) {
  const auto linear = [](float c) {
    return c <= 0.04045F ? c / 12.92F : std::pow((c + 0.055F) / 1.055F, 2.4F);
  };
  const ImVec4 c = ImGui::ColorConvertU32ToFloat4(colour);
  return 0.2126F * linear(c.x) + 0.7152F * linear(c.y) + 0.0722F * linear(c.z);
}

Colour along(const std::array<Colour, 5>& stops, float share) {
  const float at =
      (share > 0 ? std::min(share, 1.0F) : 0) * static_cast<float>(stops.size() - 1);  // NaN is 0
  const std::size_t stop = std::min(static_cast<std::size_t>(at), stops.size() - 2);
  return mix(stops[stop], stops[stop + 1], at - static_cast<float>(stop));
}

}  // namespace

const Palette& palette_of(Theme theme) { return theme == Theme::Dark ? kDarkPalette : kLightPalette; }

Colour tint(int group) { return palette.tints[static_cast<std::size_t>(group) % palette.tints.size()]; }

Colour heat(float share) {
  return along({rgb(0x0b2a5b), rgb(0x2f5f8f), rgb(0x6c8f9c), rgb(0xbdb877), rgb(0xfde74c)}, share);
}

Colour warmth(float share) {
  if (applied_theme == Theme::Dark)
    return along({rgb(0x45262e), rgb(0x6e2f31), rgb(0xa3422d), rgb(0xdf7a35), rgb(0xffc978)}, share);
  return along({rgb(0xfff0cf), rgb(0xfed9a0), rgb(0xfbb068), rgb(0xe8753a), rgb(0xa82c10)}, share);
}

Colour ink_on(Colour background) {
  return contrast(background, IM_COL32_BLACK) > contrast(background, IM_COL32_WHITE) ? IM_COL32_BLACK
                                                                                     : IM_COL32_WHITE;
}

float contrast(Colour a, Colour b) {
  const float ratio = (luminance(a) + 0.05F) / (luminance(b) + 0.05F);
  return std::max(ratio, 1 / ratio);
}

Colour mix(Colour from, Colour to, float share) {
  const ImVec4 a = ImGui::ColorConvertU32ToFloat4(from);
  const ImVec4 b = ImGui::ColorConvertU32ToFloat4(to);
  return ImGui::ColorConvertFloat4ToU32({std::lerp(a.x, b.x, share), std::lerp(a.y, b.y, share),
                                         std::lerp(a.z, b.z, share), std::lerp(a.w, b.w, share)});
}

void apply_theme(Theme theme, float scale) {
  applied_theme = theme;
  palette = palette_of(theme);
  current_scale = scale;
  ImGuiStyle style;
  (theme == Theme::Dark ? ImGui::StyleColorsDark : ImGui::StyleColorsLight)(&style);
  style.WindowPadding = {12, 8};
  style.FramePadding = {8, 4};
  style.ItemSpacing = {6, 4};

  style.ScrollbarSize = 11;
  style.WindowBorderSize = 0;
  style.FrameRounding = style.PopupRounding = style.ScrollbarRounding = 4;
  style.ScaleAllSizes(scale);

  const std::initializer_list<std::pair<ImGuiCol, Colour>> colours{
      {ImGuiCol_Text, palette.text},           {ImGuiCol_WindowBg, palette.line},
      {ImGuiCol_ChildBg, kNoColour},           {ImGuiCol_PopupBg, palette.bar},
      {ImGuiCol_Border, palette.hover},        {ImGuiCol_Separator, palette.line},
      {ImGuiCol_FrameBg, palette.control},     {ImGuiCol_ScrollbarBg, kNoColour},
      {ImGuiCol_ScrollbarGrab, palette.hover}, {ImGuiCol_TextSelectedBg, palette.chosen}};
  for (const auto& [index, value] : colours) style.Colors[index] = ImGui::ColorConvertU32ToFloat4(value);
  ImGui::GetStyle() = style;
}

Theme current_theme() { return applied_theme; }

float px(float length) { return length * current_scale; }

}  // namespace fusescope::gui
