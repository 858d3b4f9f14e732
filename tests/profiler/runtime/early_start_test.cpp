// The check runs one launch at a time, so only this sees launches that overlap.

#include <gmock/gmock.h>

#include <random>

#include "profiler/runtime/emulator/half_floats.h"
#include "tests/profiler/runtime/hosts.h"
#include "tests/support/rewrite_graphs.h"

namespace fusescope::testing {
namespace {

/// Layers that decode against one cache, and reuse each other's buffers.
Graph decoder_graph(int layers) {
  Statements all{"x0 = aten.neg.default(x)"};
  for (int i = 0; i < layers; ++i) {
    for (const char* text :
         {"p{0} = aten.mm.default(x{0}, w)", "f{0} = aten.flip.default(p{0}, [1])",
          "t{0} = aten.tanh.default(f{0})", "q{0} = aten.view.default(t{0}, [2, 16, 1, 64])",
          "a{0} = aten.scaled_dot_product_attention.default(q{0}, k, k)",
          "r{0} = aten.view.default(a{0}, [2, 1024])", "o{0} = aten.mm.default(r{0}, w)",
          "s{0} = aten.add.Tensor(x{0}, o{0})", "x{1} = aten.rms_norm.default(s{0}, [1024], None, 1e-06)"})
      all.push_back(fmt::format(fmt::runtime(text), i, i + 1));
  }
  return graph_of(R"(x: "bf16[2, 1024]", w: "bf16[1024, 1024][1, 1024]", k: "bf16[2, 16, 512, 64]")", all,
                  fmt::format("x{}", layers));
}

TEST(EarlyStarts, GiveTheBitsOfOneLaunchAtATime) {
  const std::unique_ptr<Host> host = host_named("gpu");
  if (!host || host->target().architecture < 90) GTEST_SKIP() << "no GPU that starts a launch early";
  const Graph graph = decoder_graph(6);
  const Program program = compile(graph, {}, host->target());
  ASSERT_GT(std::ranges::count_if(program.launches,
                                  [](const Launch& launch) {
                                    return source_of(launch).find("follow_earlier_launch();") !=
                                           std::string::npos;
                                  }),
            12);
  Executable executable = host->load(graph, program);
  std::vector<Memory> memory;
  const auto allocate = [&](std::int64_t bytes) {
    return memory.emplace_back(host->allocate(bytes + kBufferAlignment)).get();
  };
  std::vector<std::byte*> inputs;
  for (const NodeId id : graph.inputs) inputs.push_back(allocate(dense_bytes(graph[id].type)));
  Addresses addresses = planned_addresses(program, inputs, allocate(program.arena_bytes));
  addresses.tables = allocate(executable.table_bytes());
  addresses.workspace = allocate(executable.workspace_bytes());
  executable.bind(addresses, host->stream());

  std::mt19937 random(1);
  const auto seed = [&](std::size_t input) {
    std::vector<std::uint16_t> values(element_count(graph[graph.inputs[input]].type));
    for (std::uint16_t& value : values)
      value = emulator::to_bf16(std::uniform_real_distribution(-0.5F, 0.5F)(random));
    host->copy(inputs[input], values.data(), 2 * values.size());
  };
  const auto result = [&] {
    const TensorRef output = program.outputs.at(0).value_or(TensorRef{});
    std::vector<std::uint16_t> values(element_count(output.type));
    host->copy(values.data(), addresses.of(output), 2 * values.size());
    return values;
  };
  seed(1);
  seed(2);
  for (int round = 0; round < 200; ++round) {
    seed(0);  // so that what an earlier round left in a buffer is wrong
    executable.run(host->stream());
    const std::vector<std::uint16_t> overlapped = result();
    for (int launch = 0; launch < std::ssize(program.launches); ++launch)
      executable.run(launch, launch + 1, host->stream());
    ASSERT_TRUE(overlapped == result()) << "round " << round;
  }
}

}  // namespace
}  // namespace fusescope::testing
