#include "app/gui/panels/memory_panel.h"

#include <fmt/core.h>

#include <cmath>

#include "app/core/options/options.h"
#include "app/gui/model/names.h"
#include "app/gui/panels/frame.h"
#include "app/gui/widgets/controls.h"
#include "app/gui/widgets/strip.h"
#include "app/gui/widgets/table.h"
#include "engine/inductor/folder.h"

namespace fusescope::gui {
namespace {

void draw_saved_size(const TableRow& row, std::int64_t bytes, std::int64_t most) {
  Rect bar = row.cell(0).grown(-px(2));
  bar.max.x += px(5);  // past the end of the text
  bar.max.x = bar.min.x + std::max(1.0F, bar.size().x * static_cast<float>(bytes) /
                                             static_cast<float>(std::max<std::int64_t>(most, 1)));
  fill(bar, mix(palette.panel, palette.accent, 0.3F), px(2));
  row.text(0, format_size(bytes));
}

void draw_saved_heading(const Frame& frame, const inductor::Findings& findings, Rect line) {
  const std::string_view label = findings.is_backward ? "Open the forward" : "Open the backward";
  if (button(take_right(line, button_width(label) + px(8)).grown(-px(2)), label, Look::Flat)) {
    OpenOptions options = options_for(findings.partner, frame.snapshot.options);
    options.log = frame.snapshot.options.log;
    frame.commands.emplace_back(command::Open{std::move(options)});
  }
  take_left(line, px(12));
  take_left(line, paint_text(line, format_size(inductor::saved_bytes(findings.saved)), font::kHeading,
                             palette.text) +
                      px(4));
  paint_text(line, "stays alive from the forward to the backward, beyond the forward's inputs", font::kFine,
             palette.dim);
}

void draw_saved_list(const Frame& frame, const inductor::Findings& findings, Rect area) {
  const TableSpec spec{{{"size", 76},
                        {"tensor", 0, Align::Left},
                        {"type", 150, Align::Left, {}, true},
                        {"made at", 150, Align::Left}},
                       static_cast<int>(findings.saved.size())};
  draw_table("saved tensors", area, spec, [&](int index, const TableRow& row) {
    const inductor::SavedTensor& tensor = findings.saved[index];
    const NodeId node = findings.node_of(tensor);
    if (row.hotspot(frame.focus.node == node)) frame.next_focus = focus_on_node(frame.program, node);
    if (ImGui::IsItemHovered() && !tensor.source.file.empty())
      tooltip(tensor.name, tensor.source.file, tensor.source.code);
    if (tensor.is_input || tensor.bytes == 0) {
      row.text(0, tensor.bytes == 0 ? "a view" : format_size(tensor.bytes), palette.faint);
    } else {
      draw_saved_size(row, tensor.bytes, findings.saved[0].bytes);
    }
    row.text(1, tensor.name, tensor.is_input ? palette.faint : palette.text);
    row.text(2, to_string(tensor.type), palette.dim);
    row.text(3, tensor.is_input ? "an input of the forward" : inductor::place_of(tensor.source),
             tensor.is_input ? palette.faint : palette.dim);
  });
}

void draw_saved_lines(const inductor::Findings& findings, Rect area) {
  const std::vector<inductor::SavedByLine> lines = inductor::saved_by_line(findings.saved);
  fill(take_left(area, 1), palette.line);
  const TableSpec spec{
      {{"saved", 76}, {"tensors", 50}, {"by the line", 130, Align::Left}, {"", 0, Align::Left}},
      static_cast<int>(lines.size())};
  draw_table("saved by line", area, spec, [&](int index, const TableRow& row) {
    const inductor::SavedByLine& line = lines[index];
    draw_saved_size(row, line.bytes, lines[0].bytes);
    row.text(1, std::to_string(line.tensors), palette.dim);
    row.text(2, line.source.file.empty() ? "unknown" : inductor::place_of(line.source));
    row.text(3, line.source.code, palette.accent);
  });
}

/// Whether the graph is a forward or a backward whose other half was found.
bool has_saved_tensors(const Frame& frame) {
  return frame.snapshot.document->debug && !frame.snapshot.document->debug->saved.empty();
}

/// The tensors saved for backward, ranked by bytes, beside the forward's lines ranked by what they save.
void draw_saved_tensors(const Frame& frame, Rect area) {
  const inductor::Findings& findings = *frame.snapshot.document->debug;
  draw_saved_heading(frame, findings, take_top(area, px(24)));
  draw_saved_lines(findings, take_right(area, 0.55F * area.size().x));
  draw_saved_list(frame, findings, area);
}

/// With more buffers than this, the inputs that are only read are left out of the plot at first.
constexpr std::size_t kFewBuffers = 6;

std::string_view role_label(const Buffer& buffer) {
  switch (buffer.role) {
    case BufferRole::Input: return buffer.donated ? "donated" : "input";
    case BufferRole::Output: return "output";
    case BufferRole::Inspected: return "global";
    case BufferRole::Scratch: return "scratch";
    case BufferRole::Intermediate: break;
  }
  return "";
}

void draw_memory_legend(const Program& program, Rect strip) {
  const auto entry = [&](std::string_view name) -> std::optional<Point> {
    if (width_of(name, font::kFine) + px(44) > strip.size().x) return std::nullopt;
    take_right(strip, px(12));
    take_right(strip, paint_text(strip, name, font::kFine, palette.dim, Align::Right));
    return take_right(strip, px(20)).centre();
  };
  if (const auto at = entry("reused")) {
    for (const float x : {-10.0F, -5.0F})
      fill({*at + Point{px(x), -1}, *at + Point{px(x + 2), px(1.4F) - 1}}, palette.dim);
    ImGui::GetWindowDrawList()->AddCircleFilled(to_imgui(*at + Point{px(2), 0}), px(3), palette.dim);
  }
  if (const auto at = entry("in place")) arrowhead(*at + Point{px(5), 0}, px(9), palette.warning);
  if (std::ranges::none_of(program.buffers, &Buffer::donated)) return;
  if (const auto at = entry("donated"))
    fill(Rect{*at, *at}.grown(px(5)), mix(palette.panel, palette.donated, 0.58F), px(2));
}

}  // namespace

bool MemoryPanel::shows_all_inputs(const Program& program) const {
  return all_inputs_.value_or(program.buffers.size() <= kFewBuffers);
}

void MemoryPanel::follow_program(const Frame& frame) {
  if (mapped_ == frame.snapshot.program) return;
  mapped_ = frame.snapshot.program;
  map_ = map_memory(frame.program, shows_all_inputs(frame.program));
  residency_ = residency_of(frame.program);
  sources_ = line_of_each_node(frame.graph);
  ranked_launch_.reset();
}

void MemoryPanel::draw_strip(const Frame& frame, Rect strip) {
  const bool all_inputs = shows_all_inputs(frame.program);
  if (strip_button(strip, "Plot all inputs", all_inputs ? Look::Current : Look::Plain)) {
    all_inputs_ = !all_inputs;
    mapped_.reset();
  }
  explain_on_hover("Give a row to the inputs that are only read, too",
                   "The curve and the ranking always count them.");
  if (!plot_.is_fitted() && strip_button(strip, "Zoom out")) plot_.fit();
  draw_memory_legend(frame.program, strip);
}

void MemoryPanel::draw_ranked(const Frame& frame, const LiveBuffer& live, Rect row) const {
  const Buffer& buffer = frame.program.buffers[live.buffer];
  const BufferId held = live.tenant.value_or(live.buffer);
  const SourceLine* source = sources_[frame.program.buffers[held].node];
  const std::string name =
      live.tenant ? fmt::format("{} in {}", frame.program.buffers[held].name, buffer.name) : buffer.name;
  if (hotspot("buffer", row)) frame.next_focus = focus_on_buffer(frame.program, held);
  const bool hovered = ImGui::IsItemHovered();
  if (hovered || frame.focus.buffer == held)
    fill(row, frame.focus.buffer == held ? palette.chosen : palette.control);
  if (hovered) {
    std::string text = fmt::format(
        "{}, {:.1f}% of what is alive", to_string(frame.program.buffers[held].type),
        100.0 * static_cast<double>(buffer.bytes) / static_cast<double>(residency_.total(*ranked_launch_)));
    if (source != nullptr) text += fmt::format("\n{}:{} in {}", source->file, source->line, source->function);
    tooltip(name, text, source != nullptr ? source->code : "");
  }

  take_left(row, px(8));
  take_right(row, px(6));
  Rect size = take_left(row, px(66)).grown(-px(2));
  const float share =
      static_cast<float>(buffer.bytes) / static_cast<float>(frame.program.buffers[ranking_[0].buffer].bytes);
  fill({size.min, {size.min.x + std::max(share * size.size().x, 1.0F), size.max.y}},
       mix(palette.panel, buffer.storage ? palette.faint : palette.accent, buffer.storage ? 0.4F : 0.3F),
       px(2));
  take_right(size, px(3));
  paint_text(size, format_size(buffer.bytes), font::kFine, palette.text, Align::Right);
  take_left(row, px(6));
  if (source != nullptr) {
    const Rect place = take_right(row, row.size().x * 0.46F);
    const std::string number = fmt::format(":{}", source->line);
    const std::string file =
        elided(file_name(source->file), font::kFine, place.size().x - width_of(number, font::kFine) - px(4));
    row.max.x =
        place.max.x - paint_text(place, file + number, font::kFine, palette.dim, Align::Right) - px(6);
  }
  take_left(row, paint_name(row, name, font::kFine, palette.text) + px(5));
  if (const std::string_view role = role_label(buffer); width_of(role, font::kFine) <= row.size().x)
    paint_text(row, role, font::kFine, palette.faint);
}

void MemoryPanel::draw_ranking(const Frame& frame, Rect area) {
  const int launch = at_selection_ ? frame.focus.launch.value_or(residency_.peak) : residency_.peak;
  if (ranked_launch_ != launch) ranking_ = alive_during(frame.program, residency_, launch);
  ranked_launch_ = launch;

  fill(take_left(area, 1), palette.line);
  Rect top = take_top(area, px(22));
  take_left(top, px(10));
  take_right(top, px(6));
  if (button(take_right(top, button_width("Follow")), "Follow", at_selection_ ? Look::Current : Look::Flat))
    at_selection_ = !at_selection_;
  explain_on_hover("Rank what is alive during the selected launch");
  const std::string when =
      fmt::format("{} LAUNCH {}", launch == residency_.peak ? "MOST ALIVE, AT" : "ALIVE DURING", launch);
  paint_text(top, when, font::kHeading, palette.faint);
  Rect sums = take_top(area, px(20));
  hotspot("sums", sums);
  explain_on_hover(
      "Live memory, with the inputs",
      fmt::format("The peak in the top bar, {}, leaves the inputs out, and has the arena's gaps.",
                  format_size(frame.program.peak_bytes)));
  take_left(sums, px(10));
  take_left(sums,
            paint_text(sums, format_size(residency_.total(launch)), font::kHeading, palette.text) + px(4));
  paint_text(sums,
             fmt::format("= {} in inputs + {} in the arena", format_size(residency_.input_bytes[launch]),
                         format_size(residency_.arena_bytes[launch])),
             font::kFine, palette.dim);

  const Pane pane("ranking", area, kNoColour, Point{0, px(2)});
  for_visible_rows(static_cast<int>(ranking_.size()), {ImGui::GetContentRegionAvail().x, std::round(px(20))},
                   [&](int index, Rect row) { draw_ranked(frame, ranking_[index], row); });
}

void MemoryPanel::draw(const Frame& frame, Rect strip, Rect area) {
  if (has_saved_tensors(frame)) {
    constexpr std::string_view kSaved = "Saved for backward";
    if (strip_button(strip, kSaved, shows_saved_ ? Look::Current : Look::Plain)) shows_saved_ = !shows_saved_;
    if (shows_saved_) return draw_saved_tensors(frame, area);
  }
  if (MemoryComparison::is_possible(frame)) {
    if (strip_button(strip, "Beside Inductor", compares_ ? Look::Current : Look::Plain))
      compares_ = !compares_;
    explain_on_hover("Draw Inductor's memory plan beside ours", "Turn it off to see our buffers by address.");
    if (compares_) return comparison_.draw(frame, strip, area);
  }
  draw_strip(frame, strip);
  follow_program(frame);
  if (frame.program.launches.empty() || map_.blocks.empty())
    return hint(area, "This graph writes no memory.");
  if (area.size().x > px(560))
    draw_ranking(frame, take_right(area, std::clamp(area.size().x * 0.38F, px(290), px(460))));
  const Pane pane("memory", area, palette.panel, kNoScrolling);
  take_left(area, px(12));
  take_right(area, px(12));
  plot_.draw(frame, map_, residency_, area);
}

}  // namespace fusescope::gui
