// The graphs that the importer makes. Their values are compared with PyTorch's in tests/profiler/check.

#include <gmock/gmock.h>

#include <set>

#include "engine/support/error.h"
#include "engine/support/text.h"
#include "tests/engine/import/graph_text.h"
#include "tests/support/load_graph.h"
#include "tests/support/paths.h"

namespace fusescope::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::StartsWith;

std::ptrdiff_t count_of(const Graph& graph, Op op) { return std::ranges::count(graph.nodes, op, &Node::op); }

void expect_well_formed(const Graph& graph) {
  std::set<std::string> names;
  std::set<NodeId> updated;
  for (const NodeId id : graph.nodes.ids()) {
    const Node& node = graph[id];
    EXPECT_TRUE(names.insert(node.name).second) << node.name;
    EXPECT_EQ(node.call.has_value(), node.op != Op::Input) << node.name;
    EXPECT_EQ(node.type.shape.size(), node.type.strides.size()) << node.name;
    EXPECT_TRUE(node.op != Op::Update || updated.insert(node.updates).second) << node.name;
    for (const NodeId input : node.inputs) EXPECT_LT(input, id) << node.name;
  }
}

constexpr const char* kDump = R"(# donated: x
class <lambda>(torch.nn.Module):
    def forward(self, x: "bf16[2, 3][1, 2]cuda:0", y: "f32[3]"):
         # File: /my models/net.py:12 in forward, code: z = torch.ops.f(x, "a # b")  # naïve
        add: "f32[2, 3][1, 2]cuda:0" = torch.ops.aten.add.Tensor(x, y);  x = y = None
        var_mean = torch.ops.aten.var_mean.correction(add, [1], correction = 0, keepdim = True)
        getitem: "f32[2, 1][1, 1]cuda:0" = var_mean[0]
        getitem_1: "f32[2, 1][1, 1]cuda:0" = var_mean[1];  var_mean = None

        # No stacktrace found for following nodes
        mul: "f32[2, 1][1, 1]cuda:0" = torch.ops.aten.mul.Tensor(getitem, -1e-05)
        return (mul, None, getitem_1)
)";

TEST(Text, KeepsNamesLinesAndSources) {
  const Graph graph = parse_graph(kDump, "g.py");
  EXPECT_THAT(listing(graph),
              ElementsAre("add = add(x, y)", "getitem_1 = mean(add)", "var_mean#sub = sub(add, getitem_1)",
                          "var_mean#square = square(var_mean#sub)", "var_mean#sum = sum(var_mean#square)",
                          "getitem = div(var_mean#sum)", "mul = mul(getitem)"));
  EXPECT_EQ(named(graph, "x").type, (TensorType{DType::BF16, {2, 3}, {1, 2}}));
  EXPECT_EQ(named(graph, "mul").literals[1], Scalar(-1e-05));
  EXPECT_EQ(graph.donated, std::vector{graph.inputs[0]});
  EXPECT_EQ(graph.outputs.at(1), std::nullopt);

  ASSERT_EQ(graph.calls.size(), 3U);
  const Call& call = graph.calls[named(graph, "getitem").call.value()];
  EXPECT_EQ(call.target, "aten.var_mean.correction");
  EXPECT_EQ(call.line, 6);
  EXPECT_EQ(call.source.file, "/my models/net.py");
  EXPECT_EQ(call.source.line, 12);
  EXPECT_EQ(call.source.function, "forward");
  EXPECT_EQ(call.source.code, "z = torch.ops.f(x, \"a # b\")  # naïve");
  EXPECT_EQ(graph.calls[named(graph, "mul").call.value()].source.file, "");
}

TEST(Text, IsReadHoweverItWasSaved) {
  const std::string dump = kDump;
  std::string utf16 = "\xFF\xFE";
  for (const char c : replaced(dump, "ï", "i")) utf16 += {c, '\0'};
  for (const std::string& variant :
       {replaced(dump, "\n", "\r\n"), replaced(dump, "\n", "\r"), "\xEF\xBB\xBF" + dump, utf16,
        replaced(dump, "    ", "\t"), replaced(dump, "    ", "\xC2\xA0"), replaced(dump, "\"", ""),
        replaced(dump, "\"", "'"), replaced(dump, "f32", "\x1b[31mf32\x1b[0m"),
        replaced(dump, ", y: ", ",  # more\n y: "), "Here it is:\n```python\n" + dump + "```\nIt's slow.",
        replaced(dump, "(mul, None, getitem_1)\n", "[mul, None, getitem_1]"),
        dump + "\n    class body(torch.nn.Module):\n        def forward(self, a):\n            return a\n"}) {
    const Graph graph = parse_graph(variant, "g.py");
    EXPECT_EQ(listing(graph), listing(parse_graph(dump, "g.py"))) << variant;
    EXPECT_EQ(graph.donated, std::vector{graph.inputs[0]}) << variant;
    EXPECT_EQ(graph.outputs.size(), 3U) << variant;
  }
}

