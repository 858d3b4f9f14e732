#pragma once

#include <optional>
#include <string_view>

#include "app/gui/model/memory_stack.h"
#include "app/gui/model/span.h"
#include "app/gui/widgets/paint.h"

namespace fusescope::gui {

/// Where steps and bytes lie in a plot of a MemoryStack.
struct StackAxes {
  Rect area;
  int steps = 0;
  Span span;          ///< Of the steps.
  double bottom = 0;  ///< In bytes beyond the inputs.
  double top = 1;

  float pitch() const { return area.size().x / span.width / static_cast<float>(steps); }
  float x(int step) const;
  float y(std::int64_t bytes) const;
  int step_at(float x) const;
};

/// A part of a stack under the mouse. `tensor` is null where the block only waits to be reused.
struct StackHit {
  int step = 0;
  const MemoryStack::Block* block = nullptr;
  const MemoryStack::Tensor* tensor = nullptr;
};

/// The sizes in the gutter, each with a faint line across `plots`.
void paint_byte_scale(const StackAxes& axes, Rect gutter, Rect plots);
void paint_step_numbers(const StackAxes& axes, Rect row);

/// Draws the blocks, with those of the `selected` node marked, and then the peak.
std::optional<StackHit> paint_stack(const MemoryStack& stack, const StackAxes& axes,
                                    std::optional<NodeId> selected, std::optional<Point> mouse);

Colour stack_background();
Colour role_colour(MemoryStack::Role role);
/// Of a block that holds nothing until it is reused.
Colour idle_block_colour();

}  // namespace fusescope::gui
