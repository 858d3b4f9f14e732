#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/graph/graph.h"
#include "engine/knobs/schedule.h"
#include "engine/layers/layers.h"

// "like:NODE" in a decision stands for NODE and the node in the same place in every repeat of its layer.
namespace fusescope {

inline constexpr std::string_view kLike = "like:";

inline bool is_like(std::string_view name) { return name.starts_with(kLike); }
/// "add" for "like:add", and for "add".
inline std::string without_like(std::string_view name) {
  return std::string(name.substr(is_like(name) ? kLike.size() : 0));
}
/// "like:add" for the same two.
inline std::string with_like(std::string_view name) { return std::string(kLike) + without_like(name); }

/// What a decision means in one repeat.
struct RepeatDecision {
  std::string repeat;                ///< Its name. Empty for a node that is in no repeated layer.
  std::optional<Decision> decision;  ///< On named nodes. Absent if the repeat lacks one of them.
  std::string why;                   ///< Which it lacks.
};

/// One for each repeat, that of the decision's own node first. The nodes in its value move as far as that
/// node does. Throws UserError if the graph has no such node.
std::vector<RepeatDecision> in_every_repeat(const Graph& graph, const LayerIndex& index,
                                            const Decision& decision);

/// What makes a decision on one node hold in every repeat: an auto for whatever may decide its knob there,
/// then the decision with "like:". Throws as in_every_repeat() does.
std::vector<Decision> for_all_repeats(const Graph& graph, const LayerIndex& index, const Decision& decision);

/// With decisions on named nodes in place of each "like:", legal or not. Throws as in_every_repeat() does.
Schedule with_repeats_named(const Graph& graph, Schedule schedule);

/// A schedule with the same effect, which says "like:" where `schedule` decides a knob in every repeat, and
/// alike in most. The decisions of `kept` stay as they are.
Schedule shortened_with_like(const Graph& graph, Schedule schedule, const Schedule& kept = {});

}  // namespace fusescope
