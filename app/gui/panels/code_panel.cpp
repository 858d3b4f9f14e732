#include "app/gui/panels/code_panel.h"

#include <fmt/core.h>

#include <cmath>
#include <filesystem>
#include <utility>

#include "app/core/run/own_job.h"
#include "app/gui/model/names.h"
#include "app/gui/model/syntax.h"
#include "app/gui/panels/styles.h"
#include "app/gui/widgets/controls.h"
#include "app/workspace/shared/own_kernel.h"
#include "engine/support/text.h"

namespace fusescope::gui {
namespace {

std::vector<Label> own_result_labels(const OwnKernel& kernel) {
  const CheckReport& check = kernel.outcome->result.check;
  const Label checked = check_label(check.status);
  if (check.status == CheckStatus::Failed) return {checked, {first_failure(check), palette.text}};
  const std::optional<OwnTiming> timing = own_timing(*kernel.outcome, kernel.launch.value());
  if (!timing) return {checked, {"Not timed: that needs a GPU."}};
  Label change = time_change_label(timing->time_us / timing->generated_us, timing->verdict, Basis::Measured);
  change.text = timing->verdict == Verdict::Same
                    ? "no difference"
                    : fmt::format("{}, {}", name_of(timing->verdict), change.text);
  return {checked,
          change,
          {fmt::format("{} against the generated kernel's {}", format_time(timing->time_us, Basis::Measured),
                       format_time(timing->generated_us, Basis::Measured)),
           palette.text}};
}

/// The state of the kernel, and then any details.
std::vector<Label> own_kernel_labels(const OwnKernel& kernel) {
  using enum OwnKernel::Status;
  const auto bad = [](std::string_view text) { return Label{with_icon(Icon::Warning, text), palette.bad}; };
  // With a launch, the cause is among the lines below.
  const Label cause{kernel.launch || kernel.faults.empty() ? "" : kernel.faults[0].cause, palette.text};
  switch (kernel.status) {
    case Ready: return {{"Not run yet: save it, or press Run."}};
    case Running: return {{"Compiling and running...", palette.accent}};
    case Ran: return own_result_labels(kernel);
    case Unreadable: return {bad("cannot be read")};
    case Unfit: return {bad("cannot be used"), cause};
    case Outdated: return {{with_icon(Icon::Warning, "set aside"), palette.warning}, cause};
    case Uncompilable: return {bad(counted(kernel.faults.size(), "compile error"))};
    case Faulted: break;
  }
  return {bad("failed on the device"), {"Nothing is lost. The next save runs on a new worker."}};
}

/// A row at the top of `area`, which it shortens: the kernel's file, and how it did against the generated
/// one.
void draw_own_kernel_bar(const Frame& frame, const OwnKernel& kernel, Rect& area) {
  const ScopedId id(static_cast<int>(area.min.y));
  Rect row = take_top(area, px(kStripHeight));
  fill(row, palette.bar);
  if (strip_button(row, "Use generated", "Go back to the generated kernel. Your file stays"))
    frame.commands.emplace_back(command::DropKernel{kernel.file.name});
  std::error_code no_folder;
  const std::filesystem::path path = std::filesystem::absolute(kernel.file.path, no_folder);
  if (strip_button(row, "Copy path", path.string())) ImGui::SetClipboardText(path.c_str());
  if (kernel.status == OwnKernel::Status::Running &&
      strip_button(row, with_icon(Icon::Stop, "Stop"), "Stop the run"))
    frame.commands.emplace_back(command::CancelRun{});

  take_left(row, px(12));
  take_right(row, px(8));
  Rect name = row;
  name.max.x = name.min.x + row.size().x / 3;
  take_left(row, paint_name(name, path.filename().string(), font::kSmall, palette.text) + px(16));
  const Rect labels = row;
  std::vector<std::string> texts;
  for (const Label& label : own_kernel_labels(kernel)) {
    take_left(row, paint_text(row, label.text, font::kSmall, label.colour) + px(12));
    texts.push_back(label.text);
  }
  hotspot("result", labels);
  explain_on_hover(join(texts, "  "), kernel.error);
}

constexpr float kLineHeight = 18;
constexpr float kPtxWidth = 420;  ///< Of most lines.
constexpr float kNumberWidth = 40;

Colour colour_of(TokenKind kind) {
  switch (kind) {
    case TokenKind::Keyword: return palette.keyword;
    case TokenKind::Type: return palette.good;
    case TokenKind::Call: return palette.accent;
    case TokenKind::Number: return palette.warning;
    case TokenKind::Comment: return palette.faint;
    case TokenKind::Plain: break;
  }
  return palette.text;
}

/// The selected launch, or else one of the user's, or else the first that has code.
int launch_to_show(const Frame& frame) {
  if (frame.focus.launch) return *frame.focus.launch;
  for (const auto& own : frame.snapshot.own_kernels) {
    if (own->launch) return *own->launch;
  }
  const std::vector<Launch>& launches = frame.program.launches;
  const auto first =
      std::ranges::find_if(launches, [](const Launch& launch) { return !launch.listing.source.empty(); });
  return first == launches.end() ? 0 : static_cast<int>(first - launches.begin());
}

std::string why_no_code(const LaunchFacts& facts) {
  if (!facts.runs) return "This op is opaque, so it has no generated code.";
  if (facts.library.empty()) return "This launch has no code.";
  return fmt::format("This launch is a call to {}, so it has no generated code.", facts.library);
}

/// A line's background, and the sign that says the same.
std::pair<Colour, std::string_view> marking_of(CodeLine::Change change) {
  if (change == CodeLine::Change::Added) return {palette.good, "+"};
  if (change == CodeLine::Change::Removed) return {palette.bad, "-"};
  return {kNoColour, ""};
}

std::string count_changes(const CodeText& lines) {
  return fmt::format("+{} -{}", std::ranges::count(lines, CodeLine::Change::Added, &CodeLine::change),
                     std::ranges::count(lines, CodeLine::Change::Removed, &CodeLine::change));
}

void draw_fault(const CodeLine& fault, Rect row) {
  fill(row, mix(palette.canvas, palette.bad, 0.16F));
  paint_text(take_left(row, px(kNumberWidth)), glyph(Icon::Warning), font::kSmall, palette.bad, Align::Right);
  take_left(row, px(22));
  paint_text(row, fault.text, font::kCode, palette.bad);
}

}  // namespace

CodePanel::Subject CodePanel::subject_of(const Frame& frame) const {
  const Snapshot& snapshot = frame.snapshot;
  Subject subject{snapshot.program, launch_to_show(frame), view_};
  subject.own = own_kernel_of(snapshot, subject.launch);
  if (view_ == View::Diff) subject.baseline = snapshot.baseline.program;
  if (view_ == View::Ptx && snapshot.ptx && snapshot.ptx->program == subject.program &&
      snapshot.ptx->launch == subject.launch)
    subject.ptx = snapshot.ptx;
  return subject;
}

void CodePanel::load_diff(const Launch& launch) {
  const std::optional<int> old = counterpart(*shown_.program, shown_.launch, *shown_.baseline);
  if (!old) {
    why_empty_ = "The baseline has no kernel for any of these ops.";
    return;
  }
  const Launch& before = shown_.baseline->launches[*old];
  lines_ = diff(text_of(before.listing), text_of(launch.listing));
  why_empty_ =
      "This kernel is the same as the baseline's. Change a decision to see what it does to the code.";
  caption_ = fmt::format("{} against the baseline's {}", count_changes(lines_), before.name);
}

void CodePanel::load_own(const Launch& launch) {
  const OwnKernel& own = *shown_.own;
  const CodeText text = text_of(own.file.text, launch.listing);
  if (shown_.view == View::Cuda) {
    lines_ = with_faults(text, own.faults);
    why_empty_ = own.error;
  } else {
    lines_ = diff(text_of(starting_text(*shown_.program, shown_.launch), launch.listing), text);
    caption_ = count_changes(lines_) + " against the generated kernel";
    why_empty_ = "Your kernel is still the same as the generated one.";
  }
}

void CodePanel::load(const Frame& frame, const Subject& subject) {
  // The view stays where the user is working.
  const bool is_new_save = shown_.own && shown_.launch == subject.launch && shown_.view == subject.view;
  shown_ = subject;
  const Launch& launch = subject.program->launches[subject.launch];
  lines_.clear();
  caption_ = subject.own ? "your kernel" : launch.facts.summary;
  if (launch.listing.source.empty()) {
    why_empty_ = why_no_code(launch.facts);
  } else if (subject.own && subject.view != View::Ptx) {
    load_own(launch);
  } else if (subject.view == View::Cuda) {
    lines_ = text_of(launch.listing);
  } else if (subject.view == View::Diff) {
    load_diff(launch);
  } else if (subject.ptx) {
    lines_ = text_of(subject.ptx->ptx, subject.own ? Listing{} : launch.listing);
    why_empty_ = "There is no PTX: " + subject.ptx->error;
  } else {
    why_empty_ = "Compiling to PTX...";
    frame.commands.emplace_back(command::ShowPtx{subject.launch});
  }
  longest_line_ = 0;
  for (const CodeLine& code : lines_) longest_line_ = std::max(longest_line_, code.text.size());
  if (!is_new_save) revealed_.reset();
  fault_revealed_ = false;
  frames_shown_ = 0;
}

void CodePanel::draw_strip(const Frame& frame, Rect strip) {
  const std::string copy = with_icon(Icon::Copy, "Copy");
  if (strip_button(strip, copy, lines_.empty() ? Look::Disabled : Look::Plain))
    ImGui::SetClipboardText(plain_text(lines_, shown_.view == View::Diff).c_str());
  take_right(strip, px(8));
  for (const auto& [view, label] :
       {std::pair{View::Diff, "Diff"}, {View::Ptx, "PTX"}, {View::Cuda, "CUDA"}}) {
    if (strip_button(strip, label, view == view_ ? Look::Chosen : Look::Flat)) view_ = view;
    if (view == View::Diff)
      explain_on_hover(shown_.own ? "What you have changed in the generated kernel"
                                  : "What has changed since the pinned baseline");
  }
  take_right(strip, px(8));
  const Launch& launch = frame.program.launches[shown_.launch];
  if (!shown_.own && !launch.listing.source.empty() &&
      strip_button(strip, with_icon(Icon::File, "Edit in a file"),
                   "Write this kernel beside the graph, for your own editor. Each save is checked and timed"))
    frame.commands.emplace_back(command::EditKernel{shown_.launch});
}

void CodePanel::draw_line(const Frame& frame, const CodeLine& code, Rect row) {
  if (code.change == CodeLine::Change::Fault) return draw_fault(code, row);
  if (code.change == CodeLine::Change::Gap) {
    fill(row, palette.panel);
    take_left(row, px(kNumberWidth + 22));
    paint_text(row, code.text, font::kSmall, palette.faint);
    return;
  }
  if (hotspot("line", row) && code.node) {
    frame.next_focus = focus_on_node(frame.program, *code.node);
    frame.next_focus.launch = shown_.launch;
    revealed_ = code.node;
  }
  const bool selected = code.node && code.node == frame.focus.node;
  const bool hovered = code.node && ImGui::IsItemHovered();
  const auto [hue, sign] = marking_of(code.change);
  const Colour ground = selected  ? mix(palette.canvas, palette.chosen, 0.7F)
                        : hovered ? palette.bar
                                  : palette.canvas;
  fill(row, sign.empty() ? ground : mix(selected ? palette.canvas : ground, hue, selected ? 0.28F : 0.14F));

  paint_text(take_left(row, px(kNumberWidth)), std::to_string(code.number), font::kCode,
             selected ? palette.text : palette.faint, Align::Right);
  take_left(row, px(6));
  fill(take_left(row, px(2)),
       code.node ? tint(frame.tints.of(frame.program.launches[shown_.launch])) : kNoColour);
  paint_text(take_left(row, px(14)), sign, font::kCode, hue, Align::Centre);
  const float names_column = row.min.x + px(kPtxWidth);
  for (const Token& token : highlight(code.text, shown_.view == View::Ptx ? Language::Ptx : Language::Cuda))
    row.min.x += paint_text(row, token.text, font::kCode, colour_of(token.kind));
  row.min.x = std::max(row.min.x + px(18), shown_.view == View::Ptx ? names_column : 0);
  // PTX has none of the graph's names.
  if (code.node && (hovered || shown_.view == View::Ptx))
    paint_name(row, frame.graph[*code.node].name, font::kSmall, hovered ? palette.accent : palette.faint);
}

/// Each is revealed once: the first fault, or else the selected node.
std::optional<int> CodePanel::line_to_reveal(std::optional<NodeId> node) {
  const bool is_new_node = std::exchange(revealed_, node) != node;
  if (!std::exchange(fault_revealed_, true)) {
    const auto fault = std::ranges::find(lines_, CodeLine::Change::Fault, &CodeLine::change);
    if (fault != lines_.end()) return std::max(static_cast<int>(fault - lines_.begin()) - 1, 0);
  }
  if (!is_new_node || !node || shown_.view == View::Diff) return std::nullopt;
  std::vector<int> its_lines;
  for (int index = 0; index < std::ssize(lines_); ++index)
    if (lines_[index].node == node) its_lines.push_back(index);
  if (its_lines.empty()) return std::nullopt;
  return its_lines[(its_lines.size() - 1) / 2];  // the first may only declare it, and the last only store it
}

void CodePanel::reveal(std::optional<NodeId> node, float line_height, float height) {
  // A window cannot scroll until it has been measured, in its first frame with these lines.
  frames_shown_ = std::min(frames_shown_ + 1, 2);
  const std::optional<int> index = frames_shown_ < 2 ? std::nullopt : line_to_reveal(node);
  if (!index) return;
  const float top = line_height * static_cast<float>(*index);
  if (top < ImGui::GetScrollY() || top + 2 * line_height > ImGui::GetScrollY() + height)
    ImGui::SetScrollY(std::max(top - line_height * std::floor(height / line_height / 3), 0.0F));
}

void CodePanel::draw(const Frame& frame, Rect strip, Rect area) {
  if (frame.program.launches.empty()) return hint(area, "This graph needs no kernel.");
  if (const Subject subject = subject_of(frame); subject != shown_) load(frame, subject);
  draw_strip(frame, strip);

  const Launch& launch = frame.program.launches[shown_.launch];
  Rect heading = take_top(area, px(24));
  take_left(heading, px(12));
  take_left(heading, paint_text(heading, launch_title(frame.program, shown_.launch), font::kHeading,
                                tint(frame.tints.of(launch))) +
                         px(10));
  paint_text(heading, caption_, {Face::Regular, 13}, palette.dim);
  for (const auto& own : frame.snapshot.own_kernels) {
    if (own == shown_.own || !own->launch) draw_own_kernel_bar(frame, *own, area);
  }
  if (lines_.empty()) {
    fill(area, palette.canvas);
    return hint(area, why_empty_);
  }

  // Each launch and view keeps its own scroll position.
  const ScopedId launch_id(shown_.launch);
  const ScopedId view_id(static_cast<int>(shown_.view));
  const Pane pane("code", area, palette.canvas, kNoPadding, ImGuiWindowFlags_HorizontalScrollbar);
  const float text_width = width_of("0", font::kCode) * static_cast<float>(longest_line_ + 2);
  const Point size{std::max(px(kNumberWidth + 22) + text_width, ImGui::GetContentRegionAvail().x),
                   std::round(px(kLineHeight))};
  reveal(frame.focus.node, size.y, area.size().y);
  for_visible_rows(static_cast<int>(lines_.size()), size,
                   [&](int index, Rect row) { draw_line(frame, lines_[index], row); });
}

}  // namespace fusescope::gui
