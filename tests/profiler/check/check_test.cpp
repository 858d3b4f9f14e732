#include "profiler/check/check.h"
#include "engine/reference/gpu_source.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>

#include "engine/compile.h"
#include "engine/graph/builder.h"
#include "engine/reference/steps.h"
#include "engine/support/error.h"
#include "profiler/emulator/emulator.h"
#include "tests/profiler/check/checking.h"
#include "tests/support/graphs.h"

#ifdef FUSESCOPE_HAS_CUDA
#include "profiler/cuda/gpu.h"
#include "profiler/runtime/cuda/gpus.h"
#include "profiler/runtime/cuda/nvrtc.h"
#include "tests/support/load_graph.h"
#endif

namespace fusescope {
namespace {

using testing::checked;
using testing::compiled;
using ::testing::Contains;
using testing::failures;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::StartsWith;

// ---- Faults ----

class Check : public ::testing::Test {
 protected:
  BufferId buffer(const std::string& name) const {
    const std::vector<BufferId> ids = program.buffers.ids();
    return ids.at(std::ranges::find(ids, name, [&](BufferId id) { return program.buffers[id].name; }) -
                  ids.begin());
  }
  int writer(const std::string& name) const { return program.buffers[buffer(name)].first; }

  /// Adds 1 to one element of `name`, just after the launch that writes `after`.
  CheckReport with_change(const std::string& name, int element, const std::string& after) {
    return checked(*device, graph, program, {},
                   [&](LoadedProgram& loaded, int launch) {
                     if (launch == writer(after))
                       reinterpret_cast<float*>(loaded.address(buffer(name)))[element] += 1;
                   })
        .report;
  }

