#include "app/gui/widgets/file_dialog.h"

#include <cmath>
#include <utility>

#include "app/gui/widgets/keyboard.h"
#include "app/gui/widgets/modal.h"
#include "app/gui/widgets/table.h"
#include "app/gui/widgets/text_field.h"
#include "engine/support/text.h"

namespace fusescope::gui {
namespace {

namespace fs = std::filesystem;

constexpr float kFileRowHeight = 24;
constexpr int kFileRowsInPage = 10;

std::string as_folder(const fs::path& path) { return path / ""; }

/// An absolute path that is typed or pasted after a folder's slash replaces that folder.
std::string from_last_root(std::string typed) {
  for (const char* root : {"//", "/~/"})
    if (const std::size_t at = typed.rfind(root); at != std::string::npos) typed.erase(0, at + 1);
  return typed;
}

fs::file_status status_of(const fs::path& path) {
  std::error_code error;
  return fs::status(path, error);
}

}  // namespace

void FileDialog::open(FileRequest request) {
  *this = {};
  const fs::path path = resolve_typed(request.path, ".");
  const bool is_folder = fs::is_directory(status_of(path));
  start_ = is_folder ? path : path.parent_path();
  request_ = std::move(request);
  set_path(!is_folder && request_->mode == FileRequest::Mode::Save ? path.string() : as_folder(start_));
}

void FileDialog::set_path(std::string typed) {
  typed_ = std::move(typed);
  filter();
}

void FileDialog::filter() {
  const fs::path path = resolve_typed(typed_, start_);
  if (path.parent_path() != folder_.path) folder_ = read_folder(path.parent_path());
  const std::string part = edited_ ? path.filename() : "";
  const auto is_wanted = [&](const FolderEntry& entry) {
    if (entry.name.starts_with('.') && !part.starts_with('.') && !all_files_) return false;
    if (entry.name.find(part) == std::string::npos) return false;
    return entry.is_folder || all_files_ || request_->endings.empty() ||
           std::ranges::any_of(request_->endings,
                               [&](const std::string& end) { return entry.name.ends_with(end); });
  };
  rows_.clear();
  std::ranges::copy_if(folder_.entries, std::back_inserter(rows_), is_wanted);
  std::ranges::stable_partition(rows_,
                                [&](const FolderEntry& entry) { return entry.name.starts_with(part); });
  row_ = -1;
  reveal_ = true;
  replacing_ = false;
  error_.clear();
}

std::string FileDialog::path_of(int row) const {
  const fs::path path = folder_.path / rows_[row].name;
  return rows_[row].is_folder ? as_folder(path) : path.string();
}

fs::path FileDialog::named_path() const {
  return row_ >= 0 ? fs::path(path_of(row_)) : resolve_typed(typed_, start_);
}

bool FileDialog::offers_folder() const {
  return request_->takes_folders && folder_.error.empty() && fs::is_directory(status_of(named_path()));
}

void FileDialog::follow_keys() {
  if (rows_.empty()) return;
  if (key_pressed(ImGuiKey_Tab)) return set_path(path_of(std::max(row_, 0)));
  const auto steps = [](ImGuiKey down, ImGuiKey up) {
    return (key_pressed(down) ? 1 : 0) - (key_pressed(up) ? 1 : 0);
  };
  const int by = steps(ImGuiKey_DownArrow, ImGuiKey_UpArrow) +
                 kFileRowsInPage * steps(ImGuiKey_PageDown, ImGuiKey_PageUp);
  if (by == 0) return;
  row_ = std::clamp(row_ + by, -1, static_cast<int>(rows_.size()) - 1);
  reveal_ = true;
  replacing_ = false;
  error_.clear();
}

void FileDialog::draw_places(Rect area) {
  const auto place = [&](Icon icon, std::string_view meaning, const fs::path& path) {
    if (button(take_left(area, area.size().y), glyph(icon))) set_path(as_folder(path));
    explain_on_hover(meaning);
    take_left(area, px(6));
  };
  place(Icon::Up, "The folder above", folder_.path.parent_path());
  place(Icon::Home, "Your home folder", resolve_typed("~", start_));
}

bool FileDialog::draw_list(Rect area) {
  const Pane pane("files", area, palette.canvas, kNoPadding);
  if (rows_.empty()) {
    hint(area,
         folder_.error.empty() ? "No file here matches." : "This folder cannot be read: " + folder_.error);
    return false;
  }
  const Point size{ImGui::GetContentRegionAvail().x, std::round(px(kFileRowHeight))};
  if (std::exchange(reveal_, false)) reveal_row(std::max(row_, 0), size.y);
  bool chosen = false;
  for_visible_rows(static_cast<int>(rows_.size()), size, [&](int index, Rect row) {
    const FolderEntry& entry = rows_[index];
    if (hotspot("row", row)) {
      chosen = entry.is_folder || (index == row_ && !replacing_);
      row_ = index;
      replacing_ = false;
    }
    if (index == row_ || ImGui::IsItemHovered()) fill(row, index == row_ ? palette.chosen : palette.bar);
    paint_text(take_left(row, px(32)), glyph(entry.is_folder ? Icon::Folder : Icon::File), font::kSmall,
               entry.is_folder ? palette.accent : palette.faint, Align::Centre);
    take_right(row, px(10));
    if (!entry.is_folder)
      paint_text(take_right(row, px(80)), format_bytes(entry.bytes), font::kSmall, palette.dim, Align::Right);
    paint_name(row, entry.name, font::kSmall, palette.text);
  });
  return chosen;
}

bool FileDialog::draw_footer(Rect area) {
  const std::string_view verb = replacing_                                  ? "Replace"
                                : request_->mode == FileRequest::Mode::Save ? "Save"
                                : offers_folder()                           ? "Open this folder"
                                                                            : "Open";
  const bool chosen = button(take_right(area, std::max(px(84), button_width(verb))), verb, Look::Chosen);
  take_right(area, px(6));
  if (!request_->endings.empty() && button(take_right(area, button_width("All files")), "All files",
                                           all_files_ ? Look::Current : Look::Plain)) {
    all_files_ = !all_files_;
    filter();
  }
  take_right(area, px(10));
  if (error_.empty()) {
    paint_text(area, "Type to filter. Tab completes, the arrows choose and Enter confirms.", font::kSmall,
               palette.faint);
  } else {
    paint_text(area, with_icon(Icon::Warning, error_), font::kSmall, palette.bad);
  }
  return chosen;
}

std::optional<std::string> FileDialog::choose(bool opens_folder) {
  fs::path path = named_path();
  const bool is_listed = row_ < 0 && typed_.ends_with('/');
  if (offers_folder() && (opens_folder || is_listed)) {
    request_.reset();
    return (path / "").parent_path();
  }
  const bool saving = request_->mode == FileRequest::Mode::Save;
  if (!saving && !fs::exists(status_of(path)) && rows_.size() == 1) path = path_of(0);
  const fs::file_status status = status_of(path);
  const std::string name = path.filename();
  if (fs::is_directory(status)) {
    set_path(as_folder(path));
  } else if (!fs::is_directory(status_of(path.parent_path()))) {
    error_ = "There is no such folder.";
  } else if (!saving && !fs::exists(status)) {
    error_ = "There is no file called " + name;
  } else if (saving && fs::exists(status) && !std::exchange(replacing_, true)) {
    error_ = name + " exists. Replace it?";
  } else {
    request_.reset();
    return path;
  }
  return std::nullopt;
}

std::optional<std::string> FileDialog::draw() {
  if (!request_) return std::nullopt;
  const Modal modal(request_->title, {680, 420});
  if (modal.is_dismissed()) {
    request_.reset();
    return std::nullopt;
  }
  Rect area = modal.body();
  Rect top = take_top(area, px(28));
  draw_places(take_left(top, 2 * px(28 + 6)));
  const Edit edit = text_field("path", top, typed_, "A path", keyboard_is_free());
  if (edit == Edit::Changed) {
    edited_ = true;
    set_path(from_last_root(typed_));
  }
  follow_keys();
  take_top(area, px(10));
  const Rect footer = take_bottom(area, px(28));
  take_bottom(area, px(10));
  const bool picked = draw_list(area);
  const bool confirmed = draw_footer(footer);
  return edit == Edit::Entered || picked || confirmed ? choose(confirmed) : std::nullopt;
}

}  // namespace fusescope::gui
