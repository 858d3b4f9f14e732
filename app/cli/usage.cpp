#include "app/cli/usage.h"

#include <CLI/CLI.hpp>

#include "engine/support/text.h"

namespace fusescope::cli {
namespace {

std::string value_name_of(const CLI::Option& option) {
  if (!option.nonpositional()) return option.get_name();
  if (option.get_items_expected_max() == 0) return {};
  std::string type = option.get_type_name();
  const std::size_t members = type.find(":{");  // CLI::IsMember makes it "TEXT:{json,csv}"
  if (members == std::string::npos) return type;
  return join(split(type.substr(members + 2, type.rfind('}') - members - 2), ','), "|");
}

OptionUsage usage_of_option(const CLI::Option& option) {
  OptionUsage usage{.value = value_name_of(option),
                    .summary = option.get_description(),
                    .required = option.get_required(),
                    .many = option.get_items_expected_max() > 1};
  for (const std::string& name : option.get_snames()) usage.flags.push_back("-" + name);
  for (const std::string& name : option.get_lnames()) usage.flags.push_back("--" + name);
  return usage;
}

}  // namespace

CommandUsage usage_of(const CLI::App& app) {
  CommandUsage usage{.name = app.get_name(), .summary = app.get_description()};
  for (const CLI::Option* option : app.get_options()) {
    if (option->get_group().empty()) continue;
    (option->nonpositional() ? usage.options : usage.positionals).push_back(usage_of_option(*option));
  }
  for (const CLI::App* command : app.get_subcommands({})) {
    if (!command->get_group().empty()) usage.commands.push_back(usage_of(*command));
  }
  return usage;
}

}  // namespace fusescope::cli
