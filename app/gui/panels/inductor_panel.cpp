#include "app/gui/panels/inductor_panel.h"

#include <fmt/core.h>

#include "app/gui/widgets/controls.h"
#include "app/gui/widgets/strip.h"
#include "app/gui/widgets/table.h"
#include "engine/inductor/folder.h"
#include "engine/lower/region.h"
#include "engine/support/text.h"

namespace fusescope::gui {
namespace {

constexpr std::size_t kStepNamesInTooltip = 40;

const inductor::Record& record_in(const Frame& frame) { return frame.snapshot.document->debug->record; }

void draw_verdict(const TableRow& row, int column, inductor::Verdict verdict) {
  row.text(column, name_of(verdict),
           verdict == inductor::Verdict::Same      ? palette.good
           : verdict == inductor::Verdict::Differs ? palette.warning
                                                   : palette.faint);
}

struct ReuseRow {
  std::optional<NodeId> node;
  std::string theirs;
  inductor::Contrast contrast;
};

ReuseRow reuse_row(const Frame& frame, const inductor::Differences& differences, std::size_t index) {
  const std::vector<inductor::Reuse>& reuses = record_in(frame).reuses;
  if (index >= reuses.size()) {
    const Buffer& buffer = frame.program.buffers[differences.only_ours[index - reuses.size()]];
    return {buffer.node,
            buffer.name + " not in place",
            {.verdict = inductor::Verdict::Differs,
             .ours = "in place of " + frame.program.buffers[*buffer.inplace_of].name}};
  }
  const inductor::Reuse& reuse = reuses[index];
  const auto name = [&](const inductor::Storage& each) {
    return each.node ? frame.graph[*each.node].name : each.name;
  };
  return {reuse.result.node,
          fmt::format("{} {} {}", name(reuse.result), reuse.in_place ? "in place of" : "in the dead",
                      name(reuse.target)),
          differences.reuses[index]};
}

void draw_inductor_notes(const Frame& frame, Rect& area) {
  const inductor::Record& record = record_in(frame);
  const auto add_line = [&](const std::string& text, Colour colour) {
    Rect line = take_bottom(area, px(20));
    take_left(line, px(12));
    hotspot(text.c_str(), line);
    if (width_of(text, font::kFine) > line.size().x) explain_on_hover("Note", text);
    paint_text(line, text, font::kFine, colour);
  };
  for (const std::string& note : record.notes) add_line(note, palette.warning);
  if (record.donation_source.empty()) return;
  add_line(fmt::format("Autograd donates {}, says {}: {}", counted(record.donated.size(), "input"),
                       record.donation_source,
                       abridged(inductor::names_of(frame.graph, record.donated), kStepNamesInTooltip)),
           palette.dim);
}

}  // namespace

bool InductorPanel::follow(const Frame& frame) {
  if (!frame.snapshot.document->debug || compared_ == frame.snapshot.program) return false;
  compared_ = frame.snapshot.program;
  differences_ = compare(frame.graph, record_in(frame), frame.program);
  return true;
}

Badges InductorPanel::badges(const Frame& frame) const {
  Badges badges;
  const std::vector<inductor::Step>& steps = record_in(frame).steps;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const inductor::Contrast& contrast = differences_.steps[i];
    const bool differs = contrast.verdict == inductor::Verdict::Differs;
    const Badge badge{.text = fmt::format("Ind {}{}", i, differs ? " differs" : ""),
                      .meaning = fmt::format("In Inductor's kernel {}, {}{}", i, steps[i].name,
                                             differs ? ". Here: " + contrast.ours : ""),
                      .tint = static_cast<int>(i)};
    for (const NodeId node : inductor::significant_nodes(frame.graph, steps[i])) badges.emplace(node, badge);
  }
  return badges;
}

void InductorPanel::draw_strip(const Frame& frame, Rect strip) {
  constexpr std::string_view kStart = "Start from Inductor's schedule";
  if (strip_button(strip, kStart, record_in(frame).steps.empty() ? Look::Disabled : Look::Plain))
    frame.commands.emplace_back(command::FollowInductor{});
  explain_on_hover("Replace your decisions with those that follow Inductor",
                   "It says where that cannot be done. Undo brings yours back.");
  constexpr std::string_view kFilter = "Only differences";
  if (strip_button(strip, kFilter, only_differences_ ? Look::Current : Look::Plain))
    only_differences_ = !only_differences_;
}

