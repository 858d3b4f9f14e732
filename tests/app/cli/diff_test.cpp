#include <string>
#include <utility>
#include <vector>

#include "tests/app/cli/fixture.h"
#include "tests/support/debug_folder.h"
#include "tests/support/layered_graph.h"
#include "tests/support/trace_text.h"

namespace fusescope::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

class DiffCommand : public Cli {
 protected:
  Json diff(const std::string& arguments) const { return json("diff --device emulator " + arguments); }
  std::string diff_text(const std::string& arguments) const {
    return fusescope("diff --device emulator " + arguments).out;
  }

  /// "slower sin f32[8, 4]" for each change.
  static std::vector<std::string> changes_in(const Json& answer) {
    std::vector<std::string> changes;
    for (const Json& change : answer.at("changes")) {
      const Json& latest = change.at(change.at("b").is_null() ? "a" : "b");
      changes.push_back(change.at("kind").get<std::string>() + ' ' + latest.at("what").get<std::string>());
    }
    return changes;
  }

  /// Each line applies its op to the last result. Names and line numbers count up as in a real dump.
  void write_model(const std::string& name, const std::vector<ChainStep>& lines, int rows = 64) const {
    const std::string type = fmt::format("\"f32[{}, 64]\"", rows);
    std::string text =
        fmt::format("class M(torch.nn.Module):\n    def forward(self, x: {}, w: \"f32[64, 64]\"):\n", type);
    std::string last = "x";
    int number = 0;
    for (const auto& [op, code] : lines) {
      const std::string node = fmt::format("{}_{}", op, ++number);
      text += fmt::format("        # File: model.py:{} in forward, code: {}\n", number, code);
      text += fmt::format("        {}: {} = torch.ops.{}.default({}{})\n", node, type,
                          op == "custom" ? "mine.custom" : "aten." + op, last, op == "mm" ? ", w" : "");
      last = node;
    }
    folder_.write(name, text + fmt::format("        return ({},)\n", last));
  }

  /// Two steps of debug_folder.h's forward.
  void write_capture(const std::string& name, double sin_us, double last_mm_us,
                     const std::string& card = "H100") const {
    const TempDir made;
    write_debug_run(made);
    fs::copy(made.path() / "run", folder_.path() / name, fs::copy_options::recursive);
    TraceText trace;
    for (int step = 0; step < 2; ++step) {
      trace.begin(kGraphCall);
      trace.op("aten::mm", {{"nvjet_a", 100}});
      trace.triton("triton_poi_fused_sin_0", sin_us);
      trace.triton("triton_per_fused_div_sum_1", 30);
      trace.op("aten::mm", {{"nvjet_a", last_mm_us}});
      trace.end();
    }
    std::string text = trace.json();
    folder_.write(name + "/rank0.trace.json", text.replace(text.find("H100"), 4, card));
  }

  const ChainStep first_{"mm", "a = x @ w"};
  const ChainStep sin_{"sin", "b = a.sin()"};
  const ChainStep second_{"mm", "c = b @ w"};
  const ChainStep cos_{"cos", "return c.cos()"};
};

TEST_F(DiffCommand, EqualInputsShowNoChange) {
  write_capture("a", 20, 200);
  for (const std::string pair : {"g g", "a a", "auto auto --of g"}) {
    const Json answer = diff(pair);
    EXPECT_THAT(changes_in(answer), ElementsAre()) << pair;
    EXPECT_GT(answer["time_us"][0], 0);
    EXPECT_EQ(answer["change_us"], 0);
    EXPECT_EQ(answer["peak_bytes"][0], answer["peak_bytes"][1]);
  }
  EXPECT_THAT(diff_text("a a"), HasSubstr("No change in 4 kernels."));
}

