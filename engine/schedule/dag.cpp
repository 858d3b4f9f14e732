#include "engine/schedule/dag.h"

#include <algorithm>

namespace fusescope {

int Dag::add(const std::set<int>& predecessors) {
  const int vertex = static_cast<int>(vertices_.size());
  vertices_.push_back(
      {.before = predecessors, .position = static_cast<int>(order_.size()), .merged_into = vertex});
  order_.push_back(vertex);
  for (const int predecessor : predecessors) vertices_[predecessor].after.insert(vertex);
  return vertex;
}

std::pair<int, int> Dag::window(const std::vector<int>& vertices) const {
  const auto [first, last] = std::ranges::minmax(vertices, {}, [&](int v) { return vertices_[v].position; });
  return {vertices_[first].position, vertices_[last].position};
}

// What one or more edges lead to, without leaving the window of `from`.
std::set<int> Dag::reachable(const std::vector<int>& from, std::set<int> Vertex::* edges) const {
  const auto [first, last] = window(from);
  std::set<int> reached;
  for (std::vector<int> pending = from; !pending.empty();) {
    const int vertex = pending.back();
    pending.pop_back();
    for (const int next : vertices_[vertex].*edges) {
      const int position = vertices_[next].position;
      if (position >= first && position <= last && reached.insert(next).second) pending.push_back(next);
    }
  }
  return reached;
}

std::vector<int> Dag::between(const std::vector<int>& vertices) const {
  std::set<int> later = reachable(vertices, &Vertex::after);
  for (const int vertex : vertices) later.erase(vertex);
  std::vector<int> both;
  if (later.empty()) return both;
  std::ranges::set_intersection(later, reachable(vertices, &Vertex::before), std::back_inserter(both));
  std::ranges::sort(both, {}, [&](int vertex) { return vertices_[vertex].position; });
  return both;
}

std::vector<int> Dag::independent(const std::vector<int>& vertices) const {
  const std::set<int> later = reachable(vertices, &Vertex::after);
  std::vector<int> free = vertices;
  std::erase_if(free, [&](int vertex) { return later.contains(vertex); });
  return free;
}

void Dag::merge(const std::vector<int>& vertices) {
  const int kept = vertices[0];
  const auto [first, last] = window(vertices);
  const std::set<int> later = reachable(vertices, &Vertex::after);
  for (const int vertex : vertices) order_[vertices_[vertex].position] = -1;

  // Within the window, what depends on the merged vertex goes after it, and the rest before.
  order_[last] = kept;
  std::stable_partition(order_.begin() + first, order_.begin() + last + 1,
                        [&](int vertex) { return vertex == kept || !later.contains(vertex); });
  for (int position = first; position <= last; ++position) {
    if (order_[position] >= 0) vertices_[order_[position]].position = position;
  }

  for (auto vertex = vertices.begin() + 1; vertex != vertices.end(); ++vertex) {
    Vertex& gone = vertices_[*vertex];
    gone.merged_into = kept;
    for (const auto& [edges, reverse] :
         {std::pair(&Vertex::before, &Vertex::after), std::pair(&Vertex::after, &Vertex::before)}) {
      for (const int other : gone.*edges) {
        (vertices_[other].*reverse).erase(*vertex);
        if (other == kept) continue;
        (vertices_[other].*reverse).insert(kept);
        (vertices_[kept].*edges).insert(other);
      }
      (gone.*edges).clear();
    }
  }
}

int Dag::find(int vertex) const {
  int top = vertex;
  while (vertices_[top].merged_into != top) top = vertices_[top].merged_into;
  return vertices_[vertex].merged_into = top;
}

std::vector<int> Dag::order() const {
  std::vector<int> remaining = order_;
  std::erase(remaining, -1);
  return remaining;
}

}  // namespace fusescope
