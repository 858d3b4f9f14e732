// Inductor's output: an input is the files of a debug folder, in the order of kFolderFiles.

#include "tests/support/debug_folder.h"

#include "engine/compile.h"
#include "engine/inductor/compare.h"
#include "engine/inductor/folder.h"
#include "engine/inductor/follow.h"
#include "engine/inductor/reasons.h"
#include "engine/support/error.h"
#include "engine/support/text.h"
#include "tests/fuzz/harness/samples.h"
#include "tests/fuzz/harness/targets.h"

namespace fusescope::fuzz {
namespace {

constexpr const char* kFolderGraph = "/fx_graph_transformed.py";
constexpr std::array kFolderFiles{kFolderGraph, "/output_code.py", "/ir_post_fusion.txt",
                                  testing::kProvenanceFile, "/../torch_logs.txt"};

// Each way in which call() makes, shares and frees a buffer.
constexpr const char* kAllocatingCode = R"(
def partition_0(args):
    buf0, = args
    buf1 = torch.ops.aten.sort.stable(buf0)
    del buf0
    buf2 = buf1[0]
    assert_tensor_metadata(buf2, (8, 4), (4, 1), torch.float32, 'sort')
    del buf1
    return (buf2, )
def call(args):
    primals_1, primals_2 = args
    buf0 = empty_strided_cuda((2*(3 + s0 // 2), 4), (4, 1), torch.float32)
    extern_kernels.mm(primals_1, primals_2, out=buf0)
    partition0_args = [buf0]
    del buf0
    (buf2,) = self.partitions[0](partition0_args)
    buf3 = reinterpret_tensor(primals_1, (32, ), (1, ), 0); del primals_1  # reuse
    buf4 = empty_strided_cuda((4611686018427387904, 4), (4, 1), torch.int64)
    buf5 = reinterpret_tensor(buf4, (4, ), (1, ), 0)  # alias
    extern_kernels.mm(buf2, buf3, out=buf5)
    return (buf4, )
)";

void check_memory_plan(const inductor::Record& record) {
  const inductor::MemoryPlan& plan = record.memory;
  if (record.steps.empty()) return;
  std::int64_t held = -plan.donated_bytes;
  for (const inductor::Block* block : blocks_at(plan, plan.peak_step)) held += block->bytes;
  ensure(held == plan.live_bytes.at(plan.peak_step), "the blocks at the peak do not add up");
  for (const inductor::Block& block : plan.blocks) {
    for (const inductor::Tenant& tenant : block.tenants) {
      ensure(0 <= tenant.first && tenant.first <= tenant.last && tenant.last < std::ssize(record.steps),
             "a buffer lives outside the steps");
    }
  }
}

void use_findings(const Graph& graph, const inductor::Findings& findings, bool plans) {
  check_memory_plan(findings.record);
  inductor::saved_by_line(findings.saved);
  const std::vector<NodeId> nodes = graph.nodes.ids();
  for (std::size_t i = 1; i < std::min<std::size_t>(nodes.size(), 12); ++i)
    inductor::reasons_for(graph, findings.record, nodes[i - 1], nodes[i]);
  if (!plans) return;
  const Schedule schedule = inductor::follow(graph, findings.record, {}).schedule;
  inductor::summarise(inductor::compare(graph, findings.record, compile(graph, schedule, {})));
}

}  // namespace

// After those files comes the graph of the partner: a forward's backward, or a backward's forward.
void feed_debug_folder(std::string_view input) {
  std::vector<std::string> files = split(input, kNextFile);
  files.resize(kFolderFiles.size() + 1);
  std::string own = testing::kForwardFolder;
  std::string partner = testing::kBackwardFolder;
  if (files[0].find("tangents") != std::string::npos) std::swap(own, partner);
  const Imported imported = import_content(files[0], scratch_folder().path() / (own + kFolderGraph));

  for (std::size_t i = 0; i < kFolderFiles.size(); ++i)
    testing::write_in(scratch_folder(), own + kFolderFiles[i], files[i]);
  testing::write_in(scratch_folder(), partner + kFolderGraph, files.back());
  // Planning takes far longer than reading, so only some inputs get that far.
  const bool plans = input.size() % 4 == 0 && imported.graph.nodes.size() <= 40;
  use_findings(imported.graph, inductor::read_debug_folder(imported.graph, imported.report.symbols).value(),
               plans);
}

Seeds debug_folder_seeds() {
  using namespace testing;
  const std::string next(1, kNextFile);
  return {
      join({kForwardGraph, kForwardCode, kForwardIr, kForwardProvenance, kFusionLog, kBackwardGraph}, next),
      join({kForwardGraph, kForwardCode, kForwardIr, "", kFusionLog}, next),
      join({kForwardGraph, kForwardCode, kForwardIr}, next),
      join({kForwardGraph, kForwardCode}, next),
      join({kForwardGraph, kAllocatingCode, kForwardIr}, next),
      join({kBackwardGraph, kBackwardCode, "", kForwardProvenance, kFusionLog, kForwardGraph}, next),
      join({kBackwardGraph, kBackwardCode, "", "", "", kForwardGraph}, next)};
}

}  // namespace fusescope::fuzz
