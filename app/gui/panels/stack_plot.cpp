#include "app/gui/panels/stack_plot.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <map>
#include <utility>

#include "app/gui/model/figures.h"
#include "app/gui/widgets/controls.h"

namespace fusescope::gui {
namespace {

constexpr float kLabelledPiece = 13;  ///< The least height for text.

/// A stretch of steps in which a block keeps its height in the stack, and its tensor.
struct Piece {
  Rect place;
  const MemoryStack::Block* block = nullptr;
  const MemoryStack::Tensor* tensor = nullptr;
  bool continues = false;  ///< The piece before it has the same tensor.
};

/// Steps that share a pixel show as the fullest of them, and a block thinner than a pixel may get none.
std::vector<Piece> pieces_of(const MemoryStack& stack, const StackAxes& axes) {
  std::vector<Piece> pieces;
  std::vector<std::optional<std::size_t>> latest(stack.blocks.size());
  const int end = axes.step_at(axes.area.max.x) + 1;
  for (int step = axes.step_at(axes.area.min.x), fullest = step; step < end; ++step) {
    if (stack.live_bytes[step] > stack.live_bytes[fullest]) fullest = step;
    const float left = axes.x(step);
    const float right = axes.x(step + 1);
    if (left == right) continue;
    const int shown = std::exchange(fullest, step + 1);
    std::int64_t level = -stack.donated_bytes;
    for (std::size_t index = 0; index < stack.blocks.size(); ++index) {
      const MemoryStack::Block& block = stack.blocks[index];
      if (shown < block.first || shown > block.last) continue;
      const Rect place{{left, axes.y(level + block.bytes)}, {right, axes.y(level)}};
      level += block.bytes;
      if (place.size().y == 0 || !place.overlaps(axes.area)) continue;
      const MemoryStack::Tensor* tensor = block.tensor_at(shown);
      Piece* before = latest[index] ? &pieces[*latest[index]] : nullptr;
      const bool continues = before != nullptr && before->tensor == tensor;
      if (continues && before->place.max.x == left && before->place.min.y == place.min.y &&
          before->place.max.y == place.max.y) {
        before->place.max.x = right;
      } else {
        latest[index] = pieces.size();
        pieces.push_back({place, &block, tensor, continues});
      }
    }
  }
  return pieces;
}

/// Shades take turns, so that neighbours of one role can be told apart.
Colour colour_of(const MemoryStack& stack, const Piece& piece) {
  if (piece.tensor == nullptr) return idle_block_colour();
  const auto turn = (piece.block - stack.blocks.data()) + (piece.tensor - piece.block->tensors.data());
  return mix(role_colour(piece.tensor->role), palette.panel, 0.12F * static_cast<float>(turn % 3));
}

/// Exact, where format_size would round.
std::string scale_label(std::int64_t bytes, std::int64_t step) {
  constexpr std::array<std::string_view, 5> kUnits{"B", "KiB", "MiB", "GiB", "TiB"};
  const int unit = std::min(std::countr_zero(static_cast<std::uint64_t>(step)) / 10, 4);
  return bytes == 0
             ? "0"
             : fmt::format("{}{} {}", bytes < 0 ? "−" : "", std::abs(bytes) >> (10 * unit), kUnits[unit]);
}

void label_piece(const Piece& piece, Rect area) {
  Rect label{{std::max(piece.place.min.x, area.min.x) + px(4), std::max(piece.place.min.y, area.min.y)},
             {std::min(piece.place.max.x, area.max.x) - px(3), std::min(piece.place.max.y, area.max.y)}};
  const std::string& name = piece.tensor->name;
  if (label.size().y < px(kLabelledPiece) || label.size().x < std::min(width_of(name, font::kFine), px(64)))
    return;
  take_left(label, paint_name(label, name, font::kFine, palette.text) + px(6));
  const std::string size = (piece.tensor->fills_block ? "" : "in ") + format_size(piece.block->bytes);
  if (width_of(size, font::kFine) < label.size().x)
    paint_text(label, size, font::kFine, mix(palette.text, palette.dim, 0.5F));
}

/// Each tensor is named once, on its widest piece.
void label_pieces(const std::vector<Piece>& pieces, Rect area) {
  std::map<const MemoryStack::Tensor*, const Piece*> widest;
  for (const Piece& piece : pieces) {
    if (piece.tensor == nullptr || piece.place.size().y < px(kLabelledPiece)) continue;
    const Piece*& best = widest.emplace(piece.tensor, &piece).first->second;
    if (piece.place.size().x > best->place.size().x) best = &piece;
  }
  for (const Piece& piece : pieces) {
    if (const auto best = widest.find(piece.tensor); best != widest.end() && best->second == &piece)
      label_piece(piece, area);
  }
}

/// A dashed line at its height, and a pointer to its step.
void mark_stack_peak(const MemoryStack& stack, const StackAxes& axes) {
  const float y = axes.y(stack.peak_bytes);
  for (float x = axes.area.min.x; x < axes.area.max.x; x += px(6))
    fill({{x, y - 1}, {x + px(3), y}}, palette.text);
  const float x = (axes.x(stack.peak_step) + axes.x(stack.peak_step + 1)) / 2;
  if (x < axes.area.min.x || x > axes.area.max.x) return;
  ImGui::GetWindowDrawList()->AddTriangleFilled({x - px(4), y - px(9)}, {x + px(4), y - px(9)},
                                                {x, y - px(2)}, palette.text);
  const std::string text = "peak " + peak_text(stack);
  const float width = width_of(text, font::kFine) + 1;
  const float left = x + px(8) + width > axes.area.max.x ? x - px(8) - width : x + px(8);
  const Rect label{{left, y - px(16)}, {left + width, y - px(2)}};
  fill(label, stack_background());  // over any line of the scale
  paint_text(label, text, font::kFine, palette.text);
}

}  // namespace

float StackAxes::x(int step) const {
  return std::round(area.min.x +
                    (static_cast<float>(step) - span.start * static_cast<float>(steps)) * pitch());
}

float StackAxes::y(std::int64_t bytes) const {
  return std::round(area.max.y - area.size().y * static_cast<float>((static_cast<double>(bytes) - bottom) /
                                                                    (top - bottom)));
}

int StackAxes::step_at(float x) const {
  return std::clamp(static_cast<int>((x - area.min.x) / pitch() + span.start * static_cast<float>(steps)), 0,
                    steps - 1);
}

Colour stack_background() { return mix(palette.panel, palette.canvas, 0.6F); }

Colour role_colour(MemoryStack::Role role) {
  const std::array hues{palette.donated, palette.accent, palette.good};
  return mix(palette.panel, hues[static_cast<std::size_t>(role)], 0.46F);
}

Colour idle_block_colour() { return mix(palette.panel, palette.faint, 0.26F); }

void paint_byte_scale(const StackAxes& axes, Rect gutter, Rect plots) {
  const double least = (axes.top - axes.bottom) * px(34) / axes.area.size().y;
  const auto step = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(least) + 1));
  for (auto bytes = static_cast<std::int64_t>(axes.bottom) / step * step;
       static_cast<double>(bytes) <= axes.top; bytes += step) {
    const float y = axes.y(bytes);
    if (y > axes.area.max.y || y < axes.area.min.y + px(6)) continue;
    fill({{plots.min.x, y}, {plots.max.x, y + 1}}, bytes == 0 ? palette.faint : palette.line);
    const std::string text = scale_label(bytes, step);
    paint_text({{gutter.min.x, y - px(7)}, {gutter.max.x - px(6), y + px(7)}}, text, font::kFine, palette.dim,
               Align::Right);
  }
}

