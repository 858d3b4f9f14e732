#include "app/cli/capture_logs.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "engine/support/scan.h"
#include "engine/support/text.h"

namespace fusescope::cli {
namespace {

// `fusion` is printed only by its name, and `aot_graphs` also by any logger above it. PyTorch takes no notice
// of a '+' or a '-' before either name, while "-aot" leaves that logger only its errors.
bool prints(std::string_view setting, std::string_view log) {
  const std::string_view name = setting.substr(std::min(setting.find_first_not_of("+-"), setting.size()));
  const bool is_above = is_among(name, "all torch aot torch._functorch torch._functorch._aot_autograd");
  return name == log || (log == "aot_graphs" && is_above && !setting.starts_with('-'));
}

enum class LogStart : std::uint8_t { No, Maybe, Yes };

// Whether the text starts as "[rank1]:V0102 10:00:" or "V0102 10:00:" does, or ends too soon to tell.
LogStart log_start(std::string_view text) {
  // '#' is a number, '9' a digit, and 'L' the level.
  for (const char wanted :
       std::string_view(text.starts_with('[') ? "[rank#]:L9999 99:99:" : "L9999 99:99:")) {
    if (text.empty()) return LogStart::Maybe;
    const bool fits = wanted == 'L'                    ? has("VIW", text.substr(0, 1))
                      : wanted == '9' || wanted == '#' ? is_digit(text[0])
                                                       : text[0] == wanted;
    if (!fits) return LogStart::No;
    text.remove_prefix(wanted == '#' ? std::min(text.find_first_not_of("0123456789"), text.size()) : 1);
  }
  return LogStart::Yes;
}

// The first place from `at` on that may start a log line, or the text's end.
std::size_t next_log_start(std::string_view text, std::size_t at = 0) {
  while (at < text.size() && log_start(text.substr(at)) == LogStart::No) ++at;
  return at;
}

// What a launcher puts before every line: "[default0]:", "[1,0]<stderr>:", "3: ", "(Worker pid=7) ".
bool is_launchers_label(std::string_view lead) {
  lead = trim(lead);
  if (has(lead, " pid=")) return lead.ends_with(')') || lead.ends_with("\x1b[0m");
  const bool is_one_word = lead.find_first_of(" /\r") == std::string_view::npos;
  return is_one_word && std::ranges::any_of(lead, is_digit) && (lead.ends_with(':') || lead.ends_with(']'));
}

// Where the warning starts that the recorder's profile causes, when an older tensor on the CPU is freed.
std::size_t profilers_warning(std::string_view line) {
  const std::size_t text = line.find("] Memory block of unknown size was allocated before the profiling");
  return text == std::string_view::npos ? text : line.rfind("[W", text);
}

}  // namespace

LogSettings settings_for_capture(std::string_view users_value) {
  std::vector<std::string> users;
  for (const std::string& setting : split(users_value, ',')) {
    if (!trim(setting).empty()) users.emplace_back(trim(setting));
  }
  std::vector<std::string> all = users;
  LogSettings settings;
  for (const std::string log : {"fusion", "aot_graphs"}) {  // the second says what is donated
    if (std::ranges::count(users, log) + std::ranges::count(users, "+" + log) == 0) all.push_back(log);
    if (std::ranges::none_of(users, [&](const std::string& setting) { return prints(setting, log); }))
      settings.hidden.push_back(log);
  }
  settings.value = join(all, ",");
  return settings;
}

// "V0102 10:00:00.5 77 torch/a.py:3] [0/0] [__fusion] text". The compile id may be missing.
bool LogFilter::is_hidden(std::string_view log_line) const {
  std::string_view rest = after(log_line, "] ");
  if (before(log_line, "] ").find("debug.py:") != std::string_view::npos) return has(rest, " debug trace: ");
  if (rest.starts_with('[') && !rest.starts_with("[__")) rest = after(rest, "] ");
  return rest.starts_with("[__") && std::ranges::count(hidden_, before(rest.substr(3), "]")) > 0;
}

// A log line may start where the user's own text has not ended its line.
std::string_view LogFilter::users_part(std::string_view line) const {
  const auto before_log = [&](std::size_t at) {
    return is_launchers_label(line.substr(0, at)) ? std::string_view() : line.substr(0, at);
  };
  if (const std::size_t at = profilers_warning(line); at != std::string_view::npos) return before_log(at);
  for (std::size_t at = next_log_start(line); at < line.size(); at = next_log_start(line, at + 1)) {
    if (is_hidden(line.substr(at))) return before_log(at);
  }
  return line;
}

std::string LogFilter::add(std::string_view text, bool more_follows) {
  held_ += text;
  std::string shown;
  std::string_view rest = held_;
  for (std::size_t end = 0; (end = rest.find('\n')) != std::string_view::npos; rest.remove_prefix(end + 1))
    shown += users_part(rest.substr(0, end + 1));
  const std::string_view lead = rest.substr(0, more_follows ? 0 : next_log_start(rest));
  if (lead.size() == rest.size() || !is_launchers_label(lead)) {
    shown += lead;
    rest.remove_prefix(lead.size());
  }
  held_.erase(0, held_.size() - rest.size());
  return shown;
}

std::string LogFilter::flush_on_timeout() {
  const std::string_view rest = std::string_view(held_).substr(next_log_start(held_));
  return log_start(rest) == LogStart::Yes ? "" : std::exchange(held_, {});
}

std::string LogFilter::finish() {
  const std::string rest = std::exchange(held_, {});
  return std::string(users_part(rest));
}

}  // namespace fusescope::cli
