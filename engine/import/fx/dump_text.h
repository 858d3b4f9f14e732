#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fusescope::fx {

/// A file's text in UTF-8 with '\n' line ends, less any byte order mark and terminal colours. Lines keep
/// their numbers. Throws UserError for an empty or a binary file.
std::string plain_text(std::string_view content, const std::string& file);

/// A "# donated: a, b" comment.
struct DonatedLine {
  int line = 0;
  std::vector<std::string> names;
};

/// Where one graph lies in a dump.
struct GraphText {
  std::string_view text;  ///< From its "def forward" on.
  int line = 0;
  std::vector<DonatedLine> donated;
};

/// The graph in a plain text. Throws UserError when there is none, or it is in a form that is not read.
GraphText find_graph(std::string_view text, const std::string& file);

}  // namespace fusescope::fx
