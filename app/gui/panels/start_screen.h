#pragma once

#include <map>

#include "app/core/files/bundled.h"
#include "app/gui/model/tips.h"
#include "app/gui/panels/menu.h"
#include "app/gui/panels/messages.h"

namespace fusescope::gui {

/// What the window shows until a graph is open: the recent files, the examples, and why a file did not open.
class StartScreen {
 public:
  Pick draw(Rect area, const Snapshot& snapshot, const std::vector<std::string>& recent);

 private:
  std::vector<Example> examples_ = bundled_examples();
  std::map<std::string, std::vector<Tip>> tips_;  ///< By path, read when they are first shown.
  std::optional<std::filesystem::path> capture_ = bundled_folder("examples/step");
  FaultQuote quote_;
};

}  // namespace fusescope::gui
