#include "engine/knobs/knobs.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "engine/support/text.h"

namespace fusescope {
namespace {

const std::vector<KnobInfo>& knob_table() {
  using enum Word;
  using enum KnobOperand;
  using enum KnobScope;
  using enum KnobStage;
  using enum Refusable;
  static const std::vector<KnobInfo> table{
#define KNOB(id, ...) {.knob = Knob::id, __VA_ARGS__},
#include "engine/knobs/knobs.def"
#undef KNOB
  };
  return table;
}

}  // namespace

const KnobInfo& info_of(Knob knob) { return knob_table()[static_cast<std::size_t>(knob)]; }

std::string_view name_of(Knob knob) { return info_of(knob).name; }

std::string_view name_of(Word word) {
  switch (word) {
    case Word::On: return "on";
    case Word::Off: return "off";
    case Word::Local: return "local";
    case Word::Shared: return "shared";
    case Word::Global: return "global";
    case Word::Fused: return "fused";
    case Word::Eager: return "eager";
    case Word::Cudnn: return "cudnn";
    case Word::Cublas: return "cublas";
    case Word::Generated: return "generated";
    case Word::Decomposed: return "decomposed";
    case Word::Inexact: return "inexact";
  }
  return {};
}

std::vector<Knob> knobs_where(const std::function<bool(Knob)>& test, std::vector<Knob> first) {
  for (const KnobInfo& info : knob_table()) {
    if (std::ranges::count(first, info.knob) == 0) first.push_back(info.knob);
  }
  std::erase_if(first, std::not_fn(test));
  return first;
}

const std::vector<Knob>& all_knobs() {
  static const std::vector<Knob> knobs = knobs_where([](Knob) { return true; });
  return knobs;
}

bool is_launch_knob(Knob knob) { return info_of(knob).stage == KnobStage::Launch; }

const std::vector<Knob>& launch_knobs() {
  static const std::vector<Knob> knobs = knobs_where(is_launch_knob);
  return knobs;
}

bool shapes_kernel(Knob knob) { return is_launch_knob(knob) && info_of(knob).scope == KnobScope::Kernel; }

const std::vector<Knob>& shape_knobs() {
  using enum Knob;
  static const std::vector<Knob> knobs =
      knobs_where(shapes_kernel, {Vector, Block, Tile, Split, Cluster, Unroll});
  return knobs;
}

bool is_about_launches(Knob knob) {
  const KnobScope scope = info_of(knob).scope;
  return scope == KnobScope::Matmul || scope == KnobScope::Convolution || scope == KnobScope::Computed;
}

std::vector<Knob> knobs_of(std::string_view family) {
  const auto has = [](std::string_view name, Knob knob) {
    return std::ranges::count(info_of(knob).families, name) > 0;
  };
  const bool is_library = std::ranges::any_of(
      launch_knobs(), [&](Knob knob) { return !shapes_kernel(knob) && has(family, knob); });
  std::vector<Knob> knobs = launch_knobs();
  std::erase_if(knobs,
                [&](Knob knob) { return info_of(knob).families.empty() ? is_library : !has(family, knob); });
  return knobs;
}

std::optional<KnobValue> parse_value(Knob knob, std::string_view text) {
  const KnobInfo& info = info_of(knob);
  for (const Word word : info.words) {
    if (name_of(word) == text) return word;
  }
  if (text.empty() || info.operand == KnobOperand::None) return std::nullopt;
  if (info.operand == KnobOperand::Number) {
    if (text.size() > 9 || text.find_first_not_of("0123456789") != std::string::npos) return std::nullopt;
    return std::stoi(std::string(text));
  }
  std::vector<std::string> names = split(text, ',');
  const bool too_many = info.operand == KnobOperand::Buffer && names.size() > 1;
  if (too_many || std::ranges::count(names, "") > 0) return std::nullopt;
  return names;
}

std::string describe_values(Knob knob) {
  const KnobInfo& info = info_of(knob);
  std::vector<std::string> forms;
  forms.reserve(info.words.size() + 1);
  for (const Word word : info.words) forms.emplace_back(name_of(word));
  if (info.operand == KnobOperand::Number) forms.emplace_back("a number");
  if (info.operand == KnobOperand::Buffer) forms.emplace_back("a buffer's name");
  if (info.operand == KnobOperand::Nodes) forms.emplace_back("node names with commas between");
  std::string last = std::move(forms.back());
  forms.pop_back();
  if (forms.empty()) return last;
  return join(forms, ", ") + (info.operand == KnobOperand::None ? " or " : ", or ") + last;
}

std::vector<std::string> usual_values(Knob knob) {
  std::vector<std::string> values;
  for (const Word word : info_of(knob).words) values.emplace_back(name_of(word));
  for (const int number : info_of(knob).numbers) values.push_back(std::to_string(number));
  return values;
}

std::optional<std::string> why_not_in_range(Knob knob, int value) {
  const std::optional<KnobRange>& range = info_of(knob).range;
  if (!range) return std::nullopt;
  const bool in_form = !range->powers_of_two || std::has_single_bit(static_cast<unsigned>(value));
  if (value >= range->least && value <= range->most && in_form) return std::nullopt;
  return fmt::format("takes for {} a {} from {} to {}", name_of(knob),
                     range->powers_of_two ? "power of two" : "number", range->least, range->most);
}

int knob_number(const KnobValue& value) {
  if (const Word* word = std::get_if<Word>(&value)) return *word == Word::On ? 1 : 0;
  return std::get<int>(value);
}

std::string spell_knob(Knob knob, int value) {
  if (info_of(knob).operand == KnobOperand::Number) return std::to_string(value);
  return std::string(name_of(value != 0 ? Word::On : Word::Off));
}

bool is_in_use(Knob knob, int value) {
  const std::optional<KnobRange>& range = info_of(knob).range;
  return !range || value >= range->least;
}

}  // namespace fusescope
