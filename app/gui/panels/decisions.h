#pragma once

#include "app/gui/panels/decision_scope.h"
#include "app/gui/panels/frame.h"

// The inspector's controls, drawn at ImGui's cursor.
namespace fusescope::gui {

/// The decisions that bear on the selected node, with their choices: those on its kernel's launch, or the
/// rest. Those that have no other choice are folded away, below the others.
void draw_decisions(const Frame& frame, DecisionScope& scope, bool of_launch);

/// Takes any decision as text, for the values and the "*" that have no button. It keeps the keyboard
/// until Esc, or Enter with no text.
class DecisionField {
 public:
  void draw(const Frame& frame);

 private:
  std::string text_;
  std::string error_;
  bool wants_keyboard_ = false;
};

/// What the user has decided so far, each with a button that clears it.
void draw_schedule(const Frame& frame);

/// The workspace's answers for the selection, or null while they are being worked out.
const Selection* answers_for(const Frame& frame);

}  // namespace fusescope::gui
