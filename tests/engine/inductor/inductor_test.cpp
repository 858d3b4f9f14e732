#include <fmt/core.h>
#include <gmock/gmock.h>

#include "engine/compile.h"
#include "engine/import/debug_folders.h"
#include "engine/inductor/compare.h"
#include "engine/inductor/folder.h"
#include "engine/inductor/follow.h"
#include "engine/inductor/reasons.h"
#include "engine/support/text.h"
#include "tests/support/debug_folder.h"
#include "tests/support/load_graph.h"

namespace fusescope::inductor {
namespace {

using namespace fusescope::testing;
using ::testing::Contains;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class DebugRun : public ::testing::Test {
 protected:
  DebugRun() { write_debug_run(folder_); }

  void open(const std::string& name) {
    graph_ = load_graph(folder_.path() / name);
    findings_ = read_debug_folder(graph_).value();
  }
  void remove(const std::string& name) const { std::filesystem::remove(folder_.path() / name); }
  const Record& record() const { return findings_.record; }
  Differences differences(const Schedule& schedule = {}) const {
    return compare(graph_, record(), compile(graph_, schedule, {}));
  }

  /// "sum_1 div: provenance" for each.
  std::vector<std::string> steps() const {
    std::vector<std::string> all;
    for (const Step& step : record().steps)
      all.push_back(fmt::format("{}: {}", join(names_of(graph_, step.nodes), " "), name_of(step.evidence)));
    return all;
  }

  std::vector<std::string> reuses() const {
    std::vector<std::string> all;
    for (const Reuse& reuse : record().reuses) {
      all.push_back(describe(graph_, reuse.result) + (reuse.in_place ? " over " : " after ") +
                    describe(graph_, reuse.target));
    }
    return all;
  }

  TempDir folder_;
  const std::string forward_ = kForwardFolder;
  Graph graph_;
  Findings findings_;
};

TEST_F(DebugRun, ReadsKernelsAndReuse) {
  open(forward_);
  EXPECT_THAT(steps(),
              ElementsAre("mm: provenance", "sin: provenance", "sum_1 div: provenance", "mm_1: provenance"));
  EXPECT_THAT(reuses(), ElementsAre("sin (buf1) over mm (buf0)"));
  EXPECT_THAT(record().notes, IsEmpty());
}

TEST_F(DebugRun, ReadsKernelsThatAreWrittenAsFunctions) {
  open(source_path("tests/data/faults/kernels_as_code"));
  EXPECT_THAT(steps(), ElementsAre("mm: order", "relu: fragment"));
  EXPECT_THAT(reuses(), ElementsAre("relu (buf1) over mm (buf0)"));
}

TEST_F(DebugRun, GivesAUsersKernelItsCallAlone) {
  write_in(folder_, "own/fx_graph_transformed.py", R"(def forward(self, x: "f32[8]"):
    sin: "f32[8]" = torch.ops.aten.sin.default(x)
    call = torch.ops.higher_order.triton_kernel_wrapper_mutation(kernel_idx = 0, kwargs = {'p': sin})
    return (sin,)
)");
  write_in(folder_, "own/output_code.py", R"(
# Source Nodes: [sin]
#   %sin : [num_users=1] = call_function[target=torch.ops.aten.sin.default](args = (%x,), kwargs = {})
#   %call : [num_users=0] = call_function[target=torch.ops.higher_order.triton_kernel_wrapper_mutation]()
@triton.jit
def graph_helper(a):
    return a
@triton_heuristics.pointwise(
)
@triton.jit
def triton_poi_fused_sin_0(in_ptr0, out_ptr0):
@triton_heuristics.user_autotune(
)
@triton.jit
def graph_norm_0(p):
def call(args):
    x, = args
    triton_poi_fused_sin_0.run(x, buf0)
    graph_norm_0.run(buf0)
)");
  open("own");
  EXPECT_THAT(steps(), ElementsAre("sin: fragment", "call: order"));
  EXPECT_THAT(record().notes, Each(::testing::Not(HasSubstr("subgraphs"))));
}

TEST_F(DebugRun, ListsPartitionsWhereTheyAreCalled) {
  write_in(folder_, forward_ + "/output_code.py", R"(
triton_poi_fused_sin_0 = async_compile.triton('triton_', '')
triton_per_fused_div_sum_1 = async_compile.triton('triton_', '')
def partition_0(args):
    buf1 = buf0; del buf0  # reuse
    # [Provenance debug handles] triton_poi_fused_sin_0:2
    triton_poi_fused_sin_0.run(buf1, 32)
    # [Provenance debug handles] triton_per_fused_div_sum_1:3
    triton_per_fused_div_sum_1.run(buf1, buf2, buf3, 8, 4)
    return (buf1, buf2, buf3, )
class Runner:
    def call(self, args):
        primals_1, primals_2 = args
        extern_kernels.mm(primals_1, primals_2, out=buf0)
        (buf1, buf2, buf3) = self.partitions[0](partition0_args)
        extern_kernels.mm(buf3, primals_2, out=buf4)
)");
  open(forward_);
  EXPECT_THAT(steps(), ElementsAre("mm: order", "sin: provenance", "sum_1 div: provenance", "mm_1: order"));
}

TEST_F(DebugRun, PassesOverWhatASubgraphLeftInItsPlace) {
  write_in(folder_, forward_ + "/ir_post_fusion.txt", "true_graph_0_op1: SchedulerNode(ComputedBuffer)\n");
  const std::string writer = "V0101 09:00:00.1 7 torch/a.py:1] ";
  write_in(folder_, "run/torch_logs.txt",
           kFusionLog + writer + "===== attempting fusion (1/10): 1 nodes =====\n" + writer +
               "SchedulerNode(name='true_graph_0_op1'), Pointwise(['origins=OrderedSet([cos])'])\n" + writer +
               "model__0_forward_1 debug trace: " + (folder_.path() / forward_).string());
  open(forward_);
  EXPECT_THAT(reasons_for(graph_, record(), "sin", "div").quote, HasSubstr("memory deps did not match"));
}

TEST_F(DebugRun, FallsBackOnTheLogAndThenOnTheBuffers) {
  folder_.write(forward_ + kProvenanceFile, "{\"cppCodeToPost\": [");
  open(forward_);
  EXPECT_THAT(steps(), ElementsAre("mm: order", "sin: log", "sum_1 div: log", "mm_1: order"));
  EXPECT_THAT(record().notes, ElementsAre(HasSubstr("provenance file is left out")));
  remove("run/torch_logs.txt");
  open(forward_);
  EXPECT_THAT(steps(), ElementsAre("mm: order", "sin: buffers", "sum_1 div: buffers", "mm_1: order"));
}

TEST_F(DebugRun, LeavesACallToItsExternKernel) {
  remove("run/torch_logs.txt");
  folder_.write(forward_ + kProvenanceFile,
                R"({"cppCodeToPost": {"triton_poi_fused_sin_0:2": ["mm", "sin"]}})");
  open(forward_);
  EXPECT_THAT(steps(), ElementsAre("mm: order", "sin: provenance", "sum_1 div: buffers", "mm_1: order"));
}

TEST_F(DebugRun, EndsAKernelsOriginsAtWhatItLoads) {
  folder_.write(forward_ + kProvenanceFile, R"({"cppCodeToPost": {"triton_poi_fused_sin_0:2": ["sin"],
    "triton_per_fused_div_sum_1:3": ["mm", "sin", "sum_1", "div", "mm_1"]}})");
  open(forward_);
  EXPECT_THAT(steps(), ElementsAre("mm: order", "sin: provenance", "sum_1 div: provenance", "mm_1: order"));
}

