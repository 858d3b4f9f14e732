// The command that made a capture. The capture has it without absolute paths, as it may be passed on, and
// the user's own state folder has the rest. Neither has its secrets.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace fusescope {

struct RecordedCommand {
  /// For /bin/sh. It is short and has no hidden characters, so all of it can be shown. Empty if there is
  /// none.
  std::string line;
  std::string folder;   ///< Where it ran. Empty unless it is the user's own, and the folder is still there.
  int steps = 0;        ///< Its --steps.
  bool is_own = false;  ///< This user made the capture, on this machine.
  /// For the user, if the line is missing, lacks a secret or may be a stranger's.
  std::string caveat;

  bool is_complete() const;
};

/// The line that /bin/sh would split into these words. For shell_words(line), it is that line.
std::string shell_line(const std::vector<std::string>& words);
std::vector<std::string> shell_words(const std::string& line);

/// Notes that the command made the capture, from the current folder. Throws UserError.
void record_command(const std::string& capture, const std::vector<std::string>& words, int steps);

/// Runs nothing. A record that is missing or damaged gives a caveat.
RecordedCommand read_recorded_command(const std::string& capture);

/// The text of a command.json. Throws UserError.
RecordedCommand parse_recorded_command(std::string_view text, bool is_own);

}  // namespace fusescope
