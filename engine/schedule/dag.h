#pragma once

#include <set>
#include <vector>

namespace fusescope {

/// A directed acyclic graph whose vertices can be merged. It keeps a topological order, which confines each
/// search to the vertices between those in question.
class Dag {
 public:
  /// Adds a vertex after all others, and returns its number.
  int add(const std::set<int>& predecessors);

  /// The other vertices on paths from one of `vertices` to another, in order.
  std::vector<int> between(const std::vector<int>& vertices) const;
  /// Those of `vertices` that no other of them leads to.
  std::vector<int> independent(const std::vector<int>& vertices) const;

  /// Merges the rest into the first. Nothing may be between them.
  void merge(const std::vector<int>& vertices);

  /// The vertex that `vertex` is now part of.
  int find(int vertex) const;
  /// The vertices that remain, in topological order.
  std::vector<int> order() const;

 private:
  struct Vertex {
    std::set<int> before;
    std::set<int> after;
    int position = 0;
    mutable int merged_into = 0;
  };

  std::pair<int, int> window(const std::vector<int>& vertices) const;
  std::set<int> reachable(const std::vector<int>& from, std::set<int> Vertex::* edges) const;

  std::vector<Vertex> vertices_;
  std::vector<int> order_;  // -1 where a vertex was merged away
};

}  // namespace fusescope