TEST_F(DebugRun, TellsApartTheKernelsThatPrepareACallsOperands) {
  write_in(folder_, "prepared/fx_graph_transformed.py",
           R"(def forward(self, x: "f32[1, 2, 8, 8]", v: "f32[1, 2, 8, 8]"):
    sin: "f32[1, 2, 8, 8]" = torch.ops.aten.sin.default(x)
    cos: "f32[1, 2, 8, 8]" = torch.ops.aten.cos.default(x)
    attend = torch.ops.aten._scaled_dot_product_efficient_attention.default(sin, cos, v, None, False)
    getitem: "f32[1, 2, 8, 8]" = attend[0]
    return (getitem,)
)");
  write_in(folder_, "prepared/output_code.py", R"(
triton_0 = async_compile.triton('triton_', '')
triton_1 = async_compile.triton('triton_', '')
triton_2 = async_compile.triton('triton_', '')
def call(args):
    x, v = args
    triton_0.run(x, buf0)
    triton_1.run(x, buf1)
    triton_2.run(v, buf2)
    buf3 = torch.ops.aten._scaled_dot_product_efficient_attention.default(buf0, buf1, buf2, None, False)
)");
  std::string ir;
  for (int op = 0; op < 3; ++op)
    ir += fmt::format("op{0}: SchedulerNode(ComputedBuffer)\nop{0}.writes = [MemoryDep('buf{0}', c0)]\n", op);
  write_in(folder_, "prepared/ir_post_fusion.txt", ir);
  write_in(folder_, std::string("prepared") + kProvenanceFile, R"({"cppCodeToPost": {
    "triton_0": ["sin", "cos", "attend"], "triton_1": ["sin", "cos", "attend"], "triton_2": ["sin", "cos", "attend"]}})");
  open("prepared");
  EXPECT_THAT(steps(),
              ElementsAre("sin: provenance", "cos: provenance", "attend: provenance", "attend: order"));
  EXPECT_TRUE(record().steps[2].assists);
  EXPECT_FALSE(record().steps[3].assists);
  EXPECT_EQ(differences().steps[2].verdict, Verdict::Unknown);
}

