#include "engine/reference/slabs.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <utility>

#include "profiler/emulator/emulator.h"
#include "tests/profiler/check/checking.h"
#include "tests/support/graphs.h"

namespace fusescope {
namespace {

/// Counts the memory that the reference holds.
class WatchedMachine final : public ReferenceMachine {
 public:
  std::shared_ptr<std::byte> allocate(std::int64_t bytes) override {
    peak = std::max(peak, held_ += bytes);
    const std::shared_ptr<std::byte> memory = host_->allocate(bytes);
    return {memory.get(), [this, memory, bytes](std::byte* /*first*/) { held_ -= bytes; }};
  }
  void download(std::span<std::byte> to, const std::byte* from) override { host_->download(to, from); }
  void run(reference::Step step) override { host_->run(step); }

  std::int64_t peak = 0;

 private:
  std::unique_ptr<ReferenceMachine> host_ = make_host_machine();
  std::int64_t held_ = 0;
};

struct SlabCase {
  const char* name;
  std::string parameters;
  std::vector<std::string> statements;
  std::string results;
};

const std::array kSlabCases{
    SlabCase{"RowsOfLogits", R"(x: "bf16[64, 1000]")", {"y = aten.logsumexp.default(x, [1])"}, "y"},
    SlabCase{"OneLongRow", R"(x: "f32[1, 60000]")", {"y = aten._softmax.default(x, 1, False)"}, "y"},
    SlabCase{"RowsThenColumns",
             R"(x: "f32[256, 256]")",
             {"y = aten._softmax.default(x, 1, False)", "z = aten.sum.dim_IntList(y, [0])"},
             "y, z"},
    SlabCase{"Matmul", R"(a: "f32[256, 8]", b: "f32[8, 256]")", {"y = aten.mm.default(a, b)"}, "y"},
    SlabCase{"Lookup", R"(w: "f32[50, 128]", i: "i64[2000]")", {"y = aten.embedding.default(w, i)"}, "y"},
    SlabCase{"ScatterIntoOneLine",
             R"(x: "f32[60000]", i: "i64[500]", v: "f32[500]")",
             {"y = aten.scatter_add.default(x, 0, i, v)"},
             "y"},
    SlabCase{"Convolution",
             R"(x: "f32[64, 2, 16, 16]", w: "f32[4, 2, 1, 1]")",
             {"y = aten.convolution.default(x, w, None, [1, 1], [0, 0], [1, 1], False, [0, 0], 1)"},
             "y"},
    SlabCase{"AttentionOfGroupedHeads",
             R"(q: "bf16[2, 8, 48, 8]", k: "bf16[2, 4, 48, 8]", v: "bf16[2, 4, 48, 8]")",
             {"y = aten.scaled_dot_product_attention.default(q, k, v, None, 0.0, True, enable_gqa = True)"},
             "y"}};

class SlabBudget : public ::testing::TestWithParam<SlabCase> {};

TEST_P(SlabBudget, HoldsAndTheSameElementIsWrong) {
  constexpr std::int64_t kBudget = 400'000;
  const Graph graph = testing::graph_of(GetParam().parameters, GetParam().statements, GetParam().results);
  const auto device = open_emulator();
  const Inputs inputs(*device, graph, 0);
  const auto known = [&](NodeId id) -> std::optional<reference::Value> {
    if (graph[id].op != Op::Input) return std::nullopt;
    return reference::Value{inputs.original(id), graph[id].type};
  };
  std::vector<NodeId> outputs;
  for (const std::optional<NodeId>& output : graph.outputs) outputs.push_back(output.value());

  WatchedMachine unlimited;
  const std::vector<reference::Value> whole = reference::interpret(unlimited, graph, outputs, known);
  ASSERT_GT(unlimited.peak, 2 * kBudget);
  std::vector<reference::Value> actual;
  for (const reference::Value& each : whole) {
    actual.push_back(reference::packed(unlimited, each, false));
    const std::int64_t count = element_count(each.type);
    for (const std::int64_t index : {count - 1, count * 5 / 7}) {
      reference::copy(unlimited, element_at(actual.back(), reference::place_of(index, each.type.shape)),
                      reference::full(unlimited, each.type.dtype, {}, 99.0));
    }
  }

  WatchedMachine limited;
  const std::vector<reference::Difference> differences =
      reference::Expectation(limited, graph, outputs, known, {}, kBudget).compare(actual);
  EXPECT_LE(limited.peak, kBudget);
  for (std::size_t i = 0; i < whole.size(); ++i) {
    const reference::Difference at_once = reference::compare(unlimited, actual[i], whole[i]);
    EXPECT_EQ(differences[i].wrong, 2);
    EXPECT_EQ(differences[i].first_wrong, at_once.first_wrong);
    EXPECT_NEAR(differences[i].relative_l2, at_once.relative_l2, 1e-9 * at_once.relative_l2);
  }
}

INSTANTIATE_TEST_SUITE_P(Ops, SlabBudget, ::testing::ValuesIn(kSlabCases),
                         [](const auto& each) { return each.param.name; });

TEST(WeightGradients, MayRoundTheirPartsButNotLoseOne) {
  constexpr int kBatch = 32;
  const Graph graph = testing::graph_of(
      fmt::format(R"(g: "bf16[{0}, 8, 16, 16]", x: "bf16[{0}, 8, 16, 16]", w: "bf16[8, 8, 1, 1]")", kBatch),
      {"r = aten.convolution_backward.default(g, x, w, [0], [1, 1], [0, 0], [1, 1], False, [0, 0], 1, "
       "[False, True, False])",
       "y = r[1]"},
      "y");
  const auto device = open_emulator();
  ReferenceMachine& machine = device->reference();
  const Inputs inputs(*device, graph, 0);
  const auto input = [&](NodeId id) { return reference::Value{inputs.original(id), graph[id].type}; };
  const auto known = [&](NodeId id) {
    return graph[id].op == Op::Input ? std::optional(input(id)) : std::nullopt;
  };
  const auto image = [&](int operand, int index) {
    return reshaped_in_place(sliced(input(graph.inputs[operand]), 0, index, 1), {8, 256}).value();
  };
  const reference::Expectation expected(machine, graph, {graph.outputs[0].value()}, known);
  const auto wrong_after = [&](int images) {
    const reference::Value total =
        reference::packed(machine, reference::full(machine, DType::BF16, {8, 8}, 0.0), false);
    for (int i = 0; i < images; ++i) {
      const reference::Value part = reference::matmul(machine, image(0, i), permuted(image(1, i), {1, 0}));
      reference::assign(machine, total, Pointwise::Add, DType::BF16, {total, part});
    }
    return expected.compare({reshaped_in_place(total, {8, 8, 1, 1}).value()})[0].wrong;
  };
  EXPECT_EQ(wrong_after(kBatch), 0);
  EXPECT_GT(wrong_after(kBatch - 1), 64 / 4);
}

/// A check with small slabs, no copies, and inputs that are seeded again.
class TightCheck : public ::testing::Test {
 protected:
  CheckReport check(const std::vector<std::string>& decisions, const testing::Tampered::Change& change = {},
                    const StoredTensors& data = {}) {
    program = testing::compiled(graph, decisions);
    Inputs inputs(*device, graph, 0, data.empty() ? "" : to_safetensors(data), data.empty() ? "" : "data");
    inputs.leave_device();
    const Storage storage(*device, std::array{&std::as_const(program)});
    testing::Tampered tampered(*device, graph, program, storage);
    tampered.change = change;
    return check_program(tampered, inputs, {.memory = {.keeps_copies = false, .slab_bytes = 8192}}).report;
  }

