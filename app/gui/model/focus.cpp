#include "app/gui/model/focus.h"

namespace fusescope::gui {

Focus focus_on_node(const Program& program, NodeId node) {
  Focus focus{.node = node, .launch = program.home[node]};
  for (const BufferId id : program.buffers.ids()) {
    const Buffer& buffer = program.buffers[id];
    if (!focus.buffer && buffer.node == node && buffer.role != BufferRole::Scratch) focus.buffer = id;
  }
  return focus;
}

Focus focus_on_launch(const Program& program, int launch) {
  const Launch& chosen = program.launches[launch];
  Focus focus;
  if (!chosen.writes.empty()) {
    focus = focus_on_buffer(program, chosen.writes.back());
  } else if (!chosen.nodes.empty()) {
    focus.node = chosen.nodes.back();
  }
  focus.launch = launch;
  return focus;
}

Focus focus_on_buffer(const Program& program, BufferId buffer) {
  const Buffer& chosen = program.buffers[buffer];
  const bool is_written = chosen.role != BufferRole::Input;
  return {.node = chosen.node,
          .launch = is_written ? std::optional(chosen.first) : std::nullopt,
          .buffer = buffer};
}

Focus focus_on_launch_of(const Program& other, const Program& current, int launch) {
  const Focus focus = focus_on_launch(other, launch);
  if (&other == &current) return focus;
  return focus.node ? focus_on_node(current, *focus.node) : Focus{};
}

std::optional<int> selected_launch_of(const Program& other, const Program& current, const Focus& focus) {
  if (&other == &current) return focus.launch;
  return focus.node ? other.home[*focus.node] : std::nullopt;
}

}  // namespace fusescope::gui
