#include <gmock/gmock.h>

#include "engine/support/text.h"
#include "tests/app/cli/fixture.h"
#include "tests/support/query.h"

namespace fusescope::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

void expect_fields(const Json& object, const std::string& names) {
  for (const std::string& name : split(names, ' '))
    EXPECT_TRUE(object.contains(name)) << name << " in " << object;
}

TEST_F(Cli, PlanHasTheContractsFields) {
  const Json plan = json("plan --set sin.fuse=off g --set cos.reuse=off");
  EXPECT_EQ(plan.at("nodes"), 3);
  EXPECT_EQ(plan.at("opaque"), Json::array());
  EXPECT_EQ(plan.at("schedule"), Json::array({"cos.reuse=off", "sin.fuse=off"}));
  EXPECT_GE(plan.at("peak_bytes"), 8 * 16 * 4);
  ASSERT_EQ(plan.at("launches").size(), 2);
  const Json& launch = plan["launches"][1];
  expect_fields(launch, "name");
  EXPECT_EQ(launch.at("kind"), "generated");
  EXPECT_EQ(launch.at("nodes"), Json::array({"cos", "exp"}));
  EXPECT_EQ(launch.at("arguments"), Json::array({"sin", "exp"}));
  EXPECT_EQ(launch.at("bytes"), 2 * 8 * 16 * 4);
  ASSERT_EQ(plan.at("buffers").size(), 3);
  for (const Json& buffer : plan["buffers"]) expect_fields(buffer, "name bytes first last inplace_of");
}

TEST_F(Cli, ALaunchNamesATupleCallAndItsItems) {
  const auto nodes =
      json("plan check/swiglu.fx.txt").at("launches").at(0).at("nodes").get<std::vector<std::string>>();
  EXPECT_THAT(nodes, ::testing::IsSupersetOf({"split", "getitem", "getitem_1", "mul"}));
}

TEST_F(Cli, QuestionsNeedNoWorker) {
  use_lone_copy();
  EXPECT_THAT(fusescope("plan g").out, AllOf(HasSubstr("default target"),
                                             HasSubstr("model.py:11  b = a.cos()"), HasSubstr("estimate")));
  EXPECT_THAT(fusescope("code g").out, HasSubstr("__global__"));
  EXPECT_THAT(fusescope("decisions g sin").out, HasSubstr("sin.fuse"));
  EXPECT_THAT(fusescope("why g sin cos").out, HasSubstr("'sin' and 'cos' share a kernel"));
  expect_error("run g", 3, "fusescope-worker");
}

TEST_F(Cli, DecisionsGiveTheirChoicesAndRefusals) {
  const Json answer = json("decisions check/decoder_block.fx.txt");
  int refusals = 0;
  for (const Json& decision : answer.at("decisions")) {
    expect_fields(decision, "key value");
    for (const Json& choice : decision.at("choices")) {
      expect_fields(choice, "value");
      refusals += choice.at("refusal").is_string() ? 1 : 0;
    }
  }
  EXPECT_GT(refusals, 0);
}

TEST_F(Cli, WhyAndCodeFollowTheDecisions) {
  EXPECT_EQ(json("why g sin cos").at("same_kernel"), true);
  const Json cut = json("why g sin cos --set sin.fuse=off");
  EXPECT_EQ(cut.at("same_kernel"), false);
  EXPECT_EQ(cut.at("rule"), "decided");
  EXPECT_EQ(json("code g --set '*.fuse=off'").at("kernels").size(), 3);
}

TEST_F(Cli, CheckComparesWithDataAndSavesItsOwn) {
  const Json stored = json("check check/swiglu.fx.txt --data check/swiglu.safetensors --device emulator");
  EXPECT_EQ(stored.at("check"), "passed");
  EXPECT_THAT(stored.at("comparisons").dump(), HasSubstr(R"("against":"data")"));

  json("check g --device emulator --set cos.memory=global --save saved");
  EXPECT_THAT(read("saved"), AllOf(HasSubstr("input.x"), HasSubstr("output.0"), HasSubstr("value.cos")));
  json("check g --device emulator --save saved");
  steps_.back().op = "tanh";
  folder_.write("other", chain_graph(steps_));
  EXPECT_EQ(json("check other --device emulator --data saved", 1).at("check"), "failed");
  const Answer wrong = fusescope("run other --device emulator --data saved");
  EXPECT_EQ(wrong.status, 1);
  EXPECT_THAT(wrong.out, AllOf(HasSubstr("FAILED"), HasSubstr("output.0")));
}

TEST_F(Cli, RunWithNoGpuGivesAnEstimateAndRecordsIt) {
  const Json run = json("run g --device emulator --cache warm");
  EXPECT_EQ(run.at("device"), "emulator");
  EXPECT_EQ(run.at("measured"), false);
  EXPECT_EQ(run.at("check"), "passed");
  EXPECT_EQ(run.at("time_us"), json("plan g").at("estimate_us"));
  expect_fields(run.at("launches").at(0), "name time_us registers");
  EXPECT_THAT(fusescope("run g --device emulator").out,
              AllOf(HasSubstr("Estimate:"), Not(HasSubstr("Time:"))));
  EXPECT_EQ(query(folder_.path() / ".local/share/fusescope/store.sqlite",
                  "SELECT origin, graph, device, cache, status, measured FROM results"),
            "run|g|emulator|warm|passed|0\nrun|g|emulator|cold|passed|0");
}

