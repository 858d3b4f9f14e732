// Inputs that share a storage or start inside one, and numbers that are known only at run time.

#include <gmock/gmock.h>

#include "engine/cut/cut_out.h"
#include "engine/graph/builder.h"
#include "tests/engine/import/graph_text.h"
#include "tests/support/load_graph.h"

namespace fusescope::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

// `a` is elements 0 to 7 of a storage of 16, and `b` is 8 elements from `start`.
Graph on_one_storage(int start, const std::string& body) {
  const std::string setup = fmt::format(
      "def load_args(reader):\n"
      "    buf0 = reader.storage(None, 64)\n"
      "    reader.tensor(buf0, (8,))\n"
      "    buf1 = reader.storage(None, 32)\n"
      "    reader.tensor(buf1, (8,))\n"
      "    reader.tensor(buf0, (8,), storage_offset={})\n",
      start);
  return parse_graph(function("a, other, b", "    " + replaced(body, "\n", "\n    ")) + setup, "g.py");
}

// "name@offset" for a window, else the name.
std::vector<std::string> passed_as(const Graph& graph) {
  std::vector<std::string> all;
  for (const PassedInput& input : passed_inputs(graph))
    all.push_back(input.is_window ? fmt::format("{}@{}", input.name, input.offset) : input.name);
  return all;
}

TEST(InputStorage, IsOneInputOnlyWhenAWriteReachesAnother) {
  const std::string writes = "w = @add_.Tensor(a, other)\ny = @neg.default(b)\nreturn y";
  const Graph shared = on_one_storage(4, writes);
  EXPECT_THAT(passed_as(shared), ElementsAre("a@0", "other", "b@16"));
  EXPECT_EQ(shown_type(shared, "a#storage"), "f32[16]");
  EXPECT_THAT(passed_as(cut_out(compile(shared, {}, {}), "w").graph), ::testing::Contains("b@16"));
  EXPECT_THAT(passed_as(on_one_storage(8, writes)), ElementsAre("a", "other", "b"));
  const Graph read = on_one_storage(4, "y = @add.Tensor(a, b)\nreturn y");
  EXPECT_THAT(passed_as(read), ElementsAre("a", "other", "b"));
  EXPECT_EQ(read.aliased.size(), 2U);
}

TEST(InputStorage, IsOneInputWhenAViewDependsOnIt) {
  const auto viewed = [](const std::string& arguments) {
    return on_one_storage(8, "y = @as_strided.default(" + arguments + ")\nreturn y");
  };
  EXPECT_THAT(viewed("b, [4], [2]").windows, IsEmpty());
  EXPECT_THAT(passed_as(viewed("a, [4], [4]")), ElementsAre("a@0", "other", "b@32"));
  EXPECT_THAT(passed_as(viewed("b, [4], [1], 8")), ElementsAre("a@0", "other", "b@32"));
  EXPECT_THAT(opaque_ops(viewed("a, [4], [8]")), ElementsAre("as_strided"));
}

TEST(InputStorage, AnOffsetThatTheFileLacksIsNotMadeUp) {
  const std::string view = "y: f32[2] = @as_strided.default(x, [2], [1], 4)\n";
  const Graph strided = parse("x: f32[8][1]", view + "return y");
  EXPECT_THAT(opaque_ops(strided), ElementsAre("as_strided"));
  EXPECT_THAT(strided.notes, ::testing::Contains(HasSubstr("where 'x' starts in its storage")));
  EXPECT_THAT(opaque_ops(parse("x: f32[8][1]", "y = @as_strided.default(x, [2], [2])\nreturn y")), IsEmpty());
  EXPECT_THAT(opaque_ops(parse("x: f32[8][2]", "y = @as_strided.default(x, [2], [1])\nreturn y")),
              ElementsAre("as_strided"));
  // AOTAutograd passes inputs that overlap and are written as one that starts their storage.
  const Graph base = parse("x: f32[8][1]", view + "z = @neg.default(y)\nw = @zero_.default(x)\nreturn z");
  EXPECT_THAT(opaque_ops(base), IsEmpty());
  EXPECT_THAT(base.notes, ::testing::Contains(HasSubstr("taken to start at 0")));
}

TEST(Windows, IntoTheGapsOfAScattersResultAreNotMadeUp) {
  const Graph graph = parse("x: f32[8], part: f32[1]", R"(
      even = @slice.Tensor(x, 0, 0, 8, 2)
      changed = @slice_scatter.default(even, part, 0, 0, 1)
      all: f32[3] = @as_strided.default(changed, [3], [1])
      return all)");
  EXPECT_THAT(opaque_ops(graph), ElementsAre("as_strided"));
}

TEST(Writes, ToSharedAddressesNeedOneValue) {
  const auto error = [](const std::string& write) {
    return error_of(
        function("x: f32[8]",
                 "v = @unfold.default(x, 0, 4, 2)\nrow = @select.int(v, 0, 1)\nw = " + write + "\nreturn x"));
  };
  EXPECT_THAT(error("@mul_.Tensor(v, 2)"), HasSubstr("several of its elements share an address"));
  EXPECT_EQ(error("@fill_.Scalar(v, 2)"), "no error");
  EXPECT_EQ(error("@mul_.Tensor(row, 2)"), "no error");
}

TEST(RunTimeNumbers, ArePromotedAsPythonNumbersAre) {
  GraphBuilder b;
  const NodeId half = b.input("half", contiguous(DType::BF16, {}));
  const NodeId bytes = b.input("bytes", contiguous(DType::U8, {}));
  const NodeId real = b.number_input("real", DType::F64);
  const NodeId whole = b.number_input("whole", DType::I64);
  b.begin_call({.name = "call"});
  EXPECT_EQ(b.dtype(b.pointwise(Pointwise::Mul, {half, real})), DType::BF16);
  EXPECT_EQ(b.dtype(b.pointwise(Pointwise::Mul, {bytes, whole})), DType::U8);
  EXPECT_EQ(b.dtype(b.pointwise(Pointwise::Mul, {bytes, real})), DType::F32);
  const NodeId quotient = b.pointwise(Pointwise::Div, {whole, std::int64_t{3}});
  EXPECT_EQ(b.dtype(quotient), DType::F64);
  EXPECT_TRUE(b.graph()[quotient].is_number);
}

TEST(RunTimeNumbers, AnATenOpMakesATensorOfThem) {
  const Graph graph = parse("", "whole = @mul.Tensor(3, 4)\nreal = @div.Tensor(3, 4)\nreturn whole, real");
  EXPECT_EQ(shown_type(graph, "whole"), "i64[]");
  EXPECT_EQ(shown_type(graph, "real"), "f32[]");
  EXPECT_FALSE(named(graph, "real").is_number);
}

}  // namespace
}  // namespace fusescope::testing