  std::unique_ptr<Device> device = open_emulator();
  Graph graph = parse_graph(R"(class <lambda>(torch.nn.Module):
    def forward(self, x: "f32[5003][1]cpu", y: "f32[5003][1]cpu"):
        a: "f32[5003][1]cpu" = torch.ops.aten.sin.default(x)
        b: "f32[5003][1]cpu" = torch.ops.aten.mul.Tensor(a, y)
        c: "f32[5003][1]cpu" = torch.ops.aten.sub.Tensor(b, a)
        return (c, None, b)
)",
                            "chain.py");
  Program program = compiled(graph, {"*.fuse=off", "*.inplace=off"});
};

TEST_F(Check, PassesACorrectProgram) {
  const CheckReport report = checked(*device, graph, program).report;
  EXPECT_EQ(report.status, CheckStatus::Passed);
  std::vector<std::string> names;
  for (const Comparison& comparison : report.comparisons) names.push_back(comparison.name);
  EXPECT_THAT(names, ::testing::ElementsAre("a", "b", "c", "output.0", "output.2"));
}

TEST_F(Check, BlamesOnlyTheKernelThatWasWrong) {
  const CheckReport report = with_change("a", 77, "a");
  EXPECT_EQ(report.status, CheckStatus::Failed);
  EXPECT_THAT(failures(report), ::testing::ElementsAre(StartsWith("a: [77] is ")));
  EXPECT_EQ(report.comparisons[0].launch, writer("a"));
  EXPECT_EQ(report.comparisons[0].wrong, 1);
}

TEST_F(Check, CatchesASkippedTailEvenOverARightResult) {
  const Inputs inputs(*device, graph, 0);
  const Storage storage(*device, std::array<const Program*, 1>{&program});
  const auto check = [&] {
    LoadedProgram loaded(*device, graph, program, storage);
    return check_program(loaded, inputs).report;
  };
  ASSERT_EQ(check().status, CheckStatus::Passed);
  --std::get<KernelCall>(program.launches[writer("b")].work).grid;
  EXPECT_THAT(failures(check()),
              ::testing::ElementsAre(::testing::AllOf(StartsWith("b: "), HasSubstr("is NaN, expected"),
                                                      HasSubstr("which the relative L2 leaves out"))));
}

TEST_F(Check, CatchesAClobberedBufferAtItsReader) {
  EXPECT_THAT(failures(with_change("a", 5, "b")), ::testing::ElementsAre(StartsWith("c: [5] is ")));
}

TEST_F(Check, CatchesABadMemoryPlan) {
  program.buffers[buffer("b")].offset = program.buffers[buffer("a")].offset;
  EXPECT_THAT(failures(checked(*device, graph, program).report), Contains(StartsWith("c: ")));
}

TEST_F(Check, CatchesAClobberedOutput) {
  EXPECT_THAT(failures(with_change("b", 9, "c")), ::testing::ElementsAre(StartsWith("output.2: [9] is ")));
}

TEST_F(Check, CatchesSwappedOutputs) {
  std::swap(program.outputs[0], program.outputs[2]);
  EXPECT_THAT(failures(checked(*device, graph, program).report),
              ::testing::ElementsAre(StartsWith("output.0"), StartsWith("output.2")));
}

TEST_F(Check, CatchesAWrittenInputUnlessItIsDonated) {
  EXPECT_THAT(failures(with_change("x", 0, "c")),
              ::testing::ElementsAre(StartsWith("input.x: the run wrote to this input")));
  program.buffers[buffer("x")].donated = true;
  EXPECT_THAT(failures(with_change("x", 0, "c")), IsEmpty());
}

TEST_F(Check, TriesEqualKernelsOnOtherInputsOnce) {
  graph =
      testing::graph_of(R"(x: "f32[64]")", {"a = aten.sin.default(x)", "b = aten.sin.default(a)"}, "a, b");
  program = compiled(graph, {"*.fuse=off", "*.inplace=off"});
  std::array<int, 2> runs{};
  const CheckReport report =
      checked(*device, graph, program, {}, [&](LoadedProgram&, int launch) { ++runs.at(launch); }).report;
  EXPECT_EQ(report.status, CheckStatus::Passed);
  EXPECT_GT(runs[0], 1);
  EXPECT_EQ(runs[1], 1);
  EXPECT_EQ(report.comparisons.at(1).input_sets, runs[0]);
}

TEST_F(Check, NamesNoLaunchForAResultThatNoneWrites) {
  graph = testing::graph_of(R"(x: "f32[0]")", {"y = aten.sin.default(x)"}, "y");
  program = compiled(graph);
  ASSERT_THAT(program.launches, IsEmpty());
  EXPECT_EQ(checked(*device, graph, program).report.comparisons.at(0).launch, std::nullopt);
}

TEST_F(Check, TakesBackWhatItSaved) {
  program = compiled(graph, {"a.memory=global"});
  StoredTensors data = parse_safetensors(checked(*device, graph, program).saved, "saved");
  using ::testing::Key;
  ASSERT_THAT(data, ::testing::ElementsAre(Key("input.x"), Key("input.y"), Key("output.0"), Key("output.2"),
                                           Key("value.a")));
  const CheckReport again = checked(*device, graph, program, data).report;
  EXPECT_EQ(again.status, CheckStatus::Passed);
  EXPECT_EQ(std::ranges::count(again.comparisons, "data", &Comparison::against), 3);

  data["output.0"] = data["output.2"];
  EXPECT_THAT(failures(checked(*device, graph, program, data).report),
              ::testing::ElementsAre(StartsWith("output.0: the relative L2 error is")));

  data.erase("input.y");
  const CheckReport partial = checked(*device, graph, program, data).report;
  EXPECT_EQ(partial.status, CheckStatus::Partial);
  EXPECT_THAT(partial.notes, Contains(HasSubstr("seeded values: output.0, output.2")));
}

TEST_F(Check, LeavesOutOpaqueOpsAndSaysSo) {
  graph = parse_graph(R"(class <lambda>(torch.nn.Module):
    def forward(self, x: "f32[50][1]cpu"):
        a: "f32[50][1]cpu" = torch.ops.mine.mystery.default(x)
        b: "f32[50][1]cpu" = torch.ops.aten.log.default(a)
        return (b,)
)",
                      "opaque.py");
  const CheckReport report = checked(*device, graph, compiled(graph, {})).report;
  EXPECT_EQ(report.status, CheckStatus::Partial);
  EXPECT_THAT(report.notes, Contains(HasSubstr("mystery")));
  EXPECT_EQ(report.comparisons.at(0).nan_share, 0);
}

