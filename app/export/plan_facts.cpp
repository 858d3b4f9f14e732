#include "app/export/plan_facts.h"

#include <algorithm>
#include <map>

namespace fusescope::exporting {

std::vector<std::optional<int>> kernel_owners(const Program& program) {
  std::map<std::pair<std::string_view, std::int64_t>, int> first;
  std::vector<std::optional<int>> owners(program.launches.size());
  for (int index = 0; index < std::ssize(owners); ++index) {
    const Kernel& kernel = program.launches[index].kernel;
    if (kernel.grid > 0)
      owners[index] = first.try_emplace({kernel.source, kernel.shared_bytes}, index).first->second;
  }
  return owners;
}

std::string_view constant_data(const Graph& graph, NodeId input) {
  const auto data = std::ranges::find(graph.input_data, input, &InputData::input);
  const bool has_range = std::ranges::count(graph.ranges, input, &InputRange::input) > 0;
  return data == graph.input_data.end() || has_range ? std::string_view() : data->bytes;
}

}  // namespace fusescope::exporting
