// Stores, schedules and sweep files that release 3f5fbcf wrote; see tests/data/released/README.md.

#include <map>
#include <regex>

#include <algorithm>

#include "engine/support/text.h"
#include "tests/app/cli/fixture.h"
#include "tests/support/query.h"

namespace fusescope::testing {
namespace {

class Released : public Cli {
 protected:
  Released() { fs::copy(source_path("tests/data/released"), folder_.path()); }

  Json parsed(const std::string& file) const { return Json::parse(read(file)); }

  void expect_export(const std::string& store, int sweep, const std::string& released_file) const {
    SCOPED_TRACE(released_file);
    json(fmt::format("sweeps export {} -o now.json --store {}", sweep, store));
    Json now = parsed("now.json");
    Json released = parsed(released_file);
    // The release kept the graph's whole file, and this keeps its own lines.
    folder_.write("now.fx.txt", now.at("graph").at("content"));
    folder_.write("then.fx.txt", released.at("graph").at("content"));
    EXPECT_EQ(json("plan now.fx.txt").at("launches"), json("plan then.fx.txt").at("launches"));
    EXPECT_EQ(now.at("graph").at("file"), released.at("graph").at("file"));
    now.erase("graph");
    released.erase("graph");
    EXPECT_EQ(now, released);
  }

  /// A best is for one device, so the emulator takes over those that were measured on a GPU.
  Json best_of(const std::string& graph, const std::string& store) const {
    query(folder_.path() / store, "UPDATE devices SET name = 'emulator'");
    return json(fmt::format("plan {} --device emulator --best --store {}", graph, store)).at("schedule");
  }

  Json swept_best() const {
    return split(parsed("num_stages.sweep.json").at("best").at("decisions").get<std::string>(), ' ');
  }
};

TEST_F(Released, StoreKeepsEveryRow) {
  const std::string store = folder_.path() / "store.sqlite";
  std::map<std::string, std::string> rows;
  for (const std::string& table :
       split(query(store, "SELECT name FROM sqlite_master WHERE type = 'table'"), '\n')) {
    const std::string columns = query(
        store,
        fmt::format("SELECT group_concat(name) FROM pragma_table_info('{}') WHERE name != 'content'", table));
    const std::string select = fmt::format("SELECT {} FROM {}", columns, table);
    rows[select] = query(store, select);
    EXPECT_NE(rows[select], "") << table;
  }
  ASSERT_EQ(rows.size(), 10);
  ASSERT_EQ(query(store, "PRAGMA user_version"), "2");

  json("sweeps list --store store.sqlite");
  EXPECT_NE(query(store, "PRAGMA user_version"), "2");
  for (const auto& [select, before] : rows) EXPECT_EQ(query(store, select), before) << select;
}

/// For a knob that the release did not have. The column is not the first.
std::string without_column(const std::string& csv, const std::string& title) {
  const std::string before = csv.substr(0, csv.find("," + title + ",") + 1);
  const auto unwanted = std::ranges::count(before, ',');
  std::string rest;
  std::ptrdiff_t column = 0;
  bool is_quoted = false;
  for (const char c : csv) {
    if (c == '"') is_quoted = !is_quoted;
    if (c == ',' && !is_quoted) ++column;
    if (c == '\n' && !is_quoted) column = 0;
    if (column != unwanted) rest += c;
  }
  return rest;
}

TEST_F(Released, StoreExportsWhatTheReleaseDid) {
  expect_export("store.sqlite", 1, "model.sweep.json");
  expect_export("store.sqlite", 2, "num_stages.sweep.json");
  json("sweeps export 1 -o now.csv --store store.sqlite");
  EXPECT_EQ(without_column(read("now.csv"), "engine"), read("model.sweep.csv"));
}

TEST_F(Released, StoreGivesItsBestToTheSameGraphFile) {
  EXPECT_EQ(best_of("model.fx.txt", "store.sqlite"), parsed("model.schedule.json").at("decisions"));
  EXPECT_EQ(best_of("num_stages.fx.txt", "store.sqlite"), swept_best());
}

TEST_F(Released, SweepFilesAreImportedWhole) {
  json("sweeps import model.sweep.json num_stages.sweep.json --store new");
  expect_export("new", 1, "model.sweep.json");
  expect_export("new", 2, "num_stages.sweep.json");
  EXPECT_EQ(best_of("num_stages.fx.txt", "new"), swept_best());
}

TEST_F(Released, ScheduleKeepsEveryDecision) {
  const Answer answer = fusescope("plan model.fx.txt --schedule model.schedule.json --json");
  EXPECT_EQ(answer.err, "");
  EXPECT_EQ(answer.json().at("schedule").size(), 20);
  EXPECT_EQ(answer.json().at("schedule"), parsed("model.schedule.json").at("decisions"));
}

TEST_F(Released, ScheduleFollowsARenamedNode) {
  folder_.write("renamed", std::regex_replace(read("model.fx.txt"), std::regex("sum_1"), "total"));
  const Json decisions = json("plan renamed --schedule model.schedule.json").at("schedule");
  EXPECT_EQ(decisions.size(), 20);
  EXPECT_EQ(decisions.back(), "total.num_stages=2");
}

}  // namespace
}  // namespace fusescope::testing
