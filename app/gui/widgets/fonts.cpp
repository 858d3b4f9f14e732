#include "app/gui/widgets/fonts.h"

#include <array>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <string>
#include <vector>

namespace fusescope::gui {
namespace {

struct IconInfo {
  ImWchar code;
  std::string_view utf8;
  std::string_view fallback;
};

// In Icon's order.
constexpr std::array kIcons{
    IconInfo{0xf04b, "\uf04b", ">"},  // Run
    IconInfo{0xf04d, "\uf04d", "x"},  // Stop
    IconInfo{0xf0e2, "\uf0e2", "<"},  // Undo
    IconInfo{0xf01e, "\uf01e", ">"},  // Redo
    IconInfo{0xf0c7, "\uf0c7", "S"},  // Save
    IconInfo{0xf0c5, "\uf0c5", ""},   // Copy
    IconInfo{0xf0b2, "\uf0b2", ""},   // Fit
    IconInfo{0xf00d, "\uf00d", "x"},  // Close
    IconInfo{0xf00c, "\uf00c", "+"},  // Passed
    IconInfo{0xf071, "\uf071", "!"},  // Warning
    IconInfo{0xf05a, "\uf05a", "i"},  // Info
    IconInfo{0xf05e, "\uf05e", "-"},  // Refused
    IconInfo{0xf061, "\uf061", ">"},  // Output
    IconInfo{0xf040, "\uf040", "P"},  // InPlace
    IconInfo{0xf004, "\uf004", "D"},  // Donated
    IconInfo{0xf021, "\uf021", "R"},  // Recomputed
    IconInfo{0xf06e, "\uf06e", "G"},  // Global
    IconInfo{0xf00a, "\uf00a", "L"},  // Library
    IconInfo{0xf1e0, "\uf1e0", "C"},  // Collective
    IconInfo{0xf128, "\uf128", "?"},  // Opaque
    IconInfo{0xf0c9, "\uf0c9", "="},  // Menu
    IconInfo{0xf07b, "\uf07b", "/"},  // Folder
    IconInfo{0xf016, "\uf016", ""},   // File
    IconInfo{0xf062, "\uf062", "^"},  // Up
    IconInfo{0xf015, "\uf015", "~"},  // Home
    IconInfo{0xf08d, "\uf08d", "*"},  // Pin
    IconInfo{0xf1de, "\uf1de", ""},   // Tune
    IconInfo{0xf066, "\uf066", "-"},  // Collapse
    IconInfo{0xf065, "\uf065", "+"},  // Expand
    IconInfo{0xf1da, "\uf1da", ""},   // Recent
    IconInfo{0xf0eb, "\uf0eb", ""},   // Idea
    IconInfo{0xf0d7, "\uf0d7", "v"},  // CaretDown
    IconInfo{0xf0d8, "\uf0d8", "^"},  // CaretUp
};
static_assert(kIcons.size() == static_cast<std::size_t>(Icon::CaretUp) + 1);

// Latin-1, dashes, quotes, the ellipsis, arrows and the minus sign.
constexpr std::array<ImWchar, 9> kTextRanges{0x20, 0xff, 0x2013, 0x2026, 0x2190, 0x2193, 0x2212, 0x2212, 0};

/// The graph zooms through these, and ImGui scales between them.
constexpr std::array<float, 10> kSizes{8, 10, 11.5F, 13, 14, 16, 20, 26, 34, 44};

struct Loaded {
  std::array<std::map<float, ImFont*>, 3> rasters;  ///< By face and size.
  bool has_icons = false;
} loaded;

std::vector<std::filesystem::path> font_folders() {
  std::vector<std::filesystem::path> folders;
  if (const char* chosen = std::getenv("FUSESCOPE_FONT_DIR")) folders.emplace_back(chosen);
  folders.insert(folders.end(), {"/usr/share/fonts", "/usr/local/share/fonts"});
  if (const char* home = std::getenv("HOME"))
    folders.push_back(std::filesystem::path(home) / ".local/share/fonts");
  return folders;
}

/// Paths by file name without the extension. The first folder that has a name wins.
std::map<std::string, std::string> font_files() {
  namespace fs = std::filesystem;
  std::map<std::string, std::string> files;
  for (const fs::path& folder : font_folders()) {
    std::error_code error;
    for (fs::recursive_directory_iterator at(folder, fs::directory_options::skip_permission_denied, error),
         end;
         at != end; at.increment(error)) {
      const fs::path& path = at->path();
      if ((path.extension() == ".ttf" || path.extension() == ".otf") && at->is_regular_file(error))
        files.emplace(path.stem(), path);
    }
  }
  return files;
}

/// ImGui aborts on a file that it cannot read, or that is no font.
bool is_font(const std::string& path) {
  std::string magic(4, ' ');
  std::ifstream(path, std::ios::binary).read(magic.data(), std::ssize(magic));
  return magic == "OTTO" || magic == "true" || magic == std::string_view("\0\1\0\0", 4);
}

const ImWchar* icon_ranges() {
  static const std::vector<ImWchar> ranges = [] {
    std::vector<ImWchar> all;
    for (const IconInfo& icon : kIcons) all.insert(all.end(), 2, icon.code);
    all.push_back(0);
    return all;
  }();
  return ranges.data();
}

ImFont* add_font(const std::string& file, const std::string& icons, float pixels) {
  ImFontAtlas& atlas = *ImGui::GetIO().Fonts;
  ImFontConfig config;
  config.OversampleH = pixels < 24 ? 3 : 1;
  config.RasterizerMultiply = 1.15F;
  config.SizePixels = pixels;
  ImFont* font = file.empty() ? atlas.AddFontDefault(&config)
                              : atlas.AddFontFromFileTTF(file.c_str(), pixels, &config, kTextRanges.data());
  if (icons.empty()) return font;
  config.MergeMode = true;
  atlas.AddFontFromFileTTF(icons.c_str(), pixels * 0.78F, &config, icon_ranges());
  return font;
}

}  // namespace

void load_fonts(float scale, float density) {
  const std::map<std::string, std::string> files = font_files();
  const auto first_of = [&](std::initializer_list<const char*> names) {
    for (const char* name : names)
      if (const auto found = files.find(name); found != files.end() && is_font(found->second))
        return found->second;
    return std::string();
  };
  const std::array faces{first_of({"Inter-Regular", "DejaVuSans"}),
                         first_of({"Inter-SemiBold", "DejaVuSans-Bold"}),
                         first_of({"JetBrainsMono-Regular", "DejaVuSansMono"})};
  const std::string icons = first_of({"fontawesome-webfont", "FontAwesome"});

  ImGuiIO& io = ImGui::GetIO();
  io.Fonts->Clear();
  loaded = {.has_icons = !icons.empty()};
  for (std::size_t face = 0; face < faces.size(); ++face) {
    const bool is_code = face == static_cast<std::size_t>(Face::Mono);
    for (const float size : kSizes) {
      if (is_code && size != font::kCode.size) continue;
      loaded.rasters[face][size] = add_font(faces[face], is_code ? "" : icons, size * scale * density);
    }
  }
  io.FontDefault = raster_for(font::kBody);
  io.FontGlobalScale = 1 / density;
  io.Fonts->Build();
}

ImFont* raster_for(Font font) {
  const std::map<float, ImFont*>& rasters = loaded.rasters[static_cast<std::size_t>(font.face)];
  const auto found = rasters.lower_bound(font.size);
  return found != rasters.end() ? found->second : rasters.rbegin()->second;
}

std::string_view glyph(Icon icon) {
  const IconInfo& info = kIcons[static_cast<std::size_t>(icon)];
  return loaded.has_icons ? info.utf8 : info.fallback;
}

}  // namespace fusescope::gui
