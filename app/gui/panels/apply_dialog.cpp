#include "app/gui/panels/apply_dialog.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <ranges>
#include <utility>

#include "app/core/apply/comparison.h"
#include "app/gui/panels/comparison_view.h"
#include "app/gui/widgets/modal.h"
#include "app/gui/widgets/text_field.h"
#include "engine/support/safe_text.h"
#include "engine/support/text.h"

namespace fusescope::gui {
namespace {

constexpr const char* kApplyTitle = "Apply and measure";
constexpr float kApplyWidth = 760;
constexpr float kApplyLabelWidth = 84;
constexpr float kApplyRow = 28;
constexpr float kApplyGap = 8;
constexpr float kApplyFooter = 44;
constexpr float kOutputHeight = 190;
constexpr Font kShellFont{Face::Mono, 15};

/// In the order of kKernelChoices: a label, and what it means.
constexpr auto kKernelWords = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"The faster", "Each graph is timed both ways, which takes about 30 steps."},
    {"Fusescope's", "Our kernels, wherever they can run."},
    {"Inductor's", "Inductor's kernels, steered by your decisions."},
});

float field_width() {
  return std::min(px(kApplyWidth), ImGui::GetIO().DisplaySize.x - px(64)) - px(kApplyLabelWidth);
}

/// Before px(), with the gap below it.
float remark_height(std::string_view text, Font font) {
  return text.empty() ? 0 : std::ceil(height_of(text, font, field_width()) / px(1)) + kApplyGap;
}

void paint_remark(Rect& area, std::string_view text, Font font, Colour colour) {
  Rect place = take_top(area, px(remark_height(text, font)));
  take_left(place, px(kApplyLabelWidth));
  paint_wrapped(place, text, font, colour);
}

Rect labelled_row(Rect& area, std::string_view label) {
  Rect row = take_top(area, px(kApplyRow));
  take_top(area, px(kApplyGap));
  paint_text(take_left(row, px(kApplyLabelWidth)), label, font::kSmall, palette.dim);
  return row;
}

Rect take_footer(Rect& area) {
  const Rect footer = take_bottom(area, px(kApplyRow));
  take_bottom(area, px(kApplyFooter - kApplyRow));
  return footer;
}

bool footer_button(Rect& footer, std::string_view label, Look look = Look::Plain) {
  const bool clicked = button(take_right(footer, std::max(px(84), button_width(label) + px(8))), label, look);
  take_right(footer, px(6));
  return clicked;
}

// The field scrolls, and no part of a command may be out of sight when it is confirmed.
std::string_view overflowing(const std::string& line) {
  return width_of(line, font::kSmall) > field_width() - px(24) ? std::string_view(line) : "";
}

std::string describe_decided(const ApplyState& state) {
  std::vector<std::string> parts;
  for (const auto& [graph, count] : state.decisions) parts.push_back(fmt::format("{} in {}", count, graph));
  return parts.empty() ? "None, so the back end makes its own." : abridged(parts, 3);
}

/// The last lines that fit. A progress bar leaves only what follows its last carriage return.
void paint_output(std::string_view output, Rect area) {
  fill(area, palette.canvas, px(4));
  Rect inside = area.grown(-px(kApplyGap));
  const float pitch = std::round(px(kShellFont.size + 2));
  const std::vector<std::string> lines = split(trim(output), '\n');
  const auto room = static_cast<std::ptrdiff_t>(inside.size().y / pitch);
  for (const std::string& line :
       lines | std::views::drop(std::max<std::ptrdiff_t>(std::ssize(lines) - room, 0)))
    paint_text(take_top(inside, pitch), plain_line(line.substr(line.rfind('\r') + 1)), kShellFont,
               palette.dim);
}

}  // namespace

void ApplyDialog::draw_command_fields(const ApplyState& state, Rect& area) {
  const std::string before = request_.line;
  text_field("command", labelled_row(area, "Command"), request_.line, "python train.py");
  if (request_.line != before)
    request_.line = plain_line(request_.line);  // a paste may have hidden characters
  paint_remark(area, overflowing(before), kShellFont, palette.text);
  paint_remark(area, state.recorded.caveat, font::kSmall, palette.warning);
  text_field("folder", labelled_row(area, "In folder"), request_.folder);
}

