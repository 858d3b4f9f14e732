#include "engine/import/fx/dump_text.h"

#include <algorithm>

#include "engine/support/error.h"
#include "engine/support/text.h"

namespace fusescope::fx {
namespace {

constexpr char kEscape = '\x1b';
constexpr std::string_view kSignature = "def forward(";

// Windows PowerShell writes UTF-16 when output is redirected to a file. Only comments hold characters beyond
// ASCII, so each half of a surrogate pair may become a question mark.
std::string from_utf16(std::string_view bytes, bool little_endian) {
  std::string text;
  for (std::size_t i = 0; i + 1 < bytes.size(); i += 2) {
    const auto byte = [&](bool high) {
      return static_cast<unsigned char>(bytes[high == little_endian ? i + 1 : i]);
    };
    const unsigned code = byte(true) * 256U + byte(false);
    const auto put = [&](unsigned value) { text += static_cast<char>(value); };
    if (code < 0x80 || (code >= 0xD800 && code < 0xE000)) {
      put(code < 0x80 ? code : '?');
      continue;
    }
    if (code >= 0x800) put(0xE0 | code >> 12);
    put(code >= 0x800 ? 0x80 | (code >> 6 & 0x3F) : 0xC0 | code >> 6);
    put(0x80 | (code & 0x3F));
  }
  return text;
}

// The length of a terminal sequence such as "ESC[31m".
std::size_t escape_length(std::string_view text) {
  if (text.size() < 2 || text[1] != '[') return 1;
  const std::size_t last = text.find_first_not_of("0123456789;", 2);
  return last == std::string_view::npos || text[last] == '\n' ? 1 : last + 1;
}

std::optional<std::vector<std::string>> donated_names(std::string_view line) {
  constexpr std::string_view kLabel = "donated:";
  if (!line.starts_with('#')) return std::nullopt;
  line = trim(line.substr(1));
  if (!line.starts_with(kLabel)) return std::nullopt;
  std::vector<std::string> names;
  for (const std::string& name : split(line.substr(kLabel.size()), ',')) {
    if (!trim(name).empty()) names.emplace_back(trim(name));
  }
  return names;
}

}  // namespace

std::string plain_text(std::string_view content, const std::string& file) {
  if (content.starts_with("\xFF\xFE") || content.starts_with("\xFE\xFF")) {
    return plain_text(from_utf16(content.substr(2), content[0] == '\xFF'), file);
  }
  std::string text;
  text.reserve(content.size());
  while (!content.empty()) {
    const char c = content[0];
    std::size_t used = 1;
    if (c == '\0') {
      const int line = 1 + static_cast<int>(std::ranges::count(text, '\n'));
      throw UserError(file, line, "this is a binary file, not the text of an FX graph");
    }
    if (c == kEscape) {
      used = escape_length(content);
    } else if (c == '\r') {
      used = content.starts_with("\r\n") ? 2 : 1;
      text += '\n';
    } else if (c == '\xEF' && content.starts_with("\xEF\xBB\xBF")) {
      used = 3;
    } else if (c == '\xC2' && content.starts_with("\xC2\xA0")) {  // a no-break space, from a web page
      used = 2;
      text += ' ';
    } else {
      text += c;
    }
    content.remove_prefix(used);
  }
  if (trim(text).empty()) throw UserError(file, 1, "the file is empty");
  return text;
}

GraphText find_graph(std::string_view text, const std::string& file) {
  GraphText graph;
  std::size_t indent = 0;
  int printed_graph = 0;
  for (int number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find('\n'));
    const std::string_view content = trim(line);
    if (auto names = donated_names(content)) graph.donated.push_back({number, std::move(*names)});
    if (printed_graph == 0 && content == "graph():") printed_graph = number;
    const std::size_t at = content.starts_with('#') ? std::string_view::npos : line.find(kSignature);
    if (at != std::string_view::npos && graph.line == 0) {
      if (!content.starts_with(kSignature)) {
        throw UserError(file, number,
                        "a graph inside a log is not supported; remove the prefix from its lines");
      }
      graph.text = text;
      graph.line = number;
      indent = at;
    } else if (at != std::string_view::npos && at <= indent) {  // a subgraph's class is indented further
      throw UserError(file, number,
                      "a second graph starts here; a file with several graphs is not supported");
    }
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
  if (graph.line != 0) return graph;
  if (printed_graph != 0) {
    throw UserError(file, printed_graph,
                    "the output of print(gm.graph) is not supported; use gm.print_readable()");
  }
  throw UserError(file, 1,
                  "no graph here: expected the 'def forward(' of an FX graph, as in fx_graph_readable.py");
}

}  // namespace fusescope::fx
