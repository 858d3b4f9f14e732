#include "engine/support/error.h"
#include "profiler/store/sweep_file.h"
#include "tests/app/cli/fixture.h"
#include "tests/support/query.h"
#include "tests/support/sample_sweep.h"

namespace fusescope::testing {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::ThrowsMessage;

class Sweeps : public Cli {
 protected:
  void import_sample() const {
    folder_.write("sample.json", sweep_to_json(sample_));
    json("sweeps import sample.json");
  }

  /// The emulator measures nothing, so this stands in for a GPU's earlier sweep of the graph "g".
  void import_best(const char* decisions) {
    sample_.setup.device = "emulator";
    sample_.setup.graph_hash = hash_of_graph(read("g"));
    sample_.best->schedule = parse_decisions_text(decisions);
    import_sample();
  }

  Sweep sample_ = sample_sweep();
  std::string store_ = ".local/share/fusescope/store.sqlite";
};

TEST_F(Sweeps, AnEmptyListSaysWhereToStartAndCreatesNothing) {
  EXPECT_EQ(json("sweeps list").at("sweeps"), Json::array());
  EXPECT_THAT(fusescope("sweeps").out, ContainsRegex("sweeps import .*assets/sweeps'?/\\*\\.json"));
  expect_error("sweeps show 1", 2, "has no sweep '1'");
  expect_error("sweeps export 99999999999999999999", 2, "has no sweep");
  EXPECT_FALSE(fs::exists(folder_.path() / ".local"));
}

TEST_F(Sweeps, AnExportIsImportedWholeAndOnlyOnce) {
  sample_.setup.recorded = true;
  sample_.setup.graph_content = std::string("caf\xE9 \0 in Latin-1", 17);
  import_sample();
  EXPECT_EQ(json("sweeps export 1 -o out.json").at("trials"), 5);
  EXPECT_EQ(parse_sweep(read("out.json"), ""), sample_);
  EXPECT_EQ(fusescope("sweeps export 1").out, read("out.json"));

  const Json twice = json("sweeps import out.json sample.json --store other").at("sweeps");
  EXPECT_EQ(twice.at(0).at("changed"), true);
  EXPECT_EQ(twice.at(1).at("changed"), false);
  const Json listed = json("sweeps --store other list").at("sweeps");
  ASSERT_EQ(listed.size(), 1);
  const Json expected{{"id", 1},     {"device", "GPU"},  {"measured", true},
                      {"trials", 5}, {"finished", true}, {"recorded", true}};
  for (const auto& field : expected.items()) EXPECT_EQ(listed[0].at(field.key()), field.value());
  EXPECT_THAT(fusescope("sweeps list").out, ContainsRegex("20.5 us +-50.0% +recorded +finished"));
}

TEST_F(Sweeps, ShowRanksEachKernelsTrialsWithTheWrongOnesLast) {
  sample_.trials.push_back(kernel_trial(32, 1, 0.5, TrialStatus::Wrong));
  for (int i = 0; i < 10; ++i) sample_.trials.push_back(kernel_trial(64, i, 100 + i));
  import_sample();
  const std::string shown = fusescope("sweeps show 1").out;
  EXPECT_THAT(shown, AllOf(ContainsRegex("8.00 us.*9.00 us.*0.50 us +wrong.*whole graph.*hang.*it \"hung\""),
                           HasSubstr("5 more trials"), Not(HasSubstr("109.0 us"))));
  EXPECT_THAT(fusescope("sweeps show 1 --all").out, HasSubstr("109.0 us"));
  EXPECT_EQ(fusescope("sweeps show sample.json").out, shown);
  EXPECT_EQ(json("sweeps show 1").at("trials").size(), 16);
}

TEST_F(Sweeps, AnEstimateStaysAnEstimateAndIsNeverOffered) {
  sample_.setup.measured = false;
  for (SweepTrial& trial : sample_.trials) {
    trial.time_us.reset();
    trial.samples_us.clear();
  }
  import_best("sin.fuse=off");
  EXPECT_EQ(json("sweeps list").at("sweeps").at(0).at("measured"), false);
  EXPECT_THAT(fusescope("sweeps list").out, ContainsRegex("~20.5 us.*estimate"));
  EXPECT_THAT(fusescope("sweeps show 1").out,
              HasSubstr("Estimate:  20.5 us (estimate), -50.0% from an estimated 41.0 us"));
  EXPECT_EQ(query(folder_.path() / store_, "SELECT count(time_us), count(estimate_us) FROM sweep_results"),
            "0|3");
  EXPECT_EQ(json("run g --device emulator").at("stored_best"), nullptr);
  expect_error("run g --device emulator --best", 2, "no checked, measured schedule");
}

TEST_F(Sweeps, OneBadFileImportsNothing) {
  import_sample();
  const std::string before = read(store_);
  sample_.uid = "another";
  const std::string text = sweep_to_json(sample_);
  folder_.write("good.json", text);
  folder_.write("cut.json", text.substr(0, text.find("\"started_at")));
  expect_error("sweeps import good.json cut.json", 2, "cut.json:5: the sweep ends early");
  expect_error("sweeps import good.json g", 2, "g:1: this is not valid JSON");
  expect_error("sweeps import good.json missing", 2, "missing: cannot read it");
  expect_error("sweeps export 1 -o " + store_, 2, "this is the store");
  expect_error("sweeps import good.json --store g", 2, "is not an SQLite database");
  expect_error("sweeps list --store g", 2, "is not an SQLite database");
  EXPECT_TRUE(read(store_) == before);
  EXPECT_EQ(read("g"), chain_graph(steps_));
}

TEST_F(Sweeps, AnImportThatDoesNotFitLeavesTheStoreAsItWas) {
  import_sample();
  const std::string before = read(store_);
  sample_.uid = "small";
  folder_.write("small.json", sweep_to_json(sample_));
  sample_.uid = "large";
  sample_.setup.graph_hash = "another";
  sample_.setup.graph_content.assign(1 << 20, 'x');
  folder_.write("large.json", sweep_to_json(sample_));
  write_script("limited", fmt::format("ulimit -f 512; exec '{}' \"$@\"", program_.string()));
  program_ = folder_.path() / "limited";
  expect_error("sweeps import small.json large.json", 2, "limit on file size");
  EXPECT_TRUE(read(store_) == before);
}

TEST_F(Sweeps, ADamagedFieldIsNamed) {
  const auto expect_refused = [](const std::string& text, const std::string& cause) {
    EXPECT_THAT([&] { parse_sweep(text, "f"); }, ThrowsMessage<UserError>(HasSubstr(cause)));
  };
  const std::vector<std::tuple<std::string, Json, std::string>> cases{
      {"/format", "fusescope-schedule", "f: this is not a Fusescope sweep"},
      {"/version", 2, "newer Fusescope"},
      {"/version", "1", "version must be a whole number"},
      {"/uid", "", "uid is empty"},
      {"/started_at", "yesterday", "started_at must be a time"},
      {"/ranks", 0, "ranks must be 1 or more"},
      {"/cache", "hot", "cache must be cold or warm"},
      {"/recorded", nullptr, "recorded is missing"},
      {"/measured", false, "trials[0] has a measured time"},
      {"/graph", 3, "graph must be an object"},
      {"/best/decisions", "add.fuze=off", "best.decisions is wrong"},
      {"/kernels/0/sizes/1", -1, "kernels[0].sizes[1] must be a whole number"},
      {"/trials", Json::object(), "trials must be an array"},
      {"/trials/1/kernel", 1, "trials[1].kernel is not an index"},
      {"/trials/1/status", "great", "no status is called 'great'"},
      {"/trials/1/knobs/fuse", 1, "not a kernel's knob"},
      {"/trials/1/knobs/block", 1LL << 31, "trials[1].knobs.block must be a whole number"},
      {"/trials/1/time_us", -1, "trials[1].time_us must be microseconds"},
      {"/trials/1/samples_us/2", nullptr, "trials[1].samples_us[2] is missing"}};
  for (const auto& [path, value, cause] : cases) {
    Json file = Json::parse(sweep_to_json(sample_));
    file[Json::json_pointer(path)] = value;
    expect_refused(file.dump(), cause);
  }
  expect_refused("", "f:1: the sweep ends early");
  expect_refused("[1e999]", "too large");
  expect_refused(std::string(100'000, '[') + std::string(100'000, ']'), "nests too deeply");
}

TEST_F(Sweeps, NoTextInACsvBecomesAFormula) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"=1+1", R"("'=1+1")"},           {"+1", R"("'+1")"},         {"-1", R"("'-1")"},
      {"@SUM(A1)", R"x("'@SUM(A1)")x"}, {"  =1", R"("  '=1")"},     {"\t=1", "\"'\t'=1\""},
      {"a\r\n=1", "\"a\r\n'=1\""},      {"a;=1", R"("a;'=1")"},     {R"(a","=1)", R"("a"",""'=1")"},
      {"\uFF1D1", "\"'\uFF1D1\""},      {"a.b=c-d", R"("a.b=c-d")"}};
  for (const auto& [text, cell] : cases) {
    sample_.setup.graph_file = sample_.setup.device = text;
    sample_.trials = {{.stage = text,
                       .kernel = KernelIdentity{text, text, {3}},
                       .name = text,
                       .knobs = {{Knob::Vector, 4}},
                       .reason = text,
                       .samples_us = {1.00000001, 2},
                       .time_us = 1.5,
                       .source_hash = text}};
    const std::string csv = sweep_to_csv(sample_);
    EXPECT_EQ(
        csv.substr(csv.find('\n') + 1),
        fmt::format(
            R"(0,{0},{0},"cold",1,0,{0},{0},{0},{0},"[3]",,4,,,,,,,,,,"unchecked",{0},1.5,,,,{0},"[1,2]"{1})",
            cell, '\n'));
  }
  sample_.trials[0].schedule = parse_decisions_text("@a.fuse=off");
  import_sample();
  json("sweeps export 1 -o out.csv");
  EXPECT_THAT(read("out.csv"), AllOf(::testing::StartsWith("trial,graph,"), HasSubstr(R"("'@a.fuse=off")")));
  EXPECT_EQ(fusescope("sweeps export 1 --format csv").out, read("out.csv"));
}

TEST_F(Sweeps, RunOffersTheStoredBestAndAppliesIt) {
  import_best("cos.reuse=off sin.fuse=off");
  EXPECT_THAT(fusescope("run g --device emulator").out,
              AllOf(HasSubstr("20.5 us, measured on 2025-03-01 (sweep 1)"), HasSubstr("sin.fuse=off"),
                    HasSubstr("--best")));
  const Json applied = json("run g --device emulator --best");
  EXPECT_EQ(applied.at("launches").size(), 2);
  EXPECT_EQ(applied.at("stored_best").at("schedule"), applied.at("schedule"));
  EXPECT_EQ(applied["stored_best"].at("in_use"), true);
  EXPECT_EQ(json("plan g --device emulator --best --set cos.reuse=auto").at("schedule"),
            Json::array({"sin.fuse=off"}));
  EXPECT_EQ(json("run g --device emulator --cache warm").at("stored_best"), nullptr);
}

TEST_F(Sweeps, AStoredBestThatIsNowRefusedIsNotOffered) {
  import_best("sin.block=7");
  EXPECT_EQ(json("run g --device emulator").at("stored_best"), nullptr);
  const Answer asked = fusescope("run g --device emulator --best");
  EXPECT_EQ(asked.status, 0);
  EXPECT_THAT(asked.err, HasSubstr("the stored best no longer has that time: dropped sin.block"));
}

}  // namespace
}  // namespace fusescope::testing