TEST_F(DebugRun, StartsTheSecondStageOfASplitReductionAtTheReduction) {
  write_in(folder_, "split/fx_graph_transformed.py", R"(def forward(self, x: "f32[4096]"):
    sin: "f32[4096]" = torch.ops.aten.sin.default(x)
    sum_1: "f32[]" = torch.ops.aten.sum.default(sin)
    return (sum_1,)
)");
  write_in(folder_, "split/output_code.py", R"(
triton_0 = async_compile.triton('triton_', '')
triton_1 = async_compile.triton('triton_', '')
def call(args):
    x, = args
    triton_0.run(x, buf0)
    triton_1.run(buf0, buf1)
    return (buf1, )
)");
  write_in(folder_, "split/ir_post_fusion.txt", R"(op0: SchedulerNode(ComputedBuffer)
op0.writes = [MemoryDep('buf0', c0)]
    buf0.layout = FixedLayout('cuda:0', torch.float32, size=[8], stride=[1])
    reduction = ops.reduction(torch.float32, torch.float32, 'sum', sin)
op1: SchedulerNode(ComputedBuffer)
op1.writes = [MemoryDep('buf1', 0)]
op1.unmet_dependencies = [MemoryDep('buf0', c0)]
    reduction = ops.reduction(torch.float32, torch.float32, 'sum', load)
)");
  write_in(folder_, std::string("split") + kProvenanceFile,
           R"({"cppCodeToPost": {"triton_0": ["sin", "sum_1"], "triton_1": ["sin", "sum_1"]}})");
  open("split");
  EXPECT_THAT(steps(), ElementsAre("sin sum_1: provenance", "sum_1: provenance"));
  EXPECT_THAT(differences().steps, Each(Field(&Contrast::verdict, Verdict::Same)));
}

TEST_F(DebugRun, MarksWhatStaysUnknown) {
  for (const std::string& name : {forward_ + kProvenanceFile, forward_ + "/ir_post_fusion.txt"}) remove(name);
  open(forward_);
  EXPECT_THAT(steps(), ElementsAre("mm: order", ": unknown", ": unknown", "mm_1: order"));
  EXPECT_THAT(record().notes, Contains(HasSubstr("2 of Inductor's 4 kernels are unknown")));
  EXPECT_EQ(differences().steps[1].verdict, Verdict::Unknown);
  EXPECT_FALSE(reasons_for(graph_, record(), "sin", "div").same_kernel.has_value());
  EXPECT_THAT(follow(graph_, record(), {}).gaps, Contains(HasSubstr("its ops are unknown")));
}

