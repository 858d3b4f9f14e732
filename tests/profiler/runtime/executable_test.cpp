// The runtime as a host process uses it: with memory and a stream of its own, and none of the worker's code.

#include "profiler/runtime/executable.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <optional>

#include "engine/support/error.h"
#include "engine/support/numbers.h"
#include "tests/profiler/runtime/hosts.h"
#include "tests/support/graphs.h"

namespace fusescope {
namespace {

using Floats = std::vector<float>;
using testing::Memory;

constexpr int kRows = 600;
constexpr int kWidth = 64;

/// Small whole numbers, so that every order of adding them gives the same sum.
Floats whole_numbers(std::int64_t count, int seed) {
  Floats values(count);
  for (std::int64_t i = 0; i < count; ++i)
    values[i] = static_cast<float>((i * (seed + 1) + i / 5 + seed) % 11 - 4);
  return values;
}

class CallersMemory : public ::testing::TestWithParam<std::string> {
 protected:
  /// One call's inputs, and its memory.
  struct Call {
    std::vector<Floats> inputs;
    Addresses addresses;
  };

  void SetUp() override {
    host = testing::host_named(GetParam());
    if (!host) GTEST_SKIP() << "no GPU";
    program = compile(graph, testing::schedule_of({"s.split=200", "s.tile=32"}), host->target());
    executable.emplace(host->load(graph, program));
  }

  /// Fresh memory, full of NaN.
  std::byte* allocate(std::int64_t bytes) {
    const std::string poison(round_up(std::max<std::int64_t>(bytes, 1), kBufferAlignment), '\xff');
    std::byte* data = allocations.emplace_back(host->allocate(poison.size())).get();
    host->copy(data, poison.data(), poison.size());
    return data;
  }

  Call make_call(int seed) {
    Call call;
    std::vector<std::byte*> inputs;
    for (const NodeId id : graph.inputs) {
      const Floats& values = call.inputs.emplace_back(whole_numbers(element_count(graph[id].type), seed++));
      inputs.push_back(allocate(dense_bytes(graph[id].type)));
      host->copy(inputs.back(), values.data(), dense_bytes(graph[id].type));
    }
    call.addresses = planned_addresses(program, inputs, allocate(program.arena_bytes));
    call.addresses.tables = allocate(executable->table_bytes());
    call.addresses.workspace = allocate(executable->workspace_bytes());
    return call;
  }

  Floats output(const Call& call, std::size_t position) {
    const TensorRef tensor = program.outputs.at(position).value_or(TensorRef{});
    Floats values(element_count(tensor.type));
    host->copy(values.data(), call.addresses.of(tensor), dense_bytes(tensor.type));
    return values;
  }

  void expect_results(const Call& call) {
    const Floats& x = call.inputs[0];
    const Floats& w = call.inputs[1];
    Floats sums(kWidth);
    Floats product(x.size());
    for (int row = 0; row < kRows; ++row) {
      for (int column = 0; column < kWidth; ++column) {
        sums[column] += x[row * kWidth + column];
        float& element = product[row * kWidth + column] = call.inputs[2][column];
        for (int k = 0; k < kWidth; ++k) element += x[row * kWidth + k] * w[k * kWidth + column];
      }
    }
    EXPECT_EQ(output(call, 0), sums);
    EXPECT_EQ(output(call, 3), product);
    for (const int member : {0, 1}) {
      Floats doubled = call.inputs[3 + member];
      for (float& value : doubled) value *= 2;
      EXPECT_EQ(output(call, 1 + member), doubled);
    }
  }

  const Graph graph =
      testing::graph_of(R"(x: "f32[600, 64]", w: "f32[64, 64]", b: "f32[64]", p: "f32[1000]", q: "f32[37]")",
                        {"y = aten.addmm.default(b, x, w)", "s = aten.sum.dim_IntList(x, [0])",
                         "both = aten._foreach_mul.Scalar([p, q], 2.0)", "p2 = both[0]", "q2 = both[1]"},
                        "s, p2, q2, y");
  std::unique_ptr<testing::Host> host;
  Program program;
  std::vector<Memory> allocations;
  std::optional<Executable> executable;
};

TEST_P(CallersMemory, OneLoadedProgramRunsOnTwoSetsOfAddresses) {
  ASSERT_TRUE(std::ranges::any_of(program.launches, [](const Launch& launch) {
    const auto* matmul = std::get_if<MatmulCall>(&launch.work);
    return matmul != nullptr && matmul->bias;
  }));
  ASSERT_LT(program.launches.back().group + 1, std::ssize(program.launches)) << "no reduction is split";
  ASSERT_GT(executable->table_bytes(), 0);

  const Call first = make_call(0);
  Call second = make_call(3);
  for (const BufferId id : program.buffers.ids()) {
    const Buffer& buffer = program.buffers[id];
    if (buffer.role == BufferRole::Output) second.addresses.buffers[id] = allocate(buffer.bytes);
  }
  // Neither waits for the run before it, whose tables and workspace it takes over.
  second.addresses.tables = first.addresses.tables;
  second.addresses.workspace = first.addresses.workspace;
  executable->bind(first.addresses, host->stream());
  executable->run(host->stream());
  executable->bind(second.addresses, host->stream());
  executable->run(host->stream());

  expect_results(first);
  expect_results(second);
  EXPECT_NE(output(first, 0), output(second, 0));
}

TEST_P(CallersMemory, RunsOnlyTheLaunchesOfARange) {
  const Call call = make_call(1);
  const int count = static_cast<int>(program.launches.size());
  const BufferId last_written = program.launches.back().writes.at(0);
  Addresses addresses = call.addresses;
  addresses.buffers[last_written] = allocate(program.buffers[last_written].bytes);
  executable->bind(addresses, host->stream());
  executable->run(0, count - 1, host->stream());
  float untouched = 0;
  host->copy(&untouched, addresses.buffers[last_written], sizeof untouched);
  EXPECT_THAT(untouched, ::testing::IsNan());

  executable->run(count - 1, count, host->stream());
  expect_results({call.inputs, addresses});
  EXPECT_THROW(executable->run(0, count + 1, host->stream()), InternalError);
}

TEST_P(CallersMemory, RefusesToRunOnAddressesThatDoNotSuit) {
  EXPECT_THROW(executable->run(host->stream()), InternalError);
  Addresses addresses = make_call(0).addresses;
  executable->bind(addresses, host->stream());
  addresses.buffers[BufferId{1}] += 8;
  EXPECT_THAT([&] { executable->bind(addresses, host->stream()); },
              ::testing::ThrowsMessage<UserError>(::testing::HasSubstr("'w' is not a multiple of 16")));
  EXPECT_THROW(executable->run(host->stream()), InternalError) << "it must not fall back on the old ones";
}

INSTANTIATE_TEST_SUITE_P(All, CallersMemory, ::testing::Values("emulator", "gpu"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace fusescope
