// What a reader of a program's figures must be told: the work that did not run, or ran in another way.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "profiler/results/requests.h"

namespace fusescope {

/// Whether some launch does not run, so that any time of the whole program is only a lower bound.
bool has_opaque_launch(const Program& program);

/// What those launches read and write.
std::int64_t opaque_bytes(const Program& program);

/// "at least " for the total of such a program, and else nothing.
std::string_view bound_prefix(const Program& program);

/// The ops, their bytes and what that means for the figures. Empty when there is no opaque op.
std::string describe_opaque_work(const Graph& graph, const Program& program);

/// A sentence for each reason for which generated kernels ran in place of a library.
std::vector<std::string> describe_fallbacks(const Program& program, const RunResult& result);

}  // namespace fusescope
