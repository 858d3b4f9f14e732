#include "engine/import/model/module_path.h"

#include <vector>

#include "engine/support/limits.h"
#include "engine/support/text.h"

namespace fusescope {
namespace {

std::string bounded_path(std::string_view path) { return std::string(path.substr(0, limits::kLongestQuote)); }

}  // namespace

std::string module_in_stack(std::string_view stack) {
  const std::string_view innermost = stack.substr(stack.rfind(';') + 1);
  const std::size_t first = innermost.find(',');
  const std::size_t last = innermost.rfind(',');
  if (first == last) return {};
  const std::string_view path = innermost.substr(first + 1, last - first - 1);
  // torch.export's stand-in for a call that no module made.
  return path == "_empty_nn_module_stack_from_metadata_hook" ? "" : bounded_path(path);
}

std::string module_in_scopes(std::string_view scopes) {
  const std::vector<std::string> pieces = split(scopes, '\'');  // every second one is quoted
  return pieces.size() >= 5 && pieces.size() % 2 == 1 ? bounded_path(pieces[pieces.size() - 4]) : "";
}

std::string module_in_node_name(std::string_view name) {
  std::vector<std::string> scopes = split(name.substr(0, limits::kLongestQuote), '/');
  if (!scopes.empty()) scopes.pop_back();
  std::vector<std::string> path;
  for (const std::string& scope : scopes) {
    // A Sequential's child repeats its name: "/stage/stage.0/Conv".
    if (!path.empty() && scope.starts_with(path.back() + '.')) path.pop_back();
    if (!scope.empty()) path.push_back(scope);
  }
  return join(path, ".");
}

}  // namespace fusescope
