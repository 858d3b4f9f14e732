#include "app/core/findings/findings.h"

#include <algorithm>

#include "app/core/findings/search.h"

namespace fusescope::step {

std::vector<Finding> find_findings(const Report& report) {
  Search search(report);
  // The searches that know a cause come first, so that the general ones leave that work alone.
  find_unfused_attention(search);
  find_attention_masks(search);
  find_repeated_heads(search);
  find_patch_convolutions(search);
  if (report.figures == Figures::PyTorch) {
    find_needless_copies(search);
    find_slow_kernels(search);
    find_missed_fusions(search);
    find_waits(search);
    find_memory_peak(search);
  }
  find_compile_events(search);
  std::vector<Finding> findings = std::move(search).findings();
  // Our back end rewrites such a mask, which stays in the graph.
  std::erase_if(findings, [&](const Finding& each) {
    return each.kind == "attention-mask" && each.origin.graph && report.graphs[*each.origin.graph].is_ours();
  });
  std::ranges::stable_sort(findings, std::greater(), [](const Finding& finding) {
    return std::pair(finding.gain_us.value_or(0), finding.gain_bytes.value_or(0));
  });
  return findings;
}

}  // namespace fusescope::step
