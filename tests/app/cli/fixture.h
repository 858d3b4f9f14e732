#pragma once

#include <gmock/gmock.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "profiler/support/process.h"
#include "tests/support/chain_graph.h"
#include "tests/support/paths.h"

namespace fusescope::testing {

using Json = nlohmann::json;
namespace fs = std::filesystem;

struct Answer {
  int status = -1;
  std::string out;
  std::string err;

  Json json() const { return Json::parse(out); }
};

/// Runs the real program from a shell, in a folder that is also its home and holds the graph "g".
class Cli : public ::testing::Test {
 protected:
  Cli() {
    folder_.write("g", chain_graph(steps_));
    fs::create_directory_symlink(source_path("tests/data/check"), folder_.path() / "check");
  }

  Answer fusescope(const std::string& arguments) const {
    const std::string start =
        R"(cd "$0" && HOME=$0 env -u DISPLAY -u WAYLAND_DISPLAY -u XDG_DATA_HOME "$1" )";
    const CommandResult result =
        run_command({"sh", "-c", start + arguments + " 2>stderr", folder_.path(), program_});
    return {result.exit_status.value_or(-1), result.output, read("stderr")};
  }

  Json json(const std::string& arguments, int status = 0) const {
    const Answer answer = fusescope(arguments + " --json");
    EXPECT_EQ(answer.status, status) << arguments << "\n" << answer.err;
    return answer.json();
  }

  void expect_error(const std::string& arguments, int status, const std::string& cause) const {
    const Answer answer = fusescope(arguments);
    EXPECT_EQ(answer.status, status) << arguments;
    EXPECT_EQ(answer.out, "") << arguments;
    EXPECT_THAT(answer.err, ::testing::HasSubstr(cause)) << arguments;
    EXPECT_THAT(json(arguments, status).at("error").at("message").get<std::string>(),
                ::testing::HasSubstr(cause));
  }

  std::string read(const std::string& name) const {
    std::ostringstream content;
    content << std::ifstream(folder_.path() / name, std::ios::binary).rdbuf();
    return content.str();
  }

  /// Goes on with a copy of the program that has no worker or GUI beside it.
  void use_lone_copy() {
    fs::copy_file(program_, folder_.path() / "fusescope");
    program_ = folder_.path() / "fusescope";
  }

  void write_script(const std::string& name, const std::string& body) const {
    fs::permissions(folder_.write(name, "#!/bin/sh\n" + body), fs::perms::owner_all);
  }

  std::vector<ChainStep> steps_{{"sin", "a = x.sin()"}, {"cos", "b = a.cos()"}, {"exp", "return b.exp()"}};
  TempDir folder_;
  fs::path program_ = program_path("fusescope");
};

}  // namespace fusescope::testing
