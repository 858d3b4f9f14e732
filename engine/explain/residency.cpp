#include "engine/explain/residency.h"

#include <algorithm>
#include <functional>
#include <map>

namespace fusescope {

Residency residency_of(const Program& program) {
  const int launches = static_cast<int>(program.launches.size());
  IdVector<BufferId, int> last;
  for (const Buffer& buffer : program.buffers)
    last.add(buffer.role == BufferRole::Input && !buffer.donated ? launches - 1 : buffer.last);
  for (const Buffer& buffer : program.buffers) {
    if (buffer.storage) {
      last[*buffer.storage] = std::max(last[*buffer.storage], buffer.last);
    } else if (buffer.inplace_of) {
      last[*buffer.inplace_of] = buffer.first;
    }
  }

  Residency residency;
  residency.input_bytes.resize(program.launches.size());
  residency.arena_bytes.resize(program.launches.size());
  for (const BufferId id : program.buffers.ids()) {
    const Buffer& buffer = program.buffers[id];
    if (buffer.bytes == 0 || buffer.storage.value_or(id) != id) continue;
    const int first = buffer.first + (buffer.inplace_of ? 1 : 0);
    residency.residents.push_back({id, first, last[id]});
    std::vector<std::int64_t>& bytes = buffer.storage ? residency.input_bytes : residency.arena_bytes;
    for (int launch = first; launch <= last[id] && launch < launches; ++launch) bytes[launch] += buffer.bytes;
  }
  std::ranges::stable_sort(residency.residents, std::greater{}, [&](const Residency::Resident& each) {
    return program.buffers[each.buffer].bytes;
  });
  for (int launch = 0; launch < launches; ++launch)
    if (residency.total(launch) > residency.total(residency.peak)) residency.peak = launch;
  return residency;
}

std::vector<LiveBuffer> alive_during(const Program& program, const Residency& residency, int launch) {
  std::map<BufferId, BufferId> tenants;
  for (const BufferId id : program.buffers.ids()) {
    const Buffer& buffer = program.buffers[id];
    if (buffer.storage.value_or(id) == id || launch < buffer.first || launch > buffer.last) continue;
    BufferId& tenant = tenants.emplace(*buffer.storage, id).first->second;
    if (buffer.bytes >= program.buffers[tenant].bytes) tenant = id;
  }
  std::vector<LiveBuffer> alive;
  for (const Residency::Resident& resident : residency.residents) {
    if (launch < resident.first || launch > resident.last) continue;
    const auto tenant = tenants.find(resident.buffer);
    alive.push_back(
        {resident.buffer, tenant != tenants.end() ? std::optional(tenant->second) : std::nullopt});
  }
  return alive;
}

IdVector<NodeId, const SourceLine*> line_of_each_node(const Graph& graph) {
  const auto own_line = [&](NodeId id) -> const SourceLine* {
    const std::optional<CallId> call = graph[id].call;
    return call && graph.calls[*call].source.line > 0 ? &graph.calls[*call].source : nullptr;
  };
  IdVector<NodeId, const SourceLine*> lines(graph.nodes.size());
  // Backwards, so that the first reader has the last word.
  for (std::size_t after = graph.nodes.size(); after > 0; --after) {
    const auto id = static_cast<NodeId>(after - 1);
    if (const SourceLine* own = own_line(id)) lines[id] = own;
    if (lines[id] == nullptr) continue;
    for (const NodeId input : graph[id].inputs) lines[input] = lines[id];
  }
  return lines;
}

}  // namespace fusescope
