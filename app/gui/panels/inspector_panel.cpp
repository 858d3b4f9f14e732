#include "app/gui/panels/inspector_panel.h"

#include <fmt/core.h>

#include <cmath>
#include <utility>

#include "app/core/run/caveats.h"
#include "app/gui/model/names.h"
#include "app/gui/model/step_words.h"
#include "app/gui/panels/diagnosis_view.h"
#include "app/gui/panels/frame.h"
#include "app/gui/panels/styles.h"
#include "app/gui/widgets/chart.h"
#include "app/gui/widgets/controls.h"
#include "engine/plan.h"
#include "engine/support/text.h"

namespace fusescope::gui {
namespace {

std::string range_of(const Statistics& values) {
  return values.finite() > 0 ? fmt::format("{:.4g} to {:.4g}", values.min, values.max) : "no finite value";
}

std::string non_finite_counts(const Statistics& values) {
  return fmt::format("{} NaN, {} infinite, of {}", values.nan, values.infinite, values.elements);
}

void draw_tensor_map(const TensorSummary& summary) {
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  for (const Statistics& cell : summary.cells) {
    if (cell.finite() == 0) continue;
    low = std::min(low, cell.mean);
    high = std::max(high, cell.mean);
  }
  const Rect area = next_line(std::clamp(8 * static_cast<float>(summary.rows), 20.0F, 128.0F));
  const auto hovered = heat_map(area, {summary.rows, summary.columns}, [&](int index) -> HeatCell {
    const Statistics& cell = summary.cells[index];
    if (cell.elements == 0) return {};
    if (cell.finite() < cell.elements) return {palette.bad, "!"};
    return {heat(high > low ? static_cast<float>((cell.mean - low) / (high - low)) : 0.5F)};
  });
  if (hovered) {
    const Statistics& cell = summary.cells[*hovered];
    tooltip(fmt::format("Mean {:.4g}", cell.mean),
            fmt::format("{}\n{}", range_of(cell), non_finite_counts(cell)));
  }
  const Rect legend = next_line(16);
  if (low <= high) heat_legend(legend, fmt::format("{:.3g}", low), fmt::format("{:.3g}", high));
  ImGui::Dummy(to_imgui(legend.size()));
  paragraph(fmt::format("Each cell is a mean; the last axis runs across.{}",
                        summary.all.finite() < summary.all.elements
                            ? " Cells off the scale hold a NaN or an infinity."
                            : ""),
            font::kFine, palette.dim);
}

/// At ImGui's cursor: the statistics and heat map of `node`, if it is an intermediate with memory=global.
void draw_tensor_view(const Frame& frame, NodeId node) {
  const auto is_it = [&](const Buffer& buffer) {
    return buffer.node == node && buffer.role == BufferRole::Inspected;
  };
  if (std::ranges::none_of(frame.program.buffers, is_it)) return;
  const Snapshot& snapshot = frame.snapshot;
  const TensorSummary* summary = nullptr;
  if (snapshot.latest) {
    const std::vector<TensorSummary>& all = snapshot.latest->result.inspected;
    if (const auto found = std::ranges::find(all, node, &TensorSummary::node); found != all.end())
      summary = &*found;
  }
  section(summary != nullptr && snapshot.stale() ? "VALUES (STALE)" : "VALUES");
  if (summary == nullptr)
    return paragraph(snapshot.running ? "Running..." : "Press Run to see them.", font::kSmall, palette.dim);
  const Statistics& all = summary->all;
  const Colour ink = snapshot.stale() ? palette.faint : palette.text;
  field("Range", range_of(all), ink);
  if (all.finite() > 0) field("Mean", fmt::format("{:.4g}, deviation {:.4g}", all.mean, all.deviation), ink);
  field("Not finite", non_finite_counts(all), all.finite() < all.elements ? palette.bad : ink);
  field("Inputs", snapshot.options.data.empty() ? "seeded" : "from the data file", ink);
  if (!summary->cells.empty()) draw_tensor_map(*summary);
}

constexpr std::size_t kLinksShown = 12;
constexpr std::size_t kNotesShown = 20;

void draw_links(const Frame& frame, std::string_view name, const std::vector<NodeId>& nodes) {
  if (nodes.empty()) return;
  chips_name(name);
  const float indent = ImGui::GetCursorPosX();
  for (std::size_t i = 0; i < std::min(nodes.size(), kLinksShown); ++i) {
    const ScopedId id(static_cast<int>(i));
    if (chip(frame.graph[nodes[i]].name, Look::Plain, i == 0, indent))
      frame.next_focus = focus_on_node(frame.program, nodes[i]);
  }
  if (nodes.size() > kLinksShown)
    chip(fmt::format("{} more", nodes.size() - kLinksShown), Look::Disabled, false, indent);
}

void draw_node(const Frame& frame, NodeId id) {
  const Graph& graph = frame.graph;
  const Node& node = graph[id];
  paragraph(node.name, font::kLarge);
  const Call* call = node.call ? &graph.calls[*node.call] : nullptr;
  const Dataflow& flow = frame.program.plan->flow;
  const std::string op = flow.whole_call_of(id) != nullptr ? "attention" : op_label(graph, id);
  field("Op", call != nullptr ? fmt::format("{}, from {}", op, call->target) : "graph input");
  field("Shape", fmt::format("{}, {}", to_string(node.type), format_size(dense_bytes(node.type))));
  if (node.op == Op::Input) field("Strides", to_string(node.type.strides));

  std::vector<NodeId> readers = graph.nodes.ids();
  std::erase_if(readers, [&](NodeId other) {
    const bool is_step = flow.whole_call_of(other) != nullptr && !flow.live[other];
    return is_step || std::ranges::count(flow.operands(other), id) == 0;
  });
  draw_links(frame, "Reads", flow.operands(id));
  draw_links(frame, "Read by", readers);

  if (call == nullptr) return;
  const SourceLine& source = call->source;
  if (source.file.empty()) return field("Source", fmt::format("{}:{}", file_name(graph.file), call->line));
  field("Source", fmt::format("{}:{} in {}", file_name(source.file), source.line, source.function));
  explain_on_hover(source.file);
  if (!source.code.empty()) paragraph(source.code, font::kCode, palette.accent);
}

/// What the user's own run measured for the node.
void draw_pytorch_launches(const Frame& frame, NodeId node) {
  constexpr std::size_t kLaunchesShown = 3;
  if (frame.pytorch == nullptr) return;
  const step::Report& report = frame.pytorch->report();
  const std::vector<int> launches = frame.pytorch->work_of({&node, 1});
  section("MEASURED IN PYTORCH");
  if (launches.empty())
    paragraph("No kernel in the trace is known to compute this node.", font::kSmall, palette.dim);
  for (std::size_t i = 0; i < std::min(launches.size(), kLaunchesShown); ++i) {
    const step::Work& work = report.work[launches[i]];
    const ScopedId id(launches[i]);
    const auto slowest = std::ranges::max_element(work.kernels, {}, &step::KernelTime::time_us);
    const std::string& kernel = slowest != work.kernels.end() ? slowest->name : work.name;
    const Rect name = next_line(font::kLabel.size);
    hotspot("kernel", name);
    explain_on_hover(fmt::format("{:.300}", kernel), work.what);
    paint_kernel_name(name, kernel, font::kLabel, palette.text);
    field("Time", fmt::format("{} a step, {} of all", step_time(report, work.time_us),
                              format_fine_share(work.time_us / report.kernels_us)));
    if (work.limit_us) field("Roofline", format_share(*work.limit_us / work.time_us) + " of the limit");
    if (!work.origin.module.empty()) field("Module", work.origin.module);
  }
  if (launches.size() > kLaunchesShown)
    paragraph(fmt::format("and {} more", launches.size() - kLaunchesShown), font::kSmall, palette.dim);
}

void draw_comparison(const Frame& frame, NodeId other) {
  section("COMPARED WITH");
  paragraph(frame.graph[other].name, font::kStrong);
  const Selection* answers = answers_for(frame);
  if (answers == nullptr || !answers->explanation)
    return paragraph("Working it out...", font::kSmall, palette.faint);
  const Colour colour = answers->program == frame.snapshot.program ? palette.text : palette.faint;
  field("Kernel", answers->explanation->kernel, colour);
  field("Memory", answers->explanation->memory, colour);
}

void draw_buffer(const Frame& frame) {
  section("BUFFER");
  if (!frame.focus.buffer) {
    const bool view = frame.focus.node && is_view(frame.graph[*frame.focus.node].op);
    return paragraph(view                 ? "None: a view only changes how its base is indexed."
                     : frame.focus.launch ? "None: it never leaves its kernel."
                                          : "None: nothing needs it.",
                     font::kSmall, palette.dim);
  }
  const Program& program = frame.program;
  const Buffer& buffer = program.buffers[*frame.focus.buffer];
  field("Name",
        fmt::format("{}, {}{}", buffer.name, format_size(buffer.bytes), buffer.donated ? ", donated" : ""));
  field("Alive", buffer.first == buffer.last
                     ? fmt::format("in launch {}", buffer.first)
                     : fmt::format("from launch {} to {}", buffer.first, buffer.last));
  if (buffer.role != BufferRole::Input)
    field("Place", fmt::format("{} into {}", format_size(buffer.offset),
                               buffer.storage ? program.buffers[*buffer.storage].name : "the arena"));
  if (buffer.inplace_of) field("Overwrites", program.buffers[*buffer.inplace_of].name, palette.warning);
}

void draw_launch(const Frame& frame, int index) {
  const Launch& launch = frame.program.launches[index];
  const LaunchFigures& figures = frame.figures.launches[index];
  const Basis basis = frame.figures.basis;
  section(fmt::format("{}LAUNCH {}", frame.snapshot.step ? "OUR " : "", index));
  field("Name", launch.name, tint(frame.tints.of(launch)));
  field("Kind", launch.facts.summary.empty() ? launch.facts.kind : launch.facts.summary);
  if (launch.facts.block > 0)
    field("Grid", fmt::format("{} of {} threads", counted(launch.facts.grid, "block"), launch.facts.block));
  if (launch.facts.shared_bytes > 0) field("Shared", format_size(launch.facts.shared_bytes));
  if (figures.registers)
    field("Registers", fmt::format("{}, {} spilled", *figures.registers, format_size(figures.spill_bytes)));
  if (!figures.fallback.empty())
    field("Fallback", "to generated kernels: " + figures.fallback, palette.warning);
  field("Moves", format_size(launch.facts.bytes));
  if (launch.facts.flops > 0) field("Flops", format_count(launch.facts.flops));
  if (launch.facts.workspace_bytes > 0)
    field("Workspace", "up to " + format_size(launch.facts.workspace_bytes));
  if (!launch.facts.runs)
    field("Time",
          fmt::format("not run; its bytes alone take {}",
                      format_time(launch.facts.estimate_us, Basis::Estimate)),
          palette.warning);
  if (figures.time_us) {
    std::string time = format_time(*figures.time_us, basis);
    if (figures.limit_share) time += fmt::format(", {} of the limit", format_share(*figures.limit_share));
    if (basis != Basis::Measured) time += basis == Basis::Stale ? " (stale)" : " (estimate)";
    field("Time", time, colour_of(basis));
  }
}

/// The first wrong tensor of the selected launch; with nothing selected, of the graph.
void draw_failure(const Frame& frame) {
  if (!frame.snapshot.latest || frame.snapshot.stale()) return;
  const std::vector<Comparison>& comparisons = frame.snapshot.latest->result.check.comparisons;
  const auto wrong = std::ranges::find_if(comparisons, [&](const Comparison& each) {
    return !each.passed && (!frame.focus.node || (each.launch && each.launch == frame.focus.launch));
  });
  if (wrong == comparisons.end()) return;
  section("THE CHECK FAILED");
  paragraph(fmt::format("{}, against the {}: {}", wrong->name, wrong->against, wrong->detail), font::kSmall,
            palette.bad);
  if (!frame.focus.node && wrong->launch &&
      chip("Show " + frame.program.launches[*wrong->launch].name, Look::Plain, true))
    frame.next_focus = focus_on_launch(frame.program, *wrong->launch);
}

void draw_notes(const Frame& frame) {
  std::vector<std::string> notes = frame.program.notes;
  const std::vector<std::string>& assumed = frame.snapshot.document->report.notes;
  if (!frame.focus.node) notes.insert(notes.end(), assumed.begin(), assumed.end());
  if (frame.snapshot.latest && !frame.snapshot.stale()) {
    const CheckReport& check = frame.snapshot.latest->result.check;
    const std::vector<std::string> fallbacks =
        describe_fallbacks(frame.program, frame.snapshot.latest->result);
    notes.insert(notes.begin(), fallbacks.begin(), fallbacks.end());
    notes.insert(notes.begin(), check.notes.begin(), check.notes.end());
  }
  if (notes.empty()) return;
  section("NOTES");
  for (std::size_t i = 0; i < std::min(notes.size(), kNotesShown); ++i)
    paragraph(notes[i], font::kSmall, palette.warning);
  if (notes.size() > kNotesShown)
    paragraph(fmt::format("and {} more", notes.size() - kNotesShown), font::kSmall, palette.dim);
}

void draw_overview(const Frame& frame) {
  const Graph& graph = frame.graph;
  std::int64_t input_bytes = 0;
  for (const NodeId input : graph.inputs) input_bytes += storage_bytes(graph[input].type);
  std::int64_t moved = 0;
  for (const Launch& launch : frame.program.launches) moved += launch.facts.bytes;
  paragraph("Whole graph", font::kLarge);
  field("Ops", std::to_string(graph.calls.size()));
  field("Primitives", std::to_string(graph.nodes.size() - graph.inputs.size()));
  field("Inputs", fmt::format("{}, {}", graph.inputs.size(), format_size(input_bytes)));
  field("Outputs",
        std::to_string(std::ranges::count_if(graph.outputs, [](auto output) { return output.has_value(); })));
  field("Moves", format_size(moved));
  field("Memory", format_size(frame.program.total_peak_bytes) + " with inputs and workspace");
  if (const std::vector<std::string> opaque = opaque_ops(graph); !opaque.empty())
    field("Opaque",
          fmt::format("{}, with {} to move", join(opaque, ", "), format_size(opaque_bytes(frame.program))),
          palette.bad);
}

void draw_help(const Frame& frame, const std::vector<Tip>& tips) {
  section("TRY THIS");
  for (int index = 0; const Tip& tip : tips) {
    const ScopedId id(index++);
    if (chip(tip.label, Look::Plain, true)) frame.commands.emplace_back(command::SetDecisions{tip.decisions});
    paragraph(tip.effect, font::kFine, palette.dim);
    ImGui::Dummy({0, px(2)});
  }
  field("Click", "an edge to cut or restore a fusion", palette.dim);
  field("Click", "a node for all its decisions", palette.dim);
  field("Shift-click", "a second node to learn why the two do or do not share a kernel", palette.dim);
  field("Drag, scroll", "to pan and zoom; F fits", palette.dim);
}

}  // namespace

void InspectorPanel::draw(const Frame& frame, Rect area) {
  const Pane pane("inspector", area, palette.panel);
  const Focus& focus = frame.focus;
  if (std::exchange(shown_, focus.node) != focus.node) ImGui::SetScrollY(0);
  if (focus.node) {
    draw_node(frame, *focus.node);
    draw_pytorch_launches(frame, *focus.node);
    draw_failure(frame);
    if (focus.other) draw_comparison(frame, *focus.other);
    draw_selected_diagnosis(frame);
    inductor_.draw(frame);
    // What a decision changes comes after the controls, so that they stay under the mouse.
    draw_decisions(frame, scope_, false);
    draw_tensor_view(frame, *focus.node);
    draw_decisions(frame, scope_, true);
    draw_buffer(frame);
    if (focus.launch) draw_launch(frame, *focus.launch);
  } else {
    draw_overview(frame);
    draw_failure(frame);
  }
  section("YOUR DECISIONS");
  ImGui::PushID("schedule");
  typed_.draw(frame);
  draw_schedule(frame);
  ImGui::PopID();
  draw_notes(frame);
  if (focus.node) return;
  if (!tips_) tips_ = read_tips(frame.graph.file);
  draw_help(frame, *tips_);
}

}  // namespace fusescope::gui