TEST(Text, CutOffAnywhereIsAnErrorWithALine) {
  const std::string dump = kDump;
  for (std::size_t length = 0; length + 1 < dump.size(); ++length) {
    EXPECT_THAT(error_of(dump.substr(0, length)), StartsWith("g.py:")) << dump.substr(0, length);
  }
}

TEST(Text, WithAnyByteChangedLoadsOrIsAUserError) {
  const std::string dump = kDump;
  for (std::size_t at = 0; at < dump.size(); ++at) {
    std::string changed = dump;
    changed[at] = "09-[(,)]=\" x\n"[at % 13];
    EXPECT_NO_THROW(error_of(changed)) << changed;
  }
}

TEST(Text, ThatIsNotAGraphSaysWhy) {
  const std::string dump = kDump;
  const std::tuple<std::string, int, const char*> cases[]{
      {" \n", 1, "empty"},
      {std::string("\177ELF\0\0", 6), 1, "binary"},
      {"No repro was generated.\n", 1, "no graph here"},
      {"# Graph fragment:\n#   return %y\n", 1, "open the folder"},
      {"graph():\n    %x : [num_users=1] = placeholder[target=x]\n", 2, "has no 'return'"},
      {replaced(dump, "donated: x", "donated: x, add"), 1, "'add' cannot be donated"},
      {function("x", "return x"), 1, "'x' has no type"},
      {function("x: 'q7[4]'", "return x"), 1, "'q7' is not supported"},
      {function("x: 'f32[4, 4][1]'", "return x"), 1, "each axis needs one"},
      {function("x: 'f32[-4]'", "return x"), 1, "negative"},
      {function("x: 'f32[4294967296, 4294967296]'", "return x"), 1, "too large"},
      {function("x: 'f32[4][9223372036854775807]'", "return x"), 1, "too large"},
      {function("x: 'f32[99999999999999999999]'", "return x"), 1, "fits 64 bits"},
      {function("x: 'f32[4//0]'", "return x"), 1, "divided by zero"},
      {function("x: 'f32[3**99]'", "return x"), 1, "overflows"},
      {function("x: 'f32[Odd(3)]'", "return x"), 1, "'Odd' is not a known function"},
      {function("x: f32[4]", "return " + std::string(100000, '-') + "x"), 2, "nested too deeply"},
      {function("x: f32[4], x: f32[4]", "return x"), 1, "already defined"},
      {function("x: f32[4]", "return " + std::string(100000, '[')), 2, "nested too deeply"},
  };
  for (const auto& [text, line, cause] : cases) {
    EXPECT_THAT(error_of(text), AllOf(StartsWith(fmt::format("g.py:{}: ", line)), HasSubstr(cause)));
  }
  const TempDir folder;
  for (const std::string& path : {(folder.path() / "missing.py").string(), folder.path().string()}) {
    EXPECT_THAT([&] { static_cast<void>(load_graph(path)); },
                ::testing::ThrowsMessage<UserError>(StartsWith(path)));
  }
}

