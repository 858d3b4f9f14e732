#include "app/export/export.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "app/core/kernels/code_file.h"
#include "engine/import/model/weights.h"
#include "engine/support/safe_text.h"
#include "profiler/support/process.h"
#include "tests/support/graphs.h"

namespace fusescope::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::Optional;
using ::testing::ThrowsMessage;

struct Exportable {
  explicit Exportable(Graph of, const std::vector<std::string>& decisions = {})
      : graph(std::move(of)), schedule(schedule_of(decisions)), program(compile(graph, schedule, target)) {}

  ExportSource source() const {
    return {graph, schedule, program, target, measurement ? &*measurement : nullptr, file, notes};
  }
  std::string as(ExportFormat format) const { return export_text(format, source()); }

  Target target;
  Graph graph;
  Schedule schedule;
  Program program;
  std::optional<Measurement> measurement;
  std::string file = "plan.cu";
  std::vector<std::string> notes;
};

CommandResult in_folder(const TempDir& folder, const std::string& command) {
  return run_command(
      {"sh", "-c", R"(cd "$0" && PATH=$PATH:/usr/local/cuda/bin && )" + command + " 2>&1", folder.path()});
}

bool is_installed(const std::string& program) {
  return in_folder({}, "command -v " + program).exit_status == 0;
}

/// Whatever escapes from a comment or a string here is a syntax error, or holds the word `escaped` as code.
const std::vector<std::string> kHostileNames{"a\"); escaped(); //",
                                             "b\n#error escaped\nescaped(",
                                             "c*/ escaped /*",
                                             "d\\",
                                             "</text><escaped/>&e;]]>",
                                             "\"\"\"\nescaped()\n\"\"\"",
                                             "f\xff\xc0\x80\xed\xa0\x80",
                                             "g\r\x01\xe2\x80\xa8 escaped",
                                             std::string("h\0 escaped", 10),
                                             "class",
                                             "lambda",
                                             "None",
                                             "torch",
                                             "op",
                                             "run",
                                             "_queue",
                                             "load",
                                             "bf16",
                                             "threadIdx",
                                             "arrivals",
                                             "EOF",
                                             "M_PI",
                                             "math_errhandling",
                                             "INF",
                                             "9lives",
                                             "{0}%s%n",
                                             "?\?/",
                                             "\xe6\xb3\xa8\xe6\x84\x8f",
                                             "'"};

/// A kernel of each kind and a matmul, with hostile names wherever a file can give one.
Graph hostile_graph() {
  std::vector<std::string> statements{"m = aten.mm.default(x, w)",
                                      "e = aten.embedding.default(m, i)",
                                      "s = aten.cumsum.default(e, 1)",
                                      "l = aten._foreach_neg.default([x, w])",
                                      "l0 = l[0]",
                                      "l1 = l[1]",
                                      "v0 = aten.relu.default(s)"};
  for (std::size_t i = 0; i < kHostileNames.size(); ++i)
    statements.push_back(fmt::format("v{} = aten.add.Tensor(v{}, 1)", i + 1, i));
  std::string results = "l0, l1";
  for (std::size_t i = 1; i <= kHostileNames.size(); ++i) results += fmt::format(", v{}", i);
  Graph graph = graph_of(R"(x: "f32[32, 32]", w: "f32[32, 32]", i: "i64[5]")", statements, results);
  const std::string all = join(kHostileNames, "") + "\\";
  for (std::size_t i = 0; i < kHostileNames.size(); ++i)
    graph.nodes[nodes_named(graph, fmt::format("v{}", i + 1))[0]].name = kHostileNames[i];
  for (const char* name : {"x", "m", "l0"}) graph.nodes[nodes_named(graph, name)[0]].name = name + all;
  for (Call& call : graph.calls) call.source = {all, 1, all, all};
  graph.file = all;
  graph.notes = kHostileNames;
  return graph;
}

TEST(SafeText, KeepsCharactersAndReplacesTheRest) {
  EXPECT_EQ(plain_line("a\xc3\xa9\xe6\xb3\xa8\xf0\x9f\x99\x82"), "a\xc3\xa9\xe6\xb3\xa8\xf0\x9f\x99\x82");
  EXPECT_EQ(plain_line("a\nb\xc2\x85_\xe2\x80\xae_\xef\xbf\xbf"), "a b _ _ ");
  EXPECT_EQ(plain_line("\xff|\xc0\x80|\xed\xa0\x80|\xf4\x90\x80\x80|\xe6\xb3"), "?|?\?|?\?\?|?\?\?\?|?\?");
  EXPECT_EQ(line_comment("a\\\nb\\"), "// a  b");
}

