#include "tests/support/partial_writes.h"

#include <gmock/gmock.h>

#include "engine/explain/explain.h"
#include "engine/memory/verifier.h"

namespace fusescope::testing {
namespace {

using ::testing::HasSubstr;

std::int64_t generated_bytes(const Program& program) {
  std::int64_t bytes = 0;
  for (const Launch& launch : program.launches)
    bytes += launch.facts.library.empty() ? launch.facts.bytes : 0;
  return bytes;
}

std::int64_t copy_launches(const Program& program) {
  return std::ranges::count_if(program.launches,
                               [](const Launch& launch) { return launch.facts.kind == "copy"; });
}

TEST(PartialWrites, MoveOnlyWhatChanges) {
  const std::pair<std::string, std::int64_t> cases[]{
      {"kv_one_token", 2 * 16384 + 8}, {"kv_static_slice", 2 * 16384}, {"table_rows_add", 3 * 32768 + 512}};
  for (const auto& [name, bytes] : cases) {
    const Graph graph = data_graph("faults/" + name);
    const Program program = compiled(graph);
    ASSERT_EQ(program.launches.size(), 1U) << name;
    EXPECT_EQ(program.launches[0].facts.bytes, bytes) << name;
    EXPECT_EQ(program.peak_bytes, 0) << name;
    EXPECT_EQ(program.launches[0].facts.knobs().at(Knob::Vector) * size_of(graph[graph.inputs[0]].type.dtype),
              16);
  }
}

TEST(PartialWrites, FuseWithTheirValuesAndAreReadInTheInput) {
  const Graph graph = decode_graph();
  const Program program = compiled(graph);
  EXPECT_EQ(program.launches.size(), 3U);
  EXPECT_EQ(overwritten_by(program, "new_keys"), "keys");
  EXPECT_EQ(overwritten_by(program, "new_values"), "values");
  EXPECT_EQ(overwritten_by(program, "rotated"), "no buffer");
  EXPECT_LT(generated_bytes(program), 1024);
  EXPECT_EQ(overwritten_inputs(program).size(), 2U);
  EXPECT_TRUE(explain(program, "keys", "new_keys").same_memory);
  EXPECT_EQ(overwritten_by(compiled(graph, {"rotated.fuse=off"}), "rotated"), "nothing");
}

TEST(PartialWrites, FollowViewsAndEachOther) {
  const Graph graph = stacked_cache_graph();
  const Program program = compiled(graph);
  EXPECT_EQ(program.launches.size(), 4U);
  EXPECT_EQ(generated_bytes(program), 8 + 2 * 4 * (32 + 48));
}

TEST(PartialWrites, CopyABaseThatMustStay) {
  const Graph graph = added_rows_graph("bf16");
  const Program program = compiled(graph);
  EXPECT_EQ(program.launches.size(), 2U);
  EXPECT_EQ(overwritten_by(program, "y"), "y#start");
  EXPECT_EQ(program.arena_bytes, 50 * 24 * 2);
  EXPECT_THAT(explain(program, "x", "y").memory, HasSubstr("not donated"));
  EXPECT_THAT(verdict(graph, {"y.inplace=x"}), HasSubstr("rule: not-donated"));
  EXPECT_THAT(verdict(graph, {"y.inplace=g"}), HasSubstr("changes only a part of 'x'"));

  const Program donated = compiled(graph, {"x.donate=on"});
  EXPECT_EQ(donated.launches.size(), 1U);
  EXPECT_EQ(overwritten_by(donated, "y"), "x");
  EXPECT_EQ(copy_launches(compiled(graph, {"x.donate=on", "y.inplace=off"})), 1);
}

TEST(PartialWrites, OverwriteAComputedBaseThatIsDeadAfterwards) {
  const Graph graph = graph_of(R"(a: "f32[64, 8]", b: "f32[8, 32]", v: "f32[2, 32]", rows: "i64[2]")",
                               {"m = aten.mm.default(a, b)", "added = aten.index_add.default(m, 0, rows, v)",
                                "y = aten.slice_scatter.default(added, v, 0, 4, 6)"},
                               "y");
  const Program program = compiled(graph);
  EXPECT_EQ(overwritten_by(program, "added"), "m");
  EXPECT_EQ(overwritten_by(program, "y"), "added");
  EXPECT_THAT(explain(program, "added", "y").kernel, HasSubstr("has to be in memory first"));
}

TEST(PartialWrites, FollowEachOtherInOneCall) {
  const Graph graph =
      graph_of(R"(x: "f32[64, 8]", at: "i64[4, 8]", v: "f32[4, 8]")",
               {"y = aten.scatter_reduce_.two(x, 0, at, v, 'amax', include_self = False)"}, "");
  EXPECT_LT(compiled(graph).peak_bytes, 64 * 8 * 4);
}

TEST(PartialWrites, WidenOnlyTheRowsThatChange) {
  const Graph graph = graph_of(R"(table: "bf16[500000, 128]", rows: "i64[64]", g: "bf16[64, 128]")",
                               {"y = aten.index_add_.default(table, 0, rows, g)"}, "");
  EXPECT_LT(generated_bytes(compiled(graph)), 16 * 64 * 128 * 2);
}

TEST(PartialWrites, RunAfterTheReadersOfTheOldValue) {
  const Graph graph = rows_put_back_graph();
  EXPECT_EQ(copy_launches(compiled(graph)), 0);
  const Graph in_one = graph_of(R"(x: "f32[64, 64]")",
                                {"row = aten.select.int(x, 0, 3)", "add_ = aten.add_.Tensor(row, 1)"}, "");
  EXPECT_EQ(generated_bytes(compiled(in_one)), 2 * 64 * 4);
}

TEST(PartialWrites, LeaveAnInputAloneWhenToldTo) {
  const Graph graph = decode_graph();
  const Program program = compiled(graph, {"new_keys.inplace=off"});
  EXPECT_EQ(copy_launches(program), 2);
  EXPECT_EQ(overwritten_by(program, "new_keys#landed"), "keys");
  EXPECT_EQ(overwritten_by(compiled(graph, {"copy_.inplace=off"}), "new_keys#landed"), "keys");
  EXPECT_EQ(overwritten_by(program, "new_values"), "values");
}

TEST(PartialWrites, HaveStepsThatCannotBeStored) {
  const Graph graph = decode_graph();
  for (const char* decision : {"new_keys#scatter.fuse=off", "new_keys#scatter.memory=global"})
    EXPECT_THAT(verdict(graph, {decision}), HasSubstr("is a step of 'new_keys'"));
  EXPECT_EQ(verdict(graph, {"*.fuse=off", "*.memory=global"}), "accepted");
}

TEST(PartialWrites, NeedNoWideTableForAFewRowsAmongZeros) {
  const Graph graph = graph_of(R"(g: "bf16[512, 256]", ids: "i64[512]")",
                               {"wide = prims.convert_element_type.default(g, torch.float32)",
                                "zeros = aten.full.default([32000, 256], 0, dtype = torch.float32)",
                                "sums = aten.index_put.default(zeros, [ids], wide, True)",
                                "y = prims.convert_element_type.default(sums, torch.bfloat16)"},
                               "y");
  const Program program = compiled(graph);
  EXPECT_EQ(overwritten_by(program, "wide"), "no buffer");
  EXPECT_LT(program.peak_bytes, 32000 * 256 * 2 + (1 << 20));
}

TEST(PartialWrites, FillLargeTablesOneAtATime) {
  const Graph graph =
      graph_of(R"(g: "f32[65536, 128]", a: "i64[65536]", b: "i64[65536]")",
               {"zeros = aten.full.default([100000, 128], 0, dtype = torch.float32)",
                "x = aten.index_add.default(zeros, 0, a, g)", "y = aten.index_add.default(zeros, 0, b, g)"},
               "x, y");
  EXPECT_THAT(explain(compiled(graph), "x", "y").kernel, HasSubstr("which L2 cannot hold"));
}

TEST(PartialWrites, AreRefusedByTheVerifierAwayFromTheirBase) {
  const Graph graph = added_rows_graph("f32");
  Program program = compiled(graph);
  const auto result = std::ranges::find(program.buffers, "y", &Buffer::name);
  result->inplace_of.reset();
  result->offset = 1 << 16;
  program.arena_bytes = 1 << 17;
  EXPECT_THAT([&] { verify(graph, program); },
              ::testing::ThrowsMessage<InternalError>(HasSubstr("where the rest is not")));
}

}  // namespace
}  // namespace fusescope::testing