TEST_F(Cli, RunsSeveralRanks) {
  const Json check = json(
      "check check/allreduce_shared.fx.txt --device emulator --ranks 2 "
      "--data check/allreduce_shared.ranks2.safetensors");
  EXPECT_EQ(check.at("check"), "passed");
  EXPECT_THAT(check.at("comparisons").dump(), HasSubstr(R"("rank":1)"));
}

TEST_F(Cli, AnOpaqueOpIsNamedInEveryTotal) {
  steps_[1].op = "mystery";
  folder_.write("g", chain_graph(steps_));
  const Json run = json("run g --device emulator");
  EXPECT_EQ(run.at("check"), "partial");
  EXPECT_EQ(run.at("opaque"), Json::array({"mystery"}));
  EXPECT_THAT(fusescope("plan g").out, HasSubstr("to move: mystery"));
}

TEST_F(Cli, AFileThatCannotBeWrittenDoesNotCostTheResult) {
  folder_.write("notes", "some notes");
  const Json run = json("run g --device emulator --store notes", 2);
  EXPECT_EQ(run.at("check"), "passed");
  EXPECT_EQ(run.at("recorded"), false);
  EXPECT_THAT(read("stderr"), HasSubstr("notes is not an SQLite database"));
  EXPECT_EQ(read("notes"), "some notes");

  EXPECT_EQ(json("check g --device emulator --save no/folder", 2).at("check"), "passed");
  folder_.write(".local", "in the way of the default store");
  EXPECT_EQ(json("run g --device emulator").at("recorded"), false);
}

TEST_F(Cli, TryRanksEachDecisionByItself) {
  const Json report = json(
      "try g '*.fuse=off' sin.fuse=auto exp.memory=shared --set sin.fuse=off --device emulator --store db",
      2);
  const Json& trials = report.at("trials");
  ASSERT_EQ(trials.size(), 2);
  expect_fields(trials[0], "time_us peak_bytes latency_ms");
  EXPECT_EQ(trials[0].at("decision"), "sin.fuse=auto");
  EXPECT_EQ(trials[0].at("verdict"), "faster");
  EXPECT_EQ(trials[1].at("verdict"), "slower");
  EXPECT_EQ(report.at("best"), "sin.fuse=auto");
  EXPECT_EQ(report.at("measured"), false);
  EXPECT_EQ(report.at("refused").at(0).at("decision"), "exp.memory=shared");
  EXPECT_EQ(query(folder_.path() / "db", "SELECT origin, decisions FROM results"),
            "try|sin.fuse=off\ntry|*.fuse=off sin.fuse=off\ntry|");
}

TEST_F(Cli, TryAllSkipsChoicesThatChangeNothing) {
  steps_.pop_back();
  folder_.write("g", chain_graph(steps_));
  const Json report = json("try g --all --device emulator");
  EXPECT_GT(report.at("skipped"), 0);
  EXPECT_THAT(report.at("trials").dump(), AllOf(HasSubstr("sin.fuse=off"), Not(HasSubstr("memory=local"))));
  for (const Json& trial : report["trials"]) EXPECT_EQ(trial.at("check"), "passed") << trial;
}

TEST_F(Cli, AScheduleFollowsAnEditedModel) {
  json("plan g --set sin.fuse=off --set exp.reuse=off -o s.json");
  EXPECT_EQ(json("plan g --schedule s.json").at("warnings"), Json::array());
  EXPECT_EQ(json("plan g --schedule s.json --set sin.fuse=auto").at("launches").size(), 1);

  folder_.write("g", chain_graph({{"sin", "x = x.sin()"}, steps_[0], steps_[1]}));
  const Json plan = json("plan g --schedule s.json");
  EXPECT_EQ(plan.at("schedule"), Json::array({"sin_1.fuse=off"}));
  EXPECT_EQ(plan.at("warnings").size(), 2);
  EXPECT_THAT(read("stderr"), AllOf(HasSubstr("remapped sin.fuse=off to sin_1.fuse=off"),
                                    HasSubstr("dropped exp.reuse=off")));
}

TEST_F(Cli, ARefusedDecisionNamesItsRuleAndIsNotSaved) {
  const Json error = json("plan g --set exp.memory=shared -o s.json", 2).at("error");
  EXPECT_EQ(error.at("kind"), "refused");
  EXPECT_EQ(error.at("rule"), "boundary");
  EXPECT_FALSE(fs::exists(folder_.path() / "s.json"));
  expect_error("try g exp.memory=shared --device emulator", 2, "exp.memory=shared is refused");
}

