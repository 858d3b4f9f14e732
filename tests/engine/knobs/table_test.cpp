// The table in docs/decisions.md is made from knobs.def. FUSESCOPE_UPDATE_DOCS=1 makes this test rewrite it.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <cstdlib>
#include <fstream>
#include <regex>
#include <set>
#include <sstream>

#include "engine/knobs/schedule.h"
#include "engine/support/error.h"
#include "engine/support/text.h"
#include "tests/support/paths.h"

namespace fusescope {
namespace {

std::string values_cell(const KnobInfo& info) {
  std::vector<std::string> values;
  values.reserve(info.words.size() + 1);
  for (const Word word : info.words) values.push_back(fmt::format("`{}`", name_of(word)));
  if (info.range) {
    values.push_back(
        fmt::format("{}–{}{}", info.range->least, info.range->most, info.range->powers_of_two ? ", 2ⁿ" : ""));
  } else if (info.operand == KnobOperand::Number) {
    values.emplace_back("number");
  }
  if (info.operand == KnobOperand::Buffer) values.emplace_back("buffer");
  if (info.operand == KnobOperand::Nodes) values.emplace_back("nodes");
  return join(values, ", ");
}

std::string scope_cell(const KnobInfo& info) {
  switch (info.scope) {
    case KnobScope::Edge: return "nodes";
    case KnobScope::Tensor: return "tensors";
    case KnobScope::Input: return "inputs";
    case KnobScope::Result: return "results";
    case KnobScope::HalfArithmetic: return "arithmetic";
    case KnobScope::ListOp: return "lists";
    case KnobScope::Collective: return "collectives";
    case KnobScope::Matmul: return "matmuls";
    case KnobScope::Convolution: return "convolutions";
    case KnobScope::Computed: return "calls";
    case KnobScope::Rewritten: return "rewrites";
    case KnobScope::Kernel: break;
  }
  if (!is_launch_knob(info.knob)) return "fusable nodes";
  return info.families.empty() ? "kernels" : join({info.families.begin(), info.families.end()}, ", ");
}

std::string manual_rows() {
  const std::regex code(R"(_foreach|cp\.async)");
  std::string rows;
  for (const Knob knob : all_knobs()) {
    const KnobInfo& info = info_of(knob);
    rows += fmt::format("|`{}`|{}|{}|{}|{}|\n", info.name, values_cell(info), scope_cell(info),
                        info.tuned ? "yes" : "no", std::regex_replace(std::string(info.help), code, "`$&`"));
  }
  return rows;
}

TEST(KnobTable, IsCurrentInTheDocs) {
  constexpr std::string_view kHeading = "|knob|values|for|tuned|meaning|\n|---|---|---|---|---|\n";
  const std::filesystem::path path = testing::source_path("docs/decisions.md");
  const std::string page = (std::ostringstream() << std::ifstream(path).rdbuf()).str();
  ASSERT_NE(page.find(kHeading), std::string::npos);
  const std::size_t first = page.find(kHeading) + kHeading.size();
  const std::string current =
      page.substr(0, first) + manual_rows() + page.substr(page.find("\n\n", first - 1) + 1);
  if (std::getenv("FUSESCOPE_UPDATE_DOCS") != nullptr) {
    std::ofstream(path) << current;
  } else {
    EXPECT_EQ(page, current) << "run this test with FUSESCOPE_UPDATE_DOCS=1";
  }
}

TEST(KnobTable, HasSoundRows) {
  std::set<std::string_view> names;
  for (const Knob knob : all_knobs()) {
    const KnobInfo& info = info_of(knob);
    SCOPED_TRACE(info.name);
    EXPECT_TRUE(names.insert(info.name).second);
    EXPECT_TRUE(info.help.ends_with('.'));
    EXPECT_TRUE(!info.tuned || info.caution.empty()) << "the tuner must not change what the caller sees";
    EXPECT_EQ(info.operand == KnobOperand::Number, !info.numbers.empty());
    for (const int number : info.numbers) EXPECT_EQ(why_not_in_range(knob, number), std::nullopt);
    for (const std::string& text : usual_values(knob)) {
      const KnobValue value = value_of(parse_decision(fmt::format("a.{}={}", info.name, text)));
      if (!is_launch_knob(knob)) continue;
      EXPECT_EQ(spell_knob(knob, knob_number(value)), text) << "a launch knob is a number, or on and off";
    }
  }
}

TEST(KnobTable, ParsesValuesByType) {
  using Names = std::vector<std::string>;
  EXPECT_EQ(parse_value(Knob::Fuse, "off"), KnobValue(Word::Off));
  EXPECT_EQ(parse_value(Knob::Fuse, "on,b"), KnobValue(Names{"on", "b"}));
  EXPECT_EQ(parse_value(Knob::Apart, "off"), KnobValue(Names{"off"}));
  EXPECT_EQ(parse_value(Knob::Inplace, "7"), KnobValue(Names{"7"}));
  EXPECT_EQ(parse_value(Knob::Block, "48"), KnobValue(48));
  EXPECT_EQ(why_not_in_range(Knob::Block, 48), "takes for block a power of two from 32 to 1024");
}

TEST(KnobTable, SaysWhatAKnobTakes) {
  for (const auto& [text, takes] :
       {std::pair("a.fuse=b,,c", "off, or node names with commas between"),
        std::pair("a.inplace=b,c", "off, or a buffer's name"),
        std::pair("a.memory=on", "local, shared or global"), std::pair("a.donate=1", "on or off"),
        std::pair("a.block=12345678901", "a number")}) {
    EXPECT_THAT([wrong = text] { parse_decision(wrong); },
                ::testing::ThrowsMessage<UserError>(::testing::HasSubstr(fmt::format("takes {};", takes))));
  }
}

// A stored sweep is found again by its decisions as text, so their order must stay.
TEST(KnobTable, KeepsTheOrderOfSavedDecisions) {
  const std::vector<std::string> released = split(
      "fuse apart recompute memory inplace donate reuse foreach overlap rounding block vector unroll tile "
      "persistent cluster split num_stages algorithm",
      ' ');
  std::vector<std::string> names;
  for (const Knob knob : all_knobs()) {
    if (std::ranges::count(released, name_of(knob)) > 0) names.emplace_back(name_of(knob));
  }
  EXPECT_EQ(names, released);
}

}  // namespace
}  // namespace fusescope
