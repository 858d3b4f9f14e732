#include "app/gui/panels/step_lists.h"

#include <fmt/core.h>

#include <cmath>

#include "app/gui/model/step_words.h"
#include "app/gui/widgets/controls.h"
#include "app/gui/widgets/table.h"
#include "engine/support/text.h"

namespace fusescope::gui {
namespace {

void paint_list_bar(Rect cell, double share, Colour colour) {
  if (cell.size().x < 1) return;
  const float middle = std::round(cell.centre().y);
  const float width = std::max(cell.size().x * static_cast<float>(std::min(share, 1.0)), 1.0F);
  fill({{cell.min.x, middle - px(4)}, {cell.min.x + width, middle + px(4)}}, colour);
}

void paint_list_heading(Rect& area, std::string_view text) {
  Rect line = take_top(area, px(26));
  take_left(line, px(10));
  take_right(line, px(10));
  hotspot("heading", line);
  if (width_of(text, font::kSmall) > line.size().x) explain_on_hover(text);
  paint_text(line, text, font::kSmall, palette.text);
}

std::string describe_peak(const step::Report& report, const step::Memory& memory) {
  std::string text = fmt::format(
      "{} is {}",
      report.figures == step::Figures::PyTorch ? "PyTorch's measured peak" : "The peak of our plan",
      format_size(memory.peak_bytes));
  if (memory.reserved_bytes > 0)
    text += fmt::format(", with {} reserved", format_size(memory.reserved_bytes));
  if (memory.device_bytes > 0) text += fmt::format(" of the device's {}", format_size(memory.device_bytes));
  if (const std::string place = module_and_line(memory.origin); !place.empty()) text += ", at " + place;
  return text + (memory.peak_at.empty() ? "." : fmt::format(", in {}.", memory.peak_at));
}

void draw_compile_event(std::string_view what, const trace::CompileEvent& event) {
  const std::string place = step::place_of(event.source);
  std::string title = fmt::format("{}{}{}", what, place.empty() ? "" : " at ", place);
  if (event.count > 1) title += fmt::format(", {} times", event.count);
  if (event.seconds > 0) title += fmt::format(", which took {:.1f} s", event.seconds);
  paragraph(title, font::kLabel);
  if (!event.source.code.empty()) paragraph(event.source.code, font::kCode, palette.accent);
  paragraph(event.reason, font::kSmall, palette.dim);
  ImGui::Dummy({0, px(6)});
}

}  // namespace

void draw_step_memory(const Frame& frame, const step::Report& report, const StepPick* pick, Rect area) {
  if (!report.memory)
    return hint(area,
                "This trace has no record of PyTorch's allocator. `fusescope capture` makes one on a GPU.");
  const step::Memory& memory = *report.memory;
  paint_list_heading(area, describe_peak(report, memory));
  enum : std::uint8_t { Name, Place, Tensors, Bytes, Share, Bar };
  const TableSpec spec{{{"alive at the peak", 0, Align::Left},
                        {"made by", 240, Align::Left},
                        {"tensors", 48},
                        {"size", 70},
                        {"share", 40},
                        {"", 80, Align::Left, {}, true}},
                       static_cast<int>(memory.alive.size())};
  const auto share_of = [](std::int64_t part, std::int64_t whole) {
    return static_cast<double>(part) / static_cast<double>(std::max<std::int64_t>(whole, 1));
  };
  draw_table("holders", area, spec, [&](int index, const TableRow& row) {
    const step::Holder& holder = memory.alive[index];
    if (row.hotspot(pick != nullptr && pick->holder == index))
      frame.requests.pick = StepPick{.title = holder.name, .origin = holder.origin, .holder = index};
    explain_on_hover(holder.name, trim(module_and_line(holder.origin) + "\n" + holder.origin.source.code));
    const std::string place = module_and_line(holder.origin);
    row.text(Name, holder.name);
    row.text(Place, place.empty() && holder.is_resident ? "there before the step" : place, palette.dim);
    if (holder.tensors > 0) row.text(Tensors, std::to_string(holder.tensors), palette.dim);
    row.text(Bytes, format_size(holder.bytes));
    row.text(Share, format_fine_share(share_of(holder.bytes, memory.peak_bytes)), palette.dim);
    paint_list_bar(row.cell(Bar), share_of(holder.bytes, memory.alive.front().bytes),
                   holder.is_resident ? palette.memory : palette.accent);
  });
}

void draw_step_ranks(const Frame& frame, const step::Report& report, Rect area) {
  paint_list_heading(
      area, fmt::format("The others wait for rank {}. Click a rank to see its step.", report.slowest_rank));
  enum : std::uint8_t { Rank, Step, Compute, Communication, Exposed, Bar };
  const TableSpec spec{
      {{"rank", 0, Align::Left},
       {"step", 70},
       {"compute", 70, Align::Right, "While a kernel other than a collective's runs"},
       {"communication", 96},
       {"not hidden", 70, Align::Right, "Of the communication, with no other kernel running"},
       {"", 80, Align::Left, {}, true}},
      static_cast<int>(report.ranks.size())};
  draw_table("ranks", area, spec, [&](int index, const TableRow& row) {
    const step::RankSummary& rank = report.ranks[index];
    if (row.hotspot(rank.rank == report.rank) && rank.rank != report.rank)
      frame.commands.emplace_back(command::ReportStep{rank.rank});
    row.text(Rank,
             fmt::format("rank {}{}", rank.rank, rank.rank == report.slowest_rank ? ", the slowest" : ""));
    row.text(Step, step_time(report, rank.step_us));
    row.text(Compute, step_time(report, rank.compute_us));
    row.text(Communication, step_time(report, rank.communication_us));
    row.text(Exposed, step_time(report, rank.exposed_us));
    if (rank.step_us > 0) paint_list_bar(row.cell(Bar), rank.exposed_us / rank.step_us, palette.warning);
  });
}

void draw_step_breaks(const step::Report& report, Rect area) {
  const Pane pane("breaks", area, kNoColour);
  for (const trace::CompileEvent& event : report.graph_breaks) draw_compile_event("Graph break", event);
  for (const trace::CompileEvent& event : report.recompilations) draw_compile_event("Recompilation", event);
}

void draw_step_notes(const step::Report& report, Rect area) {
  const Pane pane("notes", area, kNoColour);
  for (const std::string& note : report.notes) {
    paragraph(note, font::kSmall);
    ImGui::Dummy({0, px(2)});
  }
}

}  // namespace fusescope::gui