TEST_F(Cli, ABadGraphIsNamedWithItsLine) {
  const std::string good = read("g");
  const auto replaced = [&](const std::string& from, const std::string& to) {
    return std::string(good).replace(good.find(from), from.size(), to);
  };
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "bad:"},
      {std::string("\x7f"
                   "ELF\0\xff\xfe",
                   7),
       "bad:"},
      {good.substr(0, good.find("default(cos)") + 9), "bad:8: "},
      {replaced("default(sin)", "default(nowhere)"), "bad:6: "},
      {replaced("cos: \"f32[8, 16]", "cos: \"f32[8, 17]"), "bad:6: "}};
  for (const auto& [content, cause] : cases) {
    folder_.write("bad", content);
    expect_error("plan bad", 2, cause);
  }
  expect_error("plan missing", 2, "missing: cannot read it: No such file");
  expect_error("check check", 2, "it is a folder with no fx_graph_readable.py");
}

TEST_F(Cli, OptionsChooseAGraphItsSizesAndItsTypes) {
  folder_.write("two", R"(def forward(self, x: "f32[s0, 4]"):
    neg: "f32[s0, 4]" = torch.ops.aten.neg.default(x)
    return (neg,)
def forward(self, y):
    sin = torch.ops.aten.sin.default(y)
    return (sin,)
)");
  const Json first = json("plan two --dim s0=32");
  EXPECT_EQ(first.at("graphs").size(), 2U);
  EXPECT_EQ(first.at("symbols"), Json::parse(R"([{"name": "s0", "value": 32, "source": "option"}])"));
  EXPECT_EQ(first.at("buffers").at(0).at("bytes"), 32 * 4 * 4);
  EXPECT_THAT(fusescope("plan two").out, ::testing::AllOf(::testing::HasSubstr("The file has 2 graphs"),
                                                          ::testing::HasSubstr("s0=64 (assumed)")));
  EXPECT_EQ(json("plan --input 'y=f16[3,5]' --graph 1 two").at("buffers").at(0).at("bytes"), 30);
  expect_error("plan two --graph 1", 2, "two:4: the input 'y' has no type");
  expect_error("plan two --graph 2", 2, "the file has 2 graphs");
  expect_error("plan two --dim s0", 2, "--dim s0: expected");
  expect_error("plan two --input x=f33", 2, "--input x=f33: expected");
}

TEST_F(Cli, BadUsageExitsWithTwo) {
  folder_.write("empty", "");
  const std::vector<std::pair<std::string, std::string>> cases{
      {"plan", "GRAPH is required"},
      {"pln g", "no command 'pln'"},
      {"g plan g", "the command comes first"},
      {"plan g --fast", "--fast"},
      {"plan g --set sin", "is not a decision"},
      {"plan g --set nowhere.fuse=off", "nowhere"},
      {"plan g --device tpu", "tpu"},
      {"plan g --ranks 0", "ranks"},
      {"plan g --cache hot", "cold or warm"},
      {"plan g --schedule g", "g:1: this is not valid JSON"},
      {"plan g -o ./g", "this is the graph"},
      {"decisions g nowhere", "nowhere"},
      {"why g sin nowhere", "nowhere"},
      {"try g", "--all"},
      {"try g sin.fuse=off --all", "excludes"},
      {"check g --data empty", "empty: the data file is empty"},
      {"check g --device emulator --data g", "g: "},
      {"screenshot g", "--output is required"},
      {"screenshot g -o p.png --size big", "WIDTHxHEIGHT"}};
  for (const auto& [arguments, cause] : cases) expect_error(arguments, 2, cause);
  EXPECT_EQ(read("g"), chain_graph(steps_));
  EXPECT_EQ(fusescope("--help").status, 0);
}

TEST_F(Cli, AMissingGpuExitsWithThree) {
  EXPECT_EQ(json("run g --device cuda:999", 3)["error"]["kind"], "device");
}

TEST_F(Cli, ControlCharactersInAFileDoNotReachTheTerminal) {
  folder_.write("g", chain_graph({{"sin", "y = x.sin() \x1b[2J"}}));
  const Answer answer = fusescope("plan g");
  EXPECT_THAT(answer.out + answer.err, AllOf(Not(::testing::IsEmpty()), Not(HasSubstr("\x1b"))));
}

TEST_F(Cli, WithNoDisplayTheBareCommandPrintsThePlan) {
  const Answer answer = fusescope("g --set sin.fuse=off");
  EXPECT_EQ(answer.status, 0);
  EXPECT_THAT(answer.out,
              AllOf(HasSubstr("2 launches"), HasSubstr("no display"), HasSubstr("fusescope run g")));
}

TEST_F(Cli, ScreenshotHandsItsOptionsToTheGuiAndReportsItsFailure) {
  use_lone_copy();
  expect_error("screenshot g -o p.png", 3, "fusescope-gui");
  write_script("fusescope-gui", R"(echo "$@" >received)");
  EXPECT_EQ(json("screenshot g -o p.png --panel code --select sin --size 800x600").at("screenshot"), "p.png");
  EXPECT_EQ(read("received"), "--screenshot p.png --panel code --select sin --size 800x600 -- g\n");
  write_script("fusescope-gui", "echo no such panel >&2; exit 2");
  expect_error("screenshot g -o p.png --panel what", 2, "no such panel");
}

}  // namespace
}  // namespace fusescope::testing