TEST(Calls, ThatMakeNoSenseSayWhy) {
  const std::pair<const char*, const char*> cases[]{
      {"z = @add.Tensor(x, w)", "'w' is not defined"},
      {"x = @neg.default(x)", "'x' is already defined, on line 1"},
      {"z = @add.Tensor(x, y)", "shapes [2, 3] and [4] do not match"},
      {"z: f32[3, 2] = @neg.default(x)",
       "the result is f32[2, 3], which does not match the annotation f32[3, 2]"},
      {"z: f16[2, 3] = @neg.default(x)", "does not match the annotation f16[2, 3]"},
      {"z = @add.Tensor(x)", "'other' is missing"},
      {"z = @view.default(x, [4, -1])", "6 elements cannot take the shape [4, -1]"},
      {"z = @view.default(x, [7])", "cannot become [7]"},
      {"z = @sum.dim_IntList(x, [2])", "axis 2 is out of range"},
      {"z = @permute.default(x, [1, -1])", "axis 1 is given twice"},
      {"z = @permute.default(x, [0])", "needs 2 axes"},
      {"z = @expand.default(x, [4, 3])", "cannot be broadcast"},
      {"z = @expand.default(x, [4611686018427387904, 2, 3])", "too large"},
      {"z = @slice.Tensor(x, 0, 0, 2, 0)", "step must be positive"},
      {"z = @select.int(x, 0, 2)", "index 2 is out of range"},
      {"z = @split_with_sizes.default(y, [1, 2])", "do not add up"},
      {"z = @cat.default([x, y])", "do not match"},
      {"z = @mm.default(x, x)", "inner sizes do not match"},
      {"z = @gather.default(y, 0, y)", "an index must be i64 or i32"},
      {"z = @where.self(y, y, y)", "must be a b8 tensor"},
      {"z = @bitwise_and.Tensor(y, y)", "not defined for f32"},
      {"z = @_foreach_add.List([x, y], [x])", "different lengths"},
      {"z = @add_.Tensor(i, y)", "cannot be written to i64[4]"},
      {"z = @expand.default(y, [2, 4]); @neg_.default(z)", "share an address"},
      {"z = @_softmax_backward_data.default(y, x, 1, torch.float32)", "must have output's, [2, 3]"},
      {"z = x[0, 0, 0]", "too many indices"},
      {"z = x + y", "shapes [2, 3] and [4] do not match"},
      {"z = @neg.default(x + 1)", "needs a line of its own"},
      {"z = @split.Tensor(y, 2); w = z[2]", "no item 2 among its 2 results"},
  };
  for (const auto& [line, cause] : cases) {
    EXPECT_THAT(error_of(function("x: f32[2, 3], y: f32[4], i: i64[4]", std::string(line) + "\nreturn ()")),
                AllOf(StartsWith("g.py:2: "), HasSubstr(cause)));
  }
}

