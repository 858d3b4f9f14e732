#include "engine/layers/layers.h"

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "engine/import/model/module_path.h"
#include "tests/support/chain_graph.h"
#include "tests/support/graphs.h"
#include "tests/support/layered_graph.h"

namespace fusescope::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

std::string spelled(const Graph& graph, const std::vector<NodeId>& nodes) {
  std::vector<std::string> names;
  names.reserve(nodes.size());
  for (const NodeId node : nodes) names.push_back(graph[node].name);
  return join(names, " ");
}

std::string alike(const Graph& graph, const std::string& name) {
  return spelled(graph, LayerIndex(graph).counterparts(nodes_named(graph, name).at(0)));
}

std::vector<std::string> labels_of(const Graph& graph) {
  const LayerIndex index(graph);
  std::vector<std::string> labels;
  for (const RepeatedLayer& layer : index.layers()) labels.push_back(layer.label);
  return labels;
}

/// A chain of unary ops, each written "op" or "op@module".
Graph chain_of(const std::string& ops) {
  std::vector<ChainStep> steps;
  std::vector<std::string> modules;
  for (const std::string& word : split(ops, ' ')) {
    steps.push_back({split(word, '@')[0], ""});
    modules.push_back(split(word + "@", '@')[1]);
  }
  Graph graph = parse_graph(chain_graph(steps), "chain.fx.txt");
  for (const CallId call : graph.calls.ids())
    graph.calls[call].module = modules.at(static_cast<std::size_t>(call));
  return graph;
}

TEST(Layers, AreFoundFromTheStructureWithTheirWeights) {
  const Graph graph = parse_graph(layered_graph(3), "g");
  const LayerIndex index(graph);
  ASSERT_THAT(labels_of(graph), ElementsAre("repeat.0-2"));
  EXPECT_EQ(index.layers()[0].repeats[1].name, "repeat.1");
  EXPECT_EQ(spelled(graph, index.layers()[0].repeats[1].nodes), "w1 mm1 sin1 mul1 add1");
  EXPECT_EQ(alike(graph, "mul2"), "mul0 mul1 mul2");
  EXPECT_EQ(alike(graph, "w0"), "w0 w1 w2");
  EXPECT_FALSE(index.place_of(nodes_named(graph, "last")[0]));
}

TEST(Layers, AGraphThatRepeatsNothingHasNone) {
  EXPECT_THAT(labels_of(parse_graph(layered_graph(1), "g")), IsEmpty());
  EXPECT_THAT(labels_of(chain_of("sin sin sin sin sin sin")), IsEmpty());
  EXPECT_THAT(labels_of(Graph{}), IsEmpty());
}

TEST(Layers, TheFirstMayHaveMoreCallsAndTheLastFewer) {
  const Graph graph = chain_of(
      "sin cos abs erf exp neg tanh sin cos exp neg tanh sin cos exp neg tanh sin cos exp neg tanh sin exp "
      "neg tanh");
  ASSERT_THAT(labels_of(graph), ElementsAre("repeat.0-4"));
  EXPECT_EQ(alike(graph, "sin_2"), "sin sin_1 sin_2 sin_3 sin_4");
  EXPECT_EQ(alike(graph, "cos"), "cos cos_1 cos_2 cos_3");
  EXPECT_EQ(alike(graph, "erf"), "erf");
}

TEST(Layers, AnOpThatALayerHasTwiceHasTwoPlaces) {
  EXPECT_EQ(alike(chain_of("sin cos sin exp neg sin cos sin exp neg sin cos sin exp neg"), "sin_1"),
            "sin_1 sin_3 sin_5");
}

TEST(Layers, TheResultsOfADecomposedCallHavePlaces) {
  std::vector<std::string> statements;
  for (int i = 0; i < 3; ++i) {
    statements.push_back(
        fmt::format("a{0} = aten._scaled_dot_product_efficient_attention.default(x{0}, x{0}, x{0}, None, "
                    "True, 0.0, True)",
                    i));
    statements.push_back(fmt::format("o{0} = a{0}[0]", i));
    statements.push_back(fmt::format("s{0} = aten.sin.default(o{0})", i));
    statements.push_back(fmt::format("c{0} = aten.cos.default(s{0})", i));
    statements.push_back(fmt::format("x{} = aten.neg.default(c{})", i + 1, i));
  }
  EXPECT_EQ(
      alike(graph_of(R"(x0: "bf16[1, 2, 32, 16]", mask: "bf16[1, 1, 32, 32]")", statements, "x3"), "o1"),
      "o0 o1 o2");
}

TEST(Layers, TwoStacksAreTwoLayers) {
  EXPECT_THAT(labels_of(chain_of("sin cos sin cos abs exp neg tanh exp neg tanh exp neg tanh")),
              ElementsAre("repeat.0-1", "repeat_1.0-2"));
}

TEST(Layers, ModulesNameThemInABackwardToo) {
  const Graph graph =
      chain_of("abs@head sin@h.2.mlp cos@h.2 neg sin@h.1.mlp cos@h.1 neg sin@h.0.mlp cos@h.0");
  ASSERT_THAT(labels_of(graph), ElementsAre("h.0-2"));
  EXPECT_EQ(LayerIndex(graph).layers()[0].repeats[0].name, "h.2");
  EXPECT_EQ(alike(graph, "cos"), "cos cos_1 cos_2");
  EXPECT_EQ(alike(graph, "neg"), "neg neg_1");
}

TEST(Layers, OnlyChildrenThatAreAlikeAreRepeats) {
  EXPECT_THAT(labels_of(chain_of("sin@net.0 cos@net.1 sin@net.2 sin@net.3 exp@net.4")),
              ElementsAre("net.0,2-3"));
  EXPECT_THAT(labels_of(chain_of("sin@s.0.b.0 sin@s.0.b.1 cos@s.1.b.0 cos@s.1.b.1 cos@s.1.b.2")),
              ElementsAre("s.0.b.0-1", "s.1.b.0-2"));
}

TEST(Modules, AreReadFromEachExportersNames) {
  EXPECT_EQ(module_in_stack("L__self__,,M;L__self__layers.0,layers.0,Block"), "layers.0");
  EXPECT_EQ(module_in_stack("L__self__,,M"), "");
  EXPECT_EQ(module_in_stack(""), "");
  EXPECT_EQ(module_in_scopes("['', 'layers.0', 'layers.0.up', 'linear']"), "layers.0.up");
  EXPECT_EQ(module_in_scopes("['linear']"), "");
  EXPECT_EQ(module_in_node_name("/stage/stage.0/conv/Conv"), "stage.0.conv");
  EXPECT_EQ(module_in_node_name("Conv_3"), "");
  EXPECT_EQ(module_in_node_name(""), "");
}

TEST(Modules, AreKnownInAnExportedProgram) {
  const Graph graph = load_graph(source_path("tests/data/formats/encoder.pt2"));
  std::vector<std::string> modules;
  modules.reserve(graph.calls.size());
  for (const Call& call : graph.calls) modules.push_back(call.module);
  EXPECT_THAT(modules, Contains("head"));
  EXPECT_THAT(modules, Contains("layer.linear1"));
}

}  // namespace
}  // namespace fusescope::testing
