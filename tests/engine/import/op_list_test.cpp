// The list in docs/ops.md is made from the op table. FUSESCOPE_UPDATE_DOCS=1 makes this test rewrite it.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <set>
#include <sstream>

#include "engine/import/aten/op_table.h"
#include "engine/support/text.h"
#include "tests/support/paths.h"

namespace fusescope {
namespace {

constexpr std::string_view kOpListMark =
    "<!-- The rest is made from the op table by tests/engine/import/op_list_test.cpp. -->\n";

std::string listed_ops() {
  constexpr std::size_t kLineLength = 150;
  std::string text;
  for (const aten::OpFamily& family : aten::op_families()) {
    std::set<std::string> names;
    for (const aten::OpRow& row : family.rows) {
      for (const std::string& name : split(row.names, ' ')) names.insert(name);
    }
    std::string line = fmt::format("**{}:**", family.title);
    text += '\n';
    for (const std::string& name : names) {
      if (line.size() + name.size() > kLineLength) text += std::exchange(line, "") + '\n';
      line += fmt::format("{}`{}`", line.empty() ? "" : " ", name);
    }
    text += line + '\n';
  }
  return text;
}

TEST(OpList, IsCurrentInTheDocs) {
  const std::filesystem::path path = testing::source_path("docs/ops.md");
  const std::string page = (std::ostringstream() << std::ifstream(path).rdbuf()).str();
  const std::size_t mark = page.find(kOpListMark);
  ASSERT_NE(mark, std::string::npos);
  const std::string current = page.substr(0, mark + kOpListMark.size()) + listed_ops();
  if (std::getenv("FUSESCOPE_UPDATE_DOCS") != nullptr) {
    std::ofstream(path) << current;
  } else {
    EXPECT_EQ(page, current) << "run this test with FUSESCOPE_UPDATE_DOCS=1";
  }
}

}  // namespace
}  // namespace fusescope