TEST_F(DebugRun, SurvivesFilesThatAreCutShort) {
  for (const auto& [name, text] :
       {std::pair<std::string, std::string>{forward_ + "/output_code.py", kForwardCode},
        {forward_ + "/ir_post_fusion.txt", kForwardIr},
        {"run/torch_logs.txt", kFusionLog}}) {
    for (std::size_t size = 0; size < text.size(); size += 23) {
      folder_.write(name, text.substr(0, size));
      open(forward_);
      EXPECT_LE(differences().steps.size(), 4U) << name << " " << size;
    }
    folder_.write(name, text);
  }
}

TEST_F(DebugRun, DistrustsTheForwardsProvenanceInABackward) {
  open(kBackwardFolder);
  EXPECT_THAT(steps(), ElementsAre("mm_2: order", "mul div_1: fragment"));
  EXPECT_THAT(reuses(), ElementsAre("div_1 (buf1) over sin"));
  EXPECT_THAT(record().notes, Contains(HasSubstr("never calls")));
  EXPECT_EQ(record().log, "");
}

TEST_F(DebugRun, TakesDonationFromTheLogOrElseTheForward) {
  open(kBackwardFolder);
  EXPECT_THAT(names_of(graph_, record().donated), ElementsAre("sin"));
  remove("run/torch_logs.txt");
  open(kBackwardFolder);
  EXPECT_THAT(names_of(graph_, record().donated), ElementsAre("sum_1", "sin"));
  EXPECT_THAT(record().donation_source, HasSubstr("forward"));
}

TEST_F(DebugRun, RanksSavedTensorsFromEitherSide) {
  for (const char* name : {kForwardFolder, kBackwardFolder}) {
    open(name);
    ASSERT_THAT(findings_.saved,
                ElementsAre(Field(&SavedTensor::name, "sin"), Field(&SavedTensor::name, "sum_1"),
                            Field(&SavedTensor::is_input, true)));
    EXPECT_EQ(graph_[findings_.node_of(findings_.saved[0])].name, "sin");
    EXPECT_EQ(saved_bytes(findings_.saved), 128 + 32);
    EXPECT_EQ(place_of(saved_by_line(findings_.saved)[0].source), "net.py:3");
  }
}

TEST_F(DebugRun, MarksTheDifferencesAndFollows) {
  for (const char* name : {kForwardFolder, kBackwardFolder}) {
    open(name);
    EXPECT_EQ(differences().steps[0].verdict, Verdict::Same);
    EXPECT_EQ((findings_.is_backward ? differences().reuses[0] : differences().steps[1]).verdict,
              Verdict::Differs);
    const Followed followed = follow(graph_, record(), {});
    EXPECT_THAT(followed.gaps, IsEmpty());
    EXPECT_THAT(differences(followed.schedule).steps, Each(Field(&Contrast::verdict, Verdict::Same)));
    EXPECT_THAT(differences(followed.schedule).reuses, Each(Field(&Contrast::verdict, Verdict::Same)));
  }
}

TEST_F(DebugRun, SaysWhyAKernelCannotBeFollowed) {
  open(forward_);
  Record template_kernel = record();  // as with max-autotune, which puts sin in the matmul's kernel
  template_kernel.steps[1].nodes.insert(template_kernel.steps[1].nodes.begin(), record().steps[0].nodes[0]);
  template_kernel.steps.erase(template_kernel.steps.begin());
  EXPECT_THAT(follow(graph_, template_kernel, {}).gaps, Contains(HasSubstr("'mm' is a matmul")));
}

TEST_F(DebugRun, QuotesTheLastReasonOfItsOwnProcess) {
  open(forward_);
  const Reasons reasons = reasons_for(graph_, record(), "div", "sin");
  EXPECT_EQ(reasons.same_kernel, false);
  EXPECT_EQ(reasons.quote, "cannot fuse op1 with op2_op3: memory deps did not match");
  EXPECT_THAT(reasons.quoted_from, ::testing::EndsWith("torch_logs.txt:9"));
  EXPECT_THAT(reasons.legend, Contains("op2_op3 computes sum_1, div"));
  EXPECT_EQ(reasons_for(graph_, record(), "sum_1", "div").same_kernel, true);
  EXPECT_THAT(reasons_for(graph_, record(), "mm", "sin").kernel, HasSubstr("extern call"));
  EXPECT_THAT(reasons_for(graph_, record(), "mm", "sin").memory, HasSubstr("in place of"));
}

