#include "app/gui/panels/memory_comparison.h"

#include <fmt/core.h>

#include <cmath>

#include "app/gui/model/names.h"
#include "app/gui/widgets/strip.h"
#include "engine/inductor/folder.h"
#include "engine/support/text.h"

namespace fusescope::gui {
namespace {

constexpr float kByteScaleWidth = 82;
constexpr float kRoomForPeak = 20;
constexpr std::size_t kUnsizedInTooltip = 20;

const inductor::Record& inductors_record(const Frame& frame) {
  return frame.snapshot.document->debug->record;
}

void draw_plan_heading(Rect row, std::string_view whose, const MemoryStack& stack, std::string_view step) {
  take_left(row, paint_text(row, whose, font::kHeading, palette.text) + px(8));
  paint_text(row, fmt::format("peak {}, in {} {}", peak_text(stack), step, stack.peak_step), font::kFine,
             palette.dim);
}

void draw_plan_headings(const Frame& frame, const MemoryStack& ours, const MemoryStack& theirs, Rect left,
                        Rect right) {
  hotspot("our plan", left);
  explain_on_hover(
      "Planned, not measured",
      "The peak is the size of the arena, with any gaps in it. Libraries' workspace is left out.");
  draw_plan_heading(left, "Fusescope's plan", ours, "launch");
  hotspot("Inductor's plan", right);
  std::string text = "It is worked out from output_code.py. What libraries take during a call is left out.";
  if (theirs.is_lower_bound)
    text += "\nSo are these, which have no known size: " +
            abridged(inductors_record(frame).memory.unsized, kUnsizedInTooltip);
  explain_on_hover("Planned, not measured", text);
  draw_plan_heading(right, "Inductor's plan", theirs, "kernel");
}

/// `step` is what the plan's steps are called, and `title` is that of the step under the mouse.
void describe_hit(const Frame& frame, const MemoryStack& stack, const StackHit& hit, std::string_view step,
                  const std::string& title) {
  if (hit.block == nullptr) {
    const std::int64_t live = stack.live_bytes[hit.step];
    return tooltip(title,
                   fmt::format("{} {} than the inputs took at the start.", format_size(std::abs(live)),
                               live < 0 ? "less" : "more"),
                   "Scroll to zoom, and drag to pan.");
  }
  const std::string size = format_size(hit.block->bytes);
  if (hit.tensor == nullptr)
    return tooltip("Kept for reuse", size + " whose tensor is dead, until a later one takes it.");
  const std::optional<NodeId> node = hit.tensor->node;
  tooltip(hit.tensor->name, fmt::format("{}{}{}\nAlive from {} {} to {}.{}",
                                        node ? to_string(frame.graph[*node].type) + ", " : "",
                                        hit.tensor->fills_block ? "" : "in a donated input of ", size, step,
                                        hit.tensor->first, hit.tensor->last, hit.tensor->history));
}

void point_at_ours(const Frame& frame, const MemoryStack& stack, const StackHit& hit, bool clicked) {
  describe_hit(frame, stack, hit, "launch", launch_title(frame.program, hit.step));
  if (!clicked) return;
  frame.next_focus = hit.tensor != nullptr && hit.tensor->node
                         ? focus_on_node(frame.program, *hit.tensor->node)
                         : focus_on_launch(frame.program, hit.step);
}

// A buffer whose node is unknown stands for the kernel that writes it.
void point_at_theirs(const Frame& frame, const MemoryStack& stack, const StackHit& hit, bool clicked) {
  const std::vector<inductor::Step>& steps = inductors_record(frame).steps;
  describe_hit(frame, stack, hit, "kernel", fmt::format("{} {}", hit.step, steps[hit.step].name));
  if (!clicked) return;
  const std::vector<NodeId>& nodes = steps[hit.tensor != nullptr ? hit.tensor->first : hit.step].nodes;
  if (hit.tensor != nullptr && hit.tensor->node) {
    frame.next_focus = focus_on_node(frame.program, *hit.tensor->node);
  } else if (!nodes.empty()) {
    frame.next_focus = focus_on_node(frame.program, nodes.back());
  }
}

void draw_swatch(Rect& strip, std::string_view name, Colour colour) {
  if (width_of(name, font::kFine) + px(44) > strip.size().x) return;
  take_right(strip, paint_text(strip, name, font::kFine, palette.dim, Align::Right));
  const Point at = take_right(strip, px(20)).centre();
  take_right(strip, px(12));
  fill(Rect{at, at}.grown(px(5)), colour, px(2));
}

void draw_stack_legend(Rect row, bool has_donated) {
  draw_swatch(row, "kept for reuse", idle_block_colour());
  draw_swatch(row, "output", role_colour(MemoryStack::Role::Output));
  draw_swatch(row, "intermediate", role_colour(MemoryStack::Role::Intermediate));
  if (has_donated) draw_swatch(row, "donated input", role_colour(MemoryStack::Role::Donated));
  paint_text(row, "Memory beyond the inputs, as planned and not measured", font::kFine, palette.faint);
}

}  // namespace

bool MemoryComparison::is_possible(const Frame& frame) {
  return frame.snapshot.document->debug && !inductors_record(frame).memory.blocks.empty() &&
         !frame.program.launches.empty();
}

void MemoryComparison::follow_plans(const Frame& frame) {
  if (stacked_ == frame.snapshot.program) return;
  stacked_ = frame.snapshot.program;
  ours_ = stack_of(frame.program);
  theirs_ = stack_of(frame.graph, inductors_record(frame).memory);
}

void MemoryComparison::follow_mouse(const PlotMouse& mouse, Rect plot) {
  const ImGuiIO& io = ImGui::GetIO();
  const Point size = plot.size();
  steps_.pan(-mouse.drag.x / size.x);
  bytes_.pan(-mouse.drag.y / size.y);
  const Point about = mouse.zoom != 1 ? mouse.position - plot.min : Point{};
  const auto steps = static_cast<float>(std::max(ours_.live_bytes.size(), theirs_.live_bytes.size()));
  steps_.zoom(io.KeyCtrl ? 1 : mouse.zoom, 4 / steps, std::clamp(about.x / size.x, 0.0F, 1.0F));
  bytes_.zoom(io.KeyShift ? 1 : mouse.zoom, 1.0F / 256, std::clamp(about.y / size.y, 0.0F, 1.0F));
}

StackAxes MemoryComparison::axes_for(const MemoryStack& stack, Rect plot) const {
  const auto lowest = static_cast<double>(-std::max(ours_.donated_bytes, theirs_.donated_bytes));
  const auto highest = static_cast<double>(std::max({ours_.peak_bytes, theirs_.peak_bytes, std::int64_t{1}}));
  const double range = (highest - lowest) * plot.size().y / (plot.size().y - px(kRoomForPeak));
  const double top = lowest + range * (1 - bytes_.start);
  return {plot, static_cast<int>(stack.live_bytes.size()), steps_, top - range * bytes_.width, top};
}

void MemoryComparison::draw(const Frame& frame, Rect strip, Rect area) {
  follow_plans(frame);
  if ((steps_.width < 1 || bytes_.width < 1) && strip_button(strip, "Zoom out")) steps_ = bytes_ = {};
  if (area.size().x < px(240) || area.size().y < px(110))
    return hint(area, "Drag the divider up for more room.");
  const Pane pane("memory plans", area, palette.panel, kNoScrolling);
  take_right(area, px(16));
  const Rect gutter = take_left(area, px(kByteScaleWidth));
  draw_stack_legend(take_bottom(area, px(22)), ours_.donated_bytes > 0 || theirs_.donated_bytes > 0);
  Rect right = area;
  Rect left = take_left(right, std::round((area.size().x - px(24)) / 2));
  take_left(right, px(24));
  draw_plan_headings(frame, ours_, theirs_, take_top(left, px(24)), take_top(right, px(24)));
  const Rect left_numbers = take_bottom(left, px(18));
  const Rect right_numbers = take_bottom(right, px(18));

  const PlotMouse mouse = plot_hotspot("plots", {left.min, right.max});
  follow_mouse(mouse, mouse.position.x < right.min.x ? left : right);
  const StackAxes ours = axes_for(ours_, left);
  const StackAxes theirs = axes_for(theirs_, right);
  for (const Rect plot : {left, right}) fill(plot, stack_background());
  paint_byte_scale(ours, gutter, {left.min, right.max});
  paint_step_numbers(ours, left_numbers);
  paint_step_numbers(theirs, right_numbers);
  const std::optional<Point> pointer = mouse.hovered ? std::optional(mouse.position) : std::nullopt;
  if (const std::optional<StackHit> hit = paint_stack(ours_, ours, frame.focus.node, pointer))
    point_at_ours(frame, ours_, *hit, mouse.clicked);
  if (const std::optional<StackHit> hit = paint_stack(theirs_, theirs, frame.focus.node, pointer))
    point_at_theirs(frame, theirs_, *hit, mouse.clicked);
}

}  // namespace fusescope::gui
