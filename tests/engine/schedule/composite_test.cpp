#include <gmock/gmock.h>

#include "tests/engine/schedule/small_graphs.h"

namespace fusescope::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::FieldsAre;

const Composite& composite_at(const Graph& graph, const std::string& name) {
  return graph.calls[graph[node(graph, name)].call.value()].composite.value();
}

TEST(Composite, AttentionKeepsItsArgumentsBesideItsDecomposition) {
  const Graph graph =
      graph_of(R"(q: "bf16[1, 4, 8, 16]", k: "bf16[1, 2, 8, 16]", v: "bf16[1, 2, 8, 16]", m: "b8[8, 8]")",
               {"y = aten.scaled_dot_product_attention.default(q, k, v, m, 0.0, False, scale = 0.5, "
                "enable_gqa = True)"},
               "y");
  const Composite& composite = composite_at(graph, "y");
  const auto& arguments = composite.arguments;
  EXPECT_THAT(arguments,
              FieldsAre(node(graph, "q"), node(graph, "k"), node(graph, "v"), node(graph, "y#where"),
                        Causal::No, 0, 0.5, 0.0, ::testing::_, ::testing::Eq(std::nullopt)));
  EXPECT_THAT(composite.results, ElementsAre(node(graph, "y")));
  // The call's nodes read nothing but its arguments, so one launch could stand for them all.
  for (const Node& each : graph.nodes)
    EXPECT_TRUE(each.op == Op::Input || each.call == graph[node(graph, "y")].call);
  EXPECT_EQ(std::ranges::count(graph.nodes, Op::Matmul, &Node::op), 2);
}

TEST(Composite, AttentionsBackwardKeepsWhatTheForwardSaved) {
  const Graph graph =
      graph_of(R"(g: "f32[1, 2, 8, 16]", q: "f32[1, 2, 8, 16]", o: "f32[1, 2, 8, 16]", lse: "f32[1, 2, 8]")",
               {"all = aten._scaled_dot_product_flash_attention_for_cpu_backward.default(g, q, q, q, o, lse, "
                "0.0, True)",
                "dq = all[0]", "dk = all[1]", "dv = all[2]"},
               "dq, dk, dv");
  const Composite& composite = composite_at(graph, "dq");
  const auto& arguments = composite.arguments;
  EXPECT_EQ(arguments.causal, Causal::TopLeft);
  EXPECT_EQ(arguments.scale, 0.25);
  EXPECT_THAT(arguments.backward.value(),
              FieldsAre(node(graph, "g"), node(graph, "o"), ::testing::_, std::nullopt));
  EXPECT_EQ(base_of(graph, arguments.backward->log_sum_exp), node(graph, "lse"));
  EXPECT_THAT(composite.results, ElementsAre(node(graph, "dq"), node(graph, "dk"), node(graph, "dv")));
}

}  // namespace
}  // namespace fusescope::testing