TEST(ExportFormat, ComesFromItsNameOrTheFilesEnding) {
  EXPECT_EQ(choose_export_format("", "a/b.py"), ExportFormat::Torch);
  EXPECT_EQ(choose_export_format("svg", "b.py"), ExportFormat::Svg);
  EXPECT_THAT([] { choose_export_format("", "b.txt"); },
              ThrowsMessage<UserError>(HasSubstr("perfetto (.json)")));
  EXPECT_THAT([] { choose_export_format("png", "b.svg"); },
              ThrowsMessage<UserError>(HasSubstr("no format 'png'")));
}

/// Each format's text, in the order of kExportFormats.
std::vector<std::string> in_every_format(Exportable& plan) {
  plan.measurement = Measurement{.launches = {plan.program.launches.size(), {1, 6, 9}}};
  plan.measurement->timeline = {{0, 0, 0, "kernel", 0, 2.5}};
  std::vector<std::string> texts;
  texts.reserve(kExportFormats.size());
  for (const ExportFormatInfo& info : kExportFormats) texts.push_back(plan.as(info.format));
  return texts;
}

constexpr std::array kCodeFormats{ExportFormat::Cuda, ExportFormat::Torch};

TEST(Exports, AreRecognisedUntilTheirCodeIsEdited) {
  Exportable plan(data_graph("check/swiglu"));
  const std::vector<std::string> texts = in_every_format(plan);
  for (const ExportFormatInfo& info : kExportFormats) {
    const std::string& text = texts[static_cast<std::size_t>(info.format)];
    EXPECT_EQ(format_of_export(text), info.format);
    EXPECT_EQ(format_of_export(text + "\n").has_value(), !has_code(info.format));
  }
  // Without a checksum, nothing says that the user has not edited it.
  EXPECT_EQ(
      format_of_export("// A plan exported by Fusescope, as one program that checks and times itself.\n//\n"),
      std::nullopt);
  for (const char* other :
       {"", "<svg xmlns=\"http://www.w3.org/2000/svg\"/>", "{\"traceEvents\": []}", "// mine\n"})
    EXPECT_EQ(format_of_export(other), std::nullopt) << other;
}

TEST(Exports, RepeatWhatWasAssumedAndHoldNoAbsolutePath) {
  Graph graph = graph_of(R"(x: "f32[4]")", {"y = aten.neg.default(x)"}, "y");
  graph.file = "/home/private/my graph.txt";
  graph.calls[CallId{0}].source = {"/home/private/model.py", 7, "f", "-torch.load('/home/private/x.pt')"};
  graph.notes = {"layouts are assumed"};
  Exportable plan(graph);
  plan.file = "/home/private/out.cu";
  plan.notes = {"s0=64 is assumed, as /home/private/runnable.py has no value"};
  for (const std::string& text : in_every_format(plan)) {
    EXPECT_THAT(text, AllOf(HasSubstr("my graph.txt"), HasSubstr("layouts are assumed"),
                            HasSubstr("s0=64 is assumed, as runnable.py"), Not(HasSubstr("/private"))));
  }
}

TEST(Exports, CutPathsInAUsersCommentsAndLeaveTheirCodeAlone) {
  Exportable plan(graph_of(R"(x: "f32[4]")", {"y = aten.neg.default(x)"}, "y"));
  plan.program.launches[0].facts.is_own = true;
  plan.program.launches[0].listing = {
      .source = "#line 3 \"/home/private/k.cu\"\n/* /home/private/a */ y = a /b/c;  // /home/private/b\n"};
  for (const ExportFormat format : kCodeFormats)
    EXPECT_THAT(plan.as(format), HasSubstr("#line 3 \"k.cu\"\n/* a */ y = a /b/c;  // b\n"));
}

TEST(Exports, RefuseRandomNumbersThatAreNotPyTorchs) {
  const auto plan_of = [](const std::string& results) {
    return Exportable(
        graph_of(R"(x: "f32[4]")", {"y = aten.rand_like.default(x)", "z = aten.neg.default(x)"}, results));
  };
  for (const ExportFormat format : kCodeFormats) {
    EXPECT_THAT(why_not_export(format, plan_of("y").source()),
                Optional(HasSubstr("'y' (aten.rand_like.default) draws random numbers")));
    EXPECT_EQ(why_not_export(format, plan_of("z").source()), std::nullopt);
  }
  EXPECT_EQ(why_not_export(ExportFormat::Svg, plan_of("y").source()), std::nullopt);
}

