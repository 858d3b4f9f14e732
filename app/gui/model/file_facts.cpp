#include "app/gui/model/file_facts.h"

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "engine/support/scan.h"
#include "engine/support/text.h"

namespace fusescope::gui {
namespace {

constexpr std::size_t kHeadBytes = 1 << 20;
constexpr std::size_t kLongestQuote = 400;

/// Never a pipe or a device, which a second reader would block on or drain.
std::ifstream open_regular(const std::string& path) {
  std::error_code error;
  return std::ifstream(std::filesystem::is_regular_file(path, error) ? path : "", std::ios::binary);
}

/// A safetensors file starts with the length of its JSON header, in 64 bits.
bool is_safetensors(std::string_view start) {
  return start.size() > 8 && start[8] == '{' && start.substr(4, 4) == std::string_view("\0\0\0\0", 4);
}

std::vector<QuotedLine> quote_lines(const std::string& path, int fault) {
  std::ifstream file = open_regular(path);
  std::vector<QuotedLine> lines;
  std::size_t indent = std::string::npos;
  std::string text;
  for (int number = 1; number - 1 <= fault && std::getline(file, text); ++number) {
    if (number + 1 < fault || trim(text).empty()) continue;
    indent = std::min(indent, text.find_first_not_of(' '));
    std::ranges::replace_if(text, [](unsigned char c) { return c < ' '; }, ' ');
    lines.push_back({number, text, number == fault});
  }
  if (std::ranges::none_of(lines, &QuotedLine::at_fault)) return {};
  for (QuotedLine& line : lines) line.text = line.text.substr(indent, kLongestQuote);
  return lines;
}

}  // namespace

std::string read_start(const std::string& path, std::size_t most_bytes) {
  std::ifstream file = open_regular(path);
  std::string start(most_bytes, '\0');
  start.resize(static_cast<std::size_t>(file.read(start.data(), std::ssize(start)).gcount()));
  return start;
}

FileKind kind_of_file(const std::string& path) {
  const std::string start = read_start(path, kHeadBytes);
  if (is_safetensors(start) || path.ends_with(".safetensors")) return FileKind::Data;
  if (!trim(start).starts_with('{')) return FileKind::Graph;
  if (has(start, "\"fusescope-sweep\"")) return FileKind::Sweep;
  return has(start, "\"fusescope-schedule\"") ? FileKind::Schedule : FileKind::Graph;
}

std::vector<QuotedLine> quote_fault(std::string_view error) {
  // The file's name may have colons of its own.
  for (std::size_t colon = error.find(':'); colon != std::string_view::npos;
       colon = error.find(':', colon + 1)) {
    const std::string_view rest = error.substr(colon + 1);
    int line = 0;
    if (!has(rest, ":") || !read_number(before(rest, ":"), line) || line <= 0) continue;
    if (auto lines = quote_lines(std::string(error.substr(0, colon)), line); !lines.empty()) return lines;
  }
  return {};
}

}  // namespace fusescope::gui
