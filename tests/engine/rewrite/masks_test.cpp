#include <gmock/gmock.h>

#include "engine/explain/explain.h"
#include "tests/support/rewrite_graphs.h"

namespace fusescope::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

AttentionCall last_call(const Program& program) {
  return std::get<AttentionCall>(program.launches.back().work);
}

/// The causal rule, but for the one score at this row and column.
Statements causal_but_for(int row, int column) {
  return {"causal = aten.le.Tensor(column, row)", fmt::format("in_row = aten.eq.Scalar(row, {})", row),
          fmt::format("in_column = aten.eq.Scalar(column, {})", column),
          "there = aten.bitwise_and.Tensor(in_row, in_column)", "seen = aten.ne.Tensor(causal, there)"};
}

TEST(MaskRewrites, ACausalMaskIsNeitherComputedNorRead) {
  for (const int length : {24, 256, 8192}) {
    const Program program = compiled(MaskedAttention{kCausalRule, length, length}.graph());
    ASSERT_EQ(program.launches.size(), 1U) << length;
    EXPECT_EQ(last_call(program).causal, Causal::TopLeft);
    EXPECT_FALSE(last_call(program).mask);
  }
}

TEST(MaskRewrites, OneOtherPositionPreventsIt) {
  for (const int length : {24, 1024}) {
    const int last = length - 1;
    for (const auto& [row, column] :
         {std::pair(0, last), {last, 0}, {last, last}, {17, 18}, {17, 16}, {last - 6, 5}}) {
      const Graph graph = MaskedAttention{causal_but_for(row, column), length, length}.graph();
      // Without the last query's first key, it is a window that is one short.
      EXPECT_EQ(rewrites_of(graph).find("causal"), std::string::npos) << row << ", " << column;
      EXPECT_EQ(rewrites_of(graph).find("windowed") != std::string::npos, row == last && column == 0);
    }
  }
  EXPECT_EQ(rewrites_of(MaskedAttention{causal_but_for(-1, -1)}.graph()), "causal-mask");
}

bool keeps_mask(const MaskedAttention& attention) {
  const AttentionCall call = last_call(compiled(attention.graph()));
  return call.mask && call.causal == Causal::No;
}

TEST(MaskRewrites, NearMissesKeepTheirMasks) {
  EXPECT_TRUE(keeps_mask({{"seen = aten.lt.Tensor(column, row)"}}));
  EXPECT_TRUE(keeps_mask({{"seen = aten.ge.Tensor(column, row)"}}));
  EXPECT_TRUE(keeps_mask({window_rule(1000, 1)}));
  EXPECT_TRUE(keeps_mask({{"noise = aten.rand.default([256, 256])", "seen = aten.gt.Scalar(noise, 1e-09)"}}));
  EXPECT_TRUE(keeps_mask({.rule = kCausalRule, .hidden = "-100.0"}));
  EXPECT_TRUE(keeps_mask({.rule = kCausalRule, .shown = "0.5"}));
  EXPECT_TRUE(keeps_mask({.rule = {"own = aten.add.Tensor(row, start)", "seen = aten.le.Tensor(column, own)"},
                          .more_inputs = R"(, start: "i64[1]")"}));
  // The second sequence sees one key more.
  EXPECT_TRUE(keeps_mask({{"each = prims.iota.default(2, start = 0, step = 1, dtype = torch.int64)",
                           "lead = aten.view.default(each, [2, 1, 1, 1])", "own = aten.add.Tensor(row, lead)",
                           "seen = aten.le.Tensor(column, own)"}}));
  // From row 128 on, these wrap.
  EXPECT_TRUE(keeps_mask({{"back_by = aten.sub.Tensor(row, column)",
                           "small = prims.convert_element_type.default(back_by, torch.int8)",
                           "seen = aten.ge.Scalar(small, 0)"}}));
  // In 16 bits, some neighbouring positions are equal.
  EXPECT_TRUE(keeps_mask(
      {{"r = prims.convert_element_type.default(row, torch.bfloat16)",
        "c = prims.convert_element_type.default(column, torch.bfloat16)", "seen = aten.le.Tensor(c, r)"},
       512,
       512}));
  // The first queries would see nothing, and so weigh all keys alike.
  EXPECT_TRUE(keeps_mask({window_rule(1000, -8), 264, 256, "-65536.0"}));
}

TEST(MaskRewrites, ABiasThatLargeScoresCouldOutweighIsKept) {
  EXPECT_TRUE(keeps_mask({kCausalRule, 256, 256, "-70000.0"}));
  EXPECT_TRUE(keeps_mask({kCausalRule, 256, 256, "-1e9"}));
  EXPECT_EQ(rewrites_of(MaskedAttention{kCausalRule, 256, 256, "-1e38"}.graph()), "causal-mask");
  EXPECT_EQ(rewrites_of(MaskedAttention{kCausalRule, 256, 256, "-65536.0"}.graph()), "causal-mask");
}

