// `apply`, with a shell script that leaves an invented capture in place of PyTorch.

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "tests/app/cli/fixture.h"
#include "tests/support/applied_run.h"

namespace fusescope::testing {
namespace {

class Apply : public Cli {
 protected:
  Apply() {
    write_measured_run(before_, false);
    write_measured_run(after_, true);
    write_script("train",
                 fmt::format("if [ -z \"$FUSESCOPE_APPLY_OPTIONS\" ]; then {}; exit; fi\n"
                             "echo \"$FUSESCOPE_CAPTURE_STEPS $* $FUSESCOPE_APPLY_OPTIONS\" > ran\n{}",
                             leaving(before_), leaving(after_)));
    write_script("own", fmt::format("unset XDG_STATE_HOME; exec '{}' \"$@\"", program_.string()));
    program_ = folder_.path() / "own";
  }

  void capture(const std::string& arguments = "-- ./train") const {
    json_first("capture -o step", arguments);
  }

  Json json_first(const std::string& command, const std::string& rest) const {
    const Answer answer = fusescope(command + " --json " + rest);
    EXPECT_EQ(answer.status, 0) << answer.err;
    return answer.json();
  }

  /// From another folder. Returns what the terminal showed.
  std::string answering(const std::string& answer) const {
    const Descriptor terminal(posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK));
    EXPECT_EQ(unlockpt(terminal.get()), 0);
    const std::string name = ptsname(terminal.get());
    const Descriptor kept_open(open(name.c_str(), O_RDWR | O_NOCTTY));
    EXPECT_GT(write(terminal.get(), answer.data(), answer.size()), 0);
    run_command({"sh", "-c",
                 R"(cd "$0" && mkdir -p else && cd else && HOME=$0 "$1" apply ../step <"$2" 2>"$2")",
                 folder_.path(), program_, name});
    std::array<char, 4096> shown{};
    EXPECT_GT(::read(terminal.get(), shown.data(), shown.size() - 1), 0);
    return shown.data();
  }

  bool has_run() const { return fs::exists(folder_.path() / "ran"); }

  TempDir before_;
  TempDir after_;
};

TEST_F(Apply, ShowsBothStepsAndTheLineOfPython) {
  capture("--steps 4 -- ./train");
  json("plan g --set sin.fuse=off -o s.json");
  const Json answer =
      json_first("apply step", "--schedule s.json --set mul.fuse=off --kernels fusescope -- ./train --json");
  EXPECT_EQ(
      read("ran"),
      fmt::format(R"(4 --json {{"kernels":"fusescope","schedule":["{}/s.json"],"set":["mul.fuse=off"]}})"
                  "\n",
                  fs::canonical(folder_.path()).string()));
  for (const auto& [side, wall, gpu, peak] :
       {std::tuple{"before", 1000, 700, 4 << 20}, {"after", 600, 490, 3 << 20}}) {
    EXPECT_EQ(answer[side]["step_us"], wall);
    EXPECT_EQ(answer[side]["gpu_us"], gpu);
    EXPECT_EQ(answer[side]["peak_bytes"], peak);
  }
  EXPECT_EQ(answer["verdict"], "faster");
  EXPECT_EQ(answer["notes"], Json::array());
  EXPECT_EQ(answer["graphs"][0]["by"], "inductor");
  EXPECT_EQ(answer["graphs"][1]["by"], "fusescope");
  EXPECT_EQ(answer["graphs"][1]["before_us"], 350);
  EXPECT_EQ(answer["graphs"][1]["after_us"], 140);
  EXPECT_EQ(answer["decisions"].size(), 2);
  EXPECT_EQ(answer["decisions"][0]["followed"], false);
  EXPECT_EQ(answer["python"],
            R"(torch.compile(model, backend="fusescope", options={"kernels": "fusescope", )"
            R"("schedule": "s.json", "set": ["mul.fuse=off"], "triton.cudagraphs": True}))");
  const std::string text = fusescope("apply step -- ./train").out;
  for (const char* part :
       {"-40.0%", "-30.0%", "-25.0%", "ours is faster", "no such knob", "report step-applied-2"})
    EXPECT_THAT(text, ::testing::HasSubstr(part));
}

TEST_F(Apply, RunsTheRecordedCommandOnlyAfterAYesOnATerminal) {
  capture("-- ./train 'a b'");
  folder_.write("yes", "y\n");
  const Answer piped = fusescope("apply step < yes");
  EXPECT_EQ(piped.status, 2);
  EXPECT_THAT(piped.err, ::testing::HasSubstr("no terminal"));
  expect_error("apply step ./train", 2, "comes after --");
  EXPECT_THAT(answering("\n"), ::testing::HasSubstr("    ./train 'a b'\r\n"));
  EXPECT_FALSE(has_run());
  answering("y\n");
  EXPECT_EQ(read("ran"), "0 a b {}\n");
  EXPECT_TRUE(fs::exists(folder_.path() / "else/step-applied/rank0.step.json"));
}

TEST_F(Apply, ACaptureHasNoAbsolutePathOrSecretOfItsCommand) {
  capture("-- \"$PWD/train\" --token made-up-key");
  EXPECT_EQ(Json::parse(read("step/command.json"))["command"], "train --token <secret>");
  EXPECT_EQ(run_command({"grep", "-r", "made-up-key", folder_.path()}).exit_status, 1);
  EXPECT_THAT(answering("y\n"), ::testing::HasSubstr("/train --token <secret>"));
  EXPECT_FALSE(has_run());
}

TEST_F(Apply, AStrangersCommandIsMarkedOrNotOffered) {
  capture();
  folder_.write("step/command.json", R"({"version": 1, "command": "touch ran", "folder": "/"})");
  EXPECT_THAT(answering("n\n"), ::testing::AllOf(::testing::HasSubstr("made elsewhere"),
                                                 ::testing::HasSubstr("the current folder")));
  folder_.write("step/command.json", R"({"version": 1, "command": "touch ../ran #\r\u001b[Kpython a.py"})");
  EXPECT_THAT(answering("y\n"), ::testing::HasSubstr("not offered"));
  EXPECT_FALSE(has_run());
}

TEST_F(Apply, BadInputIsFoundBeforeTheCommandRuns) {
  capture();
  for (const char* arguments :
       {"step --set sin", "step --schedule g", "step --schedule absent", "step -o step", "g"})
    EXPECT_EQ(fusescope(fmt::format("apply {} -- ./train", arguments)).status, 2) << arguments;
  EXPECT_FALSE(has_run());
  EXPECT_THAT(fusescope("apply step -- true").err, ::testing::HasSubstr("compiled nothing"));
}

TEST_F(Apply, GivesNoChangeBetweenDevicesAndNoEstimate) {
  capture();
  run_command({"sed", "-i", "s/H100 80GB HBM3/H200/", after_.path() / "rank0.trace.json"});
  const std::string text = fusescope("apply step -- ./train").out;
  EXPECT_THAT(text, ::testing::HasSubstr("different devices, NVIDIA H100 80GB HBM3 and NVIDIA H200"));
  EXPECT_THAT(text, ::testing::Not(::testing::HasSubstr("%")));

  fs::remove(after_.path() / "rank0.trace.json");
  const Answer unmeasured = fusescope("apply step --json -- ./train");
  EXPECT_EQ(unmeasured.status, 2);
  EXPECT_EQ(unmeasured.json()["after"], nullptr);
  EXPECT_EQ(unmeasured.json()["graphs"][1]["after_us"], nullptr);
}

}  // namespace
}  // namespace fusescope::testing