void ApplyDialog::draw_kernel_choice(Rect row) {
  std::string_view meaning;
  for (std::size_t i = 0; i < kKernelChoices.size(); ++i) {
    const bool is_chosen = request_.kernels == kKernelChoices[i];
    const std::string_view label = kKernelWords[i].first;
    if (button(take_left(row, button_width(label) + px(4)), label, is_chosen ? Look::Current : Look::Plain))
      request_.kernels = kKernelChoices[i];
    if (is_chosen) meaning = kKernelWords[i].second;
    take_left(row, px(4));
  }
  take_left(row, px(kApplyGap));
  paint_text(row, meaning, font::kSmall, palette.dim);
}

void ApplyDialog::draw_form(const ApplyState& state, std::vector<Command>& commands) {
  const std::string error = state.error.empty() || state.result ? "" : "Nothing was measured: " + state.error;
  const bool shows_output = !error.empty() && !state.output.empty();
  const float remarks = remark_height(overflowing(request_.line), kShellFont) +
                        remark_height(state.recorded.caveat, font::kSmall) +
                        remark_height(error, font::kSmall);
  const Modal modal(kApplyTitle, {kApplyWidth, 5 * (kApplyRow + kApplyGap) - 2 * kApplyGap + remarks +
                                                   (shows_output ? kOutputHeight : 0) + kApplyFooter});
  Rect area = modal.body();
  Rect footer = take_footer(area);
  paint_wrapped(
      take_top(area, px(kApplyRow)),
      "This runs your command with Fusescope's back end, and ends it once its step is measured. Your "
      "script is not edited.",
      font::kSmall, palette.text);
  draw_command_fields(state, area);
  const bool is_all_shown = area.size().y > 0;
  draw_kernel_choice(labelled_row(area, "Kernels"));
  paint_text(labelled_row(area, "Decisions"), describe_decided(state), font::kSmall, palette.text);
  paint_remark(area, error, font::kSmall, palette.bad);
  if (shows_output) paint_output(state.output, area);
  const bool can_run = is_all_shown && !trim(request_.line).empty();
  if (footer_button(footer, with_icon(Icon::Run, "Run it"), can_run ? Look::Chosen : Look::Disabled)) {
    commands.emplace_back(request_);
    edits_again_ = has_copied_ = false;
  }
  if (footer_button(footer, "Cancel") || modal.is_dismissed()) is_open_ = edits_again_ = false;
  if (!is_all_shown)
    paint_text(footer, "Enlarge the window to see all of the command.", font::kSmall, palette.warning);
}

void ApplyDialog::draw_progress(const ApplyState& state, std::vector<Command>& commands) {
  const Modal modal(kApplyTitle, {kApplyWidth, kApplyRow + kApplyGap + kOutputHeight + kApplyFooter});
  Rect area = modal.body();
  Rect footer = take_footer(area);
  paint_text(labelled_row(area, "Running"), request_.line, kShellFont, palette.accent);
  paint_output(state.output.empty() ? "Waiting for our own runs to end..." : state.output, area);
  if (footer_button(footer, "Hide") || modal.is_dismissed()) is_open_ = false;
  if (footer_button(footer, with_icon(Icon::Stop, "Stop it"))) commands.emplace_back(command::StopApplying{});
  paint_text(footer, "It goes on while this is hidden.", font::kSmall, palette.faint);
}

void ApplyDialog::draw_result(const Snapshot& snapshot, std::vector<Command>& commands) {
  const ApplyState& state = *snapshot.applying;
  const ComparisonView view(*state.result, state.error, field_width() + px(kApplyLabelWidth));
  const Modal modal("Captured and applied", {kApplyWidth, view.height() / px(1) + kApplyFooter});
  Rect area = modal.body();
  Rect footer = take_footer(area);
  view.draw(area, has_copied_);
  if (footer_button(footer, "Done", Look::Chosen) || modal.is_dismissed()) is_open_ = false;
  if (footer_button(footer, "Run again")) edits_again_ = true;
  if (state.result->after && footer_button(footer, "Open the new step"))
    commands.emplace_back(command::Open{options_for(state.result->folder, snapshot.options)});
  const std::string name = std::filesystem::path(state.result->folder).filename();
  paint_text(footer, "The run is kept in " + name, font::kSmall, palette.faint);
}

void ApplyDialog::draw(const Snapshot& snapshot, std::vector<Command>& commands) {
  const ApplyState& state = *snapshot.applying;
  if (std::error_code gone; !std::exchange(is_filled_, true)) {
    request_.line = state.recorded.line;
    request_.folder = state.recorded.folder;
    if (request_.folder.empty()) request_.folder = std::filesystem::current_path(gone);
  }
  if (state.running) {
    draw_progress(state, commands);
  } else if (state.result && !edits_again_) {
    draw_result(snapshot, commands);
  } else {
    draw_form(state, commands);
  }
}

}  // namespace fusescope::gui