  /// Adds 1 to an element of `name`, just after the launch that writes `after`.
  std::vector<std::string> failures_with_change(const std::string& name, const std::string& after) {
    return testing::failures(check({"*.fuse=off", "*.inplace=off"}, [&](LoadedProgram& loaded, int launch) {
      const auto id = static_cast<BufferId>(testing::find_buffer(program, name) - &*program.buffers.begin());
      if (launch == testing::find_buffer(program, after)->first)
        reinterpret_cast<float*>(loaded.address(id))[777] += 1;
    }));
  }

  std::unique_ptr<Device> device = open_emulator();
  Graph graph = testing::graph_of(
      R"(x: "f32[1001]")",
      {"a = aten.sin.default(x)", "b = aten.sin.default(a)", "c = aten.sub.Tensor(b, a)"}, "b, c");
  Program program;
};

TEST_F(TightCheck, PassesLaunchesThatWorkInPlaceAndStillTriesOtherInputs) {
  const CheckReport report = check({"*.fuse=off", "x.donate=on"});
  ASSERT_EQ(testing::overwritten_by(program, "a"), "x");
  EXPECT_EQ(report.status, CheckStatus::Passed);
  EXPECT_GT(report.comparisons.at(0).input_sets, 1);
}

TEST_F(TightCheck, NamesTheWrongElement) {
  EXPECT_THAT(failures_with_change("a", "a"), ::testing::ElementsAre(::testing::StartsWith("a: [777] is ")));
}

TEST_F(TightCheck, FindsWhatWasOverwritten) {
  using ::testing::Contains;
  using ::testing::StartsWith;
  EXPECT_THAT(failures_with_change("a", "b"),
              Contains(StartsWith("a: this operand was overwritten by the launch")));
  EXPECT_THAT(failures_with_change("x", "c"), Contains(StartsWith("input.x: the run wrote to this input")));
  graph = testing::graph_of(R"(x: "f32[1001]")",
                            {"a = aten.sin.default(x)", "b = aten.sin.default(a)", "c = aten.sin.default(b)"},
                            "a, c");
  EXPECT_THAT(failures_with_change("a", "c"), Contains(StartsWith("output.0: it was overwritten")));
}

TEST_F(TightCheck, StopsAtABadIndexBeforeAKernelReadsIt) {
  graph = testing::graph_of(R"(w: "f32[4, 512]", i: "i64[2]")", {"y = aten.embedding.default(w, i)"}, "y");
  const std::array<std::int64_t, 2> indices{1, 9};
  const StoredTensors data{
      {"input.i",
       {DType::I64, {2}, std::string(reinterpret_cast<const char*>(indices.data()), sizeof(indices))}}};
  EXPECT_THROW(
      check({}, [](LoadedProgram&, int) { ADD_FAILURE() << "a kernel ran"; }, data), reference::IndexError);
}

}  // namespace
}  // namespace fusescope
