// No log format is known here. A logger starts all the lines of one message alike, so whatever precedes
// "def forward(" is the prefix of that graph's lines, and lines with another belong to another rank.

#include "engine/import/fx/graph_finder.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <span>

#include "engine/import/fx/log_prefix.h"
#include "engine/import/scan.h"
#include "engine/support/limits.h"
#include "engine/support/text.h"

namespace fusescope::fx {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;
constexpr std::string_view kSignature = "def forward(";
constexpr std::string_view kNodeListHeader = "graph():";
constexpr std::string_view kFence = "```";
// Far more lines than lie between the parts of a graph, so that a long log is not searched for each.
constexpr std::size_t kReach = 1000;

bool digit_at(std::string_view text, std::size_t at) { return at < text.size() && is_digit(text[at]); }

struct Header {
  std::string_view prefix;
  std::size_t column = 0;
  bool is_node_list = false;
};

// A '#' before a number is part of a prefix, such as Docker's "#12".
bool opens_comment(std::string_view text) {
  for (std::size_t at = text.find('#'); at != kNowhere; at = text.find('#', at + 1)) {
    if (!digit_at(text, at + 1)) return true;
  }
  return false;
}

std::optional<Header> header_in(std::string_view line) {
  const bool is_node_list = trim(line).ends_with(kNodeListHeader);
  const std::size_t column = is_node_list ? line.rfind(kNodeListHeader) : line.find(kSignature);
  if (column == kNowhere) return std::nullopt;
  const std::string_view lead = line.substr(0, column);
  // Otherwise a comment or a string only quotes it.
  if (opens_comment(after_progress_bar(lead)) || has(lead, "\"") || has(lead, "\\n")) return std::nullopt;
  if (has(line, "): return")) return std::nullopt;  // a traceback's line of the model
  const std::string_view start = before(lead, kFence);
  return Header{start.substr(0, start.find_last_not_of(" \t") + 1), column, is_node_list};
}

int bracket_balance(std::string_view line) {
  int open = 0;
  for (const char c : line.substr(0, line.find('#'))) {
    if (c == '(' || c == '[' || c == '{') ++open;
    if (c == ')' || c == ']' || c == '}') --open;
  }
  return open;
}

bool is_return(std::string_view statement) {
  constexpr std::string_view kWord = "return";
  return statement.starts_with(kWord) && has(" ([", statement.substr(kWord.size(), 1));
}

bool is_call(std::string_view statement) {
  if (statement.starts_with('%')) return has(statement, "= call_") && !has(statement, ".getitem]");
  const std::string_view code = statement.substr(0, statement.find(';'));
  const std::size_t equals = code.find("= ");
  return !code.starts_with('#') && equals != kNowhere && code.find_first_of("( ", equals + 2) != kNowhere;
}

bool defines_tensor(std::string_view statement) {
  return statement.starts_with("self.register_buffer('") ||
         (statement.starts_with("self.") && has(statement, " = torch.nn.Parameter(torch.randn(["));
}

// "s77 = 4".
bool defines_symbol(std::string_view statement) {
  if (!statement.starts_with('s') || !digit_at(statement, 1)) return false;
  statement.remove_prefix(std::min(statement.find_first_not_of("0123456789", 1), statement.size()));
  return statement.starts_with(" = ") && statement.find_first_not_of("0123456789", 3) == kNowhere;
}

// Tells FX's output from a model's own forward(), which logs and bug reports quote too.
bool looks_generated(const GraphText& graph) {
  const std::string_view code = graph.code.text;
  return graph.is_node_list || has(code, "torch.ops.") || has(code, " = None\n") || has(code, ": \"") ||
         !graph.title.empty();
}

// Between `opening` and the next `closing`; empty without them.
std::string_view between(std::string_view text, std::string_view opening, std::string_view closing) {
  text = after(text, opening);
  return has(text, closing) ? trim(before(text, closing)) : std::string_view();
}

// "===== Forward graph 0 =====", or the kind of a TORCH_TRACE record.
std::string title_in(std::string_view line) {
  if (!has(line, "\"has_payload\"")) return std::string(between(line, "===== ", " ====="));
  const std::string_view kind = between(line, "{\"", "\"");
  std::string title(kind == "artifact" || kind == "graph_dump" ? between(line, "\"name\": \"", "\"") : kind);
  const std::string_view frame = between(line, "\"frame_id\":", ",");
  if (frame.empty()) return title;
  return fmt::format("{} [{}/{}]", title, frame, between(line, "\"frame_compile_id\":", ","));
}

class Finder {
 public:
  Finder(std::string_view text, const std::string& file)
      : file_(file), lines_(lines_of(text)), taken_(lines_.size()), in_graph_(lines_.size()) {
    for (std::string_view& line : lines_) {
      if (line.ends_with(kFence)) line.remove_suffix(kFence.size());
    }
  }