TEST(Exports, HoldAMaskThatIsInTheModelsFileAndNameAWeightThatIsTooLarge) {
  Graph graph =
      graph_of(R"(weight: "f32[4096, 1024]", mask: "f32[1024]")", {"y = aten.add.Tensor(weight, mask)"}, "y");
  std::string mask;
  std::string digits;
  for (int i = 0; i < 1024; ++i) {
    mask.append("\0\0\x80\xff", 4);
    digits += "000080ff";
  }
  const TempDir folder;
  InputData data = data_in_file(folder.write("weights", mask)).value();
  for (const NodeId input : graph.inputs) graph.input_data.emplace_back(data).input = input;
  const Exportable plan(graph);
  for (const ExportFormat format : kCodeFormats)
    EXPECT_THAT(plan.as(format),
                AllOf(HasSubstr('"' + digits + '"'), HasSubstr("random values for: weight.")));
}

TEST(Exports, LeaveDivisionIeee) {
  const Exportable plan(graph_of(R"(a: "f32[4]", b: "f32[4]")", {"y = aten.div.Tensor(a, b)"}, "y"));
  for (const ExportFormat format : kCodeFormats) EXPECT_THAT(plan.as(format), Not(HasSubstr("prec-div")));
}

TEST(CudaExport, ClaimsNoCheckOfACollective) {
  const Exportable plan(
      graph_of(R"(x: "f32[4]")",
               {"sum = _c10d_functional.all_reduce.default(x, 'sum', '0')",
                "done = _c10d_functional.wait_tensor.default(sum)", "y = aten.neg.default(done)"},
               "y"));
  EXPECT_THAT(plan.as(ExportFormat::Cuda),
              AllOf(HasSubstr(R"(check_and_time("all_reduce"))"), HasSubstr(R"(compare("y from )"),
                    Not(HasSubstr(R"(compare("sum from )"))));
}

TEST(CudaExport, BuildsWithItsOwnCommandWhateverTheNames) {
  if (!is_installed("nvcc")) GTEST_SKIP() << "there is no nvcc";
  Exportable plan(hostile_graph());
  // As a user's kernel may, and the reference has templates of that name.
  Launch& edited =
      *std::ranges::find_if(plan.program.launches, [](const Launch& each) { return each.facts.grid > 0; });
  edited.facts.is_own = true;
  edited.listing.source.insert(0, "#define N 4\n");
  plan.file = "somewhere/-it's $(escaped).cu";
  const std::string text = plan.as(ExportFormat::Cuda);
  const TempDir folder;
  ASSERT_THAT(text, HasSubstr("Rename:  this file to it_s_escaped_.cu\n"));
  folder.write("it_s_escaped_.cu", text);
  const std::size_t command = text.find("nvcc ");
  // Optimising the reference's kernels is most of a build's time.
  const CommandResult built = in_folder(
      folder, text.substr(command, text.find('\n', command) - command) + " -fdevice-syntax-only -c");
  EXPECT_EQ(built.exit_status, 0);
  EXPECT_EQ(built.output, "");
}

TEST(CudaExport, ChecksEveryLaunchAndResultAgainstTheReference) {
  const Exportable plan(data_graph("check/rmsnorm_backward"));
  const std::string text = plan.as(ExportFormat::Cuda);
  EXPECT_THAT(text, AllOf(HasSubstr("run_launch(0);"), HasSubstr("run_launch(1);"),
                          HasSubstr(R"(compare("convert_element_type_4 from )"),
                          HasSubstr(R"(compare("convert_element_type_5 from )"),
                          HasSubstr(R"(compare("output 1", 72,)"), HasSubstr("untouched bytes of primals_1"),
                          Not(HasSubstr("untouched bytes of rsqrt")), Not(HasSubstr("#include \"")),
                          Not(HasSubstr("cublasLt"))));
}

TEST(CudaExport, SaysThatOpaqueOpsAreLeftOut) {
  Graph graph =
      graph_of(R"(x: "f32[4]")", {R"(y: "f32[4]" = mine.blur.default(x))", "z = aten.neg.default(y)"}, "z");
  graph.calls[CallId{0}].target = "mine.bl\"ur\n#error escaped\\";
  const Exportable plan(graph);
  EXPECT_THAT(plan.as(ExportFormat::Cuda), AllOf(HasSubstr(R"(check_and_time("bl\"ur #error escaped\\"))"),
                                                 Not(HasSubstr("\n#error escaped"))));
  EXPECT_THAT(program_code(plan.program), Not(HasSubstr("\n#error escaped")));
}

TEST(TorchExport, IsValidPythonForEveryGraphAndWhateverTheNames) {
  if (!is_installed("python3")) GTEST_SKIP() << "there is no python3";
  const TempDir folder;
  Exportable hostile(hostile_graph());
  hostile.file = join(kHostileNames, "");
  folder.write("hostile.py", hostile.as(ExportFormat::Torch));
  folder.write("kernel.txt", hostile.program.launches.back().listing.source);
  for (const std::string group : {"hazards", "ops"}) {
    for (const std::string& name : graph_names(group)) {
      const Exportable plan(data_graph(group + "/" + name));
      if (why_not_export(ExportFormat::Torch, plan.source())) continue;
      folder.write(name + ".py", plan.as(ExportFormat::Torch));
      EXPECT_THAT(plan.as(ExportFormat::Cuda), HasSubstr("int main()")) << name;
    }
  }
  folder.write("check", R"(
import ast, glob, warnings
warnings.simplefilter("error")
for file in glob.glob("*.py"):
    tree = ast.parse(open(file, "rb").read())
    compile(tree, file, "exec")
    assert not any(isinstance(n, ast.Name) and n.id == "escaped" for n in ast.walk(tree)), file
tree = ast.parse(open("hostile.py", "rb").read())
code = lambda text: [line for line in text.strip().splitlines() if "//" not in line]
kernel = code(open("kernel.txt", errors="replace").read().replace("\u2028", " "))
assert any(isinstance(n, ast.Constant) and code(str(n.value)) == kernel for n in ast.walk(tree))
)");
  const CommandResult result = in_folder(folder, "python3 check");
  EXPECT_EQ(result.exit_status, 0) << result.output;
}

TEST(TorchExport, RefusesOpaqueOps) {
  const Exportable opaque(graph_of(R"(x: "f32[4]")", {R"(y: "f32[4]" = mine.blur.default(x))"}, "y"));
  EXPECT_THAT([&] { opaque.as(ExportFormat::Torch); },
              ThrowsMessage<UserError>(HasSubstr("cannot run blur")));
}

TEST(TorchExport, GuardsASizeWhereThePlanStoresItAndIsRefusedElsewhere) {
  const auto with_size = [](const std::string& results) {
    Graph graph = graph_of(R"(x: "f32[4]", n: "i64[3]")",
                           {"y = aten.neg.default(x)", "total = aten.sum.default(n)"}, results);
    graph.data_sizes.push_back({"u0", nodes_named(graph, "total")[0], 4});
    return Exportable(graph);
  };
  EXPECT_THAT(with_size("y, total").as(ExportFormat::Torch),
              ::testing::ContainsRegex(R"(_queue.launch\([^)]*total\).*_check_size\("u0", total, 4\))"));
  EXPECT_THAT(why_not_export(ExportFormat::Torch, with_size("y").source()),
              Optional(HasSubstr("only for u0 = 4, which PyTorch reads from 'total'")));
}

TEST(TorchExport, ReturnsEachBufferOnceAndMakesViewsOutsideTheOp) {
  const Exportable plan(graph_of(R"(x: "f32[4, 6]")",
                                 {"y = aten.neg.default(x)", "t = aten.permute.default(y, [1, 0])",
                                  "s = aten.slice.Tensor(x, 1, 1, 5, 2)"},
                                 "y, None, t, y, s"));
  EXPECT_THAT(
      plan.as(ExportFormat::Torch),
      AllOf(HasSubstr("    return [y]\n"), HasSubstr("return (y, None, y.permute((1, 0)), y, x[:, 1:5:2])")));
}

TEST(TorchExport, WritesToUpdatedInputsButNotToDonatedOnes) {
  const Exportable plan(
      graph_of(R"(x: "f32[64]", p: "f32[64]")",
               {"y = aten.neg.default(x)", "q = aten.add.Tensor(p, x)", "c = aten.copy_.default(p, q)"}, "y",
               "# donated: x"));
  ASSERT_EQ(overwritten_by(plan.program, "y"), "x");
  EXPECT_THAT(plan.as(ExportFormat::Torch),
              AllOf(HasSubstr("    y = _queue.empty("), HasSubstr("_read = [x]"), HasSubstr("_updated = [p]"),
                    HasSubstr("y = _op(_read, _updated)")));
}

TEST(TorchExport, SharesNoCountersBetweenCallsWhoeverWroteTheKernel) {
  Exportable plan(data_graph("bench/column_sum"));
  Launch& launch = plan.program.launches[0];
  ASSERT_THAT(launch.listing.source, HasSubstr("static __device__"));
  const std::string generated = plan.as(ExportFormat::Torch);
  EXPECT_THAT(generated, AllOf(HasSubstr(launch.listing.reentrant_source),
                               Not(HasSubstr("static __device__")), HasSubstr(",\n    u32* arrivals\n) {"),
                               HasSubstr(fmt::format(", _queue.counters({})", launch.listing.counters))));
  const std::string counters = fmt::format(", _queue.counters({})", launch.listing.counters);
  launch.facts.is_own = true;
  launch.listing = {.source = launch.listing.source};
  EXPECT_THAT(plan.as(ExportFormat::Torch), AllOf(Not(HasSubstr("static __device__")), HasSubstr(counters)));
}

/// The module for a user's kernel, in which @ stands for its name.
std::string module_with_own(std::string source) {
  Exportable plan(graph_of(R"(x: "f32[4]")", {"y = aten.neg.default(x)"}, "y"));
  Launch& launch = plan.program.launches[0];
  launch.facts.is_own = true;
  launch.listing = {.source = source.replace(source.find('@'), 1, launch.name)};
  return plan.as(ExportFormat::Torch);
}

TEST(TorchExport, GivesEachCallItsOwnStaticVariablesHoweverTheyAreWritten) {
  EXPECT_THAT(module_with_own(R"(__device__ unsigned long long total = 0;
    extern "C" __global__ void @(const float* x, float* y)
    {
      __device__ static unsigned
        done [ 3 ][2u] = {0};  // reformatted and renamed
      static int turn;
      if (last_to_arrive(done[0], 2)) y[0] = total + turn;
    })"),
              AllOf(HasSubstr("float* y, u32* per_call_memory)"), HasSubstr("_queue.counters(13)"),
                    HasSubstr("auto& total = *reinterpret_cast<unsigned long long(*)>(per_call_memory + 0);"),
                    HasSubstr("auto& done = *reinterpret_cast<unsigned(*)[3][2]>(per_call_memory + 4);"),
                    HasSubstr("auto& turn = *reinterpret_cast<int(*)>(per_call_memory + 12);"),
                    Not(HasSubstr("__device__ unsigned")), Not(HasSubstr("static unsigned"))));
  EXPECT_THAT(module_with_own(R"(static __device__ const float kTable[2] = {1, 2};
    struct Pair { __device__ void operator=(int) {} static constexpr int kSize = 2; };
    template <int N = 2> static __device__ float twice(float a) { return N * a; }
    extern "C" __global__ void @(const float* x, float* y) {
      static __shared__ __align__(16) float tile[4];  // static __device__ u32 arrivals[1];
    })"),
              Not(HasSubstr("per_call_memory")));
}

TEST(TorchExport, RefusesAStaticVariableThatCallsWouldShare) {
  for (const std::string before :
       {"__device__ u32 seen[2 * 2];", "__device__ u32 seen = 1;", "__device__ Pair seen;",
        "__device__ u32 seen, too;", "#define GLOBAL __device__\nGLOBAL u32 seen;",
        "__device__ u32 seen; INLINE u32* get() { return &seen; }",
        "INLINE u32 next() { static u32 seen; return ++seen; }"}) {
    EXPECT_THAT([&] { module_with_own(before + "\nextern \"C\" __global__ void @(float* x, float* y) {}"); },
                ThrowsMessage<UserError>(AllOf(HasSubstr("seen"), HasSubstr("two streams"))))
        << before;
  }
}

TEST(TorchExport, NamesEachPlansOpApart) {
  const auto op_of = [](const std::vector<std::string>& decisions) {
    return split(Exportable(data_graph("check/swiglu"), decisions).as(ExportFormat::Torch), '\n')[0];
  };
  EXPECT_EQ(op_of({}), op_of({}));
  EXPECT_NE(op_of({}), op_of({"*.block=32"}));
}

TEST(PerfettoExport, HasATrackForEachRankAndStream) {
  Exportable plan(hostile_graph());
  EXPECT_THAT([&] { plan.as(ExportFormat::Perfetto); },
              ThrowsMessage<UserError>(HasSubstr("not been timed on a GPU")));
  plan.measurement.emplace().timeline = {
      {0, 0, 0, "\xff\"", 0, 2.5}, {0, 1, 1, "nccl", 1, 4}, {1, 0, 0, "", 0, 3}};
  const nlohmann::json trace = nlohmann::json::parse(plan.as(ExportFormat::Perfetto));
  std::map<int, std::string> ranks;
  std::map<int, std::string> streams;
  std::vector<std::string> slices;
  for (const nlohmann::json& event : trace.at("traceEvents")) {
    if (event.at("name") == "process_name") ranks[event.at("pid")] = event.at("args").at("name");
    if (event.at("name") == "thread_name") streams[event.at("tid")] = event.at("args").at("name");
    if (event.at("ph") != "X") continue;
    slices.push_back(fmt::format("{}, {}: {} + {}", ranks.at(event.at("pid")), streams.at(event.at("tid")),
                                 event.at("ts").get<double>(), event.at("dur").get<double>()));
  }
  EXPECT_THAT(slices, ::testing::ElementsAre("rank 0, main stream: 0 + 2.5", "rank 0, stream 1: 1 + 3",
                                             "rank 1, main stream: 0 + 3"));
}

TEST(SvgExport, IsValidXmlWithAFrameForEachKernelWhateverTheNames) {
  if (!is_installed("python3")) GTEST_SKIP() << "there is no python3";
  const Exportable plan(hostile_graph());
  const TempDir folder;
  folder.write("plan.svg", plan.as(ExportFormat::Svg));
  folder.write("check", R"(
import xml.etree.ElementTree as xml
parts = list(xml.parse("plan.svg").iter())
assert not any("escaped" in part.tag for part in parts)
assert any(part.text == "</text><escaped/>&e;]]>" for part in parts)
print(sum(part.get("class") == "group" for part in parts))
)");
  EXPECT_EQ(in_folder(folder, "python3 check").output,
            fmt::format("{}\n", plan.program.launches.back().group + 1));
}

TEST(SvgExport, ShortensALongNameBetweenCharacters) {
  Graph graph = graph_of(R"(x: "f32[4]")", {"y = aten.neg.default(x)"}, "y");
  const std::string half = join(std::vector<std::string>(15, "\xe6\xb3\xa8"), "");
  graph.nodes[graph.inputs[0]].name = half + "middle" + half;
  EXPECT_THAT(Exportable(graph).as(ExportFormat::Svg), HasSubstr(">" + half + ".." + half + "</text>"));
}

TEST(SvgExport, CallsAnEstimateAnEstimate) {
  Exportable plan(data_graph("check/swiglu"));
  EXPECT_THAT(plan.as(ExportFormat::Svg), AllOf(HasSubstr(", est. "), HasSubstr("not measured")));
  plan.measurement = Measurement{.time = {1, 7, 9}, .launches = {{1, 6, 9}}};
  EXPECT_THAT(plan.as(ExportFormat::Svg),
              AllOf(HasSubstr(", 6.0 us"), HasSubstr("7.0 us measured"), Not(HasSubstr("est."))));
}

TEST(Export, ThatLostItsChecksumCountsAsEdited) {
  std::string text = Exportable(data_graph("check/swiglu")).as(ExportFormat::Cuda);
  EXPECT_EQ(format_of_export(text), ExportFormat::Cuda);
  EXPECT_EQ(format_of_export(text.insert(text.find('\n') + 1, "// my notes\n")), std::nullopt);
}

Exportable exchange_of(const std::string& received) {
  return Exportable(
      graph_of(R"(x: "f32[8, 2]")",
               {"y = _c10d_functional.all_to_all_single.default(x, " + received + ", [0, 8], '0')"}, "y"));
}

TEST(Export, OfARankThatOnlySendsIsRefused) {
  EXPECT_THAT(why_not_export(ExportFormat::Torch, exchange_of("[0, 0]").source()),
              Optional(HasSubstr("the other ranks would wait")));
}

TEST(Export, DoesNotGrowWithTheRowsThatARankReceives) {
  EXPECT_LT(exchange_of("[0, 2000001]").as(ExportFormat::Cuda).size(),
            exchange_of("[0, 8]").as(ExportFormat::Cuda).size() + 1000);
}

}  // namespace
}  // namespace fusescope::testing
