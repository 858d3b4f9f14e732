#pragma once

#include "app/gui/model/file_facts.h"
#include "app/gui/panels/frame.h"
#include "app/layout/geometry.h"
#include "app/workspace/shared/snapshot.h"

namespace fusescope::gui {

/// Shows, at ImGui's cursor, the line of the user's file that an error names. The file is read once a
/// message.
class FaultQuote {
 public:
  void draw(const Message& message);

 private:
  std::uint64_t quoted_ = 0;
  std::vector<QuotedLine> lines_;
};

/// The message's remedy, if it has one, at ImGui's cursor. A click copies it.
void draw_shell_remedy(const Message& message);

/// The newest error, refusal or notice, floating over the top of `area`. The others wait behind it.
void draw_messages(const Snapshot& snapshot, Rect area, FaultQuote& quote, std::vector<Command>& commands);

/// The newest message about `topic`, if there is one, on a line taken from the bottom of `area`.
void draw_message_about(const Frame& frame, Message::Topic topic, Rect& area);

}  // namespace fusescope::gui
