#include "app/cli/terminal.h"

#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cstdio>
#include <iostream>
#include <utility>

#include "engine/support/error.h"
#include "engine/support/scan.h"
#include "engine/support/text.h"

namespace fusescope::cli {
namespace {

constexpr const char* kEraseLine = "\r\x1b[K";
constexpr std::size_t kLongestProgress = 78;  // a line that wraps cannot be erased

bool progress_is_showing = false;

std::string printable(std::string_view text) {
  std::string safe(text);
  const auto is_control = [](unsigned char c) { return std::iscntrl(c) != 0 && c != '\n' && c != '\t'; };
  std::ranges::replace_if(safe, is_control, '?');
  return safe;
}

void write_line(std::FILE* stream, std::string_view prefix, std::string_view text) {
  if (std::exchange(progress_is_showing, false)) std::fputs(kEraseLine, stderr);
  if (stream == stderr) std::fflush(stdout);  // keeps the order when both go to one file
  std::fputs(fmt::format("{}{}\n", prefix, printable(text)).c_str(), stream);
}

}  // namespace

void print(std::string_view text) { write_line(stdout, "", text); }
void print_note(std::string_view text) { write_line(stderr, "", text); }
void print_warning(std::string_view text) { write_line(stderr, "fusescope: warning: ", text); }
void print_error(std::string_view text) { write_line(stderr, "fusescope: error: ", text); }

void print_progress(std::string_view stage) {
  if (isatty(STDERR_FILENO) == 0) {
    print_note(fmt::format("{}...", stage));
    return;
  }
  std::fputs(fmt::format("{}{}", kEraseLine, printable(stage.substr(0, kLongestProgress))).c_str(), stderr);
  progress_is_showing = true;
}

bool can_ask() { return isatty(STDIN_FILENO) != 0 && isatty(STDERR_FILENO) != 0; }

bool confirm(std::string_view question) {
  std::fputs(fmt::format("{} [y/N] ", printable(question)).c_str(), stderr);
  std::string answer;
  std::getline(std::cin, answer);
  return is_among(trim(answer), "y Y yes Yes");
}

std::string format_change(double now, double before) {
  return before > 0 ? fmt::format("{:+.1f}%", 100 * (now / before - 1)) : "";
}

void Table::add_row(std::vector<std::string> cells) {
  ensure(cells.size() == columns_.size(), "a row of {} cells for {} columns", cells.size(), columns_.size());
  rows_.push_back({std::move(cells), {}});
}

void Table::add_detail(std::string text) { rows_.back().details.push_back(std::move(text)); }

void Table::print() const {
  if (rows_.empty()) return;
  Row titles;
  std::vector<std::size_t> widths;
  for (const Column& column : columns_) {
    std::size_t width = 0;
    for (const Row& row : rows_) width = std::max(width, row.cells[widths.size()].size());
    widths.push_back(width == 0 ? 0 : std::max(width, column.title.size()));
    titles.cells.push_back(column.title);
  }

  const auto print_row = [&](const Row& row) {
    std::string line;
    for (std::size_t i = 0; i < widths.size(); ++i) {
      if (widths[i] == 0) continue;
      const std::string padding(widths[i] - row.cells[i].size(), ' ');
      line += "  " + (columns_[i].align == Align::Right ? padding + row.cells[i] : row.cells[i] + padding);
    }
    cli::print(line.substr(0, line.find_last_not_of(' ') + 1));
    for (const std::string& detail : row.details) cli::print(std::string(widths[0] + 4, ' ') + detail);
  };
  print_row(titles);
  std::ranges::for_each(rows_, print_row);
}

}  // namespace fusescope::cli