TEST_F(Check, RefusesABadIndexBeforeAKernelMeetsIt) {
  graph = parse_graph(R"(class <lambda>(torch.nn.Module):
    def forward(self, x: "f32[4][1]cpu", i: "i64[1][1]cpu"):
        picked: "f32[1][1]cpu" = torch.ops.aten.gather.default(x, 0, i)
        return (picked,)
)",
                      "gather.py");
  const StoredTensors data{{"input.i", {DType::I64, {1}, std::string("\4\0\0\0\0\0\0\0", 8)}}};
  EXPECT_THAT([&] { checked(*device, graph, compiled(graph, {}), data); },
              ::testing::ThrowsMessage<UserError>(HasSubstr("gather.py:3: 'picked' gets the index 4")));
}

#ifdef FUSESCOPE_HAS_CUDA
TEST(ReferenceKernels, CompileForAGpu) {
  ASSERT_THAT(reference::gpu_kernel_names(), Contains("reference_tiled_matmul"));
  for (const std::string& name : reference::gpu_kernel_names())
    EXPECT_THAT(compile_source(reference::gpu_source({name}), Target{}.architecture).image, HasSubstr(name));
}
#endif

// ---- Every op on every device ----

constexpr std::array kDTypes{DType::Bool, DType::U8,  DType::I8,  DType::U16,    DType::I16,
                             DType::U32,  DType::I32, DType::U64, DType::I64,    DType::F16,
                             DType::BF16, DType::F32, DType::F64, DType::F8E4M3, DType::F8E5M2};

/// Values at which ops tend to go wrong, as they are stored.
std::vector<std::string> special_values(DType dtype) {
  std::vector<std::string> values;
  const auto add = [&](const auto& number) {
    alignas(8) std::array<char, 8> bytes{};
    store(reference::Elements{bytes.data(), dtype, false}, 0, number);
    values.emplace_back(bytes.data(), size_of(dtype));
  };
  if (is_float(dtype)) {
    const reference::FloatFormat format = reference::format_of(dtype);
    for (const double size : {0.0,
                              format.least_normal / 4,
                              format.least_normal,
                              1e-3,
                              0.3,
                              0.5,
                              1.0,
                              1 + format.ulp,
                              1.5,
                              2.0,
                              2.5,
                              3.0,
                              7.1,
                              20.0,
                              88.5,
                              100.0,
                              255.0,
                              1e4,
                              3e9,
                              format.most,
                              reference::infinity()}) {
      add(reference::exactly(size));
      add(reference::exactly(-size));
    }
    add(reference::exactly(reference::not_a_number()));
  } else {
    const reference::Unsigned top = 1ULL << (8 * size_of(dtype) - 1);
    for (const reference::Unsigned size : {0ULL, 1ULL, 2ULL, 3ULL, 7ULL, 100ULL, top / 3, top - 1, top}) {
      add(reference::Whole{static_cast<reference::Int>(size), 0});
      add(reference::Whole{static_cast<reference::Int>(-size), 0});
    }
  }
  return values;
}

class OnEachDevice : public ::testing::TestWithParam<std::tuple<std::string, DType>> {
 protected:
  void SetUp() override {
    build.begin_call({.name = "call"});
    if (std::get<0>(GetParam()) == "emulator") {
      device = open_emulator();
      return;
    }
#ifdef FUSESCOPE_HAS_CUDA
    if (const std::string why = why_no_gpu(0); !why.empty()) GTEST_SKIP() << why;
    device = open_gpu(0, no_peers());
#else
    GTEST_SKIP() << "built without CUDA";
#endif
  }