  std::vector<GraphText> find() && {
    std::vector<Place> places;
    std::vector<GraphText> graphs;
    for (std::size_t line = 0; line < lines_.size(); ++line) {
      const std::optional<Header> header = taken_[line] ? std::nullopt : header_at(line);
      if (!header) continue;
      std::size_t end = line;
      graphs.push_back(read_graph(*header, end, 0));
      graphs.back().title = title_before(line, header->prefix);
      places.push_back({header->prefix, line, end});
    }
    for (std::size_t i = 0; i < graphs.size(); ++i) {
      const std::size_t next = i + 1 < places.size() ? places[i + 1].first : lines_.size();
      add_surroundings(graphs[i], places[i], i > 0 ? places[i - 1].end : 0, next);
      graphs[i].stray_lines = stray_lines(places[i]);
    }
    if (std::ranges::any_of(graphs, looks_generated))
      std::erase_if(graphs, [](const GraphText& graph) { return !looks_generated(graph); });
    return graphs;
  }

 private:
  struct Place {
    std::string_view prefix;
    std::size_t first = 0;
    std::size_t end = 0;
  };

  std::optional<Header> header_at(std::size_t line) const {
    std::optional<Header> header = header_in(lines_[line]);
    const auto following = std::span(lines_).subspan(line + 1);
    if (header)
      header->prefix = shared_prefix(header->prefix, following.first(std::min(following.size(), kReach)));
    return header;
  }

  std::vector<int> stray_lines(const Place& place) const {
    std::vector<int> numbers;
    for (std::size_t line = place.first + 1; line < place.end; ++line) {
      if (!in_graph_[line] && has(lines_[line], "torch.ops.")) numbers.push_back(static_cast<int>(line) + 1);
    }
    return numbers;
  }

  std::size_t indentation(std::size_t line, std::string_view prefix) const {
    const std::string_view rest = after_prefix(lines_[line], prefix).value_or("");
    return std::min(rest.find_first_not_of(" \t"), rest.size());
  }

  // A logger may put one space or tab before a bare function, so then only its class tells.
  bool is_method(std::size_t header, std::string_view prefix) const {
    const std::size_t own = indentation(header, prefix);
    if (own > 1) return true;
    for (std::size_t line = header; line-- > 0 && header - line < kReach;) {
      const std::string_view statement = statement_at(line, prefix);
      if (!statement.empty() && indentation(line, prefix) < own) return has(statement, "class ");
    }
    return false;
  }

  std::string_view statement_at(std::size_t line, std::string_view prefix) const {
    return trim(after_prefix(lines_[line], prefix).value_or(""));
  }

  // Appends the statement that starts on `line`, up to where its brackets close, and moves past it.
  void append_statement(std::string& text, std::size_t& line, std::string_view prefix) const {
    int open = 0;
    do {
      const std::string_view statement = statement_at(line++, prefix);
      open += bracket_balance(statement);
      text.append(statement) += '\n';
    } while (open > 0 && line < lines_.size() && !header_in(lines_[line]));
  }

