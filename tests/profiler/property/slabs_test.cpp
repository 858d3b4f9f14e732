// However a random graph is cut into slabs, each element has the range that it has when it is computed whole.

#include "engine/reference/slabs.h"

#include <gtest/gtest.h>

#include <map>

#include "engine/reference/seed_ranges.h"
#include "tests/profiler/property/random_case.h"
#include "tests/support/load_graph.h"

namespace fusescope::testing {
namespace {

using reference::Difference;
using reference::Expectation;
using reference::Value;

std::map<NodeId, Value> seeded_inputs(ReferenceMachine& machine, const Graph& graph) {
  const IdVector<NodeId, SeedRange> ranges = seed_ranges(graph);
  std::map<NodeId, Value> inputs;
  for (const NodeId id : graph.inputs) {
    const TensorType& type = graph[id].type;
    const Value& input = inputs[id] = {machine.allocate(storage_bytes(type) + 1), type};
    reference::fill_uniform(machine, input.first.get(), type.dtype, storage_bytes(type) / size_of(type.dtype),
                            static_cast<std::uint64_t>(id), ranges[id].low, ranges[id].high);
  }
  return inputs;
}

/// Returns how many slabs there were beyond one for each output.
std::size_t expect_equal_in_slabs(ReferenceMachine& machine, const Graph& graph) {
  const std::map<NodeId, Value> inputs = seeded_inputs(machine, graph);
  const auto known = [&](NodeId id) {
    return inputs.contains(id) ? std::optional(inputs.at(id)) : std::nullopt;
  };
  std::vector<NodeId> outputs;
  for (const std::optional<NodeId>& output : graph.outputs) {
    if (output) outputs.push_back(*output);
  }
  const std::vector<Value> whole = reference::interpret(machine, graph, outputs, known);
  std::vector<Value> actual;
  actual.reserve(whole.size());
  for (const Value& each : whole) actual.push_back(reference::packed(machine, each, false));

  const double bytes = reference::reference_bytes(graph, graph.nodes.ids()) / 4;
  const Expectation expected(machine, graph, outputs, known, reference::Ranks{}, bytes);
  const std::vector<Difference> differences = expected.compare(actual);
  for (std::size_t i = 0; i < whole.size(); ++i) {
    const Difference at_once = reference::compare(machine, actual[i], whole[i]);
    EXPECT_EQ(differences[i].first_wrong, at_once.first_wrong) << graph[outputs[i]].name;
    EXPECT_EQ(differences[i].nan, at_once.nan) << graph[outputs[i]].name;
    EXPECT_LE(differences[i].undecided, at_once.undecided) << graph[outputs[i]].name;
  }
  std::size_t slabs = 0;
  expected.for_each_slab([&](const Expectation::Slab& /*slab*/) { ++slabs; });
  return slabs - std::min(slabs, outputs.size());
}

TEST(Slabs, AgreeWithTheWholeOnRandomGraphs) {
  constexpr std::uint64_t kCases = 100;
  const std::unique_ptr<ReferenceMachine> machine = make_host_machine();
  std::size_t cuts = 0;
  for (std::uint64_t seed = 0; seed < kCases && !HasFailure(); ++seed) {
    Dice dice(seed);
    const RandomGraph drawn = random_graph(dice);
    SCOPED_TRACE(drawn.text);
    if (drawn.ranks == 1) cuts += expect_equal_in_slabs(*machine, parse_graph(drawn.text, "case.fx.txt"));
  }
  EXPECT_GT(cuts, kCases);
}

}  // namespace
}  // namespace fusescope::testing
