#include "app/core/kernels/kernel_text.h"

#include <algorithm>
#include <cctype>

#include "engine/support/bare_code.h"
#include "engine/support/scan.h"
#include "engine/support/text.h"

namespace fusescope {
namespace {

constexpr std::string_view kKernelKeyword = "__global__";

int line_at(std::string_view source, std::size_t at) {
  return 1 + static_cast<int>(std::ranges::count(source.substr(0, at), '\n'));
}

std::optional<std::int64_t> whole_number(std::string_view text) {
  std::int64_t value = 0;
  return read_number(trim(text), value) ? std::optional(value) : std::nullopt;
}

/// The last name in `text`, as a view of it.
std::string_view last_name(std::string_view text) {
  while (!text.empty() && !is_identifier_character(text.back())) text.remove_suffix(1);
  std::size_t start = text.size();
  while (start > 0 && is_identifier_character(text[start - 1])) --start;
  return text.substr(start);
}

/// `list` is a view of `bare`.
std::vector<KernelParameterText> parameters_in(std::string_view bare, std::string_view list) {
  std::vector<KernelParameterText> parameters;
  if (trim(list).empty() || trim(list) == "void") return parameters;
  int depth = 0;
  for (std::size_t start = 0, at = 0; at <= list.size(); ++at) {
    const char c = at < list.size() ? list[at] : ',';
    if (c == '(' || c == '<') ++depth;
    if (c == ')' || c == '>') --depth;
    if (c != ',' || depth > 0) continue;
    const std::string_view text = list.substr(start, at - start);
    const std::string_view name = last_name(text.substr(0, text.find('[')));
    parameters.push_back({std::string(name), text.find_first_of("*[") != std::string_view::npos,
                          line_at(bare, name.data() - bare.data())});
    start = at + 1;
  }
  return parameters;
}

std::optional<KernelFunction> function_around(std::string_view bare, std::size_t keyword) {
  KernelFunction function{.begin = bare.find_last_of(";{}", keyword) + 1, .cluster = 1};
  for (std::size_t at = function.begin; at < bare.size();) {
    const std::size_t open = bare.find_first_of("({;", at);
    if (open == std::string_view::npos || bare[open] != '(') break;
    const std::size_t close = closing_bracket(bare, open);
    const std::string_view name = last_name(bare.substr(at, open - at));
    const std::string_view list = bare.substr(open + 1, close - open - 1);
    if (name == "__launch_bounds__") function.most_threads = whole_number(list.substr(0, list.find(',')));
    if (name == "__cluster_dims__") function.cluster = whole_number(list.substr(0, list.find(',')));
    at = close + 1;
    if (open < keyword || name.starts_with("__")) continue;

    function.name = name;
    function.name_at = name.data() - bare.data();
    function.line = line_at(bare, function.name_at);
    function.parameters = parameters_in(bare, list);
    std::size_t last = std::min(bare.find_first_of("{;", close), bare.size());
    if (last < bare.size() && bare[last] == '{') last = closing_bracket(bare, last);
    function.end = std::min(last + 1, bare.size());
    return function;
  }
  return std::nullopt;
}

std::vector<std::int64_t> numbers_in(std::string_view list) {
  std::vector<std::int64_t> numbers;
  for (const std::string& piece : split(list, ',')) {
    const std::optional<std::int64_t> number = whole_number(piece);
    if (!number) return {};
    numbers.push_back(*number);
  }
  return numbers;
}

}  // namespace

std::vector<KernelFunction> kernel_functions(std::string_view source) {
  const std::string bare = bare_code(source);
  std::vector<KernelFunction> functions;
  for (std::size_t at = bare.find(kKernelKeyword); at != std::string::npos;) {
    std::optional<KernelFunction> function = function_around(bare, at);
    at = bare.find(kKernelKeyword, function ? function->end : at + 1);
    if (function) functions.push_back(std::move(*function));
  }
  return functions;
}

std::vector<LaunchComment> launch_comments(std::string_view source) {
  std::vector<LaunchComment> comments;
  int number = 0;
  for (const std::string& whole : split(source, '\n')) {
    ++number;
    const std::string_view line = trim(whole);
    const std::size_t open = line.find("<<<");
    if (!line.starts_with("// Launch") || open == std::string_view::npos) continue;
    const std::string_view rest = line.substr(open + 3);
    comments.push_back(
        {std::string(last_name(line.substr(0, open))), number, numbers_in(rest.substr(0, rest.find(">>>")))});
  }
  return comments;
}

}  // namespace fusescope
