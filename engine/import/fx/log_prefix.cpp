#include "engine/import/fx/log_prefix.h"

#include <algorithm>

#include "engine/import/scan.h"

namespace fusescope::fx {
namespace {

constexpr std::string_view kDecimalDigits = "0123456789";
constexpr std::string_view kBarStart = "%|";
// A shorter prefix could occur inside a line by chance.
constexpr std::size_t kShortestDistinctPrefix = 8;

std::size_t end_of_run(std::string_view text, std::size_t at, std::string_view characters) {
  return std::min(text.find_first_not_of(characters, at), text.size());
}

// Whether the number from `first` to `end` changes from line to line, as a time or a line number does and a
// rank does not.
bool is_running_number(std::string_view prefix, std::size_t first, std::size_t end) {
  const auto joins = [&](std::size_t mark) {
    if (mark == 0 || mark >= prefix.size() || end_of_run(prefix, mark - 1, kDecimalDigits) != mark)
      return false;
    const std::size_t digits = end_of_run(prefix, mark + 1, kDecimalDigits) - mark - 1;
    if (prefix[mark] == ',') return digits >= 3;  // milliseconds, unlike MPI's "[1,0]"
    return digits > 0 && (prefix[mark] == ':' || prefix[mark] == '.' || prefix[mark] == '-');
  };
  const bool is_line_number =
      end_of_run(prefix, 0, " ") == first && end_of_run(prefix, end, " \t|") == prefix.size();
  return is_line_number || prefix.substr(end).starts_with("s]") || joins(end) ||
         (first > 0 && joins(first - 1));
}

std::optional<std::string_view> after_leading_prefix(std::string_view line, std::string_view prefix) {
  std::size_t at = 0;
  for (std::size_t i = 0; i < prefix.size();) {
    // A number is taken with the spaces that pad it.
    const std::size_t first = end_of_run(prefix, i, " ");
    const std::size_t end = end_of_run(prefix, first, kDecimalDigits);
    if (first == end) {
      if (at == line.size() || line[at++] != prefix[i++]) return std::nullopt;
      continue;
    }
    const std::size_t own_first = end_of_run(line, at, " ");
    at = end_of_run(line, own_first, kDecimalDigits);
    const bool is_same = line.substr(own_first, at - own_first) == prefix.substr(first, end - first);
    if (at == own_first || !(is_same || is_running_number(prefix, first, end))) return std::nullopt;
    i = end;
  }
  return line.substr(at);
}

// Unlike a label such as "[rank1]:", which makes the line another process's.
bool is_unfinished_line(std::string_view text) {
  return !text.ends_with(':') && (!text.ends_with(' ') || text.find(kBarStart) != std::string_view::npos);
}

}  // namespace

std::optional<std::string_view> after_prefix(std::string_view line, std::string_view prefix) {
  if (line.starts_with(prefix) && (prefix.empty() || !is_digit(prefix.back())))
    return line.substr(prefix.size());
  if (const auto rest = after_leading_prefix(line, prefix)) return rest;
  if (prefix.size() < kShortestDistinctPrefix) return std::nullopt;
  for (std::size_t at = 1; at < line.size(); ++at) {
    const bool may_start =
        is_digit(prefix[0]) ? is_digit(line[at]) && !is_digit(line[at - 1]) : line[at] == prefix[0];
    const auto rest = may_start ? after_leading_prefix(line.substr(at), prefix) : std::nullopt;
    if (rest && is_unfinished_line(line.substr(0, at))) return rest;
  }
  return std::nullopt;
}

std::string_view shared_prefix(std::string_view start, std::span<const std::string_view> following) {
  constexpr std::size_t kLongest = 1000;
  const auto starts_a_line = [&](std::string_view prefix) {
    return std::ranges::any_of(
        following, [&](std::string_view line) { return after_leading_prefix(line, prefix).has_value(); });
  };
  if (start.size() > kLongest || starts_a_line(start)) return start;
  for (std::size_t at = 1; at + kShortestDistinctPrefix <= start.size(); ++at) {
    if (is_unfinished_line(start.substr(0, at)) && starts_a_line(start.substr(at))) return start.substr(at);
  }
  return start.find(kBarStart) == std::string_view::npos ? start : std::string_view();
}

std::string_view after_progress_bar(std::string_view text) {
  const std::size_t bar = text.rfind(kBarStart);
  const std::size_t end = bar == std::string_view::npos ? bar : text.find('|', bar + kBarStart.size());
  return end == std::string_view::npos ? text : text.substr(end + 1);
}

}  // namespace fusescope::fx
