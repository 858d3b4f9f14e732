#include "profiler/tune/validate.h"

#include <algorithm>

#include "engine/layers/like.h"
#include "engine/support/error.h"
#include "profiler/tune/distinct_kernels.h"

namespace fusescope {
namespace {

void require_sensible_decisions(const TuneRequest& request, const Program& start,
                                const std::vector<DistinctKernel>& kernels) {
  const Graph& graph = *request.graph;
  const auto require_kernel = [&](const std::string& name) {
    if (std::ranges::any_of(kernels, [&](const auto& kernel) { return kernel.is_named(start, name); }))
      return;
    throw UserError(fmt::format(
        "{} has no kernel or matmul for '{}'; `fusescope plan` lists the launches and their nodes",
        graph.file, name));
  };
  if (!request.kernel.empty()) require_kernel(request.kernel);
  for (const Decision& decision : request.sweep) {
    const DecisionKey& key = decision.key;
    if (request.pinned.decisions.contains(key))
      throw UserError(fmt::format("{} is pinned, so it cannot also be swept", to_string(key)));
    if (decision.value == kAuto)
      throw UserError(fmt::format("'{}': the default is always tried, so name only the other values",
                                  to_string(decision)));
    if (!request.kernel.empty() && !is_launch_knob(key.knob))
      throw UserError(fmt::format("{} is a decision about the graph, so it cannot be swept for one kernel",
                                  to_string(key)));
    if (key.node == kEveryNode) continue;
    if (is_launch_knob(key.knob)) require_kernel(without_like(key.node));
    std::vector<std::string> names = names_in(decision);
    if (!is_launch_knob(key.knob)) names.push_back(without_like(key.node));
    for (const std::string& name : names) {
      if (nodes_named(graph, name).empty())
        throw UserError(fmt::format("{} has no node called '{}'", graph.file, name));
    }
  }
}

/// A value that is illegal with some others is dropped in silence, but one that never gets a trial is a
/// mistake.
void require_legal_values(const TuneRequest& request, const Program& start,
                          const std::vector<DistinctKernel>& kernels) {
  std::vector<Decision> unused = request.sweep;
  std::erase_if(unused, [](const Decision& decision) { return !is_launch_knob(decision.key.knob); });
  // A decision about the graph may yet make the kernel that a value is meant for.
  if (unused.empty() || unused.size() < request.sweep.size()) return;
  for (const DistinctKernel& kernel : kernels) {
    const ShapeSpace space = shape_space(start, kernel.group, kernel.choices_in(start, request.sweep));
    for (const ShapePoint& point : space.points) {
      std::erase_if(unused, [&](const Decision& decision) {
        const auto found = point.resolved.find(decision.key.knob);
        return found != point.resolved.end() && found->second == knob_number(value_of(decision));
      });
    }
  }
  if (unused.empty()) return;
  throw UserError(
      fmt::format("{} is not legal for any kernel that it names; `fusescope decisions` says what is",
                  to_string(unused.front())));
}

}  // namespace

void validate(const TuneRequest& request, const Program& start) {
  const std::vector<DistinctKernel> kernels = distinct_kernels(*request.graph, request.pinned, start);
  require_sensible_decisions(request, start, kernels);
  require_legal_values(request, start, kernels);
}

}  // namespace fusescope
