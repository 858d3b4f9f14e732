// How convolutions are read, laid out and planned.

#include <gmock/gmock.h>

#include "engine/graph/convolution_node.h"
#include "engine/graph/layout.h"
#include "engine/reference/interpreter.h"
#include "engine/reference/operations.h"
#include "engine/reference/seed_ranges.h"
#include "tests/engine/schedule/small_graphs.h"

namespace fusescope::testing {
namespace {

using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

std::string convolution_of(const std::string& name, const std::string& x, const std::string& bias = "None") {
  return fmt::format("{} = aten.convolution.default({}, w, {}, [1], [1], [1], False, [0], 1)", name, x, bias);
}

std::string image_inputs(const std::string& dtype) {
  return fmt::format(R"(x: "{0}[2, 16, 8, 8]", w: "{0}[16, 16, 3, 3]", b: "{0}[16]")", dtype);
}

/// Whether each convolution has all three tensors channels-last.
std::vector<bool> formats_of(const Program& program) {
  std::vector<bool> formats;
  for (const Launch& launch : program.launches) {
    const auto* call = std::get_if<ConvolutionCall>(&launch.work);
    if (call == nullptr) continue;
    formats.push_back(is_channels_last(call->x.type));
    for (const TensorRef& tensor : {call->w, call->y})
      EXPECT_EQ(is_channels_last(tensor.type), formats.back());
  }
  return formats;
}

TEST(Convolution, IsALibraryCallWithItsCostAndItsEngine) {
  const Graph graph = graph_of(image_inputs("f32"), {convolution_of("y", "x", "b")}, "y");
  const Program program = compiled(graph, {"y.engine=2"});
  ASSERT_EQ(program.launches.size(), 2);  // the bias has a kernel
  const Launch& launch = program.launches[0];
  EXPECT_EQ(launch.facts.kind, "library");
  EXPECT_EQ(launch.facts.impl, "cudnn");
  EXPECT_EQ(launch.facts.flops, 2.0 * 2 * 16 * 8 * 8 * 16 * 3 * 3);
  EXPECT_EQ(launch.facts.bytes, 4 * (2 * 2 * 16 * 8 * 8 + 16 * 16 * 3 * 3));
  EXPECT_GT(launch.facts.estimate_us, 0);
  EXPECT_EQ(std::get<ConvolutionCall>(launch.work).engine, 2);
  EXPECT_GE(program.total_peak_bytes, program.peak_bytes + launch.facts.workspace_bytes);

  const Program generated = compiled(graph, {"y.impl=generated"});
  EXPECT_FALSE(std::get<ConvolutionCall>(generated.launches[0].work).by_library);
  EXPECT_EQ(generated.launches[0].facts.workspace_bytes, 0);
}

TEST(Convolution, IsGeneratedByDefaultWhereThatIsFasterOrCudnnCannot) {
  const auto impl_for = [](const std::string& dtype, int side, int groups,
                           const std::vector<std::string>& decisions = {}) {
    const Graph graph =
        graph_of(fmt::format(R"(x: "{0}[1, 8, {1}, {1}]", w: "{0}[8, {2}, 3, 3]")", dtype, side, 8 / groups),
                 {fmt::format("y = aten.conv2d.default(x, w, None, [1], [1], [1], {})", groups)}, "y");
    return compiled(graph, decisions).launches.at(0).facts.impl;
  };
  EXPECT_EQ(impl_for("f32", 128, 8), "generated");
  EXPECT_EQ(impl_for("f32", 128, 8, {"y.impl=cudnn"}), "cudnn");
  EXPECT_EQ(impl_for("f32", 128, 8, {"y.engine=1"}), "cudnn");
  EXPECT_EQ(impl_for("f32", 128, 4), "cudnn");
  EXPECT_EQ(impl_for("f32", 8, 8), "cudnn");
  EXPECT_EQ(impl_for("f64", 8, 1), "generated");
}

TEST(Convolution, ComputesOnlyTheGradientsThatAreAskedFor) {
  const Graph graph = graph_of(image_inputs("f32"),
                               {"all = aten.convolution_backward.default(x, x, w, [16], [1], [1], [1], "
                                "False, [0], 1, [False, True, True])",
                                "dw = all[1]", "db = all[2]"},
                               "dw, db");
  EXPECT_EQ(std::ranges::count(graph.nodes, Op::Convolution, &Node::op), 1);
  EXPECT_EQ(graph[node(graph, "dw")].convolution.value().result, ConvolutionResult::WeightGradient);
  EXPECT_EQ(graph[node(graph, "db")].op, Op::Reduce);
}

TEST(Convolution, SaysWhatDoesNotFit) {
  const std::pair<const char*, const char*> cases[]{
      {"conv2d.default(x, w, None, [1], [0], [1], 2)", "takes 32 channels"},
      {"conv2d.default(x, w, None, [1], [0], [1], 3)", "cannot form 3 groups"},
      {"conv2d.default(x, w, None, [0])", "'stride' needs 2 numbers from 1"},
      {"conv2d.default(x, w, None, [1], [0], [4])", "leaves nothing of the input"},
      {"conv2d.default(x, w, x)", "the bias must be f32[16]"},
      {"conv2d.default(b, w)", "the input needs 3 or 4 axes"},
      {"conv2d.padding(x, w, None, [2], 'same')", "needs a stride of 1"},
      {"conv_transpose2d.input(x, w, None, [2], [0], [2])", "'output_padding' must be less"},
      {"convolution_backward.default(x, x, w, None, [2], [1], [1], False, [0], 1, [True, True, True])",
       "the convolution's result is f32[2, 16, 4, 4]"}};
  for (const auto& [call, cause] : cases) {
    const std::string line = std::string("y = aten.") + call;
    EXPECT_THAT([&] { graph_of(image_inputs("f32"), {line}, "y"); },
                ThrowsMessage<UserError>(AllOf(HasSubstr("test.fx.txt:4"), HasSubstr(cause))));
  }
}

TEST(Convolution, SeedsKeepTheSizeOfItsInput) {
  const Graph graph = graph_of(image_inputs("bf16"), {convolution_of("y", "x", "b")}, "y");
  const IdVector<NodeId, SeedRange> ranges = seed_ranges(graph);
  EXPECT_DOUBLE_EQ(ranges[node(graph, "w")].high * 12, ranges[node(graph, "x")].high);
}

Graph residual_block(const std::string& dtype, const std::string& results) {
  return graph_of(image_inputs(dtype),
                  {convolution_of("c1", "x"), "r1 = aten.relu.default(c1)", convolution_of("c2", "r1", "b"),
                   "sum = aten.add.Tensor(r1, c2)", "wide = aten.upsample_nearest2d.default(sum, [16, 16])",
                   convolution_of("c3", "wide"), "y = aten.relu.default(c3)"},
                  results);
}

TEST(ConvolutionLayouts, HalvesRunChannelsLastWithNoCopyBetweenThem) {
  const Graph graph = residual_block("bf16", "y");
  const Program program = compiled(graph);
  EXPECT_THAT(formats_of(program), ElementsAre(true, true, true));
  EXPECT_LE(program.launches.size(), 8);  // x's copy, w's, and each convolution with the kernel after it
  EXPECT_TRUE(is_channels_last(find_buffer(program, "r1")->type));
  EXPECT_TRUE(is_row_major(program.outputs[0].value().type));
}

TEST(ConvolutionLayouts, OtherFloatsKeepTheirFormat) {
  EXPECT_THAT(formats_of(compiled(residual_block("f32", "y"))), Each(false));
}

TEST(ConvolutionLayouts, OutputsKeepTheirStrides) {
  const Graph graph = residual_block("bf16", "c1, r1, c3, y");
  const Program program = compiled(graph);
  EXPECT_THAT(formats_of(program), ElementsAre(false, true, true));  // c1 would need a copy on both sides
  for (const std::optional<TensorRef>& output : program.outputs)
    EXPECT_TRUE(is_row_major(output.value().type));
  EXPECT_EQ(graph.outputs[2], node(graph, "c3"));
}

TEST(ConvolutionLayouts, ASavedOperandIsComputedChannelsLastAndThenCopied) {
  const Graph graph = graph_of(
      image_inputs("bf16"),
      {convolution_of("c1", "x"), "r = aten.relu.default(c1)", convolution_of("y", "r", "b")}, "r, y");
  const NodeId computed = node(graph, "r#channels_last");
  EXPECT_EQ(graph[computed].pointwise, Pointwise::Relu);
  EXPECT_THAT(users_of(graph)[computed], ElementsAre(node(graph, "r"), node(graph, "y#convolution")));
  EXPECT_TRUE(is_row_major(compiled(graph).outputs[0].value().type));
}

TEST(ConvolutionLayouts, CarryThroughAGroupNormsContiguousCopy) {
  const Graph graph = graph_of(
      image_inputs("bf16"),
      {convolution_of("c1", "x"), "rows = aten.clone.default(c1, memory_format = torch.contiguous_format)",
       "norm = aten.group_norm.default(rows, 2, b, b)", convolution_of("y", "norm", "b")},
      "y");
  EXPECT_TRUE(is_channels_last(graph[node(graph, "rows")].type));
  EXPECT_EQ(base_of(graph, graph[node(graph, "y#convolution")].inputs[0]),
            base_of(graph, node(graph, "norm")));
}

TEST(ConvolutionLayouts, AMatmulReadsTheResultWhereItCan) {
  const auto copies_for = [](const std::string& shape) {
    const Graph graph = graph_of(
        image_inputs("bf16"),
        {"r = aten.relu.default(x)", convolution_of("c", "r"), "m = aten.view.default(c, " + shape + ")",
         "t = aten.transpose.int(m, -1, -2)", "y = aten.matmul.default(m, t)"},
        "y");
    EXPECT_THAT(formats_of(compiled(graph)), ElementsAre(true));
    return graph[node(graph, "c")].op == Op::Pointwise;
  };
  EXPECT_FALSE(copies_for("[2, 16, 64]"));
  EXPECT_TRUE(copies_for("[2, 1024]"));
}

/// Whether a launch both reduces and stores the node.
bool is_stored_by_a_reduction(const Graph& graph, const Program& program, NodeId id) {
  const std::vector<NodeId>& nodes = program.launches.at(program.home[id].value()).nodes;
  return std::ranges::any_of(nodes, [&](NodeId other) { return graph[other].op == Op::Reduce; });
}

TEST(ConvolutionLayouts, ABackwardTransposesEachSavedActivationOnce) {
  const std::string backward =
      "all = aten.convolution_backward.default(dy, x, w, None, [1], [1], [1], False, [0], 1, [True, True, "
      "False])";
  const Graph graph = graph_of(R"(x: "bf16[2, 16, 8, 8]", w: "bf16[16, 16, 3, 3]", g: "bf16[2, 16, 1, 1]")",
                               {"dy = aten.mul.Tensor(x, g)", backward, "dx = all[0]", "dw = all[1]",
                                "m = aten.mul.Tensor(dx, x)", "s = aten.sum.dim_IntList(m, [0, 2, 3])"},
                               "s, dw");
  EXPECT_EQ(std::ranges::count(compiled(graph).launches, "all_weight", &Launch::name), 1);
  const Program program = compiled(graph);
  EXPECT_THAT(formats_of(program), ElementsAre(true, true));
  const NodeId copy = node(graph, "dy#channels_last");
  EXPECT_THAT(users_of(graph)[node(graph, "x")], ElementsAre(copy));
  EXPECT_FALSE(is_stored_by_a_reduction(graph, program, copy));
  EXPECT_TRUE(is_row_major(program.outputs[1].value().type));
}

TEST(ConvolutionLayouts, ANormDoesNotTransposeTheResultThatIsSaved) {
  const Graph graph =
      graph_of(image_inputs("bf16"),
               {"r = aten.relu.default(x)", convolution_of("c", "r"), "mean = aten.mean.dim(c, [0, 2, 3])"},
               "c, mean");
  EXPECT_FALSE(is_stored_by_a_reduction(graph, compiled(graph), node(graph, "c")));
}

/// The reference's result and weight gradient in bf16, where the windows are unfolded, against those in f32.
void expect_same_when_unfolded(const Shape& x, const Shape& w, const Shape& y, const std::string& settings,
                               const Shape& unfolded) {
  const std::unique_ptr<ReferenceMachine> machine = make_host_machine();
  const auto results_in = [&](const std::string& dtype) {
    const Graph graph = graph_of(
        fmt::format(R"(primals_1: "{0}{1}", w: "{0}{2}", g: "{0}{3}")", dtype, to_string(x), to_string(w),
                    to_string(y)),
        {fmt::format("y = aten.convolution.default(primals_1, w, None, {}, False, [0], 1)", settings),
         fmt::format("all = aten.convolution_backward.default(g, primals_1, w, None, {}, False, [0], 1, "
                     "[False, True, False])",
                     settings),
         "dw = all[1]"},
        "y, dw");
    for (const Node& one : graph.nodes) {
      if (!one.convolution) continue;
      EXPECT_EQ(convolution_types(graph, one).w.shape, dtype == "bf16" ? unfolded : w);
    }
    return reference::interpret(*machine, graph, {node(graph, "y"), node(graph, "dw")}, [&](NodeId id) {
      std::optional<reference::Value> value;
      if (graph[id].op != Op::Input) return value;
      const TensorType& type = graph[id].type;
      const reference::Value seeds = reference::allocate(*machine, DType::BF16, type.shape, false);
      reference::fill_uniform(*machine, seeds.first.get(), DType::BF16, element_count(type),
                              element_count(type), -1, 1);
      value = reference::allocate(*machine, type.dtype, type.shape, false);
      reference::copy(*machine, *value, seeds);
      return value;
    });
  };
  const std::vector<reference::Value> narrow = results_in("bf16");
  const std::vector<reference::Value> wide = results_in("f32");
  for (std::size_t i = 0; i < wide.size(); ++i) {
    const reference::Value rounded = reference::allocate(*machine, DType::BF16, wide[i].type.shape, false);
    reference::copy(*machine, rounded, wide[i]);
    EXPECT_LT(reference::compare(*machine, rounded, narrow[i]).relative_l2, 0x1p-8) << i;
  }
}

TEST(ConvolutionUnfolding, MakesChannelsOfTheRowsOfLargeWindows) {
  expect_same_when_unfolded({1, 3, 70, 100}, {128, 3, 22, 10}, {1, 128, 36, 45}, "[2, 2], [11, 4], [1, 2]",
                            {128, 32, 22, 1});
}

TEST(ConvolutionUnfolding, MakesAlignedChannelsOfWholePatches) {
  expect_same_when_unfolded({2, 3, 130, 165}, {1200, 3, 14, 15}, {2, 1200, 9, 11}, "[14, 15], [0, 0], [1, 1]",
                            {1200, 632, 1, 1});
}

}  // namespace
}  // namespace fusescope::testing
