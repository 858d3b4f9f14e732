#pragma once

#include <vector>

#include "app/core/diff/diff.h"
#include "app/core/diff/signature.h"

namespace fusescope::diff {

/// The repeats of one kernel on each side. A side is empty if the kernel came or went.
using Match = Both<std::vector<const SignedWork*>>;

/// Each piece of work is in exactly one match, which points into `work`.
std::vector<Match> match_work(const Both<std::vector<SignedWork>>& work);

}  // namespace fusescope::diff
