#include "tests/app/cli/fixture.h"

namespace fusescope::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

TEST_F(Cli, ExportsWithNoWorkerInTheFormatOfTheFilesEnding) {
  use_lone_copy();
  EXPECT_EQ(json("export g --set sin.fuse=off -o g.cu").at("format"), "cu");
  EXPECT_THAT(read("g.cu"), HasSubstr("Decisions: sin.fuse=off"));
  EXPECT_EQ(json("export g --format torch -o module").at("exported"), "module");
  EXPECT_THAT(read("module"), HasSubstr("def run("));
  EXPECT_THAT(fusescope("export g -o g.svg").out, HasSubstr("Wrote g.svg"));
  expect_error("export g -o g.txt", 2, "--format takes");
  expect_error("export g --format svg -o g", 2, "the graph");
}

TEST_F(Cli, ExportsNoTimelineWithoutAGpu) {
  expect_error("export g --device emulator -o g.json", 2, "the emulator has none");
  EXPECT_FALSE(fs::exists(folder_.path() / "g.json"));
}

TEST_F(Cli, AnExportIsShapedForTheGpuThatIsNamedOrSaysWhichItTook) {
  use_lone_copy();
  folder_.write("wide", R"(def forward(self, x: "f32[16, 262144]"):
    y = torch.ops.aten._softmax.default(x, 1, False)
    return (y,))");
  EXPECT_THAT(fusescope("export wide -o wide.cu").out, HasSubstr("shaped for NVIDIA H100 (sm_90)"));
  EXPECT_THAT(read("wide.cu"), HasSubstr("__cluster_dims__("));
  EXPECT_EQ(fusescope("export wide -o wide.cu --arch sm_89").status, 0);
  EXPECT_THAT(read("wide.cu"), AllOf(HasSubstr("nvcc -arch=sm_89 "), Not(HasSubstr("__cluster_dims__("))));
  expect_error("export wide -o wide.cu --arch sm_70", 2, "--arch takes sm_80, ");
  expect_error("export wide -o wide.json --arch sm_89", 2, "takes no --arch");
}

TEST_F(Cli, AnExportRepeatsTheSizesThatWereAssumed) {
  folder_.write("symbolic", R"(def forward(self, x: "f32[s0, 8]"):
    y = torch.ops.aten.sin.default(x)
    return (y,))");
  for (const std::string file : {"a.py", "a.cu", "a.svg"}) {
    fusescope("export symbolic --only y -o " + file);
    EXPECT_THAT(read(file), AllOf(HasSubstr("s0=64"), HasSubstr("assumed"))) << file;
  }
}

/// One thread's loop over the 8 elements of x.
std::string kernel_of(const std::string& value) {
  return "// k<<<1, 1>>>\nextern \"C\" __global__ void k(const float* x, float* y) {\n"
         "  for (int i = 0; i < 8; ++i) y[i] = " +
         value + ";\n}\n";
}

TEST_F(Cli, AUsersKernelIsExportedOnlyOnceItHasPassed) {
  folder_.write("clamp", R"(def forward(self, x: "f32[8]"):
    y = torch.ops.aten.hardtanh.default(x, 0.0, 6.0)
    return (y,))");
  const std::string command = "export clamp --device emulator --kernel y=own.cu -o out.py";
  folder_.write("own.cu", kernel_of("0"));
  EXPECT_EQ(json(command, 1).at("exported"), nullptr);
  EXPECT_FALSE(fs::exists(folder_.path() / "out.py"));

  const std::string clamped = "x[i] < 0 ? 0 : x[i] > 6 ? 6 : x[i]";
  folder_.write("own.cu", kernel_of(clamped));
  EXPECT_EQ(json(command).at("exported"), "out.py");
  EXPECT_THAT(read("out.py"), HasSubstr(clamped));

  use_lone_copy();
  EXPECT_EQ(fusescope("export clamp --kernel y=own.cu -o unchecked.py").status, 3);
  EXPECT_FALSE(fs::exists(folder_.path() / "unchecked.py"));
}

TEST_F(Cli, AUsersKernelThatCannotBeJudgedIsNotExported) {
  // Rounding decides the sign of the divisor, so the quotient may be anything.
  folder_.write("doubt", R"(def forward(self, x: "f32[8]"):
    zero = torch.ops.aten.sub.Tensor(x, x)
    one = torch.ops.aten.exp.default(zero)
    tiny = torch.ops.aten.sub.Tensor(one, 1)
    y = torch.ops.aten.div.Tensor(x, tiny)
    return (y,))");
  folder_.write("own.cu", kernel_of("x[i]"));
  expect_error("export doubt --device emulator --kernel y=own.cu -o out.cu", 2,
               "could not judge 8 elements of 'y'");
  EXPECT_FALSE(fs::exists(folder_.path() / "out.cu"));
}

TEST_F(Cli, OnlyWorksOnOneKernelAndSavesForTheWholeGraph) {
  const std::string options = " g --set sin.fuse=off --set cos.fuse=off --only cos";
  const Json plan = json("plan" + options + " --set cos.block=64 -o s.json");
  EXPECT_EQ(plan.at("nodes"), 1);
  EXPECT_EQ(plan.at("launches").at(0).at("arguments"), Json({"sin", "cos"}));
  EXPECT_EQ(json("check --device emulator" + options).at("check"), "passed");
  EXPECT_EQ(json("plan g --schedule s.json").at("schedule"),
            Json({"cos.fuse=off", "cos.block=64", "sin.fuse=off"}));
  expect_error("plan g --only nothing", 2, "no node or launch called 'nothing'");
}

TEST_F(Cli, ACutOutKernelStillAnswersToItsLaunchsName) {
  folder_.write("two", R"(def forward(self, x: "f32[8]", y: "f32[3, 5]"):
    a = torch.ops.aten.sin.default(x)
    b = torch.ops.aten.sin.default(y)
    return (a, b))");
  folder_.write("own.cu", fusescope("code two --only fused_sin_1").out);
  EXPECT_EQ(json("check two --device emulator --only fused_sin_1 --kernel fused_sin_1=own.cu").at("check"),
            "passed");
}

TEST_F(Cli, ALongPlanEndsWithWhatFillsMemoryAndWhatMovesTheMost) {
  EXPECT_THAT(fusescope("plan " + source_path("tests/data/bench/decoder_block.fx.txt").string() +
                        " --set '*.impl=decomposed'")
                  .out,
              ::testing::ContainsRegex(
                  "fullest in launch [0-9]+, with [^ ]+ .512.0 MiB.*most traffic: [^ ]+ .768.5 MiB"));
}

}  // namespace
}  // namespace fusescope::testing
