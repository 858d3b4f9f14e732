#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// What the window learns from the start of a file. Nothing here throws.
namespace fusescope::gui {

/// Empty unless it is a regular file.
std::string read_start(const std::string& path, std::size_t most_bytes);

enum class FileKind : std::uint8_t { Graph, Schedule, Data, Sweep };

/// By its content. Whatever is none of the others is taken for a graph, whose reader says what is wrong.
FileKind kind_of_file(const std::string& path);

struct QuotedLine {
  int number = 0;
  std::string text;
  bool at_fault = false;
};

/// The line that an error of the form "file:line: cause" names, between its neighbours and without their
/// common indent. Empty for any other error.
std::vector<QuotedLine> quote_fault(std::string_view error);

}  // namespace fusescope::gui
