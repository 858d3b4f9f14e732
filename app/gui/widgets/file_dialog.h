#pragma once

#include <optional>
#include <string>
#include <vector>

#include "app/gui/model/folder.h"
#include "app/gui/widgets/paint.h"

namespace fusescope::gui {

struct FileRequest {
  enum class Mode : std::uint8_t { Open, Save };

  Mode mode = Mode::Open;
  std::string title;
  std::string path;  ///< The folder to start in, or the name to suggest. Empty for the current folder.
  std::vector<std::string> endings;  ///< Such as ".json". Other files are hidden at first. Empty for all.
  bool takes_folders = false;        ///< Whether the folder that is listed may be chosen itself.
};

/// Asks for a file. The typed path leads: the list shows the names in its folder that contain its last part.
class FileDialog {
 public:
  void open(FileRequest request);
  bool is_open() const { return request_.has_value(); }

  /// Call it every frame. Returns the absolute path in the frame in which one is chosen. A file to open
  /// exists; one to save is in a folder that does, and the user has agreed to replace it.
  std::optional<std::string> draw();

 private:
  void set_path(std::string typed);
  void filter();
  void follow_keys();
  std::string path_of(int row) const;
  std::filesystem::path named_path() const;  ///< What is highlighted, or else typed.
  bool offers_folder() const;
  void draw_places(Rect area);
  /// These return whether the user chose what is highlighted or typed.
  bool draw_list(Rect area);
  bool draw_footer(Rect area);
  /// Enter and a click on its row go into a folder, where the button `opens_folder`.
  std::optional<std::string> choose(bool opens_folder);

  std::optional<FileRequest> request_;
  std::filesystem::path start_;  ///< What a relative path is taken from.
  std::string typed_;
  Folder folder_;
  std::vector<FolderEntry> rows_;
  int row_ = -1;  ///< The highlighted one.
  bool reveal_ = false;
  bool all_files_ = false;
  bool edited_ = false;
  bool replacing_ = false;  ///< The next Enter replaces the file.
  std::string error_;
};

}  // namespace fusescope::gui