TEST(Calls, ThatCannotBeExpressedAreOpaque) {
  for (const char* call :
       {"@digamma.default(x)", "@nonzero.default(x)", "@view.dtype(x, torch.complex64)",
        "@index.Tensor(x, [mask])", "@one_hot.default(i)", "@index_put.default(x, [mask], x)",
        "$all_reduce.default(i, 'band', '0')", "@_to_copy.default(x, dtype = torch.complex64)",
        "torch.ops.mine.add.default(x, {'k': [x]})"}) {
    const Graph graph =
        parse("x: f32[2, 2], i: i32[2, 2], mask: b8[2]", fmt::format("z: f16[5] = {}\nreturn z", call));
    EXPECT_EQ(named(graph, "z").op, Op::Opaque) << call;
    EXPECT_EQ(named(graph, "z").type, contiguous(DType::F16, {5})) << call;
    EXPECT_THAT(named(graph, "z").inputs, ::testing::Not(IsEmpty())) << call;
  }
  EXPECT_THAT(listing(parse("x: f32[2, 2]", R"(m = @geqrf.default(x)
      where: i64[2] = m[1]
      put = @igamma_.default(x, [where], x)
      z = @neg.default(x)
      return z)")),
              ElementsAre("m = geqrf(x)", "where = getitem(m)", "put = igamma_(x, where, x)", "z = neg(put)",
                          "put#update = copy_(put)"));
}

TEST(Calls, EachGetANodeOfTheirOwn) {
  const Graph graph = parse("x: f32[4]", R"(a = @alias.default(x)
      c = self._tensor_constant0
      lifted: f32[] = @lift_fresh_copy.default(c)
      parts = @split.Tensor(a, 4)
      p = parts[0]
      q = parts[0]
      return (p, q, lifted))");
  EXPECT_THAT(listing(graph),
              ElementsAre("a = reshape(x)", "lifted = copy(c)", "p = slice(a)", "q = reshape(p)"));
  EXPECT_EQ(graph[graph.inputs.at(1)].name, "c");
}

TEST(Updates, AreOneForEachInputAndSeenByLaterReaders) {
  const Graph graph = parse("x: f32[4], y: f32[4]", R"(a = @neg.default(x)
      add_ = @add_.Tensor(x, y)
      b = @mul.Tensor(x, a)
      copy_ = @copy_.default(x, b)
      return (x, a))");
  EXPECT_THAT(listing(graph),
              ElementsAre("a = neg(x)", "add_ = add(x, y)", "b = mul(add_, a)", "copy_ = copy_(b)"));
  EXPECT_EQ(graph[graph.outputs[0].value()].name, "copy_");
}

TEST(Collectives, InPlaceAreReadOnlyAfterTheirWait) {
  EXPECT_THAT(listing(parse("x: f32[4]", R"(r = $all_reduce_.default(x, 'avg', '0')
      w = $wait_tensor.default(r)
      z = @neg.default(x)
      return z)")),
              ElementsAre("r = all_reduce(x)", "w = wait_tensor(r)", "z = neg(w)", "w#update = copy_(w)"));
}

TEST(Collectives, CoalescedAreOneNodeATensor) {
  const Graph graph =
      parse("x: f32[4], y: f16[2, 2]", R"(r = $all_reduce_coalesced.default([x, y], 'max', '0')
      a = r[0]
      b = r[1]
      return (a, b))");
  EXPECT_THAT(listing(graph), ElementsAre("a = all_reduce(x)", "b = all_reduce(y)"));
  EXPECT_EQ(named(graph, "a").call, named(graph, "b").call);
  EXPECT_EQ(named(graph, "b").reduction, Reduction::Max);
}

TEST(Collectives, WriteToTheirOutArgument) {
  EXPECT_THAT(
      listing(parse("x: f32[4], all: f32[8]", R"(@_assert_tensor_metadata.default(x, dtype = torch.float32)
      g = $all_gather_into_tensor_out.default(x, 2, '0', out = all)
      w = $wait_tensor.default(g)
      return ())")),
      ElementsAre("g = all_gather(x)", "w = wait_tensor(g)", "w#update = copy_(w)"));
}

TEST(Attention, GivesEachBackEndsExtraResults) {
  const Graph graph = parse("q: bf16[1, 2, 5, 8]",
                            R"(e = @_scaled_dot_product_efficient_attention.default(q, q, q, None, True)
      padded: f32[1, 2, 32] = e[1]
      seed: i64[] = e[2]
      c = @_scaled_dot_product_cudnn_attention.default(q, q, q, None, True, 0.0, True, scale = 0.5)
      kept: f32[1, 2, 5, 1] = c[1]
      f = @_scaled_dot_product_flash_attention.default(q, q, q, 0.0, True)
      out: "bf16[1, 2, 5, 8][80, 8, 16, 1]" = f[0]
      plain: f32[1, 2, 5] = f[1]
      return (padded, seed, kept, out, plain))");
  EXPECT_THAT(opaque_ops(graph), IsEmpty());
  EXPECT_EQ(count_of(graph, Op::Matmul), 6);
  EXPECT_EQ(named(graph, "c#scores").type.dtype, DType::F32);
  EXPECT_EQ(named(graph, "c#exp").type.dtype, DType::F32);
  EXPECT_EQ(named(graph, "out").type.strides, (Shape{80, 8, 16, 1}));
  EXPECT_THAT(nodes_named(graph, "e#causal"), IsEmpty());
  EXPECT_EQ(nodes_named(graph, "f#causal").size(), 1U);
}

TEST(Foreach, ClippingALongListHasOneReductionAndNoCat) {
  constexpr int kTensors = 2000;
  std::vector<std::string> parameters, members, lines, norms;
  for (int i = 0; i < kTensors; ++i) {
    parameters.push_back(fmt::format("g{}: bf16[{}]", i, i % 7));
    members.push_back(fmt::format("g{}", i));
    lines.push_back(fmt::format("n{0} = norms[{0}]\nu{0} = @unsqueeze.default(n{0}, 0)", i));
    norms.push_back(fmt::format("u{}", i));
  }
  const Graph graph =
      parse(join(parameters, ", "), fmt::format(R"(norms = @_foreach_norm.Scalar([{0}], 2.0)
      {1}
      all = @cat.default([{2}])
      total = @linalg_vector_norm.default(all)
      scaled = @_foreach_div_.Tensor([{0}], total)
      return total)",
                                                join(members, ", "), join(lines, "\n"), join(norms, ", ")));
  expect_well_formed(graph);
  EXPECT_EQ(named(graph, "norms#sums").inputs.size(), kTensors);
  EXPECT_EQ(count_of(graph, Op::Cat), 0);
  EXPECT_EQ(count_of(graph, Op::Update), kTensors);
  EXPECT_TRUE(graph.calls[named(graph, "scaled").call.value()].foreach);
}

TEST(Files, AllLoadWithNoOpaqueOp) {
  for (const char* folder :
       {"tests/data/bench", "tests/data/check", "tests/data/hazards", "tests/data/ops", "assets/examples"}) {
    for (const auto& entry : std::filesystem::directory_iterator(source_path(folder))) {
      if (entry.path().extension() != ".txt") continue;
      SCOPED_TRACE(entry.path().string());
      const Graph graph = load_graph(entry.path().string());
      expect_well_formed(graph);
      EXPECT_THAT(opaque_ops(graph), IsEmpty());
    }
  }
}

}  // namespace
}  // namespace fusescope::testing
