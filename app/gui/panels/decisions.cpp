#include "app/gui/panels/decisions.h"

#include <fmt/core.h>

#include <utility>

#include "app/gui/widgets/controls.h"
#include "app/gui/widgets/text_field.h"
#include "engine/explain/explain.h"
#include "engine/layers/like.h"
#include "engine/plan.h"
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
void draw_rewrites(const Selection& answers, const std::string& node) {
  for (const std::string& sentence : answers.rewrites.at(node))
    paragraph(sentence + ".", font::kFine, palette.dim);
}

/// Whether all that would change the plan is refused.
bool is_fixed(const DecisionInfo& info) {
  // A rewrite has sentences to show, and memory=global shows the values even of what is global already.
  if (info.key.knob == Knob::Rewrite || info.key.knob == Knob::Memory) return false;
  const auto is_refused = [](const Choice& choice) { return choice.refusal.has_value(); };
  const auto changes_nothing = [&](const Choice& choice) {
    return choice.refusal || choice.value == kAuto || lists(info.effective, choice.value);
  };
  return info.value == kAuto && std::ranges::any_of(info.choices, is_refused) &&
         std::ranges::all_of(info.choices, changes_nothing);
}

void draw_decision(const Frame& frame, DecisionScope& scope, const DecisionInfo& info) {
  const auto choose = [&](std::string_view value) { scope.decide(frame, {info.key, std::string(value)}); };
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
  if (is_fixed(info)) draw_reasons(info, indent);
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

/// `rows` are indices into the answers' decisions.
void draw_decision_rows(const Frame& frame, DecisionScope& scope, const Selection& answers,
                        const std::vector<int>& rows) {
  const bool stale = answers.program != frame.snapshot.program;
  std::string_view owner = answers.node;
  for (const int row : rows) {
    const DecisionInfo& info = answers.decisions[row];
    if (info.key.node != owner) paragraph("On " + info.key.node, font::kFine, palette.dim);
    owner = info.key.node;
    const ScopedId id(row);
    draw_decision(frame, scope,
                  stale ? with_current_value(info, frame.program.plan->expanded.schedule) : info);
    if (info.key.knob == Knob::Rewrite) draw_rewrites(answers, info.key.node);
  }
}

void draw_fixed_decisions(const Frame& frame, DecisionScope& scope, const Selection& answers,
                          const std::vector<int>& rows) {
  if (rows.empty()) return;
  ImGuiStorage& storage = *ImGui::GetStateStorage();
  const ImGuiID id = ImGui::GetID("fixed");
  const bool is_open = storage.GetBool(id);
  std::vector<std::string> names;
  names.reserve(rows.size());
  for (const int row : rows) names.emplace_back(name_of(answers.decisions[row].key.knob));
  if (chip(with_icon(is_open ? Icon::CaretUp : Icon::CaretDown,
                     fmt::format("{} with no other choice", rows.size())),
           Look::Flat, true))
    storage.SetBool(id, !is_open);
  explain_on_hover(join(names, ", "), is_open ? "" : "Click to see why.");
  if (is_open) draw_decision_rows(frame, scope, answers, rows);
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

void draw_decisions(const Frame& frame, DecisionScope& scope, bool of_launch) {
  const Selection* answers = answers_for(frame);
  const auto belongs = [&](const DecisionInfo& info) { return is_launch_knob(info.key.knob) == of_launch; };
  const bool has_any = answers != nullptr && std::ranges::any_of(answers->decisions, belongs);
  if (of_launch && !has_any) return;
  section(of_launch ? "LAUNCH SHAPE" : "DECISIONS");
  if (!has_any)
    return paragraph(answers == nullptr ? "Working out the choices..." : "There is nothing to decide here.",
                     font::kSmall, palette.faint);
  std::vector<int> open;
  std::vector<int> fixed;
  for (int row = 0; row < std::ssize(answers->decisions); ++row) {
    const DecisionInfo& info = answers->decisions[row];
    if (belongs(info)) (is_fixed(info) ? fixed : open).push_back(row);
  }
  const ScopedId id(of_launch ? "shape" : "decisions");  // a link to a node has the label of a choice
  if (!of_launch) scope.draw(frame);
  draw_decision_rows(frame, scope, *answers, open);
  draw_fixed_decisions(frame, scope, *answers, fixed);
}

void DecisionField::draw(const Frame& frame) {
  const Edit edit =
      text_field("decision", next_line(22), text_, "Type one, such as *.rounding=eager", wants_keyboard_);
  wants_keyboard_ = edit == Edit::Entered && !trim(text_).empty();
  if (edit != Edit::None) error_.clear();
  if (wants_keyboard_) {
    try {
      Decision decision = parse_decision(trim(text_));
      const std::string node = without_like(decision.key.node);
      if (decision.key.node != kEveryNode && nodes_named(frame.graph, node).empty())
        throw UserError(fmt::format("this graph has no node called '{}'", node));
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
    if (const std::vector<NodeId> nodes = nodes_named(frame.graph, without_like(key.node)); !nodes.empty())
      frame.next_focus = focus_on_node(frame.program, nodes.front());
  }
  if (schedule.decisions.size() > 1 && chip("Clear all", Look::Plain, true))
    frame.commands.emplace_back(command::ResetSchedule{});
}

}  // namespace fusescope::gui
