#include "profiler/results/capacity.h"

#include <gmock/gmock.h>

#include <array>
#include <cstdlib>

#include "profiler/check/check.h"
#include "profiler/emulator/emulator.h"
#include "tests/support/graphs.h"

namespace fusescope {
namespace {

Graph sine_of_negation(const std::string& type) {
  return testing::graph_of(fmt::format("x: \"{}\"", type),
                           {"n = aten.neg.default(x)", "y = aten.sin.default(n)"}, "y");
}

std::string refusal_by(const DeviceInfo& device, const Graph& graph) {
  try {
    require_capacity(graph, testing::compiled(graph), device);
    return "accepted";
  } catch (const UserError& error) {
    return error.what();
  }
}

TEST(Capacity, APlanThatFitsIsAcceptedHoweverLittleItLeaves) {
  const DeviceInfo gpu{.name = "small GPU", .is_gpu = true, .memory_bytes = std::int64_t{8} << 30};
  EXPECT_EQ(refusal_by(gpu, sine_of_negation("f32[30000, 32768]")), "accepted");
  EXPECT_EQ(
      refusal_by(gpu, sine_of_negation("f32[32768, 32768]")),
      "test.fx.txt is too large for the small GPU: it needs at least 8.2 GiB of memory (4.0 GiB for its "
      "inputs, 4.0 GiB for the plan and 256.0 MiB for the check), and there is 8.0 GiB. Take one kernel with "
      "--only NODE, or shrink symbolic sizes with --dim NAME=SIZE, or a graph without annotations with "
      "--input NAME=TYPE. `fusescope plan --set` shows what a decision does to memory, with no run.");
}

TEST(Capacity, CopiesAreKeptOnlyWhereThereIsRoom) {
  const Graph graph = sine_of_negation("f32[16384, 16384]");
  const auto with = [&](std::int64_t gibibytes) {
    return check_memory(graph, testing::compiled(graph), {.is_gpu = true, .memory_bytes = gibibytes << 30});
  };
  EXPECT_TRUE(with(80).keeps_copies);
  EXPECT_FALSE(with(4).keeps_copies);
  EXPECT_LE(with(4).slab_bytes + with(4).spare_bytes, 0x1p31);
}

TEST(Capacity, OnlyAUsersKernelMustHaveRoomForOtherInputs) {
  constexpr double kTensor = 4096;
  const Graph graph = sine_of_negation("f32[1024]");
  Program program = testing::compiled(graph);
  const double generated = requirements_of(graph, program, {}).bytes();
  const DeviceInfo gpu{.is_gpu = true, .memory_bytes = static_cast<std::int64_t>(generated + kTensor)};
  EXPECT_EQ(why_too_large(graph, program, gpu, {}), "");
  program.launches.back().facts.is_own = true;
  EXPECT_EQ(requirements_of(graph, program, gpu).bytes(), generated + 4 * kTensor);
  EXPECT_NE(why_too_large(graph, program, gpu, {}), "");
}

TEST(Capacity, AGeneratedKernelSkipsOtherInputsThatHaveNoRoom) {
  const Graph graph = sine_of_negation("f32[1024]");
  const Program program = testing::compiled(graph);
  const auto device = open_emulator();
  const Inputs inputs(*device, graph, 0, "", "");
  const Storage storage(*device, std::array{&program});
  LoadedProgram loaded(*device, graph, program, storage);
  const auto sets_with = [&](double spare_bytes) {
    const CheckReport report = check_program(loaded, inputs, {.budget = {.spare_bytes = spare_bytes}}).report;
    EXPECT_EQ(report.status, CheckStatus::Passed);
    return report.comparisons.at(0).input_sets;
  };
  EXPECT_EQ(sets_with(16383), 1);
  EXPECT_GT(sets_with(16384), 1);
}

TEST(Capacity, OnlyTheEmulatorRefusesLongWorkAndTheUserMayInsist) {
  const Graph product = testing::graph_of(R"(x: "f32[4096, 4096]")", {"y = aten.mm.default(x, x)"}, "y");
  const DeviceInfo emulator{.name = "emulator"};
  EXPECT_EQ(refusal_by({.is_gpu = true}, product), "accepted");
  EXPECT_THAT(
      refusal_by(emulator, product),
      ::testing::ContainsRegex("about 5 minutes, and the limit is 2 minutes.*FUSESCOPE_EMULATOR_MINUTES"));
  setenv("FUSESCOPE_EMULATOR_MINUTES", "10", 1);
  EXPECT_EQ(refusal_by(emulator, product), "accepted");
  setenv("FUSESCOPE_EMULATOR_MINUTES", "soon", 1);
  EXPECT_THAT(refusal_by(emulator, product), ::testing::HasSubstr("must be a positive number"));
  unsetenv("FUSESCOPE_EMULATOR_MINUTES");
}

}  // namespace
}  // namespace fusescope
