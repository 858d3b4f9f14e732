#pragma once

#include <string>
#include <vector>

#include "app/layout/geometry.h"
#include "app/workspace/shared/command.h"
#include "app/workspace/shared/snapshot.h"

namespace fusescope::gui {

/// Asks for the command to run with our back end, follows the run, and shows both steps. Only a click on Run
/// starts anything, and closing it stops nothing.
class ApplyDialog {
 public:
  /// Post a command::PrepareApply with it.
  void open() { is_open_ = true; }
  bool is_open(const Snapshot& snapshot) const { return is_open_ && snapshot.applying; }
  void draw(const Snapshot& snapshot, std::vector<Command>& commands);

 private:
  void draw_form(const ApplyState& state, std::vector<Command>& commands);
  void draw_command_fields(const ApplyState& state, Rect& area);
  void draw_kernel_choice(Rect row);
  void draw_progress(const ApplyState& state, std::vector<Command>& commands);
  void draw_result(const Snapshot& snapshot, std::vector<Command>& commands);

  bool is_open_ = false;
  bool is_filled_ = false;    ///< With the capture's command, which is done once so that edits stay.
  bool edits_again_ = false;  ///< Though there is a result.
  bool has_copied_ = false;
  command::ApplyAndMeasure request_;
};

}  // namespace fusescope::gui
