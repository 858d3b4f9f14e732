// What a compiled graph launches, as a trace would show it.
#pragma once

#include <optional>
#include <set>

#include "app/core/step/roofline.h"
#include "app/core/step/step_report.h"

namespace fusescope::step {

/// What a library's kernel or call does, as far as its name tells.
enum class Family : std::uint8_t { Generated, Matmul, Attention, Convolution, Collective, Other };

struct GraphLaunch {
  std::string name;  ///< A generated kernel's, or an op's with no namespace: "mm".
  Family family = Family::Other;
  /// The first of Inductor's steps that it runs. A C++ kernel's loops are several. Empty for one of ours.
  std::optional<int> step;
  std::vector<NodeId> nodes;
  bool assists = false;          ///< As in inductor::Step. It then has no demand.
  std::set<std::int64_t> sizes;  ///< The element counts of the tensors that it could be passed.
  Demand demand;
};

/// In the order they run. Empty unless the document is of a debug folder.
std::vector<GraphLaunch> launches_of(const StepGraph& graph);

/// "mm" for "aten::mm" and for "extern_kernels.mm".
std::string bare_op(std::string_view name);

}  // namespace fusescope::step
