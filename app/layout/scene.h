#pragma once

#include <bitset>
#include <optional>
#include <string>
#include <vector>

#include "engine/program/program.h"

namespace fusescope::gui {

enum class Mark : std::uint8_t { Output, InPlace, Donated, Recomputed, Global, Library, Collective, Opaque };
inline constexpr std::size_t kMarkCount = 8;
using Marks = std::bitset<kMarkCount>;

/// What the graph panel shows of a program, with no geometry. A view is folded into the edges that pass
/// through it unless it is stored or asked for, and a recomputed node has a box in each group that computes
/// it.
struct Scene {
  struct Box {
    /// One node, or a stack of them: the members of a foreach call, with their inputs and their updates, or
    /// the results of a whole call.
    std::vector<NodeId> nodes;
    std::optional<int> group;  ///< Empty for inputs and for nodes that nothing needs.
    std::string name;
    std::string op;
    std::string shape;
    Marks marks;
    bool is_view = false;    ///< A view that costs nothing, and has a box only because views were asked for.
    bool collapsed = false;  ///< It stands for all of its group.
    int exits = 1;           ///< How many values leave it: more than one only if it is collapsed.
  };

  struct Edge {
    int from = 0;
    int to = 0;
    NodeId producer{};  ///< Between stacks, the first of the pairs.
    NodeId consumer{};
    NodeId operand{};        ///< The producer, or the view of it that the consumer reads.
    bool fused = false;      ///< Otherwise it goes through global memory.
    std::int64_t bytes = 0;  ///< Of the producer's value, or of all that the stack holds.
    int exit = 0;            ///< Which of the values that leave `from` it carries.
  };

  struct Group {
    int first_launch = 0;
    int last_launch = 0;
    bool collapsed = false;
  };

  std::vector<Box> boxes;
  std::vector<Edge> edges;    ///< At most one from an exit to a box.
  std::vector<Group> groups;  ///< By Launch::group.
  /// Each node's box in its home launch; for a folded view, its base's.
  IdVector<NodeId, int> box_of;
};

Scene make_scene(const Graph& graph, const Program& program, bool with_views = false);

}  // namespace fusescope::gui