TEST(MaskRewrites, WindowsAndTheOtherCorner) {
  const AttentionCall window = last_call(compiled(MaskedAttention{window_rule(100)}.graph()));
  EXPECT_EQ(std::pair(window.causal, window.window), std::pair(Causal::TopLeft, std::int64_t{100}));
  const AttentionCall later = last_call(compiled(MaskedAttention{window_rule(1000, 200), 56, 256}.graph()));
  EXPECT_EQ(std::pair(later.causal, later.window), std::pair(Causal::BottomRight, std::int64_t{0}));
  EXPECT_EQ(rewrites_of(MaskedAttention{{"seen = aten.ge.Scalar(row, 0)"}}.graph()), "open-mask");
}

TEST(MaskRewrites, PackedSequencesCountOnlyIfThereIsOne) {
  const auto packed = [](int length) {
    return MaskedAttention{
        {fmt::format("place = aten.remainder.Scalar(rows, {})", length), "starts = aten.eq.Scalar(place, 0)",
         "sequence = aten.cumsum.default(starts, 0)", "of_row = aten.index.Tensor(sequence, [row])",
         "of_column = aten.index.Tensor(sequence, [column])", "same = aten.eq.Tensor(of_row, of_column)",
         "causal = aten.le.Tensor(column, row)", "seen = aten.bitwise_and.Tensor(causal, same)"}};
  };
  EXPECT_EQ(rewrites_of(packed(256).graph()), "causal-mask");
  EXPECT_TRUE(keeps_mask(packed(200)));
}

TEST(MaskRewrites, AnExpandedMaskIsPassedUnexpanded) {
  const Graph graph = padded_attention(256).graph();
  const Program program = compiled(graph);
  EXPECT_EQ(rewrites_of(graph), "unexpanded-mask");
  EXPECT_THAT(last_call(program).mask.value().type.strides, ElementsAre(256, 0, 0, 1));
  EXPECT_EQ(find_buffer(program, "mask"), nullptr);
  EXPECT_NE(find_buffer(compiled(graph, {"mask.rewrite=off"}), "mask"), nullptr);

  MaskedAttention both = padded_attention(256);
  both.rule = {"padding = aten.view.default(kept, [2, 1, 1, 256])", "causal = aten.le.Tensor(column, row)",
               "seen = aten.bitwise_and.Tensor(padding, causal)"};
  EXPECT_EQ(rewrites_of(both.graph(), {"*.rewrite=on"}), "");
}

TEST(MaskRewrites, OneDecisionTurnsItOff) {
  const Graph graph = MaskedAttention{.rule = kCausalRule, .backward = true}.graph();
  EXPECT_EQ(rewrites_of(graph), "causal-mask causal-mask");
  EXPECT_EQ(rewrites_of(graph, {"mask.rewrite=off"}), "");
  EXPECT_EQ(rewrites_of(graph, {"*.rewrite=off"}), "");
  EXPECT_EQ(rewrites_of(graph, {"back.rewrite=off"}), "causal-mask");
  EXPECT_EQ(rewrites_of(graph, {"*.rewrite=off", "out.rewrite=on"}), "causal-mask");
  EXPECT_THAT(verdict(graph, {"mask.rewrite=off", "out.rewrite=on"}), HasSubstr("asks the opposite"));
  EXPECT_THAT(verdict(graph, {"q.rewrite=off"}), HasSubstr("has no rewrite"));
}

TEST(MaskRewrites, ADecisionAboutTheMasksKernelBringsItBack) {
  const Graph graph = MaskedAttention{kCausalRule}.graph();
  EXPECT_EQ(rewrites_of(graph, {"seen.memory=global"}), "");
  EXPECT_EQ(compiled(graph, {"mask.block=64"}).launches.at(0).facts.block, 64);
}

TEST(MaskRewrites, WhyGivesTheProofAndTheDecision) {
  const Graph graph = MaskedAttention{kCausalRule}.graph();
  EXPECT_THAT(explain_rewrites(compiled(graph), {"seen"}),
              ElementsAre(AllOf(HasSubstr("causal-mask is made: the mask 'mask' is computed from positions"),
                                HasSubstr("mask.rewrite=off"))));
  EXPECT_THAT(explain(compiled(graph, {"mask.rewrite=off"}), "mask", "out").rewrites,
              ElementsAre(HasSubstr("causal-mask is not made")));
  const std::vector<DecisionInfo> offered = list_decisions(compiled(graph), "mask");
  ASSERT_EQ(offered.size(), 1U);
  EXPECT_EQ(to_string(Decision{offered[0].key, offered[0].effective}), "mask.rewrite=on");
}

}  // namespace
}  // namespace fusescope::testing