TEST_F(DiffCommand, AnEditThatShiftsNamesAndLinesShowsOnlyItself) {
  write_model("a", {first_, sin_, second_, cos_});
  write_model("b", {{"exp", "x = x.exp()"}, first_, sin_, second_, cos_});
  const Json answer = diff("a b");
  ASSERT_THAT(changes_in(answer), ElementsAre("added exp f32[64, 64]"));
  const Json& change = answer["changes"][0];
  EXPECT_EQ(change["time_us"][0], 0);
  EXPECT_NEAR(change["time_us"][1], answer["change_us"], 1e-9);
  EXPECT_EQ(change["b"]["source"], "model.py:1");
  EXPECT_EQ(answer["unchanged"]["kernels"], 4);
  EXPECT_THAT(changes_in(diff("b a")), ElementsAre("removed exp f32[64, 64]"));
}

TEST_F(DiffCommand, ARewordedLineIsNoChange) {
  write_model("a", {first_, sin_, second_});
  write_model("b", {first_, {"sin", "b = torch.sin(a)"}, second_});
  EXPECT_THAT(changes_in(diff("a b")), ElementsAre());
}

TEST_F(DiffCommand, PairsAKernelWhoseOpsOrSizesChanged) {
  write_model("a", {first_, sin_});
  write_model("ops", {first_, {"exp", sin_.code}, sin_});
  write_model("sizes", {first_, sin_}, 65536);
  EXPECT_THAT(changes_in(diff("a ops")), ElementsAre("edited exp, sin f32[64, 64]"));
  EXPECT_THAT(diff_text("a ops"), HasSubstr("was sin f32[64, 64]"));
  EXPECT_THAT(changes_in(diff("a sizes")), ElementsAre(HasSubstr("edited "), HasSubstr("edited ")));
}

TEST_F(DiffCommand, TotalsTheRepeatsOfALayer) {
  folder_.write("a", layered_graph(3, false));
  folder_.write("b", layered_graph(5, false));
  const Json answer = diff("a b");
  ASSERT_EQ(answer["changes"].size(), 2);
  for (const Json& change : answer["changes"]) {
    EXPECT_EQ(change["kind"], "count");
    EXPECT_EQ(change["count"], Json::array({3, 5}));
  }
}

TEST_F(DiffCommand, FindsTheKernelThatGotSlowerInTwoCaptures) {
  write_capture("a", 20, 200);
  write_capture("b", 70, 180);
  write_capture("noisy", 20.1, 203);
  const Json answer = diff("a b");
  EXPECT_THAT(changes_in(answer), ElementsAre("slower sin f32[8, 4]", HasSubstr("faster mm")));
  EXPECT_EQ(answer["changes"][0]["name"], "triton_poi_fused_sin_0");
  EXPECT_EQ(answer["changes"][0]["time_us"], Json::array({20, 70}));
  EXPECT_EQ(answer["changes"][1]["b"]["source"], "net.py:4");
  EXPECT_EQ(answer["time_us"], Json::array({350, 380}));
  EXPECT_EQ(answer["unchanged"]["time_us"], Json::array({130, 130}));
  EXPECT_THAT(changes_in(diff("a noisy")), ElementsAre());
}

TEST_F(DiffCommand, TotalsTheLayersOfACaptureByModule) {
  write_debug_run(folder_);
  fs::copy(folder_.path() / "run", folder_.path() / "deeper", fs::copy_options::recursive);
  for (const auto& [name, layers] : {std::pair("run", 2), std::pair("deeper", 3)}) {
    TraceText trace;
    trace.mark_step();
    for (int layer = 0; layer < layers; ++layer) {
      trace.begin(fmt::format("fusescope::module layers.{}", layer), "cpu_op");
      call_forward(trace);
      trace.end();
    }
    trace.mark_step();
    folder_.write(fmt::format("{}/rank0.trace.json", name), trace.json());
  }
  const Json changes = diff("run deeper")["changes"];
  ASSERT_EQ(changes.size(), 4);
  EXPECT_EQ(changes[0]["time_us"], Json::array({400, 600}));
  EXPECT_EQ(changes[0]["b"]["module"], "layers.*");
}