TEST_F(DebugRun, TakesApartTheLoopsOfAnOldCppKernel) {
  remove(forward_ + kProvenanceFile);
  remove("run/torch_logs.txt");
  folder_.write(forward_ + "/output_code.py", R"(cpp_fused_0 = async_compile.cpp('''
extern "C" void kernel(float* in_out_ptr0, float* out_ptr0, float* out_ptr1)
''')
def call(args):
    primals_1, primals_2 = args
    extern_kernels.mm(primals_1, primals_2, out=buf0)
    buf1 = buf0; del buf0  # reuse
    cpp_fused_0(c_void_p(buf1.data_ptr()), c_void_p(buf2.data_ptr()), c_void_p(buf3.data_ptr()))
    buf4 = primals_1; del primals_1  # reuse
    extern_kernels.mm(buf3, primals_2, out=buf4)
    return (buf4, buf2, buf1, as_strided(primals_2, (4, 4), (1, 4)), )
)");
  folder_.write(forward_ + "/ir_post_fusion.txt", R"(buf0: ExternKernelSchedulerNode(ExternKernelOut)
buf1: SchedulerNode(ComputedBuffer)
buf1.unmet_dependencies = {MemoryDep(name='buf0', index=c0, size=(32,))}
buf2_buf3: FusedSchedulerNode(NoneType)
buf2_buf3.unmet_dependencies = {MemoryDep(name='buf1', index=c0, size=(32,))}
buf4: ExternKernelSchedulerNode(ExternKernelOut)
buf4.unmet_dependencies = {StarDep(name='buf3')}
)");
  open(forward_);
  EXPECT_THAT(steps(), ElementsAre("mm: order", "sin: buffers", "sum_1 div: buffers", "mm_1: order"));
  EXPECT_EQ(record().steps[2].name, "cpp_fused_0 loop 2");
  EXPECT_THAT(reuses(), ElementsAre("sin (buf1) over mm (buf0)", "mm_1 (buf4) after primals_1"));
}

TEST_F(DebugRun, ListsARunsGraphsInTheOrderTheyWereCompiled) {
  write_in(folder_, "run/model__10_inference_12.10/fx_graph_readable.py", kForwardGraph);
  const Imported second = import_file(folder_.path(), {.graph = 1});
  EXPECT_THAT(second.report.graphs, ElementsAre(Field(&GraphEntry::title, "model__0_forward_1.0"),
                                                Field(&GraphEntry::title, "model__0_backward_3.1"),
                                                Field(&GraphEntry::title, "model__10_inference_12.10")));
  EXPECT_EQ(second.identity, import_file(folder_.path() / kBackwardFolder).identity);
  EXPECT_THROW((void)import_file(folder_.path(), {.graph = 3}), UserError);
  EXPECT_FALSE(read_debug_folder(import_file(folder_.path(), {.graph = 2}).graph).has_value());
}

TEST(DebugCorpus, EveryKernelIsKnownAndFollowed) {
  const char* named = std::getenv("FUSESCOPE_CORPUS");
  const std::filesystem::path corpus = named != nullptr ? named : source_path("../shared/corpus");
  const std::vector<GraphFolder> folders = list_graph_folders(corpus / "debug");
  if (folders.empty())
    GTEST_SKIP() << corpus / "debug" << " is not there; FUSESCOPE_CORPUS names another corpus";
  for (const GraphFolder& folder : folders) {
    const Graph graph = load_graph(folder.path);
    const Record record = read_debug_folder(graph).value().record;
    EXPECT_THAT(record.notes, IsEmpty()) << folder.title;
    EXPECT_THAT(record.steps, Each(Field(&Step::nodes, ::testing::Not(IsEmpty())))) << folder.title;
    EXPECT_THAT(follow(graph, record, {}).gaps, Each(::testing::Not(HasSubstr("unknown")))) << folder.title;
  }
}

}  // namespace
}  // namespace fusescope::inductor
