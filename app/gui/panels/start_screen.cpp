#include "app/gui/panels/start_screen.h"

#include <cmath>
#include <span>

#include "app/gui/model/names.h"
#include "app/gui/widgets/controls.h"

namespace fusescope::gui {
namespace {

constexpr Point kStartSize{1160, 680};

constexpr float kTipHeight = 16;

void paint_tip(Rect row, const Tip& tip, bool is_first) {
  paint_text(take_left(row, px(26)), is_first ? "Try" : "or", font::kFine, palette.faint);
  take_left(row, paint_text(row, tip.label, font::kFine, palette.text) + px(8));
  paint_text(row, tip.effect, font::kFine, palette.dim);
}

/// A file's name, a wrapped line about it, and what to try in it. Returns whether it was clicked.
bool file_card(int id, std::string_view name, std::string_view about, std::span<const Tip> tips = {}) {
  const ScopedId scope(id);
  const Point padding{px(10), px(6)};
  Rect card = next_line(20);
  card.max.y += std::round(height_of(about, font::kSmall, card.size().x - 2 * padding.x) + 2 * padding.y);
  card.max.y += std::round(px(kTipHeight)) * static_cast<float>(tips.size());
  const bool clicked = hotspot("card", card);
  fill(card, ImGui::IsItemHovered() ? palette.control : palette.panel, px(6));

  Rect inside{card.min + padding, card.max - padding};
  paint_name(take_top(inside, px(18)), name, font::kLabel, palette.accent);
  for (std::size_t i = tips.size(); i-- > 0;) paint_tip(take_bottom(inside, px(kTipHeight)), tips[i], i == 0);
  paint_wrapped(inside, about, font::kSmall, palette.dim);
  return clicked;
}

void start_heading(std::string_view title) {
  ImGui::Dummy({0, px(8)});
  paragraph(title, font::kHeading, palette.faint);
}

std::optional<Shortcut> draw_start_buttons(bool has_graph) {
  Rect row = next_line(30);
  std::optional<Shortcut> pressed;
  const auto offer = [&](Shortcut shortcut, std::string_view label, Look look) {
    if (button(take_left(row, button_width(label) + px(4)), label, look)) pressed = shortcut;
    explain_on_hover(binding_of(shortcut).chord);
    take_left(row, px(6));
  };
  offer(Shortcut::Open, with_icon(Icon::Folder, binding_of(Shortcut::Open).label), Look::Chosen);
  offer(Shortcut::Help, "Keys", Look::Plain);
  offer(Shortcut::Theme, "Theme", Look::Plain);
  if (has_graph) offer(Shortcut::StartScreen, "Back to the graph", Look::Plain);
  return pressed;
}

void draw_how_to_capture() {
  start_heading("TO SEE YOUR OWN STEP");
  paragraph("Run a program that calls torch.compile like this:", font::kSmall, palette.dim);
  paragraph("fusescope capture -o step -- python train.py", font::kCode, palette.accent);
  paragraph(
      "Then open the step folder, or drop it on this window. A TORCH_COMPILE_DEBUG folder, a TORCH_LOGS log, "
      "a .pt2 archive or an ONNX model opens too.",
      font::kSmall, palette.dim);
}

std::optional<std::string> draw_recent_files(const std::vector<std::string>& recent) {
  start_heading("RECENT");
  if (recent.empty()) paragraph("The graphs that you open are listed here.", font::kSmall, palette.dim);
  std::optional<std::string> picked;
  for_visible_rows(static_cast<int>(recent.size()), {ImGui::GetContentRegionAvail().x, std::round(px(24))},
                   [&](int index, Rect row) {
                     const std::string_view path = recent[index];
                     const std::string_view name = file_name(path);
                     if (hotspot("recent", row)) picked = path;
                     if (ImGui::IsItemHovered()) fill(row, palette.control, px(4));
                     explain_on_hover(name, path);
                     take_left(row, paint_name(row, name, font::kSmall, palette.accent) + px(10));
                     // Dumps share their names, and differ in their last folder.
                     paint_name(row, file_name(path.substr(0, path.size() - name.size() - 1)), font::kSmall,
                                palette.faint);
                   });
  return picked;
}

}  // namespace

Pick StartScreen::draw(Rect area, const Snapshot& snapshot, const std::vector<std::string>& recent) {
  fill(area, palette.canvas);
  const Point margin{std::round(std::max(area.size().x - px(kStartSize.x), 0.0F) / 2),
                     std::round(std::max(area.size().y - px(kStartSize.y), 0.0F) * 0.45F)};
  Rect page{area.min + margin, {area.max.x - margin.x, area.max.y}};
  Pick pick;
  {
    const Pane pane("yours", take_left(page, page.size().x * 0.4F), palette.canvas);
    paragraph("Fusescope", {Face::Bold, 44});
    paragraph(
        "See where a PyTorch step's time and memory go, and which ops share a kernel. Click a decision, and "
        "see what it does to the time.",
        font::kBody, palette.dim);
    ImGui::Dummy({0, px(10)});
    pick.shortcut = draw_start_buttons(snapshot.graph != nullptr);
    ImGui::Dummy({0, px(6)});
    if (!snapshot.graph && !snapshot.messages.empty()) {
      paragraph(with_icon(Icon::Warning, "That file could not be opened"), font::kStrong, palette.bad);
      paragraph(snapshot.messages.back().text, font::kSmall);
      draw_shell_remedy(snapshot.messages.back());
      quote_.draw(snapshot.messages.back());
    } else {
      draw_how_to_capture();
    }
    pick.file = draw_recent_files(recent);
  }
  take_left(page, px(24));
  const Pane pane("examples", page, palette.canvas);
  start_heading("EXAMPLES");
  if (examples_.empty())
    paragraph("They are in the assets/examples folder of Fusescope's source.", font::kSmall, palette.dim);
  if (capture_ &&
      file_card(-1, "step",
                "A recorded training step: PyTorch's measured kernels, its peak, and what to change."))
    pick.file = capture_->string();
  for (int id = 0; const Example& example : examples_) {
    if (!tips_.contains(example.path)) tips_[example.path] = read_tips(example.path);
    if (file_card(id++, example.name, example.summary, tips_[example.path])) pick.file = example.path;
  }
  return pick;
}

}  // namespace fusescope::gui
