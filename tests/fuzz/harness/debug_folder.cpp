// Inductor's output: an input is the files of a debug folder, in the order of kFolderFiles.

#include "tests/support/debug_folder.h"

#include "engine/compile.h"
#include "engine/inductor/compare.h"
#include "engine/inductor/folder.h"
#include "engine/inductor/follow.h"
#include "engine/inductor/reasons.h"
#include "engine/support/text.h"
#include "tests/fuzz/harness/samples.h"
#include "tests/fuzz/harness/targets.h"

namespace fusescope::fuzz {
namespace {

constexpr const char* kFolderGraph = "/fx_graph_transformed.py";
constexpr std::array kFolderFiles{kFolderGraph, "/output_code.py", "/ir_post_fusion.txt",
                                  testing::kProvenanceFile, "/../torch_logs.txt"};

void use_findings(const Graph& graph, const inductor::Findings& findings, bool plans) {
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
      join({kBackwardGraph, kBackwardCode, "", kForwardProvenance, kFusionLog, kForwardGraph}, next),
      join({kBackwardGraph, kBackwardCode, "", "", "", kForwardGraph}, next)};
}

}  // namespace fusescope::fuzz