  /// Three inputs, of which the first two hold every pair of special values.
  std::vector<NodeId> special_inputs() {
    const std::vector<std::string> values = special_values(dtype);
    const std::size_t count = values.size();
    const Shape shape{static_cast<std::int64_t>(count * count)};
    std::vector<NodeId> inputs;
    for (std::size_t operand = 0; operand < 3; ++operand) {
      inputs.push_back(build.input("x" + std::to_string(operand), contiguous(dtype, shape)));
      StoredTensor& tensor = data[input_key(build.graph()[inputs.back()])] = {dtype, shape};
      for (std::size_t i = 0; i < count * count; ++i) {
        tensor.bytes += values[std::array{i / count, i % count, (i / count * 3 + i) % count}[operand]];
      }
    }
    return inputs;
  }

  /// Each op that takes the dtype, on the first of `x`.
  std::vector<NodeId> every_op(const std::vector<NodeId>& x) {
    std::vector<NodeId> results;
    for (const PointwiseInfo& op : pointwise_ops()) {
      if (op.rule == TypeRule::Cast) continue;
      std::vector<Operand> operands(x.begin(), x.begin() + op.arity);
      if (op.rule == TypeRule::Select) operands[0] = build.cast(x[0], DType::Bool);
      try {
        results.push_back(build.pointwise(op.id, operands));
      } catch (const UserError&) {
        EXPECT_TRUE(dtype == DType::Bool || op.rule == TypeRule::Integer) << op.name;
      }
    }
    for (const DType to : kDTypes) results.push_back(build.cast(x[0], to));
    return results;
  }

  void expect_agreement(const std::vector<NodeId>& outputs, const std::vector<std::string>& decisions = {}) {
    const Graph graph = GraphBuilder(build).finish({outputs.begin(), outputs.end()}, {});
    const CheckReport report =
        checked(*device, graph, compile(graph, testing::schedule_of(decisions), device->info().target), data)
            .report;
    EXPECT_THAT(failures(report), IsEmpty());
    EXPECT_GE(report.comparisons.size(), outputs.size());
  }

  const DType dtype = std::get<1>(GetParam());
  std::unique_ptr<Device> device;
  GraphBuilder build;
  StoredTensors data;
};

TEST_P(OnEachDevice, EveryPointwiseOpAgreesOnSpecialValues) { expect_agreement(every_op(special_inputs())); }

class FloatsOnEachDevice : public OnEachDevice {};

// Computed operands have ranges, which must hold what a kernel gets with either way of rounding.
TEST_P(FloatsOnEachDevice, EveryPointwiseOpAgreesOnComputedValues) {
  const std::vector<NodeId> x = special_inputs();
  const std::vector<NodeId> results = every_op(
      {build.pointwise(Pointwise::Mul, {x[0], x[2]}), build.pointwise(Pointwise::Div, {x[1], 3.0}), x[2]});
  expect_agreement(results);
  if (is_half(dtype)) expect_agreement(results, {"*.rounding=eager"});
}

TEST_P(FloatsOnEachDevice, ReductionsAndMatmulsAgree) {
  const NodeId a = build.input("a", contiguous(dtype, {2, 70, 301}));
  const NodeId b = build.input("b", contiguous(dtype, {2, 131, 301}));
  std::vector<NodeId> results{build.matmul(a, build.transpose(b, 1, 2))};
  for (const Reduction reduction :
       {Reduction::Sum, Reduction::Mean, Reduction::Prod, Reduction::Max, Reduction::Min}) {
    for (const int axis : {1, 2}) results.push_back(build.reduce(reduction, a, {axis}, false, dtype));
  }
  expect_agreement(results);
}

std::string case_name(const ::testing::TestParamInfo<OnEachDevice::ParamType>& test) {
  return std::get<0>(test.param) + "_" + std::string(name_of(std::get<1>(test.param)));
}

INSTANTIATE_TEST_SUITE_P(All, OnEachDevice,
                         ::testing::Combine(::testing::Values("emulator", "gpu"),
                                            ::testing::ValuesIn(kDTypes)),
                         case_name);
INSTANTIATE_TEST_SUITE_P(All, FloatsOnEachDevice,
                         ::testing::Combine(::testing::Values("emulator", "gpu"),
                                            ::testing::Values(DType::F16, DType::BF16, DType::F32,
                                                              DType::F64)),
                         case_name);

}  // namespace
}  // namespace fusescope