void paint_step_numbers(const StackAxes& axes, Rect row) {
  const int every =
      static_cast<int>(round_step(std::max(px(axes.steps > 100 ? 44 : 28) / axes.pitch(), 1.0F)));
  for (int step = 0; step < axes.steps; step += every) {
    const float x = (axes.x(step) + axes.x(step + 1)) / 2;
    if (x < row.min.x || x > row.max.x) continue;
    paint_text({{x - px(22), row.min.y}, {x + px(22), row.max.y}}, std::to_string(step), font::kFine,
               palette.dim, Align::Centre);
  }
}

std::optional<StackHit> paint_stack(const MemoryStack& stack, const StackAxes& axes,
                                    std::optional<NodeId> selected, std::optional<Point> mouse) {
  const std::vector<Piece> pieces = pieces_of(stack, axes);
  std::optional<StackHit> hit;
  if (mouse && axes.area.contains(*mouse)) {
    hit = StackHit{axes.step_at(mouse->x)};
    const auto under =
        std::ranges::find_if(pieces, [&](const Piece& each) { return each.place.contains(*mouse); });
    if (under != pieces.end()) hit = StackHit{hit->step, under->block, under->tensor};
  }
  ImGui::PushClipRect(to_imgui(axes.area.min), to_imgui(axes.area.max), true);
  for (const Piece& piece : pieces) {
    Rect place = piece.place;
    if (place.size().y > px(4)) place.min.y += 1;
    if (!piece.continues && axes.pitch() > px(8)) place.min.x += 1;
    const bool is_lit = hit && hit->block == piece.block && hit->tensor == piece.tensor;
    fill(place, mix(colour_of(stack, piece), palette.text, is_lit ? 0.25F : 0));
  }
  for (const Piece& piece : pieces) {
    if (selected && piece.tensor != nullptr && piece.tensor->node == selected)
      outline(piece.place, palette.text, 0, px(1.5F));
  }
  label_pieces(pieces, axes.area);
  mark_stack_peak(stack, axes);
  ImGui::PopClipRect();
  return hit;
}

}  // namespace fusescope::gui