TEST_F(DiffCommand, CompletesTheNamesOfFiles) {
  for (const char* line : {"diff\n\n", "diff\ng\n\n", "diff\n--of\n\n"}) {
    folder_.write("typed", line);
    EXPECT_EQ(fusescope("complete <typed").out, "files\n") << line;
  }
}

TEST_F(DiffCommand, IgnoresTheNumbersOfInductorsKernelsInTracesAlone) {
  for (const int number : {0, 7}) {
    TraceText trace;
    trace.triton(fmt::format("triton_poi_fused_sin_{}", number), 20 + number);
    folder_.write(fmt::format("{}.json", number), trace.json());
  }
  const Json changes = diff("0.json 7.json")["changes"];
  ASSERT_EQ(changes.size(), 1);
  EXPECT_EQ(changes[0]["time_us"], Json::array({20, 27}));
}

TEST_F(DiffCommand, SaysThatTheDevicesDiffer) {
  write_capture("a", 20, 200);
  write_capture("b", 20, 200, "H200");
  EXPECT_EQ(diff("a b")["comparable"], false);
  EXPECT_THAT(diff_text("a b"), HasSubstr("The devices differ"));
}

TEST_F(DiffCommand, DoesNotCompareAMeasurementWithAnEstimate) {
  write_capture("a", 20, 200);
  const Json answer = diff("a g");
  EXPECT_EQ(answer["figures"], Json::array({"pytorch", "estimate"}));
  EXPECT_EQ(answer["comparable"], false);
  EXPECT_EQ(answer["change_us"], nullptr);
  ASSERT_FALSE(answer["changes"].empty());
  for (const Json& change : answer["changes"]) EXPECT_EQ(change["change_us"], nullptr);
  EXPECT_THAT(diff_text("a g"), AllOf(HasSubstr("not compared"), Not(HasSubstr("%"))));
}

TEST_F(DiffCommand, AnOpThatIsNotRunHasNoTime) {
  write_model("a", {first_, sin_});
  write_model("b", {first_, {"custom", "b = custom(a)"}});
  const Json answer = diff("a b");
  EXPECT_THAT(changes_in(answer), ElementsAre("added custom", "removed sin f32[64, 64]"));
  EXPECT_EQ(answer["changes"][0]["time_us"][1], nullptr);
  EXPECT_EQ(answer["lower_bound"], Json::array({false, true}));
  EXPECT_EQ(answer["change_us"], nullptr);
  EXPECT_THAT(diff_text("a b"), AllOf(HasSubstr("not run"), HasSubstr("at least")));
}

TEST_F(DiffCommand, ComparesTwoSchedulesOfAGraph) {
  json("plan g --set sin.fuse=off -o split.json");
  const Json answer = diff("auto split.json --of g");
  EXPECT_THAT(changes_in(answer), ElementsAre("added sin f32[8, 16]", "edited cos, exp f32[8, 16]"));
  EXPECT_GT(answer["time_us"][1], answer["time_us"][0]);
  EXPECT_THAT(changes_in(diff("split.json split.json --of g")), ElementsAre());
  expect_error("diff split.json split.json", 2, "--of GRAPH");
}

TEST_F(DiffCommand, RefusesBadInput) {
  write_capture("a", 20, 200);
  expect_error("diff g", 2, "B is required");
  expect_error("diff g missing", 2, "missing");
  expect_error("diff auto '' --of g", 2, "each need a name");
  expect_error("diff auto g --of g", 2, "schedule");
  expect_error("diff a a --dim s9=2", 2, "no graph has that symbol");
}

TEST_F(DiffCommand, PassesNoControlCharacterOn) {
  write_model("a", {first_});
  write_model("b", {first_, {"sin", "b = \x1b[2Ja.sin()"}});
  EXPECT_THAT(diff_text("a b"), AllOf(HasSubstr("a.sin()"), Not(HasSubstr("\x1b"))));
}

}  // namespace
}  // namespace fusescope::testing
