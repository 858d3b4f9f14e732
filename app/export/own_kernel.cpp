// Reads from a kernel's text what the code generator states about those that it writes line by line.

#include <algorithm>

#include "app/export/formats.h"
#include "engine/support/paths.h"
#include "engine/support/text.h"

namespace fusescope::exporting {
namespace {

/// Of the comment or #line directive that `code` starts with, less its end. Elsewhere "a /b/c" is a division.
std::size_t comment_length(std::string_view code) {
  if (code.starts_with("/*")) return std::min(code.find("*/"), code.size());
  if (code.starts_with("//") || code.starts_with("#line")) return std::min(code.find('\n'), code.size());
  return 0;
}

std::string without_paths_in_comments(std::string_view rest) {
  std::string code;
  while (!rest.empty()) {
    const std::size_t comment = comment_length(rest);
    code += comment > 0 ? without_absolute_paths(rest.substr(0, comment)) : std::string(1, rest[0]);
    rest.remove_prefix(std::max<std::size_t>(comment, 1));
  }
  return code;
}

std::vector<std::string> defined_macros(const std::string& source) {
  constexpr std::string_view kDefine = "#define ";
  std::vector<std::string> names;
  for (const std::string& line : split(source, '\n')) {
    if (!trim(line).starts_with(kDefine)) continue;
    const std::string_view definition = trim(trim(line).substr(kDefine.size()));
    names.emplace_back(definition.substr(0, definition.find_first_of(" \t(\\")));
  }
  return names;
}

}  // namespace

Listing exported_listing(const Launch& launch) {
  if (!launch.facts.is_own) return launch.listing;
  return {.source = without_paths_in_comments(launch.listing.source),
          .possible_macros = defined_macros(launch.listing.source)};
}

Listing exported_listing(const KernelCall& kernel, const std::string& name) {
  Listing listing{.source = kernel.source, .possible_macros = defined_macros(kernel.source)};
  listing.source.replace(listing.source.rfind(kKernelEntry), std::string_view(kKernelEntry).size(), name);
  return listing;
}

}  // namespace fusescope::exporting
