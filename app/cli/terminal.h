#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "engine/support/safe_text.h"

#include "profiler/measure/time_text.h"

// Answers go to stdout; progress, warnings and errors go to stderr. Text may come from a stranger's file, so
// its control characters are never passed on to the terminal.
namespace fusescope::cli {

/// `text` and a newline, on stdout.
void print(std::string_view text = {});

/// On a terminal, each stage replaces the one before, and whatever is printed next replaces the last.
void print_progress(std::string_view stage);
void print_note(std::string_view text);
void print_warning(std::string_view text);
void print_error(std::string_view text);

/// Whether someone can see a question on stderr, and answer it.
bool can_ask();
/// Only "y" or "yes" agrees.
bool confirm(std::string_view question);

/// "-12.5%". Empty when there is nothing to compare with.
std::string format_change(double now, double before);

class Table {
 public:
  enum class Align : std::uint8_t { Left, Right };
  struct Column {
    std::string title;
    Align align = Align::Left;
  };

  explicit Table(std::vector<Column> columns) : columns_(std::move(columns)) {}

  /// One cell for each column.
  void add_row(std::vector<std::string> cells);
  /// A line under the last row, which starts at the second column and takes no part in the alignment.
  void add_detail(std::string text);
  /// Columns with nothing in them are left out.
  void print() const;

 private:
  struct Row {
    std::vector<std::string> cells;
    std::vector<std::string> details;
  };

  std::vector<Column> columns_;
  std::vector<Row> rows_;
};

inline constexpr Table::Align kRight = Table::Align::Right;

}  // namespace fusescope::cli
