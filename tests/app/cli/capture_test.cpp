// How `capture` shares the environment and standard error with its command.

#include "tests/app/cli/fixture.h"

namespace fusescope::testing {
namespace {

const std::string kLoggerHead = "I0101 00:00:00.000000 1 torch/a.py:1] [0/0] ";
const std::string kFusionLine = kLoggerHead + "[__fusion] cannot fuse\n";
const std::string kGraphLine = kLoggerHead + "[__aot_graphs] TRACED GRAPH\n";

class Capture : public Cli {
 protected:
  /// The script has `settings` in its environment. Its stderr is returned without our own last warning.
  Answer capture(const std::string& script, const std::string& settings = "") {
    write_script("command", script);
    write_script("with", "exec env -u TORCH_LOGS -u TORCH_LOGS_OUT " + settings + " '" +
                             program_path("fusescope").string() + "' \"$@\"");
    program_ = folder_.path() / "with";
    fs::remove_all(folder_.path() / "out");
    Answer answer = fusescope("capture -o out -- ./command");
    answer.err = answer.err.substr(0, answer.err.find("fusescope: warning: nothing was compiled"));
    return answer;
  }

  /// Each piece is a write of its own.
  std::string shown_of(const std::vector<std::string>& pieces, const std::string& settings = "") {
    std::string script;
    for (const std::string& piece : pieces) script += "printf %s '" + piece + "' >&2; sleep 0.02\n";
    return capture(script, settings).err;
  }
};

TEST_F(Capture, AddsItsLogsByTheirWholeNames) {
  for (const auto& [users, all] :
       {std::pair{"", "fusion,aot_graphs"},
        {"aot_graphs_effects,post_grad_graphs", "aot_graphs_effects,post_grad_graphs,fusion,aot_graphs"},
        {"+fusion, aot_graphs", "+fusion,aot_graphs"},
        {"-all", "-all,fusion,aot_graphs"}})
    EXPECT_EQ(capture("printf %s \"$TORCH_LOGS\"", std::string("'TORCH_LOGS=") + users + "'").out, all);
}

TEST_F(Capture, HidesOnlyTheLogsThatTheUserWouldNotHaveSeen) {
  const std::string effects = kLoggerHead + "[__aot_graphs_effects] x\n";
  const std::vector<std::string> lines{kFusionLine + kGraphLine + effects};
  EXPECT_EQ(shown_of(lines, "TORCH_LOGS=aot_graphs_effects"), effects);
  EXPECT_EQ(shown_of(lines, "TORCH_LOGS=-aot"), effects);
  EXPECT_EQ(shown_of(lines, "TORCH_LOGS=+fusion"), kFusionLine + effects);
  EXPECT_EQ(shown_of(lines, "TORCH_LOGS=all"), kGraphLine + effects);
}

TEST_F(Capture, HidesALogLineWhereverItIsCut) {
  const std::string line = "[rank12]:" + kFusionLine;
  std::vector<std::string> pieces;
  for (const char c : line + "own\n") pieces.emplace_back(1, c);
  EXPECT_EQ(shown_of(pieces), "own\n");
  EXPECT_EQ(shown_of({"[default0]:" + line + "3: " + line + "[default0]:own\n"}), "[default0]:own\n");
}

TEST_F(Capture, KeepsAllOfTheUsersOwnText) {
  EXPECT_EQ(shown_of({"Loading: " + kFusionLine + " 30%|## |", kGraphLine, "\nWait, I"}),
            "Loading:  30%|## |\nWait, I");
  const std::string quoting =
      "my debug trace: [__fusion]\n" + kLoggerHead + "no [__fusion] debug trace: here\n";
  EXPECT_EQ(shown_of({quoting}), quoting);
}

TEST_F(Capture, HidesTheWarningThatItsProfileCauses) {
  const std::string warning =
      "[W101 00:00:00.1 CPUAllocator.cpp:1] Memory block of unknown size was allocated before the "
      "profiling\n";
  const std::string other = "[W101 00:00:00.1 CPUAllocator.cpp:1] Out of memory\n";
  EXPECT_EQ(shown_of({"[rank1]:" + warning + "epoch 1 " + warning + other}), "epoch 1 " + other);
}

TEST_F(Capture, PutsTheRecorderFirstOnPythonsPathAndRemovesIt) {
  const std::string script = "ls \"${PYTHONPATH%%:*}\"; echo \"${PYTHONPATH#*:}\"; touch out/kept";
  EXPECT_EQ(capture(script, "PYTHONPATH=a:b").out, "fusescope_recorder\nsitecustomize.py\na:b\n");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder_.path() / "out"), {}), 1);
  // An empty entry would put the working folder on the path.
  EXPECT_THAT(capture("echo \"$PYTHONPATH\"", "PYTHONPATH=").out, ::testing::Not(::testing::HasSubstr(":")));
}

TEST_F(Capture, FillsTheUsersOwnLogFile) {
  folder_.write("mine.log", "earlier\n");
  folder_.write("lines", kFusionLine + kGraphLine);
  capture("cat lines >> \"$TORCH_LOGS_OUT\"", "TORCH_LOGS=aot_graphs TORCH_LOGS_OUT=mine.log");
  EXPECT_EQ(read("mine.log"), "earlier\n" + kGraphLine);
  EXPECT_EQ(read("out/torch_logs.txt"), kFusionLine + kGraphLine);
  EXPECT_THAT(capture("true", "TORCH_LOGS_OUT=absent/log").err,
              ::testing::HasSubstr("absent/log: cannot write"));
}

TEST_F(Capture, WritesForTheUserAlone) {
  capture(
      "umask 022; mkdir out/torch_compile_debug; touch out/torch_compile_debug/a \"$TORCH_LOGS_OUT\" own");
  const auto mode = [&](const char* name) {
    return static_cast<int>(fs::status(folder_.path() / name).permissions());
  };
  for (const char* folder : {"out", "out/torch_compile_debug"}) EXPECT_EQ(mode(folder), 0700) << folder;
  for (const char* file : {"out/torch_logs.txt", "out/torch_compile_debug/a"})
    EXPECT_EQ(mode(file), 0600) << file;
  EXPECT_EQ(mode("own"), 0644);
}

}  // namespace
}  // namespace fusescope::testing
