#include "app/core/run/caveats.h"

#include <fmt/core.h>
#include <algorithm>
#include <map>
#include <utility>

#include "engine/support/text.h"

namespace fusescope {

bool has_opaque_launch(const Program& program) {
  return std::ranges::any_of(program.launches, [](const Launch& launch) { return !launch.facts.runs; });
}

std::int64_t opaque_bytes(const Program& program) {
  std::int64_t bytes = 0;
  for (const Launch& launch : program.launches) bytes += launch.facts.runs ? 0 : launch.facts.bytes;
  return bytes;
}

std::string_view bound_prefix(const Program& program) {
  return has_opaque_launch(program) ? "at least " : "";
}

std::string describe_opaque_work(const Graph& graph, const Program& program) {
  if (!has_opaque_launch(program)) return {};
  return fmt::format(
      "Each total is a lower bound, and each change is partial, because of opaque ops with {1} to move: {0}. "
      "A measured total leaves them out, and an estimate counts only their bytes.",
      join(opaque_ops(graph), ", "), format_bytes(opaque_bytes(program)));
}

std::vector<std::string> describe_fallbacks(const Program& program, const RunResult& result) {
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> launches;
  for (std::size_t i = 0; i < std::min(result.kernels.size(), program.launches.size()); ++i) {
    const Launch& launch = program.launches[i];
    if (const std::string& why = result.kernels[i].fallback; !why.empty())
      launches[{launch.facts.library, why}].push_back(launch.name);
  }
  std::vector<std::string> sentences;
  sentences.reserve(launches.size());
  for (const auto& [cause, names] : launches) {
    sentences.push_back(fmt::format("Generated kernels ran {} in place of {}: {}{}", abridged(names, 3),
                                    cause.first, cause.second, cause.second.ends_with('.') ? "" : "."));
  }
  return sentences;
}

}  // namespace fusescope
