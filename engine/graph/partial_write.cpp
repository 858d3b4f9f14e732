#include "engine/graph/partial_write.h"

namespace fusescope {

PartialWrite partial_write(const Graph& graph, NodeId result) {
  PartialWrite write{.result = result, .steps = {result}};
  while (std::ssize(write.steps) < graph[result].write_steps)
    write.steps.push_back(graph[write.steps.back()].inputs.back());
  write.scatter = write.steps.back();
  write.base = base_of(graph, graph[write.scatter].inputs[0]);
  return write;
}

std::vector<PartialWrite> writes_leading_to(const Graph& graph, NodeId result) {
  std::vector<PartialWrite> writes;
  for (; graph[result].write_steps > 0; result = writes.back().base)
    writes.push_back(partial_write(graph, result));
  return writes;
}

}  // namespace fusescope
