#include <fmt/core.h>

#include <algorithm>

#include "app/cli/commands.h"
#include "app/cli/terminal.h"
#include "app/cli/usage.h"
#include "engine/support/text.h"

namespace fusescope::cli {
namespace {

/// `text` as roff shows it, with what is between backquotes in bold.
std::string roff(std::string_view text) {
  std::string escaped = text.starts_with('.') ? "\\&" : "";
  bool bold = false;
  for (const char letter : text) {
    if (letter == '`') {
      bold = !bold;
      escaped += bold ? "\\fB" : "\\fR";
    } else if (letter == '-') {
      escaped += "\\-";
    } else if (letter == '\'') {
      escaped += "\\(aq";
    } else if (letter == '\\') {
      escaped += "\\e";
    } else {
      escaped += letter;
    }
  }
  return escaped;
}

std::string roff_synopsis(const std::string& name, const CommandUsage& command) {
  std::string text = name;
  for (const OptionUsage& positional : command.positionals) {
    const std::string word = positional.value + (positional.many ? "..." : "");
    text += positional.required ? " " + word : " [" + word + "]";
  }
  for (const OptionUsage& option : command.options) {
    if (option.required) text += fmt::format(" {} {}", option.flags.front(), option.value);
  }
  return roff(text);
}

void print_roff_item(const OptionUsage& option) {
  std::vector<std::string> heading;
  if (!option.flags.empty()) heading.push_back(fmt::format("\\fB{}\\fR", roff(join(option.flags, ", "))));
  if (!option.value.empty()) heading.push_back(fmt::format("\\fI{}\\fR", roff(option.value)));
  print(".TP");
  print(join(heading, " "));
  print(roff(option.summary) + '.');
}

/// Describes the options that are its own, and only names those that it shares with the program.
void print_roff_command(const std::string& name, const CommandUsage& command, const CommandUsage& program) {
  print(fmt::format(".SS \"{}\"", roff_synopsis(name, command)));
  print(roff(command.summary) + '.');
  for (const OptionUsage& positional : command.positionals) print_roff_item(positional);
  std::vector<std::string> shared;
  for (const OptionUsage& option : command.options) {
    if (std::ranges::count(program.options, option) == 0) {
      print_roff_item(option);
    } else if (option.flags.back() != "--help") {
      shared.push_back('`' + option.flags.back() + '`');
    }
  }
  if (!shared.empty()) {
    print(".PP");
    print(roff(fmt::format("It takes these common options: {}.", join(shared, ", "))));
  }
  for (const CommandUsage& inner : command.commands)
    print_roff_command(name + ' ' + inner.name, inner, program);
}

}  // namespace

ExitStatus man_sections_command(const Arguments& arguments) {
  const CommandUsage& program = arguments.usage;
  print(".SH COMMON OPTIONS");
  for (const OptionUsage& option : program.options) print_roff_item(option);
  print(".SH COMMANDS");
  for (const CommandUsage& command : program.commands) print_roff_command(command.name, command, program);
  return ExitStatus::Fine;
}

}  // namespace fusescope::cli
