#include "app/gui/panels/decisions.h"

#include <fmt/core.h>

#include <utility>

#include "app/gui/widgets/controls.h"
#include "app/gui/widgets/text_field.h"
#include "engine/explain/explain.h"
#include "engine/support/text.h"

namespace fusescope::gui {
namespace {

/// Further reasons are in the choices' tooltips.
constexpr std::size_t kReasonsShown = 2;
constexpr std::size_t kDecisionsShown = 100;

bool lists(const std::string& values, const std::string& value) {
  const std::vector<std::string> parts = split(values, ',');
  return values == value || std::ranges::find(parts, value) != parts.end();
}

Look look_of(const DecisionInfo& info, const Choice& choice) {
  if (lists(info.value, choice.value)) return Look::Chosen;
  if (choice.refusal) return Look::Disabled;
  return lists(info.effective, choice.value) ? Look::Current : Look::Plain;
}

/// A click on a node adds it to the list of a fuse or an apart, and a click on what is chosen takes it away.
std::string value_after_click(const DecisionInfo& info, const std::string& clicked) {
  const bool takes_list = info_of(info.key.knob).operand == KnobOperand::Nodes;
  if (info.value == clicked) return std::string(kAuto);
  if (!takes_list || clicked == "off" || info.value == "off" || info.value == kAuto) return clicked;
  std::vector<std::string> nodes = split(info.value, ',');
  if (std::erase(nodes, clicked) == 0) nodes.push_back(clicked);
  return join(nodes, ",");
}

/// Each reason once, after the choices that it refuses.
void draw_reasons(const DecisionInfo& info, float indent) {
  std::vector<std::pair<std::string, std::vector<std::string>>> reasons;
  for (const Choice& choice : info.choices) {
    if (!choice.refusal) continue;
    auto same =
        std::ranges::find(reasons, choice.refusal->why, [](const auto& reason) { return reason.first; });
    if (same == reasons.end()) same = reasons.insert(same, {choice.refusal->why, {}});
    same->second.push_back(choice.value);
  }
  for (std::size_t i = 0; i < std::min(reasons.size(), kReasonsShown); ++i) {
    ImGui::SetCursorPosX(indent);
    paragraph(fmt::format("Not {}: {}.", join(reasons[i].second, ", "), reasons[i].first), font::kFine,
              palette.dim);
  }
}

/// "on" and "off" do not say which rewrite they are about.
void draw_rewrites(const Frame& frame, const std::string& node) {
  for (const std::string& sentence : explain_rewrites(frame.program, {node}))
    paragraph(sentence + ".", font::kFine, palette.dim);
}

void draw_decision(const Frame& frame, const DecisionInfo& info) {
  const auto choose = [&](std::string_view value) {
    frame.commands.emplace_back(command::SetDecision{{info.key, std::string(value)}});
  };
  const bool is_set = info.value != kAuto;
  const bool compiler_chose = !is_set && !info.effective.empty();
  chips_name(name_of(info.key.knob), is_set ? palette.accent : palette.text);
  explain_on_hover(to_string(info.key), info_of(info.key.knob).help);
  const float indent = ImGui::GetCursorPosX();

  // A launch knob may be at a value that has no button.
  const bool unlisted = compiler_chose && is_launch_knob(info.key.knob) &&
                        std::ranges::count(info.choices, info.effective, &Choice::value) == 0;
  if (chip(unlisted ? "auto: " + info.effective : std::string(kAuto), is_set ? Look::Plain : Look::Current,
           true) &&
      is_set)
    choose(kAuto);
  explain_on_hover("Let the compiler decide", compiler_chose ? "It chose " + info.effective + "." : "");
  for (const Choice& choice : info.choices) {
    if (choice.value == kAuto) continue;
    if (chip(choice.value, look_of(info, choice), false, indent))
      choose(value_after_click(info, choice.value));
    explain_on_hover(to_string(Decision{info.key, choice.value}),
                     choice.refusal ? "Refused: " + to_string(*choice.refusal) : choice.note);
  }
  draw_reasons(info, indent);
  if (info.key.knob == Knob::Rewrite) draw_rewrites(frame, info.key.node);
}

/// An answer for an earlier program stays in use until the new one is in, which in a large graph takes a
/// while. What is set is known at once, and what the plan does is not.
DecisionInfo with_current_value(DecisionInfo info, const Schedule& schedule) {
  const auto set = schedule.decisions.find(info.key);
  std::string value = set == schedule.decisions.end() ? std::string(kAuto) : set->second;
  if (value != info.value) info.effective.clear();
  info.value = std::move(value);
  return info;
}

}  // namespace

const Selection* answers_for(const Frame& frame) {
  const Selection* answers = frame.snapshot.selection.get();
  const auto name = [&](std::optional<NodeId> node) {
    return node ? frame.graph[*node].name : std::string();
  };
  const bool matches = answers != nullptr && answers->node == name(frame.focus.node) &&
                       answers->other == name(frame.focus.other);
  return matches ? answers : nullptr;
}

void draw_decisions(const Frame& frame, bool of_launch) {
  const Selection* answers = answers_for(frame);
  const auto belongs = [&](const DecisionInfo& info) { return is_launch_knob(info.key.knob) == of_launch; };
  const bool has_any = answers != nullptr && std::ranges::any_of(answers->decisions, belongs);
  if (of_launch && !has_any) return;
  section(of_launch ? "LAUNCH SHAPE" : "DECISIONS");
  if (!has_any)
    return paragraph(answers == nullptr ? "Working out the choices..." : "There is nothing to decide here.",
                     font::kSmall, palette.faint);
  const bool stale = answers->program != frame.snapshot.program;
  const ScopedId scope("decisions");  // a link to a node has the label of a choice that names it
  std::string_view owner = answers->node;
  for (int i = 0; i < std::ssize(answers->decisions); ++i) {
    const DecisionInfo& info = answers->decisions[i];
    if (!belongs(info)) continue;
    if (info.key.node != owner) paragraph("On " + info.key.node, font::kFine, palette.dim);
    owner = info.key.node;
    const ScopedId id(i);
    draw_decision(frame, stale ? with_current_value(info, frame.snapshot.schedule) : info);
  }
}

void DecisionField::draw(const Frame& frame) {
  const Edit edit = text_field("decision", next_line(22), text_, "Type one, such as *.rounding=eager");
  if (edit != Edit::None) error_.clear();
  if (edit == Edit::Entered && !trim(text_).empty()) {
    try {
      Decision decision = parse_decision(trim(text_));
      if (decision.key.node != kEveryNode && nodes_named(frame.graph, decision.key.node).empty())
        throw UserError(fmt::format("this graph has no node called '{}'", decision.key.node));
      frame.commands.emplace_back(command::SetDecision{std::move(decision)});
      text_.clear();
    } catch (const UserError& error) {
      error_ = error.what();
    }
  }
  if (!error_.empty()) paragraph(error_, font::kFine, palette.bad);
}

void draw_schedule(const Frame& frame) {
  const Schedule& schedule = frame.snapshot.schedule;
  if (schedule.decisions.empty())
    return paragraph("None yet: the compiler decides everything.", font::kSmall, palette.dim);
  int row = 0;
  for (const auto& [key, value] : schedule.decisions) {
    if (std::cmp_equal(row, kDecisionsShown)) {
      paragraph(fmt::format("and {} more", schedule.decisions.size() - kDecisionsShown), font::kSmall,
                palette.dim);
      break;
    }
    const ScopedId id(row++);
    if (chip(glyph(Icon::Close), Look::Flat, true))
      frame.commands.emplace_back(command::SetDecision{{key, std::string(kAuto)}});
    explain_on_hover("Clear this decision");
    ImGui::SameLine(0, px(4));
    if (!chip(to_string(Decision{key, value}), Look::Plain, true)) continue;
    if (const std::vector<NodeId> nodes = nodes_named(frame.graph, key.node); !nodes.empty())
      frame.next_focus = focus_on_node(frame.program, nodes.front());
  }
  if (schedule.decisions.size() > 1 && chip("Clear all", Look::Plain, true))
    frame.commands.emplace_back(command::ResetSchedule{});
}

}  // namespace fusescope::gui