  // Moves `line` from the graph's header to after its return and its subgraphs.
  GraphText read_graph(const Header& header, std::size_t& line, int depth) {
    GraphText graph{.is_node_list = header.is_node_list};
    graph.code.line = static_cast<int>(line) + 1;
    limits::kGraphs.check(++graphs_, file_, graph.code.line);
    limits::kSubgraphDepth.check(depth, file_, graph.code.line);
    graph.code.text = std::string(lines_[line].substr(header.column)) + '\n';
    const std::size_t first = line;
    taken_[line++] = true;
    // A logger that marks only the first line of a message.
    const bool goes_on_bare =
        line < lines_.size() && header.is_node_list && trim(lines_[line]).starts_with('%');
    const std::string_view prefix = goes_on_bare ? std::string_view() : header.prefix;
    for (; line < lines_.size(); ++line) {
      const std::string_view statement = statement_at(line, prefix);
      if (statement.starts_with(kSignature) || statement == kNodeListHeader) break;
      if (!statement.empty()) in_graph_[line] = true;
      if (is_return(statement)) {
        taken_[line] = true;
        append_statement(graph.code.text, line, prefix);
        add_subgraphs(graph, first, header.prefix, line, depth);
        return graph;
      }
      graph.code.text.append(statement) += '\n';
      if (is_call(statement)) limits::kCalls.check(++graph.calls, file_, static_cast<int>(line) + 1);
    }
    return graph;
  }

  std::size_t next_statement(std::size_t line, std::string_view prefix) const {
    for (const std::size_t end = std::min(line + kReach, lines_.size()); line < end; ++line) {
      const std::string_view statement = statement_at(line, prefix);
      if (!statement.empty() && !statement.starts_with('#')) return line;
    }
    return lines_.size();
  }

  // They are classes nested in the graph's own.
  void add_subgraphs(GraphText& graph, std::size_t parent, std::string_view prefix, std::size_t& line,
                     int depth) {
    for (;;) {
      const std::size_t heading = next_statement(line, prefix);
      const std::size_t first = next_statement(heading + 1, prefix);
      if (first >= lines_.size() || !statement_at(heading, prefix).starts_with("class ")) return;
      const std::optional<Header> header = header_at(first);
      const std::size_t level = indentation(parent, prefix);
      if (!header || indentation(first, prefix) <= level || indentation(heading, prefix) < level ||
          !is_method(parent, prefix))
        return;
      line = first;
      graph.subgraphs.push_back(read_graph(*header, line, depth + 1));
      graph.subgraphs.back().class_name = between(statement_at(heading, prefix), "class ", "(");
    }
  }

  std::string title_before(std::size_t header, std::string_view prefix) const {
    std::string title;
    const bool is_payload = prefix.empty() && lines_[header].starts_with('\t');
    std::size_t reach = is_payload ? header : 8;  // in the graph's own lines
    for (std::size_t line = header; line-- > 0 && reach > 0 && title.empty();) {
      if (!after_prefix(lines_[line], prefix)) continue;
      if (taken_[line]) break;
      if (!is_payload || !lines_[line].starts_with('\t')) title = title_in(lines_[line]);
      --reach;
    }
    const std::string_view rank = between(prefix, "[rank", "]");
    return rank.empty() || title.empty() ? title : fmt::format("{} (rank {})", title, rank);
  }

  void add_surroundings(GraphText& graph, const Place& place, std::size_t from, std::size_t to) const {
    const bool is_first = from == 0;
    for (std::size_t line = std::min(from, place.first); line < to;) {
      const std::string_view statement = statement_at(line, place.prefix);
      const int number = static_cast<int>(line) + 1;
      const bool is_before = line < place.first;
      const bool is_after = line >= place.end;
      const bool gives_inputs = statement.starts_with("reader.") || statement.starts_with("args = [((");
      if ((is_before && (defines_tensor(statement) || defines_symbol(statement))) ||
          (gives_inputs && (is_after || (is_before && is_first)))) {
        append_statement(graph.setup.emplace_back(Snippet{.line = number}).text, line, place.prefix);
        continue;
      }
      if (statement.starts_with('#') && (!is_after || to == lines_.size())) {
        const std::string_view words = trim(statement.substr(1));
        if (words.starts_with("donated:") || words.starts_with("dims:"))
          graph.settings.push_back({std::string(words), number});
      }
      ++line;
    }
  }

  const std::string& file_;
  std::vector<std::string_view> lines_;
  std::vector<bool> taken_;     ///< The headers and returns of the graphs read so far.
  std::vector<bool> in_graph_;  ///< The statements of those graphs.
  int graphs_ = 0;
};

}  // namespace

std::vector<GraphText> find_graphs(std::string_view text, const std::string& file) {
  return Finder(text, file).find();
}

}  // namespace fusescope::fx