void InductorPanel::draw_step(const Frame& frame, int index, const TableRow& row) const {
  const inductor::Step& step = record_in(frame).steps[index];
  const inductor::Contrast& contrast = differences_.steps[index];
  const bool chosen = frame.focus.node && contains(step.nodes, *frame.focus.node);
  if (row.hotspot(chosen) && !step.nodes.empty())
    frame.next_focus = focus_on_node(frame.program, step.nodes.back());
  const std::string nodes = abridged(inductor::names_of(frame.graph, step.nodes), kStepNamesInTooltip);
  if (ImGui::IsItemHovered()) {
    tooltip(step.name, fmt::format("Called at output_code.py:{}\nIts nodes, {}: {}\nHere: {}", step.line,
                                   describe(step.evidence), nodes, contrast.ours));
  }
  row.text(0, std::to_string(index), palette.dim);
  paint_name(row.cell(1), step.name, font::kSmall, palette.text);
  row.text(2,
           step.evidence == inductor::Evidence::Unknown ? "unknown"
           : step.assists && !nodes.empty()             ? "assists " + nodes
                                                        : nodes,
           palette.dim);
  draw_verdict(row, 3, contrast.verdict);
  row.text(4, contrast.ours);
}

void InductorPanel::draw_steps(const Frame& frame, Rect area) {
  const std::vector<inductor::Step>& steps = record_in(frame).steps;
  const float width = area.size().x / px(1);
  TableSpec spec{{{"#", 24},
                  {"Inductor's kernel", 0.24F * width, Align::Left},
                  {"its nodes", 0, Align::Left},
                  {"", 56, Align::Left},
                  {"Fusescope", 0.3F * width, Align::Left, "Our launches that compute those nodes"}}};
  std::vector<int> shown;
  for (int i = 0; i < std::ssize(steps); ++i) {
    if (only_differences_ && differences_.steps[i].verdict == inductor::Verdict::Same) continue;
    if (frame.focus.node && frame.focus.node != revealed_ && !spec.reveal &&
        contains(steps[i].nodes, *frame.focus.node))
      spec.reveal = static_cast<int>(shown.size());
    shown.push_back(i);
  }
  revealed_ = frame.focus.node;
  spec.rows = static_cast<int>(shown.size());
  draw_table("inductor kernels", area, spec,
             [&](int index, const TableRow& row) { draw_step(frame, shown[index], row); });
}

void InductorPanel::draw_reuses(const Frame& frame, Rect area) const {
  std::vector<std::size_t> shown;
  for (std::size_t i = 0; i < differences_.reuses.size() + differences_.only_ours.size(); ++i) {
    const bool same =
        i < differences_.reuses.size() && differences_.reuses[i].verdict == inductor::Verdict::Same;
    if (!only_differences_ || !same) shown.push_back(i);
  }
  fill(take_left(area, 1), palette.line);
  const TableSpec spec{{{"Inductor writes", 0, Align::Left},
                        {"", 56, Align::Left},
                        {"Fusescope", 0.34F * area.size().x / px(1), Align::Left}},
                       static_cast<int>(shown.size())};
  draw_table("inductor reuse", area, spec, [&](int index, const TableRow& row) {
    const ReuseRow reuse = reuse_row(frame, differences_, shown[index]);
    if (row.hotspot(reuse.node && reuse.node == frame.focus.node) && reuse.node)
      frame.next_focus = focus_on_node(frame.program, *reuse.node);
    if (ImGui::IsItemHovered())
      tooltip(reuse.theirs, reuse.contrast.ours.empty() ? "" : "Here: " + reuse.contrast.ours);
    row.text(0, reuse.theirs);
    draw_verdict(row, 1, reuse.contrast.verdict);
    row.text(2, reuse.contrast.ours);
  });
}

void InductorPanel::draw(const Frame& frame, Rect strip, Rect area) {
  if (!frame.snapshot.document->debug) {
    return hint(area,
                "To see Inductor's own kernels here, open a TORCH_COMPILE_DEBUG folder. "
                "`fusescope capture -- python train.py` makes one.");
  }
  draw_strip(frame, strip);
  draw_inductor_notes(frame, area);
  if (record_in(frame).steps.empty()) return hint(area, "The folder shows no kernel of Inductor's.");
  Rect summary = take_top(area, px(20));
  take_left(summary, px(12));
  paint_text(summary, summarise(differences_), font::kFine, palette.dim);
  if (!differences_.reuses.empty() || !differences_.only_ours.empty())
    draw_reuses(frame, take_right(area, 0.36F * area.size().x));
  draw_steps(frame, area);
}

}  // namespace fusescope::gui
